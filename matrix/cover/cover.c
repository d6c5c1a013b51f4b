#include "matrix/cover/cover.h"

#include "matrix/cover/array.h"
#include "matrix/cover/extras.h"

/* The steps spent on making one case's array smaller. A suite of many cases shares the effort. */
enum { MOST_STEPS = 250 * 1000 * 1000, STEPS_PER_TUPLE = 100 * 1000, CASES_AT_FULL_EFFORT = 8 };

typedef struct {
    guint strength;
    guint64 steps;
    guint64 limit;
    Cover *cover; /* whose counts are raised; may be NULL */
    GError **error;
    GHashTable *running, *existing; /* sets of Value; NULL with `cover` */
} Order;

static bool fail_too_many_tuples(const Case *test, guint strength, GError **error)
{
    return fail_at(error, test->position,
                   "the case %s has too many combinations of %u values to cover (the limit is %d); "
                   "lower the strength, or narrow it with 'over', 'where' or --only",
                   test->name, strength, COVER_MOST_COMBINATIONS);
}

static bool fail_too_many_cells(const Case *test, guint64 limit, GError **error)
{
    return fail_at(error, test->position,
                   "with the case %s, --cover takes more cells than the limit of %" G_GUINT64_FORMAT
                   "; lower the strength, or narrow it with 'over', 'where' or --only",
                   test->name, limit);
}

static void add_cells(CoverArray *array, const CaseModel *model, const GPtrArray *cells)
{
    g_autofree int *row = model_new_row(model->model);
    for (guint i = 0; cells && i < cells->len; i++)
        if (case_model_row(model, cells->pdata[i], row))
            cover_array_add(array, row);
    array->kept = cover_array_length(array);
}

static void add_values(GHashTable *set, const CaseModel *model)
{
    for (guint column = 0; model && column < model->columns->len; column++) {
        const GPtrArray *values = model->columns->pdata[column];
        for (guint i = 0; i < values->len; i++)
            g_hash_table_add(set, values->pdata[i]);
    }
}

/* Adds a covering array of what the model accepts, which begins with `kept`. */
static bool add_array(CaseModel *wide, const Order *order, const GPtrArray *kept, GPtrArray *cells)
{
    g_autoptr(CaseModel) model = case_model_narrow(wide);
    g_auto(CoverArray) array = { 0 };
    if (!model)
        return true;
    if (!cover_array_init(&array, model->model, order->strength))
        return fail_too_many_tuples(model->cell->test, order->strength, order->error);
    add_cells(&array, model, kept);
    if (!cover_array_fill(&array, order->limit))
        return fail_too_many_cells(model->cell->test, order->limit, order->error);
    guint combinations = array.tuples->total - array.tuples->waived_count;
    cover_array_shrink(&array, MIN(order->steps, (guint64)STEPS_PER_TUPLE * combinations));
    for (guint i = 0; i < cover_array_length(&array); i++)
        g_ptr_array_add(cells, case_model_cell(model, cover_array_row(&array, i)));
    if (order->cover) {
        add_values(order->running, model);
        order->cover->combinations += combinations;
        order->cover->undecided += array.undecided;
    }
    return true;
}

/* For each gate, each value that it holds back in some cell that could otherwise run. */
static bool add_gated(CaseModel *model, const Order *order, GPtrArray *cells)
{
    Order each_value = { 1, order->steps / CASES_AT_FULL_EFFORT, order->limit, NULL, order->error };
    for (guint i = 0; i < model->rules->len; i++) {
        const Rule *rule = model->rules->pdata[i];
        if (rule->kind != RULE_GATE)
            continue;
        rule->constraint->accepts = STANDING_GATED | STANDING_RED;
        if (!add_array(model, &each_value, NULL, cells))
            return false;
        /* A cell is put down to the first gate that holds it back. */
        rule->constraint->accepts = STANDING_FINE;
    }
    return true;
}

static int compare_cells(const void *a, const void *b, void *places)
{
    const Cell *left = *(const Cell *const *)a, *right = *(const Cell *const *)b;
    const Suite *suite = left->suite;
    /* The config is the last axis, but varies slowest. */
    for (guint i = 0, count = suite->axes->len; i < count; i++) {
        guint axis = suite->configs ? (i + count - 1) % count : i;
        if (left->values[axis] != right->values[axis])
            return GPOINTER_TO_INT(g_hash_table_lookup(places, left->values[axis])) -
                   GPOINTER_TO_INT(g_hash_table_lookup(places, right->values[axis]));
    }
    return 0;
}

