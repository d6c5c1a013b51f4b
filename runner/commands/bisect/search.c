#include "runner/commands/bisect/search.h"

#include "base/clock.h"
#include "base/strv.h"
#include "base/text.h"
#include "reports/compare/statistics.h"
#include "reports/compare/timings.h"

enum {
    MOST_PASSES_IF_STEADY = 48,
    MOST_PASSES_IF_FLAKY = 192,
    USUAL_SAMPLES = 10,
    BATCHES_IF_UNCLEAR = 3,
    MOST_ROUNDS = 20,
};

/* The chances of taking a bad commit for a good one. A mistake on the way only costs time, since
 * the commits before the answer are tested again with the smaller chance. */
static const double risk_on_the_way = 0.02, risk_at_the_end = 0.001;

#define SEARCH_ERROR G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED

/* Commits */

static void commit_free(void *data)
{
    Commit *commit = data;
    g_array_unref(commit->samples);
    g_free(commit->hash);
    g_free(commit->title);
    g_free(commit->other);
    g_free(commit);
}

const char *commit_verdict(const Commit *commit)
{
    return commit->mark == MARK_GOOD ? "good" : commit->mark == MARK_BAD ? "bad" : "skipped";
}

double commit_median(const Commit *commit)
{
    return statistics_median((double *)(void *)commit->samples->data, commit->samples->len);
}

void bisect_search_clear(BisectSearch *search)
{
    g_clear_pointer(&search->commits, g_ptr_array_unref);
    g_clear_pointer(&search->candidates, g_ptr_array_unref);
    g_clear_pointer(&search->parents, g_ptr_array_unref);
    slowdown_clear(&search->slowdown);
}

static Commit *find_commit(const BisectSearch *search, const char *hash)
{
    for (guint i = 0; i < search->commits->len; i++)
        if (g_str_equal(((const Commit *)search->commits->pdata[i])->hash, hash))
            return search->commits->pdata[i];
    return NULL;
}

static Commit *commit_for(BisectSearch *search, const char *hash)
{
    Commit *commit = find_commit(search, hash);
    if (commit)
        return commit;
    g_autofree char *subject = git_text(search->tree->git, search->tree->top,
                                        WORDS("log", "-1", "--format=%s", hash, "--"), NULL);
    g_autofree char *line = text_one_line(text_or_empty(subject));
    commit = g_new(Commit, 1);
    *commit = (Commit){ g_strdup(hash), g_strdup_printf("%.*s %s", COMMIT_DIGITS, hash, line),
                        .samples = g_array_new(FALSE, FALSE, sizeof(double)) };
    g_ptr_array_add(search->commits, commit);
    return commit;
}

RunCounts bisect_search_at_bad(const BisectSearch *search)
{
    RunCounts sum = { 0 };
    for (guint i = 0; i < search->commits->len; i++) {
        RunCounts counts = ((const Commit *)search->commits->pdata[i])->counts;
        sum.failures += counts.failures;
        sum.passes += counts.failures > 0 ? counts.passes : 0;
    }
    return sum;
}

char *bisect_search_describe(const BisectSearch *search, const Commit *commit)
{
    RunCounts counts = commit->counts;
    unsigned runs = counts.failures + counts.passes + counts.others;
    if (commit->mark == MARK_SKIP)
        return g_strdup(commit->other);
    if (!search->signature) {
        g_autofree char *text = g_strdup_printf(
            "%s is %.4g%s%s in %u runs", search->slowdown.metric, commit_median(commit),
            *search->slowdown.unit ? " " : "", search->slowdown.unit, commit->samples->len);
        return text_one_line(text);
    }
    return g_strdup_printf("%s in %u of %u run%s", counts.failures > 0 ? "fails" : "passes",
                           counts.failures > 0 ? counts.failures : counts.passes, runs,
                           text_plural(runs));
}

static void announce(const BisectSearch *search, const Commit *commit, double began)
{
    g_autofree char *what = bisect_search_describe(search, commit);
    g_autofree char *time = text_duration(clock_seconds() - began);
    g_message("  %s: %s (%s)", commit_verdict(commit), what, time);
}

