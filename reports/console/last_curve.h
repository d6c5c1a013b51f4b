/* How far a benchmark got before it hung or ran out of time. */
#pragma once

#include "results/cell_result.h"

/* Appends a table of the last metrics that are named like NAME[SIZE], if the cell has any. */
void last_curve_append(const CellResult *result, GString *text);
