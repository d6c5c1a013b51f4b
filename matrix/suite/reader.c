#include "matrix/suite/reader.h"

#include "matrix/yaml/scalar.h"

#include <math.h>
#include <string.h>

static const double longest_duration = 366 * 86400.0;

void reader_fail(Reader *reader, Position position, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    if (!reader->error)
        fail_at(&reader->error, position, "%s", message);
}

void reader_fail_unknown(Reader *reader, const Node *name, const char *what,
                         const char *const *valid)
{
    if (!reader->error)
        fail_unknown(&reader->error, name->position, what, name->text, valid);
}

void *reader_find(Reader *reader, GHashTable *table, const Node *name, const char *what)
{
    void *found = g_hash_table_lookup(table, name->text);
    if (!found) {
        g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(table, NULL);
        reader_fail_unknown(reader, name, what, names);
    }
    return found;
}

const Node *read_map(Reader *reader, const Node *node, const char *what)
{
    if (!node || reader->error || node_is_empty(node))
        return NULL;
    if (node->kind == NODE_MAP)
        return node;
    reader_fail(reader, node->position, "%s must be a mapping (key: value), not %s", what,
                node_kind_name(node));
    return NULL;
}

const Node *read_fields(Reader *reader, const Node *node, const char *what, const char *const *keys)
{
    const Node *map = read_map(reader, node, what);
    for (guint i = 0; i < node_length(map); i++) {
        const Node *key = node_key(map, i);
        if (!g_strv_contains(keys, key->text))
            reader_fail_unknown(reader, key, "key", keys);
    }
    return reader->error ? NULL : map;
}

const Node *read_required(Reader *reader, const Node *map, const char *key, Position owner,
                          const char *what)
{
    const Node *node = node_get(map, key);
    if (!node)
        reader_fail(reader, owner, "%s needs '%s'", what, key);
    return node;
}

const Node *read_scalar(Reader *reader, const Node *node, const char *what)
{
    if (node && node->kind != NODE_SCALAR)
        reader_fail(reader, node->position, "%s must be text, not %s", what, node_kind_name(node));
    return reader->error ? NULL : node;
}

const Node *read_as_list(Reader *reader, const Node *node)
{
    if (!node || node->kind == NODE_LIST)
        return node;
    Node *list = node_new(reader->arena, NODE_LIST, node->position);
    g_ptr_array_add(list->items, (Node *)node);
    return list;
}

const Node *read_texts(Reader *reader, const Node *node, const char *what)
{
    if (!node || reader->error || node_is_empty(node))
        return NULL;
    if (node->kind == NODE_SCALAR)
        return read_as_list(reader, node);
    if (node->kind == NODE_MAP)
        reader_fail(reader, node->position, "%s must be a list, not a mapping", what);
    g_autofree char *each = g_strconcat("each of ", what, NULL);
    for (guint i = 0; i < node_length(node); i++)
        read_scalar(reader, node_item(node, i), each);
    return reader->error ? NULL : node;
}

static const Node *read_field(Reader *reader, const Node *map, const char *key)
{
    const Node *node = read_scalar(reader, node_get(map, key), key);
    if (node && !*node->text)
        reader_fail(reader, node->position, "%s is empty", key);
    return reader->error ? NULL : node;
}

const char *read_text(Reader *reader, const Node *map, const char *key)
{
    const Node *node = read_field(reader, map, key);
    return node ? g_strstrip(arena_strdup(reader->arena, node->text)) : NULL;
}

const char *read_choice(Reader *reader, const Node *map, const char *key,
                        const char *const *choices)
{
    const Node *node = read_field(reader, map, key);
    if (node && !g_strv_contains(choices, node->text))
        reader_fail_unknown(reader, node, arena_printf(reader->arena, "value of %s", key), choices);
    return node && !reader->error ? node->text : NULL;
}

bool read_switch(Reader *reader, const Node *map, const char *key, bool fallback)
{
    const Node *node = read_field(reader, map, key);
    if (!node)
        return fallback;
    g_autofree char *word = g_ascii_strdown(node->text, -1);
    if (!g_strv_contains(WORDS("true", "false", "on", "off"), word))
        reader_fail(reader, node->position, "%s must be true or false (or on or off), not '%s'",
                    key, node->text);
    return g_strv_contains(WORDS("true", "on"), word);
}

double read_number(Reader *reader, const Node *map, const char *key)
{
    const Node *node = read_field(reader, map, key);
    double number = NAN;
    if (node && (!scalar_parse_number(node->text, &number) || !isfinite(number)))
        reader_fail(reader, node->position, "%s must be a finite number such as -1.5e3, not '%s'",
                    key, node->text);
    return number;
}

double read_duration(Reader *reader, const Node *map, const char *key, double fallback)
{
    const Node *node = read_field(reader, map, key);
    double seconds = fallback;
    if (node && (!scalar_parse_duration(node->text, &seconds) || seconds <= 0 ||
                 seconds > longest_duration))
        reader_fail(reader, node->position,
                    "%s must be a time above zero and within a year, such as 90s, 5m or 1h30m, not "
                    "'%s'",
                    key, node->text);
    return seconds;
}

