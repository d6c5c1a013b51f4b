
#include "matrix/expr/version.h"
#include "matrix/suite/image.h"
#include "matrix/suite/references.h"
#include "matrix/suite/sections.h"
#include "matrix/yaml/limits.h"

#include <string.h>

#define COMMON_KEYS                                                                                \
    "env", "facts", "probe", "wrapper", "launcher_args", "background", "modules", "spack",         \
        "conda", "source", "image", "mpi_checks", "optional"

/* Unlike a command's, a single text is one word, since it is a path. */
static Command *read_places(Reader *reader, const Node *node, const char *what)
{
    const Node *list = read_texts(reader, node, what);
    if (node && (node_length(list) == 0 || !*node_item(list, 0)->text))
        reader_fail(reader, node->position, "%s is empty", what);
    return read_command(reader, list, what, PLACE_PROBE);
}

/* Either the words alone, or a mapping of them and their places. */
static void read_entrance_parts(Reader *reader, EnvironmentSource *entrance, const char *kind,
                                const Node *node, const char *words_key, const char *places_key)
{
    if (node->kind != NODE_MAP) {
        entrance->words = read_command(reader, node, kind, PLACE_PROBE);
        return;
    }
    const Node *map = read_fields(reader, node, kind, WORDS(words_key, places_key));
    const Node *places = node_get(map, places_key);
    bool places_suffice = entrance->kind == ENTRANCE_SPACK && places;
    if (entrance->kind == ENTRANCE_SPACK)
        read_scalar(reader, places, places_key);
    if (!places_suffice)
        read_required(reader, map, words_key, node->position, kind);
    entrance->words = read_command(reader, node_get(map, words_key), words_key, PLACE_PROBE);
    entrance->places = read_places(reader, places, places_key);
}

static void read_conda(Reader *reader, EnvironmentSource *entrance, const Node *node)
{
    if (node->kind != NODE_SCALAR)
        read_entrance_parts(reader, entrance, "conda", node, "packages", "channels");
    else if (strchr(node->text, '=') && !strpbrk(node->text, "/$"))
        reader_fail(reader, node->position,
                    "a single text is the path of a prefix; for packages, write a list: [%s]",
                    node->text);
    else
        entrance->places = read_places(reader, node, "conda");
}

static GPtrArray *read_entrances(Reader *reader, const Node *settings)
{
    GPtrArray *sources = arena_array(reader->arena);
    for (guint i = 0; i < node_length(settings); i++) {
        const char *key = node_key(settings, i)->text;
        const Node *node = node_item(settings, i);
        if (!g_strv_contains(WORDS("modules", "spack", "conda", "source"), key))
            continue;
        EnvironmentSource *entrance = arena_new0(reader->arena, EnvironmentSource);
        g_ptr_array_add(sources, entrance);
        if (g_str_equal(key, "modules")) {
            entrance->kind = ENTRANCE_MODULES;
            read_entrance_parts(reader, entrance, key, node, "load", "use");
        } else if (g_str_equal(key, "spack")) {
            entrance->kind = ENTRANCE_SPACK;
            read_entrance_parts(reader, entrance, key, node, "load", "environment");
        } else if (g_str_equal(key, "conda")) {
            entrance->kind = ENTRANCE_CONDA;
            read_conda(reader, entrance, node);
        } else {
            *entrance = (EnvironmentSource){ ENTRANCE_SOURCE,
                                             read_command(reader, node, key, PLACE_PROBE) };
        }
    }
    return sources;
}

static Tuning read_tuning(Reader *reader, const Node *settings)
{
    const Node *args = node_get(settings, "launcher_args");
    bool none = args && args->kind == NODE_LIST && node_length(args) == 0;
    Tuning tuning = { read_env(reader, settings, PLACE_CELL) };
    if (args && !none)
        tuning.launcher_args = read_command(reader, args, "launcher_args", PLACE_CELL);
    for (const char *const *name = WORDS("rank", "device", "devices", "mpi.launch"); *name; name++)
        if (args && command_uses(tuning.launcher_args, *name))
            reader_fail(reader, args->position, "'%s' has no value until the launcher has started",
                        *name);
    return tuning;
}

static void refuse_launcher_settings(Reader *reader, const Node *settings)
{
    for (const char *const *key =
             WORDS("kind", "ranks_args", "rank_variable", "transports", "launcher_args");
         *key; key++)
        if (node_get(settings, *key))
            reader_fail(reader, node_get(settings, *key)->position,
                        "mpi=none has no launcher, so it cannot have '%s'", *key);
}

