/* What a run's timings did against its baseline, for the page and the Markdown. It judges nothing:
 * it counts and orders the rows of timing_table.h. */
#pragma once

#include "reports/compare/slowdown.h"
#include "results/results.h"

/* In the order of their interest. */
typedef enum {
    TIMING_SLOWER,
    TIMING_PERHAPS_SLOWER,
    TIMING_FASTER,
    TIMING_TOO_FEW,
    TIMING_UNCHANGED,
    TIMING_NOT_COMPARED,
} TimingKind;

TimingKind timing_kind(const Json *row);
/* Slower, perhaps slower, or faster. */
bool timing_has_changed(const Json *row);
/* "slower", or why a difference is no change: "within the noise". */
const char *timing_words(const Json *row);
/* By what factor it got worse, whichever way is better: 2 for twice the time or half the rate.
 * 1 unless both medians are positive. */
double timing_factor(const Json *row);

typedef struct {
    const Entry *entry;
    Json *row;
} ListedTiming;

enum { MOST_LISTED_TIMINGS = 40 };

typedef struct {
    const Json *comparison;
    Sensitivity thresholds;
    char *started, *commit; /* of the baseline; NULL without one */
    bool from_history, has_several_runs;
    guint counts[TIMING_NOT_COMPARED + 1];
    ListedTiming listed[MOST_LISTED_TIMINGS]; /* those that changed first, and the largest first */
    guint listed_count;
    GHashTable *rows; /* of the comparison, by Entry */
} TimingSummary;

/* `comparison` is that of some earlier run with the results. If it is NULL, the rows are taken
 * from the cells' results, where the run has left them. */
TimingSummary *timing_summary_new(const Results *results, const Json *comparison);
void timing_summary_free(TimingSummary *summary);

/* Call it for each cell. Returns the cell's rows, which last as long as the result, or NULL. */
const Json *timing_summary_note(TimingSummary *summary, const Entry *entry,
                                const CellResult *result);

/* "Against the baseline", or against the references of a history. */
const char *timing_summary_heading(const TimingSummary *summary);
/* "1 new failure, 2 slowdowns among 12 timings", as `compare` ends; NULL without a baseline. The
 * caller frees it. */
char *timing_summary_totals(const TimingSummary *summary);
/* Whether `compare` would end with a status of 1. */
bool timing_summary_is_red(const TimingSummary *summary);
