#include "runner/commands/bisect/commit_runs.h"

#include "base/files.h"
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "results/output_folder.h"
#include "runner/commands/bisect/suite_files.h"
#include "runner/process/own_command.h"

#include <string.h>
#include <unistd.h>

enum { MOST_LOG_BYTES = 600 };

struct CommitRuns {
    CommitRunsRequest request;
    WorkTree *tree;
    SuiteFiles *files;
    char *suite_dir; /* in the work tree */
    char *cells_file;
    unsigned count;

    char *commit;                    /* that is checked out */
    char *own_suite;                 /* its file, unless the recorded suite serves */
    char *cache;                     /* of the builds */
    bool has_built;                  /* in that cache */
    GHashTable *true_build_failures; /* signatures that a build from nothing gave too */
};

typedef struct {
    unsigned repeats;
    bool until_failure;
} Repeats;

static char *name_cache(const CommitRuns *runs)
{
    return g_strdup_printf("%s/cache-%u", runs->tree->folder, runs->count);
}

CommitRuns *commit_runs_new(WorkTree *tree, const CommitRunsRequest *request, GError **error)
{
    const Origin *origin = request->origin;
    CommitRuns *runs = g_new(CommitRuns, 1);
    *runs =
        (CommitRuns){ *request, tree,
                      .suite_dir = g_strconcat(tree->top, origin->dir + strlen(tree->source), NULL),
                      .cells_file = g_build_filename(tree->folder, "cells.txt", NULL),
                      .true_build_failures =
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    runs->cache = name_cache(runs);
    g_autofree char *path = g_build_filename(request->dir, SUITE_FILE, NULL);
    g_autofree char *suite = NULL;
    if (g_file_get_contents(path, &suite, NULL, error) &&
        g_file_set_contents(runs->cells_file, request->recorded->result->id, -1, error)) {
        g_autofree char *name = origin->file ? g_path_get_basename(origin->file) : NULL;
        g_autofree char *text = g_strconcat(suite, "\n", name, NULL);
        runs->files = suite_files_new(tree, origin->dir, text, error);
    }
    if (!runs->files)
        g_clear_pointer(&runs, commit_runs_free);
    return runs;
}

void commit_runs_free(CommitRuns *runs)
{
    g_clear_pointer(&runs->files, suite_files_free);
    g_hash_table_unref(runs->true_build_failures);
    char *texts[] = { runs->suite_dir, runs->cells_file, runs->commit, runs->own_suite,
                      runs->cache };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(runs);
}

static bool check_out(CommitRuns *runs, const char *commit, bool afresh, GError **error)
{
    if (!afresh && !g_strcmp0(commit, runs->commit))
        return true;
    g_clear_pointer(&runs->commit, g_free);
    g_clear_pointer(&runs->own_suite, g_free);
    suite_files_remove(runs->files);
    if (!work_tree_check_out(runs->tree, commit, afresh, error))
        return false;
    if (runs->request.uses_own_suites) {
        g_autofree char *name = g_path_get_basename(runs->request.origin->file);
        g_autofree char *path = g_build_filename(runs->suite_dir, name, NULL);
        runs->own_suite = access(path, R_OK) == 0 ? g_steal_pointer(&path) : NULL;
    }
    runs->commit = g_strdup(commit);
    return true;
}

/* One run */

static GStrv spell_command(const CommitRuns *runs, Repeats repeats, const char *out)
{
    const CommitRunsRequest *request = &runs->request;
    GPtrArray *words = g_ptr_array_new();
    strv_add(words, "rankgrid", "run", "--core-budget=0", runs->own_suite, NULL);
    own_command_add_option(words, "--like", runs->own_suite ? NULL : request->dir);
    own_command_add_option(words, "--suite-dir", runs->own_suite ? NULL : runs->suite_dir);
    own_command_add_option(words, "--site", request->site);
    own_command_add_option(words, "--mpi-checks",
                           json_get_text(request->recorded->header, "mpi_checks"));
    own_command_add_option(words, "--cells", runs->cells_file);
    own_command_add_option(words, "--out", out);
    /* So that `discover` makes no build for other values. */
    const char *values = strchr(request->recorded->result->id, ':');
    g_auto(GStrv) patterns = g_strsplit(values ? values + 1 : "", ",", -1);
    for (char **pattern = patterns; *pattern; pattern++)
        own_command_add_option(words, "--match",
                               g_str_has_prefix(*pattern, "ranks=") ? NULL : *pattern);
    g_ptr_array_add(words, g_strdup_printf("--repeat=%u", repeats.repeats));
    strv_add(words, repeats.until_failure ? "--fail-fast" : NULL, NULL);
    strv_add(words, request->slurm ? "--slurm" : NULL, NULL);
    return strv_from_array(words);
}

static CellResult *stand_in(const CommitRuns *runs, Verdict verdict, const char *message)
{
    g_autoptr(Json) planned = json_pack("{ss}", "id", runs->request.recorded->result->id);
    CellResult *result = cell_result_new(planned);
    cell_result_set_verdict(result, verdict, CAUSE_NONE, message);
    return result;
}

/* NULL if the run does not have the cell. A build that failed is mended once the cell gets past it,
 * however that ends; the cell of a `discover` case then gives way to its tests. */
static CellResult *read_result(const CommitRuns *runs, const char *out)
{
    const CellResult *sought = runs->request.recorded->result;
    g_autoptr(Results) results = results_load(out, NULL);
    CellResult *own = NULL;
    bool ran = false;
    for (guint i = 0; results && i < results->entries->len; i++) {
        g_autoptr(CellResult) result = results_cell(results, results->entries->pdata[i]);
        bool is_own = g_str_equal(result->id, sought->id);
        ran |= result->attempts > 0 && (is_own || !g_strcmp0(result->part_of, sought->case_name));
        if (is_own && !own)
            own = g_steal_pointer(&result);
    }
    if (sought->cause != CAUSE_BUILD || !ran)
        return own;
    cell_result_free(own);
    return stand_in(runs, VERDICT_PASS, NULL);
}

static CellResult *run_once(CommitRuns *runs, Repeats repeats, GError **error)
{
    const char *kept = runs->request.out;
    g_autofree char *out = g_strdup_printf("%s/%u-%.*s", kept ? kept : runs->tree->folder,
                                           ++runs->count, COMMIT_DIGITS, runs->commit);
    g_autofree char *log = g_strconcat(out, ".log", NULL);
    if (!suite_files_add(runs->files, !runs->own_suite, error))
        return NULL;
    const Git *git = runs->tree->git;
    g_auto(GStrv) argv = spell_command(runs, repeats, out);
    g_auto(GStrv) env = suite_files_environment(runs->files, git->session->environment);
    env = g_environ_setenv(env, "RANKGRID_CACHE_DIR", runs->cache, TRUE);
    int status =
        own_command_run(&(OwnCommand){ argv, log, env, runs->tree->top }, git->interrupts, error);
    if (status < 0)
        return NULL;
    CellResult *result =
        status != STATUS_USAGE && status < STATUS_SIGNAL_BASE ? read_result(runs, out) : NULL;
    if (!kept)
        remove_tree(out);
    if (result)
        return result;
    if (runs->own_suite) {
        g_clear_pointer(&runs->own_suite, g_free);
        return run_once(runs, repeats, error);
    }
    g_autofree char *said = g_strchomp(files_excerpt(log, MOST_LOG_BYTES));
    if (status == STATUS_USAGE)
        return stand_in(runs, VERDICT_ERROR, said);
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "the cell could not be run:\n%s", said);
    return NULL;
}

