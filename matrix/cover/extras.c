#include "matrix/cover/extras.h"

#include "matrix/cover/solve.h"

enum { SEARCH_STEPS = 1000 * 1000 };

/* Adds a cell with the values of `wanted`, which may be NULL, that the model accepts as it is. */
static bool add_accepted(CaseModel *model, const Cell *wanted, GPtrArray *cells)
{
    g_autoptr(Solver) solver = solver_new(model->model);
    g_autofree int *row = model_new_row(model->model);
    if ((wanted && !case_model_row(model, wanted, row)) ||
        solver_complete(solver, row, NULL, SEARCH_STEPS, row) != SOLVED)
        return false;
    g_ptr_array_add(cells, case_model_cell(model, row));
    return true;
}

/* NULL if the config has nothing to do with the case. */
static Cell *cell_of_config(const Cell *blank, const Value *config)
{
    g_autoptr(Cell) cell = cell_copy(blank);
    if (cell->test->over[config->axis->index]) {
        cell->values[config->axis->index] = config;
        return g_steal_pointer(&cell);
    }
    bool concerned = false;
    for (guint i = 0; i < cell->suite->axes->len; i++) {
        const Axis *axis = cell->suite->axes->pdata[i];
        if (!cell->test->over[i])
            continue;
        concerned |= config->chosen[i] != NULL;
        cell->values[i] = config->chosen[i] ? config->chosen[i] : axis->values->pdata[0];
    }
    return concerned ? g_steal_pointer(&cell) : NULL;
}

void extras_add_configs(CaseModel *model, GPtrArray *runnable, GPtrArray *cells)
{
    const Axis *configs = model->cell->suite->configs;
    for (guint i = 0; configs && i < configs->values->len; i++) {
        g_autoptr(Cell) wanted = cell_of_config(model->cell, configs->values->pdata[i]);
        if (!wanted || add_accepted(model, wanted, runnable))
            continue;
        case_model_accept_existing(model);
        add_accepted(model, wanted, cells);
        case_model_accept_runnable(model);
    }
}

/* For each rule, a cell of which it says that. */
static void add_with_standing(CaseModel *model, Standing standing, GPtrArray *cells)
{
    for (guint i = 0; i < model->rules->len; i++) {
        const Rule *rule = model->rules->pdata[i];
        guint accepted = rule->constraint->accepts;
        rule->constraint->accepts = standing;
        if (rule->kind != RULE_REQUIRED)
            add_accepted(model, NULL, cells);
        rule->constraint->accepts = accepted;
    }
}

void extras_add_red(CaseModel *model, GPtrArray *cells)
{
    case_model_accept_existing(model);
    add_with_standing(model, STANDING_RED, cells);
    case_model_accept_runnable(model);
}

static bool has_match(CaseModel *model, Constraint *requirement, const GPtrArray *cells)
{
    g_autofree int *row = model_new_row(model->model);
    for (guint i = 0; i < cells->len; i++)
        if (case_model_row(model, cells->pdata[i], row) &&
            model_accepts(model->model, requirement, row))
            return true;
    return false;
}

/* A gate's skip is no error under --require, so these cells must pass the gates. */
static void add_unavailable(CaseModel *model, GPtrArray *cells)
{
    for (guint i = 0; i < model->rules->len; i++) {
        const Rule *rule = model->rules->pdata[i];
        if (rule->kind == RULE_GATE)
            rule->constraint->accepts &= ~STANDING_GATED;
    }
    add_with_standing(model, STANDING_UNAVAILABLE, cells);
}

void extras_add_required(CaseModel *model, GPtrArray *cells)
{
    for (guint i = 0; i < model->rules->len; i++) {
        const Rule *rule = model->rules->pdata[i];
        if (rule->kind != RULE_REQUIRED)
            continue;
        rule->constraint->accepts = STANDING_FINE;
        bool matched =
            has_match(model, rule->constraint, cells) || add_accepted(model, NULL, cells);
        case_model_accept_existing(model);
        rule->constraint->accepts = STANDING_FINE;
        if (!matched)
            add_accepted(model, NULL, cells);
        add_unavailable(model, cells);
        case_model_accept_runnable(model);
    }
}

void extras_add_any(CaseModel *model, GPtrArray *cells)
{
    case_model_accept_existing(model);
    add_accepted(model, NULL, cells);
    case_model_accept_runnable(model);
}
