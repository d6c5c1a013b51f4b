/* Which of a suite's CI agents takes a cell, as far as one of them can tell. */
#pragma once

#include "matrix/suite/cell.h"
#include "matrix/suite/ci_agents.h"

/* Whether `own`, which this machine is, takes the cell. A cell that it cannot decide is taken, with
 * a doubt, if a probe is broken or no other agent may take it. Fails for a mistake in `takes`. */
bool agent_takes(const CiAgent *own, Cell *cell, bool *taken, GError **error);

/* The names of the other agents that take the cell, or may, since only they know their facts. The
 * caller unrefs the array. */
GPtrArray *agents_that_may_take(const CiAgent *own, const Cell *cell);

/* Whether the cell may exist only by this machine's size, or by what it has or lacks. */
bool agent_cell_is_tentative(const Cell *cell);

/* The values that `own` asks for by name in one of `cells`, and that `auto` has not found: texts
 * such as "mpi=mpich", which the array frees. */
GPtrArray *agent_lost_values(const CiAgent *own, const Suite *suite, const GPtrArray *cells);
