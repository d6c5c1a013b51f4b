/* A cell whose placement describes another machine: the launcher maps the ranks, nothing runs. */
#pragma once

#include "runner/cell/booking.h"

Errand *dry_run_start(const Booking *booking, const char *scratch, ErrandDone done, void *context,
                      GError **error);
void dry_run_conclude(const Booking *booking, const Errand *errand, Json *record);
