/* When a cell is slower than its reference, and when that reference moves. Pure. */
#pragma once

#include "reports/history/references.h"

/* In these, `earlier` is the cell's results before this run, and `rows` are its rows of a
 * TimingTable against its reference. */

/* Whether it was slower when its program last passed. */
bool slowdowns_are_open(const PastResults *earlier);

/* The names of the timings that were slower then, or NULL. The caller owns the array. */
Json *slowdowns_open_timings(const PastResults *earlier);

/* Gives one reference a metric of another. */
void slowdowns_take_metric(Json *into, const Json *from, const char *name);

/* A slowdown that was proven once needs no proof again, so a noisy night or a run without --repeat
 * does not mend it. Makes such rows `slower`, and appends them to `kept`. */
void slowdowns_keep_open(const PastResults *earlier, Json *rows, Json *kept);

/* What the history keeps of a judged result's timings beside their medians. The caller owns the
 * object. */
Json *slowdowns_details(const CellResult *result, const RunRecord *run);

/* The reference that is to replace `old`, which may be NULL, or else NULL. `own` is this run's. The
 * caller owns the result. */
Json *slowdowns_next_reference(const Json *old, Json *own, const Json *rows,
                               const PastResults *earlier);

/* The reference that accepts an open slowdown, or NULL. The caller owns it. */
Json *slowdowns_accept(const PastResults *past_results);
