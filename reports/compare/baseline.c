#include "reports/compare/baseline.h"

#include "base/text.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timing_table.h"

enum { SIGNATURE_DIGITS = 6, MOST_NOTED = 20 };

void baseline_restore(CellResult *result)
{
    OwnVerdict *own = result->baseline ? result->baseline->own_verdict : NULL;
    if (!own)
        return;
    g_free(result->message);
    g_free(result->signature);
    texts_clear(&result->notes);
    result->verdict = own->verdict;
    result->cause = own->cause;
    result->message = own->message;
    result->signature = own->signature;
    result->notes = own->notes;
    json_decref(own->unread);
    g_free(g_steal_pointer(&result->baseline->own_verdict));
}

void baseline_drop(CellResult *result)
{
    baseline_restore(result);
    BaselineResult *baseline = g_steal_pointer(&result->baseline);
    json_decref(baseline->unread);
    json_decref(baseline->timings);
    g_free(baseline->started);
    g_free(baseline->commit);
    g_free(baseline);
}

static char *opening_of(const BaselineResult *baseline)
{
    if (!baseline->from_history)
        return g_strdup("slower than the baseline: ");
    if (*baseline->commit)
        return g_strdup_printf("slower than at commit %.*s: ", COMMIT_DIGITS, baseline->commit);
    return g_strdup_printf("slower than on %.10s: ", baseline->started);
}

/* NULL if none is slower. */
static const Json *find_worst(const Json *rows, unsigned *slower)
{
    const Json *worst = NULL;
    size_t index;
    Json *row;
    json_array_foreach (rows, index, row) {
        if (timing_kind(row) != TIMING_SLOWER)
            continue;
        worst = !worst || timing_factor(row) > timing_factor(worst) ? row : worst;
        ++*slower;
    }
    return worst;
}

static void note_others(CellResult *result, const Json *worst)
{
    size_t index, noted = 0;
    Json *row;
    json_array_foreach (result->baseline->timings, index, row) {
        if (row == worst || timing_kind(row) != TIMING_SLOWER || noted++ >= MOST_NOTED)
            continue;
        g_autofree char *description = timing_describe(row);
        texts_add_printf(&result->notes, "also slower: %s", description);
    }
}

static void fail_if_slower(CellResult *result, const char *accept)
{
    unsigned slower = 0;
    const Json *worst = find_worst(result->baseline->timings, &slower);
    if (!worst)
        return;
    g_autofree char *opening = opening_of(result->baseline), *description = timing_describe(worst);
    g_autoptr(GString) message = g_string_append(g_string_new(opening), description);
    if (slower > 1)
        g_string_append_printf(message, "; and %u more timing%s", slower - 1,
                               text_plural(slower - 1));
    if (accept)
        g_string_append_printf(message, ". To accept that: %s", accept);

    OwnVerdict *own = result->baseline->own_verdict = g_new(OwnVerdict, 1);
    *own = (OwnVerdict){ result->verdict, result->cause, g_steal_pointer(&result->message),
                         g_steal_pointer(&result->signature) };
    FOR_EACH (note, result->notes)
        texts_add(&own->notes, *note);

    cell_result_set_verdict(result, VERDICT_FAIL, CAUSE_METRIC, message->str);
    texts_add_printf(&result->notes,
                     "the program itself passed: only a run with %s shows this again",
                     accept ? "--history" : "--repeat and --baseline");
    note_others(result, worst);
    g_autofree char *cause = g_strconcat("slowdown ", result->case_name, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, cause, -1);
    result->signature = g_strndup(hash, SIGNATURE_DIGITS);
}

void baseline_hold(CellResult *result, const Json *run, Json *rows, const char *accept)
{
    /* After --resume, a result may carry the judgement of another baseline. */
    baseline_restore(result);
    if (!result->baseline)
        result->baseline = g_new0(BaselineResult, 1);
    text_set(&result->baseline->commit, json_get_text(run, "commit"));
    text_set(&result->baseline->started, json_get_text(run, "started"));
    json_decref(result->baseline->timings);
    result->baseline->timings = json_array();
    result->baseline->from_history = accept != NULL;
    size_t index;
    Json *row;
    json_array_foreach (rows, index, row) {
        Json *copy = json_copy(row);
        json_object_del(copy, "id");
        json_object_del(copy, "labels");
        json_array_append_new(result->baseline->timings, copy);
    }
    fail_if_slower(result, accept);
}

static Json *rows_by_id(const Json *comparison)
{
    Json *cells = json_object(), *row;
    size_t index;
    json_array_foreach (json_object_get(comparison, "timings"), index, row)
        json_append_to(cells, json_get_text(row, "id"), json_incref(row));
    return cells;
}

void baseline_apply(const Json *comparison, const Results *run, Journal *journal)
{
    const Json *old = json_array_get(json_object_get(comparison, "old"), 0);
    g_autoptr(Json) rows = rows_by_id(comparison);
    for (guint i = 0; i < run->entries->len; i++) {
        const Entry *entry = run->entries->pdata[i];
        Json *timings = json_object_get(rows, entry->id);
        if (!timings)
            continue;
        g_autoptr(CellResult) result = results_cell(run, entry);
        baseline_hold(result, old, timings, NULL);
        journal_add_result(journal, result);
    }
}
