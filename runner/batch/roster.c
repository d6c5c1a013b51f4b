#include "runner/batch/roster.h"

#include "runner/evidence/evidence.h"

typedef struct {
    Json *planned;
    Demand demand;
    const Allocation *allocation; /* NULL while it is in none */
    bool started;                 /* in that allocation */
    bool settled, red;
    Json *cut;     /* its record, if that allocation could not see it through */
    Json *lost;    /* the tries that the cluster spoilt */
    Json *failure; /* an attempt among those in which the test itself failed */
} Place;

struct Roster {
    Ledger *ledger;
    unsigned retries;
    GPtrArray *places;
    GHashTable *by_id;
};

static void place_free(void *data)
{
    Place *place = data;
    json_decref(place->planned);
    json_decref(place->cut);
    json_decref(place->lost);
    json_decref(place->failure);
    g_free(place);
}

Roster *roster_new(Ledger *ledger, unsigned retries)
{
    Roster *roster = g_new0(Roster, 1);
    *roster = (Roster){ ledger, retries, g_ptr_array_new_with_free_func(place_free),
                        g_hash_table_new(g_str_hash, g_str_equal) };
    return roster;
}

void roster_free(Roster *roster)
{
    g_hash_table_unref(roster->by_id);
    g_ptr_array_unref(roster->places);
    g_free(roster);
}

static Place *place_for(Roster *roster, Json *fields)
{
    Place *place = g_hash_table_lookup(roster->by_id, record_text(fields, "id"));
    if (place)
        return place;
    place = g_new0(Place, 1);
    place->planned = json_copy(fields);
    g_ptr_array_add(roster->places, place);
    g_hash_table_insert(roster->by_id, (char *)record_text(place->planned, "id"), place);
    return place;
}

void roster_recall(Roster *roster, const Results *earlier)
{
    for (guint i = 0; i < earlier->entries->len; i++) {
        const Entry *entry = earlier->entries->pdata[i];
        if (!entry->finished || entry->interrupted)
            continue;
        g_autoptr(Json) named = json_pack("{ss}", "id", entry->id);
        Place *place = place_for(roster, named);
        place->settled = true;
        place->red = verdict_is_red(entry->verdict);
    }
}

void roster_add(Roster *roster, Json *described)
{
    place_for(roster, described)->demand = (Demand){ (unsigned)record_number(described, "nodes"),
                                                     (unsigned)record_number(described, "cores"),
                                                     (unsigned)record_number(described, "group") };
}

unsigned roster_count_unsettled(const Roster *roster)
{
    unsigned count = 0;
    for (guint i = 0; i < roster->places->len; i++)
        count += !((const Place *)roster->places->pdata[i])->settled;
    return count;
}

void roster_list_unplaced(const Roster *roster, GArray *demands, GPtrArray *ids)
{
    for (guint i = 0; i < roster->places->len; i++) {
        const Place *place = roster->places->pdata[i];
        if (place->settled || place->allocation)
            continue;
        g_array_append_val(demands, place->demand);
        g_ptr_array_add(ids, (char *)record_text(place->planned, "id"));
    }
}

void roster_place(Roster *roster, const Allocation *allocation)
{
    for (char **id = allocation->cells; id && *id; id++) {
        Place *place = g_hash_table_lookup(roster->by_id, *id);
        if (place)
            place->allocation = allocation;
    }
}

static void write_result(Roster *roster, const Place *place, const Allocation *allocation,
                         Json *record)
{
    json_object_set_new(record, "batch",
                        json_pack("{so so}", "job", record_string(allocation->id), "queued_seconds",
                                  record_seconds(allocation_queued_seconds(allocation))));
    size_t index;
    Json *lost;
    json_array_foreach (place->lost, index, lost) {
        record_append(json_object_get(record, "batch"), "lost", json_incref(lost));
        record_add_note(record, "it was submitted again after %s", record_text(lost, "message"));
    }
    journal_add(roster->ledger->journal, "result", record);
}

static void settle(Roster *roster, Place *place, const Allocation *allocation, Json *record)
{
    write_result(roster, place, allocation, record);
    allocation_link_logs(allocation, record);
    progress_end(roster->ledger->progress, record_text(record, "id"));
    if (!place->settled)
        progress_result(roster->ledger->progress, record);
    place->settled = true;
    place->red = verdict_is_red(record_verdict(record));
}

static bool was_cut_short(const Json *record)
{
    return *record_text(record, "infrastructure") || record_has_cause(record, CAUSE_INTERRUPTED);
}

static void mark_flaky(Json *record, const Json *failure)
{
    g_autofree char *message = g_strconcat("flaky: passed after it had failed in an earlier job: ",
                                           record_text(failure, "message"), NULL);
    record_set_verdict(record, VERDICT_FLAKY, CAUSE_NONE, message);
    json_object_set(record, "cause", json_object_get(failure, "cause"));
    json_object_set(record, "signature", json_object_get(failure, "signature"));
}

static void take_result(Roster *roster, Place *place, Allocation *allocation, Json *record)
{
    bool cut_short = was_cut_short(record);
    /* A cell runs once more when another needs it. That may add a failure, but never hide one. */
    if (place->settled && (place->red || cut_short || !verdict_is_red(record_verdict(record)))) {
        if (place->allocation != allocation)
            g_free(allocation_keep_apart(allocation, record_text(record, "id")));
    } else if (cut_short) {
        json_decref(place->cut);
        place->cut = json_incref(record);
    } else {
        allocation->made_progress = true;
        if (place->failure && record_verdict(record) == VERDICT_PASS)
            mark_flaky(record, place->failure);
        settle(roster, place, allocation, record);
    }
}

