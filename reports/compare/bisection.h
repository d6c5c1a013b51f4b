/* What the runs of one cell say about a commit, for `bisect`. Pure. */
#pragma once

#include "reports/compare/slowdown.h"
#include "results/cell_result.h"

typedef enum { MARK_OPEN, MARK_GOOD, MARK_BAD, MARK_SKIP } Mark;

/* Failures */

typedef struct {
    unsigned failures; /* with the signature that is sought */
    unsigned passes;   /* or other failures that show it to be absent */
    unsigned others;   /* runs that say nothing */
} RunCounts;

/* Adds each attempt of the result. `recorded` has the failure that is sought. */
void bisection_count(const CellResult *recorded, const CellResult *result, RunCounts *counts);

Mark bisection_mark_failure(RunCounts counts, unsigned passes_needed);

/* How many passes in a row a bad commit gives with a chance below `risk`. `at_bad` sums the runs at
 * commits that are known to be bad. */
unsigned bisection_passes_needed(RunCounts at_bad, double risk);

/* How often to run the bad end next; 0 once its rate is known well enough, or it has passed
 * `most_passes` times without a failure. */
unsigned bisection_next_at_bad_end(RunCounts counts, bool was_flaky, unsigned most_passes);

/* Slowdowns */

typedef struct {
    char *metric, *unit;
    double good, bad; /* the medians at the two ends */
} Slowdown;

void slowdown_clear(Slowdown *slowdown);

/* Takes the timing that has got worse by most, preferring those that failed `recorded` against its
 * baseline. Returns false if none has. */
bool bisection_find_slowdown(const CellResult *recorded, const CellResult *good,
                             const CellResult *bad, const Sensitivity *sensitivity,
                             Slowdown *slowdown);

/* Appends the result's values of that timing to an array of doubles. */
void bisection_add_samples(const Slowdown *slowdown, const CellResult *result, GArray *samples);

/* By the end to which the samples are nearer. It is open while there are fewer than `least`, or
 * they disagree and there are fewer than `most`. */
Mark bisection_mark_timing(const Slowdown *slowdown, const GArray *samples, unsigned least,
                           unsigned most);
