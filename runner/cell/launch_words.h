/* How a cell's MPI launcher is called. */
#pragma once

#include "runner/cell/suite_options.h"

/* Appends the launcher's words up to the program, and the NAME=VALUE texts that go with them. */
bool launch_words(const CellRun *run, const SuiteOptions *suite, const char *scratch,
                  GPtrArray *words, GPtrArray *settings, GError **error);

/* The variable in which each rank finds its number; NULL for any of the usual ones. */
const char *launch_words_rank_variable(const CellRun *run);

/* The launcher's own words and what it needs in any launch. */
void launch_words_begin(const Stack *mpi, const LaunchConditions *conditions, GPtrArray *words,
                        GPtrArray *settings);
