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

/* Appends the cell to the comparison's list of its change, with the tests that changed in the same
 * way. A test that changed in another way gets an entry of its own. */
void change_list(const CellResult *old, const CellResult *new, Json *comparison);

/* Whether it is a version, or names a library or a device. */
bool change_follows_fact(const char *fact);

/* Counts the cell under each version or device that differs, in an object whose keys are of no
 * interest. */
void change_count_versions(const CellResult *old, const CellResult *new, Json *versions);
