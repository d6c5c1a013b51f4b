/* What is known of each rank. Pure. */
#pragma once

#include "runner/evidence/evidence.h"

typedef struct {
    json_t *record; /* as it appears in the result */
    ProcessStatus status;
    const json_t *crash; /* notes, borrowed */
    const json_t *abort;
    gint64 world_size;
    bool traced;
} Rank;

/* A growing array of Rank, indexed by rank. */
GArray *ranks_new(void);
/* The rank with this number, made if need be; NULL if the number is absurd. The pointer lasts until
 * the next call. */
Rank *ranks_get(GArray *ranks, gint64 number);

/* Fills the records from the notes. Each rank's status must have been set. */
void ranks_read_notes(GArray *ranks, const json_t *notes);

/* Records a crash that was read from a note or from a core: its signal, address and threads. */
void rank_set_crash(Rank *rank, const json_t *crash);
/* Says in the record why some evidence is missing. */
void rank_add_missing(Rank *rank, const char *what, const char *why);

/* The signal that ended a process, or that a shell reported as its status; 0 if there is none, or
 * if it is one with which launchers end the survivors. */
int status_fault_signal(const ProcessStatus *status);
