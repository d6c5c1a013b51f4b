#include "runner/commands/run_suite.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/secret_files.h"
#include "base/text.h"
#include "matrix/yaml/limits.h"
#include "results/output_folder.h"
#include "runner/cell/launch_spec.h"
#include "runner/cell/steps.h"
#include "runner/commands/header.h"
#include "runner/commands/suggestions.h"
#include "runner/evidence/cores.h"
#include "runner/hosts/hosts.h"
#include "runner/run/batch/batch.h"
#include "runner/run/execution.h"
#include "runner/run/masked_suite.h"
#include "runner/run/provenance.h"
#include "runner/run/resume.h"
#include "runner/run/second_runs.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const RunRequest *request;
    Selection *selection;
    CorePool *cores;
    GPtrArray *cell_runs;
    GHashTable *matched; /* the --require conditions that some cell meets */
    Journal *journal;
    Json *header;
    Ordering *ordering;
    Batch *batch; /* if a scheduler runs the cells */
} SuiteRun;

static void suite_run_clear(SuiteRun *run)
{
    g_clear_pointer(&run->ordering, order_free);
    g_clear_pointer(&run->cell_runs, g_ptr_array_unref);
    g_clear_pointer(&run->matched, g_hash_table_unref);
    g_clear_pointer(&run->batch, batch_free);
    g_clear_pointer(&run->cores, core_pool_free);
    json_decref(run->header);
    hosts_leave(run->selection->context);
    g_clear_pointer(&run->selection->session, session_free);
    /* Only now are the last processes gone, and the folder free for another run. */
    g_clear_pointer(&run->journal, journal_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SuiteRun, suite_run_clear)

static bool add_cell_run(const CellRun *planned, void *data, GError **error)
{
    SuiteRun *run = data;
    CellRun *cell_run = cell_run_keep(planned);
    bool ours = planned->shard == run->selection->sharding.index;
    if (ours)
        g_ptr_array_add(run->cell_runs, cell_run);
    const CellHooks *hooks = run->request->hooks;
    cell_run->hooks = hooks && g_str_equal(cell_run->id, hooks->id) ? hooks : NULL;
    Scope scope = cell_scope(planned->cell);
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; i < run->selection->required->len && !failure; i++) {
        bool holds = false;
        if (expr_test(run->selection->required->pdata[i], &scope, &holds, &failure) && holds) {
            cell_run->required = true;
            g_hash_table_add(run->matched, run->selection->required->pdata[i]);
        } else if (failure && failure->code != MATRIX_ERROR_INVALID) {
            g_clear_error(&failure);
        }
    }
    if (!ours)
        cell_run_free(cell_run);
    if (failure)
        g_propagate_error(error, g_error_copy(failure));
    return !failure;
}

static bool reach_scheduler(SuiteRun *run, GError **error)
{
    const Selection *selection = run->selection;
    BatchRequest request = { .scheduler = run->request->scheduler,
                             .context = selection->context,
                             .only = selection->narrowing,
                             .required = selection->required,
                             .chooses_by_facts = selection->cover != NULL,
                             .command = run->request->inner_command,
                             .retries = run->request->repetition.retries };
    if (!request.command)
        return schedulers_check_suite(selection->suite, error);
    run->batch = batch_new(&request, error);
    return run->batch != NULL;
}

static bool is_planned_on_node(const SuiteRun *run)
{
    return run->batch && batch_plans_on_node(run->batch);
}

static bool plan(SuiteRun *run, GError **error)
{
    run->cores = core_pool_new(run->selection->session->topology,
                               &(CorePoolOptions){ run->request->jobs, sched_getcpu() });
    run->cell_runs = g_ptr_array_new_with_free_func((GDestroyNotify)cell_run_free);
    run->matched = g_hash_table_new(NULL, NULL);
    PlanRequest request = { .limit = LIMIT_CELLS_RUN,
                            .largest_share = core_pool_largest_share(run->cores),
                            .audits_gates = run->request->audits_gates };
    /* Named cells may have values that only the nodes know. */
    bool leaves_choice =
        is_planned_on_node(run) && !run->selection->shard &&
        (run->selection->cells_file || run->selection->failed_in || run->selection->patterns);
    return (leaves_choice || selection_choose(run->selection, &request, error)) &&
           plan_walk(run->selection->context, &request, add_cell_run, run, error);
}

static bool put_in_order(SuiteRun *run, const Results *earlier, GError **error)
{
    run->ordering = order_new();
    for (guint i = 0; i < run->cell_runs->len; i++) {
        CellRun *cell_run = run->cell_runs->pdata[i];
        cell_run->is_ordered = order_add(run->ordering, cell_run->cell, cell_run);
    }
    return order_link(run->ordering, earlier, error);
}

