#include "results/past.h"

#include "base/text.h"

#include <string.h>

enum { MOST_NAMED = 3 };

static const char letters[VERDICT_COUNT] = {
    [VERDICT_PASS] = 'p',  [VERDICT_FAIL] = 'F',  [VERDICT_ERROR] = 'E', [VERDICT_SKIP] = 's',
    [VERDICT_XFAIL] = 'x', [VERDICT_XPASS] = 'X', [VERDICT_FLAKY] = 'f', [VERDICT_NOT_RUN] = '-',
};

char past_letter(Verdict verdict)
{
    return letters[verdict];
}

Verdict past_letter_verdict(char letter)
{
    const char *found = memchr(letters, letter, sizeof letters);
    return found                          ? (Verdict)(found - letters)
           : letter == PAST_LETTER_SLOWER ? VERDICT_FAIL
                                          : VERDICT_NOT_RUN;
}

bool past_is_letter(char letter)
{
    return letter == PAST_LETTER_SLOWER || memchr(letters, letter, sizeof letters);
}

const char *past_kind_word(PastKind kind)
{
    static const char *const words[] = { [PAST_NEW] = "new",
                                         [PAST_FAILING] = "still failing",
                                         [PAST_FLAKY] = "flaky",
                                         [PAST_FIXED] = "fixed" };
    return words[kind];
}

const Past *past_of_test(const CellResult *result, const char *name)
{
    if (result->past)
        FOR_EACH (test, result->past->tests)
            if (g_str_equal(test->name, name))
                return test->past;
    return NULL;
}

size_t past_strip_length(const Past *past)
{
    return past ? strlen(past->verdicts) : 0;
}

PastSquare past_strip_at(const CellResult *result, const Past *past, size_t index)
{
    const Texts *commits = &result->past->commits, *days = &result->past->days;
    char letter = past->verdicts[index];
    return (PastSquare){ past_letter_verdict(letter), letter == PAST_LETTER_SLOWER,
                         index < commits->len ? text_or_empty(commits->items[index]) : "",
                         index < days->len ? text_or_empty(days->items[index]) : "" };
}

/* The sentence */

static bool same_commit(const PastRun *one, const PastRun *other)
{
    return one && other && g_strcmp0(one->commit, other->commit) == 0 && one->dirty == other->dirty;
}

static bool read_alike(const PastRun *one, const PastRun *other)
{
    return same_commit(one, other) &&
           strncmp(one->started, other->started, strlen("2027-01-31")) == 0;
}

/* `at` leads to a commit and `on` to a day. It takes whichever tells the run from `other`, which
 * the sentence names too, or is NULL. */
static void append_run(GString *text, const char *at, const char *on, const PastRun *run,
                       const PastRun *other)
{
    if (run->commit && !same_commit(run, other))
        g_string_append_printf(text, "%s commit %.*s%s", at, COMMIT_DIGITS, run->commit,
                               run->dirty ? " with uncommitted changes" : "");
    else
        g_string_append_printf(text, "%s %.10s", on, run->started);
}

