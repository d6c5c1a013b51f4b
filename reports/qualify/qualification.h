/* The release decision, as the JSON that docs/release-reference.md describes. */
#pragma once

#include "reports/qualify/policy.h"
#include "reports/qualify/release_cells.h"

/* `baseline` holds Results, and may be empty. `today` is YYYY-MM-DD. Fails only for a mistake in
 * the policy. The caller owns the result. */
Json *qualification_decide(const ReleaseCells *release, const Policy *policy,
                           const GPtrArray *baseline, const char *today, GError **error);
