#include "reports/history/classify.h"

#include "results/past.h"

#include <math.h>

/* More red runs in a row than this are a breakage, however they end. */
enum { LONGEST_FLAKE = 3 };

/* A failure is put down to a known flake only if that would explain it this often. */
static const double least_chance = 0.05;

/* A run that executed the cell. */
typedef struct {
    PastResult seen;
    bool flaky;
} Step;
typedef LIST_OF(Step) Steps;

bool past_result_is_executed(const PastResult *past_result)
{
    Verdict verdict = past_letter_verdict(past_result->letter);
    return verdict != VERDICT_SKIP && verdict != VERDICT_NOT_RUN;
}

Json *past_result_details(const PastResult *past_result)
{
    return past_result->details ? json_loads(past_result->details, 0, NULL) : NULL;
}

void past_free(Past *past)
{
    fields_clear(&past_type, past);
    g_free(past);
}

static bool is_red(const Step *step)
{
    return verdict_is_red(past_letter_verdict(step->seen.letter));
}

static bool is_green(const Step *step)
{
    Verdict verdict = past_letter_verdict(step->seen.letter);
    return verdict == VERDICT_PASS || verdict == VERDICT_FLAKY;
}

static bool same_code(const Step *one, const Step *other)
{
    const RunRecord *a = one->seen.run, *b = other->seen.run;
    return *a->commit && g_str_equal(a->commit, b->commit) && !a->dirty && !b->dirty;
}

static bool same_versions(const Step *one, const Step *other)
{
    return one->seen.versions == other->seen.versions ||
           json_equal(one->seen.versions, other->seen.versions);
}

static bool same_way(const Step *one, const Step *other)
{
    return g_str_equal(one->seen.signature, other->seen.signature);
}

/* `--failed` is a retry of its run, unless the code was mended in between. */
static bool take_as_retry(Step *retry, const Step *first)
{
    if (retry->seen.run->first_at != first->seen.run->first_at || !is_red(first))
        return false;
    if (is_red(retry)) {
        retry->seen.run = first->seen.run;
    } else if (is_green(retry) && same_code(retry, first) && same_versions(retry, first)) {
        retry->flaky = true;
        retry->seen.signature = first->seen.signature;
    } else {
        return false;
    }
    return true;
}

static Steps steps_of(const PastResults *past_results)
{
    Steps steps = { 0 };
    FOR_EACH (seen, *past_results) {
        Step step = { *seen, seen->intermittent || seen->letter == past_letter(VERDICT_FLAKY) };
        if (past_result_is_executed(seen) &&
            !(steps.len > 0 && take_as_retry(&steps.items[steps.len - 1], &step)))
            *LIST_ADD(steps) = step;
    }
    return steps;
}

/* Where the red runs in a row that begin at `from` end. */
static size_t end_of_red(const Steps *steps, size_t from)
{
    while (from < steps->len && is_red(&steps->items[from]))
        from++;
    return from;
}

/* Flakes */

/* A few red runs that went away again, and that no change of a version explains. */
typedef struct {
    size_t from, end;
} Streak;
typedef LIST_OF(Streak) Streaks;

static bool versions_changed(const Steps *steps, size_t newer)
{
    return newer + 1 < steps->len && !same_versions(&steps->items[newer], &steps->items[newer + 1]);
}

static Streaks streaks_of(const Steps *steps)
{
    Streaks streaks = { 0 };
    for (size_t from = 1; from < steps->len; from++) {
        if (!is_green(&steps->items[from - 1]))
            continue;
        size_t end = end_of_red(steps, from);
        if (end > from && end - from <= LONGEST_FLAKE && !versions_changed(steps, from - 1) &&
            !versions_changed(steps, end - 1))
            *LIST_ADD(streaks) = (Streak){ from, end };
    }
    return streaks;
}

static bool passed_with_same_code(const Steps *steps, const Streak *streak)
{
    const Step *newest = &steps->items[streak->from], *oldest = &steps->items[streak->end - 1];
    return same_code(newest, newest - 1) ||
           (streak->end < steps->len && is_green(oldest + 1) && same_code(oldest, oldest + 1));
}

static void mark_flaky(Steps *steps, const Streak *streak)
{
    for (size_t i = streak->from; i < streak->end; i++)
        steps->items[i].flaky = true;
}

