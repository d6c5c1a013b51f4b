#include "results/cell_tests.h"
#include "results/rank_set.h"
#include "tests/support/quoted_json.h"

#define TEST(name, verdict, rank)                                                                  \
    "{'name': '" name "', 'verdict': '" verdict "', 'rank': " #rank "}"
#define CELL(verdict, tests) "'verdict': '" verdict "', 'results': [" tests "]"
#define AFTER_FAILING(tests) ", 'history': [{" CELL("fail", tests) "}]"

static const struct {
    const char *cell, *tests;
} rows[] = {
    { CELL("pass", TEST("a", "skip", 0) "," TEST("b", "skip", 0) "," TEST("a", "pass", 1)),
      "a pass rank 1; b skip rank 0; " },
    { CELL("fail", TEST("a", "fail", 2) "," TEST("a", "pass", 0) "," TEST("a", "fail", 1)),
      "a fail ranks 1-2; " },
    { CELL("fail", TEST("a", "pass", 0) ", {'name': 'a', 'verdict': 'fail', 'number': 2}"),
      "a pass rank 0; a (2) fail rank 0; " },
    { CELL("fail", "{'name': 'a', 'verdict': 'fail', 'known': 'k'}," TEST("b", "fail", 0)),
      "a xfail rank 0; b fail rank 0; " },
    { CELL("xfail", TEST("a", "fail", 0)), "a xfail rank 0; " },
    { CELL("pass", TEST("a", "fail", 0)), "a xfail rank 0; " },
    { CELL("fail", TEST("a", "fail", 0)) ", 'baseline': {'own_verdict': {'verdict': 'pass'}}",
      "a xfail rank 0; " },
    { CELL("skip", TEST("a", "error", 0)), "a skip rank 0; " },
    { CELL("fail", TEST("b", "error", 0) "," TEST("a", "error", 1)) ", 'culprits': [1]",
      "a error rank 1; " },
    { CELL("fail", TEST("b", "error", 0)) ", 'culprits': [1]", "b error rank 0; " },
    { CELL("flaky", TEST("a", "pass", 0) "," TEST("b", "pass", 0))
          AFTER_FAILING(TEST("a", "fail", 1)),
      "a flaky rank 1; b pass rank 0; " },
    { CELL("fail", TEST("a", "pass", 0))
          AFTER_FAILING(TEST("a", "fail", 0) "," TEST("b", "fail", 0)),
      "a flaky rank 0; b fail rank 0; " },
    { CELL("fail", TEST("a", "pass", 0)) AFTER_FAILING(TEST("a", "fail", 0)) ", 'failure_rate': {}",
      "a fail rank 0; " },
};

START_TEST(test_row)
{
    g_autofree char *text = g_strdup_printf("{%s}", rows[_i].cell);
    g_autoptr(Json) json = quoted_json(text);
    g_autoptr(CellResult) result = cell_result_from_json(json);
    g_auto(CellTests) tests = cell_tests_of(result);
    g_autoptr(GString) summary = g_string_new(NULL);
    FOR_EACH (test, tests.all) {
        g_autofree char *ranks = rank_set_name(&test->ranks);
        g_string_append_printf(summary, "%s %s %s; ", test->name, verdict_name(test->verdict),
                               ranks);
        ck_assert_ptr_eq(cell_tests_find(&tests, test->name), test);
    }
    ck_assert_str_eq(summary->str, rows[_i].tests);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_row, rows);
}
