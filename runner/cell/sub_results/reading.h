/* The sub-results that one stream or file of a test framework holds. Pure. */
#pragma once

#include "results/cell_result.h"

enum {
    READING_MOST_KEPT = 50000,
    READING_MOST_DETAILED = 200,
    READING_LONGEST_TEXT = 300,
    READING_LONGEST_NAME = 1000,
    READING_LONGEST_DETAIL = 4000,
};

typedef struct {
    bool recognised;                /* some of it was in the format */
    SubResults results;             /* up to a limit of each verdict */
    unsigned counts[VERDICT_COUNT]; /* of all: VERDICT_PASS, VERDICT_FAIL and VERDICT_SKIP */
    char *flaw;                     /* why it cannot count as a pass, whatever its results say */
    char *unfinished;               /* the test that had begun when it ended */
    SubResult *last;                /* the latest result, if it was kept */
} Reading;

Reading *reading_new(void);
void reading_free(Reading *reading);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

/* The texts may be any bytes. `message` may be NULL. */
void reading_add(Reading *reading, Verdict verdict, const char *name, const char *message);
/* Adds to the message of the latest result. */
void reading_explain(Reading *reading, const char *text);
/* Adds lines to the detail of the latest result, if that is one of the first failures. */
void reading_detail(Reading *reading, const char *lines);
/* Of the latest result. Text that does not begin with a number is passed over. */
void reading_time(Reading *reading, const char *number, double unit_seconds);
/* Numbers the results that share a name, for formats in which those are different tests. */
void reading_number_namesakes(Reading *reading);
/* The first flaw stands. */
void reading_object(Reading *reading, const char *format, ...) G_GNUC_PRINTF(2, 3);

unsigned reading_total(const Reading *reading);
/* For formats whose summary counts tests that they do not name. */
void reading_raise_count(Reading *reading, Verdict verdict, guint64 count);

/* Printable, on one line and short. The caller frees it. */
char *reading_tidy_name(const char *raw);