/* Builds that fail */

/* What another commit left may be to blame, such as a list of headers that are not there now. */
static bool may_be_stale(const CommitRuns *runs, const CellResult *result)
{
    const char *signature = text_or_empty(result->signature);
    return result->cause == CAUSE_BUILD && runs->has_built &&
           !g_hash_table_contains(runs->true_build_failures, signature);
}

/* The old builds are kept for the next commit, unless the new ones get further. */
static CellResult *run_afresh(CommitRuns *runs, const char *commit, Repeats repeats, GError **error)
{
    g_message("  it does not build; trying again in an empty folder");
    g_autofree char *other = runs->cache;
    runs->cache = name_cache(runs);
    CellResult *result =
        check_out(runs, commit, true, error) ? run_once(runs, repeats, error) : NULL;
    if (result && result->cause == CAUSE_BUILD) {
        char *fresh = runs->cache;
        runs->cache = other;
        other = fresh;
    }
    remove_tree(other);
    return result;
}

CellResult *commit_runs_run(CommitRuns *runs, const char *commit, unsigned repeats,
                            bool until_failure, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!check_out(runs, commit, false, &failure))
        return stand_in(runs, VERDICT_ERROR, failure->message);
    Repeats how = { repeats, until_failure };
    CellResult *result = run_once(runs, how, error);
    if (result && may_be_stale(runs, result)) {
        cell_result_free(result);
        result = run_afresh(runs, commit, how, error);
    }
    if (result && result->cause == CAUSE_BUILD)
        g_hash_table_add(runs->true_build_failures, g_strdup(text_or_empty(result->signature)));
    runs->has_built = true;
    return result;
}
