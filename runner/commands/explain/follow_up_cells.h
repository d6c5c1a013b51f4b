/* The follow-up cells that `explain` runs. Each round is a run of its own, by another rankgrid,
 * in the folder explain/N of the original run, which is not otherwise touched. */
#pragma once

#include "reports/explain/trials.h"
#include "runner/plan/plan.h"
#include "runner/process/interrupts.h"

typedef struct {
    const Results *original;
    Trials *trials;
    GPtrArray *runs;   /* Results, which the trials point into */
    guint reused;      /* cells that earlier calls ran */
    guint not_reused;  /* those that they ran in another environment */
    Json *environment; /* of all those runs */
    Json *notes;       /* sentences for the user */
    bool submits;      /* they run on other machines, of which this one's facts say nothing */

    /* The rest is set by follow_up_cells_prepare. */
    const RunContext *context;
    PlanRequest request;
    char **options;      /* for `run` */
    GHashTable *changed; /* the levels that are not here what they were in the original run */
    Interrupts interrupts;
} FollowUpCells;

void follow_up_cells_init(FollowUpCells *follow_up, const Results *original);
void follow_up_cells_clear(FollowUpCells *follow_up);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FollowUpCells, follow_up_cells_clear)

/* Gives this process the variables that steered the recorded run's libraries. */
void follow_up_cells_restore_variables(const Json *header);

/* Adds the values that no cell of the run had. Takes `options`. From here on, a signal ends the
 * follow-up run instead of this process. */
void follow_up_cells_prepare(FollowUpCells *follow_up, const RunContext *context,
                             const PlanRequest *request, char **options);

/* Notes in the trials the runs of earlier calls that ran in today's environment; without
 * follow_up_cells_prepare, in that of the latest run. */
void follow_up_cells_reuse(FollowUpCells *follow_up);

/* At the end: adds notes on how the follow-up runs differ from the original. */
void follow_up_cells_note_differences(FollowUpCells *follow_up);

/* An Executor's functions, whose context is the FollowUpCells. */
bool follow_up_cells_can_run(const guint *point, void *data);
bool follow_up_cells_run(const GPtrArray *points, Trials *trials, void *data, GError **error);
