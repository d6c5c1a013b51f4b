/* The tutorial's program: heat spreads around a ring. It has two faults, and meets one in MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 12, STEPS = 10 };

static MPI_Comm ring;
static int rank, size, mine;
/* This rank's points are 1 to `mine`. Those on either side belong to its neighbours. */
static double heat[POINTS + 2];

static void step(void)
{
    int ones[2] = { 1, 1 }, edges[2] = { 1, mine }, sides[2] = { 0, 1 };
    double halo[2], next[POINTS];
    MPI_Neighbor_alltoallv(heat, ones, edges, MPI_DOUBLE, halo, ones, sides, MPI_DOUBLE, ring);
    heat[0] = halo[0];
    heat[mine + 1] = halo[1];
    for (int i = 1; i <= mine; i++)
        next[i - 1] = (heat[i - 1] + 2 * heat[i] + heat[i + 1]) / 4;
    memcpy(&heat[1], next, mine * sizeof *next);
}

static void print_profile(void)
{
    double *all = rank == 0 ? calloc(POINTS, sizeof *all) : NULL;
    MPI_Gather(&heat[1], mine, MPI_DOUBLE, all, mine, MPI_DOUBLE, 0, ring);
    for (int i = 0; i < POINTS; i++)
        printf("%.3f\n", all[i]);
    free(all);
}

static void checkpoint(void)
{
    double copy[POINTS];
    int left, right;
    MPI_Cart_shift(ring, 0, 1, &left, &right);
    /* Each rank keeps a copy of its left neighbour's points. */
    MPI_Recv(copy, mine, MPI_DOUBLE, left, 7, ring, MPI_STATUS_IGNORE);
    MPI_Send(&heat[1], mine, MPI_DOUBLE, right, 7, ring);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){ 1 }, 0, &ring);
    MPI_Comm_rank(ring, &rank);
    if (argc != 2 || POINTS % size != 0) {
        fprintf(stderr, "usage: heat solve|profile|checkpoint, on a divisor of %d ranks\n", POINTS);
        MPI_Abort(ring, 2);
    }
    mine = POINTS / size;
    heat[1] = rank == 0 ? 100 : 0;

    for (int i = 0; i < STEPS; i++)
        step();
    if (strcmp(argv[1], "profile") == 0)
        print_profile();
    if (strcmp(argv[1], "checkpoint") == 0)
        checkpoint();
    if (rank == size - 1)
        printf("last point = %.6f\n", heat[mine]);
    return MPI_Finalize();
}
