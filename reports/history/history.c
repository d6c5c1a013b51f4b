#include "reports/history/history.h"

#include "base/paths.h"
#include "base/strv.h"
#include "reports/compare/baseline.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timing_table.h"
#include "reports/compare/timings.h"
#include "reports/history/nights.h"
#include "reports/history/record.h"
#include "reports/history/slowdowns.h"
#include "reports/history/store.h"

#include <math.h>

enum { LATEST_RUNS = 100 };

/* What the folder has of one agent. */
typedef struct {
    Series *series;
    References *references;
} AgentHistory;

/* One of the run's cells. All is NULL if it came to no result. */
typedef struct {
    Record *record;
    AgentHistory *agent;
    CellSeries *cell;
    const Json *reference; /* that it was compared with */
    Json *rows;
    size_t end_of_rows; /* in the table */
    bool by_nights;     /* and not in the table */
    Json *suspects;
} Judged;

typedef struct {
    const HistoryRequest *request;
    const Results *results;
    Records records;
    GPtrArray *agents;
    Judged *cells; /* for each entry */
} Judgement;

static void agent_history_free(void *data)
{
    AgentHistory *agent = data;
    g_clear_pointer(&agent->references, references_free);
    series_free(agent->series);
    g_free(agent);
}

static void judgement_clear(Judgement *judgement)
{
    for (guint i = 0; i < judgement->results->entries->len; i++) {
        json_decref(judgement->cells[i].rows);
        json_decref(judgement->cells[i].suspects);
    }
    g_free(judgement->cells);
    g_ptr_array_unref(judgement->agents);
    records_clear(&judgement->records);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judgement, judgement_clear)

static CellResult *result_at(const Judgement *judgement, guint index)
{
    return results_cell(judgement->results, judgement->results->entries->pdata[index]);
}

/* Reading */

static AgentHistory *agent_history_of(Judgement *judgement, const Record *record)
{
    for (guint i = 0; i < judgement->agents->len; i++)
        if (g_str_equal(((AgentHistory *)judgement->agents->pdata[i])->series->name,
                        record->series))
            return judgement->agents->pdata[i];
    AgentHistory *agent = g_new(AgentHistory, 1);
    *agent = (AgentHistory){ series_new(record->series) };
    g_ptr_array_add(judgement->agents, agent);
    return agent;
}

static bool place_cell(Judgement *judgement, guint index, GError **error)
{
    const Entry *entry = judgement->results->entries->pdata[index];
    g_autoptr(CellResult) result = result_at(judgement, index);
    Record *record = records_find(&judgement->records, entry->run, result);
    if (result->verdict == VERDICT_NOT_RUN || result->cause == CAUSE_INTERRUPTED)
        return true;
    AgentHistory *agent = agent_history_of(judgement, record);
    CellSeries *cell = series_cell(agent->series, entry->id);
    if (isfinite(cell->before)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "several of the runs have the cell %s, and the history cannot tell them apart; "
                    "give each a label agent=NAME of its own",
                    entry->id);
        return false;
    }
    cell->before = record->run.at;
    judgement->cells[index] = (Judged){ record, agent, cell };
    return true;
}

static bool read_folder(Judgement *judgement, GError **error)
{
    const HistoryRequest *request = judgement->request;
    for (guint i = 0; i < judgement->results->entries->len; i++)
        if (!place_cell(judgement, i, error))
            return false;
    for (guint i = 0; i < judgement->results->entries->len; i++)
        if (!judgement->cells[i].record)
            records_mark_partial(&judgement->records,
                                 ((const Entry *)judgement->results->entries->pdata[i])->run);
    for (guint i = 0; i < judgement->agents->len; i++) {
        AgentHistory *agent = judgement->agents->pdata[i];
        agent->references = references_read(request->dir, agent->series->name, error);
        if (!agent->references ||
            !series_read(agent->series, request->dir,
                         request->latest_only ? LATEST_RUNS : G_MAXUINT, error))
            return false;
        references_apply_accepted(agent->references, agent->series);
    }
    return true;
}

/* Timings */

static bool is_repeated(const CellResult *result)
{
    return result->samples && result->samples->seconds.len > 1;
}

/* A run that is reported again may be part of the reference, or older. */
static bool came_before(const Json *reference, const char *key, const Judged *judged)
{
    return json_get_number(reference, json_object_get(reference, key) ? key : "at") <
           judged->record->run.at;
}

static bool failed_against_other_baseline(const CellResult *result)
{
    return cell_result_is_slowdown(result) && !result->baseline->from_history;
}

