/* One run, from a loaded selection to its reports. */
#pragma once

#include "runner/commands/baseline_option.h"
#include "runner/commands/history_option.h"
#include "runner/commands/selection.h"
#include "runner/plan/cell_run.h"
#include "runner/run/attempts.h"
#include "runner/run/batch/inner_command.h"
#include "runner/schedulers/scheduler.h"

typedef struct {
    Selection *selection;
    const char *out;
    bool out_is_default;
    unsigned jobs; /* 0: all */
    Json *labels;
    bool resume;
    bool failed_only; /* for --failed: the selection is the red cells of `out`, which is kept */
    bool fails_fast;
    const char *again; /* the command line with --failed, to suggest; may be NULL */
    bool audits_gates;
    Repetition repetition;
    const BaselineOption *baseline;   /* may be NULL */
    const HistoryOption *history;     /* may be NULL */
    const BaselineOption *thresholds; /* for the history */
    guint64 core_file_budget;
    double began;
    const CellHooks *hooks;     /* may be NULL */
    bool verbose;               /* the cells' output is shown as it comes */
    bool quiet;                 /* plain progress on standard error, and no reports */
    const Scheduler *scheduler; /* these two are set if the cells are to be submitted */
    const InnerCommand *inner_command;
    unsigned plan_for_cores; /* if not 0, it only plans, for a run that submits */
} RunRequest;

#define VERBOSE_HELP "Show the ranks' output as it comes"
#define DEFAULT_CORE_FILE_BUDGET (G_GUINT64_CONSTANT(2) << 30)

/* Call it before the selection is loaded, since the first supervisor passes the limits on. */
void run_suite_prepare(const RunRequest *request);

/* Returns the exit status, having printed the summary or the error. Ends the selection's session.
 */
int run_suite(const RunRequest *request);
