#pragma once

#include "runner/cell/job.h"
#include "runner/cell/outcome.h"

/* Puts a finished job in the terms that outcome_judge takes. `seen` is the evidence's result, or
 * NULL. The outcome points into `arena`. */
Outcome rank_ends_gather(Arena *arena, const Job *job, const Json *seen);
