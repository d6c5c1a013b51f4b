/* statuses early|late STATUS...: rank N ends with the Nth status, before MPI_Finalize or after it.
 * Before it, a rank whose status is 0 waits for the others. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int status = rank + 2 < argc ? (int)strtol(argv[rank + 2], NULL, 10) : 0;
    printf("rank %d ends with %d\n", rank, status);
    fflush(stdout);
    if (status != 0 && strcmp(argv[1], "early") == 0)
        _exit(status);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}
