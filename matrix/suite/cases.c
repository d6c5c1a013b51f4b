#include "matrix/suite/bounds.h"
#include "matrix/suite/references.h"
#include "matrix/suite/sections.h"
#include "matrix/yaml/limits.h"
#include "matrix/yaml/scalar.h"

static const double default_timeout = 600;

static const char *const case_keys[] = {
    "command", "build",      "over",      "where",    "env",     "cwd",     "tags",
    "launch",  "timeout",    "stall",     "expect",   "metrics", "observe", "alone",
    "cores",   "gpus",       "discover",  "disabled", "files",   "setup",   "teardown",
    "needs",   "after",      "finally",   "locks",    "results", "part_of", "variant_of",
    "harness", "mpi_checks", "gpu_dumps", "stdin",    "limits",  "collect", NULL
};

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
    const Node *map =
        read_fields(reader, node, "gpus", WORDS("per_rank", "memory", "features", "visible"));
    CaseGpus needs = { 0 };
    needs.per_rank = (int)read_integer(reader, node_get(map, "per_rank"), "per_rank", 1, 1024, 1);
    needs.features = read_texts(reader, node_get(map, "features"), "features");
    needs.shows_all = !g_strcmp0(read_choice(reader, map, "visible", WORDS("own", "all")), "all");
    const char *memory = read_text(reader, map, "memory");
    if (memory && !scalar_parse_bytes(memory, &needs.memory_bytes))
        reader_fail(reader, node_get(map, "memory")->position,
                    "memory must be a size with its unit, such as 4GiB or 500MB, not '%s'", memory);
    return needs;
}

static Discover read_discover(Reader *reader, const Case *test, const Node *node)
{
    const Node *map = read_fields(reader, node, "discover", WORDS(HARNESS_NAMES, "ranks"));
    const Node *ranks = node_get(map, "ranks");
    if (node && node_length(map) != (ranks ? 2 : 1))
        reader_fail(reader, node->position,
                    "discover needs one of 'ctest: DIR', 'meson: DIR', 'automake: DIR', "
                    "'pytest: PATH' and 'gtest: PROGRAM'");
    bool from_axis = !g_strcmp0(read_choice(reader, map, "ranks", WORDS("own", "axis")), "axis");
    if (!map || reader->error)
        return (Discover){ NULL };
    for (const char *const *name = WORDS("ranks", "mpi"); ranks && from_axis && *name; name++) {
        const Axis *axis = suite_axis(reader->suite, *name);
        if (!axis || !test->over[axis->index])
            reader_fail(reader, ranks->position, "'ranks: axis' needs the case %s to be over %s",
                        test->name, *name);
    }
    guint at = node_item(map, 0) == ranks ? 1 : 0;
    const char *tool = node_key(map, at)->text;
    return (Discover){ tool, read_template(reader, node_item(map, at), tool, PLACE_BUILD),
                       from_axis };
}

static Harness read_harness(Reader *reader, const Node *map)
{
    const char *const *names = WORDS(HARNESS_NAMES);
    const char *name = read_choice(reader, map, "harness", names);
    for (int i = 0; name && names[i]; i++)
        if (g_str_equal(names[i], name))
            return HARNESS_CTEST + i;
    return HARNESS_NONE;
}

static void read_program(Reader *reader, Case *test, const Node *map)
{
    const Node *command = node_get(map, "command"), *discover = node_get(map, "discover");
    if (command && discover)
        reader_fail(reader, discover->position, "'discover' stands in place of 'command'");
    if (!discover)
        read_required(reader, map, "command", test->position,
                      arena_printf(reader->arena, "the case %s", test->name));
    test->command = read_command(reader, command, "command", PLACE_CELL);
    test->discover = read_discover(reader, test, discover);
    if (test->discover.ranks_from_axis && node_get(map, "launch"))
        reader_fail(reader, node_get(map, "launch")->position,
                    "with 'launch: self' the tests keep their launchers, which 'ranks: axis' "
                    "rules out");
}

