/* The plots of the cells' numbers: against message size, against ranks, and over several runs. */
#pragma once

#include "reports/page/chart.h"
#include "results/results.h"

/* `timings` are the cell's rows against a baseline, or NULL. The charts with a change lead. */
void plots_note_sizes(ChartSet *charts, const CellResult *result, const Json *timings);
void plots_note_ranks(ChartSet *charts, const CellResult *result, const Json *timings);
/* The ratios to the baseline against message size, of each curve on which something changed. */
void plots_note_ratios(ChartSet *charts, const CellResult *result, const Json *timings);

/* The timings that a history folder has given the cell. The charts' x_names are plots_name_runs. */
void plots_note_past(ChartSet *charts, const CellResult *result, const Json *timings);
GPtrArray *plots_name_runs(void);

/* Appends how verdicts and timings went over the earlier runs (Results, the oldest first) up to
 * `now`; or nothing if `earlier` is NULL or empty. */
void trend_add(GString *html, const GPtrArray *earlier, const Results *now);