static bool record_suite(const SuiteRun *run, GError **error)
{
    g_autofree char *resolved = masked_suite_text(run->selection->suite);
    g_autofree char *path = g_build_filename(run->request->out, SUITE_FILE, NULL);
    return journal_flush(run->journal, error) && g_file_set_contents(path, resolved, -1, error) &&
           selection_save_undiscovered(run->selection, run->request->out, error);
}

static bool begin_afresh(SuiteRun *run, Json *header, GError **error)
{
    if (!put_in_order(run, NULL, error) ||
        !output_folder_clear(run->request->out, run->journal, error))
        return false;
    g_autofree char *running = g_build_filename(run->request->out, RUNNING_FOLDER, NULL);
    if (!remove_tree(running))
        return files_fail(error, "remove", running);
    journal_add(run->journal, "run", header);
    return record_suite(run, error);
}

static bool carry_on(SuiteRun *run, const Json *header, GError **error)
{
    g_autoptr(Results) earlier = results_load(run->request->out, error);
    Resumption resumption = { run->selection->context, earlier, header, run->journal };
    if (earlier && run->request->failed_only)
        return resume_failed(&resumption, run->cell_runs, error) &&
               put_in_order(run, earlier, error) && record_suite(run, error);
    return earlier &&
           (run->batch ? resume_submitted(&resumption, error)
                       : resume_here(&resumption, run->cell_runs, error)) &&
           put_in_order(run, earlier, error);
}

static const char *checkout_of(const Selection *selection)
{
    return selection->is_reference ? "." : selection->suite->dir;
}

static Json *make_header(const SuiteRun *run)
{
    const Selection *selection = run->selection;
    const RunRequest *request = run->request;
    Json *header = provenance_describe(selection->context, checkout_of(selection), request->labels);
    json_object_set_new(header, "origin",
                        origin_describe(selection->session, &selection->origin, selection->path));
    g_autofree char *site = selection->site ? path_real_or_given(selection->site) : NULL;
    if (site)
        json_object_set_new(json_object_get(header, "origin"), "site", json_new_text(site));
    json_object_set_new(header, "selection", selection_record(selection));
    if (request->repetition.retries > 0)
        json_object_set_new(header, "retries", json_integer(request->repetition.retries));
    if (request->repetition.repeats > 1)
        json_object_set_new(header, "repeat", json_integer(request->repetition.repeats));
    json_object_set_new(header, "value_facts", header_value_facts(selection->suite));
    if (request->audits_gates) {
        json_object_set_new(header, "audit_gates", json_true());
        json_object_set_new(header, "rules",
                            header_count_rules(selection->suite, run->cell_runs, selection->cells));
    }
    return header;
}

static void add_planned(const SuiteRun *run, const Cell *cell, guint shard)
{
    g_autoptr(Json) planned = plan_describe(cell);
    bool ours = shard == run->selection->sharding.index;
    if (!ours)
        json_object_set_new(planned, "shard", json_integer(shard));
    journal_add(run->journal, ours ? "plan" : "elsewhere", planned);
}

/* A shard names the others' cells too, so that a merge can tell what is missing. */
static void add_plan(const SuiteRun *run)
{
    const Selection *selection = run->selection;
    if (selection->shard)
        for (guint i = 0; i < selection->cells->len; i++)
            add_planned(run, selection->cells->pdata[i], selection->sharding.of_cell[i]);
    else
        for (guint i = 0; i < run->cell_runs->len; i++)
            add_planned(run, ((const CellRun *)run->cell_runs->pdata[i])->cell, 0);
}

/* An agent names the cells that it leaves, so that a merge can tell which ran nowhere. */
static void add_agents_part(const SuiteRun *run)
{
    const AgentOption *agent = &run->selection->agent;
    for (guint i = 0; agent->others && i < agent->others->len; i++) {
        g_autoptr(Json) other = agent_option_describe(agent, agent->others->pdata[i]);
        journal_add(run->journal, "other_agent", other);
    }
    for (guint i = 0; agent->problems && i < agent->problems->len; i++) {
        g_autoptr(Json) problem =
            json_pack("{so}", "message", json_new_text(agent->problems->pdata[i]));
        if (!run->request->failed_only)
            journal_add(run->journal, "problem", problem);
    }
}

static bool has_cell_for_failure(const SuiteRun *run, guint failure)
{
    for (guint i = 0; i < run->cell_runs->len; i++)
        if (discover_stands_for(&run->selection->discovery, failure,
                                ((const CellRun *)run->cell_runs->pdata[i])->cell))
            return true;
    return false;
}

