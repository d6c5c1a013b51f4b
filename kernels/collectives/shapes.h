/* Communicators with a topology, and what the standard says that each rank's neighbours are. */
#pragma once

#include "common/job.h"

enum { SHAPE_COUNT = 12, MOST_NEIGHBORS = 10, NO_NEIGHBOR = -1 };

typedef struct {
    MPI_Comm comm;
    int rank; /* in comm */
    int out_degree, in_degree;
    /* A send slot holds the block of its own number, except where several edges join two ranks in
     * a graph: those all carry one block, so that nothing hangs on how they are matched. */
    int sent_blocks[MOST_NEIGHBORS];
    int sources[MOST_NEIGHBORS]; /* or NO_NEIGHBOR */
    int source_blocks[MOST_NEIGHBORS];
} Topology;

typedef struct {
    const char *name;
    Topology (*create)(const Job *job); /* collective; the caller frees the communicator */
    bool only_if_strict;                /* or if asked for by name */
} Shape;

extern const Shape shapes[SHAPE_COUNT];