static void mark_past_flakes(Steps *steps)
{
    Streaks streaks = streaks_of(steps);
    FOR_EACH (streak, streaks) {
        if (passed_with_same_code(steps, streak))
            mark_flaky(steps, streak);
        const Step *step = &steps->items[streak->from];
        for (const Streak *older = streak + 1; older < streaks.items + streaks.len; older++) {
            const Step *other = &steps->items[older->from];
            if (other->seen.age >= step->seen.age + RECENT_RUNS)
                break;
            if (same_way(step, other)) {
                mark_flaky(steps, streak);
                mark_flaky(steps, older);
            }
        }
    }
    g_free(streaks.items);
}

/* Of the `red` runs that lead. A flaky test can also break, and that must not be played down. */
static bool is_known_flake(const Steps *steps, size_t red)
{
    size_t recent = MIN(steps->len, RECENT_RUNS), alike = 0;
    if (red > LONGEST_FLAKE || versions_changed(steps, red - 1))
        return false;
    for (size_t i = red; i < recent; i++)
        alike += steps->items[i].flaky && same_way(&steps->items[i], &steps->items[0]);
    return alike >= 2 && pow((double)alike / (double)(recent - red), (double)red) >= least_chance;
}

/* The Past */

static PastRun *run_of(const Step *step)
{
    const RunRecord *run = step->seen.run;
    PastRun *copy = g_new(PastRun, 1);
    *copy = (PastRun){ *run->commit ? g_strdup(run->commit) : NULL, g_strdup(run->started),
                       run->dirty };
    return copy;
}

static void fill_changes(Past *past, const Step *before, const Step *after)
{
    past->same_code = same_code(before, after);
    Json *versions = (Json *)after->seen.versions, *unused;
    const char *fact;
    json_object_foreach (versions, fact, unused) {
        const char *old = json_get_text(before->seen.versions, fact);
        const char *new = json_get_text(versions, fact);
        if (*old && !g_str_equal(old, new))
            texts_add_printf(&past->changes, "%s went from %s to %s", fact, old, new);
    }
}

/* A slowdown may take several runs to prove. Returns where those that looked slower end. */
static size_t end_of_suspects(const Steps *steps, size_t red)
{
    g_autoptr(Json) first = past_result_details(&steps->items[red - 1].seen);
    const Json *slower = json_object_get(first, "slower");
    size_t end = red;
    for (size_t i = red; i < steps->len && json_array_size(slower) > 0; i++) {
        if (!is_green(&steps->items[i]))
            continue;
        g_autoptr(Json) details = past_result_details(&steps->items[i].seen);
        bool suspect = false;
        for (size_t j = 0; j < json_array_size(slower); j++)
            suspect |= json_has_text(json_object_get(details, "suspects"),
                                     json_string_value(json_array_get(slower, j)));
        if (!suspect)
            break;
        end = i + 1;
    }
    return end;
}

/* An entry of `known` for one of the failing tests gives the cell another signature. */
static bool only_known_changed(const Step *one, const Step *other)
{
    g_autoptr(Json) a = past_result_details(&one->seen), b = past_result_details(&other->seen);
    Json *tests = json_object_get(a, "tests"), *others = json_object_get(b, "tests"), *letter;
    bool same = json_object_get(a, "all_tests") && json_object_get(b, "all_tests") &&
                json_object_size(tests) == json_object_size(others);
    const char *name;
    json_object_foreach (tests, name, letter)
        same &= json_object_get(others, name) != NULL;
    return same && tests && !json_equal(tests, others);
}

static void fill_red(Past *past, Steps *steps, size_t red)
{
    const Step *now = &steps->items[0];
    if (is_known_flake(steps, red))
        mark_flaky(steps, &(Streak){ 0, red });
    past->kind = now->flaky ? PAST_FLAKY : red == 1 ? PAST_NEW : PAST_FAILING;
    size_t end = end_of_suspects(steps, red);
    past->red_runs = (int)end;
    past->red_since = run_of(now + end - 1);
    size_t alike = 1;
    while (alike < red && (same_way(now + alike - 1, now + alike) ||
                           only_known_changed(now + alike - 1, now + alike)))
        alike++;
    if (alike < red)
        past->this_way_since = run_of(now + alike - 1);
    if (end < steps->len)
        fill_changes(past, now + end, now + end - 1);
}

