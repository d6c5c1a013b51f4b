/* What changed between two runs, as the JSON that docs/release-reference.md describes. */
#pragma once

#include "reports/compare/slowdown.h"
#include "reports/style.h"
#include "results/results.h"

/* The caller owns the result. */
Json *comparison_make(const Results *old, const Results *new, const Sensitivity *sensitivity);

/* The same between two lists of Results. `row_entries`, unless it is NULL, gets the new Entry of
 * each row of `timings`. */
Json *comparison_of_sets(const GPtrArray *old, const GPtrArray *new, const Sensitivity *sensitivity,
                         GPtrArray *row_entries);

/* For the console: all of it, or only what concerns timings. The caller frees the text. */
char *comparison_text(const Json *comparison, const Style *style);
char *comparison_timings_text(const Json *comparison, const Style *style);