static void read_mpi(Reader *reader, Value *value, const Node *settings)
{
    MpiSettings *mpi = &value->mpi;
    mpi->launcher = read_command(reader, node_get(settings, "launcher"), "launcher", PLACE_PROBE);
    if (value_is_none(value))
        refuse_launcher_settings(reader, settings);
    mpi->compiler = read_command(reader, node_get(settings, "compiler"), "compiler", PLACE_PROBE);
    mpi->cxx_compiler =
        read_command(reader, node_get(settings, "cxx_compiler"), "cxx_compiler", PLACE_PROBE);
    mpi->fortran_compiler = read_command(reader, node_get(settings, "fortran_compiler"),
                                         "fortran_compiler", PLACE_PROBE);
    mpi->kind = read_scalar(reader, node_get(settings, "kind"), "kind");
    mpi->ranks_args =
        read_command(reader, node_get(settings, "ranks_args"), "ranks_args", PLACE_PROBE);
    mpi->rank_variable = read_text(reader, settings, "rank_variable");
    mpi->transports = arena_table(reader->arena);
    const Node *transports = read_map(reader, node_get(settings, "transports"), "transports");
    for (guint i = 0; i < node_length(transports); i++) {
        Tuning *tuning = arena_new0(reader->arena, Tuning);
        *tuning = read_tuning(reader, read_fields(reader, node_item(transports, i), "a transport",
                                                  WORDS("env", "launcher_args")));
        g_hash_table_insert(mpi->transports, (char *)node_key(transports, i)->text, tuning);
    }
}

static void read_opencl(Reader *reader, Value *value, const Node *settings)
{
    value->icd = read_template(reader, node_get(settings, "icd"), "icd", PLACE_PROBE);
}

static void read_cuda(Reader *reader, Value *value, const Node *settings)
{
    value->nvcc = read_command(reader, node_get(settings, "compiler"), "compiler", PLACE_PROBE);
}

static void read_placement(Reader *reader, Value *value, const Node *settings)
{
    value->placement = (PlacementSettings){
        .map_by = read_scalar(reader, node_get(settings, "map_by"), "map_by"),
        .bind_to = read_scalar(reader, node_get(settings, "bind_to"), "bind_to"),
        .cores_per_rank = (int)read_integer(reader, node_get(settings, "cores_per_rank"),
                                            "cores_per_rank", 1, LIMIT_RANKS, 0),
        .span = read_switch(reader, settings, "span", false),
        .oversubscribe = read_switch(reader, settings, "oversubscribe", false),
        .topology = read_template(reader, node_get(settings, "topology"), "topology", PLACE_PROBE),
        .hosts = read_scalar(reader, node_get(settings, "hosts"), "hosts"),
    };
}

static void read_count(Reader *reader, Value *value, const Node *settings G_GNUC_UNUSED)
{
    const Node *name = node_new_scalar(reader->arena, value->name, value->position);
    const char *what = arena_printf(reader->arena, "a value of %s", value->axis->name);
    value->count = read_integer(reader, name, what, 1, LIMIT_RANKS, 1);
}

/* Without this, `mpi_checks: [on, strict]` under `axes` would label cells and change nothing. */
static void read_named_level(Reader *reader, Value *value, const Node *settings G_GNUC_UNUSED)
{
    if (value->mpi_checks == MPI_CHECKS_UNSET)
        value->mpi_checks =
            read_mpi_checks(reader, node_new_scalar(reader->arena, value->name, value->position));
}

typedef struct {
    const char *axis; /* NULL in the last row, which is for the user's own axes */
    const char *const *keys;
    void (*read)(Reader *reader, Value *value, const Node *settings);
} ValueForm;

static const ValueForm forms[] = {
    { "mpi",
      WORDS(COMMON_KEYS, "launcher", "compiler", "cxx_compiler", "fortran_compiler", "kind",
            "ranks_args", "rank_variable", "transports"),
      read_mpi },
    { "opencl", WORDS(COMMON_KEYS, "icd"), read_opencl },
    { "cuda", WORDS(COMMON_KEYS, "compiler"), read_cuda },
    { "placement",
      WORDS(COMMON_KEYS, "map_by", "bind_to", "cores_per_rank", "span", "oversubscribe", "topology",
            "hosts"),
      read_placement },
    { "ranks", WORDS(COMMON_KEYS), read_count },
    { "threads", WORDS(COMMON_KEYS), read_count },
    { "mpi_checks", WORDS(COMMON_KEYS), read_named_level },
    { NULL, WORDS(COMMON_KEYS), NULL },
};

