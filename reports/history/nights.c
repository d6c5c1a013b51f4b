#include "reports/history/nights.h"

#include "reports/compare/statistics.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timings.h"
#include "reports/history/slowdowns.h"

#include <math.h>

enum { FEWEST_RUNS = 3, SETTLED_RUNS = 5, TRIES = 1000, LASTING_RUNS = 10, MOST_PLOTTED = 3 };

/* A wall time that is measured once also depends on what ran beside it. */
static const double least_wall_effect = 0.5;

/* In interquartile ranges. For normal noise, that is four standard deviations. */
static const double least_distance = 3;

/* The decision */

static Reals sorted_copy(const double *values, size_t count, double *median)
{
    Reals copy = { 0 };
    for (size_t i = 0; i < count; i++)
        *LIST_ADD(copy) = values[i];
    *median = statistics_median(copy.items, count);
    return copy;
}

static double noise_of(const Reals *sorted)
{
    size_t quarter = sorted->len / 4;
    return least_distance * (sorted->items[sorted->len - 1 - quarter] - sorted->items[quarter]);
}

/* How many of the recent values in a row lie beyond the bound, on the side of `sign`. */
static size_t count_beyond(const Reals *recent, double bound, double sign)
{
    size_t count = 0;
    while (count < recent->len && sign * (recent->items[count] - bound) > 0)
        count++;
    return count;
}

/* The share of the earlier nights that lay beyond the bound too. */
static double share_beyond(const Nights *nights, size_t runs, double bound)
{
    size_t count = 0;
    FOR_EACH (value, nights->reference)
        count += *value > bound;
    double share = (double)count / (double)nights->reference.len;
    count = 0;
    for (size_t i = runs; i < nights->recent.len; i++)
        count += nights->recent.items[i] > bound;
    return count ? fmax(share, (double)count / (double)(nights->recent.len - runs)) : share;
}

static bool is_proven(const Reals *old, const Reals *new, double distance, double share,
                      size_t family)
{
    if (new->len < FEWEST_RUNS || distance <= noise_of(new))
        return false;
    /* Each night is a further try for a timing that has its bad nights. */
    if (pow(share, (double)new->len) * TRIES * (double)family >= FALSE_ALARM_RATE)
        return false;
    double chance =
        statistics_p_above((Sorted){ old->items, old->len }, (Sorted){ new->items, new->len });
    return chance * (double)family < FALSE_ALARM_RATE ||
           (new->len >= LASTING_RUNS &&distance > least_distance *noise_of(new));
}

NightsTrend nights_decide(const Nights *nights, size_t family, const Sensitivity *sensitivity)
{
    NightsTrend found = { TREND_UNCHANGED };
    Reals old = sorted_copy(nights->reference.items, nights->reference.len, &found.old_median);
    double median = found.old_median;
    double least = fmax(sensitivity->min_effect * fabs(median),
                        nights->is_wall_time ? sensitivity->floor_seconds : 0);
    double clear = fmax(noise_of(&old), nights->is_wall_time ? least_wall_effect * median : 0);
    found.runs =
        count_beyond(&nights->recent, median + fmax(least, clear / (nights->is_open ? 2 : 1)), 1);
    if (found.runs > 0) {
        Reals new = sorted_copy(nights->recent.items, found.runs, &found.new_median);
        double share = share_beyond(nights, found.runs, median + fmax(least, clear));
        if (nights->is_open || is_proven(&old, &new, found.new_median - median, share, family))
            found.trend = TREND_SLOWER;
        /* Otherwise the first few nights were lucky ones. */
        else if (found.runs < LASTING_RUNS || old.len >= SETTLED_RUNS)
            found.trend = TREND_TOO_FEW;
        g_free(new.items);
    } else if (count_beyond(&nights->recent, median - least, -1) >= LASTING_RUNS) {
        found.trend = TREND_FASTER;
        found.runs = LASTING_RUNS;
    } else if (nights->is_open) {
        found.runs = 1;
    } else {
        /* Nights that stood out and came to nothing are noise, which the reference must have. */
        Reals before = { nights->recent.items + 1, nights->recent.len - 1 };
        found.runs = 1 + count_beyond(&before, median + fmax(least, clear), 1);
    }
    g_free(old.items);
    return found;
}

/* The values of a timing. A NULL metric stands for the wall time. */

