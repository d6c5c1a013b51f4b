/* Another rankgrid, which does a run for this one. */
#pragma once

#include "runner/process/interrupts.h"

typedef struct {
    char *const *argv;
    const char *log;  /* a new file, for all that it prints */
    char *const *env; /* NULL: as inherited */
    const char *cwd;  /* NULL: as inherited */
} OwnCommand;

/* Adds FLAG=VALUE, unless the value is NULL or empty. */
void own_command_add_option(GPtrArray *words, const char *flag, const char *value);

/* Waits for it, passing a signal on. Returns its status as a shell gives it; or -1 with the error
 * set, if it could not start or this process was interrupted. */
int own_command_run(const OwnCommand *command, const Interrupts *interrupts, GError **error);
