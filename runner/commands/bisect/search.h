/* The search for the first bad commit. Git chooses the commits, and the cell's runs judge them. */
#pragma once

#include "reports/compare/bisection.h"
#include "runner/commands/bisect/commit_runs.h"

typedef struct {
    char *hash;
    char *title; /* the short hash and the subject, on one line */
    Mark mark;
    RunCounts counts;
    GArray *samples; /* double, of the timing that got worse */
    char *other;     /* how it ended, when that was in another way */
} Commit;

/* "good", "bad" or "skipped", for one that has been judged. */
const char *commit_verdict(const Commit *commit);
/* Of its samples, of which it must have some. */
double commit_median(const Commit *commit);

typedef struct {
    const WorkTree *tree;
    CommitRuns *runs;
    const Recorded *recorded;
    const char *signature; /* NULL if a slowdown is sought */
    Sensitivity sensitivity;
    unsigned repeats; /* the fewest runs that clear a commit; 0 leaves it to the search */

    /* The rest is set by bisect_search_run. All Commits belong to `commits`. */
    GPtrArray *commits;
    Commit *good, *bad;
    Slowdown slowdown;
    GPtrArray *candidates; /* any may be the first bad one; oldest first */
    GPtrArray *parents;    /* of those */
} BisectSearch;

void bisect_search_clear(BisectSearch *search);

/* Takes two whole hashes. Fails if the ends are not good and bad, or runs cannot be made. */
bool bisect_search_run(BisectSearch *search, const char *good, const char *bad, GError **error);

/* The runs at all the commits at which the cell has failed. */
RunCounts bisect_search_at_bad(const BisectSearch *search);

/* "fails in 3 of 3 runs", "does not build: ...". The caller frees it. */
char *bisect_search_describe(const BisectSearch *search, const Commit *commit);
