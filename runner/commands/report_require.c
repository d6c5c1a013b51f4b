#include "runner/commands/report_require.h"

#include "matrix/expand/cell_ids.h"
#include "reports/explain/recorded_suite.h"
#include "runner/cell/conclude.h"

typedef struct {
    const char *text;
    const Expr *condition; /* for the run at hand; NULL if it does not fit that suite */
    bool matched, parsed;
    GError *mistake; /* the first; a site file may give only some agents a name */
} Requirement;

typedef struct {
    LIST_OF(Requirement) requirements;
    GHashTable *ran; /* the ids of the cells that some run started, and did not skip */
} Demands;

static void demands_clear(Demands *demands)
{
    FOR_EACH (requirement, demands->requirements)
        g_clear_error(&requirement->mistake);
    g_free(demands->requirements.items);
    g_hash_table_unref(demands->ran);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Demands, demands_clear)

static void forbid_skip(Results *results, Entry *entry, const Cell *cell)
{
    g_autoptr(CellResult) result = results_cell(results, entry);
    if (result->gate)
        return;
    g_autofree char *message = g_strconcat("required, but unavailable: ", result->message, NULL);
    conclude_obstacle(cell, OBSTACLE_BROKEN, message, result);
    results_replace(results, entry, result);
}

static bool apply_to_cell(Demands *demands, const Cell *cell, bool *required, GError **error)
{
    Scope scope = cell_scope(cell);
    FOR_EACH (requirement, demands->requirements) {
        g_autoptr(GError) failure = NULL;
        bool holds = false;
        if (requirement->condition && expr_test(requirement->condition, &scope, &holds, &failure) &&
            holds)
            *required = requirement->matched = true;
        if (failure && failure->code == MATRIX_ERROR_INVALID) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

static bool apply_to_run(Demands *demands, Results *results, const Run *run, GError **error)
{
    g_autoptr(Suite) suite = recorded_suite_load(results, run, error);
    if (!suite)
        return false;
    FOR_EACH (requirement, demands->requirements) {
        requirement->condition =
            suite_parse_condition(suite, requirement->text, "--require",
                                  requirement->mistake ? NULL : &requirement->mistake);
        requirement->parsed |= requirement->condition != NULL;
    }
    for (guint i = 0; i < results->entries->len; i++) {
        Entry *entry = results->entries->pdata[i];
        g_autoptr(Cell) cell = entry->run == run
                                   ? cell_from_id(suite, entry->id, (Position){ entry->id }, NULL)
                                   : NULL;
        bool required = false;
        if (cell && !apply_to_cell(demands, cell, &required, error))
            return false;
        if (required && entry->verdict == VERDICT_SKIP &&
            !g_hash_table_contains(demands->ran, entry->id))
            forbid_skip(results, entry, cell);
    }
    return true;
}

static bool check_matches(Demands *demands, Results *first, GError **error)
{
    FOR_EACH (requirement, demands->requirements) {
        if (!requirement->parsed) {
            g_propagate_error(error, g_steal_pointer(&requirement->mistake));
            return false;
        }
        g_autofree char *problem =
            g_strconcat("no cell matches --require ", requirement->text, NULL);
        if (!requirement->matched)
            results_add_problem(first, problem);
    }
    return true;
}

bool report_require(const GPtrArray *sources, char **conditions, GError **error)
{
    if (!conditions)
        return true;
    g_auto(Demands) demands = { .ran = g_hash_table_new(g_str_hash, g_str_equal) };
    for (char **text = conditions; *text; text++)
        LIST_ADD(demands.requirements)->text = *text;
    for (guint i = 0; i < sources->len; i++) {
        const GPtrArray *entries = ((const Results *)sources->pdata[i])->entries;
        for (guint j = 0; j < entries->len; j++) {
            const Entry *entry = entries->pdata[j];
            if (entry->verdict != VERDICT_SKIP && entry->verdict != VERDICT_NOT_RUN)
                g_hash_table_add(demands.ran, (char *)entry->id);
        }
    }
    for (guint i = 0; i < sources->len; i++) {
        Results *results = sources->pdata[i];
        for (guint j = 0; j < results->runs->len; j++)
            if (!apply_to_run(&demands, results, results->runs->pdata[j], error))
                return false;
    }
    return check_matches(&demands, sources->pdata[0], error);
}
