/* One job of a run, and its folder in the run's own: the script, the list of cells, the job's log,
 * and the output folder of the rankgrid that runs in it. */
#pragma once

#include "results/journal.h"
#include "runner/schedulers/scheduler.h"

#include <sys/types.h>

/* Follows a journal that another machine is writing. */
typedef struct {
    off_t offset;        /* of the first line not yet read */
    const char *omitted; /* from every line; may be NULL */
} Tail;

typedef void (*EventVisitor)(const char *kind, Json *fields, void *data);

/* Visits the events of the whole lines that have been added to a folder's journal. */
void tail_read(Tail *tail, const char *dir, EventVisitor visit, void *data);

typedef struct {
    char *name;
    const char *out_dir; /* the whole run's; absolute */
    char *dir, *inner_dir, *script, *log;
    unsigned nodes;
    char **cells; /* ids; NULL for the job that only plans */

    char *id;         /* NULL until the scheduler is known to have it */
    char *cluster;    /* where it may be; NULL for the cluster that is at hand */
    bool offered;     /* the scheduler may have it */
    double submitted; /* seconds since 1970 */
    JobState state;
    off_t echoed_bytes; /* of its log */
    char *reason;       /* for waiting, as last told to the user */

    Tail tail;
    Json *header, *end; /* of its journal; NULL until they come */
    double end_seen_at;
    bool made_progress;
    GHashTable *kept_apart; /* names in its cells/ that are not part of the run's results */
} Allocation;

/* Makes its folder, with a script that runs `command` on `cells`, which it takes. */
Allocation *allocation_new(const char *out_dir, unsigned nodes, char **cells, char *const *command,
                           GError **error);
void allocation_free(Allocation *allocation);

/* Both write an event, by which allocations_find knows what became of it. */
void allocation_record(const Allocation *allocation, Journal *journal);
void allocation_record_end(const Allocation *allocation, Journal *journal);
/* Keeps `cluster` in its folder, where allocations_find looks for it. */
bool allocation_save_cluster(const Allocation *allocation, GError **error);
/* Those of an earlier run that it did not see end, and the one that made its plan. */
GPtrArray *allocations_find(const char *out_dir);

/* For messages: its id, or until that is known its name. */
const char *allocation_label(const Allocation *allocation);
/* Why it ended before its work was done: "job 1234 was pre-empted". The caller frees it. */
char *allocation_describe_end(const Allocation *allocation);

/* Whether the scheduler may have it, waiting or running. */
bool allocation_is_queued(const Allocation *allocation);
/* Whether its rankgrid came to an end undisturbed. */
bool allocation_is_complete(const Allocation *allocation);
/* From its submission until its rankgrid began. */
double allocation_queued_seconds(const Allocation *allocation);

/* Makes a result's logs appear in the run's folder while the job goes on. */
void allocation_link_logs(const Allocation *allocation, const CellResult *result);
/* Leaves a cell's files where they are, and returns that place within the run's folder. */
char *allocation_keep_apart(Allocation *allocation, const char *cell_id);
/* Once it has ended: moves its cells' and builds' files into the run's folder. */
bool allocation_move_results(const Allocation *allocation, GError **error);
