/* The Test Anything Protocol, versions 12 to 14. A subtest counts through its parent's line. */
#include "runner/cell/sub_results/syntaxes.h"

#include <string.h>

typedef struct {
    bool planned, closed; /* closed: the plan came after tests, so no more may follow */
    guint64 plan;
    guint64 points, highest;
    guint64 unbroken;  /* each number up to this one has been seen */
    GHashTable *ahead; /* the other numbers seen */
    bool explaining;   /* what follows is about a failure */
    /* Catch2 and others put a comment above each test, which is not about the failure before. */
    bool after_comment, has_headings;
    char *held;       /* a comment that may yet turn out to be such a heading */
    bool as_meson;    /* it needs no plan, and expects each TODO to fail */
    bool as_automake; /* it expects each TODO to fail, and the tests in order */
} Tap;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* What follows `word` at the start of a line, or NULL. */
static const char *after_word(const char *line, const char *word)
{
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && strchr(" \t", line[length])
               ? skip_blanks(line + length)
               : NULL;
}

/* The first # that is not escaped and is followed by SKIP or TODO, or NULL. */
static const char *find_directive(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '\\' && c[1]) {
            c++;
        } else if (*c == '#' && (c == text || strchr(" \t", c[-1]))) {
            const char *word = skip_blanks(c + 1);
            if (g_ascii_strncasecmp(word, "skip", 4) == 0 ||
                (g_ascii_strncasecmp(word, "todo", 4) == 0 && !g_ascii_isalnum(word[4])))
                return c;
        }
    }
    return NULL;
}

static const char *reason_of(const char *directive)
{
    const char *word = skip_blanks(directive + 1);
    return skip_blanks(word + strcspn(word, " \t"));
}

static void note_number(Tap *tap, Reading *reading, guint64 number)
{
    if (!tap->ahead)
        tap->ahead = g_hash_table_new(NULL, NULL);
    tap->highest = MAX(tap->highest, number);
    if (number == 0)
        reading_object(reading, "has a test numbered 0");
    else if (reading->flaw)
        return;
    else if (number <= tap->unbroken || !g_hash_table_add(tap->ahead, GSIZE_TO_POINTER(number)))
        reading_object(reading, "has test %" G_GUINT64_FORMAT " twice", number);
    while (g_hash_table_remove(tap->ahead, GSIZE_TO_POINTER(tap->unbroken + 1)))
        tap->unbroken++;
}

static void read_point(Tap *tap, Reading *reading, bool ok, const char *rest)
{
    guint64 number = ++tap->points;
    size_t digits = strspn(rest, "0123456789");
    if (digits > 0 && strchr(" \t", rest[digits])) {
        number = g_ascii_strtoull(rest, NULL, 10);
        rest = skip_blanks(rest + digits);
    }
    if (tap->closed)
        reading_object(reading, "has tests on both sides of its plan");
    if (tap->as_automake && number != tap->points)
        reading_object(reading, "has test %" G_GUINT64_FORMAT " out of order", number);
    note_number(tap, reading, number);
    rest = after_word(rest, "-") ? after_word(rest, "-") : rest;
    const char *directive = find_directive(rest);
    bool todo = directive && g_ascii_tolower(*skip_blanks(directive + 1)) == 't';
    /* Harnesses take "not ok ... # SKIP" for a failure. */
    Verdict verdict = !ok ? (todo ? VERDICT_SKIP : VERDICT_FAIL)
                          : (directive && !todo ? VERDICT_SKIP : VERDICT_PASS);
    if (todo && (tap->as_meson || tap->as_automake))
        verdict = ok ? VERDICT_FAIL : VERDICT_PASS;
    size_t length = directive ? (size_t)(directive - rest) : strlen(rest);
    g_autofree char *name =
        length > 0 ? g_strndup(rest, length) : g_strdup_printf("test %" G_GUINT64_FORMAT, number);
    const char *message = !directive ? NULL : todo ? directive + 1 : reason_of(directive);
    reading_add(reading, verdict, name, message);
    tap->explaining = verdict == VERDICT_FAIL;
}

