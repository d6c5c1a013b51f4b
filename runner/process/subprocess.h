/* A command that rankgrid runs for itself, under a time limit: a probe, a build step, the
 * unwinder. */
#pragma once

#include "runner/process/process.h"

typedef struct Subprocess Subprocess;
typedef void (*SubprocessDone)(Subprocess *subprocess, void *data);

typedef struct {
    char *const *argv;
    char *const *env;
    const char *cwd;
    double timeout;
    bool merge_streams; /* standard error goes to `out` too */
    size_t most_bytes;  /* of each stream; beyond it the middle is dropped. 0: 1 MiB */
    const GArray *held_fds;
    const cpu_set_t *cpus;
    const char *title; /* what messages call it; NULL for the command as one would type it */
} SubprocessSpec;

struct Subprocess {
    char *command; /* or its title */
    bool finished;
    bool timed_out;
    Ending ending;
    GString *out;
    GString *err;
    struct SubprocessState *state;
};

/* Never fails: a command that cannot start finishes with that in its ending. `done` may be NULL,
 * and may free the subprocess. */
Subprocess *subprocess_start(Supervisors *supervisors, const SubprocessSpec *spec,
                             SubprocessDone done, void *data);
/* Of one that has finished. */
Subprocess *subprocess_copy(const Subprocess *subprocess);
/* It finishes soon after. */
void subprocess_stop(const Subprocess *subprocess);
/* Stops it if it still runs. */
void subprocess_free(Subprocess *subprocess);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subprocess, subprocess_free)

/* Runs the main loop until it has finished. */
void subprocess_wait(const Subprocess *subprocess);
bool subprocess_succeeded(const Subprocess *subprocess);

/* "`cc app.c` exited with status 1: app.c:3: error: ...". The caller frees it. */
char *subprocess_describe_failure(const Subprocess *subprocess);
