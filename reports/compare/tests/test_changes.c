#include "reports/compare/changes.h"
#include "reports/compare/timings.h"
#include "tests/support/quoted_json.h"

#define PASS "{'verdict': 'pass'}"
#define FAIL "{'verdict': 'fail', 'signature': 'a'}"
#define SKIP "{'verdict': 'skip'}"
#define KNOWN "{'verdict': 'xfail', 'signature': 'a'}"
#define SLOWED "{'verdict': 'fail', 'baseline': {'own_verdict': {}}}"

static const struct {
    const char *old, *new;
    Change change;
} rows[] = {
    { PASS, PASS, CHANGE_NONE },
    { PASS, FAIL, CHANGE_NEW_FAILURE },
    { PASS, "{'verdict': 'error'}", CHANGE_NEW_FAILURE },
    { PASS, "{'verdict': 'nonsense'}", CHANGE_NEW_FAILURE },
    { NULL, FAIL, CHANGE_NEW_FAILURE },
    { SKIP, FAIL, CHANGE_NEW_FAILURE },
    { KNOWN, FAIL, CHANGE_NEW_FAILURE },
    { SLOWED, FAIL, CHANGE_NEW_FAILURE },
    { FAIL, FAIL, CHANGE_STILL_FAILING },
    { FAIL, "{'verdict': 'fail', 'signature': 'b'}", CHANGE_SIGNATURE },
    { KNOWN, "{'verdict': 'xfail', 'signature': 'b'}", CHANGE_SIGNATURE },
    { KNOWN, KNOWN, CHANGE_NONE },
    { PASS, KNOWN, CHANGE_NEWLY_KNOWN },
    { FAIL, PASS, CHANGE_FIX },
    { KNOWN, "{'verdict': 'xpass'}", CHANGE_FIX },
    { FAIL, "{'verdict': 'flaky'}", CHANGE_NEWLY_FLAKY },
    { FAIL, SKIP, CHANGE_NEWLY_SKIPPED },
    { PASS, "{'verdict': 'error', 'cause': 'interrupted'}", CHANGE_NEWLY_SKIPPED },
    { SKIP, SKIP, CHANGE_NONE },
    { FAIL, NULL, CHANGE_VANISHED },
    { SKIP, PASS, CHANGE_NEWLY_RUN },
    { PASS, SLOWED, CHANGE_NONE },
    { "{'verdict': 'pass', 'proofs': {'transport': 'proven'}}",
      "{'verdict': 'pass', 'proofs': {'transport': 'unchecked'}}", CHANGE_LOST_PROOF },
};

static CellResult *quoted_result(const char *text)
{
    g_autoptr(Json) json = quoted_json(text);
    return json ? cell_result_from_json(json) : NULL;
}

START_TEST(test_change)
{
    g_autoptr(CellResult) old = quoted_result(rows[_i].old);
    g_autoptr(CellResult) new = quoted_result(rows[_i].new);
    ck_assert_int_eq(change_between(old, new), rows[_i].change);
}
END_TEST

#define TEST(name, verdict) "{'name': '" name "', 'verdict': '" verdict "'}"
#define WITH(verdict, more, tests)                                                                 \
    "{'id': 'c', 'verdict': '" verdict "'," more "'results': [" tests "]}"
#define RED(tests) WITH("fail", "'signature': 'a',", tests)
#define SLOW(tests) WITH("fail", "'cause': 'timeout',", tests)
#define A_FAILS TEST("a", "fail") ","

/* `lists` has "LIST TEST;" for a test's own entry, and "LIST [TEST];" for one in its cell's. */
static const struct {
    const char *old, *new, *lists;
} tests_rows[] = {
    { RED(A_FAILS TEST("b", "pass")), RED(A_FAILS TEST("b", "fail")), "new_failures b;" },
    { RED(TEST("a", "fail")), RED(A_FAILS TEST("b", "fail")), "new_failures b;" },
    { RED(A_FAILS TEST("b", "pass")), RED(A_FAILS TEST("b", "error")), "new_failures b;" },
    { RED(A_FAILS TEST("b", "fail")), RED(A_FAILS TEST("b", "error")), "" },
    { RED(A_FAILS TEST("b", "fail")), RED(A_FAILS TEST("b", "pass")), "fixes b;" },
    { RED(A_FAILS TEST("b", "fail")), RED(A_FAILS TEST("b", "skip")), "newly_skipped b;" },
    { RED(A_FAILS TEST("b", "pass")), RED(TEST("a", "fail")), "" },
    { RED(""), RED(TEST("b", "error")), "" },
    { SLOW(TEST("a", "pass") "," TEST("b", "error")), SLOW(TEST("a", "error")), "" },
    { PASS, RED(A_FAILS TEST("b", "pass")), "new_failures [a];" },
    { NULL, RED(A_FAILS TEST("b", "skip")), "new_failures [a];" },
    { RED(TEST("a", "fail")), SKIP, "" },
    { WITH("xfail", "", TEST("a", "fail")), WITH("xfail", "", A_FAILS TEST("b", "fail")),
      "newly_known b;" },
    { WITH("pass", "", TEST("a", "pass")), WITH("pass", "", TEST("b", "pass")),
      "newly_run b;vanished a;" },
};

START_TEST(test_changes_of_tests)
{
    g_autoptr(CellResult) old = quoted_result(tests_rows[_i].old);
    g_autoptr(CellResult) new = quoted_result(tests_rows[_i].new);
    g_autoptr(Json) comparison = json_object();
    change_list(old, new, comparison);
    g_autoptr(GString) lists = g_string_new(NULL);
    const char *key;
    Json *entries, *entry, *name;
    size_t i, j;
    json_object_foreach (comparison, key, entries) {
        json_array_foreach (entries, i, entry) {
            if (json_object_get(entry, "test"))
                g_string_append_printf(lists, "%s %s;", key, json_get_text(entry, "test"));
            json_array_foreach (json_object_get(entry, "tests"), j, name)
                g_string_append_printf(lists, "%s [%s];", key, json_string_value(name));
        }
    }
    ck_assert_str_eq(lists->str, tests_rows[_i].lists);
}
END_TEST

static const struct {
    const char *result;
    const char *better;
} directions[] = {
    { "{'units': {'m': 'us'}}", "lower" },
    { "{'units': {'m': 'MB/s'}}", "higher" },
    { "{'units': {'m': 'ns/day'}}", "higher" },
    { "{'units': {'m': 'GFLOPS'}}", "higher" },
    { "{'units': {'m': 'kJ/mol'}}", NULL },
    { "{}", NULL },
    { "{'units': {'m': 's'}, 'better': {'m': 'higher'}}", "higher" },
};

START_TEST(test_which_way_is_better)
{
    g_autoptr(CellResult) result = quoted_result(directions[_i].result);
    ck_assert_pstr_eq(timings_better(result, "m"), directions[_i].better);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_change, rows);
    ADD_TABLE_TEST(tests, test_changes_of_tests, tests_rows);
    ADD_TABLE_TEST(tests, test_which_way_is_better, directions);
}
