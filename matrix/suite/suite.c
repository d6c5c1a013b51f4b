#include "matrix/suite/sections.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 1024 };

/* The causes that a program's own behaviour can have. */
static const char *const known_causes[] = { "exit",   "signal",   "timeout", "hang",
                                            "output", "metric",   "finding", "build",
                                            "launch", "mismatch", NULL };

/* A rule without a name is called by its place in the list. */
static Citation read_citation(Reader *reader, const Node *map, const char *kind, guint index)
{
    Citation citation;
    citation.name = read_text(reader, map, "name");
    citation.reason = read_text(reader, map, "reason");
    citation.ticket = read_text(reader, map, "ticket");
    if (!citation.name)
        citation.name = arena_printf(reader->arena, "%s-%u", kind, index + 1);
    return citation;
}

static Gate *read_gate(Reader *reader, const Node *node, guint index)
{
    const Node *map = read_fields(
        reader, node, "a gate", WORDS("name", "when", "require", "otherwise", "reason", "ticket"));
    Gate *gate = arena_new0(reader->arena, Gate);
    gate->citation = read_citation(reader, map, "gate", index);
    gate->when = read_condition(reader, node_get(map, "when"), "when");
    gate->require = read_condition(
        reader, read_required(reader, map, "require", node->position, "a gate"), "require");
    gate->fails = !g_strcmp0(read_choice(reader, map, "otherwise", WORDS("skip", "fail")), "fail");
    return gate;
}

static Known *read_known(Reader *reader, const Node *node, guint index)
{
    const Node *map = read_fields(reader, node, "a known failure",
                                  WORDS("name", "when", "cause", "frame", "output", "test",
                                        "intermittent", "reason", "ticket"));
    Known *known = arena_new0(reader->arena, Known);
    known->citation = read_citation(reader, map, "known", index);
    known->when = read_condition(
        reader, read_required(reader, map, "when", node->position, "a known failure"), "when");
    known->cause = read_choice(reader, map, "cause", known_causes);
    known->test = read_text(reader, map, "test");
    known->frame = read_text(reader, map, "frame");
    known->output = read_pattern(reader, node_get(map, "output"), "output");
    known->intermittent = read_switch(reader, map, "intermittent", false);
    return known;
}

static void read_rules(Reader *reader, const Node *root)
{
    Suite *suite = reader->suite;
    const Node *excludes = node_get(root, "exclude");
    for (guint i = 0; i < node_length(excludes); i++)
        g_ptr_array_add(suite->excludes, read_condition(reader, node_item(excludes, i), "exclude"));
    const Node *gates = node_get(root, "gates");
    for (guint i = 0; i < node_length(gates); i++)
        g_ptr_array_add(suite->gates, read_gate(reader, node_item(gates, i), i));
    const Node *known = node_get(root, "known");
    for (guint i = 0; i < node_length(known); i++)
        g_ptr_array_add(suite->known, read_known(reader, node_item(known, i), i));
}

static Suite *suite_new(const char *path)
{
    Arena *arena = arena_new();
    Suite *suite = arena_new0(arena, Suite);
    g_autofree char *dir = g_path_get_dirname(path);
    const char *real_dir = arena_own(arena, realpath(dir, NULL), free);
    *suite = (Suite){ .arena = arena,
                      .dir = real_dir ? real_dir : arena_strdup(arena, dir),
                      .axes = arena_array(arena),
                      .axes_by_id = arena_array(arena),
                      .axis_by_name = arena_table(arena),
                      .spellings = arena_table(arena),
                      .builds = arena_array(arena),
                      .cases = arena_array(arena),
                      .excludes = arena_array(arena),
                      .gates = arena_array(arena),
                      .known = arena_array(arena),
                      .agents = arena_array(arena),
                      .indexes = arena_new0(arena, RuleIndexes),
                      .machine = facts_new(arena) };
    return suite;
}

void suite_free(Suite *suite)
{
    arena_free(suite->arena);
}

bool suite_observes_nothing(const Suite *suite)
{
    for (guint i = 0; i < suite->cases->len; i++)
        if (((const Case *)suite->cases->pdata[i])->observe)
            return false;
    return true;
}

static void read_header(Reader *reader, const Node *root)
{
    Suite *suite = reader->suite;
    suite->resolved = root;
    suite->name = read_text(reader, root, "name");
    if (!suite->name) {
        g_autofree char *base = g_path_get_basename(root->position.file);
        base[strcspn(base + 1, ".") + 1] = '\0';
        suite->name = arena_own(reader->arena, g_utf8_make_valid(base, -1), g_free);
    }
    suite->mpi_checks = read_mpi_checks(reader, node_get(root, "mpi_checks"));
    const Node *devices =
        read_fields(reader, node_get(root, "devices"), "devices", WORDS("count", "slots"));
    suite->declared_devices =
        (int)read_integer(reader, node_get(devices, "count"), "count", 0, MOST_DEVICES, -1);
    suite->device_slots =
        (int)read_integer(reader, node_get(devices, "slots"), "slots", 1, MOST_DEVICES, 1);
}

