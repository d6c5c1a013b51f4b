/* The timings that a cell's later runs are held against. A reference stays until it is replaced, so
 * that a slowdown is still one on its second night, and small steps add up. */
#pragma once

#include "reports/history/series.h"

/* A reference is a JSON object: as much of a cell's result as is needed to compare it, with
 * `conditions`, and the `at`, `started` and `commit` of its run. The caller owns it. */
Json *reference_new(const CellResult *result, const RunRecord *run);

/* The `metrics` that can be compared, their `units` and which way is `better`, and the `conditions`
 * if it had any. The caller owns the object. */
Json *reference_metrics(const CellResult *result);

/* The facts that a reference's `conditions` hold. NULL ends them. */
extern const char *const reference_hardware[];

/* Those of one series. */
typedef struct References References;

References *references_read(const char *dir, const char *series, GError **error);
void references_free(References *references);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(References, references_free)

/* Whether the cell has any. */
bool references_have(const References *references, const char *id);

/* The one for the same cell, conditions and hardware as `like`, another reference; or NULL. */
const Json *references_find(const References *references, const Json *like);

/* The time of the last run whose slowdown of this cell was accepted, or -1. */
double references_accepted_at(const References *references, const char *id);

/* Those slowdowns count as passes. */
void references_apply_accepted(const References *references, Series *series);

/* Queues a new one, and takes it. */
void references_set(References *references, Json *reference);

/* Writes what is queued. Unless `all` is NULL, it then removes the files that hold only what has
 * been replaced, or cells that are no longer in that series. */
bool references_write(const References *references, const Series *all, GError **error);
