#include "reports/formats/junit_tests.h"

#include "base/text.h"
#include "reports/formats/junit_names.h"
#include "reports/formats/junit_output.h"
#include "results/past.h"
#include "results/rank_set.h"

#include <string.h>

enum {
    CASE_BYTES = 80,     /* of a test case, without its names */
    OUTCOME_BYTES = 120, /* of its outcome, without the message */
    LONGEST_MESSAGE = 300,
    BRIEF_MESSAGE = 60,
    MOST_WITH_LOGS = 20, /* Jenkins copies a log for each test that attaches it */
};

const char *junit_outcome_element(Verdict verdict)
{
    switch (verdict) {
    case VERDICT_FAIL:
    case VERDICT_XPASS:
        return "failure";
    case VERDICT_ERROR:
        return "error";
    case VERDICT_SKIP:
    case VERDICT_XFAIL:
    case VERDICT_NOT_RUN:
        return "skipped";
    case VERDICT_PASS:
    case VERDICT_FLAKY:
        break;
    }
    return NULL;
}

/* The room */

TestQuota junit_tests_measure(const CellTests *tests, const char *cell_name)
{
    TestQuota quota = { 0 };
    FOR_EACH (test, tests->all) {
        size_t *bytes = &quota.bytes[test->verdict];
        quota.written[test->verdict] = ++quota.tests[test->verdict];
        *bytes += CASE_BYTES + strlen(test->name) + strlen(cell_name);
        if (test->verdict != VERDICT_PASS)
            *bytes += OUTCOME_BYTES + 2 * strlen(test->deciding->message) +
                      strlen(text_or_empty(test->deciding->detail));
    }
    return quota;
}

size_t junit_tests_bytes(const TestQuota *quotas, size_t count, bool are_red)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            if (verdict_is_red(verdict) == are_red && quotas[i].tests[verdict] > 0)
                bytes += quotas[i].bytes[verdict] * quotas[i].written[verdict] /
                         quotas[i].tests[verdict];
    return bytes;
}

/* Lets each cell have that many tests of the verdict, and returns their bytes. */
static size_t allow(TestQuota *quotas, size_t count, Verdict verdict, unsigned most)
{
    size_t bytes = 0;
    for (TestQuota *quota = quotas; quota < quotas + count; quota++) {
        quota->written[verdict] = MIN(quota->tests[verdict], most);
        bytes += quota->bytes[verdict] * quota->written[verdict] / MAX(quota->tests[verdict], 1);
    }
    return bytes;
}

void junit_tests_share(TestQuota *quotas, size_t count, size_t room)
{
    static const Verdict order[] = { VERDICT_FLAKY, VERDICT_XFAIL, VERDICT_SKIP, VERDICT_PASS };
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        unsigned most = 0;
        for (unsigned step = 1U << 24; step > 0; step /= 2)
            most += allow(quotas, count, order[i], most + step) <= room ? step : 0;
        room -= allow(quotas, count, order[i], most);
    }
}

/* The test cases */

static char *message_of(const CellTest *test)
{
    const SubResult *deciding = test->deciding;
    /* CTest gives no message, but the test's output. */
    g_autofree char *lines = text_one_line(text_or_empty(deciding->detail));
    g_autofree char *said =
        *deciding->message ? g_strdup(deciding->message) : text_clip(lines, LONGEST_MESSAGE);
    const char *joint = *said ? ": " : "";
    if (test->verdict == VERDICT_XFAIL)
        return deciding->known ? g_strconcat("known failure ", deciding->known, joint, said, NULL)
                               : g_strconcat("failed as expected", joint, said, NULL);
    return g_strdup(*said ? said : test->verdict == VERDICT_SKIP ? "skipped" : "failed");
}

static char *detail_of(const CellResult *result, const CellTest *test, const char *message)
{
    GString *text = g_string_new(NULL);
    const char *lines = text_or_empty(test->deciding->detail);
    g_autofree char *one_line = text_one_line(lines);
    if (strncmp(one_line, message, MIN(strlen(message), BRIEF_MESSAGE)) != 0)
        g_string_printf(text, "%s\n", message);
    if (*lines)
        g_string_append_printf(text, "%s\n", lines);
    if (test->verdict == VERDICT_ERROR)
        g_string_append_printf(text, "%s\n", text_or_empty(result->message));
    g_autofree char *past = past_describe(past_of_test(result, test->name));
    if (past)
        g_string_append_printf(text, "history: %s\n", past);
    g_autofree char *ranks = rank_set_name(&test->ranks);
    if (result->ranks.len > 1)
        g_string_append_printf(text, "reported by %s\n", ranks);
    if (result->repro)
        g_string_append_printf(text, "repro: %s\n", result->repro);
    return g_string_free(text, FALSE);
}

static void attach_logs(const TestWriter *writer, const CellTest *test)
{
    g_autofree char *source = g_strdup_printf("rank %d", test->deciding->rank);
    Logs own = { 0 };
    FOR_EACH (log, writer->result->logs)
        if (g_str_equal(log->source, source))
            *LIST_ADD(own) = *log;
    junit_output_write(writer->junit, writer->report, &(JunitOutput){ &own, .is_red = true });
    g_free(own.items);
}

static void write_outcome(const TestWriter *writer, const CellTest *test)
{
    g_autofree char *whole = message_of(test);
    g_autofree char *message = writer->is_brief ? text_clip(whole, BRIEF_MESSAGE) : g_strdup(whole);
    g_autofree char *detail = writer->is_brief || test->verdict == VERDICT_SKIP
                                  ? NULL
                                  : detail_of(writer->result, test, message);
    if (test->verdict != VERDICT_FLAKY) {
        junit_write_outcome(writer->junit, junit_outcome_element(test->verdict),
                            verdict_name(test->verdict), message, detail);
        return;
    }
    junit_write_attempt(writer->junit, "flakyFailure", "fail", message, text_or_empty(detail));
    junit_write_text(writer->junit, "system-out", "flaky: it failed in another attempt\n");
}

void junit_tests_write(const TestWriter *writer, const CellTests *tests, const TestQuota *quota)
{
    g_auto(GStrv) names = junit_names_of_tests(tests, writer->cell_name);
    unsigned seen[VERDICT_COUNT] = { 0 };
    for (size_t i = 0; i < tests->all.len; i++) {
        const CellTest *test = &tests->all.items[i];
        if (++seen[test->verdict] > quota->written[test->verdict])
            continue;
        junit_open_test(writer->junit, names[i], test->seconds);
        if (test->verdict != VERDICT_PASS)
            write_outcome(writer, test);
        if (verdict_is_red(test->verdict) && seen[test->verdict] <= MOST_WITH_LOGS &&
            !writer->is_brief)
            attach_logs(writer, test);
        junit_close(writer->junit);
    }
}