static GPtrArray *read_steps(Reader *reader, const Node *map, const char *key)
{
    GPtrArray *steps = arena_array(reader->arena);
    const Node *node = node_get(map, key);
    if (node && node->kind != NODE_LIST)
        g_ptr_array_add(steps, read_command(reader, node, key, PLACE_CELL));
    for (guint i = 0; node && node->kind == NODE_LIST && i < node_length(node); i++) {
        const Node *step = node_item(node, i);
        if (step->kind == NODE_SCALAR && step->text[0] == '-')
            reader_fail(reader, step->position,
                        "%s is a list of commands; for one that is a list of words, write [[...]]",
                        key);
        g_ptr_array_add(steps, read_command(reader, step, "a step", PLACE_CELL));
    }
    return steps;
}

static CaseFile *read_file(Reader *reader, const Node *node)
{
    CaseFile *file = arena_new0(reader->arena, CaseFile);
    if (node->kind != NODE_MAP) {
        file->from = read_path(reader, node, "a file");
        return file;
    }
    const Node *map = read_fields(reader, node, "a file", WORDS("from", "to"));
    file->from =
        read_path(reader, read_required(reader, map, "from", node->position, "a file"), "from");
    file->to = read_path(reader, node_get(map, "to"), "to");
    return file;
}

static ResultSource *read_result_source(Reader *reader, const Node *node)
{
    const char *const *formats = WORDS("tap", "gtest", "check", "junit");
    const Node *map = node->kind == NODE_MAP
                          ? read_fields(reader, node, "results", WORDS("format", "file"))
                          : NULL;
    const Node *format = read_scalar(
        reader, map ? read_required(reader, map, "format", node->position, "results") : node,
        "a format");
    ResultSource *source = arena_new0(reader->arena, ResultSource);
    source->file = read_path(reader, node_get(map, "file"), "file");
    source->format = format ? format->text : "";
    if (format && !g_strv_contains(formats, format->text))
        reader_fail_unknown(reader, format, "format", formats);
    if (g_str_equal(source->format, "junit") && !source->file)
        reader_fail(reader, node->position,
                    "JUnit results come in a file; write {format: junit, file: NAME}");
    return source;
}

static Metric *read_metric(Reader *reader, Case *test, const Node *name, const Node *node)
{
    const Node *map = read_fields(reader, node, "a metric",
                                  WORDS("match", "rows", "after", "file", BOUND_KEYS, "overrides",
                                        "better", "unit", "same_as"));
    Metric *metric = arena_new0(reader->arena, Metric);
    metric->name = name->text;
    metric->match = read_pattern(reader, node_get(map, "match"), "match");
    metric->rows = read_pattern(reader, node_get(map, "rows"), "rows");
    metric->after = read_pattern(reader, node_get(map, "after"), "after");
    metric->file = read_template(reader, node_get(map, "file"), "file", PLACE_CELL);
    metric->unit = read_text(reader, map, "unit");
    metric->better = read_choice(reader, map, "better", WORDS("lower", "higher"));
    metric->same_as = links_read_same_as(reader, test, node_get(map, "same_as"));
    metric->bound_rules = bounds_read(reader, metric, map, name);
    if (metric->file && !metric->match && !metric->rows)
        reader_fail(reader, name->position, "a metric with a 'file' needs 'match' or 'rows'");
    if (metric->after && !metric->rows)
        reader_fail(reader, name->position, "a metric with 'after' needs 'rows'");
    if (metric->rows && (metric->match || metric->same_as))
        reader_fail(reader, name->position, "a metric with 'rows' cannot have '%s'",
                    metric->match ? "match" : "same_as");
    if (metric->rows && metric->rows->groups != 2)
        reader_fail(reader, metric->rows->template->position,
                    "rows needs two groups, the size and the number, but has %d",
                    metric->rows->groups);
    return metric;
}

static int read_expected_exit(Reader *reader, const Node *node)
{
    long status = 0;
    if (!read_scalar(reader, node, "exit"))
        return 0;
    if (g_str_equal(node->text, "nonzero"))
        return EXIT_NONZERO;
    if (g_str_equal(node->text, "any"))
        return EXIT_ANY;
    if (g_str_equal(node->text, "any-or-crashes"))
        return EXIT_ANY_OR_CRASH;
    if (!scalar_parse_integer(node->text, 0, EXIT_STATUSES - 1, &status))
        reader_fail(
            reader, node->position,
            "exit must be a whole number from 0 to 255, nonzero, any or any-or-crashes, not '%s'",
            node->text);
    return (int)status;
}

