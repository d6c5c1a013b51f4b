#include "matrix/node_yaml.h"
#include "matrix/scalar.h"
#include "matrix/suite_limits.h"
#include "reports/files.h"
#include "reports/text.h"
#include "runner/commands/selection.h"
#include "runner/evidence/cores.h"
#include "runner/output_folder.h"
#include "runner/run/execution.h"
#include "runner/run/provenance.h"
#include "runner/run/resume.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_JOBS = 65536 };
static const guint64 default_core_file_budget = G_GUINT64_CONSTANT(2) << 30;

typedef struct {
    Selection selection;
    char *out;
    char *jobs;
    char *core_budget;
    char **label_texts;
    gboolean resume;

    Json *labels;
    guint64 core_file_budget;
    CorePool *cores;
    GPtrArray *tickets;
    GHashTable *matched; /* the --require conditions that some cell meets */
    Journal *journal;
} RunCommand;

static void run_command_clear(RunCommand *run)
{
    g_clear_pointer(&run->tickets, g_ptr_array_unref);
    g_clear_pointer(&run->matched, g_hash_table_unref);
    g_clear_pointer(&run->cores, core_pool_free);
    selection_clear(&run->selection);
    /* Only now are the last processes gone, and the folder free for another run. */
    g_clear_pointer(&run->journal, journal_free);
    json_decref(run->labels);
    g_strfreev(run->label_texts);
    g_free(run->core_budget);
    g_free(run->jobs);
    g_free(run->out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunCommand, run_command_clear)

static char **parse_line(RunCommand *run, char **argv)
{
    const GOptionEntry options[] = {
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &run->out, "Write here (default: rankgrid-out)",
          "DIR" },
        { "jobs", 'j', 0, G_OPTION_ARG_FILENAME, &run->jobs,
          "Fill this many cores (default: all that it was given)", "N" },
        { "require", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->selection.require,
          "Fail if no cell matches, or one that matches is unavailable", "EXPR" },
        { "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->label_texts, "Mark the results",
          "KEY=VALUE" },
        { "resume", 0, 0, G_OPTION_ARG_NONE, &run->resume,
          "Run only what the run in DIR did not finish", NULL },
        { "core-budget", 0, 0, G_OPTION_ARG_FILENAME, &run->core_budget,
          "Keep core files up to this size in all (default: 2GiB)", "SIZE" },
        { NULL },
    };
    const GOptionEntry *const lists[] = { run->selection.suite_options, run->selection.only_option,
                                          options, NULL };
    return command_parse_line(
        argv,
        &(Syntax){ "[SUITE]", "Runs a suite, and writes junit.xml and results.json.",
                   "rankgrid run --only 'ranks <= 2' --require 'mpi == \"mpich\"'", lists, 0, 1 });
}

static bool read_labels(RunCommand *run, GError **error)
{
    run->labels = json_object();
    for (char **text = run->label_texts; text && *text; text++) {
        g_auto(GStrv) parts = g_strsplit(*text, "=", 2);
        if (!parts[0] || !parts[1] || !*parts[0] || !g_utf8_validate(*text, -1, NULL))
            return fail_at(error, (Position){ "--label" },
                           "expected KEY=VALUE in UTF-8, found '%s'", *text);
        if (json_object_get(run->labels, parts[0]))
            return fail_at(error, (Position){ "--label" }, "'%s' is given twice", parts[0]);
        json_object_set_new(run->labels, parts[0], json_string(parts[1]));
    }
    return true;
}

static bool read_options(RunCommand *run, long *jobs, GError **error)
{
    run->out = run->out ? run->out : g_strdup("rankgrid-out");
    run->core_file_budget = default_core_file_budget;
    if (!*run->out)
        return fail_at(error, (Position){ "--out" }, "the folder's name is empty");
    if (run->jobs && !scalar_parse_integer(run->jobs, 1, MOST_JOBS, jobs))
        return fail_at(error, (Position){ "-j" },
                       "expected a number of cores from 1 to %d, found '%s'", MOST_JOBS, run->jobs);
    if (run->core_budget && g_str_equal(run->core_budget, "0"))
        run->core_file_budget = 0;
    else if (run->core_budget && !scalar_parse_bytes(run->core_budget, &run->core_file_budget))
        return fail_at(error, (Position){ "--core-budget" },
                       "expected 0 or a size such as 500MiB, found '%s'", run->core_budget);
    return read_labels(run, error);
}

static void ticket_free(void *data)
{
    Ticket *ticket = data;
    cell_free(ticket->planned.cell);
    ruling_clear(&ticket->planned.ruling);
    g_free(ticket);
}

