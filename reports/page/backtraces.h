/* Where the ranks were in the user's own code. */
#pragma once

#include "results/cell_result.h"

/* The user's frames with their lines of source, the culprits' first, and then all that the
 * diagnosis has. */
void backtraces_add(GString *html, const CellResult *result);

/* The innermost frame of the user's on the first rank at fault, if it has its line of source;
 * otherwise NULL. For a flaky cell, it is that of the attempt that failed. */
const Frame *backtraces_lead(const CellResult *result);
