/* Holds a run's timings against an earlier run's, by adding to its journal. */
#pragma once

#include "results/journal.h"
#include "results/results.h"

/* Queues a later result for each cell of `run` that has rows in the comparison of the baseline
 * with it. The result gains `baseline`, and fails if it is slower. */
void baseline_apply(const Json *comparison, const Results *run, Journal *journal);

/* The same for one result, from its rows and the `commit` and `started` of the earlier run. With a
 * history's reference, `accept` is the command that accepts a slowdown; otherwise it is NULL. */
void baseline_hold(CellResult *result, const Json *run, Json *rows, const char *accept);

/* Gives a result that a baseline has failed its own verdict back. */
void baseline_restore(CellResult *result);
/* And takes its `baseline` away, which it must have. */
void baseline_drop(CellResult *result);
