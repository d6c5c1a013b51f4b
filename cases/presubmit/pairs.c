/* pairs CHARGES THREADS GPU: the energy of a chain of unit charges, split over ranks or threads. */
#include "device.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { MOST_CHARGES = 100000, MOST_THREADS = 64 };

typedef struct {
    int first, step, count;
    const float *from_device; /* NULL on the CPU */
    double energy;
} Share;

static void *add_share(void *data)
{
    Share *share = data;
    for (int charge = share->first; charge < share->count; charge += share->step) {
        if (share->from_device)
            share->energy += share->from_device[charge];
        for (int distance = 1; !share->from_device && distance <= charge; distance++)
            share->energy += 1.0 / distance;
    }
    return NULL;
}

static double add_on_threads(Share whole, int threads)
{
    Share shares[MOST_THREADS];
    pthread_t workers[MOST_THREADS];
    for (int i = 0; i < threads; i++) {
        shares[i] = (Share){ whole.first + i * whole.step, whole.step * threads, whole.count,
                             whole.from_device };
        if (pthread_create(&workers[i], NULL, add_share, &shares[i]) != 0)
            abort();
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i], NULL);
        whole.energy += shares[i].energy;
    }
    return whole.energy;
}

static const float *use_device(int count)
{
    int error = -1;
#ifdef WITH_DEVICE
    static float energies[MOST_CHARGES];
    error = device_energies(energies, count);
    if (error == 0)
        return energies;
#endif
    fprintf(stderr, "error %d: no device has computed the %d charges\n", error, count);
    exit(1);
}

int main(int argc, char **argv)
{
    int count = argc == 4 ? (int)strtol(argv[1], NULL, 10) : 0;
    int threads = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_CHARGES || threads < 1 || threads > MOST_THREADS) {
        fputs("usage: pairs CHARGES THREADS none|shared\n", stderr);
        return 2;
    }
    int rank = 0, ranks = 1;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    Share share = { rank, ranks, count, strcmp(argv[3], "none") != 0 ? use_device(count) : NULL };
#ifdef WITH_THREAD_MPI
    const char *thread_mpi = "on";
#else
    const char *thread_mpi = "off";
    threads = 1;
#endif
    if (threads > 1)
        share.energy = add_on_threads(share, threads);
    else
        add_share(&share);
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &share.energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    if (rank == 0)
        printf("%d ranks of %d threads, thread MPI %s\nenergy %.5f\n", ranks, threads, thread_mpi,
               share.energy);
    return 0;
}
