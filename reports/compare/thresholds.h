/* A run records what it took for a slowdown, so that whatever judges it later agrees with it. */
#pragma once

#include "reports/compare/slowdown.h"
#include "results/journal.h"
#include "results/results.h"

/* Queues them for the run's header. */
void thresholds_record(Journal *journal, const Sensitivity *sensitivity);

/* Those that a list of Results was judged with, or else the defaults. Where its runs differ, the
 * strictest. */
Sensitivity thresholds_of_sets(const GPtrArray *sources);
Sensitivity thresholds_of(const Results *results);
Sensitivity thresholds_of_header(const Json *header);

/* "5%, and for a wall time 50 ms". The caller frees it. */
char *thresholds_describe(const Sensitivity *sensitivity);
