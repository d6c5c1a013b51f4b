#include "matrix/expand/gates.h"

#include "matrix/expand/rule_index.h"
#include "matrix/suite/names.h"

#include <string.h>

void ruling_raise(Ruling *ruling, RulingKind kind, const Gate *gate, char *reason)
{
    if (kind <= ruling->kind) {
        g_free(reason);
        return;
    }
    g_free(ruling->reason);
    *ruling = (Ruling){ kind, gate, reason };
}

void ruling_clear(Ruling *ruling)
{
    g_free(ruling->reason);
    *ruling = (Ruling){ RULING_RUN };
}

void citation_append(const Citation *citation, GString *text)
{
    if (citation->reason)
        g_string_append_printf(text, ": %s", citation->reason);
    if (citation->ticket)
        g_string_append_printf(text, " (%s)", citation->ticket);
}

char *gate_found(const Gate *gate, const Cell *cell)
{
    GString *found = g_string_new(NULL);
    for (guint i = 0; i < gate->require->references->len; i++) {
        const Reference *reference = gate->require->references->pdata[i];
        Fact fact;
        g_string_append(found, i ? ", " : "");
        if (cell_lookup(cell, reference->name, &fact, NULL))
            g_string_append_printf(found, "%s %s", reference->name, fact.text);
        else
            g_string_append_printf(found, "no %s", reference->name);
    }
    return g_string_free(found, FALSE);
}

static char *describe_gate(const Gate *gate, const Cell *cell)
{
    g_autofree char *found = gate_found(gate, cell);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "gate %s requires %s", gate->citation.name, gate->require->source);
    if (*found)
        g_string_append_printf(text, ", found %s", found);
    citation_append(&gate->citation, text);
    return g_string_free(text, FALSE);
}

static bool applies_to_case(const Expr *expr, const Cell *cell)
{
    return !expr || !reference_outside(cell->suite, expr->references, cell->test->over);
}

bool condition_asks_about_none(const Expr *expr, const Cell *cell)
{
    for (guint i = 0; i < expr->references->len; i++) {
        const Reference *reference = expr->references->pdata[i];
        const Axis *axis;
        if (strchr(reference->name, '.') && name_has_axis(cell->suite, reference->name, &axis) &&
            axis && cell->values[axis->index] && value_is_none(cell->values[axis->index]))
            return true;
    }
    return false;
}

static RulingKind ruling_for(const GError *failure)
{
    return failure->code == MATRIX_ERROR_BROKEN ? RULING_BROKEN : RULING_UNAVAILABLE;
}

