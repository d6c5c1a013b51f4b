#include "base/text.h"
#include "reports/history/tests/past_results.h"
#include "results/past.h"
#include "tests/support/unit.h"

#define TEN "pa pa pa pa pa pa pa pa pa pa "
#define SUSPECT "{'suspects':['t']}"
#define SLOW "{'slower':['t']}"
#define BOTH(letter) "{'tests':{'t':'" letter "','u':'F'},'all_tests':true}"

static const struct {
    const char *runs, *sentence;
} cells[] = {
    { "pa pb", "" },
    { "Fa", "new: the history has no earlier run of it" },
    { "pa Fb", "new: last passed at commit a" },
    { "p_ F_", "new: last passed on 2027-01-31" },
    { "pa xb Fc", "new: last passed at commit a" },
    { "xa Xb", "new" },
    { "pa Fb sc Ed", "failing since commit b (2 runs); last passed at commit a" },
    { "Fa Fb", "failing since commit a (2 runs); the history has no pass of it" },
    { "pa Eb/1 Fc/2 Fd/2",
      "failing since commit b (3 runs), in this way since commit c; last passed at commit a" },
    { "pa Sb Sc", "slower since commit b (2 runs); it was not slower at commit a" },
    { "pa pb" SUSPECT " Fc pd" SUSPECT " Sd" SLOW,
      "new: slower since commit b (4 runs); it was not slower at commit a" },
    { "pa pb{'suspects':['u']} Sb" SLOW, "new: it was not slower at commit b" },
    { "pa Fb/1" BOTH("F") " Fc/2" BOTH("x"),
      "failing since commit b (2 runs); last passed at commit a" },
    { "pa Fb/1 Fb/2",
      "failing since commit b (2 runs), at first in another way; last passed at commit a" },
    { "pa Fb{'tests':{'t':'F'},'all_tests':true} Fc" BOTH("F") " Fd" BOTH("x"),
      "failing since commit b (3 runs); last passed at commit a; the tests that fail it now have "
      "done so since commit c" },
    { "pa Fb Fc pd", "fixed: it had failed in 2 runs since commit b" },
    { "pa Fb sc", "" },

    /* What changed. */
    { "pa Fa@2", "new: last passed at commit a; the code did not change, but driver.version went "
                 "from 1 to 2" },
    { "pa Fa@2 Fb@2", "failing for 2 runs; last passed at commit a; the code did not change, but "
                      "driver.version went from 1 to 2" },
    { "pa Fb@2", "new: last passed at commit a; meanwhile driver.version went from 1 to 2" },
    { "pa Fa+@2", "new: last passed at commit a; meanwhile driver.version went from 1 to 2" },
    { "pa Fa", "new: last passed at commit a; neither the code nor a known version changed" },

    /* Flakes. */
    { "fa", "flaky in its first run" },
    { "pa fb pc", "flaky in 1 of the last 3 runs" },
    { "pa Fb~", "flaky in 1 of the last 2 runs" },
    { "pa Fb pb", "flaky in 1 of the last 3 runs" },
    { "pa Fa pb", "flaky in 1 of the last 3 runs" },
    { "pa Fb pc Fd pe", "flaky in 2 of the last 5 runs" },
    { "pa Fb pc Fd pe Ff", "flaky in 3 of the last 6 runs" },
    { "fa fb pc Fd", "flaky in 3 of the last 4 runs" },
    { "pa Fb pb^", "flaky in 1 of the last 2 runs" },
    { "fa " TEN TEN TEN "pa", "" },

    /* What only looks like one. */
    { "pa Fb/1 pc Fd/2 pe", "fixed: it had failed in 1 run since commit d" },
    { "Fb pc " TEN TEN TEN "Fd pe", "fixed: it had failed in 1 run since commit d" },
    { "pa Fa@2 pa@3", "fixed: it had failed in 1 run since commit a" },
    { "pa Fa+ pa", "fixed: it had failed in 1 run since commit a with uncommitted changes" },
    { "pa Fa Fa Fa Fa pa", "fixed: it had failed in 4 runs since commit a" },
    { "Fa pb^", "fixed: it had failed in 1 run since commit a" },
    { "pa Fb Fb^", "new: last passed at commit a" },
    { "fa pb Fc", "new: last passed at commit b; flaky in 1 of the last 3 runs" },
    { "fa/1 fb/1 Fc/2", "new: last passed at commit b; flaky in 2 of the last 3 runs" },
    { "fa fb " TEN "Fc Fd",
      "failing since commit c (2 runs); last passed at commit a; flaky in 2 of the last 14 runs" },
    { "fa fb Fc Fd Fe Ff",
      "failing since commit c (4 runs); last passed at commit b; flaky in 2 of the last 6 runs" },
};

