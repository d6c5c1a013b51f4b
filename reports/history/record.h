/* What the history keeps of a run: a line of JSON, and then a line for each cell. */
#pragma once

#include "reports/history/classify.h"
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
    const Run *source;
    char *name, *series; /* in the store */
    bool superseded;     /* `--failed` has since replaced some of its results */
    Json *head;
    GHashTable *versions;    /* the text of each set in the head, to its place */
    GHashTable *discoveries; /* the names of such lines as below */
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

/* The run has a cell that came to no result, so none of its records is whole. */
void records_mark_partial(Records *records, const Run *run);

/* Adds the cell's line. `details` has what is known of its timings, and gains its tests. The
 * result lasts as long as the record. */
PastResult record_add(Record *record, const CellResult *result, Json *details);

/* The caller frees it. */
GString *record_text(const Record *record);

/* From a record's first line. It borrows from that. */
RunRecord record_read_head(const Json *head);

/* A `discover` case has a cell of its own only while its tests cannot be found, so that cell never
 * passes. A line of this name stands for its passes, whatever its ranks. `case_name` is that case,
 * or NULL for the id's own. The caller frees the name, which begins with DISCOVERY_MARK. */
enum { DISCOVERY_MARK = '*' };
char *record_discovery_id(const char *id, const char *case_name);

/* A cell's id as it stands in its column. The caller frees it. */
char *record_id(const char *id);
