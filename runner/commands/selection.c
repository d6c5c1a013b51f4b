#include "runner/commands/selection.h"

#include "base/files.h"
#include "base/text.h"
#include "results/output_folder.h"
#include "results/results.h"
#include "results/verdict.h"
#include "runner/commands/suggestions.h"
#include "runner/hosts/hosts.h"
#include "runner/process/subprocess.h"
#include "runner/run/masked_suite.h"
#include "runner/stacks/containers/image_check.h"

#include <sys/stat.h>

#define UNDISCOVERED_FILE BUILDS_FOLDER "/suite.undiscovered.yaml"

void selection_init(Selection *selection)
{
    *selection = (Selection){
        .suite_options = {
            { "reference", 0, 0, G_OPTION_ARG_NONE, &selection->reference, "Take the built-in reference suite", NULL },
            { "site", 0, 0, G_OPTION_ARG_FILENAME, &selection->site, "Lay this machine's own stacks over the suite", "FILE" },
            { "refresh", 0, 0, G_OPTION_ARG_NONE, &selection->refresh, "Hash image files again; all else is probed on every run", NULL },
            { "like", 0, 0, G_OPTION_ARG_FILENAME, &selection->like, "Take the suite that this earlier run recorded", "DIR" },
            { "suite-dir", 0, 0, G_OPTION_ARG_FILENAME, &selection->suite_dir, "Where that suite's files lie here (default: search)", "DIR" },
        },
        .cell_options = {
            { "match", 'k', 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->patterns, "Take the cells whose id holds this text, or matches this glob", "PATTERN" },
            { "only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->only, "Take only the cells for which this holds", "EXPR" },
            { "cells", 0, 0, G_OPTION_ARG_FILENAME, &selection->cells_file, "Take the cells whose ids this file lists", "FILE" },
            { "failed-in", 0, 0, G_OPTION_ARG_FILENAME, &selection->failed_in, "Take the cells that were red in this run", "DIR" },
            { "cover", 0, 0, G_OPTION_ARG_FILENAME, &selection->cover, "Take few cells that hold every combination of N values", "N" },
            { "seed", 0, 0, G_OPTION_ARG_FILENAME, &selection->seed, "Vary the cells of --cover", "SEED" },
            { "shard", 0, 0, G_OPTION_ARG_FILENAME, &selection->shard, "Take part I of N", "I/N" },
            { "times", 0, 0, G_OPTION_ARG_FILENAME, &selection->times, "Balance the shards by this run's times", "DIR" },
        },
        .builtin = "reference.yaml",
        .only_conditions = g_ptr_array_new(),
        .narrowing = g_ptr_array_new(),
        .required = g_ptr_array_new(),
    };
}

void selection_clear(Selection *selection)
{
    hosts_leave(selection->context);
    g_clear_pointer(&selection->session, session_free);
    g_clear_pointer(&selection->suite, suite_free);
    g_ptr_array_unref(selection->only_conditions);
    g_ptr_array_unref(selection->narrowing);
    g_ptr_array_unref(selection->required);
    g_strfreev(selection->only);
    g_strfreev(selection->patterns);
    g_strfreev(selection->require);
    g_clear_pointer(&selection->cells, g_ptr_array_unref);
    agent_option_clear(&selection->agent);
    sharding_clear(&selection->sharding);
    discover_clear(&selection->discovery);
    origin_clear(&selection->origin);
    json_decref(selection->recorded);
    json_decref(selection->covering);
    char *texts[] = { selection->site,       selection->like,        selection->suite_dir,
                      selection->cells_file, selection->failed_in,   selection->shard,
                      selection->times,      selection->cover,       selection->seed,
                      selection->path,       selection->undiscovered };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

static bool choose_recorded(Selection *selection, GError **error)
{
    g_autoptr(Results) earlier = results_load(selection->like, error);
    if (!earlier)
        return false;
    if (selection->suite_dir && !g_file_test(selection->suite_dir, G_FILE_TEST_IS_DIR))
        return fail_at(error, (Position){ "--suite-dir" }, "there is no folder '%s'",
                       selection->suite_dir);
    selection->recorded = json_deep_copy(results_header(earlier));
    if (selection->mpi_checks == MPI_CHECKS_UNSET)
        selection->mpi_checks = mpi_checks_parse(json_get_text(selection->recorded, "mpi_checks"));
    selection->origin =
        origin_find(selection->session, selection->recorded, selection->like, selection->suite_dir);
    /* The recorded suite lacks its secrets, so its own file serves better where there is one. */
    bool masked = json_is_true(json_object_get(selection->recorded, "suite_masked"));
    if (masked && selection->origin.file)
        selection->path = g_strdup(selection->origin.file);
    else if (!selection->keeps_tests)
        selection->path = files_resolve(selection->like, UNDISCOVERED_FILE);
    if (!selection->path)
        selection->path = g_build_filename(selection->like, SUITE_FILE, NULL);
    return true;
}

static void restore_recorded(const Selection *selection, Suite *suite)
{
    suite->dir = selection->origin.dir;
    suite->name = json_get_text(selection->recorded, "suite");
}

static bool choose_file(Selection *selection, const char *path, GError **error)
{
    struct stat status;
    if (selection->like)
        return path || selection->reference ? fail_at(error, (Position){ "--like" },
                                                      "it cannot be given together with a suite")
                                            : choose_recorded(selection, error);
    if (selection->suite_dir)
        return fail_at(error, (Position){ "--suite-dir" }, "it needs --like");
    if (path && selection->reference)
        return fail_at(error, (Position){ "--reference" },
                       "it cannot be given together with a suite");
    selection->is_reference = selection->reference || (!path && lstat(DEFAULT_SUITE, &status) != 0);
    if (selection->is_reference && !selection->reference && lstat("rankgrid.yml", &status) == 0)
        return fail_at(error, (Position){ "rankgrid.yml" },
                       "the default suite is " DEFAULT_SUITE
                       "; rename this file, or name it in the command");
    if (path && !suite_check_builtin(selection->session->data_dir, path,
                                     (Position){ "command line" }, error))
        return false;
    g_autofree char *builtin = path ? suite_builtin_path(selection->session->data_dir, path) : NULL;
    if (selection->is_reference)
        selection->path =
            g_build_filename(selection->session->data_dir, "cases", selection->builtin, NULL);
    else if (builtin)
        selection->path = g_steal_pointer(&builtin);
    else if (path && g_file_test(path, G_FILE_TEST_IS_DIR))
        selection->path = g_build_filename(path, DEFAULT_SUITE, NULL);
    else
        selection->path = g_strdup(path ? path : DEFAULT_SUITE);
    return true;
}

/* Takes the suggestion, which may be NULL. Returns false. */
static bool add_suggestion(GError **error, char *suggestion)
{
    g_autofree char *taken = suggestion;
    g_autofree char *message =
        taken ? g_strconcat((*error)->message, "\nrankgrid: ", taken, NULL) : NULL;
    if (message)
        text_set(&(*error)->message, message);
    return false;
}

static bool parse_conditions(Suite *suite, char **texts, const char *flag, GPtrArray *conditions,
                             GPtrArray *all, GError **error)
{
    for (; texts && *texts; texts++) {
        const Expr *condition = suite_parse_condition(suite, *texts, flag, error);
        if (!condition)
            return add_suggestion(error, g_str_equal(flag, "--only") ? suggest_for_condition(*texts)
                                                                     : NULL);
        g_ptr_array_add(conditions, (Expr *)condition);
        g_ptr_array_add(all, (Expr *)condition);
    }
    return true;
}

/* What the file with the discovered tests does not say. */
static void take_over(Suite *suite, const Suite *undiscovered)
{
    suite->dir = arena_strdup(suite->arena, undiscovered->dir);
    for (guint i = 0; i < suite->axes->len; i++) {
        Axis *axis = suite->axes->pdata[i];
        const Axis *before = suite_axis(undiscovered, axis->name);
        axis->discovered = before && before->discovered;
    }
}

static bool find_agent(Selection *selection, GError **error)
{
    AgentOption *option = &selection->agent;
    g_ptr_array_set_size(selection->narrowing, 0);
    for (guint i = 0; i < selection->only_conditions->len; i++)
        g_ptr_array_add(selection->narrowing, selection->only_conditions->pdata[i]);
    if (!option->name)
        return true;
    option->agent = ci_agent_find(selection->suite, option->name, (Position){ "--agent" }, error);
    if (option->agent)
        g_ptr_array_add(selection->narrowing, (Expr *)option->agent->takes);
    return option->agent != NULL;
}

static bool load_suite(Selection *selection, const char *path, const char *site, GError **error)
{
    g_autoptr(Suite) undiscovered = g_steal_pointer(&selection->suite);
    SuiteSource source = { path,
                           site,
                           selection->session->data_dir,
                           stacks_discover,
                           selection->session,
                           undiscovered || selection->like };
    Suite *suite = selection->suite = suite_load(&source, error);
    selection->context = NULL;
    g_ptr_array_set_size(selection->only_conditions, 0);
    g_ptr_array_set_size(selection->required, 0);
    if (!suite)
        return false;
    masked_suite_note_secrets(suite->resolved);
    if (undiscovered)
        take_over(suite, undiscovered);
    if (selection->origin.has_no_file)
        suite->dir = selection->origin.dir;
    if (selection->like)
        restore_recorded(selection, suite);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    if (parse_conditions(suite, selection->only, "--only", selection->only_conditions, all,
                         error) &&
        parse_conditions(suite, selection->require, "--require", selection->required, all, error) &&
        find_agent(selection, error))
        selection->context = stacks_probe(selection->session, suite, all, error);
    if (selection->context)
        selection->context->mpi_checks = selection->mpi_checks;
    return selection->context != NULL;
}

/* Loaded again, the tests are cases like any other, for every command and for the record. */
static bool load_discovered(Selection *selection, GError **error)
{
    TestDiscovery *discovery = &selection->discovery;
    if (!discover_tests(selection->context, selection->narrowing, selection->patterns, discovery,
                        error))
        return false;
    if (discovery->failures->len > 0)
        selection->undiscovered = masked_suite_text(selection->suite);
    if (!load_suite(selection, discovery->suite_file, NULL, error)) {
        g_prefix_error(error, "%s: with the tests that were discovered: ", selection->path);
        return false;
    }
    selection->context->prebuilt = discovery->prebuilt;
    return true;
}

static bool load_with_tests(Selection *selection, GError **error)
{
    Session *session = selection->session;
    session->finished_probes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)subprocess_free);
    bool loaded = load_suite(selection, selection->path, selection->site, error) &&
                  (selection->builds_nothing || selection->submits ||
                   !discover_is_needed(selection->suite) || load_discovered(selection, error));
    g_clear_pointer(&session->finished_probes, g_hash_table_unref);
    return loaded;
}

