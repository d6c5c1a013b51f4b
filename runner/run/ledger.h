/* Where a run's events go: into the journal, and onto the console. */
#pragma once

#include "reports/journal.h"
#include "reports/progress.h"
#include "runner/builds/build_job.h"
#include "runner/plan.h"

/* A planned cell on its way through a run. */
typedef struct {
    Planned planned;
    bool required;
    const BuildJob *build;
} Ticket;

typedef struct {
    Journal *journal;
    Progress *progress;
    const char *out_dir; /* absolute */
    GError *failure;     /* the first of rankgrid's own, after which it cannot go on */
} Ledger;

/* A record with the cell's facts and no verdict. The caller owns it. */
Json *ledger_open_record(const Ticket *ticket);

void ledger_start(Ledger *ledger, const Json *record);
/* Applies --require first. */
void ledger_finish(Ledger *ledger, const Ticket *ticket, Json *record);

/* Records a cell that its ruling or its failed build keeps from running. Returns false, having
 * done nothing, if it can run. */
bool ledger_hold_back(Ledger *ledger, const Ticket *ticket);
