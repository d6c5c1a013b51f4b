/* Merges a suite's file, its includes and the site file into one tree. */
#include "matrix/suite/sections.h"
#include "matrix/yaml/limits.h"
#include "matrix/yaml/node_yaml.h"

#include <stdlib.h>
#include <string.h>

static const char format_version[] = "1";

static const char *const top_keys[] = { "rankgrid",   "name",      "include", "axes",
                                        "exclude",    "configs",   "builds",  "cases",
                                        "gates",      "known",     "devices", "observe",
                                        "hosts",      "hostfile",  "remote",  "slurm",
                                        "mpi_checks", "gpu_dumps", "agents",  NULL };
static const char *const named_sections[] = {
    "axes", "configs", "builds", "cases", "agents", NULL
};
static const char *const listed_sections[] = { "exclude", "gates", "known", NULL };

typedef struct {
    Reader *reader;
    const char *data_dir;
    Node *root;
    GHashTable *states; /* real path to its place in `chain`, or to NULL once it has been read */
    GHashTable *places; /* "SECTION NAME" to the place of the rule of that name, plus 1 */
    GPtrArray *chain;   /* the files being read, each included by the one before */
} Merger;

static void add_file(Merger *merger, const char *path, Position from);

static Node *section_of(Merger *merger, Node *key, NodeKind kind)
{
    if (!node_get(merger->root, key->text))
        node_set(merger->root, key, node_new(merger->reader->arena, kind, key->position));
    return node_get(merger->root, key->text);
}

static void note_spellings(Suite *suite, const char *axis, const Node *values)
{
    for (guint i = 0; i < node_length(values); i++) {
        const Node *name = values->kind == NODE_MAP ? node_key(values, i) : node_item(values, i);
        if (name->kind == NODE_MAP && node_length(name) == 1)
            name = node_key(name, 0);
        if (name->kind == NODE_SCALAR)
            spelling_add(suite, axis, name->text);
    }
}

static void note_case(Suite *suite, const char *name, const Node *fields)
{
    const Node *tags = node_get(fields, "tags");
    spelling_add(suite, "case", name);
    if (tags && tags->kind == NODE_SCALAR)
        spelling_add(suite, "tags", tags->text);
    note_spellings(suite, "tags", tags);
}

static void merge_named(Merger *merger, Node *key, const Node *node)
{
    const Node *entries = read_map(merger->reader, node, key->text);
    Node *section = section_of(merger, key, NODE_MAP);
    for (guint i = 0; i < node_length(entries); i++) {
        Node *name = node_key(entries, i);
        if (!*name->text)
            reader_fail(merger->reader, name->position, "a name cannot be empty");
        node_set(section, name, node_item(entries, i));
        if (g_str_equal(key->text, "axes"))
            note_spellings(merger->reader->suite, name->text, node_item(entries, i));
        if (g_str_equal(key->text, "cases"))
            note_case(merger->reader->suite, name->text, node_item(entries, i));
    }
}

static void merge_entry(Merger *merger, const char *title, Node *section, Node *entry)
{
    const Node *name = node_get(entry, "name");
    char *key =
        name && name->text ? arena_printf(merger->reader->arena, "%s %s", title, name->text) : NULL;
    guint place = key ? GPOINTER_TO_UINT(g_hash_table_lookup(merger->places, key)) : 0;
    if (place > 0) {
        const Node *earlier = node_item(section, place - 1);
        if (earlier->position.file == entry->position.file)
            reader_fail(merger->reader, entry->position,
                        "duplicate name '%s', first given on line %d", name->text,
                        earlier->position.line);
        section->items->pdata[place - 1] = entry;
        return;
    }
    if (node_length(section) >= LIMIT_RULES)
        reader_fail(merger->reader, entry->position, "more entries than the limit of %d",
                    LIMIT_RULES);
    g_ptr_array_add(section->items, entry);
    if (key)
        g_hash_table_insert(merger->places, key, GUINT_TO_POINTER(node_length(section)));
}

static void merge_listed(Merger *merger, Node *key, const Node *entries)
{
    Node *section = section_of(merger, key, NODE_LIST);
    if (g_str_equal(key->text, "exclude"))
        entries = read_texts(merger->reader, entries, key->text);
    else if (entries->kind != NODE_LIST && !node_is_empty(entries))
        reader_fail(merger->reader, entries->position,
                    "%s must be a list, each entry starting with '- ', not %s", key->text,
                    node_kind_name(entries));
    for (guint i = 0; i < node_length(entries) && !merger->reader->error; i++)
        merge_entry(merger, key->text, section, node_item(entries, i));
}

