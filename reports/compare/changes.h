/* How a cell's outcome and its versions differ between two runs. Pure. */
#pragma once

#include "results/cell_result.h"

typedef enum {
    CHANGE_NEW_FAILURE,
    CHANGE_SIGNATURE,
    CHANGE_FIX,
    CHANGE_NEWLY_KNOWN,
    CHANGE_NEWLY_FLAKY,
    CHANGE_NEWLY_SKIPPED,
    CHANGE_VANISHED,
    CHANGE_LOST_PROOF,
    CHANGE_STILL_FAILING,
    CHANGE_NEWLY_RUN,
    CHANGE_NONE,
} Change;

/* Its list in a comparison, and that list's heading. Not for CHANGE_NONE. */
const char *change_key(Change change);
const char *change_heading(Change change);

/* Either result may be NULL. */
Change change_between(const CellResult *old, const CellResult *new);

/* The cell's entry in the list of that change. The caller owns it. */
Json *change_describe(Change change, const CellResult *old, const CellResult *new);

/* Whether it is a version, or names a library or a device. */
bool change_follows_fact(const char *fact);

/* Counts the cell under each version or device that differs, in an object whose keys are of no
 * interest. */
void change_count_versions(const CellResult *old, const CellResult *new, Json *versions);
