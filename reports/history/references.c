#include "reports/history/references.h"

#include "base/strv.h"
#include "reports/compare/timings.h"
#include "reports/history/record.h"
#include "reports/history/store.h"
#include "results/past.h"

enum { MOST_LISTINGS = 5 };

struct References {
    char *dir, *series;
    Json *by_id;   /* to an object from conditions to the newest reference */
    Json *by_file; /* a name, to the array of its references */
    Json *queued;
};

Json *reference_metrics(const CellResult *result)
{
    Json *kept = json_pack("{s{} s{} s{}}", "metrics", "units", "better");
    Json *metrics = result->metrics, *value;
    const char *name;
    json_object_foreach (metrics, name, value) {
        if (!json_is_number(value) || !timings_better(result, name))
            continue;
        json_object_set(json_object_get(kept, "metrics"), name, value);
        json_object_set(json_object_get(kept, "units"), name, json_object_get(result->units, name));
        json_object_set(json_object_get(kept, "better"), name,
                        json_object_get(result->better, name));
    }
    if (json_object_size(json_object_get(kept, "metrics")) == 0)
        json_object_clear(kept);
    g_autoptr(Json) conditions = timings_conditions(result);
    if (json_array_size(conditions) > 0)
        json_object_set(kept, "conditions", conditions);
    return kept;
}

/* Machines that share an agent's name may still differ, and their timings with them. */
const char *const reference_hardware[] = { "gpu.name", "opencl.device", "host.arch", "host.cores",
                                           NULL };

static Json *conditions_of(const CellResult *result)
{
    g_autoptr(Json) conditions = timings_conditions(result);
    for (const char *const *fact = reference_hardware; *fact; fact++)
        json_array_append(conditions, json_object_get(result->facts, *fact));
    g_autofree char *text = json_to_line(conditions);
    return json_string(text);
}

Json *reference_new(const CellResult *result, const RunRecord *run)
{
    g_autoptr(Json) whole = cell_result_to_json(result);
    Json *reference = reference_metrics(result);
    for (const char *const *field =
             WORDS("id", "attempts", "seconds", "cpu_seconds", "oversubscribed", "instrumented",
                   "mpi_checks", "injected");
         *field; field++)
        json_object_set(reference, *field, json_object_get(whole, *field));
    const Json *samples = json_object_get(whole, "samples");
    g_autoptr(Json) own = json_pack(
        "{ss so sf ss ss s{sO? s{}}}", "verdict", verdict_name(VERDICT_PASS), "conditions",
        conditions_of(result), "at", run->at, "started", run->started, "commit", run->commit,
        "samples", "seconds", json_object_get(samples, "seconds"), "metrics");
    Json *metrics = json_object_get(reference, "metrics"), *unused;
    const char *name;
    json_object_foreach (metrics, name, unused)
        json_object_set(json_object_get(json_object_get(own, "samples"), "metrics"), name,
                        json_object_get(json_object_get(samples, "metrics"), name));
    json_object_update(reference, own);
    return reference;
}

void references_free(References *references)
{
    json_decref(references->queued);
    json_decref(references->by_file);
    json_decref(references->by_id);
    g_free(references->series);
    g_free(references->dir);
    g_free(references);
}

bool references_have(const References *references, const char *id)
{
    return json_object_get(references->by_id, id) != NULL;
}

const Json *references_find(const References *references, const Json *like)
{
    return json_object_get(json_object_get(references->by_id, json_get_text(like, "id")),
                           json_get_text(like, "conditions"));
}

double references_accepted_at(const References *references, const char *id)
{
    Json *all = json_object_get(references->by_id, id), *reference;
    const char *conditions;
    double at = -1;
    json_object_foreach (all, conditions, reference)
        if (json_object_get(reference, "accepted_at"))
            at = MAX(at, json_get_number(reference, "accepted_at"));
    return at;
}

void references_apply_accepted(const References *references, Series *series)
{
    for (guint i = 0; i < series->cells->len; i++) {
        CellSeries *cell = series->cells->pdata[i];
        double until = references_accepted_at(references, cell->id);
        FOR_EACH (seen, cell->past_results)
            if (seen->letter == PAST_LETTER_SLOWER && seen->run->at <= until)
                seen->letter = past_letter(VERDICT_PASS);
    }
}

/* Of two that are equally new the first stays, and every job reads them in the same order. */
static void offer(References *references, Json *reference)
{
    const Json *old = references_find(references, reference);
    const char *id = json_get_text(reference, "id");
    if (old && json_get_number(old, "at") >= json_get_number(reference, "at"))
        return;
    if (!references_have(references, id))
        json_object_set_new(references->by_id, id, json_object());
    json_object_set(json_object_get(references->by_id, id), json_get_text(reference, "conditions"),
                    reference);
}

/* Returns false if the file is gone. */
static bool read_file(References *references, const char *name, GString *text)
{
    g_autoptr(GError) failure = NULL;
    if (!store_read(references->dir, name, text, &failure)) {
        if (failure->code == G_FILE_ERROR_NOENT)
            return false;
        g_message("warning: some timings have lost their reference: %s", failure->message);
        return true;
    }
    g_autoptr(Json) file = json_loadb(text->str, text->len, 0, NULL);
    Json *all = json_object_get(file, "references"), *reference;
    size_t index;
    json_array_foreach (all, index, reference)
        offer(references, reference);
    json_object_set(references->by_file, name, all);
    return true;
}

References *references_read(const char *dir, const char *series, GError **error)
{
    g_autoptr(References) references = g_new(References, 1);
    *references =
        (References){ g_strdup(dir), g_strdup(series), json_object(), json_object(), json_array() };
    g_autoptr(GString) text = g_string_new(NULL);
    /* A job that removes a file has written its successor, which the listing may have missed. */
    bool complete = false;
    for (guint listings = 0; !complete && listings < MOST_LISTINGS; listings++) {
        g_autoptr(GPtrArray) names = store_list(dir, series, STORE_REFERENCE, error);
        if (!names)
            return NULL;
        json_object_clear(references->by_id);
        json_object_clear(references->by_file);
        complete = true;
        for (guint i = 0; i < names->len; i++)
            complete &= read_file(references, names->pdata[i], text);
    }
    return g_steal_pointer(&references);
}

void references_set(References *references, Json *reference)
{
    json_array_append_new(references->queued, reference);
}

static bool is_needed(const References *references, const Json *file, const Series *all)
{
    size_t index;
    Json *reference;
    json_array_foreach (file, index, reference) {
        g_autofree char *id = record_id(json_get_text(reference, "id"));
        if (references_find(references, reference) == reference &&
            g_hash_table_contains(all->by_id, id))
            return true;
    }
    return false;
}

bool references_write(const References *references, const Series *all, GError **error)
{
    if (json_array_size(references->queued) > 0) {
        g_autoptr(Json) file =
            json_pack("{si sO}", "format", HISTORY_FORMAT, "references", references->queued);
        g_autoptr(GString) text = g_string_new(NULL);
        json_append_line(text, file);
        g_string_append_c(text, '\n');
        g_autofree char *name = store_name(
            references->series, json_get_number(json_array_get(references->queued, 0), "at"),
            text->str, STORE_REFERENCE);
        if (!store_write(references->dir, name, text, error))
            return false;
    }
    if (!all)
        return true;
    Json *files = references->by_file, *file;
    const char *name;
    json_object_foreach (files, name, file)
        if (!is_needed(references, file, all))
            store_remove(references->dir, name);
    return true;
}
