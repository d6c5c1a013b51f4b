#include "runner/run/ledger.h"

#include "runner/cell/conclude.h"
#include "runner/cell/job_record.h"

Json *ledger_open_record(const Ticket *ticket)
{
    g_autoptr(Json) planned = plan_describe(ticket->planned.cell);
    Json *record = record_new(planned);
    json_object_set_new(record, "facts", plan_facts(ticket->planned.cell));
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

void ledger_finish(Ledger *ledger, const Ticket *ticket, Json *record)
{
    if (ticket->required && record_verdict(record) == VERDICT_SKIP &&
        !json_object_get(record, "gate")) {
        g_autofree char *message =
            g_strconcat("required, but unavailable: ", record_text(record, "message"), NULL);
        conclude_without_job(ticket->planned.cell, VERDICT_ERROR, CAUSE_UNAVAILABLE, message,
                             record);
    }
    write_event(ledger, "result", record);
    progress_end(ledger->progress, record_text(record, "id"));
    progress_result(ledger->progress, record);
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
    if (!unbuilt && ticket->planned.ruling.kind == RULING_RUN)
        return false;
    g_autoptr(Json) record = ledger_open_record(ticket);
    if (unbuilt)
        record_failed_build(ledger, ticket, record);
    else
        record_ruling(&ticket->planned, record);
    if (ticket->build && !unbuilt)
        record_add_note(record, "its build, %s, succeeded", ticket->build->name);
    ledger_finish(ledger, ticket, record);
    return true;
}
