#include "reports/history/overview.h"

#include "matrix/expand/id_patterns.h"
#include "reports/compare/timing_table.h"
#include "reports/history/slowdowns.h"
#include "reports/history/store.h"
#include "results/past.h"

typedef struct {
    const OverviewRequest *request;
    Series *series;
    References *references;
} Shown;

typedef bool Visit(const Shown *shown, Json *into, GError **error);

static bool visit_all(const OverviewRequest *request, Visit *visit, Json *into, GError **error)
{
    g_autoptr(GPtrArray) names = store_list_series(request->dir, error);
    for (guint i = 0; names && i < names->len; i++) {
        g_autoptr(Series) series = series_new(names->pdata[i]);
        g_autoptr(References) references = references_read(request->dir, series->name, error);
        if (!references || !series_read(series, request->dir, G_MAXUINT, error))
            return false;
        if (!series->suite || (request->agent && !g_str_equal(request->agent, series->agent)))
            continue;
        references_apply_accepted(references, series);
        if (!visit(&(Shown){ request, series, references }, into, error))
            return false;
    }
    return names != NULL;
}

static Json *text_or_null(const char *text)
{
    return json_new_text(text && *text ? text : NULL);
}

static Json *name_cell(const Series *series, const CellSeries *cell)
{
    return json_pack("{so ss so}", "id", json_new_text(cell->id), "suite", series->suite, "agent",
                     text_or_null(series->agent));
}

/* Verdicts */

static const char *commit_of(const PastRun *run)
{
    return run ? run->commit : NULL;
}

static Json *describe_past(const Past *past, const PastResult *now)
{
    Verdict verdict = past_letter_verdict(past->verdicts[past_strip_length(past) - 1]);
    bool green = verdict == VERDICT_PASS || verdict == VERDICT_FLAKY;
    g_autofree char *summary = past_describe(past);
    return json_pack("{ss so so so si si}", "verdict", verdict_name(verdict), "red_since",
                     text_or_null(verdict_is_red(verdict) ? commit_of(past->red_since) : NULL),
                     "last_green",
                     text_or_null(green ? now->run->commit : commit_of(past->last_green)),
                     "summary", json_new_text(summary), "recent_runs", past->recent_runs,
                     "recent_flaky_runs", past->flaky_runs);
}

/* Whether a later run of the whole suite did without it: it was removed, or is skipped now. */
static bool is_retired(const Series *series, const PastResult *latest)
{
    for (guint i = 0; i < series->runs->len; i++) {
        const RunRecord *run = series->runs->pdata[i];
        if (run == latest->run)
            break;
        if (run->whole && run->began > latest->run->at)
            return true;
    }
    return false;
}

static Json *describe_cell(const Series *series, const CellSeries *cell)
{
    /* A skip says nothing of the code, so the cell is described_past as of its last real run. */
    PastResults past_results = cell->past_results;
    while (cell->runs > 0 && !past_result_is_executed(past_results.items))
        past_results = (PastResults){ past_results.items + 1, past_results.len - 1 };
    guint flaky = 0;
    g_autoptr(Past) past = classify_past(&past_results, &flaky);
    g_autoptr(Json) described_past = describe_past(past, past_results.items);
    g_autoptr(Json) counts =
        json_pack("{si si ss ss sb}", "runs", cell->runs, "flaky_runs", flaky, "verdicts",
                  past->verdicts, "last_run", past_results.items->run->started, "retired",
                  is_retired(series, past_results.items));
    Json *described = name_cell(series, cell);
    json_object_update(described, described_past);
    json_object_update(described, counts);
    FOR_EACH (test, past->tests) {
        Json *named = json_pack("{ss}", "name", test->name);
        g_autoptr(Json) of_test = describe_past(test->past, past_results.items);
        json_object_update(named, of_test);
        json_append_to(described, "tests", named);
    }
    return described;
}

/* Timings */

/* A result whose samples are the medians of those runs. */
static CellResult *result_over(const CellSeries *cell, const Json *metrics, size_t from, size_t end)
{
    CellResult *result = cell_result_from_json(json_array_get(metrics, from));
    result->verdict = VERDICT_PASS;
    result->attempts = 1;
    result->samples = g_new0(Samples, 1);
    result->samples->metrics = json_object();
    for (size_t i = from; i < end; i++) {
        Json *values = json_object_get(json_array_get(metrics, i), "metrics"), *value;
        const char *name;
        *LIST_ADD(result->samples->seconds) = cell->timed.items[i].seconds;
        json_object_foreach (values, name, value)
            json_append_to(result->samples->metrics, name, json_incref(value));
    }
    return result;
}

