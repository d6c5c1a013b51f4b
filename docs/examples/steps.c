/* The manual's program. Its argument chooses a fault: spin, overrun, tag or operator. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank;

static void converge(void)
{
    volatile double error = rank;
    while (error > 0.5) {
    }
}

static void fill(int count)
{
    double *cells = malloc((size_t)count * sizeof *cells);
    for (int i = 0; i < count + rank; i++)
        cells[i] = i;
    free(cells);
}

static void pass_on(int sent_tag, int awaited_tag)
{
    if (rank == 1)
        MPI_Send(&rank, 1, MPI_INT, 0, sent_tag, MPI_COMM_WORLD);
    int halo;
    if (rank == 0)
        MPI_Recv(&halo, 1, MPI_INT, 1, awaited_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void total(void)
{
    double energy = rank;
    MPI_Op op = rank == 0 ? MPI_SUM : MPI_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *fault = argc > 1 ? argv[1] : "";
    if (strcmp(fault, "spin") == 0)
        converge();
    if (strcmp(fault, "overrun") == 0)
        fill(8);
    if (strcmp(fault, "tag") == 0)
        pass_on(5, 7);
    if (strcmp(fault, "operator") == 0)
        total();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
