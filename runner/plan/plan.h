/* The cells of a suite on this machine, and which of them are held back. */
#pragma once

#include "matrix/expand/gates.h"
#include "runner/gpu/assignment.h"
#include "runner/placement/core_pool.h"
#include "runner/plan/cell_run.h"
#include "runner/stacks/stacks.h"

/* The planned cell is valid only during the call. */
typedef bool (*PlanVisitor)(const CellRun *planned, void *data, GError **error);

typedef struct {
    const GPtrArray *only;  /* Expr */
    const GPtrArray *cells; /* if not NULL, just these, which expansion has given */
    const guint *shards;    /* of each of those; may be NULL */
    guint one_shard;        /* if not 0, the others are passed over */
    guint64 limit;
    unsigned largest_share; /* the most cores that one cell can get */
    bool audits_gates;
    const char *agent; /* of --agent, which must have all that the cells need; or NULL */
} PlanRequest;

/* Refuses more than the limit of cells before visiting any. `visit` may be NULL, to look for
 * mistakes alone. */
bool plan_walk(const RunContext *context, const PlanRequest *request, PlanVisitor visit, void *data,
               GError **error);

/* Whether nothing holds the cell back. It does not look for mistakes. */
bool plan_can_run(const RunContext *context, const PlanRequest *request, const Cell *cell);
/* Only whether this machine has what the built-in axes ask for. The cell may lack the others. */
RulingKind plan_check_machine(const RunContext *context, const PlanRequest *request,
                              const Cell *cell);

bool plan_needs_device(const RunContext *context, const Cell *cell);
/* NULL without an error for a dry run, or a cell that has no `gpu` value. */
Assignment *plan_assignment(const RunContext *context, const Cell *cell, GError **error);
/* For that many of its ranks, on a host with these devices. */
Assignment *plan_assignment_from(const Cell *cell, unsigned ranks, const GPtrArray *devices,
                                 GError **error);
CoreRequest plan_cores(const RunContext *context, const Cell *cell);

/* {"id", "case", "axes"}. The caller owns it. */
Json *plan_describe(const Cell *cell);
/* The facts of its values and of the machine. The caller owns it. */
Json *plan_facts(const Cell *cell);
void plan_add_facts(Json *object, const FactSet *facts);

/* The result of a cell that has not run. The caller owns it. */
CellResult *plan_result(const Cell *cell, bool with_facts);