/* Judging one commit */

static void note_other(const BisectSearch *search, Commit *commit, const CellResult *result)
{
    const char *how = result->cause == CAUSE_BUILD      ? "does not build"
                      : result->verdict == VERDICT_FAIL ? "fails in another way"
                      : result->verdict == VERDICT_PASS ? "does not report that timing"
                                                        : "cannot be judged";
    /* The work tree will be gone, so its files are named from its top. */
    g_autofree char *top = g_strconcat(search->tree->top, "/", NULL);
    g_auto(GStrv) pieces = g_strsplit(text_or_empty(result->message), top, -1);
    g_autofree char *joined = g_strjoinv(NULL, pieces);
    g_autofree char *message = text_one_line(joined);
    g_free(commit->other);
    commit->other = g_strconcat(how, *message ? ": " : NULL, message, NULL);
}

static void take_result(const BisectSearch *search, Commit *commit, const CellResult *result)
{
    guint before = commit->samples->len;
    note_other(search, commit, result);
    if (search->signature)
        bisection_count(search->recorded->result, result, &commit->counts);
    else if (timings_are_valid(result))
        bisection_add_samples(&search->slowdown, result, commit->samples);
    if (!search->signature && commit->samples->len == before)
        commit->counts.others++;
}

static bool run_more(BisectSearch *search, Commit *commit, unsigned repeats, bool until_failure,
                     GError **error)
{
    g_autoptr(CellResult) result =
        commit_runs_run(search->runs, commit->hash, repeats, until_failure, error);
    if (result)
        take_result(search, commit, result);
    return result != NULL;
}

static bool seeks_build_failure(const BisectSearch *search)
{
    return search->recorded->result->cause == CAUSE_BUILD;
}

static unsigned passes_needed(const BisectSearch *search, bool is_last)
{
    RunCounts at_bad = bisect_search_at_bad(search);
    bool is_steady = at_bad.passes == 0 && !search->recorded->is_flaky;
    unsigned needed =
        seeks_build_failure(search) || (is_steady && !is_last)
            ? 1
            : bisection_passes_needed(at_bad, is_last ? risk_at_the_end : risk_on_the_way);
    return MAX(needed, search->repeats);
}

static unsigned samples_per_batch(const BisectSearch *search)
{
    size_t timings = 1 + json_object_size(search->recorded->result->metrics);
    return MAX(search->repeats ? search->repeats : USUAL_SAMPLES,
               slowdown_samples_needed(timings, &search->sensitivity));
}

/* Sets the mark by the runs so far, and returns how many more it needs. */
static unsigned weigh(const BisectSearch *search, Commit *commit, bool is_last)
{
    if (search->signature) {
        unsigned needed = passes_needed(search, is_last);
        commit->mark = bisection_mark_failure(commit->counts, needed);
        return commit->mark == MARK_OPEN ? needed - commit->counts.passes : 0;
    }
    unsigned batch = samples_per_batch(search);
    commit->mark =
        commit->counts.others > 0
            ? MARK_SKIP
            : bisection_mark_timing(&search->slowdown, commit->samples, is_last ? 2 * batch : batch,
                                    BATCHES_IF_UNCLEAR * batch);
    return commit->mark == MARK_OPEN ? batch : 0;
}

/* `heading` is shown if anything has to be run. */
static bool judge(BisectSearch *search, Commit *commit, bool is_last, const char *heading,
                  GError **error)
{
    double began = clock_seconds();
    if (weigh(search, commit, is_last) == 0)
        return true;
    g_message("%s: %s", heading, commit->title);
    for (unsigned repeats; (repeats = weigh(search, commit, is_last)) > 0;)
        if (!run_more(search, commit, repeats, true, error))
            return false;
    announce(search, commit, began);
    return true;
}

/* The two ends */

static bool refuse_end(const BisectSearch *search, const Commit *end, const char *advice,
                       GError **error)
{
    g_autofree char *what = bisect_search_describe(search, end);
    g_set_error(error, SEARCH_ERROR, "at the %s end, %.*s, the cell %s%s\nrankgrid: %s",
                end == search->good ? "good" : "bad", COMMIT_DIGITS, end->hash,
                end->mark == MARK_BAD && search->signature ? "already " : "", what, advice);
    return false;
}

