#include "reports/compare/bisection.h"

#include "reports/compare/timing_table.h"
#include "reports/compare/timings.h"

#include <math.h>

enum {
    FAILURES_IF_STEADY = 3,
    FAILURES_FOR_RATE = 5,
    SPARE_OTHERS = 3,
    MOST_RUNS = 1000,
    AGREEING_PERCENT = 80,
};

/* Failures */

static bool test_passes(const CellResult *result, const char *name)
{
    bool seen = false;
    FOR_EACH (test, result->results) {
        if (g_str_equal(test->name, name) && test->verdict != VERDICT_PASS)
            return false;
        seen |= g_str_equal(test->name, name);
    }
    return seen;
}

/* In a program that was red already, only its tests tell a new failure from the old. */
static bool passes_a_failed_test(const CellResult *recorded, const CellResult *attempt)
{
    if (recorded->cause != CAUSE_EXIT && recorded->cause != CAUSE_OUTPUT)
        return false;
    FOR_EACH (test, recorded->results)
        if (test->verdict == VERDICT_FAIL && !test->known && test_passes(attempt, test->name))
            return true;
    return false;
}

static bool test_fails(const CellResult *result, const char *name)
{
    FOR_EACH (test, result->results)
        if (test->verdict == VERDICT_FAIL && g_str_equal(test->name, name))
            return true;
    return false;
}

static bool has_known_test(const CellResult *result)
{
    FOR_EACH (test, result->results)
        if (test->known)
            return true;
    return false;
}

/* The signature depends on which tests a commit's suite knows to fail. So then only tests count. */
static bool fails_alike(const CellResult *recorded, const CellResult *attempt)
{
    if (!g_strcmp0(attempt->signature, recorded->signature))
        return true;
    if ((recorded->cause != CAUSE_EXIT && recorded->cause != CAUSE_OUTPUT) ||
        !(has_known_test(recorded) || has_known_test(attempt)))
        return false;
    bool any = false;
    FOR_EACH (test, recorded->results) {
        if (test->verdict != VERDICT_FAIL || test->known)
            continue;
        if (!test_fails(attempt, test->name))
            return false;
        any = true;
    }
    return any;
}

void bisection_count(const CellResult *recorded, const CellResult *result, RunCounts *counts)
{
    unsigned passes = 0, sought = 0, expected = 0, others = 0;
    for (size_t i = 0; i <= result->history.len; i++) {
        const CellResult *attempt = i == 0 ? result : &result->history.items[i - 1];
        bool is_absent = passes_a_failed_test(recorded, attempt);
        if (attempt->verdict == VERDICT_PASS || attempt->verdict == VERDICT_XPASS)
            passes++;
        else if (!is_absent && fails_alike(recorded, attempt))
            sought++;
        else if (is_absent || attempt->verdict == VERDICT_XFAIL)
            expected++;
        else
            others++;
    }
    /* Only one pass is kept, and only so many failures. The rest are taken to be like those. */
    const FailureRate *rate = result->failure_rate;
    unsigned kept = sought + expected + others;
    double scale = rate && kept > 0 ? fmax(1, (double)rate->failed / kept) : 1;
    counts->failures += (unsigned)lround(sought * scale);
    counts->others += (unsigned)lround(others * scale);
    counts->passes += (rate ? (unsigned)(rate->runs - rate->failed) : passes) +
                      (unsigned)lround(expected * scale);
}

Mark bisection_mark_failure(RunCounts counts, unsigned passes_needed)
{
    if (counts.failures > 0)
        return MARK_BAD;
    if (counts.passes >= passes_needed)
        return MARK_GOOD;
    /* A commit that can pass is not given up for another flaky fault. */
    return counts.others > (counts.passes > 0 ? counts.passes + SPARE_OTHERS : 0) ? MARK_SKIP
                                                                                  : MARK_OPEN;
}

/* The rate is itself uncertain, so each further pass has its chance by Laplace's rule. */
unsigned bisection_passes_needed(RunCounts at_bad, double risk)
{
    unsigned passes = 0;
    for (double chance = 1; chance >= risk && passes < MOST_RUNS; passes++)
        chance *= (at_bad.passes + passes + 1.0) / (at_bad.failures + at_bad.passes + passes + 2.0);
    return passes;
}

unsigned bisection_next_at_bad_end(RunCounts counts, bool was_flaky, unsigned most_passes)
{
    unsigned runs = counts.failures + counts.passes + counts.others;
    unsigned wanted = was_flaky || counts.passes > 0 ? FAILURES_FOR_RATE : FAILURES_IF_STEADY;
    unsigned most = counts.failures > 0 ? MAX(MOST_RUNS, most_passes) : most_passes;
    bool only_others = runs > 0 && counts.others == runs;
    if (counts.failures >= wanted || runs >= most || only_others)
        return 0;
    return MIN(MAX(runs, FAILURES_IF_STEADY), most - runs);
}

/* Slowdowns */

void slowdown_clear(Slowdown *slowdown)
{
    g_free(slowdown->metric);
    g_free(slowdown->unit);
}

static bool was_flagged(const CellResult *recorded, const Json *row)
{
    size_t index;
    Json *then;
    json_array_foreach (recorded->baseline ? recorded->baseline->timings : NULL, index, then)
        if (g_str_equal(json_get_text(then, "status"), "slower") &&
            g_str_equal(json_get_text(then, "metric"), json_get_text(row, "metric")))
            return true;
    return false;
}

static bool goes_before(const CellResult *recorded, const Json *row, const Json *other)
{
    bool flagged = was_flagged(recorded, row);
    return flagged != was_flagged(recorded, other)
               ? flagged
               : fabs(json_get_number(row, "change")) > fabs(json_get_number(other, "change"));
}

bool bisection_find_slowdown(const CellResult *recorded, const CellResult *good,
                             const CellResult *bad, const Sensitivity *sensitivity,
                             Slowdown *slowdown)
{
    g_autoptr(TimingTable) table = timing_table_new();
    g_autoptr(Json) comparison = json_object();
    timing_table_add(table, good, bad);
    timing_table_judge(table, sensitivity, comparison);
    size_t index;
    Json *row, *worst = NULL;
    json_array_foreach (json_object_get(comparison, "slowdowns"), index, row)
        if (!worst || goes_before(recorded, row, worst))
            worst = row;
    if (worst)
        *slowdown = (Slowdown){ g_strdup(json_get_text(worst, "metric")),
                                g_strdup(json_get_text(worst, "unit")),
                                json_get_number(worst, "old"), json_get_number(worst, "new") };
    return worst != NULL;
}

void bisection_add_samples(const Slowdown *slowdown, const CellResult *result, GArray *samples)
{
    bool is_wall_time = g_str_equal(slowdown->metric, TIMINGS_WALL_TIME);
    g_autoptr(GArray) own = timing_samples(result, is_wall_time ? NULL : slowdown->metric);
    if (is_wall_time || json_is_number(json_object_get(result->metrics, slowdown->metric)))
        g_array_append_vals(samples, own->data, own->len);
}

Mark bisection_mark_timing(const Slowdown *slowdown, const GArray *samples, unsigned least,
                           unsigned most)
{
    guint slow = 0, count = samples->len;
    for (guint i = 0; i < count; i++) {
        double sample = g_array_index(samples, double, i);
        slow += fabs(sample - slowdown->bad) < fabs(sample - slowdown->good);
    }
    bool agree = 100 * MAX(slow, count - slow) >= AGREEING_PERCENT * count;
    if (count < least || (!agree && count < most))
        return MARK_OPEN;
    return 2 * slow > count ? MARK_BAD : MARK_GOOD;
}
