/* The step after the judge: known failures turn a verdict into xfail or xpass. Pure. */
#pragma once

#include "matrix/expand/gates.h"
#include "runner/cell/judge/judge.h"

/* `concerned` holds the cell's Knowns. One must match the failure that leads, and each of the
 * judgement's faults must be covered by one. Returns the one that was applied, or NULL. */
const Known *known_apply(Judgement *judgement, const GPtrArray *concerned, const Observation *seen,
                         bool is_imported);