static GHashTable *places_of_values(const Suite *suite)
{
    GHashTable *places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < suite->axes->len; i++) {
        const GPtrArray *values = ((const Axis *)suite->axes->pdata[i])->values;
        for (guint place = 0; place < values->len; place++)
            g_hash_table_insert(places, values->pdata[place], GUINT_TO_POINTER(place));
    }
    return places;
}

static void note_existing(CaseModel *model, const Order *order)
{
    case_model_accept_existing(model);
    g_autoptr(CaseModel) existing = case_model_narrow(model);
    add_values(order->existing, existing);
}

static void list_left_out(const Suite *suite, const Order *order)
{
    for (guint i = 0; i < suite->axes->len; i++) {
        const GPtrArray *values = ((const Axis *)suite->axes->pdata[i])->values;
        for (guint j = 0; j < values->len; j++)
            if (g_hash_table_contains(order->existing, values->pdata[j]) &&
                !g_hash_table_contains(order->running, values->pdata[j]))
                g_ptr_array_add(order->cover->left_out, values->pdata[j]);
    }
}

static bool add_case(CaseModel *model, const Order *order, GHashTable *places)
{
    g_autoptr(GPtrArray) cells = cells_new(), configs = cells_new();
    extras_add_configs(model, configs, cells);
    if (!add_array(model, order, configs, cells) ||
        (model->request->with_gated && !add_gated(model, order, cells)))
        return false;
    extras_add_red(model, cells);
    extras_add_required(model, cells);
    if (cells->len == 0)
        extras_add_any(model, cells);
    note_existing(model, order);
    g_ptr_array_sort_with_data(cells, compare_cells, places);
    for (guint i = 0; i < cells->len; i++)
        if (i == 0 || compare_cells(&cells->pdata[i - 1], &cells->pdata[i], places) != 0)
            g_ptr_array_add(order->cover->cells, cell_copy(cells->pdata[i]));
    return order->cover->cells->len <= order->limit ||
           fail_too_many_cells(model->cell->test, order->limit, order->error);
}

Cover *cover_choose(const Suite *suite, const CoverRequest *request, guint64 limit, GError **error)
{
    g_autoptr(Cover) cover = g_new0(Cover, 1);
    *cover = (Cover){ cells_new(), .left_out = g_ptr_array_new() };
    guint64 steps =
        (guint64)MOST_STEPS * CASES_AT_FULL_EFFORT / MAX(suite->cases->len, CASES_AT_FULL_EFFORT);
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL),
                          existing = g_hash_table_new(NULL, NULL);
    Order order = {
        request->strength, request->effort ? request->effort : steps, limit, cover, error, running,
        existing
    };
    g_autoptr(GHashTable) places = places_of_values(suite);
    for (guint i = 0; i < suite->cases->len; i++) {
        g_autoptr(CaseModel) model = case_model_new(suite, suite->cases->pdata[i], request);
        if (!add_case(model, &order, places))
            return NULL;
    }
    list_left_out(suite, &order);
    return g_steal_pointer(&cover);
}

void cover_free(Cover *cover)
{
    g_ptr_array_unref(cover->cells);
    g_ptr_array_unref(cover->left_out);
    g_free(cover);
}

static void collect_gaps(CoverArray *array, const CaseModel *model, GPtrArray *gaps)
{
    g_autofree int *row = model_new_row(model->model);
    for (guint tuple = 0; tuple < array->tuples->total; tuple++) {
        if (array->tuples->holders[tuple] > 0)
            continue;
        g_autofree int *pinned = model_new_row(model->model);
        tuples_spell(array->tuples, tuple, pinned, NULL);
        if (solver_decide(array->solver, pinned, NULL, row) != IMPOSSIBLE)
            g_ptr_array_add(gaps, case_model_cell(model, pinned));
    }
}

GPtrArray *cover_gaps(const Suite *suite, const Case *test, guint strength, const GPtrArray *cells,
                      GError **error)
{
    CoverRequest request = { strength };
    g_autoptr(CaseModel) wide = case_model_new(suite, test, &request);
    for (guint i = 0; i < wide->rules->len; i++)
        ((const Rule *)wide->rules->pdata[i])->constraint->accepts |= STANDING_UNAVAILABLE;
    g_autoptr(CaseModel) model = case_model_narrow(wide);
    g_autoptr(GPtrArray) gaps = cells_new();
    g_auto(CoverArray) array = { 0 };
    if (!model || test->disabled)
        return g_steal_pointer(&gaps);
    if (!cover_array_init(&array, model->model, strength)) {
        fail_too_many_tuples(test, strength, error);
        return NULL;
    }
    add_cells(&array, model, cells);
    collect_gaps(&array, model, gaps);
    return g_steal_pointer(&gaps);
}
