/* What a cell's programs say through the `@rankgrid` protocol (docs/protocol.md). Pure. */
#pragma once

#include "results/cell_result.h"

typedef struct {
    char *name, *text, *unit;
    int rank;      /* the lowest that reported it, or the first whose value was not sound */
    bool is_sound; /* a finite number */
} ReportedMetric;

typedef struct {
    SubResults results;
    SubResults unfinished;           /* the test that each rank was in when its output ended */
    GHashTable *kept[VERDICT_COUNT]; /* the names among `results`, to the place of the first */
    GPtrArray *metrics;              /* ReportedMetric, in the order of their first reports */
    GHashTable *metrics_by_name;     /* to the same */
    Json *saw;                       /* key to text, from the lowest rank */
    Texts injected;                  /* names of faults */
    char *progress;                  /* the last */
    char *failure; /* the first failing sub-result, or the first line that cannot be read */
    int failure_rank;
    char *flaw; /* why a framework's results cannot count as a pass, such as a missing file */
    int flaw_rank;
    char *overwritten; /* the name of a result file that several ranks wrote */
    unsigned passed, failed, skipped;
    unsigned named_failures; /* those among `results`, and their repetitions */
    bool is_full;            /* a test was left out for lack of room */
    unsigned unreadable;     /* lines */
    GHashTable *awaited;     /* the names of the metrics that the case lists */
    long world; /* a size that was seen; the expected one only if no other was. 0: none */
    long expected_world;
    GHashTable *saw_ranks;
} TestReport;

TestReport *test_report_new(int expected_world);
void test_report_free(TestReport *report);

/* That metric is kept however many come before it. The name must outlive the report. */
void test_report_await_metric(TestReport *report, const char *name);

/* Any line, without its end and its colours. */
void test_report_read_line(TestReport *report, int rank, const char *bytes, size_t length);

/* From a test framework: those of its results that were kept, and how many of each verdict it has.
 * `rank` is -1 for a file that is no one rank's. */
void test_report_add_results(TestReport *report, int rank, const SubResults *results,
                             const unsigned *counts);
void test_report_add_unfinished(TestReport *report, int rank, const char *name);
/* Takes the text. The first stands. */
void test_report_add_flaw(TestReport *report, int rank, char *flaw);

/* Copies the sub-results in their order, and after them the unfinished tests. */
void test_report_record_results(const TestReport *report, CellResult *result);
