#include "runner/run/ledger.h"

#include "runner/cell/conclude.h"
#include "runner/cell/job_record.h"
#include "runner/run/attempt_folder.h"
#include "runner/run/binaries.h"

Json *ledger_open_record(const Ticket *ticket)
{
    g_autoptr(Json) planned = plan_describe(ticket->planned.cell);
    Json *record = record_new(planned);
    json_object_set_new(record, "facts", plan_facts(ticket->planned.cell));
    if (ticket->ordering)
        order_prepare(ticket->ordering, ticket->planned.cell, record);
    return record;
}

static void write_event(Ledger *ledger, const char *event, Json *fields)
{
    journal_add(ledger->journal, event, fields);
    journal_flush(ledger->journal, ledger->failure ? NULL : &ledger->failure);
}

void ledger_start(Ledger *ledger, const Json *record)
{
    g_autoptr(Json) start = json_pack("{ss}", "id", record_text(record, "id"));
    write_event(ledger, "start", start);
    progress_begin(ledger->progress, record_text(record, "id"), clock_seconds());
}

static void record_ruling(const Planned *planned, Json *record)
{
    static const struct {
        Verdict verdict;
        Cause cause;
    } meanings[] = {
        [RULING_UNAVAILABLE] = { VERDICT_SKIP, CAUSE_UNAVAILABLE },
        [RULING_GATED] = { VERDICT_SKIP, CAUSE_GATE },
        [RULING_GATE_FAILS] = { VERDICT_FAIL, CAUSE_GATE },
        [RULING_BROKEN] = { VERDICT_ERROR, CAUSE_UNAVAILABLE },
    };
    const Ruling *ruling = &planned->ruling;
    conclude_without_job(planned->cell, meanings[ruling->kind].verdict,
                         meanings[ruling->kind].cause, ruling->reason, record);
    if (!ruling->gate)
        return;
    g_autofree char *found = gate_found(ruling->gate, planned->cell);
    Json *gate = conclude_cite(&ruling->gate->citation);
    json_object_set_new(gate, "require", json_string(ruling->gate->require->source));
    json_object_set_new(gate, "found", record_string(found));
    json_object_set_new(record, "gate", gate);
}

static void write_result(Ledger *ledger, const Ticket *ticket, Json *record)
{
    if (ticket->required && record_verdict(record) == VERDICT_SKIP &&
        !json_object_get(record, "gate")) {
        g_autofree char *message =
            g_strconcat("required, but unavailable: ", record_text(record, "message"), NULL);
        conclude_without_job(ticket->planned.cell, VERDICT_ERROR, CAUSE_UNAVAILABLE, message,
                             record);
    }
    write_event(ledger, "result", record);
    progress_result(ledger->progress, record);
    if (ticket->ordering)
        order_finish(ticket->ordering, record);
}

/* What an audit finds never decides the cell's verdict. */
static void settle(Ledger *ledger, const Ticket *ticket, Json *record)
{
    bool interrupted = record_has_cause(record, CAUSE_INTERRUPTED);
    if (ledger->stacks && *record_text(record, "signature") && !interrupted &&
        record_number(record, "attempts") > 0)
        json_object_set_new(record, "binaries", binaries_describe(ledger->stacks, ticket));
    if (!ticket->planned.audited || interrupted) {
        write_result(ledger, ticket, record);
        return;
    }
    g_autoptr(Json) held_back = ledger_open_record(ticket);
    record_ruling(&ticket->planned, held_back);
    json_object_set(held_back, "audit", record);
    write_result(ledger, ticket, held_back);
}

static void announce_again(const Ledger *ledger, const Json *attempt)
{
    if (verdict_is_red(record_verdict(attempt)))
        progress_say(ledger->progress, "again %s: attempt %.0f: %s", record_text(attempt, "id"),
                     record_number(attempt, "attempt"), record_text(attempt, "message"));
}

void ledger_finish(Ledger *ledger, Ticket *ticket, Json *record)
{
    progress_end(ledger->progress, record_text(record, "id"));
    if (ledger->repetition.retries == 0 && ledger->repetition.repeats <= 1) {
        settle(ledger, ticket, record);
        return;
    }
    if (!ticket->series)
        ticket->series = series_new(ledger->repetition);
    if (series_add(ticket->series, record)) {
        announce_again(ledger, record);
        g_queue_push_tail(&ledger->again, ticket);
        return;
    }
    g_autoptr(Json) whole = series_conclude(ticket->series);
    g_clear_pointer(&ticket->series, series_free);
    settle(ledger, ticket, whole);
}

Ticket *ledger_take_again(Ledger *ledger)
{
    Ticket *ticket = g_queue_pop_head(&ledger->again);
    Json *kept = ticket ? series_kept(ticket->series) : NULL;
    if (kept)
        attempt_folder_keep(ledger->out_dir, kept, ledger->failure ? NULL : &ledger->failure);
    return ticket;
}

void ledger_abandon(Ledger *ledger, Ticket *ticket, const char *message)
{
    if (!ticket->series)
        return;
    g_autoptr(Json) record = ledger_open_record(ticket);
    conclude_without_job(ticket->planned.cell, VERDICT_ERROR, CAUSE_INTERRUPTED, message, record);
    ledger_finish(ledger, ticket, record);
}

static void record_failed_build(const Ledger *ledger, const Ticket *ticket, Json *record)
{
    const BuildJob *build = ticket->build;
    conclude_without_job(
        ticket->planned.cell, build->lacks_something ? VERDICT_SKIP : VERDICT_ERROR,
        build->lacks_something ? CAUSE_UNAVAILABLE : CAUSE_BUILD, build->failure, record);
    if (!build->log)
        return;
    record_append(
        record, "logs",
        json_pack("{ss ss ss}", "source", "the build", "stream", "stdout", "path", build->log));
    job_record_excerpt(ledger->out_dir, record);
}

bool ledger_hold_back(Ledger *ledger, const Ticket *ticket)
{
    bool unbuilt = ticket->build && ticket->build->state == BUILD_FAILED;
    if (!unbuilt && ticket_runs(ticket))
        return false;
    g_autoptr(Json) record = ledger_open_record(ticket);
    if (unbuilt)
        record_failed_build(ledger, ticket, record);
    else
        record_ruling(&ticket->planned, record);
    if (ticket->build && !unbuilt)
        record_add_note(record, "its build, %s, succeeded", ticket->build->name);
    settle(ledger, ticket, record);
    return true;
}

Ticket *ledger_take_turn(Ledger *ledger)
{
    for (Ticket *ticket; (ticket = order_next(ledger->ordering));) {
        g_autoptr(Json) record = ledger_open_record(ticket);
        if (!order_hold_back(ledger->ordering, ticket->planned.cell, record))
            return ticket;
        settle(ledger, ticket, record);
    }
    return NULL;
}
