/* A command that rankgrid runs for itself, under a time limit: a probe, a build step, the
 * unwinder. */
#pragma once

#include "runner/process/keepers.h"

typedef struct Errand Errand;
typedef void (*ErrandDone)(Errand *errand, void *context);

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
} ErrandSpec;

struct Errand {
    char *command; /* or its title */
    bool finished;
    bool timed_out;
    Ending ending;
    GString *out;
    GString *err;
    struct ErrandState *state;
};

/* Never fails: a command that cannot start finishes with that in its ending. `done` may be NULL,
 * and may free the errand. */
Errand *errand_start(Keepers *keepers, const ErrandSpec *spec, ErrandDone done, void *context);
/* It finishes soon after. */
void errand_stop(const Errand *errand);
/* Stops it if it still runs. */
void errand_free(Errand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errand, errand_free)

/* Runs the main loop until it has finished. */
void errand_wait(const Errand *errand);
bool errand_succeeded(const Errand *errand);

/* "`cc app.c` exited with status 1: app.c:3: error: ...". The caller frees it. */
char *errand_describe_failure(const Errand *errand);