bool selection_save_undiscovered(const Selection *selection, const char *out, GError **error)
{
    if (!selection->undiscovered)
        return true;
    g_autofree char *folder = g_build_filename(out, BUILDS_FOLDER, NULL);
    g_autofree char *path = g_build_filename(out, UNDISCOVERED_FILE, NULL);
    mkdir(folder, 0777);
    return g_file_set_contents(path, selection->undiscovered, -1, error);
}

int selection_load(Selection *selection, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!selection_check_options(selection, &error))
        return command_fail(STATUS_USAGE, error);
    if (!selection->session)
        selection->session = session_new(&error);
    if (!selection->session)
        return command_fail(STATUS_INCOMPLETE, error);
    if (selection->refresh)
        image_check_forget_digests(selection->session);
    if (!choose_file(selection, path, &error))
        return command_fail(STATUS_USAGE, error);
    bool loaded = load_with_tests(selection, &error);
    if (loaded && (selection->submits || hosts_join(selection->context, &error)))
        return STATUS_OK;
    if (!selection->suite && path && selection->takes_patterns)
        add_suggestion(&error, suggest_for_operand(path));
    bool mistaken = !loaded || g_error_matches(error, MATRIX_ERROR, MATRIX_ERROR_INVALID);
    return command_fail(mistaken ? STATUS_USAGE : STATUS_INCOMPLETE, error);
}

char *selection_describe(const Selection *selection)
{
    if (selection->origin.has_no_file)
        return text_one_line(selection->suite->name);
    g_autofree char *text =
        selection->is_reference
            ? g_strdup("the built-in reference suite")
            : g_strdup_printf("suite %s from %s", selection->suite->name, selection->path);
    return text_one_line(text);
}
