#include "reports/history/slowdowns.h"
#include "reports/history/tests/past_results.h"
#include "tests/support/quoted_json.h"

#define SLOW "Sb{'slower':['t']}"
#define FAST "pb{'faster':true}"
#define NOISY "'metric':'t', 'status':'unchanged', 'within':'noise', 'old':1, 'new':2"

static const struct {
    const char *runs, *row;
    bool stays;
} open_ones[] = {
    { SLOW, "{" NOISY ", 'better':'lower'}", true },
    { SLOW " Fc sd", "{'metric':'t', 'status':'too-few-samples', 'looks_slower':true}", true },
    { SLOW, "{" NOISY ", 'better':'higher'}", false },
    { SLOW " pc", "{" NOISY ", 'better':'lower'}", false },
    { SLOW, "{'metric':'u', 'status':'too-few-samples', 'looks_slower':true}", false },
    { SLOW, "{'metric':'t', 'within':'floor', 'old':1, 'new':2, 'better':'lower'}", false },
};

START_TEST(test_an_open_slowdown_needs_no_new_proof)
{
    PastResults earlier = past_results_from(open_ones[_i].runs);
    g_autoptr(Json) rows = json_pack("[o]", quoted_json(open_ones[_i].row)), kept = json_array();
    slowdowns_keep_open(&earlier, rows, kept);
    ck_assert_int_eq(g_str_equal(json_get_text(json_array_get(rows, 0), "status"), "slower"),
                     open_ones[_i].stays);
    ck_assert_uint_eq(json_array_size(kept), open_ones[_i].stays);
}
END_TEST

#define OLD "{'at':1, 'commit':'old', 'samples':{'seconds':[1,1,1], 'metrics':{}}}"
#define OWN(more, seconds)                                                                         \
    "{'at':9, 'commit':'own', " more "'samples':{'seconds':" seconds ", 'metrics':{'t':[5,5]}}}"
#define FASTER "[{'status':'faster'}]"
#define TOO_FEW "[{'status':'too-few-samples'}]"

static const struct {
    const char *old, *own, *rows, *runs;
    const char *next; /* its commit, or "" if the reference stays */
} moves[] = {
    { NULL, OWN("", "[1,1]"), NULL, "pa", "own" },
    { NULL, OWN("", "[1]"), NULL, "pa", "" },
    { OLD, OWN("", "[1,1,1,1]"), "[{'status':'unchanged'}]", "pa", "" },
    { OLD, OWN("", "[1,1,1,1]"), TOO_FEW, "pa", "own" },
    { OLD, OWN("", "[1,1,1]"), TOO_FEW, "pa", "" },
    { "{'at':1}", OWN("", "[1,1]"), TOO_FEW, "pa", "own" },
    { "{'at':1}", OWN("", "[1,1]"), "[{'status':'too-few-samples', 'looks_slower':true}]", "pa",
      "" },
    { OLD, OWN("", "[1,1]"), FASTER, "pa " FAST, "" },
    { OLD, OWN("", "[1,1]"), FASTER, "pa " FAST " Fc " FAST, "own" },
    { OLD, OWN("", "[1,1]"), FASTER, "pa " FAST " pc " FAST, "" },
    { OLD, OWN("", "[1,1]"), "[{'status':'faster'}, {'looks_slower':true}]", "pa " FAST " " FAST,
      "" },
    { OLD, OWN("'metrics':{'t':5}, ", "[1,1]"), "[]", "pa", "old" },
    { OLD, OWN("'metrics':{'t':5}, ", "[1,1]"), "[{'status':'slower'}]", "pa", "" },
};

START_TEST(test_when_the_reference_moves)
{
    PastResults earlier = past_results_from(moves[_i].runs);
    g_autoptr(Json) old = quoted_json(moves[_i].old), own = quoted_json(moves[_i].own);
    g_autoptr(Json) rows = quoted_json(moves[_i].rows);
    g_autoptr(Json) next = slowdowns_next_reference(old, own, rows, &earlier);
    ck_assert_str_eq(json_get_text(next, "commit"), moves[_i].next);
    ck_assert(!next || json_get_number(next, "at") == 9);
    ck_assert(!next || json_get_number(json_object_get(next, "metrics"), "t") ==
                           json_get_number(json_object_get(own, "metrics"), "t"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_an_open_slowdown_needs_no_new_proof, open_ones);
    ADD_TABLE_TEST(tests, test_when_the_reference_moves, moves);
}
