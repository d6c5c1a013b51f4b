#include "matrix/expand/agent_cells.h"
#include "matrix/expand/expand.h"
#include "tests/support/suite_text.h"

/* This machine has cuda=12 and lacks cuda=13. Its `mpi` is as if `auto` had found it. */
static Suite *suite_with(const char *rest)
{
    g_autofree char *text = g_strconcat("axes: {cuda: {none: , 12: {facts: {version: 12}}, 13: }, "
                                        "mpi: {mpich: {facts: {name: mpich}}}}\n",
                                        rest, NULL);
    Suite *suite = suite_from_text(text);
    const Value *lacking = g_hash_table_lookup(suite_axis(suite, "cuda")->by_name, "13");
    facts_mark(lacking->facts, ABSENT, "no nvcc");
    facts_set_missing(suite->machine, "gpu.count", BROKEN, "the probe crashed");
    ((Axis *)suite_axis(suite, "mpi"))->discovered = true;
    return suite;
}

static Suite *suite_with_agents(const char *own, const char *other)
{
    g_autofree char *rest =
        g_strdup_printf("cases: {t: {command: x}, lint: {over: [], command: x}}\n"
                        "agents:\n  own:\n    takes: %s\n  other:\n    takes: %s\n",
                        own, other);
    return suite_with(rest);
}

static GPtrArray *cells_of(const Suite *suite)
{
    GPtrArray *cells = cells_new();
    ck_assert(expand_cells(suite, NULL, expand_keep, cells, NULL));
    return cells;
}

/* A sign for each of cuda=none, cuda=12, cuda=13 and lint: + taken, ! taken in doubt, o left to the
 * other agent, - left to none. */
static const struct {
    const char *own, *other, *signs;
} shares[] = {
    { "cuda != 'none'", "cuda == 'none'", "o++-" },
    { "cuda != 'none'", "cuda == 'none' or case == 'lint'", "o++o" },
    { "true", "true", "++++" },
    { "cuda == 'none'", "cuda == '12'", "+o--" },
    { "cuda.version >= 12", "cuda == 'none'", "o+!-" },
    { "cuda.version >= 12", "false", "-+!-" },
    { "cuda.version < 13", "cuda.version >= 13", "-+o-" },
    { "cuda == 'none'", "has(cuda.version)", "+oo-" },
    { "false", "has(gpu.name)", "oooo" },
    { "gpu.count > 0", "true", "!!!!" },
};

static const char *sign_of(const CiAgent *own, Cell *cell)
{
    bool taken = false;
    ck_assert(agent_takes(own, cell, &taken, NULL));
    g_autoptr(GPtrArray) others = agents_that_may_take(own, cell);
    return taken ? (cell->doubt ? "!" : "+") : others->len > 0 ? "o" : "-";
}

START_TEST(test_who_takes_a_cell)
{
    g_autoptr(Suite) suite = suite_with_agents(shares[_i].own, shares[_i].other);
    g_autoptr(GPtrArray) cells = cells_of(suite);
    g_autoptr(GString) signs = g_string_new(NULL);
    for (guint i = 0; i < cells->len; i++)
        g_string_append(signs, sign_of(suite->agents->pdata[0], cells->pdata[i]));
    ck_assert_str_eq(signs->str, shares[_i].signs);
}
END_TEST

static const struct {
    const char *takes, *lost;
} losses[] = {
    { "mpi == 'mpich'", "" },
    { "mpi in ['mpich', 'openmpi']", "mpi=openmpi" },
    { "mpi == 'openmpi' and cuda == '12' or mpi == 'openmpi'", "mpi=openmpi" },
    { "mpi.name in ['mpich', 'intelmpi']", "mpi.name=intelmpi" },
    { "mpi != 'openmpi'", "" },
    { "not (mpi in ['openmpi'] and cuda == 'none')", "" },
    { "mpi == 'openmpi' and case == 'lint'", "" },
    /* A listed axis has all its values on every machine. */
    { "cuda in ['12', '14']", "" },
};

START_TEST(test_values_that_auto_has_lost)
{
    g_autoptr(Suite) suite = suite_with_agents(losses[_i].takes, "true");
    g_autoptr(GPtrArray) cells = cells_of(suite);
    g_autoptr(GPtrArray) lost = agent_lost_values(suite->agents->pdata[0], suite, cells);
    ck_assert_uint_le(lost->len, 1);
    ck_assert_str_eq(lost->len ? (const char *)lost->pdata[0] : "", losses[_i].lost);
}
END_TEST

static const struct {
    const char *text;
    bool tentative;
} existences[] = {
    { "cases: {t: {command: x, where: cuda != '13'}}", false },
    { "cases: {t: {command: x, where: mpi.name == 'mpich'}}", true },
    { "cases: {t: {command: x}}\nexclude: [mpi.name == 'openmpi']", true },
    { "cases: {t: {command: x, over: [cuda]}}\nexclude: [mpi.name == 'openmpi']", false },
};

START_TEST(test_a_cell_that_depends_on_facts_is_tentative)
{
    g_autoptr(Suite) suite = suite_with(existences[_i].text);
    g_autoptr(Cell) cell = suite_first_cell(suite);
    ck_assert(agent_cell_is_tentative(cell) == existences[_i].tentative);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_who_takes_a_cell, shares);
    ADD_TABLE_TEST(tests, test_values_that_auto_has_lost, losses);
    ADD_TABLE_TEST(tests, test_a_cell_that_depends_on_facts_is_tentative, existences);
}
