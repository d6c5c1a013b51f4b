#include "reports/page/plots.h"

#include "base/text.h"
#include "matrix/yaml/scalar.h"
#include "reports/compare/runs.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timings.h"
#include "reports/history/classify.h"
#include "reports/html.h"
#include "reports/style.h"

#include <math.h>
#include <string.h>

/* One run's numbers */

enum { AXES_IN_A_LEGEND = 2, MOST_METRICS = 3 };

/* Two of a cell's axes tell the lines of a chart apart, and the others the charts. */
typedef struct {
    GString *series, *conditions;
    guint in_series;
    bool doubtful;
} Legend;

static void legend_clear(Legend *legend)
{
    g_string_free(legend->series, TRUE);
    g_string_free(legend->conditions, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Legend, legend_clear)

static void legend_add(Legend *legend, const Json *axes, const char *axis)
{
    GString *text = legend->in_series++ < AXES_IN_A_LEGEND ? legend->series : legend->conditions;
    g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "", axis, json_get_text(axes, axis));
}

static Legend legend_for(const CellResult *result, const char *along)
{
    static const char *const first_axes[] = { "transport", "mpi", NULL };
    g_autoptr(Json) conditions = timings_conditions(result);
    Legend legend = { g_string_new(NULL), g_string_new(NULL), 0, json_array_size(conditions) > 0 };
    Json *axes = result->axes, *labels = result->labels;
    for (const char *const *axis = first_axes; *axis; axis++)
        if (json_object_get(axes, *axis))
            legend_add(&legend, axes, *axis);
    const char *key;
    Json *value;
    json_object_foreach (axes, key, value)
        if (!g_strv_contains(first_axes, key) && g_strcmp0(key, along) != 0)
            legend_add(&legend, axes, key);
    json_object_foreach (labels, key, value)
        legend_add(&legend, labels, key);
    if (legend.in_series == 0)
        g_string_append(legend.series, result->case_name);
    return legend;
}

static void plot(ChartSet *charts, const CellResult *result, const Legend *legend,
                 const char *quantity, const char *unit, Point point)
{
    point.doubtful = legend->doubtful;
    chart_set_plot(charts,
                   &(ChartPlace){ result->case_name, quantity, unit, legend->conditions->str,
                                  legend->series->str },
                   point);
}

static double weight_of(const Json *row)
{
    return timing_has_changed(row) ? fabs(log(timing_factor(row))) : 0;
}

static double weight_among(const Json *timings, const char *metric)
{
    size_t index;
    Json *row;
    json_array_foreach (timings, index, row)
        if (timing_has_changed(row) && g_str_equal(json_get_text(row, "metric"), metric))
            return weight_of(row);
    return 0;
}

void plots_note_ratios(ChartSet *charts, const CellResult *result, const Json *timings)
{
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t index;
    Json *row;
    long size;
    json_array_foreach (timings, index, row) {
        char *name = timing_has_changed(row)
                         ? timings_split_size(json_get_text(row, "metric"), &size)
                         : NULL;
        if (name)
            g_hash_table_add(changed, name);
    }
    if (g_hash_table_size(changed) == 0)
        return;
    g_auto(Legend) legend = legend_for(result, NULL);
    json_array_foreach (timings, index, row) {
        g_autofree char *name = timings_split_size(json_get_text(row, "metric"), &size);
        double old = json_get_number(row, "old");
        if (name && old > 0 && g_hash_table_contains(changed, name))
            plot(charts, result, &legend, name, "now ÷ baseline",
                 (Point){ (double)size, json_get_number(row, "new") / old,
                          .weight = weight_of(row) });
    }
}

void plots_note_sizes(ChartSet *charts, const CellResult *result, const Json *timings)
{
    Json *metrics = result->metrics, *value;
    if (json_object_size(metrics) == 0 || !timings_are_valid(result))
        return;
    g_auto(Legend) legend = legend_for(result, NULL);
    const char *metric;
    json_object_foreach (metrics, metric, value) {
        long size;
        g_autofree char *name = timings_split_size(metric, &size);
        if (name && json_is_number(value))
            plot(charts, result, &legend, name, timings_unit(result, metric),
                 (Point){ (double)size, json_number_value(value),
                          .weight = weight_among(timings, metric) });
    }
}

