/* One rank's share of a system, and the step that computes its forces. */
#pragma once

#include "nonbonded/backend.h"
#include "nonbonded/halo.h"

typedef struct {
    Domains domains;
    Vec3 centre;
    double extent; /* no coordinate that the back end sees is larger, on any rank */
    int home_count;
    int *home_atoms;      /* their numbers in the system */
    Vec3 *home_positions; /* in the box */
    int *home_slots, *halo_slots;
    Halo halo;
    Work work;
} Share;

/* Collective. The pair lists reach as far as `range`. The caller frees the result. */
Share share_new(const Job *job, const System *system, const Model *model, double range);
void share_free(Share *share);

/* Collective. Sets the home atoms' forces and this rank's terms in share->work, and returns the
 * seconds spent in the back end. */
double step_compute(Share *share, Backend *backend, int step);
