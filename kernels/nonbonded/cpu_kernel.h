/* The CPU's inner loops, one set for each precision and instruction set. */
#pragma once

#include "nonbonded/ewald_series.h"
#include "nonbonded/pair_list.h"

#include <stddef.h>

/* A kernel's arrays hold its own kind of real, cluster by cluster: x[4], y[4], z[4] for positions
 * and forces, dispersion[4], charge[4] for properties. */
typedef struct {
    Model model;
    EwaldSeries ewald;
    void *positions;
    void *properties;
} CpuInput;

/* From `first` up to `end`. */
typedef struct {
    int first, end;
} ClusterRange;

typedef struct {
    size_t real_size;
    void (*set_properties)(CpuInput *input, const AtomType *types, ClusterRange range);
    void (*set_positions)(CpuInput *input, Vec3 *positions, ClusterRange range);
    /* Adds the range's rows of the list to one thread's forces and terms. */
    void (*add_rows)(const CpuInput *input, const PairList *list, ClusterRange range, void *forces,
                     double terms[TERM_COUNT]);
    /* Sums the threads' forces, and clears them for the next step. */
    void (*take_forces)(void *const *thread_forces, int threads, Vec3 *forces, ClusterRange range);
} CpuKernel;

extern const CpuKernel cpu_generic_single, cpu_generic_double;
#ifdef __x86_64__
extern const CpuKernel cpu_avx2_single, cpu_avx2_double;
#endif
