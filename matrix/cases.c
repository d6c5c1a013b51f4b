#include "matrix/references.h"
#include "matrix/scalar.h"
#include "matrix/sections.h"
#include "matrix/suite_limits.h"

#include <math.h>

static const double default_timeout = 600;

static const char *const case_keys[] = { "command", "build",   "over",    "where",   "env",
                                         "cwd",     "tags",    "launch",  "timeout", "stall",
                                         "expect",  "metrics", "observe", "alone",   "cores",
                                         "gpus",    NULL };

static void check_bounds(Reader *reader, const Metric *metric, const Node *name)
{
    bool tolerant = !isnan(metric->tolerance) || !isnan(metric->abs_tolerance);
    if (tolerant && isnan(metric->reference))
        reader_fail(reader, name->position, "%s has a tolerance but no 'reference'", name->text);
    if (metric->tolerance < 0 || metric->abs_tolerance < 0)
        reader_fail(reader, name->position, "a tolerance cannot be negative");
    if (metric->reference == 0 && metric->tolerance > 0 && isnan(metric->abs_tolerance))
        reader_fail(reader, name->position,
                    "'tolerance' is relative, so it allows nothing around a reference of zero; use "
                    "'abs_tolerance'");
    if (metric->min > metric->max)
        reader_fail(reader, name->position, "min is above max");
    if (metric->file && !metric->match)
        reader_fail(reader, name->position, "a metric with a 'file' needs 'match'");
}

static Metric *read_metric(Reader *reader, const Node *name, const Node *node)
{
    const Node *map = read_fields(reader, node, "a metric",
                                  WORDS("match", "file", "reference", "tolerance", "abs_tolerance",
                                        "min", "max", "better", "unit"));
    Metric *metric = arena_new0(reader->arena, Metric);
    metric->name = name->text;
    metric->match = read_pattern(reader, node_get(map, "match"), "match");
    metric->file = read_template(reader, node_get(map, "file"), "file", PLACE_CELL);
    metric->unit = read_text(reader, map, "unit");
    metric->better = read_choice(reader, map, "better", WORDS("lower", "higher"));
    metric->reference = read_number(reader, map, "reference");
    metric->tolerance = read_number(reader, map, "tolerance");
    metric->abs_tolerance = read_number(reader, map, "abs_tolerance");
    metric->min = read_number(reader, map, "min");
    metric->max = read_number(reader, map, "max");
    check_bounds(reader, metric, name);
    return metric;
}

static GPtrArray *read_patterns(Reader *reader, const Node *expect, const char *key)
{
    GPtrArray *patterns = arena_array(reader->arena);
    const Node *node = node_get(expect, key);
    if (node && node_is_empty(node))
        reader_fail(reader, node->position, "%s is empty", key);
    const Node *texts = read_texts(reader, node, key);
    for (guint i = 0; i < node_length(texts); i++)
        g_ptr_array_add(patterns, read_pattern(reader, node_item(texts, i), key));
    return patterns;
}

static void read_expectations(Reader *reader, Case *test, const Node *map)
{
    const char *const *proofs = WORDS("world", "library", "transport", "device", "binding");
    const Node *expect = read_fields(reader, node_get(map, "expect"), "expect",
                                     WORDS("exit", "output", "no_output", "proofs"));
    test->expected_exit = (int)read_integer(reader, node_get(expect, "exit"), "exit", 0, 255, 0);
    test->output = read_patterns(reader, expect, "output");
    test->no_output = read_patterns(reader, expect, "no_output");

    test->proofs = arena_array(reader->arena);
    const Node *demanded = read_texts(reader, node_get(expect, "proofs"), "proofs");
    for (guint i = 0; i < node_length(demanded); i++) {
        if (!g_strv_contains(proofs, node_item(demanded, i)->text))
            reader_fail_unknown(reader, node_item(demanded, i), "proof", proofs);
        g_ptr_array_add(test->proofs, (char *)node_item(demanded, i)->text);
    }
    test->metrics = arena_array(reader->arena);
    const Node *metrics = read_map(reader, node_get(map, "metrics"), "metrics");
    for (guint i = 0; i < node_length(metrics); i++)
        g_ptr_array_add(test->metrics,
                        read_metric(reader, node_key(metrics, i), node_item(metrics, i)));
}

static void read_over(Reader *reader, Case *test, const Node *node)
{
    const Suite *suite = reader->suite;
    test->varied = axes_read_over(reader, node);
    test->over = axes_read_over(reader, NULL);
    bool configured = suite->configs && test->varied[suite->configs->index];
    for (guint i = 0; i < suite->axes->len; i++) {
        if (!node)
            test->varied[i] = suite->axes->pdata[i] != suite->configs;
        test->over[i] = test->varied[i] || configured;
    }
}

