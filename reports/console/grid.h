#pragma once

#include "reports/style.h"
#include "results/results.h"

/* The matrix as tables: one for each stretch of cases with the same axes, the last one or two axes
 * across. A large run is shown as a line for each case. */
void grid_append(const Results *results, const Style *style, GString *text);
