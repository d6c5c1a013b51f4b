#include "reports/formats/junit_tests.h"
#include "tests/support/unit.h"

enum { BYTES = 100 };

/* A large cell has 50 failures, 10 known failures and 1,000 passes, and a small one 5 passes. */
static const struct {
    unsigned room, known, large, small;
} rows[] = {
    { 2000, 10, 1000, 5 }, { 1015, 10, 1000, 5 }, { 115, 10, 100, 5 },
    { 14, 10, 2, 2 },      { 4, 4, 0, 0 },        { 0, 0, 0, 0 },
};

static void give(TestQuota *quota, Verdict verdict, unsigned tests)
{
    quota->written[verdict] = quota->tests[verdict] = tests;
    quota->bytes[verdict] = (size_t)tests * BYTES;
}

START_TEST(test_share)
{
    TestQuota quotas[2] = { 0 };
    give(&quotas[0], VERDICT_FAIL, 50);
    give(&quotas[0], VERDICT_XFAIL, 10);
    give(&quotas[0], VERDICT_PASS, 1000);
    give(&quotas[1], VERDICT_PASS, 5);
    junit_tests_share(quotas, G_N_ELEMENTS(quotas), (size_t)rows[_i].room * BYTES);
    ck_assert_uint_eq(quotas[0].written[VERDICT_FAIL], 50);
    ck_assert_uint_eq(quotas[0].written[VERDICT_XFAIL], rows[_i].known);
    ck_assert_uint_eq(quotas[0].written[VERDICT_PASS], rows[_i].large);
    ck_assert_uint_eq(quotas[1].written[VERDICT_PASS], rows[_i].small);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_share, rows);
}
