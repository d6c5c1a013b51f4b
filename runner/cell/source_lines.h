/* Marks the user's own frames, and gives them their lines of source while those are at hand. */
#pragma once

#include "matrix/suite/cell.h"
#include "results/cell_result.h"

/* In the backtraces of the ranks and of their findings, in every attempt. */
void source_lines_add(const Cell *cell, CellResult *result);

/* In one backtrace that the result does not hold. */
void source_lines_add_to(const Cell *cell, const CellResult *result, Backtrace *backtrace);
