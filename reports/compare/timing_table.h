/* The wall times and metrics of many cells, old against new. They are judged together, since each
 * further comparison is a further chance of a false alarm. */
#pragma once

#include "reports/compare/slowdown.h"
#include "results/cell_result.h"

typedef struct TimingTable TimingTable;

TimingTable *timing_table_new(void);
void timing_table_free(TimingTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimingTable, timing_table_free)

size_t timing_table_length(const TimingTable *table);

/* Adds a cell's rows: none if either side did not run. */
void timing_table_add(TimingTable *table, const CellResult *old, const CellResult *new);

/* Judges the rows, and sets a comparison's `timings`, `slowdowns`, `speedups`, `compared`,
 * `too_few_samples` and `samples_needed`. */
void timing_table_judge(TimingTable *table, const Sensitivity *sensitivity, Json *comparison);

/* The doubles of a metric, or for NULL of the wall time; at least one. The caller owns them. */
GArray *timing_samples(const CellResult *result, const char *metric);

/* The precision for "%.*g": four digits, or as many as spare a whole number its exponent. */
int timing_digits(double value);

/* "t[8] went from 1.2 to 1.5 us, +25.0%...". The caller frees it. */
char *timing_describe(const Json *row);
