/* Each timing as a ratio to its baseline, those that changed first. */
#pragma once

#include "reports/compare/timing_summary.h"

/* Both append nothing if there was no baseline. The first is a line for the top of the page. */
void baseline_plot_add_totals(GString *html, const TimingSummary *summary);
void baseline_plot_add(GString *html, const TimingSummary *summary, const Results *results);