/* The cells that report them may not be selected, although the tests would have been. */
static void add_discovery_failures(const SuiteRun *run)
{
    const Selection *selection = run->selection;
    const GPtrArray *failures = selection->discovery.failures;
    bool narrowed = selection->narrowing->len > 0 || selection->patterns || selection->cover ||
                    selection->failed_in;
    for (guint i = 0; failures && narrowed && i < failures->len; i++) {
        g_autofree char *message = g_strconcat(
            run->request->failed_only ? RESUME_PASSING_PROBLEM : "", failures->pdata[i], NULL);
        g_autoptr(Json) problem = json_pack("{so}", "message", json_new_text(message));
        if (!has_cell_for_failure(run, i))
            journal_add(run->journal, "problem", problem);
    }
}

/* A shard of a few cells may well have none, and must not leave an older run for the merge. */
static bool selects_nothing(const SuiteRun *run)
{
    const Selection *selection = run->selection;
    if (is_planned_on_node(run))
        return selection_names_nothing(selection);
    const AgentOption *agent = &selection->agent;
    if (agent->others && (agent->others->len > 0 || agent->problems->len > 0))
        return false;
    return run->cell_runs->len == 0 && !(selection->shard && selection->cells->len > 0);
}

/* The earlier run that this one is made from, or NULL. */
static const char *source_of(const Selection *selection)
{
    return selection->failed_in ? selection->failed_in : selection->like;
}

static bool continues(const RunRequest *request)
{
    return request->resume || request->failed_only;
}

static bool check_replacement(const SuiteRun *run, GError **error)
{
    const Selection *selection = run->selection;
    const char *out = run->request->out;
    const GPtrArray *failures = selection->discovery.failures;
    g_autofree char *why = !selects_nothing(run)           ? NULL
                           : failures && failures->len > 0 ? g_strdup(failures->pdata[0])
                                                           : suggest_for_no_cells(selection);
    if (continues(run->request) || !journal_is_in(out)) {
        if (why)
            g_message("%s", why);
        return true;
    }
    const char *source = source_of(selection);
    if (source && path_is_within(source, out) && !path_is_same(source, out))
        return fail_at(error, (Position){ "--out" }, "%s lies in %s, and would be removed", source,
                       out);
    return !selects_nothing(run) ||
           fail_at(error, (Position){ "command line" },
                   "no cell is selected, so the run in %s is left as it is%s%s", out,
                   why ? "; " : "", text_or_empty(why));
}

/* To run a few of a run's cells again is not to ask for the loss of all its results. */
static bool move_source_aside(const SuiteRun *run, GError **error)
{
    const RunRequest *request = run->request;
    const char *source = source_of(run->selection);
    if (!request->out_is_default || continues(request) || !source ||
        !path_is_same(source, request->out))
        return true;
    g_autoptr(Journal) lock = output_folder_open(request->out, error);
    if (!lock || !batch_check_folder(run->selection->session, request->out, error))
        return false;
    g_autofree char *kept = NULL;
    for (unsigned number = 1; !kept || access(kept, F_OK) == 0; number++) {
        g_free(kept);
        kept = g_strdup_printf("%s.%u", request->out, number);
    }
    if (rename(request->out, kept) != 0)
        return files_fail(error, "move the earlier run to", kept);
    g_message("the earlier run is now in %s", kept);
    return true;
}

static bool begin_journal(SuiteRun *run, GError **error)
{
    if (!check_replacement(run, error) || !move_source_aside(run, error))
        return false;
    run->journal = output_folder_open(run->request->out, error);
    if (!run->journal ||
        !hosts_check_shared(run->selection->context, run->request->out, "the output folder", error))
        return false;
    Json *header = run->header = make_header(run);
    bool resumes = continues(run->request) && journal_is_in(run->request->out);
    if (!(resumes && run->batch) &&
        !batch_check_folder(run->selection->session, run->request->out, error))
        return false;
    if (!(resumes ? carry_on(run, header, error) : begin_afresh(run, header, error)))
        return false;
    if (is_planned_on_node(run))
        return journal_flush(run->journal, error);
    add_plan(run);
    add_agents_part(run);
    add_discovery_failures(run);
    for (guint i = 0; i < run->selection->required->len; i++) {
        const Expr *condition = run->selection->required->pdata[i];
        g_autoptr(Json) problem =
            json_pack("{ss+}", "message", "no cell matches --require ", condition->source);
        if (!g_hash_table_contains(run->matched, condition) && !run->request->failed_only)
            journal_add(run->journal, "problem", problem);
    }
    return journal_flush(run->journal, error);
}

static void announce(const SuiteRun *run, Progress *progress)
{
    g_autofree char *what = selection_describe(run->selection);
    g_autofree char *where = hosts_describe(run->selection->context, core_pool_jobs(run->cores));
    if (run->batch)
        progress_say(progress, "rankgrid: %s, through %s", what, run->request->scheduler->name);
    else
        progress_say(progress, "rankgrid: %s, %u cell%s%s on %s", what, run->cell_runs->len,
                     text_plural(run->cell_runs->len),
                     run->request->resume        ? " left"
                     : run->request->failed_only ? " again"
                                                 : "",
                     where);
}

