/* All that a cell's suite tells its launcher. None of it is overridden without a word. */
#pragma once

#include "runner/mpi/user_options.h"
#include "runner/plan/cell_run.h"

typedef struct SuiteOptions {
    GPtrArray *arguments;  /* the `launcher_args` of the cell's values */
    GPtrArray *ranks_args; /* NULL unless the stack has them */
    GPtrArray *variables;  /* each `env`, as NAME=VALUE texts */
    UserOptions *options;  /* all those, and the words of `launcher` */
} SuiteOptions;

/* For a cell over `mpi`, whose launcher has this environment. */
SuiteOptions *suite_options_read(const CellRun *run, const Environment *environment,
                                 GError **error);
void suite_options_free(SuiteOptions *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteOptions, suite_options_free)

/* As user_options_prevail, for the cell's placement. Also reports what remains overridden. */
bool suite_options_prevail(const SuiteOptions *suite, const CellRun *run, GPtrArray *words,
                           guint first, GPtrArray *settings, GError **error);

/* A scheduler's step takes PREFIX_CPU_BIND for --cpu-bind, and so on. Fails if the step's words
 * would override or unset such a variable of the suite's. */
bool suite_options_fit_step(const SuiteOptions *suite, const char *prefix, const GPtrArray *words,
                            GError **error);

/* Warns of each inherited variable or option that can have no effect, once in a run. */
void suite_options_report_overridden(const SuiteOptions *suite, const CellRun *run,
                                     const GPtrArray *words, guint first,
                                     const GPtrArray *settings);

/* Marks what the cell's placement has left to these options, and so does not promise. */
void suite_options_open_placement(const SuiteOptions *suite, const Cell *cell,
                                  PlacementContext *context);