static bool check_good_end(const BisectSearch *search, GError **error)
{
    return search->good->mark == MARK_GOOD ||
           refuse_end(search, search->good,
                      search->good->mark == MARK_SKIP
                          ? "name another commit with --good"
                          : "name an older commit with --good. Or the cause is in no commit: a "
                            "library, or a program that the suite does not build",
                      error);
}

static bool check_failure_at_ends(BisectSearch *search, GError **error)
{
    Commit *bad = search->bad;
    bool was_flaky = search->recorded->is_flaky;
    unsigned most = MAX(search->repeats, was_flaky ? MOST_PASSES_IF_FLAKY : MOST_PASSES_IF_STEADY);
    double began = clock_seconds();
    g_message("the bad end: %s", bad->title);
    for (unsigned repeats; (repeats = bisection_next_at_bad_end(bad->counts, was_flaky, most));) {
        if (bad->counts.passes > 0)
            g_message("  %u of %u runs failed; running %u more", bad->counts.failures,
                      bad->counts.failures + bad->counts.passes + bad->counts.others, repeats);
        if (!run_more(search, bad, seeks_build_failure(search) ? 1 : repeats, false, error))
            return false;
        if (seeks_build_failure(search))
            break;
    }
    bad->mark = bad->counts.failures > 0 ? MARK_BAD
                : bad->counts.passes > 0 ? MARK_GOOD
                                         : MARK_SKIP;
    if (bad->mark != MARK_BAD)
        return refuse_end(search, bad,
                          bad->mark == MARK_GOOD
                              ? "`rankgrid repro` shows what differs from the run, and --repeat "
                                "tries a rare failure more often"
                              : "`rankgrid repro` shows what differs from the run, and --out keeps "
                                "the logs",
                          error);
    announce(search, bad, began);
    return judge(search, search->good, false, "the good end", error) &&
           check_good_end(search, error);
}

static CellResult *time_end(BisectSearch *search, Commit *end, GError **error)
{
    g_message("the %s end: %s", end == search->good ? "good" : "bad", end->title);
    g_autoptr(CellResult) result =
        commit_runs_run(search->runs, end->hash, samples_per_batch(search), true, error);
    if (!result || timings_are_valid(result))
        return g_steal_pointer(&result);
    end->mark = MARK_SKIP;
    note_other(search, end, result);
    refuse_end(search, end, "it must pass at both ends for its timings to be compared", error);
    return NULL;
}

static bool check_slowdown_at_ends(BisectSearch *search, GError **error)
{
    g_autoptr(CellResult) bad = time_end(search, search->bad, error);
    g_autoptr(CellResult) good = bad ? time_end(search, search->good, error) : NULL;
    if (!good)
        return false;
    if (!bisection_find_slowdown(search->recorded->result, good, bad, &search->sensitivity,
                                 &search->slowdown)) {
        g_set_error(error, SEARCH_ERROR,
                    "the cell passes at both ends, and %u runs at each show no slowdown; --repeat, "
                    "--min-effect and --floor can bring out a smaller one",
                    samples_per_batch(search));
        return false;
    }
    take_result(search, search->good, good);
    take_result(search, search->bad, bad);
    search->good->mark = MARK_GOOD;
    search->bad->mark = MARK_BAD;
    g_autofree char *before = bisect_search_describe(search, search->good);
    g_message("  good: %s, and %.4g at the bad end", before, search->slowdown.bad);
    return true;
}

/* Git's bisection */

/* The commits that are left, oldest first, and their parents with a '-' before them. */
static GStrv list_left(const BisectSearch *search, GError **error)
{
    return git_list(search->tree->git, search->tree->top,
                    WORDS("rev-list", "--topo-order", "--reverse", "--boundary", "refs/bisect/bad",
                          "--not", "--glob=refs/bisect/good-*"),
                    '\n', error);
}

