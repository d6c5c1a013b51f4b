#include "matrix/cover/array.h"

enum { MOST_VALUES_TRIED = 32, CLIMBING_PASSES = 2, PACKING_STEPS = 10000 };

bool cover_array_init(CoverArray *array, Model *model, guint strength)
{
    Tuples *tuples = tuples_new(model->width, model->sizes, strength);
    if (tuples)
        *array = (CoverArray){ model, solver_new(model), tuples,
                               g_array_new(FALSE, FALSE, sizeof(int)) };
    return tuples != NULL;
}

void cover_array_clear(CoverArray *array)
{
    g_clear_pointer(&array->solver, solver_free);
    g_clear_pointer(&array->tuples, tuples_free);
    g_clear_pointer(&array->rows, g_array_unref);
}

void cover_array_add(CoverArray *array, const int *row)
{
    g_array_append_vals(array->rows, row, array->model->width);
    tuples_add_row(array->tuples, row);
}

/* The last row takes its place. */
static void cover_array_remove(CoverArray *array, guint index)
{
    guint last = cover_array_length(array) - 1;
    tuples_remove_row(array->tuples, cover_array_row(array, index));
    if (index != last)
        model_copy_row(array->model, cover_array_row(array, index), cover_array_row(array, last));
    g_array_set_size(array->rows, last * array->model->width);
}

static guint any_missing(CoverArray *array)
{
    return array->tuples
        ->missing[random_below(&array->model->random, array->tuples->missing_count)];
}

static bool keeps_pins(const Model *model, const int *pinned, const int *more)
{
    for (guint axis = 0; axis < model->width; axis++)
        if (pinned[axis] != UNSET && more[axis] != pinned[axis])
            return false;
    return true;
}

/* Pins further missing tuples. Where constraints tie axes together, changing one axis at a time
 * would not get to them. */
static void pack(CoverArray *array, int *pinned, int *row)
{
    Model *model = array->model;
    g_autofree int *more = model_new_row(model);
    for (guint attempt = 0; attempt < MIN(2 * model->width, array->tuples->missing_count);
         attempt++) {
        model_copy_row(model, more, pinned);
        tuples_decode(array->tuples, any_missing(array), more, NULL);
        if (keeps_pins(model, pinned, more) &&
            solver_complete(array->solver, more, row, PACKING_STEPS, row) == SOLVED)
            model_copy_row(model, pinned, more);
    }
}

static void climb_axis(CoverArray *array, int *row, guint axis)
{
    Model *model = array->model;
    guint size = model->sizes[axis], first = random_below(&model->random, size);
    int before = row[axis], best = before, best_cost = 0;
    for (guint i = 0; i < MIN(size, MOST_VALUES_TRIED); i++) {
        int value = (int)((first + i) % size);
        int cost = value == before ? 0 : tuples_cost_of_change(array->tuples, row, axis, value);
        row[axis] = value;
        if (cost < best_cost && model_accepts_at(model, row, axis)) {
            best = value;
            best_cost = cost;
        }
        row[axis] = before;
    }
    if (best != before)
        tuples_change(array->tuples, row, axis, best);
}

static void add_row_for(CoverArray *array, guint tuple)
{
    Model *model = array->model;
    g_autofree int *pinned = model_new_row(model), *row = model_new_row(model);
    tuples_decode(array->tuples, tuple, pinned, NULL);
    Solution solution = solver_decide(array->solver, pinned, NULL, row);
    if (solution != SOLVED) {
        tuples_skip(array->tuples, tuple);
        array->undecided += solution == UNDECIDED;
        return;
    }
    pack(array, pinned, row);
    cover_array_add(array, row);
    int *added = cover_array_row(array, cover_array_length(array) - 1);
    for (guint i = 0; i < CLIMBING_PASSES * model->width; i++)
        climb_axis(array, added, i % model->width);
}

bool cover_array_fill(CoverArray *array, guint64 most_rows)
{
    while (array->tuples->missing_count > 0 && cover_array_length(array) <= most_rows)
        add_row_for(array, any_missing(array));
    return array->tuples->missing_count == 0;
}

/* Tabu search at a fixed number of rows: take a missing tuple, and make the best change of one
 * value that covers it. */

enum {
    TENURE = 3,           /* for so many moves a changed value stays */
    FORCED_ONE_IN = 1000, /* of the moves are made whatever they cost */
    REPAIR_STEPS = 10000,
    STEPS_FOR_A_MOVE = 40,
};

typedef struct {
    CoverArray *array;
    guint64 move;
    guint64 *changed_at; /* the move, by row and axis */
    int *wanted;         /* the tuple to be covered, as a row */
    guint axes[COVER_MOST_STRENGTH];
    int *repaired;
} Search;

static guint64 steps_for_axis(const CoverArray *array, guint axis)
{
    return array->tuples->around[axis]->len / 2;
}

static void change(Search *search, guint index, guint axis, int value)
{
    CoverArray *array = search->array;
    tuples_change(array->tuples, cover_array_row(array, index), axis, value);
    search->changed_at[(gsize)index * array->model->width + axis] = search->move;
    array->model->steps += 2 * steps_for_axis(array, axis);
}