/* Or else leaves the cell to judge_by_nights, and returns the number of its timings. */
static size_t add_to_table(const Judgement *judgement, guint index, TimingTable *table)
{
    Judged *judged = &judgement->cells[index];
    if (!judged->agent)
        return 0;
    g_autoptr(CellResult) result = result_at(judgement, index);
    if (!timings_are_valid(result) || result->attempts == 0 ||
        failed_against_other_baseline(result))
        return 0;
    g_autoptr(Json) own = reference_new(result, &judged->record->run);
    const Json *reference = references_find(judged->agent->references, own);
    if (reference && !came_before(reference, "first_at", judged))
        return 0;
    judged->by_nights = !is_repeated(result) && (!reference || nights_make_up(reference) ||
                                                 !slowdowns_are_open(&judged->cell->past_results));
    if (judged->by_nights)
        return 1 + json_object_size(json_object_get(own, "metrics"));
    if (!reference)
        return 0;
    g_autoptr(CellResult) old = cell_result_from_json(reference);
    baseline_restore(result);
    timing_table_add(table, old, result);
    judged->reference = reference;
    judged->end_of_rows = timing_table_length(table);
    return 0;
}

static void judge_by_nights(const Judgement *judgement, guint index, size_t family,
                            Json *comparison)
{
    Judged *judged = &judgement->cells[index];
    g_autoptr(CellResult) result = result_at(judgement, index);
    g_autoptr(Json) own = reference_new(result, &judged->record->run);
    const Json *reference = references_find(judged->agent->references, own);
    NightsJudged told = nights_judge(reference, own, result, judged->cell, family,
                                     &judgement->request->sensitivity);
    g_autoptr(Json) next = told.next;
    judged->rows = told.rows;
    judged->suspects = told.suspects;
    judged->reference = json_array_size(told.rows) > 0 ? reference : NULL;
    bool slower = false;
    size_t place;
    Json *row;
    json_array_foreach (told.rows, place, row) {
        json_append_to(comparison, "timings", json_incref(row));
        if (timing_kind(row) == TIMING_SLOWER)
            json_append_to(comparison, "slowdowns", json_incref(row));
        else
            json_object_set_new(comparison, "awaits_runs", json_true());
        slower |= timing_kind(row) == TIMING_SLOWER;
        Json *compared = json_object_get(comparison, "compared");
        json_integer_set(compared, json_integer_value(compared) + 1);
    }
    /* What --accept sets must be newer than the reference. */
    if (next && !slower && (!reference || came_before(reference, "at", judged)))
        references_set(judged->agent->references, g_steal_pointer(&next));
}

static Json *compare_timings(const Judgement *judgement)
{
    guint count = judgement->results->entries->len;
    g_autoptr(TimingTable) table = timing_table_new();
    size_t by_nights = 0;
    for (guint i = 0; i < count; i++)
        by_nights += add_to_table(judgement, i, table);
    Json *comparison = json_pack("{sb}", "from_history", true);
    timing_table_judge(table, &judgement->request->sensitivity, comparison);
    size_t next = 0;
    for (guint i = 0; i < count; i++) {
        Judged *judged = &judgement->cells[i];
        if (!judged->reference)
            continue;
        judged->rows = json_array();
        for (; next < judged->end_of_rows; next++)
            json_array_append(judged->rows,
                              json_array_get(json_object_get(comparison, "timings"), next));
        slowdowns_keep_open(&judged->cell->past_results, judged->rows,
                            json_object_get(comparison, "slowdowns"));
    }
    for (guint i = 0; i < count; i++)
        if (judgement->cells[i].by_nights)
            judge_by_nights(judgement, i, by_nights, comparison);
    return comparison;
}

static char *spell_accept(const HistoryRequest *request, const Record *record, const char *id)
{
    GString *line = g_string_new(request->read_only ? "after a run that adds it, " : NULL);
    g_autofree char *dir = path_as_operand(request->dir);
    shell_append_word(g_string_append(line, "rankgrid history "), dir);
    const char *agent = json_get_text(record->head, "agent");
    if (*agent)
        shell_append_word(g_string_append(line, " --agent "), agent);
    shell_append_word(g_string_append(line, " --accept -k "), id);
    return g_string_free(line, FALSE);
}

