#include "nonbonded/clusters.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double z;
    int atom;
} Member;

int clusters_column(const Clusters *clusters, int axis, double coordinate)
{
    double column = (coordinate - clusters->corner[axis]) / clusters->column_width;
    int last = clusters->columns[axis] - 1;
    return column >= last ? last : column > 0 ? (int)column : 0;
}

static int column_at(const Clusters *clusters, const Vec3 position)
{
    return clusters_column(clusters, 0, position[0]) * clusters->columns[1] +
           clusters_column(clusters, 1, position[1]);
}

static void lay_out_columns(Clusters *clusters, Vec3 *positions, int atom_count)
{
    double spans[2] = { 0, 0 };
    for (int axis = 0; axis < 2 && atom_count > 0; axis++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (int atom = 0; atom < atom_count; atom++) {
            low = fmin(low, positions[atom][axis]);
            high = fmax(high, positions[atom][axis]);
        }
        clusters->corner[axis] = low;
        spans[axis] = high - low;
    }
    /* A few atoms far apart must not cost a vast grid. */
    while ((spans[0] / clusters->column_width + 1) * (spans[1] / clusters->column_width + 1) >
           atom_count + 4)
        clusters->column_width *= 2;
    for (int axis = 0; axis < 2; axis++)
        clusters->columns[axis] = (int)fmax(1, round(spans[axis] / clusters->column_width));
}

/* A counting sort. Column c gets the members from starts[c] up to starts[c + 1]. */
static Member *sort_by_column(const Clusters *clusters, Vec3 *positions, int atom_count,
                              int *starts)
{
    for (int atom = 0; atom < atom_count; atom++)
        starts[column_at(clusters, positions[atom])]++;
    for (int column = 0; column < clusters->columns[0] * clusters->columns[1]; column++)
        starts[column + 1] += starts[column];
    Member *members = NEW(Member, atom_count);
    for (int atom = 0; atom < atom_count; atom++)
        members[--starts[column_at(clusters, positions[atom])]] =
            (Member){ positions[atom][2], atom };
    return members;
}

static int compare_heights(const void *left, const void *right)
{
    const Member *a = left;
    const Member *b = right;
    return a->z < b->z ? -1 : a->z > b->z ? 1 : a->atom - b->atom;
}

static void cluster_put(Cluster *cluster, int lane, const Vec3 position, int molecule)
{
    for (int rest = lane + 1; rest < CLUSTER_SIZE; rest++)
        cluster->molecules[rest] = NO_MOLECULE;
    cluster->molecules[lane] = molecule;
    for (int axis = 0; axis < 3; axis++) {
        cluster->coordinates[axis][lane] = position[axis];
        if (lane == 0 || position[axis] < cluster->low[axis])
            cluster->low[axis] = position[axis];
        if (lane == 0 || position[axis] > cluster->high[axis])
            cluster->high[axis] = position[axis];
    }
}

Clusters clusters_new(ModelKind kind, Vec3 *positions, const int *atoms, int atom_count,
                      double column_width)
{
    Clusters result = { .column_width = column_width, .slots = NEW(int, atom_count) };
    lay_out_columns(&result, positions, atom_count);
    int column_count = result.columns[0] * result.columns[1];
    int *starts = NEW(int, column_count + 1);
    Member *members = sort_by_column(&result, positions, atom_count, starts);

    result.column_starts = NEW(int, column_count + 1);
    for (int column = 0; column < column_count; column++) {
        result.count += (starts[column + 1] - starts[column] + CLUSTER_SIZE - 1) / CLUSTER_SIZE;
        result.column_starts[column + 1] = result.count;
    }
    result.clusters = NEW(Cluster, result.count);
    for (int column = 0; column < column_count; column++) {
        int height = starts[column + 1] - starts[column];
        qsort(members + starts[column], (size_t)height, sizeof(Member), compare_heights);
        for (int i = 0; i < height; i++) {
            int atom = members[starts[column] + i].atom;
            int slot = result.slots[atom] = result.column_starts[column] * CLUSTER_SIZE + i;
            cluster_put(&result.clusters[slot / CLUSTER_SIZE], slot % CLUSTER_SIZE, positions[atom],
                        model_atom_type(kind, atoms[atom]).molecule);
        }
    }
    free(members);
    free(starts);
    return result;
}

void clusters_free(Clusters *clusters)
{
    free(clusters->column_starts);
    free(clusters->clusters);
    free(clusters->slots);
}
