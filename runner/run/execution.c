#include "runner/run/execution.h"

#include "runner/builds/builds.h"
#include "runner/devices/lease.h"
#include "runner/run/dispatch.h"
#include "runner/run/interrupts.h"

enum { DRAW_INTERVAL_MS = 250 };

typedef struct {
    const Execution *execution;
    Interrupts interrupts;
    Dispatch *dispatch; /* NULL during the builds */
} Loop;

static int ending_signal_of(const Loop *loop)
{
    return loop->interrupts.signal
               ? loop->interrupts.signal
               : keepers_outside_signal(loop->execution->stacks->session->keepers);
}

static bool may_go_on(const Loop *loop)
{
    return !ending_signal_of(loop) && !loop->execution->ledger->failure;
}

static gboolean draw(void *context)
{
    const Loop *loop = context;
    progress_draw(loop->execution->ledger->progress, clock_seconds(),
                  loop->dispatch ? dispatch_seconds_left(loop->dispatch) : -1);
    return G_SOURCE_CONTINUE;
}

static gboolean wake(void *unused G_GNUC_UNUSED)
{
    return G_SOURCE_CONTINUE;
}

static void await_event(const Loop *loop)
{
    bool polling = loop->dispatch && dispatch_is_polling(loop->dispatch);
    guint alarm = polling ? g_timeout_add(LEASE_POLL_MILLISECONDS, wake, NULL) : 0;
    g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&alarm, g_source_remove);
}

static bool is_built(const Ticket *ticket)
{
    return ticket_runs(ticket) || ticket->planned.lacks_only_device;
}

static void run_builds(const Loop *loop, Builds *builds)
{
    const Execution *execution = loop->execution;
    for (guint i = 0; i < execution->tickets->len; i++) {
        Ticket *ticket = execution->tickets->pdata[i];
        if (is_built(ticket))
            ticket->build = builds_plan(builds, ticket->planned.cell);
        else
            ledger_hold_back(execution->ledger, ticket);
    }
    while (may_go_on(loop) && builds_advance(builds, core_pool_jobs(execution->cores)))
        await_event(loop);
}

static bool advance(const Loop *loop)
{
    Ledger *ledger = loop->execution->ledger;
    bool busy;
    do {
        for (Ticket *ticket; (ticket = ledger_take_again(ledger));)
            dispatch_add(loop->dispatch, ticket);
        for (Ticket *ticket; (ticket = ledger_take_turn(ledger));)
            dispatch_add(loop->dispatch, ticket);
        busy = dispatch_advance(loop->dispatch);
    } while (ledger->again.length > 0 || order_has_news(ledger->ordering));
    return busy;
}

static void run_cells(Loop *loop)
{
    const Execution *execution = loop->execution;
    loop->dispatch = dispatch_new(execution->stacks, execution->cores, execution->ledger,
                                  execution->core_file_budget);
    for (guint i = 0; i < execution->tickets->len; i++) {
        Ticket *ticket = execution->tickets->pdata[i];
        if (!is_built(ticket) || ledger_hold_back(execution->ledger, ticket))
            continue;
        if (ticket->focus)
            ticket->focus->built(ticket, execution->ledger->progress, ticket->focus->context);
        if (!ticket->ordering)
            dispatch_add(loop->dispatch, ticket);
    }
    while (may_go_on(loop) && advance(loop))
        await_event(loop);

    char name[SIGNAL_NAME_SIZE];
    g_autofree char *why =
        ending_signal_of(loop)
            ? g_strdup_printf("the run was ended by %s", signal_name(ending_signal_of(loop), name))
            : g_strdup("the run could not go on");
    dispatch_interrupt(loop->dispatch, why);
    g_clear_pointer(&loop->dispatch, dispatch_free);
    g_queue_clear(&execution->ledger->again);
    for (guint i = 0; i < execution->tickets->len; i++)
        ledger_abandon(execution->ledger, execution->tickets->pdata[i], why);
}

int execution_run(const Execution *execution)
{
    Loop loop = { execution };
    interrupts_begin(&loop.interrupts);
    guint drawing = g_timeout_add(DRAW_INTERVAL_MS, draw, &loop);
    Builds *builds =
        builds_new(execution->stacks, execution->ledger->out_dir, execution->ledger->progress);
    run_builds(&loop, builds);
    if (may_go_on(&loop))
        run_cells(&loop);
    builds_free(builds);
    g_source_remove(drawing);
    interrupts_end(&loop.interrupts);
    return ending_signal_of(&loop);
}
