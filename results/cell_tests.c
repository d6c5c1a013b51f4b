#include "results/cell_tests.h"

#include "results/rank_set.h"

/* Among the ranks and attempts of one test, the heaviest verdict stands. */
static const int weights[VERDICT_COUNT] = {
    [VERDICT_SKIP] = 1,  [VERDICT_PASS] = 2,  [VERDICT_FLAKY] = 3,
    [VERDICT_XFAIL] = 4, [VERDICT_ERROR] = 5, [VERDICT_FAIL] = 6,
};

static CellTest *find(const CellTests *tests, const char *name)
{
    size_t place = tests->places ? GPOINTER_TO_SIZE(g_hash_table_lookup(tests->places, name)) : 0;
    return place > 0 ? &tests->all.items[place - 1] : NULL;
}

const CellTest *cell_tests_find(const CellTests *tests, const char *name)
{
    return find(tests, name);
}

static CellTest *test_for(CellTests *tests, const SubResult *result)
{
    g_autofree char *name = result->number > 1
                                ? g_strdup_printf("%s (%d)", result->name, result->number)
                                : g_strdup(result->name);
    CellTest *test = find(tests, name);
    if (test)
        return test;
    if (!tests->places)
        tests->places = g_hash_table_new(g_str_hash, g_str_equal);
    test = LIST_ADD(tests->all);
    test->name = g_steal_pointer(&name);
    g_hash_table_insert(tests->places, test->name, GSIZE_TO_POINTER(tests->all.len));
    return test;
}

static void weigh(CellTest *test, const SubResult *result, Verdict verdict)
{
    if (result->seconds.set && result->seconds.value >= test->seconds.value)
        test->seconds = result->seconds;
    if (!test->deciding || weights[verdict] > weights[test->verdict]) {
        test->verdict = verdict;
        test->deciding = result;
        test->ranks.len = 0;
    }
    if (verdict == test->verdict)
        ranks_insert(&test->ranks, result->rank);
}

static Verdict verdict_within(const CellResult *attempt, const SubResult *result)
{
    if (result->verdict == VERDICT_PASS || result->verdict == VERDICT_SKIP)
        return result->verdict;
    const OwnVerdict *own = attempt->baseline ? attempt->baseline->own_verdict : NULL;
    Verdict whole = own ? own->verdict : attempt->verdict;
    if (whole == VERDICT_SKIP)
        return VERDICT_SKIP;
    if (result->known || (whole != VERDICT_FAIL && whole != VERDICT_ERROR))
        return VERDICT_XFAIL;
    return result->verdict == VERDICT_FAIL ? VERDICT_FAIL : VERDICT_ERROR;
}

static bool culprit_ended_in_a_test(const CellResult *attempt)
{
    FOR_EACH (result, attempt->results)
        if (result->verdict == VERDICT_ERROR && ranks_have(&attempt->culprits, result->rank))
            return true;
    return false;
}

/* The ranks that were ended for another's crash may have gone on to a test that is sound. */
static bool is_bystander(const CellResult *attempt, const SubResult *result, bool has_culprit)
{
    return result->verdict == VERDICT_ERROR && has_culprit &&
           !ranks_have(&attempt->culprits, result->rank);
}

/* A test that passed in the deciding attempt is flaky, unless the cell is red over its repeats, of
 * which each counts. */
static void add_other_attempt(CellTests *tests, const CellResult *cell, const CellResult *attempt)
{
    bool has_culprit = culprit_ended_in_a_test(attempt);
    FOR_EACH (result, attempt->results) {
        Verdict verdict = verdict_within(attempt, result);
        if (!verdict_is_red(verdict) || is_bystander(attempt, result, has_culprit))
            continue;
        CellTest *test = test_for(tests, result);
        bool passed =
            test->deciding && (test->verdict == VERDICT_PASS || test->verdict == VERDICT_FLAKY);
        bool stands = (cell->verdict == VERDICT_FAIL || cell->verdict == VERDICT_ERROR) &&
                      !cell_result_is_slowdown(cell) && (cell->failure_rate || !passed);
        weigh(test, result, stands ? verdict : VERDICT_FLAKY);
    }
}

CellTests cell_tests_of(const CellResult *cell)
{
    CellTests tests = { 0 };
    if (!cell)
        return tests;
    bool has_culprit = culprit_ended_in_a_test(cell);
    FOR_EACH (result, cell->results)
        if (!is_bystander(cell, result, has_culprit))
            weigh(test_for(&tests, result), result, verdict_within(cell, result));
    FOR_EACH (attempt, cell->history)
        if (attempt->cause != CAUSE_INTERRUPTED)
            add_other_attempt(&tests, cell, attempt);
    return tests;
}

void cell_tests_clear(CellTests *tests)
{
    FOR_EACH (test, tests->all) {
        g_free(test->name);
        g_free(test->ranks.items);
    }
    g_free(tests->all.items);
    g_clear_pointer(&tests->places, g_hash_table_unref);
}
