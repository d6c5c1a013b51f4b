#include "reports/explain/recorded_suite.h"

#include "base/files.h"
#include "base/text.h"
#include "matrix/yaml/node_yaml.h"
#include "reports/explain/space.h"
#include "results/output_folder.h"

#include <string.h>

static void set_facts(FactSet *set, Json *facts)
{
    const char *name;
    Json *value;
    json_object_foreach (facts, name, value) {
        g_autofree const char **list = g_new0(const char *, json_array_size(value) + 1);
        for (size_t i = 0; i < json_array_size(value); i++)
            list[i] = json_string_value(json_array_get(value, i));
        if (json_is_string(value))
            facts_set(set, name, json_string_value(value));
        else if (json_is_array(value))
            facts_set_list(set, name, list);
    }
}

static void set_value_facts(Suite *suite, const char *axis_name, const char *name, Json *facts)
{
    const Axis *axis = suite_axis(suite, axis_name);
    const Value *value = axis ? g_hash_table_lookup(axis->by_name, name) : NULL;
    if (value)
        set_facts(value->facts, facts);
}

/* Only the header knows the values that no cell of the run has. */
static void set_from_header(Suite *suite, const Json *header)
{
    const char *axis, *name;
    Json *values, *facts;
    json_object_foreach (json_object_get(header, "value_facts"), axis, values)
        json_object_foreach (values, name, facts)
            set_value_facts(suite, axis, name, facts);
}

static void set_from_results(Suite *suite, const Results *results, const Run *run)
{
    g_autoptr(Space) space = space_new(results);
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (entry->run == run && entry->finished)
            space_locate(space, results, entry);
    }
    for (guint i = 0; i < space->levels->len; i++) {
        const Level *level = space_level(space, i);
        if (level->dimension == DIMENSION_MACHINE)
            set_facts(suite->machine, level->facts);
        else if (level->facts)
            set_value_facts(suite, space_dimension(space, level->dimension)->name, level->name,
                            level->facts);
    }
}

static void add_facts(GChecksum *sum, const FactSet *facts)
{
    const GPtrArray *names = facts_names(facts);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        /* Each agent has its own, and hardly a suite asks for it. */
        if (g_str_equal(name, "host.name"))
            continue;
        g_autofree char *line = g_strconcat(name, "=", facts_text(facts, name), NULL);
        g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    }
    g_checksum_update(sum, (const guchar *)"", 1);
}

char *recorded_suite_key(const Suite *suite)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *text = node_emit(suite->resolved);
    g_checksum_update(sum, (const guchar *)text, -1);
    if (strstr(text, "host.name"))
        g_checksum_update(
            sum, (const guchar *)text_or_empty(facts_text(suite->machine, "host.name")), -1);
    add_facts(sum, suite->machine);
    for (guint i = 0; i < suite->axes->len; i++) {
        const GPtrArray *values = ((const Axis *)suite->axes->pdata[i])->values;
        for (guint j = 0; j < values->len; j++)
            add_facts(sum, ((const Value *)values->pdata[j])->facts);
    }
    return g_strdup(g_checksum_get_string(sum));
}

Suite *recorded_suite_load(const Results *results, const Run *run, GError **error)
{
    g_autofree char *name = results_suite_name(results_header(results), run);
    g_autofree char *path = files_resolve(results->dir, name);
    /* The first releases kept only one suite in a merge. */
    path = path ? path : files_resolve(results->dir, SUITE_FILE);
    if (!path) {
        fail_at(error, (Position){ results->dir }, "it has no readable " SUITE_FILE);
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    const Node *root = node_read_file(arena, path, error);
    const Node *include = root && root->kind == NODE_MAP ? node_get(root, "include") : NULL;
    if (include)
        fail_at(error, include->position, "a resolved suite includes nothing");
    Suite *suite =
        root && !include
            ? suite_load(&(SuiteSource){ .path = path, .data_dir = ".", .is_resolved = true },
                         error)
            : NULL;
    if (suite) {
        set_from_header(suite, run->header);
        set_from_results(suite, results, run);
    }
    return suite;
}