bool gate_apply(const Gate *gate, const Cell *cell, Ruling *ruling, GError **error)
{
    if (!applies_to_case(gate->when, cell) || !applies_to_case(gate->require, cell))
        return true;
    Scope scope = cell_scope(cell);
    g_autoptr(GError) failure = NULL;
    const Expr *asked = gate->when;
    bool concerned = true, met = true;
    if ((!asked || expr_test(asked, &scope, &concerned, &failure)) && concerned)
        expr_test(asked = gate->require, &scope, &met, &failure);

    if (failure && failure->code == MATRIX_ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (failure &&
        !(failure->code == MATRIX_ERROR_ABSENT && condition_asks_about_none(asked, cell)))
        ruling_raise(ruling, ruling_for(failure), NULL,
                     g_strdup_printf("gate %s cannot be decided: %s", gate->citation.name,
                                     failure->message));
    if (!failure && !met)
        ruling_raise(ruling, gate->fails ? RULING_GATE_FAILS : RULING_GATED, gate,
                     describe_gate(gate, cell));
    return true;
}

static bool applies(const Expr *when, const Cell *cell, GError **failure)
{
    Scope scope = cell_scope(cell);
    bool holds = false;
    return applies_to_case(when, cell) && expr_test(when, &scope, &holds, failure) && holds;
}

bool gate_concerns(const Gate *gate, const Cell *cell)
{
    return applies_to_case(gate->require, cell) && (!gate->when || applies(gate->when, cell, NULL));
}

bool known_concerns(const Known *known, const Cell *cell)
{
    return applies(known->when, cell, NULL);
}

/* A known failure about something absent does not apply, and the cell has to pass. */
bool known_check(const Known *known, const Cell *cell, Ruling *ruling, GError **error)
{
    g_autoptr(GError) failure = NULL;
    applies(known->when, cell, &failure);
    if (failure && failure->code == MATRIX_ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (failure && failure->code == MATRIX_ERROR_BROKEN)
        ruling_raise(ruling, RULING_BROKEN, NULL,
                     g_strdup_printf("known failure %s cannot be decided: %s", known->citation.name,
                                     failure->message));
    return true;
}

/* Trying each of a few rules is faster than asking an index. */
enum { FEWEST_INDEXED = 32, EFFECT_MISTAKE = RULING_BROKEN + 1 };

static guint gate_effect(const void *gate, const Cell *cell)
{
    g_auto(Ruling) ruling = { RULING_RUN };
    return gate_apply(gate, cell, &ruling, NULL) ? ruling.kind : EFFECT_MISTAKE;
}

static guint known_effect(const void *known, const Cell *cell)
{
    g_auto(Ruling) ruling = { RULING_RUN };
    return known_check(known, cell, &ruling, NULL) ? ruling.kind : EFFECT_MISTAKE;
}

static GPtrArray *gates_to_try(const Cell *cell)
{
    const Suite *suite = cell->suite;
    if (suite->gates->len < FEWEST_INDEXED)
        return g_ptr_array_ref(suite->gates);
    if (!suite->indexes->gates) {
        suite->indexes->gates = rule_index_new(suite->arena, gate_effect);
        for (guint i = 0; i < suite->gates->len; i++) {
            const Gate *gate = suite->gates->pdata[i];
            rule_index_add(suite->indexes->gates, gate, gate->when, gate->require);
        }
    }
    return rule_index_find(suite->indexes->gates, cell);
}

static GPtrArray *known_to_try(const Cell *cell)
{
    const Suite *suite = cell->suite;
    if (suite->known->len < FEWEST_INDEXED)
        return g_ptr_array_ref(suite->known);
    if (!suite->indexes->known) {
        suite->indexes->known = rule_index_new(suite->arena, known_effect);
        for (guint i = 0; i < suite->known->len; i++) {
            const Known *known = suite->known->pdata[i];
            rule_index_add(suite->indexes->known, known, known->when, NULL);
        }
    }
    return rule_index_find(suite->indexes->known, cell);
}

bool ruling_decide(const Cell *cell, Ruling *ruling, GError **error)
{
    const Suite *suite = cell->suite;
    if (cell->test->disabled) {
        ruling_raise(ruling, RULING_UNAVAILABLE, NULL,
                     g_strconcat("disabled: ", cell->test->disabled, NULL));
        return true;
    }
    for (guint i = 0; i < suite->axes->len; i++) {
        const Value *value = cell->values[i];
        Presence presence = value ? facts_presence(value->facts) : PRESENT;
        if (presence != PRESENT)
            ruling_raise(ruling, presence == BROKEN ? RULING_BROKEN : RULING_UNAVAILABLE, NULL,
                         g_strdup_printf("%s=%s: %s", value->axis->name, value->name,
                                         facts_reason(value->facts)));
    }
    if (cell->doubt)
        ruling_raise(ruling, ruling_for(cell->doubt), NULL, g_strdup(cell->doubt->message));
    g_autoptr(GPtrArray) gates = gates_to_try(cell), known = known_to_try(cell);
    for (guint i = 0; i < gates->len; i++)
        if (!gate_apply(gates->pdata[i], cell, ruling, error))
            return false;
    for (guint i = 0; i < known->len; i++)
        if (!known_check(known->pdata[i], cell, ruling, error))
            return false;
    return true;
}

GPtrArray *known_for_cell(const Cell *cell)
{
    GPtrArray *expected = g_ptr_array_new();
    for (guint i = 0; i < cell->suite->known->len; i++)
        if (known_concerns(cell->suite->known->pdata[i], cell))
            g_ptr_array_add(expected, cell->suite->known->pdata[i]);
    return expected;
}