/* The older half of the recent runs against the newer, as far back as the conditions are alike. */
static void add_timings(TimingTable *table, const CellSeries *cell)
{
    g_autoptr(Json) metrics = json_array();
    FOR_EACH (timed, cell->timed) {
        g_autoptr(Json) own = timed->metrics ? json_loads(timed->metrics, 0, NULL) : NULL;
        const Json *now = json_object_get(json_array_get(metrics, 0), "conditions");
        const Json *then = json_object_get(own, "conditions");
        if (timed > cell->timed.items && now != then && !json_equal(now, then))
            break;
        json_array_append(metrics, own ? own : json_null());
    }
    size_t count = json_array_size(metrics);
    if (count < 2)
        return;
    g_autoptr(CellResult) new = result_over(cell, metrics, 0, count / 2);
    g_autoptr(CellResult) old = result_over(cell, metrics, count / 2, count);
    timing_table_add(table, old, new);
}

/* Shards that were merged are one run. */
static guint count_runs(const Series *series)
{
    guint count = 0;
    for (guint i = 0; i < series->runs->len; i++) {
        const RunRecord *run = series->runs->pdata[i], *newer = series->runs->pdata[i ? i - 1 : 0];
        count += i == 0 || run->began != newer->began;
    }
    return count;
}

static bool add_series(const Shown *shown, Json *overview, GError **error G_GNUC_UNUSED)
{
    const Series *series = shown->series;
    const RunRecord *last = series->runs->pdata[0],
                    *first = series->runs->pdata[series->runs->len - 1];
    json_append_to(overview, "series",
                   json_pack("{ss so si ss ss}", "suite", series->suite, "agent",
                             text_or_null(series->agent), "runs", count_runs(series), "first_run",
                             first->started, "last_run", last->started));
    g_autoptr(TimingTable) table = timing_table_new();
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (guint i = 0; i < series->cells->len; i++) {
        const CellSeries *cell = series->cells->pdata[i];
        if (cell->past_results.len == 0 || !id_matches_all(cell->id, shown->request->patterns))
            continue;
        Json *described = describe_cell(series, cell);
        json_append_to(overview, "cells", described);
        add_timings(table, cell);
        while (owners->len < timing_table_length(table))
            g_ptr_array_add(owners, described);
    }
    g_autoptr(Json) comparison = json_object();
    timing_table_judge(table, &shown->request->sensitivity, comparison);
    for (guint i = 0; i < owners->len; i++) {
        Json *row = json_array_get(json_object_get(comparison, "timings"), i);
        json_object_del(row, "id");
        json_append_to(owners->pdata[i], "timings", json_incref(row));
    }
    return true;
}

Json *overview_make(const OverviewRequest *request, GError **error)
{
    g_autoptr(Json) overview = json_pack("{si s[] s[]}", "format", 1, "series", "cells");
    return visit_all(request, add_series, overview, error) ? g_steal_pointer(&overview) : NULL;
}

/* Accepting */

static bool accept_series(const Shown *shown, Json *accepted, GError **error)
{
    const Series *series = shown->series;
    char *const *patterns = shown->request->patterns;
    /* A whole id means that cell, and not also those whose ids hold it. */
    bool is_id = patterns && !patterns[1] && g_hash_table_contains(series->by_id, patterns[0]);
    for (guint i = 0; i < series->cells->len; i++) {
        const CellSeries *cell = series->cells->pdata[i];
        bool chosen =
            is_id ? g_str_equal(cell->id, patterns[0]) : id_matches_all(cell->id, patterns);
        Json *reference = chosen ? slowdowns_accept(&cell->past_results) : NULL;
        if (!reference)
            continue;
        Json *named = name_cell(series, cell);
        json_object_set_new(named, "commit", text_or_null(json_get_text(reference, "commit")));
        json_array_append_new(accepted, named);
        references_set(shown->references, reference);
    }
    return references_write(shown->references, NULL, error);
}

Json *overview_accept(const OverviewRequest *request, GError **error)
{
    g_autoptr(Json) accepted = json_array();
    return visit_all(request, accept_series, accepted, error) ? g_steal_pointer(&accepted) : NULL;
}
