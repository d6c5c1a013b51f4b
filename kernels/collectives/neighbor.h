/* The neighbourhood collectives. */
#pragma once

#include "collectives/buffers.h"
#include "collectives/shapes.h"

typedef enum {
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    NEIGHBOR_CALL_COUNT
} NeighborCall;

extern const char *const neighbor_call_names[NEIGHBOR_CALL_COUNT];

/* Collective. Records a sub-result for each chosen call and form on this shape. */
void neighbor_check_shape(Bench *bench, const Shape *shape);
