#include "runner/commands/agent_option.h"

#include "matrix/expand/agent_cells.h"
#include "matrix/expand/expand.h"
#include "runner/plan/plan.h"

/* --cover is for suites that are too large to list. */
enum { MOST_CELLS_WALKED = 200 * 1000 };

void agent_option_clear(AgentOption *option)
{
    g_free(option->name);
    g_clear_pointer(&option->others, g_ptr_array_unref);
    g_clear_pointer(&option->problems, g_ptr_array_unref);
}

static void find_problems(AgentOption *option, const Suite *suite, const GPtrArray *all,
                          bool takes_nothing)
{
    const CiAgent *agent = option->agent;
    g_autoptr(GPtrArray) lost = agent_lost_values(agent, suite, all);
    option->problems = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < lost->len; i++)
        g_ptr_array_add(option->problems,
                        g_strdup_printf("agent %s takes %s, which was not found here", agent->name,
                                        (const char *)lost->pdata[i]));
    if (takes_nothing && lost->len == 0)
        g_ptr_array_add(option->problems,
                        g_strdup_printf("agent %s takes no cell here: none meets %s", agent->name,
                                        agent->takes->source));
}

bool agent_option_split(AgentOption *option, const Suite *suite, GPtrArray **cells, bool narrowed,
                        GError **error)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(cells);
    *cells = cells_new();
    option->others = cells_new();
    for (guint i = 0; i < all->len; i++) {
        bool taken = false;
        if (!agent_takes(option->agent, all->pdata[i], &taken, error))
            return false;
        g_ptr_array_add(taken ? *cells : option->others, cell_copy(all->pdata[i]));
    }
    find_problems(option, suite, all, !narrowed && (*cells)->len == 0);
    return true;
}

bool agent_option_find_untaken(AgentOption *option, const Suite *suite, const GPtrArray *only,
                               const GPtrArray *cells, GError **error)
{
    g_autoptr(GPtrArray) all = cells_new();
    guint64 count = 0;
    bool is_small = expand_count(suite, only, MOST_CELLS_WALKED, &count, NULL);
    if (is_small && !expand_cells(suite, only, expand_keep, all, error))
        return false;
    if (!is_small)
        g_message("warning: whether each cell has an agent is unchecked, since there are over %d",
                  MOST_CELLS_WALKED);
    option->others = cells_new();
    for (guint i = 0; i < all->len; i++) {
        bool taken = false;
        if (!agent_takes(option->agent, all->pdata[i], &taken, error))
            return false;
        g_autoptr(GPtrArray) takers = agents_that_may_take(option->agent, all->pdata[i]);
        if (!taken && takers->len == 0)
            g_ptr_array_add(option->others, cell_copy(all->pdata[i]));
    }
    find_problems(option, suite, is_small ? all : cells, only->len == 0 && cells->len == 0);
    return true;
}

Json *agent_option_describe(const AgentOption *option, const Cell *other)
{
    Json *described = plan_describe(other);
    g_autoptr(GPtrArray) takers = agents_that_may_take(option->agent, other);
    for (guint i = 0; i < takers->len; i++)
        json_append_to(described, "agents", json_new_text(takers->pdata[i]));
    if (agent_cell_is_tentative(other))
        json_object_set_new(described, "tentative", json_true());
    return described;
}

void agent_option_record(const AgentOption *option, const Suite *suite, Json *selection)
{
    /* In `only` too, since that is how the reports and `qualify` know a part of a suite. */
    const char *takes = option->agent->takes->source;
    if (!g_str_equal(takes, "true")) {
        json_append_to(selection, "only", json_new_text(takes));
        json_object_set_new(selection, "takes", json_new_text(takes));
    }
    json_object_set_new(selection, "agent", json_new_text(option->agent->name));
    for (guint i = 0; i < suite->agents->len; i++)
        json_append_to(selection, "agents",
                       json_new_text(((const CiAgent *)suite->agents->pdata[i])->name));
}