/* Plots at `x` the few metrics that say most about the cell's speed, and its wall time. The axis
 * `along`, which may be NULL, is the one that `x` stands for. */
static void plots_note_timings(ChartSet *charts, const CellResult *result, const char *along,
                               double x, const Json *timings)
{
    if (!timings_are_valid(result))
        return;
    g_auto(Legend) legend = legend_for(result, along);
    guint taken = 0;
    const char *metric;
    Json *value;
    json_object_foreach (result->metrics, metric, value) {
        bool is_on_a_curve = along && g_str_has_suffix(metric, "]");
        if (json_is_number(value) && !is_on_a_curve && timings_better(result, metric) &&
            taken++ < MOST_METRICS)
            plot(charts, result, &legend, metric, timings_unit(result, metric),
                 (Point){ x, json_number_value(value), .weight = weight_among(timings, metric) });
    }
    plot(charts, result, &legend, TIMINGS_WALL_TIME, "s",
         (Point){ x, result->seconds, .weight = weight_among(timings, TIMINGS_WALL_TIME) });
}

void plots_note_ranks(ChartSet *charts, const CellResult *result, const Json *timings)
{
    const char *text = json_get_text(result->axes, "ranks");
    long ranks;
    if (scalar_parse_integer(text, 1, G_MAXINT, &ranks))
        plots_note_timings(charts, result, "ranks", (double)ranks, timings);
}

/* The runs in a history folder. Agents' runs are not the same ones, so they go by their age. */

GPtrArray *plots_name_runs(void)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint age = STRIP_RUNS; age-- > 0;)
        g_ptr_array_add(names, g_strdup_printf("%u", age));
    return names;
}

void plots_note_past(ChartSet *charts, const CellResult *result, const Json *timings)
{
    Json *strips = result->past ? result->past->timings : NULL, *values;
    if (!strips)
        return;
    g_auto(Legend) legend = legend_for(result, NULL);
    const char *metric;
    json_object_foreach (strips, metric, values) {
        const char *unit =
            g_str_equal(metric, TIMINGS_WALL_TIME) ? "s" : timings_unit(result, metric);
        size_t count = json_array_size(values);
        for (size_t age = MIN(count, STRIP_RUNS); age-- > 0;) {
            const Json *value = json_array_get(values, count - 1 - age);
            if (json_is_number(value))
                plot(charts, result, &legend, metric, unit,
                     (Point){ (double)(STRIP_RUNS - 1 - age), json_number_value(value),
                              .weight = weight_among(timings, metric) });
        }
    }
}

/* The trend over several runs */

enum { MOST_CELLS_PLOTTED = 1000, MOST_CHANGES = 100, ABSENT = VERDICT_COUNT };

typedef struct {
    const Results *now;
    GPtrArray *runs;  /* Results, with `now` last */
    GPtrArray *names; /* of the runs */
    guint8 *verdicts; /* for each of today's cells, one for each run */
    ChartSet *charts;
} History;

/* Such as "2: 03-14 09:30". */
static char *name_run(const Results *results, guint number)
{
    const char *started = json_get_text(results_header(results), "started");
    if (strlen(started) < sizeof "2000-01-01T00:00")
        return g_strdup_printf("%u", number + 1);
    g_autofree char *name = g_strdup_printf("%u: %.5s %.5s", number + 1, started + 5, started + 11);
    return text_printable(name, -1);
}

static void note_totals(History *history, guint run)
{
    const Results *results = history->runs->pdata[run];
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        bool occurs = false;
        for (guint other = 0; other < history->runs->len; other++)
            occurs |= ((const Results *)history->runs->pdata[other])->tally.cells[verdict] > 0;
        if (occurs)
            chart_set_plot(
                history->charts,
                &(ChartPlace){ "", "cells by verdict", "cells", "", verdict_name(verdict) },
                (Point){ run, results->tally.cells[verdict] });
    }
}