static const Node *unless_empty(const Node *node)
{
    return node && node_is_empty(node) ? NULL : node;
}

static void read_hosts(Reader *reader, const Node *root)
{
    const Node *remote =
        read_fields(reader, node_get(root, "remote"), "remote", WORDS("shell", "interface"));
    reader->suite->hosts = (HostSettings){
        .list = read_texts(reader, unless_empty(node_get(root, "hosts")), "hosts"),
        .file = read_template(reader, unless_empty(node_get(root, "hostfile")), "hostfile",
                              PLACE_PROBE),
        .shell = read_command(reader, node_get(remote, "shell"), "shell", PLACE_PROBE),
        .interface = read_text(reader, remote, "interface"),
    };
}

static const char builtin_prefix[] = "builtin:";

static char *builtin_place(const char *data_dir, const char *text)
{
    return g_build_filename(data_dir, "cases", text + strlen(builtin_prefix), NULL);
}

char *suite_builtin_path(const char *data_dir, const char *text)
{
    if (!g_str_has_prefix(text, builtin_prefix))
        return NULL;
    g_autofree char *place = builtin_place(data_dir, text);
    return g_build_filename(place, g_file_test(place, G_FILE_TEST_IS_DIR) ? DEFAULT_SUITE : NULL,
                            NULL);
}

static void add_builtin_names(const char *data_dir, const char *start, GPtrArray *names)
{
    g_autofree char *path = builtin_place(data_dir, start);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
        g_autofree char *below = g_strconcat(start, entry, "/", NULL);
        if (g_str_has_suffix(entry, ".yaml"))
            g_ptr_array_add(names, g_strconcat(start, entry, NULL));
        else
            add_builtin_names(data_dir, below, names);
    }
}

bool suite_check_builtin(const char *data_dir, const char *text, Position position, GError **error)
{
    g_autofree char *path = suite_builtin_path(data_dir, text);
    if (!path || g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    add_builtin_names(data_dir, builtin_prefix, names);
    g_ptr_array_add(names, NULL);
    return fail_unknown(error, position, "suite", text, (const char *const *)names->pdata);
}

Suite *suite_load(const SuiteSource *source, GError **error)
{
    g_autoptr(Suite) suite = suite_new(source->path);
    Reader reader = { suite->arena, suite };
    Node *root = includes_read(&reader, source);
    if (root) {
        suite->names = names_for_conditions(suite->arena, root);
        for (Place place = 0; place < PLACE_COUNT; place++)
            reader.template_names[place] = names_for_templates(suite->arena, root, place);
        read_header(&reader, root);
        axes_read(&reader, root, source);
        read_hosts(&reader, root);
        builds_read(&reader, root, source->data_dir);
        cases_read(&reader, root);
        read_rules(&reader, root);
        ci_agents_read(&reader, root);
        template_pin_file_dirs(suite->arena, root, suite->dir);
    }
    if (!reader.error)
        return g_steal_pointer(&suite);
    g_propagate_error(error, reader.error);
    return NULL;
}

const Axis *suite_axis(const Suite *suite, const char *name)
{
    return g_hash_table_lookup(suite->axis_by_name, name);
}

const Expr *suite_parse_condition(Suite *suite, const char *text, const char *origin,
                                  GError **error)
{
    Reader reader = { suite->arena, suite };
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const Node *node = node_new_scalar(suite->arena, valid, (Position){ origin, 1, 1 });
    const Expr *expr = read_condition(&reader, node, origin);
    if (reader.error)
        g_propagate_error(error, reader.error);
    return expr;
}

bool value_is_none(const Value *value)
{
    return g_str_equal(value->name, "none") && !value->mpi.launcher &&
           g_strv_contains(WORDS("mpi", "opencl", "cuda", "gpu", "container"), value->axis->name);
}

GRegex *pattern_compile(const Pattern *pattern, const Scope *scope, GError **error)
{
    if (pattern->constant)
        return g_regex_ref(pattern->constant);
    g_autofree char *text = template_expand_pattern(pattern->template, scope, error);
    if (!text)
        return NULL;
    g_autoptr(GError) failure = NULL;
    GRegex *regex = g_regex_new(text, G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, &failure);
    if (!regex)
        fail_at(error, pattern->template->position, "%s", failure->message);
    return regex;
}
