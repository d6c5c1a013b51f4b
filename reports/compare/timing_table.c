#include "reports/compare/timing_table.h"

#include "reports/compare/timings.h"

#include <math.h>

struct TimingTable {
    Json *rows;
    GArray *tests;
    GPtrArray *test_rows; /* the row of each test */
};

static const char *const trend_names[] = { [TREND_UNCHANGED] = "unchanged",
                                           [TREND_SLOWER] = "slower",
                                           [TREND_FASTER] = "faster",
                                           [TREND_TOO_FEW] = "too-few-samples" };

static const char *const within_names[] = {
    [WITHIN_NOISE] = "noise", [WITHIN_MIN_EFFECT] = "min-effect", [WITHIN_FLOOR] = "floor"
};

static void test_clear(void *data)
{
    TimingTest *test = data;
    g_array_unref(test->old);
    g_array_unref(test->new);
}

TimingTable *timing_table_new(void)
{
    TimingTable *table = g_new0(TimingTable, 1);
    *table = (TimingTable){ json_array(), g_array_new(FALSE, FALSE, sizeof(TimingTest)),
                            g_ptr_array_new() };
    g_array_set_clear_func(table->tests, test_clear);
    return table;
}

void timing_table_free(TimingTable *table)
{
    json_decref(table->rows);
    g_array_unref(table->tests);
    g_ptr_array_unref(table->test_rows);
    g_free(table);
}

size_t timing_table_length(const TimingTable *table)
{
    return json_array_size(table->rows);
}

/* Here and below, a NULL metric stands for the wall time. */
static const char *unit_of(const CellResult *result, const char *metric)
{
    return metric ? timings_unit(result, metric) : "s";
}

GArray *timing_samples(const CellResult *result, const char *metric)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(double));
    if (result->samples && metric) {
        size_t index;
        Json *sample;
        json_array_foreach (json_object_get(result->samples->metrics, metric), index, sample)
            if (json_is_number(sample))
                g_array_append_vals(samples, &(double){ json_number_value(sample) }, 1);
    } else if (result->samples) {
        g_array_append_vals(samples, result->samples->seconds.items, result->samples->seconds.len);
    }
    double only = metric ? json_get_number(result->metrics, metric) : result->seconds;
    if (samples->len == 0)
        g_array_append_val(samples, only);
    return samples;
}

static void add_marks(Json *row, const char *key, const CellResult *result)
{
    g_autoptr(Json) marks = timings_marks(result);
    if (json_array_size(marks) > 0)
        json_object_set(row, key, marks);
}

static Json *add_row(TimingTable *table, const CellResult *old, const CellResult *new,
                     const char *metric)
{
    Json *row = json_pack("{ss ss ss}", "id", new->id, "metric",
                          metric ? metric : TIMINGS_WALL_TIME, "unit", unit_of(new, metric));
    json_object_set(row, "labels", new->labels);
    add_marks(row, "old_marks", old);
    add_marks(row, "marks", new);
    json_array_append_new(table->rows, row);
    return row;
}

static void mark_not_compared(Json *row, const char *reason)
{
    json_object_set_new(row, "status", json_string("not-compared"));
    json_object_set_new(row, "reason", json_string(reason));
}

static void set_fraction(Json *row, const char *key, double fraction)
{
    Json *rounded = json_real(round(fraction * 1e6) / 1e6);
    json_object_set_new(row, key, rounded ? rounded : json_null());
}

static void add_test(TimingTable *table, const CellResult *old, const CellResult *new,
                     const char *metric)
{
    const char *better = metric ? timings_better(new, metric) : "lower";
    if (metric && !json_is_number(json_object_get(new->metrics, metric))) {
        if (timings_better(old, metric))
            mark_not_compared(add_row(table, old, new, metric), "it is no longer reported");
        return;
    }
    if (!better)
        return;
    Json *row = add_row(table, old, new, metric);
    if (!g_str_equal(unit_of(old, metric), unit_of(new, metric))) {
        mark_not_compared(row, "its unit has changed");
        return;
    }
    json_object_set_new(row, "better", json_string(better));
    if (!metric && old->cpu_seconds.value > 0 && new->cpu_seconds.value > 0)
        set_fraction(row, "cpu_change", new->cpu_seconds.value / old->cpu_seconds.value - 1);
    TimingTest test = { timing_samples(old, metric), timing_samples(new, metric),
                        g_str_equal(better, "higher"), metric == NULL };
    g_array_append_val(table->tests, test);
    g_ptr_array_add(table->test_rows, row);
}

static const char *why_not_comparable(const CellResult *old, const CellResult *new)
{
    if (!timings_are_valid(old) || !timings_are_valid(new))
        return "the cell did not pass in both runs";
    g_autoptr(Json) before = timings_conditions(old);
    g_autoptr(Json) now = timings_conditions(new);
    return json_equal(before, now) ? NULL : "the cell ran under other conditions";
}

