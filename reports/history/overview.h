/* What `rankgrid history` says of a whole folder, as the JSON that docs/history-reference.md
 * describes. */
#pragma once

#include "reports/compare/slowdown.h"
#include "reports/style.h"

#include "base/json.h"

typedef struct {
    const char *dir;
    char *const *patterns; /* as for -k; may be NULL */
    const char *agent;     /* NULL for all */
    Sensitivity sensitivity;
} OverviewRequest;

/* The caller owns the result. */
Json *overview_make(const OverviewRequest *request, GError **error);

/* For the console. The caller frees it. */
char *overview_text(const Json *overview, const Style *style);

/* Makes the timings of the cells that are slower their references. Returns those cells, each with
 * its `id`, `suite`, `agent` and `commit`. The caller owns the array. */
Json *overview_accept(const OverviewRequest *request, GError **error);
