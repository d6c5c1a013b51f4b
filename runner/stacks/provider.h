/* How the values of a built-in axis are found, checked and probed. A new kind of stack is a new
 * file and a row in stacks.c.
 *
 * No probe's result is kept between runs, since only running it shows for sure what is behind a
 * script or a link. */
#pragma once

#include "matrix/suite/image.h"
#include "runner/stacks/environment/probe.h"
#include "runner/stacks/machine.h"

enum { PROBING_SUBPROCESSES = 4, PROVIDER_STEPS = 4 };

typedef struct Probing Probing;

typedef struct {
    const char *axis;
    /* The names for `auto`. */
    char **(*discover)(const Session *session);
    /* Refuses a value that can mean nothing, and notes what needs no probe. */
    bool (*check)(const Suite *suite, const Value *value, Stack *stack, GError **error);
    /* All subprocesses that a step starts have finished before the next. Steps end once the value
     * is absent or broken. */
    void (*steps[PROVIDER_STEPS])(Probing *probing);
    /* In their place, for the value `none`. */
    void (*steps_for_none[PROVIDER_STEPS])(Probing *probing);
} Provider;

extern const Provider provider_mpi, provider_opencl, provider_cuda, provider_placement;

typedef enum {
    PROBING_WAITING,
    PROBING_ENTERING,
    PROBING_PROVIDER,
    PROBING_USER_PROBES,
    PROBING_DONE,
} ProbingStage;

/* One value while it is probed. */
struct Probing {
    const RunContext *context;
    Arena *arena; /* the suite's */
    const Provider *provider;
    Value *value;
    Stack *stack;
    Cell *cell;               /* of this value alone */
    Environment *environment; /* the value's own, once entered */
    Subprocess *subprocesses[PROBING_SUBPROCESSES];
    char *work_dir; /* a step may make one; it is removed at the end */
    ProbingStage stage;
    guint next_step, next_user_probe;
};

Probing *probing_new(const RunContext *context, const Provider *provider, Value *value);
void probing_free(Probing *probing);

/* For each (Probing): enters its environment, takes its provider's steps, and runs the suite's own
 * probes. Several values go side by side, and none waits for another. */
void probing_run_all(const GPtrArray *probings);

/* The rest is for a provider's steps. */

/* Starts a probe in the value's environment, replacing the subprocess in that slot. A timeout of 0
 * stands for probe_timeout(). */
void probing_start(Probing *probing, int slot, SubprocessSpec spec);

/* Runs a query (helpers/image_probe/file_queries.h) on the host, or in the value's image. One that
 * fails marks the value broken, and finds nothing. The caller frees the texts. */
char **probing_find_files(const Probing *probing, const char *const *query);
/* Only the first, or NULL. */
char *probing_find_file(const Probing *probing, const char *const *query);

/* From a list of names and paths, the pair with the value's name, or NULL. A value that names its
 * image needs no particular name, if the image has just one. */
char *const *probing_choose(const Probing *probing, char *const *pairs);
/* "pocl, rusticl". The caller frees it. */
char *probing_list_names(char *const *pairs);

/* A command of the value with its program's absolute path; relative paths are from the suite's
 * folder. NULL, with the reason in `error`, if the program is not there. It belongs to the suite.
 */
char **probing_resolve(Probing *probing, const Command *command, GError **error);

/* The folders in which the programs of the value's environment are, best first. The caller frees
 * them. */
char **probing_program_dirs(const Probing *probing);

/* For a `part` that the environment turned out to lack. Sets the error and returns true if the
 * machine's own must not be taken instead, since the cell's label would then be wrong. */
bool probing_must_provide(const Probing *probing, const char *part, const char *key,
                          GError **error);

/* One word is a text and several are a list. */
void probing_set_words(const Value *value, const char *fact, char *const *words);
