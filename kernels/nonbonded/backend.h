/* What computes the forces of one rank: the CPU, or a device. */
#pragma once

#include "device/device.h"
#include "nonbonded/pair_list.h"
#include "nonbonded/settings.h"

/* The arrays have an item for each slot: first the home clusters', then the halo's. */
typedef struct {
    Model model;
    int home_clusters, all_clusters;
    AtomType *types;
    Vec3 *positions;   /* from the centre of the domain, where single precision is finest */
    PairList local;    /* home with home */
    PairList nonlocal; /* home with halo */

    Vec3 *forces;
    double terms[TERM_COUNT];
} Work;

typedef struct Backend Backend;

/* Between load and unload, each step calls the four in the middle in this order. */
struct Backend {
    void (*load)(Backend *backend, const Work *work);
    /* The home positions are in place. */
    void (*start_local)(Backend *backend, const Work *work);
    /* The halo positions are in place. */
    void (*start_nonlocal)(Backend *backend, const Work *work);
    /* Sets the forces on the halo. */
    void (*finish_nonlocal)(Backend *backend, Work *work);
    /* Sets the forces on the home atoms, and the terms. */
    void (*finish_local)(Backend *backend, Work *work);
    void (*unload)(Backend *backend);
};

/* Release either with free(). The first returns NULL, with a skip, if the CPU is not up to it. */
Backend *cpu_backend_new(const Settings *settings, Problem *problem);
Backend *gpu_backend_new(const Settings *settings, Device *device);
