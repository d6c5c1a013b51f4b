#include "matrix/suite/sections.h"
#include "matrix/yaml/limits.h"
#include "matrix/yaml/node_yaml.h"
#include "matrix/yaml/scalar.h"

#include <string.h>

static const char *const reserved_names[] = { "case", "tags", "rank", "device", "devices", "and",
                                              "or",   "not",  "in",   "true",   "false",   NULL };

void spelling_add(Suite *suite, const char *axis, const char *value)
{
    if (!g_hash_table_contains(suite->spellings, axis))
        g_hash_table_insert(suite->spellings, (char *)axis, arena_table(suite->arena));
    g_hash_table_add(g_hash_table_lookup(suite->spellings, axis), (char *)value);
}

static Axis *add_axis(Reader *reader, const char *name, Position position)
{
    Suite *suite = reader->suite;
    Axis *axis = arena_new0(reader->arena, Axis);
    *axis = (Axis){ .name = name,
                    .encoded_name = name_encode(reader->arena, name),
                    .index = suite->axes->len,
                    .position = position,
                    .values = arena_array(reader->arena),
                    .by_name = arena_table(reader->arena) };
    if (g_strv_contains(reserved_names, name) || suite_axis(suite, name))
        reader_fail(reader, position, "'%s' already has a meaning and cannot name an axis", name);
    if (strchr(name, '.'))
        reader_fail(reader, position, "an axis name cannot hold a dot, which marks its facts");
    if (suite->axes->len >= LIMIT_AXES)
        reader_fail(reader, position, "more axes than the limit of %d", LIMIT_AXES);
    g_ptr_array_add(suite->axes, axis);
    g_ptr_array_add(suite->axes_by_id, axis);
    g_hash_table_insert(suite->axis_by_name, (char *)name, axis);
    return axis;
}

static Node *discover_values(Reader *reader, Axis *axis, const Node *node,
                             const SuiteSource *source)
{
    g_auto(GStrv) names = source->discover(axis->name, source->context);
    Node *list = node_new(reader->arena, NODE_LIST, node->position);
    if (!names) {
        reader_fail(reader, node->position,
                    "the values of %s cannot be discovered; list them, as in [a, b]", axis->name);
        return list;
    }
    for (char **name = names; *name; name++) {
        Node *value = node_new_scalar(reader->arena, *name, node->position);
        g_ptr_array_add(list->items, value);
        spelling_add(reader->suite, axis->name, value->text);
    }
    if (!names[0])
        g_ptr_array_add(list->items, node_new_scalar(reader->arena, VALUE_MISSING, node->position));
    axis->discovered = true;
    return list;
}

static void read_listed_value(Reader *reader, Axis *axis, const Node *item)
{
    if (item->kind == NODE_SCALAR)
        value_read(reader, axis, item, NULL);
    else if (item->kind == NODE_MAP && node_length(item) == 1)
        value_read(reader, axis, node_key(item, 0), node_item(item, 0));
    else
        reader_fail(reader, item->position,
                    "a value of %s must be text, or one name with its settings", axis->name);
}

static void read_values(Reader *reader, Axis *axis, const Node *node)
{
    if (node->kind == NODE_SCALAR && !node_is_empty(node))
        reader_fail(reader, node->position,
                    "%s must be a list such as [%s], a mapping of names to settings, or auto",
                    axis->name, node->text);
    if (node_length(node) == 0)
        reader_fail(reader, axis->position, "the axis %s has no values", axis->name);
    if (node_length(node) > LIMIT_AXIS_VALUES)
        reader_fail(reader, axis->position, "more values than the limit of %d", LIMIT_AXIS_VALUES);
    for (guint i = 0; i < node_length(node) && !reader->error; i++) {
        if (node->kind == NODE_MAP)
            value_read(reader, axis, node_key(node, i), node_item(node, i));
        else
            read_listed_value(reader, axis, node_item(node, i));
    }
}

static Axis *find_axis(Reader *reader, const Node *name)
{
    return reader_find(reader, reader->suite->axis_by_name, name, "axis");
}

static const Value *find_value(Reader *reader, Axis *axis, const Node *name, bool is_resolved)
{
    if ((axis->discovered || is_resolved) && !g_hash_table_contains(axis->by_name, name->text))
        value_read(reader, axis, name, NULL)->only_in_configs = true;
    return reader_find(reader, axis->by_name, name,
                       arena_printf(reader->arena, "value of %s", axis->name));
}

static void read_configs(Reader *reader, const Node *configs, bool is_resolved)
{
    Suite *suite = reader->suite;
    Axis *rows = add_axis(reader, "config", configs->position);
    suite->configs = rows;
    for (guint i = 0; i < node_length(configs) && !reader->error; i++) {
        Value *config = value_read(reader, rows, node_key(configs, i), NULL);
        spelling_add(suite, "config", config->name);
        config->chosen = arena_own(reader->arena, g_new0(const Value *, suite->axes->len), g_free);
        const Node *choices = read_map(reader, node_item(configs, i), "a config");
        for (guint j = 0; j < node_length(choices); j++) {
            Axis *axis = find_axis(reader, node_key(choices, j));
            const Node *name = read_scalar(reader, node_item(choices, j), "a config's value");
            if (axis == rows)
                reader_fail(reader, node_key(choices, j)->position, "a config cannot name another");
            else if (axis && name)
                config->chosen[axis->index] = find_value(reader, axis, name, is_resolved);
        }
    }
}

