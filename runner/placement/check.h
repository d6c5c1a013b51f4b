/* Judges where ranks really ran, or where a dry run would put them. Pure. */
#pragma once

#include "runner/placement/topology.h"

typedef enum {
    FINDING_OVERLAP,    /* ranks on the same cores */
    FINDING_UNBALANCED, /* hosts with unequal parts of the job */
    FINDING_OUTSIDE,    /* a rank beyond the cell's cores */
    FINDING_WIDTH,      /* a rank bound to more or less than was asked */
    FINDING_REFUSED,    /* in a dry run, the launcher would not map the job */
} PlacementFindingKind;

/* "overlap", "unbalanced", "outside", "width", "refused" */
extern const char *const placement_finding_names[];

typedef struct {
    PlacementFindingKind kind;
    char *message; /* one line, with the drawing where there is one */
} PlacementFinding;

typedef struct {
    const Topology *topology;   /* taken to be that of every host */
    const Placement *placement; /* NULL if the cell has none */
    const CpuSet *share;        /* the cell's cores; NULL for the whole of each host */
    const GPtrArray *hosts;     /* PlacementHosts on offer; NULL for those that got a rank */
    bool binding_is_open;       /* the suite's own options bind, in place of `bind_to` */
    bool width_is_open;         /* they may give a rank any number of cores */
} PlacementContext;

/*
 * A new array of PlacementFindings, empty if all is well. A RankBinding whose CPUs cannot be read
 * counts only toward its host's load.
 */
GPtrArray *placement_check(const PlacementContext *context, const GPtrArray *bindings);

/* A line for each rank: "rank 0 on a: [B/B/./.][./././.]". */
char *placement_draw_map(const Topology *topology, const GPtrArray *bindings);

GPtrArray *placement_findings_new(void);
void placement_findings_add(GPtrArray *findings, PlacementFindingKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
