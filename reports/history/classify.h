/* From what became of a cell in each run to what is said of it. Pure. docs/history-reference.md has
 * the rules. */
#pragma once

#include "results/cell_result.h"

/* How many runs a flake rate looks at, and a strip shows. */
enum { RECENT_RUNS = 30, STRIP_RUNS = 16 };

/* A run as the history keeps it. Each shard is one, and so is each `--failed`. */
typedef struct {
    double at;           /* in Unix time */
    double first_at;     /* the same, or for `--failed` that of the run that it carries on */
    const char *started; /* `at` as in a run's header */
    const char *commit;  /* or "" */
    bool dirty;
    bool whole;   /* no option left cells out of it, or of the shards that it was merged with */
    double began; /* `at`, or that of the first of those shards */
} RunRecord;

/* A cell in one run. It owns nothing. */
typedef struct {
    const RunRecord *run;
    char letter;           /* as from past_letter */
    bool intermittent;     /* it is red, but some of its repeats passed */
    guint age;             /* how many later runs executed the cell */
    const char *signature; /* or "" */
    const Json *versions;  /* fact to text */
    const char *details;   /* a JSON object, as record.c writes it; or NULL */
} PastResult;

/* The newest first. Beyond the recent runs, a stretch of passes need have only its two ends. */
typedef LIST_OF(PastResult) PastResults;

/* Neither skipped nor left unrun. */
bool past_result_is_executed(const PastResult *past_result);
/* Its details, or NULL. The caller owns them. */
Json *past_result_details(const PastResult *past_result);

/* What is said of the first result, of which there must be one, and of its failing tests.
 * `all_flaky`, unless it is NULL, gets the number of flaky runs among all. The caller frees the
 * result. */
Past *classify_past(const PastResults *past_results, guint *all_flaky);
void past_free(Past *past);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Past, past_free)
