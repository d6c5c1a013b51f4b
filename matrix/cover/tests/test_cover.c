/* Coverage is checked here by listing every cell and spelling its combinations out as text, which
 * shares nothing with the search. */
#include "base/text.h"
#include "matrix/cover/cover.h"
#include "matrix/suite/image.h"
#include "tests/support/suite_text.h"

enum { NO_LIMIT = G_MAXINT, RANDOM_SUITES = 150 };

static GHashTable *new_text_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void spell(const Cell *cell, guint from, guint left, const char *start, GHashTable *set)
{
    if (left == 0)
        g_hash_table_add(set, g_strdup(start));
    for (guint i = from; left > 0 && i < cell->suite->axes->len; i++) {
        if (!cell->values[i])
            continue;
        g_autofree char *longer = g_strdup_printf("%s %u=%s", start, i, cell->values[i]->name);
        spell(cell, i + 1, left - 1, longer, set);
    }
}

typedef struct {
    guint strength;
    GHashTable *combinations; /* of the cells that can run */
    GHashTable *ids;
    bool red;
} Covered;

static Covered covered_new(guint strength)
{
    return (Covered){ strength, new_text_set(), new_text_set() };
}

static void covered_clear(Covered *covered)
{
    g_hash_table_unref(covered->combinations);
    g_hash_table_unref(covered->ids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Covered, covered_clear)

static bool count_cell(const Cell *cell, void *context, GError **error)
{
    Covered *covered = context;
    g_auto(Ruling) ruling = { RULING_RUN };
    g_autoptr(Cell) inside = cell_in_image(cell, NULL);
    ck_assert(ruling_decide(inside, &ruling, error));
    ck_assert(g_hash_table_add(covered->ids, cell_id(cell)));
    covered->red |= ruling.kind >= RULING_GATE_FAILS;
    guint axes = 0;
    for (guint i = 0; i < cell->suite->axes->len; i++)
        axes += cell->values[i] != NULL;
    if (ruling.kind == RULING_RUN)
        spell(cell, 0, MIN(axes, covered->strength), cell->test->name, covered->combinations);
    return true;
}

static Cover *choose(const Suite *suite, const CoverRequest *request, Covered *covered)
{
    g_autoptr(GError) error = NULL;
    Cover *cover = cover_choose(suite, request, NO_LIMIT, &error);
    ck_assert_msg(cover != NULL, "%s", error->message);
    for (guint i = 0; i < cover->cells->len; i++)
        ck_assert(
            expand_matching(cover->cells->pdata[i], request->only, count_cell, covered, NULL));
    ck_assert_uint_eq(g_hash_table_size(covered->ids), cover->cells->len);
    ck_assert_uint_eq(g_hash_table_size(covered->combinations), cover->combinations);
    ck_assert_uint_eq(cover->undecided, 0);
    return cover;
}

/* `shape` holds pairs of a size and a number of axes, up to a 0. The axes are a0, a1, ... */
static GString *axes_text(const int *shape)
{
    GString *text = g_string_new("axes:\n");
    for (int axis = 0; *shape; shape += 2) {
        for (int i = 0; i < shape[1]; i++) {
            g_string_append_printf(text, "  a%d: [0", axis++);
            for (int value = 1; value < shape[0]; value++)
                g_string_append_printf(text, ", %d", value);
            g_string_append(text, "]\n");
        }
    }
    return text;
}

static Suite *suite_of(const int *shape, const char *rules)
{
    g_autoptr(GString) text = axes_text(shape);
    g_string_append_printf(text, "%s\ncases: {t: {command: x}}\n", rules);
    return suite_from_text(text->str);
}

static const struct {
    int shape[16];
    guint strength, most_cells, combinations;
} models[] = {
    { { 3, 4 }, 2, 9, 6 * 9 },
    { { 3, 13 }, 2, 15, 78 * 9 },
    { { 4, 15, 3, 17, 2, 29 }, 2, 29, 14026 },
    { { 2, 100 }, 2, 10, 4950 * 4 },
    { { 10, 20 }, 2, 188, 190 * 100 },
    { { 4, 6 }, 3, 64, 20 * 64 },
    { { 4, 1, 3, 1, 6, 1, 8, 1, 4, 2, 3, 1 }, 2, 48, 429 },
    { { 4, 1, 3, 1, 6, 1, 8, 1, 4, 2, 3, 1 }, 3, 192, 3130 },
};

START_TEST(test_sizes)
{
    g_autoptr(Suite) suite = suite_of(models[_i].shape, "");
    g_auto(Covered) covered = covered_new(models[_i].strength);
    g_autoptr(Cover) cover = choose(suite, &(CoverRequest){ models[_i].strength }, &covered);
    ck_assert_uint_eq(cover->combinations, models[_i].combinations);
    ck_assert_uint_le(cover->cells->len, models[_i].most_cells);
}
END_TEST

enum { RANDOM_AXES = 5 };

static char *random_condition(GRand *random)
{
    static const char *const forms[] = {
        "aX == U and aY == V",      "aX > aY and aZ != U",       "aX + aY * aZ > 5",
        "not (aX <= U or aY != V)", "(aX + aY) % 3 == U",        "aX in [U, V] and aY < aZ",
        "aX - aY - aZ >= 1",        "s.version < 2 and aX == U",
    };
    char *text = g_strdup(forms[g_rand_int_range(random, 0, G_N_ELEMENTS(forms))]);
    for (const char *blank = "XYZUV"; *blank; blank++)
        g_strdelimit(text, (char[]){ *blank, '\0' },
                     (char)('0' + g_rand_int_range(random, 0, *blank >= 'X' ? RANDOM_AXES : 3)));
    return text;
}

static void append_random(GString *text, GRand *random, int most, const char *before,
                          const char *after)
{
    for (int left = g_rand_int_range(random, 0, most + 1); left > 0; left--) {
        g_autofree char *condition = random_condition(random);
        g_string_append_printf(text, "%s%s%s", before, condition, after);
    }
}

static Suite *random_suite(GRand *random)
{
    int shape[2 * RANDOM_AXES + 1] = { 0 };
    for (size_t i = 0; i < RANDOM_AXES; i++) {
        shape[2 * i] = g_rand_int_range(random, 2, 4);
        shape[2 * i + 1] = 1;
    }
    g_autoptr(GString) text = axes_text(shape);
    g_string_append(text,
                    "  s: {old: {facts: {version: '1'}}, new: {facts: {version: '2'}}, odd: {}}\n"
                    "configs: {c: {a0: 1, s: new}, d: {a1: 1}}\nexclude: [");
    append_random(text, random, 3, "'", "', ");
    g_string_append(text, "]\ngates: [");
    append_random(text, random, 2, "{require: 'not (", ")'}, ");
    append_random(text, random, 1, "{otherwise: fail, require: a4 == 0, when: '", "'}, ");
    g_string_append(
        text, "]\ncases:\n  few: {command: x, over: [a0, a1]}\n  none: {command: x, over: []}\n"
              "  rows: {command: x, over: [config, a1, a2]}\n  all: {command: x, ");
    append_random(text, random, 1, "where: 'not (", ")'");
    g_string_append(text, "}\n");
    Suite *suite = suite_from_text(text->str);
    const Value *odd = g_hash_table_lookup(suite_axis(suite, "s")->by_name, "odd");
    facts_mark(odd->facts, (Presence)g_rand_int_range(random, PRESENT, BROKEN + 1), "as it is");
    return suite;
}

START_TEST(test_random_suites)
{
    for (guint32 seed = (guint32)_i; seed < RANDOM_SUITES; seed += 3) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Suite) suite = random_suite(random);
        g_autoptr(GPtrArray) only = g_ptr_array_new();
        g_autofree char *condition = random_condition(random);
        g_autofree char *selecting = g_strdup_printf("case == 'few' or not (%s)", condition);
        if (g_rand_boolean(random))
            g_ptr_array_add(only, (Expr *)suite_parse_condition(suite, selecting, "only", NULL));
        guint strength = (guint)_i + 1;
        g_auto(Covered) whole = covered_new(strength), part = covered_new(strength);
        ck_assert(expand_cells(suite, only, count_cell, &whole, NULL));
        g_autoptr(Cover) cover =
            choose(suite, &(CoverRequest){ strength, seed, only, .effort = 100000 }, &part);

        GHashTableIter ids;
        void *id;
        for (g_hash_table_iter_init(&ids, part.ids); g_hash_table_iter_next(&ids, &id, NULL);)
            ck_assert_msg(g_hash_table_contains(whole.ids, id), "seed %u: %s", seed, (char *)id);
        ck_assert_msg(cover->combinations == g_hash_table_size(whole.combinations), "seed %u",
                      seed);
        ck_assert_msg(part.red == whole.red, "seed %u", seed);
    }
}
END_TEST

