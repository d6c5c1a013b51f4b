#include "runner/cell/judge/known.h"
#include "tests/support/suite_text.h"

#include <string.h>

/* Rank 1 crashed in copy_back, while rank 0 waited. */
static Frame waiting[] = { { "wait_all" } }, crashed[] = { { "memcpy" }, { "copy_back" } };
static RankResult ranks[] = { { 0, .backtrace = { waiting, 1 } },
                              { 1, .backtrace = { crashed, 2 } } };
static int culprit = 1;
static const EvidenceReport evidence = { { ranks, 2 }, .culprits = { &culprit, 1 } };

static const struct {
    const char *known;
    Verdict before;
    Cause cause;
    Verdict after;
    const char *message;
} rows[] = {
    { "reason: why, ticket: T-1", VERDICT_FAIL, CAUSE_EXIT, VERDICT_XFAIL,
      "known failure known-1: why (T-1); it broke" },
    { "reason: it broke, ticket: T-1", VERDICT_FAIL, CAUSE_EXIT, VERDICT_XFAIL,
      "known failure known-1: it broke (T-1)" },
    { "reason: why", VERDICT_PASS, CAUSE_NONE, VERDICT_XPASS, "passed, but is listed" },
    { "intermittent: true", VERDICT_PASS, CAUSE_NONE, VERDICT_PASS },
    { "intermittent: true", VERDICT_FAIL, CAUSE_EXIT, VERDICT_XFAIL },
    { "", VERDICT_SKIP, CAUSE_EXIT, VERDICT_SKIP },
    { "", VERDICT_ERROR, CAUSE_LAUNCH, VERDICT_ERROR, "a failure, not an error" },
    { "cause: launch", VERDICT_ERROR, CAUSE_LAUNCH, VERDICT_XFAIL },
    { "cause: signal", VERDICT_FAIL, CAUSE_EXIT, VERDICT_FAIL,
      "it broke; not the known failure known-1, which has the cause signal" },
    { "cause: timeout", VERDICT_FAIL, CAUSE_HANG, VERDICT_XFAIL },
    { "cause: hang", VERDICT_FAIL, CAUSE_TIMEOUT, VERDICT_FAIL },
    { "frame: copy_back", VERDICT_FAIL, CAUSE_SIGNAL, VERDICT_XFAIL },
    { "frame: wait_all", VERDICT_FAIL, CAUSE_SIGNAL, VERDICT_FAIL, "the frame wait_all" },
    { "cause: build, output: broke", VERDICT_ERROR, CAUSE_BUILD, VERDICT_XFAIL },
    { "cause: build, output: other", VERDICT_ERROR, CAUSE_BUILD, VERDICT_ERROR, "matches 'other'" },
    { "cause: exit}, {when: true, cause: signal", VERDICT_FAIL, CAUSE_SIGNAL, VERDICT_XFAIL,
      "known failure known-2; it broke" },
    { "intermittent: true}, {when: true", VERDICT_PASS, CAUSE_NONE, VERDICT_XPASS, "known-2" },
};

static Suite *suite_knowing(const char *known)
{
    g_autofree char *text =
        g_strdup_printf("cases: {t: {command: x}}\nknown: [{when: true, %s}]", known);
    return suite_from_text(text);
}

START_TEST(test_verdict)
{
    g_autoptr(Suite) suite = suite_knowing(rows[_i].known);

    g_auto(Judgement) judgement = { rows[_i].before, rows[_i].cause, g_strdup("it broke") };
    const Known *applied =
        known_apply(&judgement, suite->known, &(Observation){ .evidence = &evidence }, false);
    ck_assert_str_eq(verdict_name(judgement.verdict), verdict_name(rows[_i].after));
    ck_assert_int_eq(judgement.cause, rows[_i].cause);
    ck_assert_int_eq(applied != NULL, rows[_i].before != rows[_i].after);
    if (rows[_i].message)
        assert_holds(judgement.message, rows[_i].message);
    const char *said = strstr(judgement.message, "it broke");
    ck_assert(!said || !strstr(said + 1, "it broke"));
}
END_TEST

static const struct {
    char *found;
    Verdict after;
} searches[] = { { "a line that broke", VERDICT_XFAIL }, { NULL, VERDICT_FAIL } };

START_TEST(test_a_cell_that_ran_is_judged_by_its_streams)
{
    g_autoptr(Suite) suite = suite_knowing("output: broke");
    PatternMatch match = { .line = searches[_i].found };
    g_auto(Judgement) judgement = { VERDICT_FAIL, CAUSE_EXIT, g_strdup("it broke") };
    known_apply(&judgement, suite->known, &(Observation){ .known_output = { &match, 1 } }, false);
    ck_assert_int_eq(judgement.verdict, searches[_i].after);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_verdict, rows);
    ADD_TABLE_TEST(tests, test_a_cell_that_ran_is_judged_by_its_streams, searches);
}
