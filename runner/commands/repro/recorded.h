/* The cell that is to be reproduced, as its run recorded it. */
#pragma once

#include "results/results.h"

typedef struct {
    Json *header;       /* of its run, with its own shard's host and environment */
    CellResult *result; /* of the attempt that failed, if one did */
    bool is_flaky;      /* others passed */
} Recorded;

/* Where merged runs share the id, one that failed is taken. */
bool recorded_load(Recorded *recorded, const char *dir, const char *id, GError **error);
void recorded_clear(Recorded *recorded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recorded, recorded_clear)

/* The absolute path of a rank's core; of the first that has one if `rank` is negative, which it
 * then sets. The caller frees it. */
char *recorded_core(const Recorded *recorded, const char *dir, int *rank, GError **error);

/* Whether `now` is the same failure, in a sentence. The caller frees it. */
char *recorded_compare(const CellResult *then, const CellResult *now);

/* The id of the one cell of that run which has this id, or these parts of one. The caller frees it.
 */
char *recorded_find_id(const char *dir, const char *typed, GError **error);