/* Neither product could be listed, and most of what they rule out no single rule names. */
START_TEST(test_chain_of_constraints)
{
    g_autoptr(GString) rules = g_string_new("exclude:\n");
    for (int axis = 0; axis < 29; axis++)
        g_string_append_printf(rules, "  - a%d > a%d\n", axis, axis + 1);
    g_autoptr(Suite) suite = suite_of((int[]){ 5, 30, 0 }, rules->str);
    g_auto(Covered) covered = covered_new(2);
    g_autoptr(Cover) cover = choose(suite, &(CoverRequest){ 2, .effort = 100000 }, &covered);
    ck_assert_uint_eq(cover->combinations, (guint64)435 * 15);
}
END_TEST

START_TEST(test_sum_of_all_axes)
{
    g_autoptr(GString) rules = g_string_new("exclude: [a0");
    for (int axis = 1; axis < 20; axis++)
        g_string_append_printf(rules, " + a%d", axis);
    g_string_append(rules, " > 3]");
    g_autoptr(Suite) suite = suite_of((int[]){ 3, 20, 0 }, rules->str);
    g_auto(Covered) covered = covered_new(2);
    g_autoptr(Cover) cover = choose(suite, &(CoverRequest){ 2, .effort = 100000 }, &covered);
    ck_assert_uint_eq(cover->combinations, (guint64)190 * 8);
}
END_TEST

