/* A cell's sub-results as tests: one for each name, over all of its ranks and attempts. Pure. */
#pragma once

#include "results/cell_result.h"

typedef struct {
    char *name; /* unique in the cell */
    /* VERDICT_ERROR if the job ended while it ran, and VERDICT_XFAIL for a failure that a known
     * failure covers or that the case asks for. Never VERDICT_XPASS or VERDICT_NOT_RUN. */
    Verdict verdict;
    const SubResult *deciding; /* the first with that verdict; of a flaky test, its failure */
    Integers ranks;            /* ascending: those on which it had that verdict */
    OptionalReal seconds;      /* the longest */
} CellTest;

typedef struct {
    LIST_OF(CellTest) all; /* in the order in which they were first reported */
    GHashTable *places;
} CellTests;

/* They borrow from the cell, which may be NULL. */
CellTests cell_tests_of(const CellResult *cell);
void cell_tests_clear(CellTests *tests);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CellTests, cell_tests_clear)

/* NULL if none has that name. */
const CellTest *cell_tests_find(const CellTests *tests, const char *name);
