/* Reading what the observer left in a cell's scratch folder. */
#pragma once

#include <jansson.h>

/* The notes as an array, in the order of time. A crash or an abort whose stacks were taken has
 * them in `threads`; `problem` says why any are missing. Damaged lines are passed over. The caller
 * owns the result. */
json_t *notes_read(const char *scratch);

/* The notes of one kind, in the same order. The caller owns the result. */
json_t *notes_of_kind(const json_t *notes, const char *kind);