static void note_cells(History *history, guint run)
{
    g_autoptr(GPtrArray) then = g_ptr_array_new();
    g_autoptr(GPtrArray) now = g_ptr_array_new();
    g_ptr_array_add(then, history->runs->pdata[run]);
    g_ptr_array_add(now, (Results *)history->now);
    g_autoptr(GArray) pairs = runs_pair_cells(then, now);
    for (guint cell = 0; cell < history->now->entries->len; cell++) {
        const Pair *pair = &g_array_index(pairs, Pair, cell);
        history->verdicts[(gsize)cell * history->runs->len + run] =
            pair->old.entry ? pair->old.entry->verdict : ABSENT;
        if (!pair->old.entry || cell >= MOST_CELLS_PLOTTED)
            continue;
        /* A line keeps today's name, whatever labels the run had then. */
        g_autoptr(CellResult) result = results_cell(pair->old.results, pair->old.entry);
        json_decref(g_steal_pointer(&result->labels));
        if (results_is_ambiguous(history->now, pair->new.entry))
            result->labels = json_incref(run_labels(pair->new.entry->run));
        plots_note_timings(history->charts, result, NULL, run,
                           result->baseline && pair->old.results == history->now
                               ? result->baseline->timings
                               : NULL);
    }
}

static bool has_changed(const guint8 *verdicts, guint count)
{
    for (guint run = 0; run < count; run++)
        if (verdicts[run] != ABSENT && verdicts[run] != verdicts[count - 1])
            return true;
    return false;
}

static void add_verdicts(GString *html, const guint8 *verdicts, guint count)
{
    for (guint run = 0; run < count; run++) {
        html_add(html, "<td>");
        if (verdicts[run] != ABSENT)
            html_add(html, "<font class=\"sign %s\" color=\"%s\" title=\"%s\">%s</font>",
                     verdict_name(verdicts[run]), verdict_style(verdicts[run]).colour,
                     verdict_name(verdicts[run]), verdict_style(verdicts[run]).sign);
    }
}

static void add_changes(GString *html, const History *history)
{
    guint count = history->runs->len, changed = 0;
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint cell = 0; cell < history->now->entries->len; cell++) {
        const guint8 *verdicts = history->verdicts + (gsize)cell * count;
        if (!has_changed(verdicts, count) || changed++ >= MOST_CHANGES)
            continue;
        html_add(rows, "<tr><td>");
        html_add_cell_link(rows, history->now, history->now->entries->pdata[cell]);
        add_verdicts(rows, verdicts, count);
    }
    if (changed == 0)
        return;
    html_add(html, "<section class=\"card\" id=\"changes\"><h2>Verdicts that changed</h2>");
    html_open_table(html, "changes");
    html_add(html, "<tr><td>");
    for (guint run = 0; run < count; run++)
        html_add(html, "<th title=\"%s\">%u", (const char *)history->names->pdata[run], run + 1);
    g_string_append(html, rows->str);
    html_add(html, "</table>");
    if (changed > MOST_CHANGES)
        html_add(html, "<p class=\"aside\">and %u more cells</p>", changed - MOST_CHANGES);
    html_add(html, "</section>\n");
}

void trend_add(GString *html, const GPtrArray *earlier, const Results *now)
{
    if (!earlier || earlier->len == 0)
        return;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint run = 0; run <= earlier->len; run++) {
        g_ptr_array_add(runs, run < earlier->len ? earlier->pdata[run] : (Results *)now);
        g_ptr_array_add(names, name_run(runs->pdata[run], run));
    }
    g_autofree guint8 *verdicts = g_malloc_n(now->entries->len, runs->len);
    g_autoptr(ChartSet) charts = chart_set_new("run (UTC)", names);
    History history = { now, runs, names, verdicts, charts };
    for (guint run = 0; run < runs->len; run++) {
        note_totals(&history, run);
        note_cells(&history, run);
    }
    g_autofree char *heading = g_strdup_printf("Trend over %u runs", runs->len);
    chart_set_add(html, charts, heading);
    add_changes(html, &history);
}