/* A later file's hosts replace the earlier ones, whichever way each names them. */
static void drop_other_hosts(Merger *merger, const Node *file, const Node *key)
{
    const char *other = g_str_equal(key->text, "hosts") ? "hostfile" : "hosts";
    const Node *earlier = node_get(merger->root, other), *beside = node_get(file, other);
    Node *nothing = node_new_scalar(merger->reader->arena, "", key->position);
    nothing->plain = true;
    if (beside && !node_is_empty(beside))
        reader_fail(merger->reader, key->position, "give either 'hosts' or 'hostfile', not both");
    else if (earlier)
        node_set(merger->root, node_new_scalar(merger->reader->arena, other, key->position),
                 nothing);
}

static void merge_file(Merger *merger, const Node *file)
{
    for (guint i = 0; i < node_length(file) && !merger->reader->error; i++) {
        Node *key = node_key(file, i), *node = node_item(file, i);
        /* These keys only hold anchors. */
        if (g_str_has_prefix(key->text, "x-") || key->text[0] == '.')
            continue;
        if (g_strv_contains(WORDS("hosts", "hostfile"), key->text) && !node_is_empty(node))
            drop_other_hosts(merger, file, key);
        if (!g_strv_contains(top_keys, key->text))
            reader_fail_unknown(merger->reader, key, "key", top_keys);
        else if (g_strv_contains(named_sections, key->text))
            merge_named(merger, key, node);
        else if (g_strv_contains(listed_sections, key->text))
            merge_listed(merger, key, node);
        else if (!g_str_equal(key->text, "include"))
            node_set(merger->root, key, node);
    }
}

static void add_includes(Merger *merger, const Node *file, const char *path)
{
    const Node *includes = read_texts(merger->reader, node_get(file, "include"), "include");
    g_autofree char *dir = g_path_get_dirname(path);
    for (guint i = 0; i < node_length(includes) && !merger->reader->error; i++) {
        const Node *name = node_item(includes, i);
        if (!suite_check_builtin(merger->data_dir, name->text, name->position,
                                 &merger->reader->error))
            return;
        g_autofree char *included = suite_builtin_path(merger->data_dir, name->text);
        if (!included)
            included = g_path_is_absolute(name->text) || g_str_equal(dir, ".")
                           ? g_strdup(name->text)
                           : g_build_filename(dir, name->text, NULL);
        add_file(merger, included, name->position);
    }
}

static void fail_cycle(Merger *merger, guint start, const char *path, Position from)
{
    g_autoptr(GString) cycle = g_string_new(NULL);
    for (guint i = start; i < merger->chain->len; i++)
        g_string_append_printf(cycle, "%s -> ", (const char *)merger->chain->pdata[i]);
    reader_fail(merger->reader, from, "include cycle: %s%s", cycle->str, path);
}

static void check_format(Reader *reader, const Node *file)
{
    const Node *version = read_scalar(reader, node_get(file, "rankgrid"), "rankgrid");
    if (version && !g_str_equal(version->text, format_version))
        reader_fail(reader, version->position,
                    "this release reads format %s ('rankgrid: %s'), not '%s'", format_version,
                    format_version, version->text);
}

static void add_file(Merger *merger, const char *path, Position from)
{
    Reader *reader = merger->reader;
    if (from.line > 0 && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        reader_fail(reader, from, "there is no file '%s' to include", path);
        return;
    }
    char *real = arena_own(reader->arena, realpath(path, NULL), free);
    void *place = NULL;
    if (real && g_hash_table_lookup_extended(merger->states, real, NULL, &place)) {
        if (place)
            fail_cycle(merger, GPOINTER_TO_UINT(place) - 1, path, from);
        return;
    }
    if (g_hash_table_size(merger->states) >= LIMIT_FILES) {
        reader_fail(reader, from, "more files than the limit of %d", LIMIT_FILES);
        return;
    }
    char *key = real ? real : arena_strdup(reader->arena, path);
    g_ptr_array_add(merger->chain, (char *)path);
    g_hash_table_insert(merger->states, key, GUINT_TO_POINTER(merger->chain->len));

    const Node *file =
        read_map(reader, node_read_file(reader->arena, path, &reader->error), "a suite");
    check_format(reader, file);
    add_includes(merger, file, path);
    merge_file(merger, file);

    g_hash_table_insert(merger->states, key, NULL);
    g_ptr_array_remove_index(merger->chain, merger->chain->len - 1);
}

Node *includes_read(Reader *reader, const SuiteSource *source)
{
    Position start = { arena_strdup(reader->arena, source->path), 1, 1 };
    Merger merger = { reader,
                      source->data_dir,
                      node_new(reader->arena, NODE_MAP, start),
                      arena_table(reader->arena),
                      arena_table(reader->arena),
                      arena_array(reader->arena) };
    add_file(&merger, source->path, (Position){ source->path });
    if (!node_get(merger.root, "rankgrid"))
        reader_fail(reader, start, "a suite begins with 'rankgrid: %s', its format version",
                    format_version);
    if (source->site_path && !reader->error) {
        /* The site file wins even if the suite included it and then replaced parts of it. */
        g_hash_table_remove_all(merger.states);
        add_file(&merger, source->site_path, (Position){ source->site_path });
    }
    return reader->error ? NULL : merger.root;
}