/* Puts the tuple into a row at whatever cost, with the changes that the constraints then need. */
static void force(Search *search, guint index)
{
    CoverArray *array = search->array;
    const int *row = cover_array_row(array, index);
    if (solver_complete(array->solver, search->wanted, row, REPAIR_STEPS, search->repaired) !=
        SOLVED)
        return;
    for (guint axis = 0; axis < array->model->width; axis++)
        if (row[axis] != search->repaired[axis])
            change(search, index, axis, search->repaired[axis]);
}

/* The one axis on which the row differs from the tuple, or UNSET. */
static int sole_difference(const Search *search, const int *row)
{
    guint differences = 0, axis = 0;
    for (guint i = 0; i < search->array->tuples->strength; i++) {
        bool differs = row[search->axes[i]] != search->wanted[search->axes[i]];
        differences += differs;
        axis = differs ? search->axes[i] : axis;
    }
    return differences == 1 ? (int)axis : UNSET;
}

static bool may_change(const Search *search, guint index, guint axis)
{
    Model *model = search->array->model;
    if (search->changed_at[(gsize)index * model->width + axis] + TENURE >= search->move)
        return false;
    int *row = cover_array_row(search->array, index), before = row[axis];
    row[axis] = search->wanted[axis];
    bool accepted = model_accepts_at(model, row, axis);
    row[axis] = before;
    return accepted;
}

/* Returns the row whose change costs least, or UNSET. */
static int best_row(Search *search)
{
    CoverArray *array = search->array;
    int best = UNSET, best_cost = G_MAXINT;
    guint ties = 0, length = cover_array_length(array);
    for (guint index = array->kept; index < length; index++) {
        const int *row = cover_array_row(array, index);
        int axis = sole_difference(search, row);
        if (axis == UNSET || !may_change(search, index, (guint)axis))
            continue;
        int cost = tuples_cost_of_change(array->tuples, row, (guint)axis, search->wanted[axis]);
        array->model->steps += steps_for_axis(array, (guint)axis);
        ties = cost < best_cost ? 1 : ties + (cost == best_cost);
        if (cost < best_cost ||
            (cost == best_cost && random_below(&array->model->random, ties) == 0)) {
            best = (int)index;
            best_cost = cost;
        }
    }
    array->model->steps += (guint64)length * array->tuples->strength + STEPS_FOR_A_MOVE;
    return best;
}

static void make_move(Search *search)
{
    CoverArray *array = search->array;
    Random *random = &array->model->random;
    const Tuples *tuples = array->tuples;
    search->move++;
    tuples_decode(tuples, tuples->missing[random_below(random, tuples->missing_count)],
                  search->wanted, search->axes);
    int index = best_row(search);
    if (index == UNSET || random_below(random, FORCED_ONE_IN) == 0) {
        force(search, array->kept + random_below(random, cover_array_length(array) - array->kept));
    } else {
        int axis = sole_difference(search, cover_array_row(array, (guint)index));
        change(search, (guint)index, (guint)axis, search->wanted[axis]);
    }
    for (guint i = 0; i < tuples->strength; i++)
        search->wanted[search->axes[i]] = UNSET;
}

/* Whether no tuple is missing in the end. */
static bool search_until(CoverArray *array, guint64 deadline)
{
    g_autofree guint64 *changed_at = g_new0(guint64, array->rows->len + 1);
    g_autofree int *wanted = model_new_row(array->model), *repaired = model_new_row(array->model);
    Search search = { array, TENURE, changed_at, wanted, .repaired = repaired };
    while (array->tuples->missing_count > 0 && array->model->steps < deadline &&
           cover_array_length(array) > array->kept)
        make_move(&search);
    return array->tuples->missing_count == 0;
}

/* The one that alone holds the fewest tuples. */
static void remove_weakest_row(CoverArray *array)
{
    guint weakest = array->kept, least = G_MAXUINT;
    for (guint index = cover_array_length(array); index-- > array->kept && least > 0;) {
        guint held = tuples_count_held(array->tuples, cover_array_row(array, index), 1);
        array->model->steps += array->tuples->sets->len;
        if (held < least) {
            weakest = index;
            least = held;
        }
    }
    cover_array_remove(array, weakest);
}

static void save(const CoverArray *array, GArray *saved)
{
    g_array_set_size(saved, 0);
    g_array_append_vals(saved, array->rows->data, array->rows->len);
    array->model->steps += saved->len;
}

static void restore(CoverArray *array, const GArray *saved)
{
    while (cover_array_length(array) > 0)
        cover_array_remove(array, cover_array_length(array) - 1);
    for (guint start = 0; start < saved->len; start += array->model->width)
        cover_array_add(array, &g_array_index(saved, int, start));
}

/* Arrays of the least possible size are rigid: a search at that size may fall into one although
 * it finds none a few rows above it. */
static bool reach_bound(CoverArray *array, guint bound, guint64 deadline)
{
    while (cover_array_length(array) > bound)
        cover_array_remove(array, cover_array_length(array) - 1);
    return search_until(array, deadline);
}

void cover_array_shrink(CoverArray *array, guint64 steps)
{
    guint bound = MAX(tuples_lower_bound(array->tuples), array->kept);
    guint64 start = array->model->steps;
    g_autoptr(GArray) best = g_array_new(FALSE, FALSE, sizeof(int));
    save(array, best);
    if (reach_bound(array, bound, start + steps / 4))
        return;
    restore(array, best);
    while (cover_array_length(array) > bound && array->model->steps < start + steps) {
        remove_weakest_row(array);
        if (search_until(array, start + steps))
            save(array, best);
    }
    restore(array, best);
}