static bool same_at(const Json *one, const Json *other, const char *key)
{
    const Json *a = json_object_get(one, key), *b = json_object_get(other, key);
    return a == b || json_equal(a, b);
}

static Json *samples_of(const Json *reference, const char *metric)
{
    const Json *samples = json_object_get(reference, "samples");
    return metric ? json_object_get(json_object_get(samples, "metrics"), metric)
                  : json_object_get(samples, "seconds");
}

static Json *value_of(const Json *timings, const char *metric)
{
    return metric ? json_object_get(json_object_get(timings, "metrics"), metric)
                  : json_object_get(timings, "seconds");
}

/* NULL unless it has the metric in the unit of `own`. */
static Json *comparable_value(const Json *timings, const Json *own, const char *metric)
{
    bool same_unit = !metric || same_at(json_object_get(timings, "units"),
                                        json_object_get(own, "units"), metric);
    return same_unit ? value_of(timings, metric) : NULL;
}

/* For each of the cell's timed runs its timings, or null if its conditions were not the result's.
 */
static Json *read_earlier(const CellResult *result, const CellSeries *cell)
{
    g_autoptr(Json) now = reference_metrics(result);
    Json *earlier = json_array();
    FOR_EACH (timed, cell->timed) {
        g_autoptr(Json) then = timed->metrics ? json_loads(timed->metrics, 0, NULL) : json_object();
        json_object_set_new(then, "seconds", json_real(timed->seconds));
        bool alike = then && same_at(then, now, "conditions");
        for (const char *const *fact = reference_hardware; *fact; fact++)
            alike &= g_str_equal(json_get_text(timed->versions, *fact),
                                 json_get_text(result->facts, *fact));
        json_array_append(earlier, alike ? then : json_null());
    }
    return earlier;
}

/* A cell */

typedef struct {
    const Json *old, *own;
    const CellResult *result;
    Json *earlier, *open;
    size_t family;
    const Sensitivity *sensitivity;
    NightsJudged judged;
} Night;

bool nights_make_up(const Json *reference)
{
    return json_object_get(reference, "first_at") ||
           json_array_size(samples_of(reference, NULL)) < 2;
}

static Nights gather(const Night *night, const char *metric, double sign)
{
    Nights nights = { .is_wall_time = !metric,
                      .is_open = json_has_text(night->open, metric ? metric : TIMINGS_WALL_TIME) };
    size_t index;
    Json *item;
    json_array_foreach (samples_of(night->old, metric), index, item)
        if (json_is_number(item))
            *LIST_ADD(nights.reference) = sign * json_number_value(item);
    if (nights.reference.len == 0)
        *LIST_ADD(nights.reference) = sign * json_number_value(value_of(night->old, metric));
    *LIST_ADD(nights.recent) = sign * json_number_value(value_of(night->own, metric));
    json_array_foreach (night->earlier, index, item)
        if (comparable_value(item, night->own, metric))
            *LIST_ADD(nights.recent) = sign * json_number_value(value_of(item, metric));
    return nights;
}

static Json *next_reference(Night *night)
{
    if (!night->judged.next) {
        Json *next = night->judged.next = json_deep_copy(night->old);
        if (!json_object_get(next, "first_at"))
            json_object_set(next, "first_at", json_object_get(next, "at"));
        json_object_set(next, "at", json_object_get(night->own, "at"));
    }
    return night->judged.next;
}

/* Gives the reference its first `kept` values, and the `added` most recent ones. */
static void set_samples(Night *night, const char *metric, double sign, const Nights *nights,
                        size_t kept, size_t added)
{
    Json *values = json_array(), *samples = json_object_get(next_reference(night), "samples");
    for (size_t i = 0; i < kept + added; i++)
        json_array_append_new(values,
                              json_real(sign * (i < kept ? nights->reference.items[i]
                                                         : nights->recent.items[i - kept])));
    json_object_set_new(metric ? json_object_get(samples, "metrics") : samples,
                        metric ? metric : "seconds", values);
}