START_TEST(test_a_cell)
{
    PastResults past_results = past_results_from(cells[_i].runs);
    g_autoptr(Past) past = classify_past(&past_results, NULL);
    g_autofree char *sentence = past_describe(past);
    ck_assert_str_eq(text_or_empty(sentence), cells[_i].sentence);
}
END_TEST

#define T "{'tests':{'t':'F'},'all_tests':true}"
#define U "{'tests':{'u':'F'},'all_tests':true}"

static const struct {
    const char *runs, *strip, *sentence;
} tests_in_cells[] = {
    { "pa Fb" U " Fc" T, "ppF", "new: it did not fail at commit b" },
    { "pa Fb" T " Ec sd Fe" T, "pF-sF",
      "failing since commit b (2 runs); it did not fail at commit a" },
    { "Fa" T " Fb{'tests':{'u':'E'}} Fc" T, "F-F",
      "failing since commit a (2 runs); the history has no pass of it" },
    { "Fa" U " Fb" T " Fb" U " Fc{'tests':{'t':'f'}}", "pFpf", "flaky in 2 of the last 4 runs" },
};

START_TEST(test_a_test_in_a_cell)
{
    PastResults past_results = past_results_from(tests_in_cells[_i].runs);
    g_autoptr(Past) past = classify_past(&past_results, NULL);
    const Past *own = past_of_test(&(CellResult){ .past = past }, "t");
    g_autofree char *sentence = past_describe(own);
    ck_assert_str_eq(own->verdicts, tests_in_cells[_i].strip);
    ck_assert_str_eq(sentence, tests_in_cells[_i].sentence);
}
END_TEST

START_TEST(test_runs_of_one_commit_are_named_by_their_days)
{
    Past past = { PAST_FAILING, "pFF", .red_runs = 2,
                  .red_since = &(PastRun){ "a", "2027-02-01T02:00:00Z" },
                  .last_green = &(PastRun){ "a", "2027-01-31T02:00:00Z" } };
    g_autofree char *sentence = past_describe(&past);
    ck_assert_str_eq(sentence, "failing since 2027-02-01 (2 runs); it did not fail on 2027-01-31");
}
END_TEST

static const struct {
    const char *runs, *good;
} bisections[] = {
    { "pa Fb Fc", "a" },
    { "pa Fa Fb", "" },
    { "pa Fb+", "" },
    { "pa Fb~", "" },
    { "pa pb" SUSPECT " Sb" SLOW, "a" },
    { "Fa" T " Fb" BOTH("F"), "a" },
    { "pa Fa" T " Fb" BOTH("F"), "a" },
    { "pa Fb" T " Fb" BOTH("F"), "" },
};

START_TEST(test_from_where_to_bisect)
{
    PastResults past_results = past_results_from(bisections[_i].runs);
    g_autoptr(Past) past = classify_past(&past_results, NULL);
    ck_assert_str_eq(text_or_empty(past_good_commit(past)), bisections[_i].good);
}
END_TEST

START_TEST(test_the_strip_is_short_and_the_count_is_not)
{
    PastResults past_results = past_results_from("fa " TEN TEN TEN "fa Sb+");
    guint flaky = 0;
    g_autoptr(Past) past = classify_past(&past_results, &flaky);
    ck_assert_uint_eq(flaky, 2);
    ck_assert_int_eq(past->flaky_runs, 1);
    ck_assert_uint_eq(past_strip_length(past), STRIP_RUNS);
    PastSquare last = past_strip_at(&(CellResult){ .past = past }, past, STRIP_RUNS - 1);
    ck_assert(last.slower && last.verdict == VERDICT_FAIL);
    ck_assert_str_eq(last.commit, "b+");
    ck_assert_str_eq(last.day, "2027-01-31");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_a_cell, cells);
    ADD_TABLE_TEST(tests, test_a_test_in_a_cell, tests_in_cells);
    ADD_TABLE_TEST(tests, test_from_where_to_bisect, bisections);
    tcase_add_test(tests, test_runs_of_one_commit_are_named_by_their_days);
    tcase_add_test(tests, test_the_strip_is_short_and_the_count_is_not);
}
