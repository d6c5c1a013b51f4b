/* --audit-gates: whether each gate holds back what fails, and only that. */
#pragma once

#include "results/results.h"

/* {"gates", "unused_known"}, which docs/search-reference.md describes. NULL without --audit-gates.
 * The caller owns it. */
Json *audit_describe(const Results *results);

void audit_append_text(const Json *audit, GString *text);