static bool issue_ticket(const Planned *planned, void *context, GError **error)
{
    RunCommand *run = context;
    Ticket *ticket = g_new0(Ticket, 1);
    ticket->planned = *planned;
    ticket->planned.cell = cell_copy(planned->cell);
    ticket->planned.ruling.reason = g_strdup(planned->ruling.reason);
    g_ptr_array_add(run->tickets, ticket);
    Scope scope = cell_scope(planned->cell);
    for (guint i = 0; i < run->selection.required->len; i++) {
        g_autoptr(GError) failure = NULL;
        bool holds = false;
        if (expr_test(run->selection.required->pdata[i], &scope, &holds, &failure) && holds) {
            ticket->required = true;
            g_hash_table_add(run->matched, run->selection.required->pdata[i]);
        } else if (failure && failure->code == MATRIX_ERROR_INVALID) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

static bool plan(RunCommand *run, long jobs, GError **error)
{
    const Selection *selection = &run->selection;
    run->cores = core_pool_new(selection->session->topology,
                               &(CorePoolOptions){ (unsigned)jobs, sched_getcpu() });
    run->tickets = g_ptr_array_new_with_free_func(ticket_free);
    run->matched = g_hash_table_new(NULL, NULL);
    return plan_walk(selection->stacks, selection->only_conditions, LIMIT_CELLS_RUN,
                     core_pool_largest_share(run->cores), issue_ticket, run, error);
}

static bool begin_afresh(const RunCommand *run, Json *header, GError **error)
{
    if (!output_folder_clear(run->out, run->journal, error))
        return false;
    journal_add(run->journal, "run", header);
    g_autofree char *resolved = node_emit(run->selection.suite->resolved);
    g_autofree char *path = g_build_filename(run->out, SUITE_FILE, NULL);
    return journal_flush(run->journal, error) && g_file_set_contents(path, resolved, -1, error);
}

static bool carry_on(const RunCommand *run, const Json *header, GError **error)
{
    g_autoptr(Results) earlier = results_load(run->out, error);
    if (!earlier || !resume_filter(earlier, header, run->tickets, error) ||
        !journal_mend(run->journal, error))
        return false;
    g_autoptr(Json) resume = json_pack("{sO}", "started", json_object_get(header, "started"));
    journal_add(run->journal, "resume", resume);
    return true;
}

static bool begin_journal(RunCommand *run, GError **error)
{
    const Selection *selection = &run->selection;
    run->journal = output_folder_open(run->out, error);
    if (!run->journal)
        return false;
    g_autoptr(Json) header = provenance_describe(
        selection->stacks, selection->is_reference ? "." : selection->suite->dir, run->labels);
    if (!(run->resume && journal_is_in(run->out) ? carry_on(run, header, error)
                                                 : begin_afresh(run, header, error)))
        return false;
    for (guint i = 0; i < run->tickets->len; i++) {
        g_autoptr(Json) planned =
            plan_describe(((const Ticket *)run->tickets->pdata[i])->planned.cell);
        journal_add(run->journal, "plan", planned);
    }
    for (guint i = 0; i < selection->required->len; i++) {
        const Expr *condition = selection->required->pdata[i];
        g_autoptr(Json) problem =
            json_pack("{ss+}", "message", "no cell matches --require ", condition->source);
        if (!g_hash_table_contains(run->matched, condition))
            journal_add(run->journal, "problem", problem);
    }
    return journal_flush(run->journal, error);
}

static int execute(RunCommand *run, double began)
{
    g_autofree char *out_dir = realpath(run->out, NULL);
    Ledger ledger = { run->journal,
                      progress_new(stdout, style_detect(STDOUT_FILENO), run->tickets->len),
                      out_dir };
    g_autofree char *what = selection_describe(&run->selection);
    unsigned jobs = core_pool_jobs(run->cores);
    progress_say(ledger.progress, "rankgrid: %s, %u cell%s%s on %u core%s", what, run->tickets->len,
                 text_plural(run->tickets->len), run->resume ? " left" : "", jobs,
                 text_plural(jobs));
    int signal = execution_run(&(Execution){ run->selection.stacks, run->cores, run->tickets,
                                             &ledger, run->core_file_budget });
    progress_free(ledger.progress);

    g_autoptr(Json) end =
        json_pack("{so si so}", "seconds", record_seconds(clock_seconds() - began), "signal",
                  signal, "error", record_string(ledger.failure ? ledger.failure->message : NULL));
    journal_add(run->journal, "end", end);
    g_autoptr(GError) failure = ledger.failure;
    journal_flush(run->journal, failure ? NULL : &failure);
    int status = command_conclude(run->out);
    return failure  ? command_fail(STATUS_INCOMPLETE, failure)
           : signal ? STATUS_SIGNAL_BASE + signal
                    : status;
}

int command_run(char **argv)
{
    double began = clock_seconds();
    g_auto(RunCommand) run = { 0 };
    selection_init(&run.selection);
    g_auto(GStrv) operands = parse_line(&run, argv);
    g_autoptr(GError) error = NULL;
    long jobs = 0;
    if (!operands)
        return STATUS_USAGE;
    if (!read_options(&run, &jobs, &error))
        return command_fail(STATUS_USAGE, error);
    /* The results matter more than a reader of the console that has gone away. */
    signal(SIGPIPE, SIG_IGN);
    /* Before any keeper starts, since they pass the limit on. */
    core_limit_set(run.core_file_budget);
    int status = selection_load(&run.selection, operands[0]);
    if (status != STATUS_OK)
        return status;
    if (!plan(&run, jobs, &error))
        return command_fail(STATUS_USAGE, error);
    if (!begin_journal(&run, &error))
        return command_fail(output_folder_status(error), error);
    return execute(&run, began);
}
