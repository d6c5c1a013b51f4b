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

/* `at` and `on` lead to a commit, and to the day of a run that has none. */
static void append_run(GString *text, const char *at, const char *on, const PastRun *run)
{
    if (run->commit)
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

/* The history does not name the tests that passed, so one may not have existed then. */
static void append_last_green(GString *text, const char *opening, const Past *past)
{
    bool of_test = past->commits.len == 0;
    g_string_append_printf(text, "%s%s", opening, of_test ? "it did not fail" : "last passed");
    append_run(text, " at", " on", past->last_green);
}

static void append_new(GString *text, const Past *past)
{
    g_string_append(text, "new");
    if (past->last_green)
        append_last_green(text, ": ", past);
    else if (past->recent_runs <= 1)
        g_string_append(text, ": the history has no earlier run of it");
}

static void append_failing(GString *text, const Past *past)
{
    const char slower_letter[] = { PAST_LETTER_SLOWER, '\0' };
    bool slower = g_str_has_suffix(past->verdicts, slower_letter);
    g_string_append(text, slower && !past->this_way_since ? "slower" : "failing");
    if (past->red_since)
        append_run(text, " since", " since", past->red_since);
    g_string_append_printf(text, " (%d runs)", past->red_runs);
    if (past->this_way_since)
        append_run(text, ", in this way since", ", in this way since", past->this_way_since);
    if (past->last_green)
        append_last_green(text, "; ", past);
    else
        g_string_append(text, "; the history has no pass of it");
}

static void append_context(GString *text, const Past *past)
{
    if (past->changes.len > 0)
        append_some(text, past->same_code ? "; the code did not change, but " : "; meanwhile ",
                    &past->changes);
    else if (past->same_code)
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
            append_run(text, " since", " since", past->red_since);
        break;
    }
    return g_string_free(text, FALSE);
}

/* Of many cells */

typedef struct {
    const Entry *first;
    guint cells;
} Told;

static int compare_told(const void *one, const void *other)
{
    const Told *a = one, *b = other;
    if (a->first->past_kind != b->first->past_kind)
        return (int)a->first->past_kind - (int)b->first->past_kind;
    return a->cells != b->cells ? (a->cells < b->cells) - (a->cells > b->cells)
                                : strcmp(a->first->past, b->first->past);
}

Texts past_describe_cells(const GPtrArray *entries, guint most)
{
    g_autoptr(GArray) told = g_array_new(FALSE, FALSE, sizeof(Told));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    guint left = 0;
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        if (!entry->past)
            continue;
        if (!g_hash_table_contains(places, entry->past)) {
            g_hash_table_insert(places, (char *)entry->past, GUINT_TO_POINTER(told->len));
            g_array_append_vals(told, &(Told){ entry }, 1);
        }
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, entry->past));
        g_array_index(told, Told, place).cells++;
        left++;
    }
    g_array_sort(told, compare_told);
    Texts lines = { 0 };
    for (guint i = 0; i < MIN(told->len, most); i++) {
        const Told *same = &g_array_index(told, Told, i);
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
