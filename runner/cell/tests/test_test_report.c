#include "runner/cell/test_report.h"
#include "tests/support/unit.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestReport, test_report_free)

static void say(TestReport *report, int rank, const char *line)
{
    test_report_read_line(report, rank, line, strlen(line));
}

#define UNREADABLE(line)                                                                           \
    {                                                                                              \
        line, "cannot read the protocol line '" line "'"                                           \
    }

/* A line, and the failure that it makes. */
static const char *const lines[][2] = {
    { "@rankgrid result pass a", NULL },
    { "@rankgrid result skip a no device", NULL },
    { "@rankgrid result fail a", "a failed" },
    { "@rankgrid  result  fail  a  two words\r", "a failed: two words" },
    { "@rankgrid\tresult\tfail\ta", "a failed" },
    { " @rankgrid result fail fortran", "fortran failed" },
    { " \t  \b@rankgrid result fail indented", "indented failed" },
    { "@rankgrid result fail a \xff\x1b", "a failed: \\xff\\x1b" },
    { "echo @rankgrid result fail a", NULL },
    { "+ printf '%s\\n' '@rankgrid result fail a'", NULL },
    { "write \"@rankgrid result fail NAME\" for a failure", NULL },
    { "see @rankgrid in the manual", NULL },
    { "running...@rankgrid result fail a", "a failed" },
    { "checking inputs @rankgrid result fail a", "a failed" },
    { "@rankgrid progress halo@rankgrid result fail a", "a failed" },
    { "@rankgridded result fail a", NULL },
    { "", NULL },
    UNREADABLE("@rankgrid reslut fail a"),
    UNREADABLE("@rankgrid result FAIL a"),
    UNREADABLE("@rankgrid result pass"),
    UNREADABLE("@rankgrid metric m"),
    UNREADABLE("@rankgrid saw world four"),
    UNREADABLE("@rankgrid injected"),
};

START_TEST(test_line)
{
    g_autoptr(TestReport) report = test_report_new(1);
    say(report, 0, lines[_i][0]);
    ck_assert_pstr_eq(report->failure, lines[_i][1]);
}
END_TEST

START_TEST(test_the_last_word_of_the_lowest_rank_counts)
{
    g_autoptr(TestReport) report = test_report_new(3);
    const struct {
        int rank, value;
    } said[] = { { 2, 20 }, { 1, 10 }, { 1, 11 }, { 2, 21 } };
    for (size_t i = 0; i < G_N_ELEMENTS(said); i++) {
        g_autofree char *metric = g_strdup_printf("@rankgrid metric m[4] %d MB / s", said[i].value);
        g_autofree char *saw = g_strdup_printf("@rankgrid saw host n%d", said[i].value);
        say(report, said[i].rank, metric);
        say(report, said[i].rank, saw);
    }
    const ReportedMetric *metric = g_hash_table_lookup(report->metrics_by_name, "m[4]");
    ck_assert_str_eq(metric->text, "11");
    ck_assert_str_eq(metric->unit, "MB / s");
    ck_assert_str_eq(json_get_text(report->saw, "host"), "n11");
}
END_TEST

START_TEST(test_a_wrong_world_is_not_forgotten)
{
    g_autoptr(TestReport) report = test_report_new(4);
    say(report, 0, "@rankgrid saw world 4");
    ck_assert_int_eq(report->world, 4);
    say(report, 1, "@rankgrid saw world 1");
    say(report, 2, "@rankgrid saw world 4");
    ck_assert_int_eq(report->world, 1);
}
END_TEST

START_TEST(test_a_flood_is_bounded_and_hides_no_failure)
{
    enum { FLOOD = 10000 };
    g_autoptr(TestReport) report = test_report_new(2);
    for (int i = 0; i < FLOOD; i++) {
        g_autofree char *metric = g_strdup_printf("@rankgrid metric m%d 1", i);
        say(report, 0, metric);
        say(report, 0, "@rankgrid result pass a");
        say(report, 0, "@rankgrid injected race");
    }
    say(report, 1, "@rankgrid result fail first");
    say(report, 0, "@rankgrid result fail second");
    ck_assert_uint_eq(report->passed, FLOOD);
    ck_assert_uint_lt(report->results.len + report->metrics->len, FLOOD / 2);
    ck_assert_uint_eq(report->injected.len, 1);
    ck_assert_pstr_eq(report->failure, "first failed");
    ck_assert_int_eq(report->failure_rank, 1);
}
END_TEST

START_TEST(test_many_ranks_take_no_tests_room)
{
    enum { RANKS = 8, TESTS = 3000 };
    g_autoptr(TestReport) report = test_report_new(RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        for (int i = 0; i < TESTS; i++) {
            g_autofree char *line = g_strdup_printf("@rankgrid result fail t%d off", i);
            say(report, rank, line);
        }
    }
    say(report, 7, "@rankgrid result fail t0 in another way");
    say(report, 7, "@rankgrid result fail last");
    ck_assert_uint_eq(report->results.len, TESTS + 1);
    ck_assert_str_eq(report->results.items[TESTS].name, "last");
    ck_assert_uint_eq(report->failed - report->named_failures, 1);
    ck_assert(!report->is_full);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_line, lines);
    tcase_add_test(tests, test_the_last_word_of_the_lowest_rank_counts);
    tcase_add_test(tests, test_a_wrong_world_is_not_forgotten);
    tcase_add_test(tests, test_a_flood_is_bounded_and_hides_no_failure);
    tcase_add_test(tests, test_many_ranks_take_no_tests_room);
}