static void take_start(Roster *roster, Place *place, Allocation *allocation, Json *fields)
{
    if (place->settled || place->started)
        return;
    place->started = allocation->made_progress = true;
    journal_add(roster->ledger->journal, "start", fields);
    progress_begin(roster->ledger->progress, record_text(fields, "id"), clock_seconds());
}

void roster_take_event(Roster *roster, Allocation *allocation, const char *kind, Json *fields)
{
    bool known = g_hash_table_contains(roster->by_id, record_text(fields, "id"));
    if (g_str_equal(kind, "start") && known) {
        take_start(roster, place_for(roster, fields), allocation, fields);
    } else if (g_str_equal(kind, "result") && known) {
        take_result(roster, place_for(roster, fields), allocation, fields);
    } else if (g_str_equal(kind, "plan") && !known) {
        place_for(roster, fields)->allocation = allocation;
        journal_add(roster->ledger->journal, kind, fields);
    }
}

static Json *error_record(const Place *place, Cause cause, const char *message,
                          const char *infrastructure)
{
    Json *record = place->cut ? json_incref(place->cut) : record_new(place->planned);
    record_set_verdict(record, VERDICT_ERROR, cause, message);
    g_autofree char *signature =
        evidence_signature(NULL, cause_name(cause), infrastructure ? infrastructure : message);
    json_object_set_new(record, "signature", json_string(signature));
    if (infrastructure)
        json_object_set_new(record, "infrastructure", json_string(infrastructure));
    else
        json_object_del(record, "infrastructure");
    return record;
}

/* Under --retries or --repeat, the test itself may have failed before the cluster did. */
static void note_earlier_failure(Place *place, const Json *record)
{
    size_t index;
    Json *attempt;
    json_array_foreach (json_object_get(record, "history"), index, attempt)
        if (!place->failure && verdict_is_red(record_verdict(attempt)) && !was_cut_short(attempt))
            place->failure = json_incref(attempt);
}

/* The record stands until the next try replaces it. */
static void note_loss(Roster *roster, Place *place, Allocation *allocation, Json *record)
{
    g_autofree char *folder = allocation_keep_apart(allocation, record_text(record, "id"));
    json_object_del(record, "logs");
    write_result(roster, place, allocation, record);
    if (!place->lost)
        place->lost = json_array();
    note_earlier_failure(place, record);
    json_array_append_new(place->lost,
                          json_pack("{so ss ss so}", "job", record_string(allocation->id),
                                    "infrastructure", record_text(record, "infrastructure"),
                                    "message", record_text(record, "message"), "folder",
                                    record_string(place->cut ? folder : NULL)));
}

/* The scheduler's word on the job goes before what was seen from inside. NULL if the cluster is not
 * to blame. */
static const char *find_fault(const Place *place, const Allocation *allocation, const char **why)
{
    bool complete = allocation_is_complete(allocation);
    const char *fault = job_state_infrastructure(allocation->state);
    if (fault && !(complete && allocation->state == JOB_FORGOTTEN))
        return fault;
    if (allocation->state == JOB_CANCELLED || !*record_text(place->cut, "infrastructure"))
        return NULL;
    *why = record_text(place->cut, "message");
    return record_text(place->cut, "infrastructure");
}

/* An allocation in which nothing happened costs each of its cells a try, so that the run ends. */
static void release(Roster *roster, Place *place, Allocation *allocation, const char *why)
{
    if (!place->started && allocation->made_progress && allocation->state != JOB_CANCELLED)
        return;
    /* Copies, since both may lie in the record that is about to be changed. */
    g_autofree char *fault = g_strdup(find_fault(place, allocation, &why));
    g_autofree char *message = g_strdup(why);
    bool never_began = !fault && !place->started && allocation->state == JOB_EXITED;
    g_autoptr(Json) record =
        error_record(place, never_began ? CAUSE_LAUNCH : CAUSE_INTERRUPTED, message, fault);
    if (fault && json_array_size(place->lost) < roster->retries)
        note_loss(roster, place, allocation, record);
    else
        settle(roster, place, allocation, record);
}

static void take_back(const Roster *roster, Place *place)
{
    if (place->started)
        progress_end(roster->ledger->progress, record_text(place->planned, "id"));
    place->allocation = NULL;
    place->started = false;
    json_decref(g_steal_pointer(&place->cut));
}

unsigned roster_release(Roster *roster, Allocation *allocation)
{
    g_autofree char *why = allocation_describe_end(allocation);
    unsigned again = 0;
    for (guint i = 0; i < roster->places->len; i++) {
        Place *place = roster->places->pdata[i];
        if (place->allocation != allocation)
            continue;
        if (!place->settled)
            release(roster, place, allocation, why);
        again += !place->settled;
        take_back(roster, place);
    }
    return again;
}

void roster_abandon(Roster *roster, const Allocation *allocation, const char *why)
{
    for (guint i = 0; i < roster->places->len; i++) {
        Place *place = roster->places->pdata[i];
        if (place->allocation != allocation)
            continue;
        g_autoptr(Json) record = place->started && !place->settled
                                     ? error_record(place, CAUSE_INTERRUPTED, why, NULL)
                                     : NULL;
        if (record)
            settle(roster, place, allocation, record);
        take_back(roster, place);
    }
}
