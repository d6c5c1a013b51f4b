/* What is missing when the runs of a suite's CI agents are put together. */
#pragma once

#include "results/journal.h"
#include "results/results.h"

/* The name given to --agent, or "". */
const char *run_agent(const Run *run);

/* Whether a merge made this run up, to hold cells that ran nowhere. The next merge drops it. */
bool run_is_placeholder(const Run *run);

/* Adds such a run for each agent that has not reported in `sources` (Results), and one for the
 * other cells that ran nowhere. Each has a problem, so the merged report is red. */
void agent_merge_add_missing(const GPtrArray *sources, Journal *journal);