void timing_table_add(TimingTable *table, const CellResult *old, const CellResult *new)
{
    if (old->attempts == 0 || new->attempts == 0 ||
        (!timings_are_valid(old) && !timings_are_valid(new)))
        return;
    const char *reason = why_not_comparable(old, new), *metric;
    if (reason) {
        mark_not_compared(add_row(table, old, new, NULL), reason);
        return;
    }
    add_test(table, old, new, NULL);
    Json *value;
    json_object_foreach (old->metrics, metric, value)
        if (json_is_number(value))
            add_test(table, old, new, metric);
}

static void fill_row(Json *row, const TimingTest *test)
{
    json_object_set_new(row, "status", json_string(trend_names[test->trend]));
    json_object_set_new(row, "old", json_real(test->old_median));
    json_object_set_new(row, "new", json_real(test->new_median));
    json_object_set_new(row, "samples", json_pack("[ii]", test->old->len, test->new->len));
    set_fraction(row, "change", test->change);
    if (test->trend == TREND_TOO_FEW && test->looks_slower)
        json_object_set_new(row, "looks_slower", json_true());
    if (test->trend == TREND_UNCHANGED)
        json_object_set_new(row, "within", json_string(within_names[test->within]));
    if (test->trend != TREND_SLOWER && test->trend != TREND_FASTER)
        return;
    set_fraction(row, "low", test->least);
    set_fraction(row, "high", test->most);
    set_fraction(row, "confidence", floor(test->confidence * 1e6) / 1e6);
}

void timing_table_judge(TimingTable *table, const Sensitivity *sensitivity, Json *comparison)
{
    guint count = table->tests->len, too_few = 0;
    slowdown_judge((TimingTest *)(void *)table->tests->data, count, sensitivity);
    json_object_set_new(comparison, "slowdowns", json_array());
    json_object_set_new(comparison, "speedups", json_array());
    for (guint i = 0; i < count; i++) {
        const TimingTest *test = &g_array_index(table->tests, TimingTest, i);
        fill_row(table->test_rows->pdata[i], test);
        too_few += test->trend == TREND_TOO_FEW;
        if (test->trend == TREND_SLOWER || test->trend == TREND_FASTER)
            json_append_to(comparison, test->trend == TREND_SLOWER ? "slowdowns" : "speedups",
                           json_incref(table->test_rows->pdata[i]));
    }
    json_object_set_new(comparison, "compared", json_integer(count));
    json_object_set_new(comparison, "too_few_samples", json_integer(too_few));
    json_object_set_new(comparison, "samples_needed",
                        json_integer(slowdown_samples_needed(count, sensitivity)));
    json_object_set(comparison, "timings", table->rows);
}

static void append_marks(GString *text, const char *opening, const Json *marks)
{
    for (size_t i = 0; i < json_array_size(marks); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : opening,
                               json_string_value(json_array_get(marks, i)));
}

int timing_digits(double value)
{
    return fabs(value) < 9999.5 || fabs(value) >= 1e9 ? 4 : (int)log10(fabs(value) + 0.5) + 1;
}

static void append_change(GString *text, const Json *row)
{
    const char *unit = json_get_text(row, "unit");
    const Json *samples = json_object_get(row, "samples");
    double old = json_get_number(row, "old"), new = json_get_number(row, "new");
    g_string_append_printf(text, " went from %.*g to %.*g%s%s", timing_digits(old), old,
                           timing_digits(new), new, *unit ? " " : "", unit);
    if (json_is_number(json_object_get(row, "change")))
        g_string_append_printf(text, ", %+.1f%%", 100 * json_get_number(row, "change"));
    if (json_is_number(json_object_get(row, "low")))
        g_string_append_printf(text, " (%+.1f%% to %+.1f%%)", 100 * json_get_number(row, "low"),
                               100 * json_get_number(row, "high"));
    if (json_is_number(json_object_get(row, "cpu_change")))
        g_string_append_printf(text, "; CPU time %+.1f%%",
                               100 * json_get_number(row, "cpu_change"));
    if (json_object_get(row, "confidence"))
        g_string_append_printf(text, "; confidence %.2f%%",
                               fmin(99.99, 100 * json_get_number(row, "confidence")));
    g_string_append_printf(text, "; %s: %.0f and %.0f",
                           json_object_get(row, "over_runs") ? "runs" : "samples",
                           json_number_value(json_array_get(samples, 0)),
                           json_number_value(json_array_get(samples, 1)));
}

char *timing_describe(const Json *row)
{
    GString *text = g_string_new(json_get_text(row, "metric"));
    if (*json_get_text(row, "reason"))
        g_string_append_printf(text, ": %s", json_get_text(row, "reason"));
    else
        append_change(text, row);
    append_marks(text, "; before: ", json_object_get(row, "old_marks"));
    append_marks(text, "; now: ", json_object_get(row, "marks"));
    return g_string_free(text, FALSE);
}