static void read_fact(Reader *reader, Value *value, const char *name, const Node *node)
{
    if (node->kind != NODE_SCALAR) {
        const Node *entries = read_texts(reader, node, name);
        g_autofree const char **list = g_new0(const char *, node_length(entries) + 1);
        for (guint i = 0; i < node_length(entries); i++)
            list[i] = node_item(entries, i)->text;
        facts_set_list(value->facts, name, list);
        return;
    }
    if (g_str_equal(name, "mpi.name"))
        spelling_add(reader->suite, name, node->text);
    Version version;
    if (!version_is_named(name) || version_parse(node->text, &version))
        facts_set(value->facts, name, node->text);
    else if (!facts_set_version(value->facts, name, node->text))
        reader_fail(reader, node->position, "%s must be a version, such as 6.5, not '%s'", name,
                    node->text);
}

static const char *fact_name(Reader *reader, const Value *value, const Node *map, guint index)
{
    return arena_printf(reader->arena, "%s.%s", value->axis->name, node_key(map, index)->text);
}

static void read_facts_and_probes(Reader *reader, Value *value, const Node *settings)
{
    const Node *facts = read_map(reader, node_get(settings, "facts"), "facts");
    for (guint i = 0; i < node_length(facts); i++)
        read_fact(reader, value, fact_name(reader, value, facts, i), node_item(facts, i));

    const Node *probes = read_map(reader, node_get(settings, "probe"), "probe");
    for (guint i = 0; i < node_length(probes); i++) {
        Probe *probe = arena_new0(reader->arena, Probe);
        probe->fact = fact_name(reader, value, probes, i);
        probe->command = read_command(reader, node_item(probes, i), "a probe", PLACE_PROBE);
        g_ptr_array_add(value->probes, probe);
    }
}

static void read_optional(Reader *reader, Value *value, const Node *settings)
{
    value->optional = read_switch(reader, settings, "optional", false);
    bool may_be_missing = value->probes->len > 0 || value->wrapper || value->background ||
                          value->sources->len > 0 || value->image ||
                          g_strv_contains(WORDS("mpi", "cuda", "opencl"), value->axis->name);
    for (guint i = 0; i < value->tuning.env->len; i++)
        may_be_missing |= variable_names_compiler(value->tuning.env->pdata[i]);
    if (value->optional && !may_be_missing)
        reader_fail(reader, node_get(settings, "optional")->position,
                    "%s=%s names no program that could be missing; give it one, as in "
                    "'probe: {version: PROGRAM --version}'",
                    value->axis->name, value->name);
}

Value *value_read(Reader *reader, Axis *axis, const Node *name, const Node *settings)
{
    Value *value = arena_new0(reader->arena, Value);
    *value = (Value){ .axis = axis,
                      .name = name->text,
                      .encoded_name = name_encode(reader->arena, name->text),
                      .position = name->position,
                      .facts = facts_new(reader->arena),
                      .probes = arena_array(reader->arena) };
    if (!*name->text)
        reader_fail(reader, name->position, "a value of %s cannot be empty", axis->name);
    if (!g_hash_table_insert(axis->by_name, (char *)value->name, value))
        reader_fail(reader, name->position, "duplicate value '%s' of %s", name->text, axis->name);
    g_ptr_array_add(axis->values, value);

    const ValueForm *form = forms;
    while (form->axis && !g_str_equal(form->axis, axis->name))
        form++;
    settings = read_fields(reader, settings, "a value's settings", form->keys);
    value->sources = read_entrances(reader, settings);
    value->tuning = read_tuning(reader, settings);
    value->wrapper = read_command(reader, node_get(settings, "wrapper"), "wrapper", PLACE_CELL);
    value->background =
        read_command(reader, node_get(settings, "background"), "background", PLACE_CELL);
    value->mpi_checks = read_mpi_checks(reader, node_get(settings, "mpi_checks"));
    read_facts_and_probes(reader, value, settings);
    if (form->read)
        form->read(reader, value, settings);
    value->image = image_read(reader, value, node_get(settings, "image"));
    read_optional(reader, value, settings);
    return value;
}
