#pragma once

#include <jansson.h>

/* "rank 2" or "ranks 0-1,3", from an ascending array of ranks. A long list is cut, with a count:
 * "ranks 0,2,4,6,8,10,12,14,... (2048 ranks)". The caller owns the result. */
char *rank_set_text(const json_t *ranks);
