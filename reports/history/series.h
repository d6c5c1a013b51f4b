/* The runs of one suite on one agent, read from a history folder and sorted by cell. */
#pragma once

#include "reports/history/classify.h"

/* The timings of a run in which the cell's program passed. */
typedef struct {
    const RunRecord *run;
    const Json *versions;
    double seconds;
    const char *metrics; /* as from reference_metrics, in JSON; or NULL */
} Timed;

typedef struct {
    const char *id;
    double before;            /* runs from this time on are passed over */
    PastResults past_results; /* the newest first */
    guint runs;               /* that executed it */
    double counted_at;        /* the `first_at` of the oldest of those */
    PastResult stretch;       /* while reading: the oldest so far of a stretch of like runs */
    LIST_OF(Timed) timed;     /* of the recent runs, the newest first */
} CellSeries;

typedef struct {
    char *name;                /* as from store_series */
    const char *suite, *agent; /* NULL until a run has been read */
    GPtrArray *runs;           /* RunRecord, the newest first */
    GPtrArray *cells;          /* CellSeries */
    GHashTable *by_id;
    GStringChunk *texts;
    Json *heads;
} Series;

Series *series_new(const char *name);
void series_free(Series *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Series, series_free)

/* It is made if need be. */
CellSeries *series_cell(Series *series, const char *id);

/* Reads the newest `most` runs. A file that is damaged is passed over with a warning. */
bool series_read(Series *series, const char *dir, guint most, GError **error);

/* Puts a result before all that were read. */
void series_cell_prepend(CellSeries *cell, PastResult past_result);
