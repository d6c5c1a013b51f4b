#include "runner/stacks/layout.h"

#include "runner/stacks/provider.h"

#include <stdlib.h>
#include <unistd.h>

static void layout_free(Layout *layout)
{
    g_clear_pointer(&layout->described, topology_free);
    g_clear_pointer(&layout->hosts, g_ptr_array_unref);
    g_clear_pointer(&layout->by_width, g_hash_table_unref);
    g_free(layout);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

static bool read_word(const Node *word, const char *what, const char *const *names, int *index,
                      GError **error)
{
    for (*index = 0; word && names[*index]; ++*index)
        if (g_str_equal(names[*index], word->text))
            return true;
    return !word || fail_unknown(error, word->position, what, word->text, names);
}

static bool read_machine(const Suite *suite, const Value *value, Layout *layout, GError **error)
{
    const PlacementSettings *settings = &value->placement;
    g_autoptr(Cell) alone = cell_new(suite, NULL);
    g_autoptr(Environment) environment = environment_new(alone, environ);
    Scope scope = environment_scope(environment);
    g_autofree char *topology = template_expand(settings->topology, &scope, error);
    if (!topology)
        return false;
    g_autofree char *beside_suite = g_build_filename(suite->dir, topology, NULL);
    g_autoptr(GError) failure = NULL;
    layout->described = topology_load_described(
        g_file_test(beside_suite, G_FILE_TEST_IS_REGULAR) ? beside_suite : topology, &failure);
    if (!layout->described)
        return fail_at(error, settings->topology->position, "%s", failure->message);
    layout->hosts = placement_hosts_parse(settings->hosts->text, &failure);
    return layout->hosts || fail_at(error, settings->hosts->position, "%s", failure->message);
}

static Layout *layout_read(const Suite *suite, const Value *value, GError **error)
{
    const PlacementSettings *settings = &value->placement;
    g_autoptr(Layout) layout = g_new0(Layout, 1);
    int map_by = 0, bind_to = 0;
    if (!read_word(settings->map_by, "value of map_by", placement_map_by_names, &map_by, error) ||
        !read_word(settings->bind_to, "value of bind_to", placement_bind_to_names, &bind_to, error))
        return NULL;
    layout->placement = (Placement){ map_by, (unsigned)settings->cores_per_rank, bind_to,
                                     settings->span, settings->oversubscribe };
    if (settings->span && map_by != MAP_BY_SOCKET && map_by != MAP_BY_NUMA) {
        fail_at(error, value->position, "'span' needs 'map_by: socket' or 'map_by: numa'");
        return NULL;
    }
    if (!settings->cores_per_rank)
        layout->by_width = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!settings->topology != !settings->hosts) {
        fail_at(error, value->position, "a dry run needs both 'topology' and 'hosts'");
        return NULL;
    }
    if (settings->topology && !read_machine(suite, value, layout, error))
        return NULL;
    return g_steal_pointer(&layout);
}

const Layout *layout_of(const RunContext *context, const Cell *cell)
{
    const Stack *stack = stacks_get(context->stacks, cell_value(cell, "placement"));
    const Layout *layout = stack ? stack->layout : NULL;
    if (!layout || !layout->by_width)
        return layout;
    unsigned width = (unsigned)MAX(cell_count(cell, "threads"), cell->test->cores);
    Layout *copy = g_hash_table_lookup(layout->by_width, GUINT_TO_POINTER(width));
    if (!copy) {
        copy = g_new(Layout, 1);
        *copy = *layout;
        copy->placement.cores_per_rank = width;
        g_hash_table_insert(layout->by_width, GUINT_TO_POINTER(width), copy);
    }
    return copy;
}

const Stack *layout_launcher(const RunContext *context, const Cell *cell)
{
    const Stack *mpi = stacks_get(context->stacks, cell_value(cell, "mpi"));
    return mpi && mpi->family && mpi->family->place ? mpi : NULL;
}

static bool check_placement(const Suite *suite, const Value *value, Stack *stack, GError **error)
{
    const PlacementSettings *settings = &value->placement;
    if (settings->map_by || settings->bind_to || settings->cores_per_rank || settings->topology ||
        settings->hosts || settings->span || settings->oversubscribe) {
        stack->layout =
            arena_own(suite->arena, layout_read(suite, value, error), (GDestroyNotify)layout_free);
        return stack->layout != NULL;
    }
    if (value->tuning.launcher_args || value->tuning.env->len > 0 || value->wrapper ||
        g_str_equal(value->name, "none") || g_str_equal(value->name, "default"))
        return true;
    return fail_at(
        error, value->position,
        "the placement %s says nothing; give it 'map_by', 'bind_to' or 'cores_per_rank', "
        "or call it none",
        value->name);
}

const Provider provider_placement = { .axis = "placement", .check = check_placement };
