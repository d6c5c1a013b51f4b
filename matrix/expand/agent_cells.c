#include "matrix/expand/agent_cells.h"

#include "matrix/expand/gates.h"
#include "matrix/suite/names.h"

#include <string.h>

/* A fact counts as broken, since that leaves open all that depends on it, `has` included. */
static bool look_up_for_other(const void *data, const char *name, Fact *fact, GError **error)
{
    const Cell *cell = data;
    const Axis *axis;
    bool has_axis = name_has_axis(cell->suite, name, &axis);
    const Value *value = has_axis && axis ? cell->values[axis->index] : NULL;
    if (!strchr(name, '.') || (has_axis && (!value || value_is_none(value))))
        return cell_lookup(cell, name, fact, error);
    g_set_error_literal(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN, name);
    return false;
}

GPtrArray *agents_that_may_take(const CiAgent *own, const Cell *cell)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < cell->suite->agents->len; i++) {
        const CiAgent *agent = cell->suite->agents->pdata[i];
        g_autoptr(GError) failure = NULL;
        bool holds = false;
        if (agent != own &&
            (expr_test(agent->takes, &(Scope){ look_up_for_other, cell }, &holds, &failure)
                 ? holds
                 : failure->code == MATRIX_ERROR_BROKEN || failure->code == MATRIX_ERROR_INVALID))
            g_ptr_array_add(names, (char *)agent->name);
    }
    return names;
}

bool agent_takes(const CiAgent *own, Cell *cell, bool *taken, GError **error)
{
    Scope scope = cell_scope(cell);
    g_autoptr(GError) failure = NULL;
    if (expr_test(own->takes, &scope, taken, &failure))
        return true;
    if (failure->code == MATRIX_ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_autoptr(GPtrArray) others = agents_that_may_take(own, cell);
    *taken = failure->code == MATRIX_ERROR_BROKEN ||
             (failure->code == MATRIX_ERROR_ABSENT && others->len == 0 &&
              !condition_asks_about_none(own->takes, cell));
    if (*taken && !cell->doubt)
        cell->doubt = g_steal_pointer(&failure);
    return true;
}

static bool depends_on_facts(const Expr *condition, const Cell *cell)
{
    if (!condition || reference_outside(cell->suite, condition->references, cell->test->over))
        return false;
    for (guint i = 0; i < condition->references->len; i++)
        if (strchr(((const Reference *)condition->references->pdata[i])->name, '.'))
            return true;
    return false;
}

bool agent_cell_is_tentative(const Cell *cell)
{
    const Suite *suite = cell->suite;
    bool tentative = cell->doubt || depends_on_facts(cell->test->where, cell);
    for (guint i = 0; i < suite->excludes->len; i++)
        tentative |= depends_on_facts(suite->excludes->pdata[i], cell);
    for (guint i = 0; i < suite->axes->len; i++) {
        const Value *value = cell->values[i];
        tentative |=
            value && value->axis->discovered &&
            (g_str_equal(value->name, VALUE_MISSING) || g_str_equal(value->axis->name, "ranks"));
    }
    return tentative;
}

/* A cell as if `name` had another text in it. */
typedef struct {
    const Cell *cell;
    const char *name, *text;
} Supposition;

static bool look_up_supposed(const void *data, const char *name, Fact *fact, GError **error)
{
    const Supposition *supposed = data;
    if (!g_str_equal(name, supposed->name))
        return cell_lookup(supposed->cell, name, fact, error);
    *fact = (Fact){ supposed->text };
    return true;
}

static bool would_take(const CiAgent *agent, const Supposition *supposed)
{
    bool holds = false;
    return expr_test(agent->takes, &(Scope){ look_up_supposed, supposed }, &holds, NULL) && holds;
}

/* In `mpi != "intelmpi"`, a value is named but not asked for. */
static bool asks_for(const CiAgent *agent, const Literal *literal, const Axis *axis,
                     const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        if (cell->values[axis->index] &&
            would_take(agent, &(Supposition){ cell, literal->name, literal->text }) &&
            !would_take(agent, &(Supposition){ cell, literal->name, "\n" }))
            return true;
    }
    return false;
}

static bool is_found(const Literal *literal, const Axis *axis, bool by_fact)
{
    for (guint i = 0; i < axis->values->len; i++) {
        const Value *value = axis->values->pdata[i];
        if (!g_strcmp0(by_fact ? facts_text(value->facts, literal->name) : value->name,
                       literal->text))
            return true;
    }
    return false;
}

GPtrArray *agent_lost_values(const CiAgent *own, const Suite *suite, const GPtrArray *cells)
{
    GPtrArray *lost = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < own->takes->literals->len; i++) {
        const Literal *literal = own->takes->literals->pdata[i];
        bool by_fact = g_str_equal(literal->name, "mpi.name");
        const Axis *axis = suite_axis(suite, by_fact ? "mpi" : literal->name);
        if (!axis || !(axis->discovered || by_fact) || is_found(literal, axis, by_fact) ||
            !asks_for(own, literal, axis, cells))
            continue;
        g_autofree char *text = g_strconcat(literal->name, "=", literal->text, NULL);
        if (!g_ptr_array_find_with_equal_func(lost, text, g_str_equal, NULL))
            g_ptr_array_add(lost, g_steal_pointer(&text));
    }
    return lost;
}
