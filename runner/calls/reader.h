/* Reads the records that the ranks on this host keep in a cell's scratch folder. A rank that gets
 * on costs one small read at each look. */
#pragma once

#include "runner/calls/record.h"

/* What one look found of a rank that waits, or has finished. */
typedef struct {
    const char *name; /* of the record, unique in the cell */
    uint64_t version;
    const void *bytes; /* a copy for call_record_new; NULL if this version was given before */
    size_t length;
    double waited; /* seconds since this version was first seen */
    bool had_turn; /* it has since had a CPU, or wants none */
} RecordSnapshot;

typedef void (*SnapshotHandler)(const RecordSnapshot *snapshot, void *data);

typedef struct CallReader CallReader;

CallReader *call_reader_new(const char *scratch);
void call_reader_free(CallReader *reader);

/* With `is_last`, the processes are gone, and all that is left of each is given. */
void call_reader_look(CallReader *reader, bool is_last, SnapshotHandler handle, void *data);
