#include "reports/compare/thresholds.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timing_table.h"
#include "tests/support/quoted_json.h"

/* Timings whose samples lie evenly within `spread` above their values. Without a unit it is the
 * wall time. */
static const struct {
    const char *unit;
    double old, new, spread;
    int samples;
    const char *words;
    double factor;
} timings[] = {
    { "us", 100, 200, 0, 12, "slower", 2 },
    { "MB/s", 200, 100, 0, 12, "slower", 2 },
    { "MB/s", 100, 200, 0, 12, "faster", 0.5 },
    { "us", 0, 5, 0, 12, "slower", 1 },
    { "us", 100, 104, 0, 12, "under the threshold", 1.04 },
    { NULL, 0.014, 0.026, 0, 12, "too short to count", 1.857 },
    { "us", 100, 150, 600, 12, "within the noise", 1.133 },
    { "us", 100, 200, 0, 1, "perhaps slower", 2 },
    { "us", 200, 100, 0, 1, "too few samples", 0.5 },
};

static CellResult *timed(const char *unit, double least, double spread, int count)
{
    Json *samples = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(samples, json_real(least + spread * i / count));
    g_autoptr(Json) json = unit ? json_pack("{s{sf} s{ss} s{s{so}}}", "metrics", "t", least,
                                            "units", "t", unit, "samples", "metrics", "t", samples)
                                : json_pack("{s{so}}", "samples", "seconds", samples);
    CellResult *result = cell_result_from_json(json);
    result->verdict = VERDICT_PASS;
    result->attempts = count;
    return result;
}

START_TEST(test_words_and_factor)
{
    g_autoptr(CellResult) old =
        timed(timings[_i].unit, timings[_i].old, timings[_i].spread, timings[_i].samples);
    g_autoptr(CellResult) new =
        timed(timings[_i].unit, timings[_i].new, timings[_i].spread, timings[_i].samples);
    g_autoptr(TimingTable) table = timing_table_new();
    g_autoptr(Json) comparison = json_object();
    timing_table_add(table, old, new);
    timing_table_judge(table, &sensitivity_default, comparison);
    const Json *row = json_array_get(json_object_get(comparison, "timings"), !!timings[_i].unit);
    ck_assert_str_eq(timing_words(row), timings[_i].words);
    ck_assert_double_eq_tol(timing_factor(row), timings[_i].factor, 0.001);
}
END_TEST

START_TEST(test_what_changed_leads_however_many_did_not)
{
    g_autoptr(Json) json =
        quoted_json("{'baseline': {'timings': ["
                    "{'metric': 'd', 'status': 'unchanged', 'old': 1, 'new': 9},"
                    "{'metric': 'c', 'status': 'faster', 'old': 4, 'new': 1},"
                    "{'metric': 'b', 'status': 'slower', 'old': 10, 'new': 11},"
                    "{'metric': 'a', 'status': 'slower', 'old': 2, 'new': 1, 'better': 'higher'},"
                    "{'status': 'not-compared'}]}}");
    Json *rows = json_object_get(json_object_get(json, "baseline"), "timings");
    for (int i = 0; i < 100; i++)
        json_array_insert_new(rows, 0, quoted_json("{'status': 'unchanged', 'old': 1, 'new': 2}"));
    g_autoptr(CellResult) result = cell_result_from_json(json);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    TimingSummary *summary = timing_summary_new(&(Results){ .runs = runs }, NULL);
    timing_summary_note(summary, NULL, result);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(*json_get_text(summary->listed[i].row, "metric"), 'a' + i);
    g_autofree char *totals = timing_summary_totals(summary);
    ck_assert_str_eq(totals, "2 slowdowns among 104 timings");
    timing_summary_free(summary);
}
END_TEST

static const struct {
    double value;
    const char *text;
} numbers[] = {
    { 0.012345678, "0.01235" }, { 9999.4, "9999" },     { 9999.99, "10000" },
    { -131276.2, "-131276" },   { 99999.99, "100000" }, { 2.5e9, "2.5e+09" },
};

START_TEST(test_a_whole_number_has_no_exponent)
{
    double value = numbers[_i].value;
    g_autofree char *text = g_strdup_printf("%.*g", timing_digits(value), value);
    ck_assert_str_eq(text, numbers[_i].text);
}
END_TEST

/* The headers of two merged runs. */
static const struct {
    const char *one, *other, *thresholds;
} merged[] = {
    { "{}", "{}", "5%, and for a wall time 50 ms" },
    { "{}", "{'thresholds': {'min_effect': 0.4, 'floor_seconds': 2}}",
      "40%, and for a wall time 2 s" },
    { "{'thresholds': {'min_effect': 0.1, 'floor_seconds': 3}}",
      "{'thresholds': {'min_effect': 0.4, 'floor_seconds': 0}}", "10%, and for a wall time 0 ms" },
    { "{'thresholds': {'min_effect': -1, 'floor_seconds': 'x'}}", "{'thresholds': []}",
      "5%, and for a wall time 50 ms" },
};

START_TEST(test_the_strictest_thresholds_hold)
{
    g_autoptr(Json) one = quoted_json(merged[_i].one), other = quoted_json(merged[_i].other);
    Run both[] = { { one }, { other } };
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_ptr_array_add(runs, &both[0]);
    g_ptr_array_add(runs, &both[1]);
    Sensitivity found = thresholds_of(&(Results){ .runs = runs });
    g_autofree char *text = thresholds_describe(&found);
    ck_assert_str_eq(text, merged[_i].thresholds);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_words_and_factor, timings);
    tcase_add_test(tests, test_what_changed_leads_however_many_did_not);
    ADD_TABLE_TEST(tests, test_a_whole_number_has_no_exponent, numbers);
    ADD_TABLE_TEST(tests, test_the_strictest_thresholds_hold, merged);
}
