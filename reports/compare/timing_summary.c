#include "reports/compare/timing_summary.h"

#include "base/text.h"
#include "reports/compare/changes.h"
#include "reports/compare/thresholds.h"

#include <math.h>

/* One row */

static bool says(const Json *row, const char *key, const char *text)
{
    return g_str_equal(json_get_text(row, key), text);
}

TimingKind timing_kind(const Json *row)
{
    return !json_is_number(json_object_get(row, "old")) ? TIMING_NOT_COMPARED
           : says(row, "status", "slower")              ? TIMING_SLOWER
           : says(row, "status", "faster")              ? TIMING_FASTER
           : says(row, "status", "unchanged")           ? TIMING_UNCHANGED
           : json_object_get(row, "looks_slower")       ? TIMING_PERHAPS_SLOWER
                                                        : TIMING_TOO_FEW;
}

bool timing_has_changed(const Json *row)
{
    return timing_kind(row) <= TIMING_FASTER;
}

const char *timing_words(const Json *row)
{
    static const char *const words[] = {
        [TIMING_SLOWER] = "slower",
        [TIMING_PERHAPS_SLOWER] = "perhaps slower",
        [TIMING_FASTER] = "faster",
        [TIMING_TOO_FEW] = "too few samples",
        [TIMING_UNCHANGED] = "not significant",
        [TIMING_NOT_COMPARED] = "not compared",
    };
    return says(row, "within", "noise")        ? "within the noise"
           : says(row, "within", "floor")      ? "too short to count"
           : says(row, "within", "min-effect") ? "under the threshold"
                                               : words[timing_kind(row)];
}

double timing_factor(const Json *row)
{
    double old = json_get_number(row, "old"), new = json_get_number(row, "new");
    double factor = says(row, "better", "higher") ? old / new : new / old;
    return old > 0 && new > 0 && isnormal(factor) ? factor : 1;
}

/* All rows */

static const Entry *entry_of(const Results *results, const Json *row)
{
    const Json *labels = json_object_get(row, "labels");
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        const Entry *entry = g_hash_table_lookup(run->by_id, json_get_text(row, "id"));
        if (entry && (!results_is_ambiguous(results, entry) || json_equal(labels, run_labels(run))))
            return entry;
    }
    return NULL;
}

TimingSummary *timing_summary_new(const Results *results, const Json *comparison)
{
    TimingSummary *summary = g_new(TimingSummary, 1);
    *summary = (TimingSummary){ comparison, thresholds_of(results),
                                .rows = g_hash_table_new_full(NULL, NULL, NULL,
                                                              (GDestroyNotify)json_decref) };
    if (!comparison)
        return summary;
    const Json *old = json_array_get(json_object_get(comparison, "old"), 0);
    summary->started = g_strdup(json_get_text(old, "started"));
    summary->commit = g_strdup(json_get_text(old, "commit"));
    summary->thresholds.min_effect = json_get_number(comparison, "min_effect");
    summary->thresholds.floor_seconds = json_get_number(comparison, "floor_seconds");
    size_t index;
    Json *row;
    json_array_foreach (json_object_get(comparison, "timings"), index, row) {
        Entry *entry = (Entry *)entry_of(results, row);
        if (!g_hash_table_contains(summary->rows, entry))
            g_hash_table_insert(summary->rows, entry, json_array());
        json_array_append(g_hash_table_lookup(summary->rows, entry), row);
    }
    return summary;
}

void timing_summary_free(TimingSummary *summary)
{
    for (guint i = 0; i < summary->listed_count; i++)
        json_decref(summary->listed[i].row);
    g_hash_table_unref(summary->rows);
    g_free(summary->started);
    g_free(summary->commit);
    g_free(summary);
}

static bool comes_before(const Json *row, const Json *other)
{
    TimingKind kind = timing_kind(row), others = timing_kind(other);
    return kind != others && MIN(kind, others) <= TIMING_FASTER
               ? kind < others
               : fabs(log(timing_factor(row))) > fabs(log(timing_factor(other)));
}

static void list_if_large(TimingSummary *summary, const Entry *entry, Json *row)
{
    guint place = summary->listed_count;
    while (place > 0 && comes_before(row, summary->listed[place - 1].row))
        place--;
    if (place == MOST_LISTED_TIMINGS)
        return;
    if (summary->listed_count == MOST_LISTED_TIMINGS)
        json_decref(summary->listed[--summary->listed_count].row);
    for (guint i = summary->listed_count++; i > place; i--)
        summary->listed[i] = summary->listed[i - 1];
    summary->listed[place] = (ListedTiming){ entry, json_incref(row) };
}

const Json *timing_summary_note(TimingSummary *summary, const Entry *entry,
                                const CellResult *result)
{
    const BaselineResult *own = summary->comparison ? NULL : result->baseline;
    if (own && !summary->started) {
        summary->started = g_strdup(own->started);
        summary->commit = g_strdup(own->commit);
        summary->from_history = own->from_history;
    }
    summary->has_several_runs |= own && g_strcmp0(own->started, summary->started) != 0;
    const Json *rows = own ? own->timings : g_hash_table_lookup(summary->rows, entry);
    size_t index;
    Json *row;
    json_array_foreach (rows, index, row) {
        summary->counts[timing_kind(row)]++;
        if (timing_kind(row) != TIMING_NOT_COMPARED)
            list_if_large(summary, entry, row);
    }
    return rows;
}

const char *timing_summary_heading(const TimingSummary *summary)
{
    return summary->from_history ? "Against the reference" : "Against the baseline";
}

static size_t count_new_failures(const TimingSummary *summary)
{
    return json_array_size(json_object_get(summary->comparison, change_key(CHANGE_NEW_FAILURE)));
}

char *timing_summary_totals(const TimingSummary *summary)
{
    if (!summary->started)
        return NULL;
    const guint *counts = summary->counts;
    guint compared = 0, too_few = counts[TIMING_PERHAPS_SLOWER] + counts[TIMING_TOO_FEW];
    for (TimingKind kind = 0; kind < TIMING_NOT_COMPARED; kind++)
        compared += counts[kind];
    GString *text = g_string_new(NULL);
    size_t failures = count_new_failures(summary);
    if (summary->comparison)
        g_string_printf(text, "%zu new failure%s, ", failures, text_plural(failures));
    g_string_append_printf(text, "%u slowdown%s among %u timing%s", counts[TIMING_SLOWER],
                           text_plural(counts[TIMING_SLOWER]), compared, text_plural(compared));
    if (too_few > 0)
        g_string_append_printf(text, "; too few samples to find one in %u of them", too_few);
    if (counts[TIMING_PERHAPS_SLOWER] > 0)
        g_string_append_printf(text, ", though %u look%s slower", counts[TIMING_PERHAPS_SLOWER],
                               counts[TIMING_PERHAPS_SLOWER] == 1 ? "s" : "");
    return g_string_free(text, FALSE);
}

bool timing_summary_is_red(const TimingSummary *summary)
{
    return summary->counts[TIMING_SLOWER] > 0 || count_new_failures(summary) > 0;
}
