/* What GoogleTest prints, and its JSON report. Its XML is JUnit's. */
#include "runner/cell/sub_results/syntaxes.h"

#include <string.h>

typedef struct {
    GString *said;   /* the lines since an assertion's "file:line: Failure" began a message */
    bool running;    /* between the opening line and the closing one */
    bool in_summary; /* which lists the failed and the skipped again */
    bool finished;
    bool in_environment, environment_failed; /* its global set-up or tear-down */
    unsigned before[VERDICT_COUNT]; /* the counts when this round began; --gtest_repeat has many */
} Gtest;

/* A test may leave its own output without a line end, so a mark can stand anywhere. */
static const char *after_mark(const char *line, const char *mark)
{
    const char *found = strstr(line, mark);
    return found ? found + strlen(mark) : NULL;
}

static void begin_round(Gtest *gtest, const Reading *reading)
{
    if (gtest->in_summary)
        memcpy(gtest->before, reading->counts, sizeof gtest->before);
    gtest->in_summary = false;
}

static void read_frame(Gtest *gtest, Reading *reading, const char *rest)
{
    reading->recognised = true;
    begin_round(gtest, reading);
    if (g_str_has_prefix(rest, "Running ") && gtest->running)
        reading_object(reading, "begins again before it has ended");
    gtest->running = g_str_has_prefix(rest, "Running ");
    gtest->in_summary = !gtest->running;
    gtest->finished |= !gtest->running;
}

/* With --gtest_brief, these counts are all that is said of the tests that did not fail. */
static void read_summary(const Gtest *gtest, Reading *reading, Verdict verdict, const char *rest)
{
    const char *words = rest + strspn(rest, "0123456789");
    if (words > rest && g_str_has_prefix(words, " test"))
        reading_raise_count(reading, verdict,
                            gtest->before[verdict] + g_ascii_strtoull(rest, NULL, 10));
    if (verdict == VERDICT_FAIL && strstr(rest, ": SetUpTestSuite or"))
        reading_add(reading, verdict, rest, NULL);
    else if (verdict == VERDICT_FAIL &&
             (reading->counts[VERDICT_FAIL] == 0 || gtest->environment_failed))
        reading_object(reading, "reports a failure outside its tests");
}

static void read_verdict(Gtest *gtest, Reading *reading, Verdict verdict, const char *rest)
{
    if (gtest->in_summary) {
        read_summary(gtest, reading, verdict, rest);
        return;
    }
    g_autofree char *name = g_strndup(rest, strcspn(rest, " ,"));
    reading_add(reading, verdict, name,
                verdict != VERDICT_PASS && gtest->said ? gtest->said->str : NULL);
    if (gtest->said)
        reading_detail(reading, gtest->said->str);
    if (g_str_has_suffix(rest, " ms)") && strchr(rest, '('))
        reading_time(reading, strrchr(rest, '(') + 1, 1e-3);
    g_clear_pointer(&reading->unfinished, g_free);
    if (gtest->said)
        g_string_truncate(gtest->said, 0);
}

static void read_message(Gtest *gtest, const char *line)
{
    bool begins = g_str_has_suffix(line, ": Failure") || g_str_has_suffix(line, ": Skipped");
    const char *heading = after_mark(line, "[----------] ");
    if (heading)
        gtest->in_environment = g_str_has_prefix(heading, "Global test environment");
    gtest->environment_failed |= gtest->in_environment && g_str_has_suffix(line, ": Failure");
    if (!gtest->said)
        gtest->said = g_string_new(NULL);
    /* With --gtest_brief, no mark ends what a skipped test said. */
    if (begins && strstr(gtest->said->str, ": Skipped\n"))
        g_string_truncate(gtest->said, 0);
    if ((begins || gtest->said->len > 0) && gtest->said->len <= READING_LONGEST_DETAIL)
        g_string_append_printf(gtest->said, "%s\n", line);
}

static void read_line(void *state, Reading *reading, const char *line)
{
    static const struct {
        const char *mark;
        Verdict verdict;
    } verdicts[] = { { "[       OK ] ", VERDICT_PASS },
                     { "[  PASSED  ] ", VERDICT_PASS },
                     { "[  FAILED  ] ", VERDICT_FAIL },
                     { "[  SKIPPED ] ", VERDICT_SKIP } };
    Gtest *gtest = state;
    const char *frame = after_mark(line, "[==========] "),
               *name = after_mark(line, "[ RUN      ] ");
    if (frame) {
        read_frame(gtest, reading, frame);
    } else if (name) {
        reading->recognised = true;
        g_free(reading->unfinished);
        reading->unfinished = reading_tidy_name(name);
        if (gtest->said)
            g_string_truncate(gtest->said, 0);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (after_mark(line, verdicts[i].mark)) {
            read_verdict(gtest, reading, verdicts[i].verdict, after_mark(line, verdicts[i].mark));
            return;
        }
    }
    if (!frame && !name)
        read_message(gtest, line);
}

static void finish(void *state, Reading *reading)
{
    Gtest *gtest = state;
    if (reading->unfinished)
        reading_object(reading, "ends in the middle of %s", reading->unfinished);
    if (reading->recognised && (gtest->running || !gtest->finished))
        reading_object(reading, "ends before its summary");
    if (gtest->said)
        g_string_free(gtest->said, TRUE);
}

const LineSyntax gtest_lines = { sizeof(Gtest), read_line, finish };

static void read_json_test(Reading *reading, const Json *test)
{
    const Json *failure = json_array_get(json_object_get(test, "failures"), 0);
    const Json *skip = json_array_get(json_object_get(test, "skipped"), 0);
    bool ran = g_str_equal(json_get_text(test, "status"), "RUN") &&
               !g_str_equal(json_get_text(test, "result"), "SKIPPED");
    /* A failure outside the tests is an entry without a name. */
    g_autofree char *name =
        *json_get_text(test, "name")
            ? g_strconcat(json_get_text(test, "classname"), ".", json_get_text(test, "name"), NULL)
            : g_strdup("set-up or tear-down");
    reading_add(reading,
                failure ? VERDICT_FAIL
                : ran   ? VERDICT_PASS
                        : VERDICT_SKIP,
                name, failure ? json_get_text(failure, "failure") : json_get_text(skip, "message"));
    size_t index;
    Json *each;
    json_array_foreach (json_object_get(test, "failures"), index, each)
        reading_detail(reading, json_get_text(each, "failure"));
    reading_time(reading, json_get_text(test, "time"), 1);
}

void gtest_read_json(Reading *reading, const char *text)
{
    json_error_t error;
    g_autoptr(Json) report = json_loads(text, JSON_ALLOW_NUL, &error);
    reading->recognised = !report || json_is_array(json_object_get(report, "testsuites"));
    if (!report)
        reading_object(reading, "is not JSON: line %d: %s", error.line, error.text);
    size_t i, j;
    Json *suite, *test;
    json_array_foreach (json_object_get(report, "testsuites"), i, suite)
        json_array_foreach (json_object_get(suite, "testsuite"), j, test)
            read_json_test(reading, test);
    if (json_get_number(report, "failures") > 0 && reading->counts[VERDICT_FAIL] == 0)
        reading_object(reading, "counts failures, but names none");
}
