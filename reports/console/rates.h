/* The failure rates of a small run's repeated cells, side by side. */
#pragma once

#include "results/results.h"

/* Appends nothing unless some cell has both failed and passed. */
void rates_append(const Results *results, GString *text);
