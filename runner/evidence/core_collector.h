/* Fetches the cores of a cell's crashed ranks, and reads those that have no live backtrace. */
#pragma once

#include "runner/evidence/ranks.h"

typedef struct CoreCollector CoreCollector;

/* `setup`, `ranks` and `notes` must outlive it. `since` is when the cell began, in Unix seconds. */
CoreCollector *core_collector_new(const EvidenceSetup *setup, GArray *ranks, const json_t *notes,
                                  gint64 since);
/* See evidence_next_command and evidence_command_done. */
char **core_collector_next(CoreCollector *collector, guint *delay_ms);
void core_collector_done(CoreCollector *collector, const char *output);
/* Keeps or deletes the cores that it has not come to, deletes those of crashes that failed no rank,
 * and frees it. */
void core_collector_finish(CoreCollector *collector);
