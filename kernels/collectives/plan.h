/* The right outcome of a collective call on one rank, worked out without MPI. */
#pragma once

#include "collectives/image.h"

/* Who gets what. Blocks are numbered by the peer that they are for or from. */
typedef enum {
    FLOW_NONE,
    FLOW_BCAST,
    FLOW_PINGPONG, /* from the root to the next rank, and back */
    FLOW_GATHER,
    FLOW_SCATTER,
    FLOW_ALLGATHER,
    FLOW_ALLTOALL,
    FLOW_REDUCE,
    FLOW_ALLREDUCE,
    FLOW_SCAN,
    FLOW_REDUCE_SCATTER,
} Flow;

typedef struct {
    Flow flow;
    bool varying; /* a v form: some blocks are half the size, and some are empty */
    bool in_place;
    int rank, size, root;
    int bytes;
    uint32_t trial;
    bool packed; /* a v form leaves no gaps between its blocks */
} Case;

typedef struct {
    Image send, receive;
    bool in_place; /* on this rank: a rooted call is in place only at its root */
} Plan;

/* Sums are of 32-bit words; all else moves bytes. */
size_t flow_item_size(Flow flow);
bool flow_has_root(Flow flow);
bool flow_can_be_in_place(Flow flow);
/* Whether some buffer holds a block for every rank. */
bool flow_grows_with_ranks(Flow flow);

Plan plan_new(const Case *c);
void plan_free(Plan *plan);
