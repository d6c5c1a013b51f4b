/* Which ranks went wrong first, and how. Pure. */
#pragma once

#include "runner/evidence/ranks.h"

/* The ranks that failed before any other had ended, in the order of their numbers. `first` is set
 * to the earliest, or NULL. With `killed`, rankgrid itself ended the cell. The caller owns it. */
json_t *ranks_culprits(const GArray *ranks, bool killed, const Rank **first);

/* One line on how a rank failed; NULL if its status says all that is known. The caller owns it. */
char *rank_message(const Rank *rank, bool numbered);

/* The finding in a rank's record that best explains a failure; NULL if it has none. */
const json_t *record_finding(const json_t *record);
