/* The box cut into one domain for each rank, and which atoms each must lend to which. */
#pragma once

#include "nonbonded/system.h"

typedef struct {
    Vec3 box;
    int counts[3];
} Domains;

/* One periodic image of a home atom, for one rank's halo. */
typedef struct {
    int rank;
    int atom; /* counted among the home atoms */
    Vec3 shift;
} Export;

/* The grid whose domains have the least surface. */
Domains domains_split(const Vec3 box, int rank_count);

/* Moves a position into the box, from 0 to its side, and returns the rank that owns it. */
int domains_wrap(const Domains *domains, const Vec3 position, Vec3 wrapped);

void domains_centre(const Domains *domains, int rank, Vec3 centre);

/* The images of a rank's atoms that lie within `range` of another domain, or of an image of its
 * own, sorted by rank. Of two domains only one imports from the other, so that each pair is
 * computed once. The caller frees the result. */
Export *domains_exports(const Domains *domains, int rank, Vec3 *home, int home_count, double range,
                        int *export_count);
