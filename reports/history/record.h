/* What the history keeps of a run: a line of JSON, and then a line for each cell. */
#pragma once

#include "reports/history/course.h"
#include "results/results.h"

enum { HISTORY_FORMAT = 1 };

/* The columns of a cell's line, between tabs. */
enum {
    COLUMN_ID,
    COLUMN_LETTER, /* and "~" if it is intermittent */
    COLUMN_VERSIONS,
    COLUMN_SIGNATURE,
    COLUMN_DETAILS,
    COLUMN_SECONDS,
    COLUMN_METRICS,
    COLUMN_COUNT
};

typedef struct {
    RunRecord run;
    char *name, *series; /* in the store */
    bool superseded;     /* `--failed` has since replaced some of its results */
    Json *head;
    GHashTable *versions; /* the text of each set in the head, to its place */
    GString *lines;
    GStringChunk *texts;
} Record;

/* The records of an output folder: one for each agent's run, each shard and each `--failed`. So a
 * run has the same whether it is added by itself or as part of a merged report. */
typedef struct {
    GPtrArray *all; /* Record */
    GHashTable *by_origin;
} Records;

Records records_new(void);
void records_clear(Records *records);

/* The one that this cell belongs to, which is made if need be. */
Record *records_find(Records *records, const Run *run, const CellResult *result);

/* Adds the cell's line. `details` has what is known of its timings, and gains its tests. The
 * sighting lasts as long as the record. */
Sighting record_add(Record *record, const CellResult *result, Json *details);

/* The caller frees it. */
GString *record_text(const Record *record);

/* From a record's first line. It borrows from that. */
RunRecord record_read_head(const Json *head);

/* A cell's id as it stands in its column. The caller frees it. */
char *record_id(const char *id);