static unsigned count_untested(const BisectSearch *search, char **left, GHashTable *marked)
{
    unsigned count = 0;
    for (; *left; left++)
        count += **left != '-' && !g_hash_table_contains(marked, find_commit(search, *left));
    return count;
}

static void take_left(BisectSearch *search, char **left)
{
    g_ptr_array_set_size(search->candidates, 0);
    g_ptr_array_set_size(search->parents, 0);
    for (; *left; left++)
        g_ptr_array_add(**left == '-' ? search->parents : search->candidates,
                        commit_for(search, *left + (**left == '-')));
}

static bool narrow_down(BisectSearch *search, Commit *bad, GError **error)
{
    static const char *const terms[] = {
        [MARK_GOOD] = "good", [MARK_BAD] = "bad", [MARK_SKIP] = "skip"
    };
    const Git *git = search->tree->git;
    const char *top = search->tree->top;
    g_autoptr(GHashTable) marked = g_hash_table_new(NULL, NULL);
    g_hash_table_add(marked, bad);
    /* Git also fails when it has no commit to offer, so its word counts only while some are left.
     */
    g_autoptr(GError) refusal = NULL;
    git_do(git, top, WORDS("bisect", "start", "--no-checkout", bad->hash, search->good->hash, "--"),
           &refusal);
    for (;;) {
        g_auto(GStrv) left = list_left(search, refusal ? NULL : error);
        unsigned count = left ? count_untested(search, left, marked) : 0;
        if (left && count == 0) {
            take_left(search, left);
            return true;
        }
        if (refusal)
            g_propagate_error(error, g_steal_pointer(&refusal));
        g_autofree char *hash =
            *error ? NULL : git_text(git, top, WORDS("rev-parse", "BISECT_HEAD"), error);
        if (!hash)
            return false;
        Commit *commit = commit_for(search, hash);
        unsigned steps = g_bit_storage(count);
        g_autofree char *heading = g_strdup_printf("%u commit%s left, about %u step%s", count,
                                                   text_plural(count), steps, text_plural(steps));
        if (!judge(search, commit, false, heading, error))
            return false;
        g_hash_table_add(marked, commit);
        git_do(git, top, WORDS("bisect", terms[commit->mark], hash), &refusal);
    }
}

/* Sets `*bad` to the commit to begin again from, or to NULL if the answer stands. */
static bool confirm(BisectSearch *search, Commit **bad, GError **error)
{
    if (search->candidates->len == 0) {
        g_set_error(error, SEARCH_ERROR,
                    "the cell is bad at a commit from which the good end descends, so it was "
                    "mended in between, or is flaky; name an older commit with --good");
        return false;
    }
    *bad = NULL;
    for (guint i = 0; i < search->parents->len && !*bad; i++) {
        Commit *parent = search->parents->pdata[i];
        if (!judge(search, parent, true, "making sure", error))
            return false;
        if (parent->mark == MARK_BAD)
            *bad = parent;
    }
    if (*bad)
        return *bad != search->good || check_good_end(search, error);
    /* A busy machine can make a good commit look slow. */
    Commit *last = search->candidates->pdata[search->candidates->len - 1];
    if (!judge(search, last, true, "making sure", error))
        return false;
    *bad = last->mark == MARK_BAD ? NULL : search->bad;
    return *bad != last ||
           refuse_end(search, last, "the timings are too unsteady; try on a quieter machine",
                      error);
}

bool bisect_search_run(BisectSearch *search, const char *good, const char *bad, GError **error)
{
    search->commits = g_ptr_array_new_with_free_func(commit_free);
    search->candidates = g_ptr_array_new();
    search->parents = g_ptr_array_new();
    search->bad = commit_for(search, bad);
    search->good = commit_for(search, good);
    if (!(search->signature ? check_failure_at_ends : check_slowdown_at_ends)(search, error))
        return false;
    Commit *from = search->bad;
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        if (!narrow_down(search, from, error) || !confirm(search, &from, error))
            return false;
        if (!from)
            return true;
        g_message("an earlier step was misled by chance, so the search begins again");
    }
    g_set_error(error, SEARCH_ERROR, "the runs keep contradicting each other; raise --repeat");
    return false;
}
