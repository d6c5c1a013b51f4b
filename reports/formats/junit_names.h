/* The names under which a CI keeps the history of each cell and test. Each depends on the cell's
 * own run alone, so that it stays the same whichever other agents reported. */
#pragma once

#include "results/cell_tests.h"
#include "results/results.h"

typedef struct JunitNames JunitNames;

JunitNames *junit_names_new(const Results *results);
void junit_names_free(JunitNames *names);

/* The caller frees it. */
char *junit_name_of_cell(const JunitNames *names, const Entry *entry);

/* One for each of the tests, in their order. The caller frees the vector. */
GStrv junit_names_of_tests(const CellTests *tests, const char *cell_name);

/* Whether the cell was discovered as its only test, which then needs no second name. */
bool junit_cell_is_its_test(const CellResult *result, const CellTests *tests);
