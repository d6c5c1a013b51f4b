#include "reports/compare/bisection.h"
#include "tests/support/unit.h"

static CellResult *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    g_autoptr(Json) json = json_loads(quoted, 0, NULL);
    ck_assert_msg(json, "%s", text);
    return cell_result_from_json(json);
}

#define SOUGHT "'verdict': 'fail', 'signature': 'aaaaaa'"
#define OTHER "'verdict': 'fail', 'signature': 'bbbbbb'"
#define TESTS(on_one_rank, on_another)                                                             \
    "'results': [{'name': 'old', 'verdict': 'fail'}, "                                             \
    "{'name': 'new', 'verdict': '" on_one_rank "'}, {'name': 'new', 'verdict': '" on_another "'}]"

static const struct {
    const char *result;
    RunCounts counts;
} results[] = {
    { "{'verdict': 'pass'}", { 0, 1, 0 } },
    { "{" SOUGHT "}", { 1, 0, 0 } },
    { "{" OTHER "}", { 0, 0, 1 } },
    { "{" OTHER ", " TESTS("pass", "pass") "}", { 0, 1, 0 } },
    { "{" SOUGHT ", " TESTS("pass", "pass") "}", { 0, 1, 0 } },
    { "{" SOUGHT ", " TESTS("pass", "fail") "}", { 1, 0, 0 } },
    { "{" OTHER ", " TESTS("skip", "skip") "}", { 0, 0, 1 } },
    { "{" OTHER ", " TESTS("fail", "fail") "}", { 0, 0, 1 } },
    { "{" OTHER ", 'results': [{'name': 'old', 'verdict': 'fail', 'known': 'k'}, "
      "{'name': 'new', 'verdict': 'fail'}]}",
      { 1, 0, 0 } },
    { "{'verdict': 'skip'}", { 0, 0, 1 } },
    { "{'verdict': 'xpass', 'signature': 'aaaaaa'}", { 0, 1, 0 } },
    { "{'verdict': 'xfail', 'signature': 'aaaaaa'}", { 1, 0, 0 } },
    { "{'verdict': 'xfail', 'signature': 'bbbbbb'}", { 0, 1, 0 } },
    { "{'verdict': 'pass', 'failure_rate': {'runs': 7, 'failed': 0}}", { 0, 7, 0 } },
    { "{" OTHER ", 'history': [{" SOUGHT "}], 'failure_rate': {'runs': 7, 'failed': 2}}",
      { 1, 5, 1 } },
    { "{" SOUGHT ", 'history': [{" SOUGHT "}], 'failure_rate': {'runs': 500, 'failed': 300}}",
      { 300, 200, 0 } },
};

START_TEST(test_count)
{
    g_autoptr(CellResult) result = parse(results[_i].result);
    RunCounts counts = { 0 };
    g_autoptr(CellResult) recorded =
        parse("{" SOUGHT ", 'cause': 'exit', " TESTS("fail", "fail") "}");
    bisection_count(recorded, result, &counts);
    ck_assert_mem_eq(&counts, &results[_i].counts, sizeof counts);
}
END_TEST

/* With 5 passes needed. */
static const struct {
    RunCounts counts;
    Mark mark;
} marks[] = {
    { { 0, 0, 0 }, MARK_OPEN }, { { 0, 4, 0 }, MARK_OPEN }, { { 0, 5, 0 }, MARK_GOOD },
    { { 1, 90, 9 }, MARK_BAD }, { { 0, 0, 1 }, MARK_SKIP }, { { 0, 1, 4 }, MARK_OPEN },
    { { 0, 1, 5 }, MARK_SKIP }, { { 0, 5, 9 }, MARK_GOOD },
};

START_TEST(test_mark_failure)
{
    ck_assert_int_eq(bisection_mark_failure(marks[_i].counts, 5), marks[_i].mark);
}
END_TEST

/* A rate that is well known needs log(risk) / log(1 - rate) passes; a rough one needs more. */
static const struct {
    RunCounts at_bad;
    unsigned passes;
} needs[] = {
    { { 5000, 5000 }, 10 }, { { 10000, 90000 }, 66 }, { { 5, 5 }, 18 },
    { { 5, 0 }, 7 },        { { 1, 999 }, 1000 },
};

