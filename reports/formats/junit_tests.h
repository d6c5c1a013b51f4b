/* The tests of a cell as JUnit test cases, and which of them there is room for. */
#pragma once

#include "reports/format.h"
#include "reports/junit_writer.h"
#include "results/cell_tests.h"

/* Of one cell, by verdict. */
typedef struct {
    unsigned tests[VERDICT_COUNT];
    size_t bytes[VERDICT_COUNT]; /* about what they take in the file */
    unsigned written[VERDICT_COUNT];
} TestQuota;

/* With all to be written. */
TestQuota junit_tests_measure(const CellTests *tests, const char *cell_name);
size_t junit_tests_bytes(const TestQuota *quotas, size_t count, bool are_red);

/* Shares `room` bytes among the tests that are not red; red ones are always written. Flaky tests
 * and known failures come first, and a cell with few tests loses none before the large ones do. */
void junit_tests_share(TestQuota *quotas, size_t count, size_t room);

typedef struct {
    JunitWriter *junit;
    const Report *report;
    const CellResult *result;
    const char *cell_name;
    bool is_brief; /* only a short message */
} TestWriter;

void junit_tests_write(const TestWriter *writer, const CellTests *tests, const TestQuota *quota);

/* The child of a test case that says so, or NULL for a pass. */
const char *junit_outcome_element(Verdict verdict);