static void append_some(GString *text, const char *opening, const Texts *items)
{
    for (size_t i = 0; i < MIN(items->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : opening, text_or_empty(items->items[i]));
    if (items->len > MOST_NAMED)
        g_string_append_printf(text, " and %zu more", items->len - MOST_NAMED);
}

static void append_flakes(GString *text, const Past *past)
{
    if (past->recent_runs <= 1)
        g_string_append(text, "flaky in its first run");
    else
        g_string_append_printf(text, "flaky in %d of the last %d runs", past->flaky_runs,
                               past->recent_runs);
}

static bool is_slower(const Past *past)
{
    /* Named, because a newer GLib's g_str_has_suffix is a macro. */
    const char letter[] = { PAST_LETTER_SLOWER, '\0' };
    return g_str_has_suffix(past->verdicts, letter);
}

/* The history does not name the tests that passed, so one may not have existed then. */
static void append_last_green(GString *text, const char *opening, const Past *past,
                              const PastRun *other)
{
    bool of_test = past->commits.len == 0;
    g_string_append_printf(text, "%s%s", opening,
                           of_test                                    ? "it did not fail"
                           : is_slower(past) && !past->this_way_since ? "it was not slower"
                                                                      : "last passed");
    append_run(text, " at", " on", past->last_green, other);
}

static void append_failing(GString *text, const Past *past)
{
    const PastRun *since = past->red_since, *way = past->this_way_since;
    g_string_append(text, is_slower(past) && !way ? "slower" : "failing");
    if (since && read_alike(since, past->last_green))
        since = NULL;
    if (since)
        append_run(text, " since", " since", since, past->last_green);
    g_string_append_printf(text, since ? " (%d runs)" : " for %d runs", past->red_runs);
    if (way && read_alike(way, past->red_since))
        g_string_append(text, ", at first in another way");
    else if (way)
        append_run(text, ", in this way since", ", in this way since", way, past->red_since);
    if (past->last_green)
        append_last_green(text, "; ", past, since);
    else
        g_string_append(text, "; the history has no pass of it");
}

static void append_new(GString *text, const Past *past)
{
    g_string_append(text, "new");
    if (past->red_runs > 1)
        append_failing(g_string_append(text, ": "), past);
    else if (past->last_green)
        append_last_green(text, ": ", past, NULL);
    else if (past->recent_runs <= 1)
        g_string_append(text, ": the history has no earlier run of it");
}

/* A slowdown may be older than the run that first showed it, so no change is no news. */
static void append_context(GString *text, const Past *past)
{
    if (past->changes.len > 0)
        append_some(text, past->same_code ? "; the code did not change, but " : "; meanwhile ",
                    &past->changes);
    else if (past->same_code && !is_slower(past))
        g_string_append(text, "; neither the code nor a known version changed");
    if (past->flaky_runs > 0)
        append_flakes(g_string_append(text, "; "), past);
}

static void append_new_tests(GString *text, const Past *past)
{
    Texts names = { 0 };
    FOR_EACH (test, past->tests)
        if (test->past && test->past->kind == PAST_NEW)
            texts_add(&names, test->name);
    append_some(text, "; new in it: ", &names);
    texts_clear(&names);
}

/* The test that turned the cell red may have been mended since, or be known now. */
static void append_oldest_test(GString *text, const Past *past)
{
    const Past *oldest = NULL;
    FOR_EACH (test, past->tests)
        if (test->past && test->past->red_since &&
            (!oldest || test->past->red_runs > oldest->red_runs))
            oldest = test->past;
    if (!oldest || oldest->kind != PAST_FAILING || oldest->red_runs >= past->red_runs ||
        read_alike(oldest->red_since, past->red_since))
        return;
    g_string_append(text, "; the tests that fail it now have done so");
    append_run(text, " since", " since", oldest->red_since, past->red_since);
}

char *past_describe(const Past *past)
{
    if (!past || (past->kind == PAST_STEADY && past->flaky_runs == 0))
        return NULL;
    GString *text = g_string_new(NULL);
    switch (past->kind) {
    case PAST_NEW:
        append_new(text, past);
        append_context(text, past);
        break;
    case PAST_FAILING:
        append_failing(text, past);
        append_context(text, past);
        append_oldest_test(text, past);
        append_new_tests(text, past);
        break;
    case PAST_STEADY:
    case PAST_FLAKY:
        append_flakes(text, past);
        append_new_tests(text, past);
        break;
    case PAST_FIXED:
        g_string_append_printf(text, "fixed: it had failed in %d run%s", past->red_runs,
                               text_plural((unsigned)past->red_runs));
        if (past->red_since)
            append_run(text, " since", " since", past->red_since, NULL);
        break;
    }
    return g_string_free(text, FALSE);
}

/* `bisect` looks for the commit from which all of a cell's failing tests fail. */
static const Past *newest_failure(const Past *past)
{
    const Past *newest = past;
    FOR_EACH (test, past->tests)
        if (test->past && test->past->red_since && test->past->kind != PAST_FLAKY &&
            test->past->red_runs < newest->red_runs)
            newest = test->past;
    return newest;
}

const char *past_good_commit(const Past *past)
{
    if (!past || (past->kind != PAST_NEW && past->kind != PAST_FAILING))
        return NULL;
    const Past *newest = newest_failure(past);
    const PastRun *before = newest->last_green, *bad = newest->red_since;
    /* A test that did not fail may not have existed. */
    const PastRun *good = past->last_green ? past->last_green : before;
    if (!before || !bad || !bad->commit || good->dirty || bad->dirty ||
        g_strcmp0(before->commit, bad->commit) == 0 ||
        (past->this_way_since && !g_str_equal(past->this_way_since->started, bad->started)))
        return NULL;
    return good->commit;
}

/* Of many cells */

typedef struct {
    const Entry *first;
    guint cells;
} Sentence;

static int compare_sentences(const void *one, const void *other)
{
    const Sentence *a = one, *b = other;
    if (a->first->past_kind != b->first->past_kind)
        return (int)a->first->past_kind - (int)b->first->past_kind;
    return a->cells != b->cells ? (a->cells < b->cells) - (a->cells > b->cells)
                                : strcmp(a->first->past, b->first->past);
}

Texts past_describe_cells(const GPtrArray *entries, guint most)
{
    g_autoptr(GArray) sentences = g_array_new(FALSE, FALSE, sizeof(Sentence));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    guint left = 0;
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        if (!entry->past)
            continue;
        if (!g_hash_table_contains(places, entry->past)) {
            g_hash_table_insert(places, (char *)entry->past, GUINT_TO_POINTER(sentences->len));
            g_array_append_vals(sentences, &(Sentence){ entry }, 1);
        }
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, entry->past));
        g_array_index(sentences, Sentence, place).cells++;
        left++;
    }
    g_array_sort(sentences, compare_sentences);
    Texts lines = { 0 };
    for (guint i = 0; i < MIN(sentences->len, most); i++) {
        const Sentence *same = &g_array_index(sentences, Sentence, i);
        if (same->cells == entries->len)
            texts_add(&lines, same->first->past);
        else
            texts_add_printf(&lines, "%u cell%s: %s", same->cells, text_plural(same->cells),
                             same->first->past);
        left -= same->cells;
    }
    if (left > 0)
        texts_add_printf(&lines, "%u more cell%s with another past", left, text_plural(left));
    return lines;
}

char *past_count_kinds(const Results *results)
{
    guint counts[PAST_FIXED + 1] = { 0 };
    for (guint i = 0; i < results->entries->len; i++)
        counts[((const Entry *)results->entries->pdata[i])->past_kind]++;
    GString *text = g_string_new(NULL);
    for (PastKind kind = PAST_NEW; kind <= PAST_FIXED; kind++)
        if (counts[kind] > 0)
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", counts[kind],
                                   past_kind_word(kind));
    return g_string_free(text, text->len == 0);
}