static Fact read_tags(Reader *reader, const Node *node)
{
    const Node *texts = read_texts(reader, node, "tags");
    char **tags = arena_own(reader->arena, g_new0(char *, node_length(texts) + 1), g_free);
    for (guint i = 0; i < node_length(texts); i++)
        tags[i] = (char *)node_item(texts, i)->text;
    return (Fact){ arena_own(reader->arena, g_strjoinv(" ", tags), g_free),
                   (const char *const *)tags };
}

static CaseGpus read_gpus(Reader *reader, const Node *node)
{
    const Node *map = read_fields(reader, node, "gpus", WORDS("per_rank", "memory", "features"));
    CaseGpus needs = { 0 };
    needs.per_rank = (int)read_integer(reader, node_get(map, "per_rank"), "per_rank", 1, 1024, 1);
    needs.features = read_texts(reader, node_get(map, "features"), "features");
    const char *memory = read_text(reader, map, "memory");
    if (memory && !scalar_parse_bytes(memory, &needs.memory_bytes))
        reader_fail(reader, node_get(map, "memory")->position,
                    "memory must be a size with its unit, such as 4GiB or 500MB, not '%s'", memory);
    return needs;
}

static void check_build_axes(Reader *reader, const Case *test, Position position)
{
    for (guint i = 0; i < reader->suite->axes->len; i++)
        if (test->build->over[i] && !test->over[i] && !test->build->predefined)
            reader_fail(reader, position, "the build %s is over %s, so the case %s must be too",
                        test->build->name, ((const Axis *)reader->suite->axes->pdata[i])->name,
                        test->name);
}

static void check_case(Reader *reader, const Case *test, const Node *map)
{
    const char *owner = arena_printf(reader->arena, "the case %s", test->name);
    g_autoptr(GPtrArray) references = references_of_case(test);
    axes_check_references(reader, references, test->over, owner);
    builds_check_references(reader, references, test->build);
    if (test->where)
        axes_check_references(reader, test->where->references, test->over, owner);
    if (test->build)
        check_build_axes(reader, test, node_get(map, "build")->position);
    if (!test->launches_itself && command_uses(test->command, "mpi.launch"))
        reader_fail(reader, node_get(map, "command")->position,
                    "${mpi.launch} needs 'launch: self', or every rank would start a launcher");
    const Axis *gpu = suite_axis(reader->suite, "gpu");
    bool has_devices = gpu && test->over[gpu->index];
    for (guint i = 0; i < references->len && !has_devices; i++)
        if (g_str_equal(((const Reference *)references->pdata[i])->name, "device"))
            reader_fail(reader, ((const Reference *)references->pdata[i])->position,
                        "'device' has no value, since %s is not over gpu", owner);
    if (node_get(map, "gpus") && !has_devices)
        reader_fail(reader, node_get(map, "gpus")->position,
                    "'gpus' has no effect, since %s is not over gpu", owner);
    if (!test->observe && test->proofs->len > 0)
        reader_fail(reader, test->position, "%s demands proofs, which 'observe: off' rules out",
                    owner);
}

static Case *read_case(Reader *reader, const Node *name, const Node *node, bool observe)
{
    const Node *map = read_fields(reader, node, "a case", case_keys);
    Case *test = arena_new0(reader->arena, Case);
    test->name = name->text;
    test->encoded_name = name_encode(reader->arena, name->text);
    test->position = name->position;
    read_over(reader, test, node_get(map, "over"));
    test->tags = read_tags(reader, node_get(map, "tags"));
    test->where = read_condition(reader, node_get(map, "where"), "where");
    const Node *build = read_scalar(reader, node_get(map, "build"), "build");
    test->build = build ? builds_find(reader, build) : NULL;
    const Node *command = read_required(reader, map, "command", name->position,
                                        arena_printf(reader->arena, "the case %s", name->text));
    test->command = read_command(reader, command, "command", PLACE_CELL);
    test->cwd = read_template(reader, node_get(map, "cwd"), "cwd", PLACE_CELL);
    test->env = read_env(reader, map, PLACE_CELL);
    test->launches_itself = read_choice(reader, map, "launch", WORDS("self")) != NULL;
    test->observe = read_switch(reader, map, "observe", observe);
    test->alone = read_switch(reader, map, "alone", false);
    test->cores = (int)read_integer(reader, node_get(map, "cores"), "cores", 1, LIMIT_RANKS, 1);
    test->gpus = read_gpus(reader, node_get(map, "gpus"));
    test->timeout = read_duration(reader, map, "timeout", default_timeout);
    test->stall = read_duration(reader, map, "stall", 0);
    read_expectations(reader, test, map);
    if (!reader->error)
        check_case(reader, test, map);
    return test;
}

void cases_read(Reader *reader, const Node *root)
{
    const Node *cases = node_get(root, "cases");
    bool observe = read_switch(reader, root, "observe", true);
    if (node_length(cases) == 0)
        reader_fail(reader, cases ? cases->position : root->position, "the suite has no 'cases'");
    for (guint i = 0; i < node_length(cases) && !reader->error; i++)
        g_ptr_array_add(reader->suite->cases,
                        read_case(reader, node_key(cases, i), node_item(cases, i), observe));
}
