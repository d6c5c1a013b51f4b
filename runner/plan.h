/* The cells of a suite on this machine, and which of them are held back. */
#pragma once

#include "matrix/gates.h"
#include "runner/devices/assignment.h"
#include "runner/placement/core_pool.h"
#include "runner/stacks/stacks.h"

typedef struct {
    Cell *cell;
    Ruling ruling;
    bool lacks_only_device; /* its build still runs, and counts */
} Planned;

/* The planned cell is valid only during the call. */
typedef bool (*PlanVisitor)(const Planned *planned, void *context, GError **error);

/* Refuses more than `limit` cells before visiting any. `only` holds Expr. `visit` may be NULL, to
 * look for mistakes alone. `largest_share` is the most cores that one cell can get. */
bool plan_walk(const Stacks *stacks, const GPtrArray *only, guint64 limit, unsigned largest_share,
               PlanVisitor visit, void *context, GError **error);

bool plan_needs_device(const Stacks *stacks, const Cell *cell);
/* NULL without an error for a dry run, or a cell that has no `gpu` value. */
Assignment *plan_assignment(const Stacks *stacks, const Cell *cell, GError **error);
CoreRequest plan_cores(const Stacks *stacks, const Cell *cell);

/* {"id", "case", "axes"}. The caller owns it. */
Json *plan_describe(const Cell *cell);
/* The facts of its values and of the machine. The caller owns it. */
Json *plan_facts(const Cell *cell);
void plan_add_facts(Json *object, const FactSet *facts);
