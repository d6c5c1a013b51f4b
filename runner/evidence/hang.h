/* Merging the sampled stacks of a cell that did not end. */
#pragma once

#include "runner/evidence/activity.h"

/* `activities` holds one entry for each rank. The caller owns the result:
 *
 *   cause     "hang" if nothing moves, "timeout" if the cell is slow, asleep or cannot be seen
 *   summary   "ranks 0-1,3 in MPI_Barrier from end_of_step; rank 2 in MPI_Recv from await_halo"
 *   tree      the merged stacks as text, from main inwards
 *   groups    [{"ranks": [0, 1, 3], "place": "in MPI_Barrier from end_of_step"}], largest first
 *   culprits  the odd ranks of a hang; empty if none stands out */
json_t *hang_merge(const Activity *activities, int rank_count);