static void read_plan(Tap *tap, Reading *reading, const char *count)
{
    const char *rest = skip_blanks(count + strspn(count, "0123456789"));
    if (!g_ascii_isdigit(*count) || (*rest && *rest != '#'))
        return;
    if (tap->planned)
        reading_object(reading, "has two plans");
    reading->recognised = tap->planned = true;
    tap->closed = tap->points > 0;
    tap->plan = g_ascii_strtoull(count, NULL, 10);
    if (tap->plan == 0)
        reading_add(reading, VERDICT_SKIP, "all tests",
                    find_directive(rest) ? reason_of(find_directive(rest)) : rest + (*rest == '#'));
}

static bool is_point(const char *text)
{
    return after_word(text, "ok") || after_word(text, "not ok");
}

static bool is_explanation(const char *line)
{
    const char *text = skip_blanks(line);
    bool begins_subtest =
        g_str_has_prefix(text, "# Subtest") || g_str_has_prefix(text, "1..") || is_point(text);
    return (*line == '#' || text > line) && !g_str_equal(text, "...") && !begins_subtest;
}

static void add_explanation(Reading *reading, const char *words)
{
    reading_explain(reading, words);
    reading_detail(reading, words);
}

static void explain(Tap *tap, Reading *reading, const char *line)
{
    const char *text = skip_blanks(line), *words = skip_blanks(text + (*text == '#'));
    if (tap->has_headings && *line == '#' && words <= line + strlen("# "))
        tap->held = g_strdup(words);
    else if (!g_str_equal(text, "---"))
        add_explanation(reading, words);
}

static void read_line(void *state, Reading *reading, const char *line)
{
    static const char bail_out[] = "Bail out!";
    Tap *tap = state;
    const char *text = skip_blanks(line);
    g_autofree char *held = g_steal_pointer(&tap->held);
    if (held && !is_point(line))
        add_explanation(reading, held);
    if (tap->points == 0)
        tap->has_headings = tap->after_comment;
    tap->after_comment = *line == '#';
    tap->explaining &= is_explanation(line);
    if (after_word(line, "ok")) {
        read_point(tap, reading, true, after_word(line, "ok"));
    } else if (after_word(line, "not ok")) {
        read_point(tap, reading, false, after_word(line, "not ok"));
    } else if (g_str_has_prefix(line, "1..")) {
        read_plan(tap, reading, line + strlen("1.."));
    } else if (g_ascii_strncasecmp(text, bail_out, strlen(bail_out)) == 0) {
        reading->recognised = true;
        reading_object(reading, "says: %s", text);
    } else if (tap->explaining) {
        explain(tap, reading, line);
    }
}

static void finish(void *state, Reading *reading)
{
    Tap *tap = state;
    if (tap->held)
        add_explanation(reading, tap->held);
    g_free(tap->held);
    if (tap->as_meson && !tap->planned)
        tap->plan = tap->points;
    else if (reading->recognised && !tap->planned)
        reading_object(reading, "has no plan (1..N), so it may have been cut short");
    if (tap->points != tap->plan)
        reading_object(reading, "plans %" G_GUINT64_FORMAT " tests, but has %" G_GUINT64_FORMAT,
                       tap->plan, tap->points);
    if (tap->highest > tap->plan)
        reading_object(reading, "has test %" G_GUINT64_FORMAT ", which is beyond its plan",
                       tap->highest);
    g_clear_pointer(&tap->ahead, g_hash_table_unref);
    reading_number_namesakes(reading);
}

static void read_meson_line(void *state, Reading *reading, const char *line)
{
    ((Tap *)state)->as_meson = true;
    read_line(state, reading, line);
}

static void read_automake_line(void *state, Reading *reading, const char *line)
{
    ((Tap *)state)->as_automake = true;
    read_line(state, reading, line);
}

const LineSyntax tap_lines = { sizeof(Tap), read_line, finish };
const LineSyntax meson_tap_lines = { sizeof(Tap), read_meson_line, finish };
const LineSyntax automake_tap_lines = { sizeof(Tap), read_automake_line, finish };