static int run_cells(const SuiteRun *run, const Execution *execution)
{
    if (run->request->plan_for_cores) {
        batch_write_demands(execution, run->request->plan_for_cores);
        return 0;
    }
    return run->batch ? batch_run(run->batch, execution) : execution_run(execution);
}

static void judge_timings(const SuiteRun *run, GError **error)
{
    Style style = style_detect(STDOUT_FILENO);
    g_autofree char *text = baseline_option_judge(run->request->baseline, run->request->out,
                                                  run->journal, &style, error);
    fputs(text ? text : "", stdout);
}

static int status_of(const char *out)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_load(out, &error);
    return results ? tally_exit_status(&results->tally) : command_fail(STATUS_INCOMPLETE, error);
}

/* The folders that other cells, or tear-down steps, could still have needed. */
static void store_remaining_work(const char *out)
{
    g_autofree char *running = g_build_filename(out, RUNNING_FOLDER, NULL);
    if (rmdir(running) == 0 || errno == ENOENT)
        return;
    g_autoptr(Results) results = results_load(out, NULL);
    for (guint i = 0; results && i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        launch_spec_store_work(out, entry->id);
        second_runs_remove_files(out, entry->id);
    }
    rmdir(running);
}

/* Only at the end, since a cell may read the files of one that it needs. */
static void mask_kept_files(const char *out)
{
    static const char *const folders[] = { CELLS_FOLDER, BUILDS_FOLDER, BATCH_FOLDER };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *dir = g_build_filename(out, folders[i], NULL);
        secret_files_mask(dir, JOURNAL_FILE);
    }
}

static int execute(SuiteRun *run)
{
    const RunRequest *request = run->request;
    g_autofree char *out_dir = realpath(request->out, NULL);
    Recorder recorder = { .journal = run->journal,
                          .progress = request->quiet
                                          ? progress_new(stderr, (Style){ 0 }, run->cell_runs->len)
                                          : progress_new(stdout, style_detect(STDOUT_FILENO),
                                                         run->cell_runs->len),
                          .out_dir = out_dir,
                          .repetition = request->repetition,
                          .ordering = run->ordering,
                          .fails_fast = request->fails_fast };
    announce(run, recorder.progress);
    int signal =
        run_cells(run, &(Execution){ run->selection->context, run->cores, run->cell_runs, &recorder,
                                     request->core_file_budget, request->verbose });
    progress_free(recorder.progress);
    if (request->baseline && !signal && !recorder.failure)
        judge_timings(run, &recorder.failure);

    /* An abort leaves little time, and a resumed run looks for itself. */
    g_autoptr(Json) amend = signal
                                ? NULL
                                : provenance_check_again(run->selection->session,
                                                         checkout_of(run->selection), run->header);
    if (amend)
        journal_add(run->journal, "amend", amend);
    if (request->history && !recorder.failure)
        history_option_judge(request->history, request->out, run->journal, request->thresholds,
                             signal != 0, &recorder.failure);
    g_autoptr(Json) end = json_pack(
        "{so si so}", "seconds", json_new_seconds(clock_seconds() - request->began), "signal",
        signal, "error", json_new_text(recorder.failure ? recorder.failure->message : NULL));
    journal_add(run->journal, "end", end);
    g_autoptr(GError) failure = recorder.failure;
    journal_flush(run->journal, failure ? NULL : &failure);
    int status = request->plan_for_cores ? STATUS_OK
                 : request->quiet        ? status_of(request->out)
                                         : command_conclude(request->out, request->again);
    /* An abort leaves little time, so the reports come before the tear-down steps. */
    steps_await_detached();
    mask_kept_files(request->out);
    if (!request->hooks || !request->hooks->take_over)
        store_remaining_work(request->out);
    return failure  ? command_fail(STATUS_INCOMPLETE, failure)
           : signal ? STATUS_SIGNAL_BASE + signal
                    : status;
}

void run_suite_prepare(const RunRequest *request)
{
    /* The results matter more than a reader of the console that has gone away. */
    signal(SIGPIPE, SIG_IGN);
    core_limit_set(request->core_file_budget);
}

int run_suite(const RunRequest *request)
{
    g_auto(SuiteRun) run = { request, request->selection };
    g_autoptr(GError) error = NULL;
    if (!reach_scheduler(&run, &error))
        return command_fail(error->domain == MATRIX_ERROR ? STATUS_USAGE : STATUS_INCOMPLETE,
                            error);
    if (!plan(&run, &error))
        return command_fail(STATUS_USAGE, error);
    if (!begin_journal(&run, &error))
        return command_fail(output_folder_status(error), error);
    return execute(&run);
}