/* What the suite lists for `key` replaces the usual status with that meaning. */
static void read_special_exits(Reader *reader, ExitRules *rules, const Node *expect,
                               const char *key, ExitMeaning meaning)
{
    const Node *node = node_get(expect, key);
    if (node && node_is_empty(node))
        reader_fail(reader, node->position, "%s is empty; write a status, or none", key);
    for (int status = 0; node && status < EXIT_STATUSES; status++)
        if (rules->special[status] == meaning)
            rules->special[status] = EXIT_IS_PLAIN;
    bool none = node && node->kind == NODE_SCALAR && g_str_equal(node->text, "none");
    const Node *statuses = none ? NULL : read_texts(reader, node, key);
    for (guint i = 0; i < node_length(statuses); i++) {
        long status = read_integer(reader, node_item(statuses, i), key, 0, EXIT_STATUSES - 1, 0);
        rules->special[status] = meaning;
    }
}

static void read_expected_abort(Reader *reader, ExitRules *rules, const Node *node)
{
    long code = 0;
    if (!node || !read_scalar(reader, node, "abort"))
        return;
    rules->abort = g_str_equal(node->text, "any") ? ABORT_WITH_ANY : ABORT_WITH_CODE;
    if (rules->abort == ABORT_WITH_CODE &&
        !scalar_parse_integer(node->text, G_MININT, G_MAXINT, &code))
        reader_fail(reader, node->position, "abort must be a whole number or any, not '%s'",
                    node->text);
    rules->abort_code = (int)code;
}

static ExitRules read_exit_rules(Reader *reader, const Node *expect)
{
    const Node *status = node_get(expect, "exit"), *code = node_get(expect, "abort");
    int expected = code && !status ? EXIT_NEVER : read_expected_exit(reader, status);
    ExitRules rules =
        expected == EXIT_ANY_OR_CRASH ? (ExitRules){ expected } : exit_rules_usual(expected);
    read_special_exits(reader, &rules, expect, "error_exit", EXIT_ERRS);
    read_special_exits(reader, &rules, expect, "skip_exit", EXIT_SKIPS);
    rules.abort_may_skip = node_get(expect, "skip_exit") != NULL;
    read_expected_abort(reader, &rules, code);
    return rules;
}

static Polarity read_polarity(Reader *reader, const Node *expect)
{
    const char *word =
        read_choice(reader, expect, "fails", WORDS("true", "false", "on", "off", "or-crashes"));
    if (!g_strcmp0(word, "or-crashes"))
        return MUST_FAIL_OR_CRASH;
    return read_switch(reader, expect, "fails", false) ? MUST_FAIL : MUST_PASS;
}

/* `expect` and `metrics`, after links_read. */
static void read_expectations(Reader *reader, Case *test, const Node *map)
{
    const char *const *proofs = WORDS(PROOF_NAMES);
    const Node *expect =
        read_fields(reader, node_get(map, "expect"), "expect",
                    WORDS("exit", "output", "no_output", "proofs", "skip_exit", "error_exit",
                          "skip_output", "fails", "abort", "findings", "files", "unused_device"));
    test->exits = read_exit_rules(reader, expect);
    test->allows_findings =
        !g_strcmp0(read_choice(reader, expect, "findings", WORDS("fail", "allow")), "allow");
    test->allows_unused_device =
        !g_strcmp0(read_choice(reader, expect, "unused_device", WORDS("fail", "allow")), "allow");
    test->polarity = read_polarity(reader, expect);
    test->skip_output = read_patterns(reader, expect, "skip_output");
    test->output = read_patterns(reader, expect, "output");
    test->no_output = read_patterns(reader, expect, "no_output");
    test->expected_files = expected_files_read(reader, test, node_get(expect, "files"));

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
                        read_metric(reader, test, node_key(metrics, i), node_item(metrics, i)));
}

