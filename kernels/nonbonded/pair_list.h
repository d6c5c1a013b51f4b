/* For each cluster, the clusters that are near it. */
#pragma once

#include "nonbonded/clusters.h"

typedef struct {
    int cluster;
    int mask; /* bit 4 * i + j: lane i of the row's cluster meets lane j of this one */
} PairEntry;

typedef struct {
    int row_count;
    int *row_starts; /* one more than there are rows */
    PairEntry *entries;
} PairList;

/* Each pair of atoms within `range` that is not excluded, once. With `others` the same as `home`,
 * the pairs among them; otherwise those between the two, with `others` numbered after `home`. */
PairList pair_list_new(const Clusters *home, const Clusters *others, double range);

/* The same pairs from both of their sides, in `row_count` rows. */
PairList pair_list_both_ways(const PairList *list, int row_count);

void pair_list_free(PairList *list);
