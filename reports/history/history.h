/* Judges a run against the earlier ones in a history folder, and adds it there. */
#pragma once

#include "reports/compare/slowdown.h"
#include "results/journal.h"
#include "results/results.h"

typedef struct {
    const char *dir;
    Sensitivity sensitivity;
    bool read_only;
    bool latest_only; /* only the latest runs are read */
} HistoryRequest;

/* Queues each cell's past in the journal of `results`, and a later result for those that were held
 * against a reference. Returns as much of a comparison as concerns timings, which the caller owns.
 * If the folder could not be written to, it fails after the journal has got all that. */
Json *history_judge(const HistoryRequest *request, const Results *results, Journal *journal,
                    GError **error);

/* In a journal of merged runs: the events that follow concern that one, counted from 0. */
void history_turn_to(Journal *journal, guint run);
