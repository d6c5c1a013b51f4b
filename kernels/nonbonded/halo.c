#include "nonbonded/halo.h"

#include "common/memory.h"

#include <stdlib.h>

enum { TAG_POSITIONS = 1, TAG_FORCES };

static void side_lay_out(HaloSide *side, int rank_count)
{
    side->starts = NEW(int, rank_count);
    for (int rank = 0; rank < rank_count; rank++) {
        side->starts[rank] = side->total;
        side->total += side->counts[rank];
    }
    side->vectors = NEW(Vec3, side->total);
}

static void side_free(HaloSide *side)
{
    free(side->counts);
    free(side->starts);
    free(side->vectors);
}

Halo halo_new(const Job *job, Export *exports, int export_count, const int *home_atoms)
{
    Halo halo = { .rank_count = job->size, .exports = exports };
    halo.requests = NEW(MPI_Request, 2 * job->size);
    halo.lent.counts = NEW(int, job->size);
    halo.borrowed.counts = NEW(int, job->size);
    int *lent_atoms = NEW(int, export_count);
    for (int i = 0; i < export_count; i++) {
        halo.lent.counts[exports[i].rank]++;
        lent_atoms[i] = home_atoms[exports[i].atom];
    }
    MPI_CHECK(MPI_Alltoall, halo.lent.counts, 1, MPI_INT, halo.borrowed.counts, 1, MPI_INT,
              MPI_COMM_WORLD);
    side_lay_out(&halo.lent, job->size);
    side_lay_out(&halo.borrowed, job->size);
    halo.borrowed_atoms = NEW(int, halo.borrowed.total);
    MPI_CHECK(MPI_Alltoallv, lent_atoms, halo.lent.counts, halo.lent.starts, MPI_INT,
              halo.borrowed_atoms, halo.borrowed.counts, halo.borrowed.starts, MPI_INT,
              MPI_COMM_WORLD);
    free(lent_atoms);
    return halo;
}

void halo_free(Halo *halo)
{
    side_free(&halo->lent);
    side_free(&halo->borrowed);
    free(halo->exports);
    free(halo->borrowed_atoms);
    free(halo->requests);
}

static void start(Halo *halo, const HaloSide *from, const HaloSide *to, int tag)
{
    for (int rank = 0; rank < halo->rank_count; rank++)
        if (to->counts[rank] > 0)
            MPI_CHECK(MPI_Irecv, to->vectors + to->starts[rank], 3 * to->counts[rank], MPI_DOUBLE,
                      rank, tag, MPI_COMM_WORLD, &halo->requests[halo->request_count++]);
    for (int rank = 0; rank < halo->rank_count; rank++)
        if (from->counts[rank] > 0)
            MPI_CHECK(MPI_Isend, from->vectors + from->starts[rank], 3 * from->counts[rank],
                      MPI_DOUBLE, rank, tag, MPI_COMM_WORLD,
                      &halo->requests[halo->request_count++]);
}

void halo_start_positions(Halo *halo)
{
    start(halo, &halo->lent, &halo->borrowed, TAG_POSITIONS);
}

void halo_start_forces(Halo *halo)
{
    start(halo, &halo->borrowed, &halo->lent, TAG_FORCES);
}

void halo_wait(Halo *halo)
{
    job_wait_all(halo->request_count, halo->requests);
    halo->request_count = 0;
}