static void fill_kind(Past *past, Steps *steps)
{
    const Step *now = &steps->items[0];
    size_t red = end_of_red(steps, 0), before = end_of_red(steps, 1);
    if (red > 0) {
        fill_red(past, steps, red);
    } else if (now->flaky) {
        past->kind = PAST_FLAKY;
    } else if (is_green(now) && before > 1 && !now[1].flaky) {
        past->kind = PAST_FIXED;
        past->red_runs = (int)before - 1;
        past->red_since = run_of(now + before - 1);
    }
    for (size_t i = (size_t)MAX(past->red_runs, 1);
         i < steps->len && !is_green(now) && !past->last_green; i++)
        if (is_green(now + i))
            past->last_green = run_of(now + i);
}

static Past *classify(const PastResults *past_results, guint *all_flaky)
{
    Past *past = g_new0(Past, 1);
    size_t shown = MIN(past_results->len, STRIP_RUNS);
    past->verdicts = g_malloc0(shown + 1);
    for (size_t i = 0; i < shown; i++)
        past->verdicts[shown - 1 - i] = past_results->items[i].letter;

    Steps steps = steps_of(past_results);
    mark_past_flakes(&steps);
    if (steps.len > 0 && past_result_is_executed(&past_results->items[0]))
        fill_kind(past, &steps);
    FOR_EACH (step, steps) {
        bool recent = step - steps.items < RECENT_RUNS && step->seen.age <= RECENT_RUNS;
        past->recent_runs += recent;
        past->flaky_runs += recent && step->flaky;
        if (all_flaky)
            *all_flaky += step->flaky;
    }
    g_free(steps.items);
    return past;
}

/* A test that is not listed did not fail, if its program got to its end. */
static char letter_of_test(const PastResult *seen, const Json *details, const char *name)
{
    char listed = *json_get_text(json_object_get(details, "tests"), name);
    if (past_is_letter(listed))
        return listed;
    if (!past_result_is_executed(seen))
        return seen->letter;
    bool ended = is_green(&(Step){ *seen }) || seen->letter == PAST_LETTER_SLOWER ||
                 json_is_true(json_object_get(details, "all_tests"));
    return past_letter(ended ? VERDICT_PASS : VERDICT_NOT_RUN);
}

static void fill_tests(Past *past, const PastResults *of_cell)
{
    g_autoptr(Json) now = past_result_details(&of_cell->items[0]);
    Json *tests = json_object_get(now, "tests"), *unused;
    if (json_object_size(tests) == 0)
        return;
    g_autoptr(Json) details = json_array();
    PastResults of_test = { 0 };
    FOR_EACH (seen, *of_cell) {
        bool again = of_test.len > 0 && seen->details == seen[-1].details;
        Json *own = again ? json_incref(json_array_get(details, of_test.len - 1))
                          : past_result_details(seen);
        json_array_append_new(details, own ? own : json_null());
        *LIST_ADD(of_test) = (PastResult){ seen->run, .age = seen->age, "", seen->versions };
    }
    const char *name;
    json_object_foreach (tests, name, unused) {
        if (*json_get_text(tests, name) == past_letter(VERDICT_XFAIL))
            continue;
        for (size_t i = 0; i < of_test.len; i++) {
            PastResult *seen = &of_test.items[i];
            seen->letter = letter_of_test(&of_cell->items[i], json_array_get(details, i), name);
            seen->intermittent = of_cell->items[i].intermittent && is_red(&(Step){ *seen });
        }
        *LIST_ADD(past->tests) = (PastTest){ g_strdup(name), classify(&of_test, NULL) };
    }
    g_free(of_test.items);
}

Past *classify_past(const PastResults *past_results, guint *all_flaky)
{
    if (all_flaky)
        *all_flaky = 0;
    Past *past = classify(past_results, all_flaky);
    for (size_t i = MIN(past_results->len, STRIP_RUNS); i-- > 0;) {
        const RunRecord *run = past_results->items[i].run;
        texts_add_printf(&past->commits, "%.*s%s", COMMIT_DIGITS, run->commit,
                         run->dirty ? "+" : "");
        texts_add_printf(&past->days, "%.10s", run->started);
    }
    fill_tests(past, past_results);
    return past;
}