START_TEST(test_facts_in_images)
{
    g_autoptr(Suite) suite = suite_from_text(
        "axes:\n  container: {none: {}, old: {image: old}, bare: {image: bare}}\n  n: [1, 2]\n"
        "  s: {a: {facts: {version: '2'}}, b: {facts: {version: '2'}}}\n"
        "gates: [{require: s.version >= 2}]\ncases: {t: {command: x}}");
    const GPtrArray *images = suite_axis(suite, "container")->values;
    Value *first = suite_axis(suite, "s")->values->pdata[0];
    facts_set(value_add_variant(suite->arena, first, images->pdata[1])->facts, "s.version", "1");
    facts_mark(value_add_variant(suite->arena, first, images->pdata[2])->facts, ABSENT, "lacking");
    g_auto(Covered) covered = covered_new(2);
    g_autoptr(Cover) cover = choose(suite, &(CoverRequest){ 2 }, &covered);
    ck_assert_uint_eq(cover->combinations, 6 + 4 + 6 - 2);
}
END_TEST

START_TEST(test_gaps)
{
    g_autoptr(Suite) suite =
        suite_of((int[]){ 2, 3, 0 }, "exclude: [a0 > a1]\ngates: [{require: a1 <= a2}]");
    g_autoptr(Cover) cover = cover_choose(suite, &(CoverRequest){ 2 }, NO_LIMIT, NULL);
    g_autoptr(GPtrArray) none = cover_gaps(suite, suite->cases->pdata[0], 2, cover->cells, NULL);
    ck_assert_uint_eq(none->len, 0);
    g_ptr_array_remove_index(cover->cells, 0);
    g_autoptr(GPtrArray) gaps = cover_gaps(suite, suite->cases->pdata[0], 2, cover->cells, NULL);
    ck_assert_uint_eq(gaps->len, 2);
    g_autofree char *first = cell_id(gaps->pdata[0]), *second = cell_id(gaps->pdata[1]);
    ck_assert_str_eq(first, "t:a0=0,a2=0");
    ck_assert_str_eq(second, "t:a1=0,a2=0");
}
END_TEST

START_TEST(test_limits)
{
    g_autoptr(Suite) suite = suite_of((int[]){ 10, 30, 0 }, "");
    g_autoptr(GError) many_cells = NULL, many_tuples = NULL;
    ck_assert(!cover_choose(suite, &(CoverRequest){ 2 }, 99, &many_cells));
    assert_holds(many_cells->message, "more cells than the limit of 99");
    ck_assert(!cover_choose(suite, &(CoverRequest){ 4 }, NO_LIMIT, &many_tuples));
    assert_holds(many_tuples->message, "too many combinations of 4 values");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 120);
    ADD_TABLE_TEST(tests, test_sizes, models);
    tcase_add_loop_test(tests, test_random_suites, 0, 3);
    tcase_add_test(tests, test_chain_of_constraints);
    tcase_add_test(tests, test_sum_of_all_axes);
    tcase_add_test(tests, test_facts_in_images);
    tcase_add_test(tests, test_gaps);
    tcase_add_test(tests, test_limits);
}