/* Returns whether the result has changed. */
static bool hold_against_reference(const Judgement *judgement, const Judged *judged,
                                   CellResult *result)
{
    BaselineResult *baseline = result->baseline;
    if (!judged->reference) {
        bool accepted =
            cell_result_is_slowdown(result) && baseline->from_history &&
            references_accepted_at(judged->agent->references, result->id) >= judged->record->run.at;
        if (accepted)
            baseline_drop(result);
        return accepted;
    }
    g_autofree char *accept = spell_accept(judgement->request, judged->record, result->id);
    g_autoptr(CellResult) held =
        baseline && !baseline->from_history ? cell_result_copy(result) : NULL;
    /* The rows of a --baseline that the user named give way only to a slowdown. */
    if (held) {
        baseline_hold(held, judged->reference, judged->rows, accept);
        if (!cell_result_is_slowdown(held))
            return false;
    }
    baseline_hold(result, judged->reference, judged->rows, accept);
    return true;
}

static void move_reference(const Judged *judged, const CellResult *result)
{
    if (!is_repeated(result) || !timings_are_valid(result) || verdict_is_red(result->verdict))
        return;
    g_autoptr(Json) own = reference_new(result, &judged->record->run);
    const Json *old = references_find(judged->agent->references, own);
    Json *next = old == judged->reference && (!old || came_before(old, "at", judged))
                     ? slowdowns_next_reference(old, own, judged->rows, &judged->cell->past_results)
                     : NULL;
    if (next)
        references_set(judged->agent->references, next);
}

/* Writing */

static void judge_cell(const Judgement *judgement, guint index, Journal *journal)
{
    const Judged *judged = &judgement->cells[index];
    g_autoptr(CellResult) result = result_at(judgement, index);
    bool has_changed = hold_against_reference(judgement, judged, result);
    move_reference(judged, result);
    g_autoptr(Json) details = slowdowns_details(result, &judged->record->run);
    if (json_array_size(judged->suspects) > 0)
        json_object_set(details, "suspects", judged->suspects);
    series_cell_prepend(judged->cell, record_add(judged->record, result, details));

    g_autoptr(Past) before = result->past;
    result->past = classify_past(&judged->cell->past_results, NULL);
    if (timings_are_valid(result) && result->attempts > 0)
        result->past->timings = nights_strip(result, judged->cell);
    if (has_changed) {
        journal_add_result(journal, result);
        return;
    }
    g_autoptr(Json) old = before ? fields_write(&past_type, before) : NULL;
    g_autoptr(Json) event =
        json_pack("{ss so}", "id", result->id, "past", fields_write(&past_type, result->past));
    if (!json_equal(old, json_object_get(event, "past")))
        journal_add(journal, "past", event);
}

void history_turn_to(Journal *journal, guint run)
{
    g_autoptr(Json) about = json_pack("{si}", "run", run);
    journal_add(journal, "about", about);
}

static void turn_to(const Results *results, const Run *run, Journal *journal)
{
    guint number = 0;
    g_ptr_array_find(results->runs, run, &number);
    history_turn_to(journal, number);
}

static void judge_cells(const Judgement *judgement, Journal *journal)
{
    const Results *results = judgement->results;
    const Run *last = results->runs->pdata[results->runs->len - 1], *run = last;
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (!judgement->cells[i].record)
            continue;
        if (entry->run != run)
            turn_to(results, run = entry->run, journal);
        judge_cell(judgement, i, journal);
    }
    if (run != last)
        turn_to(results, last, journal);
}

static bool add_to_folder(const Judgement *judgement, GError **error)
{
    const HistoryRequest *request = judgement->request;
    for (guint i = 0; i < judgement->records.all->len; i++) {
        const Record *record = judgement->records.all->pdata[i];
        if (record->lines->len == 0 ||
            (record->superseded && store_has(request->dir, record->name)))
            continue;
        g_autoptr(GString) text = record_text(record);
        if (!store_write(request->dir, record->name, text, error))
            return false;
    }
    for (guint i = 0; i < judgement->agents->len; i++) {
        const AgentHistory *agent = judgement->agents->pdata[i];
        if (!references_write(agent->references, request->latest_only ? NULL : agent->series,
                              error))
            return false;
    }
    store_prune(request->dir, &store_bounds);
    return true;
}

Json *history_judge(const HistoryRequest *request, const Results *results, Journal *journal,
                    GError **error)
{
    g_auto(Judgement) judgement = { request, results, records_new(),
                                    g_ptr_array_new_with_free_func(agent_history_free),
                                    g_new0(Judged, results->entries->len) };
    if (!read_folder(&judgement, error))
        return NULL;
    g_autoptr(Json) comparison = compare_timings(&judgement);
    judge_cells(&judgement, journal);
    return request->read_only || add_to_folder(&judgement, error) ? g_steal_pointer(&comparison)
                                                                  : NULL;
}
