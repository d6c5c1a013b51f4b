/* Where a run's events go: into the journal, and onto the console. */
#pragma once

#include "reports/journal.h"
#include "reports/progress.h"
#include "runner/run/ticket.h"

typedef struct {
    Journal *journal;
    Progress *progress;
    const char *out_dir; /* absolute */
    GError *failure;     /* the first of rankgrid's own, after which it cannot go on */
    const Stacks *stacks;
    Repetition repetition;
    Ordering *ordering;
    GQueue again; /* Ticket: those that are due another attempt */
} Ledger;

/* A record with the cell's facts and no verdict. The caller owns it. */
Json *ledger_open_record(const Ticket *ticket);

void ledger_start(Ledger *ledger, const Json *record);
/* Takes the record of an attempt. If it was the cell's last, its result is written. */
void ledger_finish(Ledger *ledger, Ticket *ticket, Json *record);

/* A cell that is due another attempt, for which its folder is now free; or NULL. */
Ticket *ledger_take_again(Ledger *ledger);
/* Records a cell that the end of the run caught between two attempts. Does nothing for others. */
void ledger_abandon(Ledger *ledger, Ticket *ticket, const char *message);

/* Records a cell that its ruling or its failed build keeps from running. Returns false, having
 * done nothing, if it can run. */
bool ledger_hold_back(Ledger *ledger, const Ticket *ticket);

/* A cell that waited for others and may start now, or NULL. Records those whose needs failed. */
Ticket *ledger_take_turn(Ledger *ledger);