static bool names_a_cluster(const Node *root)
{
    return node_get(root, "hosts") || node_get(root, "hostfile") || node_get(root, "slurm");
}

/* Whether the suite itself acts on the axis, by a template or by its values' settings. */
static bool has_own_use(const Suite *suite, const Axis *axis)
{
    g_autofree char *text = node_emit(suite->resolved);
    g_autofree char *template = g_strconcat("${", axis->name, NULL);
    bool used = strstr(text, template) != NULL;
    for (guint i = 0; i < axis->values->len; i++) {
        const Value *value = axis->values->pdata[i];
        used |= value->tuning.env->len > 0 || value->tuning.launcher_args || value->wrapper;
    }
    return used;
}

/* Format 1 began without these axes, so a suite may have one of its own under the same name. */
static bool read_counts(const Suite *suite, const char *name)
{
    const Axis *axis = suite_axis(suite, name);
    if (axis && !names_a_cluster(suite->resolved) && has_own_use(suite, axis))
        return false;
    long count = 0;
    for (guint i = 0; axis && i < axis->values->len; i++)
        if (!scalar_parse_integer(((Value *)axis->values->pdata[i])->name, 1, LIMIT_RANKS, &count))
            return false;
    for (guint i = 0; axis && i < axis->values->len; i++) {
        Value *value = axis->values->pdata[i];
        scalar_parse_integer(value->name, 1, LIMIT_RANKS, &value->count);
    }
    return axis != NULL;
}

/* Naming `mpi` keeps the rule from the cases that are not over it. */
static void exclude_under_mpi(Reader *reader, const char *condition, const char *axis)
{
    const char *text = arena_printf(reader->arena, "mpi == mpi and %s", condition);
    Position position = suite_axis(reader->suite, axis)->position;
    g_ptr_array_add(
        reader->suite->excludes,
        read_condition(reader, node_new_scalar(reader->arena, text, position), "exclude"));
}

/* Cells whose numbers contradict each other do not exist. */
static void read_spread(Reader *reader)
{
    const Suite *suite = reader->suite;
    bool nodes = read_counts(suite, "nodes"), per_node = read_counts(suite, "ranks_per_node");
    if (!suite_axis(suite, "ranks") || !suite_axis(suite, "mpi"))
        return;
    if (nodes)
        exclude_under_mpi(reader, "ranks < nodes", "nodes");
    if (per_node)
        exclude_under_mpi(reader, "ranks < ranks_per_node", "ranks_per_node");
    if (nodes && per_node)
        exclude_under_mpi(reader, "ranks != nodes * ranks_per_node", "nodes");
}

static int compare_axis_names(const void *a, const void *b)
{
    return strcmp((*(const Axis *const *)a)->name, (*(const Axis *const *)b)->name);
}

void axes_read(Reader *reader, Node *root, const SuiteSource *source)
{
    Node *axes = node_get(root, "axes");
    for (guint i = 0; i < node_length(axes) && !reader->error; i++) {
        Node *name = node_key(axes, i);
        const Node *node = node_item(axes, i);
        Axis *axis = add_axis(reader, name->text, name->position);
        if (node->kind == NODE_SCALAR && g_str_equal(node->text, "auto"))
            node_set(axes, name, discover_values(reader, axis, node, source));
        read_values(reader, axis, node_item(axes, i));
    }
    const Node *configs = node_get(root, "configs");
    if (node_length(configs) > 0)
        read_configs(reader, configs, source->is_resolved);
    read_spread(reader);
    g_ptr_array_sort(reader->suite->axes_by_id, compare_axis_names);
}

bool *axes_read_over(Reader *reader, const Node *node)
{
    bool *over = arena_own(reader->arena, g_new0(bool, reader->suite->axes->len + 1), g_free);
    const Node *names = read_texts(reader, node, "over");
    for (guint i = 0; i < node_length(names); i++) {
        const Node *name = node_item(names, i);
        const Axis *axis = find_axis(reader, name);
        if (axis && over[axis->index])
            reader_fail(reader, name->position, "%s is listed twice", axis->name);
        if (axis)
            over[axis->index] = true;
    }
    return over;
}

void axes_check_references(Reader *reader, const GPtrArray *references, const bool *over,
                           const char *owner)
{
    const Reference *reference = reference_outside(reader->suite, references, over);
    if (reference)
        reader_fail(reader, reference->position, "'%s' has no value, since %s is not over %.*s",
                    reference->name, owner, (int)strcspn(reference->name, "."), reference->name);
}
