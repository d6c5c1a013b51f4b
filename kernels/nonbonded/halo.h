/* The halo exchange: positions go out to the ranks that need them, and forces come back. */
#pragma once

#include "common/job.h"
#include "nonbonded/domains.h"

/* The items of rank r are counts[r] in number, from starts[r]. */
typedef struct {
    int *counts, *starts;
    int total;
    Vec3 *vectors;
} HaloSide;

typedef struct {
    int rank_count;
    Export *exports;
    HaloSide lent, borrowed;
    int *borrowed_atoms; /* their numbers in the system */
    MPI_Request *requests;
    int request_count;
} Halo;

/* Collective. Takes over `exports`. `home_atoms` are the home atoms' numbers in the system. */
Halo halo_new(const Job *job, Export *exports, int export_count, const int *home_atoms);
void halo_free(Halo *halo);

/* Starts to send lent.vectors into borrowed.vectors. */
void halo_start_positions(Halo *halo);
/* Starts to send borrowed.vectors into lent.vectors. */
void halo_start_forces(Halo *halo);
void halo_wait(Halo *halo);
