/* `report --require`, over all the runs that are reported. */
#pragma once

#include "results/results.h"

/* Changes `sources` (Results) in memory: a skipped cell that matches one of the conditions, and ran
 * in none of the runs, becomes an error, and a condition that no cell matches becomes a problem.
 * Fails for a condition that fits none of the runs' suites. `conditions` may be NULL. */
bool report_require(const GPtrArray *sources, char **conditions, GError **error);
