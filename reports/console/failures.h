/* The console's last screen: each cause, the failed cells, and what to run next. */
#pragma once

#include "reports/style.h"
#include "results/results.h"

/* A terminal got no line for skips and known failures, so this gives each of their reasons once. */
void failures_append_held_back(const Results *results, const Style *style, GString *text);

/* Appends nothing if no cell is red. `again` is the command that runs the red ones again, or NULL.
 */
void failures_append(const Results *results, const Style *style, const char *again, GString *text);

/* With a history: its totals, and the cells that are not red but flaky or just fixed. */
void failures_append_history(const Results *results, GString *text);
