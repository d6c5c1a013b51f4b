/* Whether any cell is slower than in the baseline. */
#include "base/text.h"
#include "reports/compare/comparison.h"
#include "reports/compare/thresholds.h"
#include "reports/compare/timing_table.h"
#include "reports/qualify/check.h"

typedef struct {
    Check *check;
    char *too_few;
    GHashTable *rows; /* an Entry to the array of its rows */
    unsigned unmeasured, uncompared_metrics;
} TimingCheck;

static bool has_status(const Json *row, const char *status)
{
    return g_str_equal(json_get_text(row, "status"), status);
}

static void check_rows(TimingCheck *timing, const ReleaseCell *cell, const Json *rows)
{
    bool too_few_samples = false;
    size_t index;
    Json *row;
    json_array_foreach (rows, index, row) {
        too_few_samples |= has_status(row, "too-few-samples");
        timing->uncompared_metrics += has_status(row, "not-compared");
        if (!has_status(row, "slower"))
            continue;
        char *description = timing_describe(row);
        check_fail_cell(timing->check, cell, "slower", description);
        g_hash_table_insert(timing->check->evaluation->slowed, (ReleaseCell *)cell, description);
    }
    if (too_few_samples)
        check_fail_cell(timing->check, cell, "too-few-samples", timing->too_few);
}

/* `row` says why, if the baseline ran the cell. */
static void check_unmeasured(TimingCheck *timing, const ReleaseCell *cell, const Json *row)
{
    const Evaluation *evaluation = timing->check->evaluation;
    const Policy *policy = evaluation->policy;
    g_autofree char *message =
        g_strconcat("not compared with the baseline: ",
                    row ? json_get_text(row, "reason") : "it has no timing of the cell", NULL);
    if (policy->limits_slowdown &&
        (policy->requirements->len == 0 || g_hash_table_contains(evaluation->required, cell)))
        check_fail_cell(timing->check, cell, "no-baseline", message);
    else
        timing->unmeasured++;
}

/* A cell's first row is its wall time, which is set aside only if the whole cell is. */
static void check_cell(TimingCheck *timing, const ReleaseCell *cell)
{
    const Json *rows = g_hash_table_lookup(timing->rows, cell->entry);
    const Json *first = json_array_get(rows, 0);
    if (first && !has_status(first, "not-compared"))
        check_rows(timing, cell, rows);
    else if (release_cell_has_passed(cell) && cell->result->attempts > 0)
        check_unmeasured(timing, cell, first);
}

static GHashTable *rows_by_entry(const Json *comparison, const GPtrArray *row_entries)
{
    GHashTable *rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    for (guint i = 0; i < row_entries->len; i++) {
        if (!g_hash_table_contains(rows, row_entries->pdata[i]))
            g_hash_table_insert(rows, row_entries->pdata[i], json_array());
        json_array_append(g_hash_table_lookup(rows, row_entries->pdata[i]),
                          json_array_get(json_object_get(comparison, "timings"), i));
    }
    return rows;
}

static void check_comparison(Check *check, const Json *comparison, const GPtrArray *row_entries)
{
    Evaluation *evaluation = check->evaluation;
    g_autofree char *too_few = g_strdup_printf("there are too few samples to find a slowdown: the "
                                               "runs and the baseline need --repeat %.0f",
                                               json_get_number(comparison, "samples_needed"));
    g_autoptr(GHashTable) rows = rows_by_entry(comparison, row_entries);
    TimingCheck timing = { check, too_few, rows };
    for (guint i = 0; i < evaluation->release->cells->len; i++)
        check_cell(&timing, evaluation->release->cells->pdata[i]);
    if (timing.unmeasured > 0)
        evaluation_note(evaluation, "%u passing cell%s could not be compared with the baseline",
                        timing.unmeasured, text_plural(timing.unmeasured));
    if (timing.uncompared_metrics > 0)
        evaluation_note(evaluation,
                        "%u metric%s could not be compared with the baseline; `rankgrid compare` "
                        "says why",
                        timing.uncompared_metrics, text_plural(timing.uncompared_metrics));
}

void check_timings(Evaluation *evaluation)
{
    const Policy *policy = evaluation->policy;
    if (!policy->limits_slowdown && evaluation->baseline->len == 0)
        return;
    /* No option of a run may loosen what a policy states. */
    Sensitivity of_runs = thresholds_of_sets(evaluation->release->sources);
    Sensitivity sensitivity = policy->limits_slowdown ? policy->sensitivity : of_runs;
    sensitivity.shards = of_runs.shards;
    g_autofree char *thresholds = thresholds_describe(&sensitivity);
    g_auto(Check) check = check_begin(evaluation, "slowdown",
                                      "nothing is slower than the baseline by %s", thresholds);
    if (evaluation->baseline->len == 0) {
        check_fail(&check, "no-baseline",
                   "the policy limits slowdowns, but no --baseline is given");
        return;
    }
    g_autoptr(GPtrArray) row_entries = g_ptr_array_new();
    g_autoptr(Json) comparison = comparison_of_sets(
        evaluation->baseline, evaluation->release->sources, &sensitivity, row_entries);
    json_object_set(evaluation->qualification, "baseline", json_object_get(comparison, "old"));
    if (json_get_number(comparison, "compared") == 0)
        check_fail(&check, "no-baseline", "no timing can be compared with the baseline");
    else
        check_comparison(&check, comparison, row_entries);
}
