/* Sets of ranks, and how they are named. */
#pragma once

#include "base/list.h"

bool ranks_have(const Integers *ranks, int rank);
/* Keeps them ascending and distinct, and passes over a negative one. */
void ranks_insert(Integers *ranks, int rank);

/* "rank 2" or "ranks 0-1,3", from ascending ranks. A long list is cut, with a count:
 * "ranks 0,2,4,6,8,10,12,14,... (2048 ranks)". The caller frees it. */
char *rank_set_name(const Integers *ranks);