static void read_run_settings(Reader *reader, Case *test, const Node *map)
{
    test->disabled = read_text(reader, map, "disabled");
    if (test->disabled && g_strv_contains(WORDS("false", "off", "no"), test->disabled))
        reader_fail(reader, node_get(map, "disabled")->position,
                    "'disabled' holds the reason; leave the key out to run the case");
    test->locks = read_texts(reader, node_get(map, "locks"), "locks");
    test->setup = read_steps(reader, map, "setup");
    test->teardown = read_steps(reader, map, "teardown");
    test->files = arena_array(reader->arena);
    const Node *files = read_as_list(reader, node_get(map, "files"));
    for (guint i = 0; i < node_length(files); i++)
        g_ptr_array_add(test->files, read_file(reader, node_item(files, i)));
    test->results = arena_array(reader->arena);
    const Node *sources = read_as_list(reader, node_get(map, "results"));
    for (guint i = 0; i < node_length(sources); i++)
        g_ptr_array_add(test->results, read_result_source(reader, node_item(sources, i)));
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
    links_check_references(reader, test, references);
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
    if (!test->observe && test->mpi_checks == MPI_CHECKS_STRICT)
        reader_fail(reader, node_get(map, "mpi_checks")->position,
                    "%s has 'mpi_checks: strict', which 'observe: off' rules out", owner);
}

static Case *read_case(Reader *reader, const Node *name, const Node *node, const Case *defaults)
{
    const Node *map = read_fields(reader, node, "a case", case_keys);
    Case *test = arena_new0(reader->arena, Case);
    const char *shared_name = read_text(reader, map, "variant_of");
    test->key = name->text;
    test->name = shared_name ? shared_name : test->key;
    test->encoded_name = name_encode(reader->arena, test->name);
    test->position = name->position;
    test->part_of = read_text(reader, map, "part_of");
    test->harness = read_harness(reader, map);
    read_over(reader, test, node_get(map, "over"));
    test->tags = read_tags(reader, node_get(map, "tags"));
    test->where = read_condition(reader, node_get(map, "where"), "where");
    const Node *build = read_scalar(reader, node_get(map, "build"), "build");
    test->build = build ? builds_find(reader, build) : NULL;
    read_program(reader, test, map);
    test->cwd = read_template(reader, node_get(map, "cwd"), "cwd", PLACE_CELL);
    test->env = read_env(reader, map, PLACE_CELL);
    test->launches_itself = read_choice(reader, map, "launch", WORDS("self")) != NULL;
    test->observe = read_switch(reader, map, "observe", defaults->observe);
    test->gpu_dumps = read_switch(reader, map, "gpu_dumps", defaults->gpu_dumps);
    test->mpi_checks = read_mpi_checks(reader, node_get(map, "mpi_checks"));
    test->alone = read_switch(reader, map, "alone", false);
    test->cores = (int)read_integer(reader, node_get(map, "cores"), "cores", 1, LIMIT_RANKS, 1);
    test->gpus = read_gpus(reader, node_get(map, "gpus"));
    test->timeout = read_duration(reader, map, "timeout", default_timeout);
    test->stall = read_duration(reader, map, "stall", 0);
    read_run_settings(reader, test, map);
    case_process_read(reader, test, map);
    links_read(reader, test, map);
    read_expectations(reader, test, map);
    if (!reader->error)
        check_case(reader, test, map);
    return test;
}

void cases_read(Reader *reader, const Node *root)
{
    const Node *cases = node_get(root, "cases");
    const Case defaults = { .observe = read_switch(reader, root, "observe", true),
                            .gpu_dumps = read_switch(reader, root, "gpu_dumps", true) };
    if (node_length(cases) == 0)
        reader_fail(reader, cases ? cases->position : root->position, "the suite has no 'cases'");
    for (guint i = 0; i < node_length(cases) && !reader->error; i++)
        g_ptr_array_add(reader->suite->cases,
                        read_case(reader, node_key(cases, i), node_item(cases, i), &defaults));
    if (reader->suite->mpi_checks == MPI_CHECKS_STRICT && suite_observes_nothing(reader->suite))
        reader_fail(reader, node_get(root, "mpi_checks")->position,
                    "'mpi_checks: strict' has no effect, since every case has 'observe: off'");
    if (!reader->error)
        links_resolve(reader);
}
