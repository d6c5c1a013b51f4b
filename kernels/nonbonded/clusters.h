/* Atoms in compact groups of four: columns in x and y, each sorted along z and cut up. */
#pragma once

#include "nonbonded/system.h"

enum { CLUSTER_SIZE = 4, NO_MOLECULE = -1 };

typedef struct {
    double coordinates[3][CLUSTER_SIZE];
    int molecules[CLUSTER_SIZE]; /* NO_MOLECULE in a slot that holds no atom */
    Vec3 low, high;
} Cluster;

typedef struct {
    double corner[2];
    double column_width;
    int columns[2];
    int *column_starts; /* column x * columns[1] + y holds the clusters up to the next start */
    int count;
    Cluster *clusters;
    int *slots; /* of each atom: CLUSTER_SIZE * cluster + lane */
} Clusters;

/* `atoms` are the numbers in the system of the atoms at `positions`. The caller frees the result.
 */
Clusters clusters_new(ModelKind kind, Vec3 *positions, const int *atoms, int atom_count,
                      double column_width);
void clusters_free(Clusters *clusters);

/* The column, along x (0) or y (1), that holds a coordinate or is nearest to it. */
int clusters_column(const Clusters *clusters, int axis, double coordinate);