static void add_slower(Night *night, const char *metric, double sign, const Nights *nights,
                       const NightsTrend *found)
{
    const char *name = metric ? metric : TIMINGS_WALL_TIME;
    bool proven = found->trend == TREND_SLOWER;
    json_array_append_new(night->judged.suspects, json_string(name));
    if (!proven && !metric && found->runs == 1)
        return;
    Json *row =
        json_pack("{ss ss ss ss ss sf sf s[ii] sb}", "id", night->result->id, "metric", name,
                  "unit", metric ? timings_unit(night->result, metric) : "s", "better",
                  sign > 0 ? "lower" : "higher", "status", proven ? "slower" : "too-few-samples",
                  "old", sign * found->old_median, "new", sign * found->new_median, "samples",
                  (int)nights->reference.len, (int)found->runs, "over_runs", true);
    double change = sign * (found->new_median - found->old_median) / fabs(found->old_median);
    json_object_set_new(row, "change", isfinite(change) ? json_real(change) : json_null());
    json_object_set(row, "labels", night->result->labels);
    if (!proven)
        json_object_set_new(row, "looks_slower", json_true());
    json_array_append_new(night->judged.rows, row);
}

static void judge_timing(Night *night, const char *metric)
{
    bool grows = nights_make_up(night->old);
    if (!comparable_value(night->old, night->own, metric)) {
        if (grows)
            slowdowns_take_metric(next_reference(night), night->own, metric);
        return;
    }
    double sign = metric && g_str_equal(timings_better(night->result, metric), "higher") ? -1 : 1;
    Nights nights = gather(night, metric, sign);
    NightsTrend found = nights_decide(&nights, night->family, night->sensitivity);
    if (found.trend == TREND_SLOWER || found.trend == TREND_TOO_FEW)
        add_slower(night, metric, sign, &nights, &found);
    else if (grows && found.trend == TREND_FASTER)
        set_samples(night, metric, sign, &nights, 0, found.runs);
    else if (grows && nights.reference.len < REFERENCE_RUNS)
        set_samples(night, metric, sign, &nights, nights.reference.len, found.runs);
    g_free(nights.reference.items);
    g_free(nights.recent.items);
}

NightsJudged nights_judge(const Json *old, const Json *own, const CellResult *result,
                          const CellSeries *cell, size_t family, const Sensitivity *sensitivity)
{
    if (!old)
        return (NightsJudged){ .next = json_deep_copy(own) };
    g_autoptr(Json) earlier = read_earlier(result, cell);
    g_autoptr(Json) open = slowdowns_open_timings(&cell->past_results);
    Night night = { old,  own,    result,      earlier,
                    open, family, sensitivity, { json_array(), json_array() } };
    judge_timing(&night, NULL);
    Json *metrics = json_object_get(own, "metrics"), *unused;
    const char *metric;
    json_object_foreach (metrics, metric, unused)
        judge_timing(&night, metric);
    return night.judged;
}

/* The plots */

static void add_strip(Json *strips, const Json *own, const char *metric, const CellSeries *cell,
                      const Json *earlier)
{
    const char *name = metric ? metric : TIMINGS_WALL_TIME;
    if (json_object_size(strips) == MOST_PLOTTED || json_object_get(strips, name) ||
        !value_of(own, metric))
        return;
    Json *values = json_pack("[O]", value_of(own, metric));
    size_t timed = 0;
    for (size_t i = 1; i < MIN(cell->past_results.len, STRIP_RUNS); i++) {
        bool has = timed < cell->timed.len &&
                   cell->timed.items[timed].run == cell->past_results.items[i].run;
        Json *value = has ? comparable_value(json_array_get(earlier, timed++), own, metric) : NULL;
        json_array_insert(values, 0, value ? value : json_null());
    }
    json_object_set_new(strips, name, values);
}

Json *nights_strip(const CellResult *result, const CellSeries *cell)
{
    g_autoptr(Json) own = reference_metrics(result);
    json_object_set_new(own, "seconds", json_real(result->seconds));
    Json *metrics = json_object_get(own, "metrics"), *item;
    if (cell->timed.len == 0 || (!metrics && !result->baseline))
        return NULL;
    g_autoptr(Json) earlier = read_earlier(result, cell), strips = json_object();
    size_t index;
    const char *name;
    json_array_foreach (result->baseline ? result->baseline->timings : NULL, index, item) {
        name = json_get_text(item, "metric");
        if (timing_has_changed(item))
            add_strip(strips, own, g_str_equal(name, TIMINGS_WALL_TIME) ? NULL : name, cell,
                      earlier);
    }
    json_object_foreach (metrics, name, item)
        add_strip(strips, own, name, cell, earlier);
    return json_object_size(strips) > 0 ? g_steal_pointer(&strips) : NULL;
}