long read_integer(Reader *reader, const Node *node, const char *what, long least, long most,
                  long fallback)
{
    long number = fallback;
    node = read_scalar(reader, node, what);
    if (node && !scalar_parse_integer(node->text, least, most, &number))
        reader_fail(reader, node->position, "%s must be a whole number from %ld to %ld, not '%s'",
                    what, least, most, node->text);
    return number;
}

MpiChecks read_mpi_checks(Reader *reader, const Node *node)
{
    node = read_scalar(reader, node, "mpi_checks");
    MpiChecks level = node ? mpi_checks_parse(node->text) : MPI_CHECKS_UNSET;
    if (node && level == MPI_CHECKS_UNSET)
        reader_fail(reader, node->position, "mpi_checks must be off, on or strict, not '%s'",
                    node->text);
    return level;
}

Template *read_template(Reader *reader, const Node *node, const char *what, Place place)
{
    node = read_scalar(reader, node, what);
    return node ? template_parse(reader->arena, node, reader->template_names[place], &reader->error)
                : NULL;
}

Template *read_path(Reader *reader, const Node *node, const char *what)
{
    Template *path = read_template(reader, node, what, PLACE_CELL);
    if (path && !*path->source)
        reader_fail(reader, path->position, "%s is empty", what);
    return path;
}

/* Arguments, and the specs of Spack and conda, may begin with NAME=VALUE. A program does not. */
static void refuse_assignment(Reader *reader, const Command *command, const char *what)
{
    static const char *const programs[] = { "command", "a step",  "setup",      "teardown",
                                            "a probe", "wrapper", "background", NULL };
    const Template *first = command->pdata[0];
    if (g_strv_contains(programs, what) &&
        g_regex_match_simple("^[A-Za-z_]\\w*=", first->source, G_REGEX_RAW, 0))
        reader_fail(reader, first->position,
                    "no shell runs this command, so '%s' would be its program; set %.*s under "
                    "'env:', or begin the command with 'env'",
                    first->source, (int)strcspn(first->source, "="), first->source);
}

Command *read_command(Reader *reader, const Node *node, const char *what, Place place)
{
    if (node && node->kind == NODE_MAP)
        reader_fail(reader, node->position, "%s must be text or a list of words, not a mapping",
                    what);
    if (!node || reader->error)
        return NULL;
    Command *command =
        command_parse(reader->arena, node, reader->template_names[place], &reader->error);
    if (command && command->len == 0)
        reader_fail(reader, node->position, "%s is empty", what);
    else if (command)
        refuse_assignment(reader, command, what);
    return reader->error ? NULL : command;
}

GPtrArray *read_env(Reader *reader, const Node *map, Place place)
{
    GPtrArray *variables = arena_array(reader->arena);
    const Node *env = read_map(reader, node_get(map, "env"), "env");
    for (guint i = 0; i < node_length(env); i++) {
        const Node *name = node_key(env, i);
        if (!*name->text || strchr(name->text, '='))
            reader_fail(reader, name->position,
                        "'%s' cannot be a variable's name; write NAME: value", name->text);
        Variable *variable = arena_new0(reader->arena, Variable);
        variable->name = name->text;
        variable->value = read_template(reader, node_item(env, i), name->text, place);
        g_ptr_array_add(variables, variable);
    }
    return variables;
}

static bool lookup_sample(const void *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                          Fact *fact, GError **error G_GNUC_UNUSED)
{
    *fact = (Fact){ "1" };
    return true;
}

Pattern *read_pattern(Reader *reader, const Node *node, const char *what)
{
    Template *template = read_template(reader, node, what, PLACE_CELL);
    if (template && !*template->source)
        reader_fail(reader, template->position, "%s is empty, and would match anything", what);
    if (!template || reader->error)
        return NULL;
    Pattern *pattern = arena_new0(reader->arena, Pattern);
    pattern->template = template;
    GRegex *sample = pattern_compile(pattern, &(Scope){ lookup_sample }, &reader->error);
    arena_own(reader->arena, sample, (GDestroyNotify)g_regex_unref);
    pattern->groups = sample ? g_regex_get_capture_count(sample) : 0;
    if (template->references->len == 0)
        pattern->constant = sample;
    return pattern;
}

GPtrArray *read_patterns(Reader *reader, const Node *map, const char *key)
{
    GPtrArray *patterns = arena_array(reader->arena);
    const Node *node = node_get(map, key);
    if (node && node_is_empty(node))
        reader_fail(reader, node->position, "%s is empty", key);
    const Node *texts = read_texts(reader, node, key);
    for (guint i = 0; i < node_length(texts); i++)
        g_ptr_array_add(patterns, read_pattern(reader, node_item(texts, i), key));
    return patterns;
}

Expr *read_condition(Reader *reader, const Node *node, const char *what)
{
    node = read_scalar(reader, node, what);
    if (!node)
        return NULL;
    Expr *expr = expr_parse(reader->arena, node, reader->suite->names, &reader->error);
    return expr && names_check_literals(reader->suite, expr, &reader->error) ? expr : NULL;
}
