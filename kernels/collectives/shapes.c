#include "collectives/shapes.h"

#include "common/memory.h"

#include <stdlib.h>

enum { RANKS_IN_DENSE_GRAPH = 3, EDGES_BETWEEN_TWO = 2 };

/* Slot 2d faces down dimension d and slot 2d + 1 up. What a rank sends one way arrives in the slot
 * that faces the other way, also in a periodic dimension of size 1 or 2 (MPI 4.1, section 8.6). */
static Topology cartesian(MPI_Comm parent, int dimension_count, const int *sizes, int periodic)
{
    Topology topology = { .out_degree = 2 * dimension_count, .in_degree = 2 * dimension_count };
    const int periods[] = { periodic, periodic };
    MPI_CHECK(MPI_Cart_create, parent, dimension_count, sizes, periods, 0, &topology.comm);
    MPI_CHECK(MPI_Comm_rank, topology.comm, &topology.rank);
    for (int slot = 0; slot < topology.in_degree; slot++) {
        int size = sizes[slot / 2];
        int stride = slot / 2 + 1 < dimension_count ? sizes[1] : 1;
        int place = topology.rank / stride % size;
        int next = place + (slot % 2 ? 1 : -1);
        bool exists = periodic || (next >= 0 && next < size);
        topology.sources[slot] =
            exists ? topology.rank + ((next + size) % size - place) * stride : NO_NEIGHBOR;
        topology.source_blocks[slot] = slot ^ 1;
        topology.sent_blocks[slot] = slot;
    }
    return topology;
}

static Topology self_ring(const Job *job)
{
    (void)job;
    return cartesian(MPI_COMM_SELF, 1, (int[]){ 1 }, true);
}

static Topology self_grid(const Job *job)
{
    (void)job;
    return cartesian(MPI_COMM_SELF, 2, (int[]){ 1, 1 }, true);
}

static Topology ring(const Job *job)
{
    return cartesian(MPI_COMM_WORLD, 1, &job->size, true);
}

static Topology thin_grid(const Job *job)
{
    return cartesian(MPI_COMM_WORLD, 2, (int[]){ job->size, 1 }, true);
}

static Topology squarest_grid(const Job *job, bool periodic)
{
    int sizes[2] = { 0, 0 };
    MPI_CHECK(MPI_Dims_create, job->size, 2, sizes);
    return cartesian(MPI_COMM_WORLD, 2, sizes, periodic);
}

static Topology grid(const Job *job)
{
    return squarest_grid(job, true);
}

static Topology open_grid(const Job *job)
{
    return squarest_grid(job, false);
}

/* A chain: each rank lists the one before it, then the one after it. */
static Topology graph(const Job *job)
{
    Topology topology = { .rank = job->rank, .sent_blocks = { 0, 1 } };
    int *ends = NEW(int, job->size);
    int *edges = NEW(int, 2 * job->size);
    for (int rank = 0, count = 0; rank < job->size; ends[rank++] = count) {
        for (int other = rank - 1; other <= rank + 1; other += 2) {
            if (other < 0 || other == job->size)
                continue;
            edges[count++] = other;
            if (rank == job->rank) {
                topology.sources[topology.in_degree] = other;
                topology.source_blocks[topology.in_degree++] = other < rank && other > 0;
            }
        }
    }
    topology.out_degree = topology.in_degree;
    MPI_CHECK(MPI_Graph_create, MPI_COMM_WORLD, job->size, ends, edges, 0, &topology.comm);
    free(ends);
    free(edges);
    return topology;
}

static void create_distributed(MPI_Comm parent, const int *destinations, Topology *topology)
{
    int weights[MOST_NEIGHBORS];
    for (int i = 0; i < MOST_NEIGHBORS; i++)
        weights[i] = 1;
    MPI_CHECK(MPI_Dist_graph_create_adjacent, parent, topology->in_degree, topology->sources,
              weights, topology->out_degree, destinations, weights, MPI_INFO_NULL, 0,
              &topology->comm);
}

/* Edges go one way: to the rank itself, and round a ring. */
static Topology dist_graph(const Job *job)
{
    int degree = job->size > 1 ? 2 : 1;
    Topology topology = { .rank = job->rank,
                          .out_degree = degree,
                          .in_degree = degree,
                          .sent_blocks = { 0, 1 },
                          .sources = { job->rank, (job->rank + job->size - 1) % job->size },
                          .source_blocks = { 0, 1 } };
    create_distributed(MPI_COMM_WORLD, (int[]){ job->rank, (job->rank + 1) % job->size },
                       &topology);
    return topology;
}

/* On MPI_COMM_SELF, two edges lead from the rank to itself, so the degree exceeds the size. */
static const Topology two_loops = { .out_degree = 2, .in_degree = 2 };

static Topology self_graph(const Job *job)
{
    (void)job;
    Topology topology = two_loops;
    MPI_CHECK(MPI_Graph_create, MPI_COMM_SELF, 1, &topology.in_degree, topology.sources, 0,
              &topology.comm);
    return topology;
}

static Topology self_dist_graph(const Job *job)
{
    (void)job;
    Topology topology = two_loops;
    create_distributed(MPI_COMM_SELF, topology.sources, &topology);
    return topology;
}

/* Edges go to the rank itself and the next two, if any, so that the degrees in and out differ. */
static Topology uneven_graph(const Job *job)
{
    Topology topology = { .rank = job->rank, .sent_blocks = { 0, 1, 2 } };
    int destinations[MOST_NEIGHBORS] = { 0 };
    for (int step = 0; step < 3; step++) {
        if (job->rank + step < job->size)
            destinations[topology.out_degree++] = job->rank + step;
        if (job->rank - step >= 0) {
            topology.sources[topology.in_degree] = job->rank - step;
            topology.source_blocks[topology.in_degree++] = step;
        }
    }
    create_distributed(MPI_COMM_WORLD, destinations, &topology);
    return topology;
}

/* Small groups with two edges from each rank to each, so that the degree is twice the size. */
static Topology dense_graph(const Job *job)
{
    MPI_Comm group;
    int size = 0;
    Topology topology = { .rank = job->rank % RANKS_IN_DENSE_GRAPH };
    MPI_CHECK(MPI_Comm_split, MPI_COMM_WORLD, job->rank / RANKS_IN_DENSE_GRAPH, job->rank, &group);
    MPI_CHECK(MPI_Comm_size, group, &size);
    topology.in_degree = topology.out_degree = EDGES_BETWEEN_TWO * size;
    for (int slot = 0; slot < topology.in_degree; slot++) {
        topology.sources[slot] = topology.sent_blocks[slot] = slot % size;
        topology.source_blocks[slot] = topology.rank;
    }
    create_distributed(group, topology.sources, &topology);
    MPI_CHECK(MPI_Comm_free, &group);
    return topology;
}

const Shape shapes[SHAPE_COUNT] = {
    { "self-ring", self_ring },
    { "self-grid", self_grid },
    { "self-graph", self_graph },
    { "self-dist-graph", self_dist_graph },
    { "ring", ring },
    { "thin-grid", thin_grid },
    { "grid", grid },
    { "open-grid", open_grid },
    { "graph", graph },
    { "dist-graph", dist_graph },
    { "dense-graph", dense_graph },
    { "uneven-graph", uneven_graph, .only_if_strict = true },
};
