/* One operation in one form, checked and timed at each size. */
#pragma once

#include "collectives/buffers.h"
#include "collectives/operations.h"

/* Collective. Prints the table and records one sub-result. */
void series_run(Bench *bench, const Operation *operation, Form form);