START_TEST(test_passes_needed)
{
    ck_assert_uint_eq(bisection_passes_needed(needs[_i].at_bad, 0.001), needs[_i].passes);
}
END_TEST

static const struct {
    RunCounts counts;
    bool was_flaky;
    unsigned next;
} batches[] = {
    { { 0, 0, 0 }, false, 3 },   { { 3, 0, 0 }, false, 0 },  { { 3, 0, 0 }, true, 3 },
    { { 3, 3, 0 }, false, 6 },   { { 5, 7, 0 }, false, 0 },  { { 0, 0, 3 }, false, 0 },
    { { 0, 48, 0 }, false, 2 },  { { 0, 50, 0 }, false, 0 }, { { 1, 49, 0 }, false, 50 },
    { { 1, 999, 0 }, false, 0 },
};

START_TEST(test_next_at_bad_end)
{
    ck_assert_uint_eq(bisection_next_at_bad_end(batches[_i].counts, batches[_i].was_flaky, 50),
                      batches[_i].next);
}
END_TEST

/* Between a good end of 10 and a bad one of 20, with 5 to 10 samples. */
static const struct {
    unsigned near_good, near_bad;
    Mark mark;
} timings[] = {
    { 0, 0, MARK_OPEN }, { 4, 0, MARK_OPEN }, { 5, 0, MARK_GOOD }, { 1, 4, MARK_BAD },
    { 2, 3, MARK_OPEN }, { 4, 6, MARK_BAD },  { 5, 5, MARK_GOOD },
};

START_TEST(test_mark_timing)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(double));
    for (unsigned i = 0; i < timings[_i].near_good + timings[_i].near_bad; i++)
        g_array_append_vals(samples, &(double){ i < timings[_i].near_good ? 14 : 16 }, 1);
    ck_assert_int_eq(bisection_mark_timing(&(Slowdown){ .good = 10, .bad = 20 }, samples, 5, 10),
                     timings[_i].mark);
}
END_TEST

static CellResult *timed(int latency, int rate)
{
    g_autofree char *text = g_strdup_printf(
        "{'verdict': 'pass', 'attempts': 6, 'metrics': {'latency': 1, 'rate': 1}, "
        "'units': {'latency': 'us', 'rate': 'MB/s'}, 'samples': {'seconds': [1, 1, 1, 1, 1, 1], "
        "'metrics': {'latency': [%d, %d, %d, %d, %d, %d], 'rate': [%d, %d, %d, %d, %d, %d]}}}",
        latency, latency, latency, latency, latency, latency, rate, rate, rate, rate, rate, rate);
    return parse(text);
}

/* From 100 and 100. */
static const struct {
    int latency, rate;
    const char *recorded, *metric;
} slowdowns[] = {
    { 100, 100, "{}", NULL },
    { 50, 200, "{}", NULL },
    { 120, 50, "{}", "rate" },
    { 300, 50, "{}", "latency" },
    { 300, 50, "{'baseline': {'timings': [{'metric': 'rate', 'status': 'slower'}]}}", "rate" },
};

START_TEST(test_find_slowdown)
{
    g_autoptr(CellResult) recorded = parse(slowdowns[_i].recorded);
    g_autoptr(CellResult) good = timed(100, 100);
    g_autoptr(CellResult) bad = timed(slowdowns[_i].latency, slowdowns[_i].rate);
    Slowdown slowdown = { 0 };
    bisection_find_slowdown(recorded, good, bad, &sensitivity_default, &slowdown);
    ck_assert_pstr_eq(slowdown.metric, slowdowns[_i].metric);
    slowdown_clear(&slowdown);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_count, results);
    ADD_TABLE_TEST(tests, test_mark_failure, marks);
    ADD_TABLE_TEST(tests, test_passes_needed, needs);
    ADD_TABLE_TEST(tests, test_next_at_bad_end, batches);
    ADD_TABLE_TEST(tests, test_mark_timing, timings);
    ADD_TABLE_TEST(tests, test_find_slowdown, slowdowns);
}
