/* A journal folded into one entry for each planned cell. Records stay on disk until they are
 * asked for, so that a large run needs little memory. */
#pragma once

#include "base/json.h"
#include "results/cell_result.h"

#include <stdio.h>

/* As much of a commit's hash as is shown to people. */
enum { COMMIT_DIGITS = 12 };

typedef struct {
    guint before; /* the number of the run's own cells that were planned before it */
    off_t offset;
} Elsewhere;

/* A journal holds several runs after `report` has merged them. */
typedef struct {
    Json *header;
    GPtrArray *problems;  /* text */
    GHashTable *by_id;    /* to Entry */
    GArray *elsewhere;    /* Elsewhere: a shard's list of the other shards' cells */
    GArray *other_agents; /* off_t: the cells that a run with --agent left to others */
    Json *end;            /* NULL if the run was killed */
} Run;

typedef struct {
    const char *id;
    const char *case_name;
    const char *signature;   /* "" if it has none */
    const char *unchecked;   /* of a cell that passed, as from unchecked_describe; or NULL */
    const char *noted_fault; /* likewise, from unchecked_noted_fault */
    const char *outdated;    /* of any cell, from unchecked_outdated */
    const char *past;        /* as from past_describe; or NULL */
    const Run *run;
    Verdict verdict;
    PastKind past_kind;
    bool started;
    bool finished;    /* it has a record in the journal */
    bool interrupted; /* so --resume runs it again */
    double seconds;
    off_t offset;      /* of its record's line, or else of its plan's */
    off_t past_offset; /* of a later `past` event, or 0 */
} Entry;

typedef struct {
    char *dir;
    GPtrArray *runs;    /* Run; at least one */
    GPtrArray *entries; /* Entry, as planned */
    Tally tally;
    bool is_copy; /* `report` made it from other folders, and nothing has run in it since */
    FILE *journal;
    off_t journal_bytes; /* as it was read */
    GStringChunk *texts;
    GHashTable *replaced; /* an offset to the record that stands in for the one there */
} Results;

Results *results_load(const char *dir, GError **error);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

/* The caller owns the result. A cell without one in the journal is interrupted or not run. */
CellResult *results_cell(const Results *results, const Entry *entry);

/* The event whose line begins there, or NULL. The caller owns it. */
Json *results_event(const Results *results, off_t offset);

/* These change what is reported or merged, but not the journal. The cell must have finished. */
void results_replace(Results *results, Entry *entry, const CellResult *result);
void results_add_problem(Results *results, const char *message);

/* Where a merged folder keeps the suite of one of its runs, from its top. The caller frees it. */
char *results_suite_name(const Json *first_header, const Run *run);

/* Whether several of the merged runs have a cell of this id. */
bool results_is_ambiguous(const Results *results, const Entry *entry);

/* Of its header; NULL where that lacks them. */
Json *run_labels(const Run *run);
const Json *run_selection(const Run *run);

const Json *results_header(const Results *results);
/* From the start of each run to its end, summed. */
double results_seconds(const Results *results);

/* Why the run is not green although no cell need be red: texts, which the array frees. */
GPtrArray *results_complaints(const Results *results);

/* "3 failures, 1 cause", or NULL without failures. The caller frees it. */
char *results_count_causes(const Results *results);
