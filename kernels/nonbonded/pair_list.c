#include "nonbonded/pair_list.h"

#include "common/memory.h"

#include <limits.h>
#include <stdlib.h>

/* The bits of a mask for which lane i comes before lane j. */
enum { UPPER_TRIANGLE = 0x08ce };

typedef struct {
    const Clusters *home, *others;
    double range;
    PairEntry *entries;
    int count, capacity;
} Search;

static double bounds_distance2(const Cluster *a, const Cluster *b)
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        double below = a->low[axis] - b->high[axis];
        double above = b->low[axis] - a->high[axis];
        double gap = below > above ? below : above;
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}

static int mask_between(const Cluster *a, const Cluster *b, double range)
{
    int mask = 0;
    for (int i = 0; i < CLUSTER_SIZE && a->molecules[i] != NO_MOLECULE; i++) {
        for (int j = 0; j < CLUSTER_SIZE; j++) {
            double dx = a->coordinates[0][i] - b->coordinates[0][j];
            double dy = a->coordinates[1][i] - b->coordinates[1][j];
            double dz = a->coordinates[2][i] - b->coordinates[2][j];
            int meets = (dx * dx + dy * dy + dz * dz < range * range) &
                        (b->molecules[j] != NO_MOLECULE) & (b->molecules[j] != a->molecules[i]);
            mask |= meets << (CLUSTER_SIZE * i + j);
        }
    }
    return mask;
}

static void add_entry(Search *search, PairEntry entry)
{
    if (search->count == search->capacity) {
        /* Doubled once more for the list from both sides, the count must still be an int. */
        if (search->capacity > INT_MAX / 4)
            report_fatal("the pair list is too long for one rank; use more ranks");
        search->capacity *= 2;
        search->entries = memory_resize(search->entries, (size_t)search->capacity, sizeof entry);
    }
    search->entries[search->count++] = entry;
}

static int first_reaching(const Cluster *clusters, int first, int end, double z)
{
    while (first < end) {
        int middle = first + (end - first) / 2;
        if (clusters[middle].high[2] < z)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void search_column(Search *search, int row, int column)
{
    bool same = search->others == search->home;
    const Cluster *own = &search->home->clusters[row];
    const Cluster *others = search->others->clusters;
    int first = search->others->column_starts[column];
    int end = search->others->column_starts[column + 1];
    if (same && first < row)
        first = row;
    first = first_reaching(others, first, end, own->low[2] - search->range);
    for (int j = first; j < end && others[j].low[2] < own->high[2] + search->range; j++) {
        if (bounds_distance2(own, &others[j]) >= search->range * search->range)
            continue;
        int mask = mask_between(own, &others[j], search->range);
        if (same && j == row)
            mask &= UPPER_TRIANGLE;
        if (mask)
            add_entry(search, (PairEntry){ same ? j : search->home->count + j, mask });
    }
}

PairList pair_list_new(const Clusters *home, const Clusters *others, double range)
{
    Search search = { home, others, range, NEW(PairEntry, 1), .capacity = 1 };
    int *row_starts = NEW(int, home->count + 1);
    for (int row = 0; row < home->count; row++) {
        int low[2];
        int high[2];
        for (int axis = 0; axis < 2; axis++) {
            low[axis] = clusters_column(others, axis, home->clusters[row].low[axis] - range);
            high[axis] = clusters_column(others, axis, home->clusters[row].high[axis] + range);
        }
        for (int x = low[0]; x <= high[0]; x++)
            for (int y = low[1]; y <= high[1]; y++)
                search_column(&search, row, x * others->columns[1] + y);
        row_starts[row + 1] = search.count;
    }
    return (PairList){ home->count, row_starts, search.entries };
}

static int transpose(int mask)
{
    int flipped = 0;
    for (int bit = 0; bit < CLUSTER_SIZE * CLUSTER_SIZE; bit++)
        flipped |= (mask >> bit & 1) << (bit % CLUSTER_SIZE * CLUSTER_SIZE + bit / CLUSTER_SIZE);
    return flipped;
}

PairList pair_list_both_ways(const PairList *list, int row_count)
{
    int *starts = NEW(int, row_count + 1);
    for (int row = 0; row < list->row_count; row++) {
        for (int i = list->row_starts[row]; i < list->row_starts[row + 1]; i++) {
            starts[row]++;
            starts[list->entries[i].cluster]++;
        }
    }
    for (int row = 0; row < row_count; row++)
        starts[row + 1] += starts[row];
    /* Each start now stands at its row's end, and moves back as the row is filled. */
    PairEntry *entries = NEW(PairEntry, starts[row_count]);
    for (int row = 0; row < list->row_count; row++) {
        for (int i = list->row_starts[row]; i < list->row_starts[row + 1]; i++) {
            PairEntry entry = list->entries[i];
            entries[--starts[row]] = entry;
            entries[--starts[entry.cluster]] = (PairEntry){ row, transpose(entry.mask) };
        }
    }
    return (PairList){ row_count, starts, entries };
}

void pair_list_free(PairList *list)
{
    free(list->row_starts);
    free(list->entries);
}
