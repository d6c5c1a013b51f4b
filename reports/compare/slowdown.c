#include "reports/compare/slowdown.h"

#include "matrix/yaml/scalar.h"
#include "reports/compare/statistics.h"

#include <math.h>
#include <string.h>

const Sensitivity sensitivity_default = { .min_effect = 0.05, .floor_seconds = 0.05 };

/* A test's chances under the assumption that nothing has changed. */
typedef struct {
    double least, slower, faster;
} Chances;

bool sensitivity_parse_percent(const char *text, double *fraction)
{
    g_autofree char *digits =
        g_str_has_suffix(text, "%") ? g_strndup(text, strlen(text) - 1) : NULL;
    double percent = 0;
    if (!digits || !scalar_parse_number(digits, &percent) || !isfinite(percent) || percent < 0)
        return false;
    *fraction = percent / 100;
    return true;
}

static double alarm_threshold(const Sensitivity *sensitivity)
{
    return FALSE_ALARM_RATE / MAX(1, sensitivity->shards);
}

static Sorted sorted(const GArray *samples)
{
    return (Sorted){ &g_array_index(samples, double, 0), samples->len };
}

/* Two runs of one program drift apart by a little, and enough samples would prove even that. So
 * the old samples are first moved towards the new by a margin. */
static double p_beyond(const TimingTest *test, double margin, bool upwards)
{
    g_autofree double *moved = g_new(double, test->old->len);
    for (guint i = 0; i < test->old->len; i++)
        moved[i] = g_array_index(test->old, double, i) +
                   (upwards ? margin : -margin) * fabs(test->old_median);
    Sorted old = { moved, test->old->len }, new = sorted(test->new);
    return upwards ? statistics_p_above(old, new) : statistics_p_above(new, old);
}

static Chances measure(TimingTest *test, const Sensitivity *sensitivity)
{
    test->old_median = statistics_median(&g_array_index(test->old, double, 0), test->old->len);
    test->new_median = statistics_median(&g_array_index(test->new, double, 0), test->new->len);
    double difference = test->new_median - test->old_median;
    test->change = difference == 0 ? 0 : difference / fabs(test->old_median);
    double margin = sensitivity->min_effect / 2;
    return (Chances){ statistics_least_p(test->old->len, test->new->len),
                      p_beyond(test, margin, !test->higher_is_better),
                      p_beyond(test, margin, test->higher_is_better) };
}

static Within bound_of(const TimingTest *test, const Sensitivity *sensitivity)
{
    if (test->change == 0 || fabs(test->change) < sensitivity->min_effect)
        return WITHIN_MIN_EFFECT;
    return test->is_wall_time &&
                   fabs(test->new_median - test->old_median) < sensitivity->floor_seconds
               ? WITHIN_FLOOR
               : WITHIN_NOISE;
}

static void bracket(TimingTest *test)
{
    statistics_shift(sorted(test->old), sorted(test->new), &test->least, &test->most);
    test->least = fmin(test->least / fabs(test->old_median), test->change);
    test->most = fmax(test->most / fabs(test->old_median), test->change);
}

static void decide(TimingTest *test, const Chances *chances, guint family,
                   const Sensitivity *sensitivity)
{
    test->within = bound_of(test, sensitivity);
    bool large = test->within == WITHIN_NOISE;
    bool worse = (test->change > 0) != test->higher_is_better;
    double chance = worse ? chances->slower : chances->faster;
    test->looks_slower = large && worse;
    if (large && chance < alarm_threshold(sensitivity)) {
        test->trend = worse ? TREND_SLOWER : TREND_FASTER;
        test->confidence = 1 - chance * MAX(1, sensitivity->shards);
        bracket(test);
    } else {
        bool blind = chances->least * MAX(1, family) >= alarm_threshold(sensitivity);
        test->trend = blind ? TREND_TOO_FEW : TREND_UNCHANGED;
    }
}

void slowdown_judge(TimingTest *tests, size_t count, const Sensitivity *sensitivity)
{
    g_autofree Chances *chances = g_new(Chances, count);
    g_autoptr(GPtrArray) slower = g_ptr_array_new();
    g_autoptr(GPtrArray) faster = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        chances[i] = measure(&tests[i], sensitivity);
        /* A test that can never raise an alarm need not be corrected for. */
        if (chances[i].least < alarm_threshold(sensitivity)) {
            g_ptr_array_add(slower, &chances[i].slower);
            g_ptr_array_add(faster, &chances[i].faster);
        }
    }
    statistics_correct((double **)slower->pdata, slower->len);
    statistics_correct((double **)faster->pdata, faster->len);
    for (size_t i = 0; i < count; i++)
        decide(&tests[i], &chances[i], slower->len, sensitivity);
}

unsigned slowdown_samples_needed(size_t count, const Sensitivity *sensitivity)
{
    unsigned samples = 2;
    while (statistics_least_p(samples, samples) * (double)MAX(1, count) >=
           alarm_threshold(sensitivity))
        samples++;
    return samples;
}
