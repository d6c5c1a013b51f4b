/* Writes JUnit XML to a stream. Any bytes may be given: they are made printable, and hold no
 * attachment marker afterwards. A failed write shows in the stream's error flag. */
#pragma once

#include "results/fields.h"

#include <stdio.h>

typedef struct JunitWriter JunitWriter;

typedef struct {
    unsigned tests, failures, errors, skipped;
    OptionalReal seconds;
} JunitCounts;

/* `totals` may be NULL. */
JunitWriter *junit_begin(FILE *file, const char *name, const JunitCounts *totals);
/* Closes all that is open, and frees the writer. */
void junit_end(JunitWriter *writer);

/* Each of these three opens an element, which junit_close closes. A suite is named "PACKAGE.CLASS",
 * with no other dot, and that is the class of its tests. */
void junit_open_suite(JunitWriter *writer, const char *package, const char *class,
                      const JunitCounts *counts);
void junit_open_test(JunitWriter *writer, const char *name, OptionalReal seconds);
void junit_open(JunitWriter *writer, const char *element);
void junit_close(JunitWriter *writer);

/* Of the element that was just opened. */
void junit_write_attribute(JunitWriter *writer, const char *name, const char *text);

/* A whole element such as "failure" or "skipped". `type` and `body` may be NULL. */
void junit_write_outcome(JunitWriter *writer, const char *element, const char *type,
                         const char *message, const char *body);

/* A whole "flakyFailure" or "rerunFailure". */
void junit_write_attempt(JunitWriter *writer, const char *element, const char *type,
                         const char *message, const char *detail);

/* A whole element such as "system-out". */
void junit_write_text(JunitWriter *writer, const char *element, const char *text);

/* Into the open element. Only the second leaves attachment markers intact. */
void junit_write_string(JunitWriter *writer, const char *text);
void junit_write_markers(JunitWriter *writer, const char *markers);
