/* The records of all MPI processes of one attempt, and what follows from them. It starts no process
 * and reads no file.
 *
 *   while the job runs   call_log_add for each snapshot on each host, then call_log_end_round
 *   at its time-out      call_log_freeze
 *   after its end        call_log_add for the last snapshots; call_log_add_words and
 *                        call_log_read_lines; then call_log_complete */
#pragma once

#include "runner/calls/reader.h"
#include "runner/evidence/report.h"

typedef struct CallLog CallLog;

/* `patience`: see waits.h. */
CallLog *call_log_new(bool is_strict, double patience);
void call_log_free(CallLog *log);

/* A SnapshotHandler, whose `data` is the log. */
void call_log_add(const RecordSnapshot *snapshot, void *data);

/* Every host has been looked at once since the last round. `ended` says of each of `count` ranks
 * whether its process is known to have ended. Returns whether a deadlock is proven, and then the
 * log is frozen. */
bool call_log_end_round(CallLog *log, const bool *ended, int count);
/* Keeps the last round's view of the ranks, whatever they do when they are killed. */
void call_log_freeze(CallLog *log);
bool call_log_has_deadlock(const CallLog *log);

/* Appends the unwinder's arguments for the lines that will be needed. False if there is none. */
bool call_log_add_words(CallLog *log, GPtrArray *words);
/* Takes its output, or NULL if it failed. */
void call_log_read_lines(CallLog *log, const char *output);

/* Adds the deadlock or the findings to the report, and the rest to `notes`. `last_words` has a line
 * or NULL for each of `count` ranks. */
void call_log_complete(CallLog *log, const char *const *last_words, int count,
                       EvidenceReport *report, Texts *notes);
