#include "reports/explain/explain.h"
#include "base/strv.h"
#include "base/text.h"
#include "reports/explain/coverage.h"
#include "reports/page/page.h"
#include "runner/commands/explain/follow_up_cells.h"
#include "runner/commands/selection.h"
#include "runner/process/own_command.h"

enum { DEFAULT_BUDGET = 200, MOST_BUDGET = 1000 * 1000 };

typedef struct {
    Selection selection;
    gboolean json;
    gboolean no_run;
    gboolean slurm;
    char *budget_text;
    char *jobs_text;
    unsigned budget;
    unsigned jobs;
} ExplainCommand;

static void explain_command_clear(ExplainCommand *command)
{
    selection_clear(&command->selection);
    g_free(command->budget_text);
    g_free(command->jobs_text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExplainCommand, explain_command_clear)

static char **parse_line(ExplainCommand *command, char **argv)
{
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &command->json, "Print JSON", NULL },
        { "no-run", 0, 0, G_OPTION_ARG_NONE, &command->no_run,
          "Run nothing: use only the results that there are", NULL },
        { "budget", 0, 0, G_OPTION_ARG_FILENAME, &command->budget_text,
          "Run at most this many further cells (default: 200)", "N" },
        { "jobs", 'j', 0, G_OPTION_ARG_FILENAME, &command->jobs_text, "Fill this many cores", "N" },
        { "slurm", 0, 0, G_OPTION_ARG_NONE, &command->slurm, "Submit the further cells to Slurm",
          NULL },
        { "site", 0, 0, G_OPTION_ARG_FILENAME, &command->selection.site,
          "Lay this machine's own stacks over the suite", "FILE" },
        { "suite-dir", 0, 0, G_OPTION_ARG_FILENAME, &command->selection.suite_dir,
          "Where the suite's files lie here (default: search)", "DIR" },
        { NULL },
    };
    return command_parse_line(
        argv, &(Syntax){ "DIR",
                         "Finds the condition under which each failure of a run occurs. Where the "
                         "results leave doubt,\nit runs further cells of that run's suite.",
                         "rankgrid explain rankgrid-out",
                         (const GOptionEntry *const[]){ options, NULL }, 1, 1 });
}

static char **options_for_run(const ExplainCommand *command)
{
    GPtrArray *options = g_ptr_array_new();
    own_command_add_option(options, "--site", command->selection.site);
    own_command_add_option(options, "--suite-dir", command->selection.suite_dir);
    own_command_add_option(options, "--jobs", command->jobs_text);
    strv_add(options, command->slurm ? "--slurm" : NULL, NULL);
    return strv_from_array(options);
}

/* Follow-up cells keep to what the run's --only selected. */
static char **recorded_only(const Json *header)
{
    const Json *texts = json_object_get(json_object_get(header, "selection"), "only");
    GPtrArray *only = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(texts); i++)
        if (json_is_string(json_array_get(texts, i)))
            g_ptr_array_add(only, g_strdup(json_string_value(json_array_get(texts, i))));
    return strv_from_array(only);
}

static bool has_failures(const Trials *trials)
{
    for (guint i = 0; i < trials->all->len; i++) {
        const Trial *trial = trials->all->pdata[i];
        if (trial->signature && !trial->expected)
            return true;
    }
    return false;
}

/* Returns the exit status, having printed any error. */
static int prepare(ExplainCommand *command, FollowUpCells *follow_up)
{
    const Results *results = follow_up->original;
    if (results->runs->len > 1) {
        json_array_append_new(follow_up->notes,
                              json_string("these are merged runs, so nothing further is run; "
                                          "explain each in its own folder"));
        return STATUS_OK;
    }
    Selection *selection = &command->selection;
    selection->like = g_strdup(results->dir);
    selection->submits = selection->keeps_tests = follow_up->submits = command->slurm;
    selection->only = recorded_only(results_header(results));
    follow_up_cells_restore_variables(results_header(results));
    int status = selection_load(selection, NULL);
    if (status != STATUS_OK) {
        json_array_append_new(
            follow_up->notes,
            json_string("the suite cannot be loaded here, so nothing further is run"));
        return selection->site || selection->suite_dir ? status : STATUS_OK;
    }
    g_autoptr(CorePool) cores =
        core_pool_new(selection->session->topology, &(CorePoolOptions){ command->jobs });
    PlanRequest request = { .only = selection->only_conditions,
                            .largest_share = core_pool_largest_share(cores) };
    follow_up_cells_prepare(follow_up, selection->context, &request, options_for_run(command));
    return STATUS_OK;
}

/* `search` is NULL where nothing could be run. */
static void print(const ExplainCommand *command, const FollowUpCells *follow_up,
                  const Search *search, guint strength)
{
    g_autoptr(Json) explanation =
        search ? explain_describe(search)
               : explain_without_running(follow_up->trials,
                                         explain_guess_cells(follow_up->original), strength);
    guint spent = search ? search->spent : 0;
    json_object_set(explanation, "notes", follow_up->notes);
    if (search && search->round.proposed->len > 0 && !search->failure)
        json_append_to(explanation, "notes",
                       json_string("the budget is spent; explain again carries on from here"));
    json_object_set_new(explanation, "further",
                        json_pack("{si si}", "run", spent, "reused", follow_up->reused));
    g_autoptr(GError) error = NULL;
    if (!command->no_run && has_failures(follow_up->trials) &&
        !page_take_answer(follow_up->original, explanation, &error))
        g_message("the page does not show this answer: %s", error->message);
    g_autofree char *text =
        command->json ? json_dumps(explanation, JSON_INDENT(1)) : explain_text(explanation);
    fputs(text, stdout);
    if (command->json)
        putchar('\n');
    else if (spent + follow_up->reused > 0)
        printf("%u further cell%s run, %u reused from earlier calls\n", spent, text_plural(spent),
               follow_up->reused);
}

static int explain(ExplainCommand *command, const Results *results)
{
    g_auto(FollowUpCells) follow_up;
    follow_up_cells_init(&follow_up, results);
    bool may_run = !command->no_run && command->budget > 0 && has_failures(follow_up.trials);
    int status = may_run ? prepare(command, &follow_up) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    follow_up_cells_reuse(&follow_up);
    Executor executor = { follow_up_cells_can_run, follow_up_cells_run, &follow_up };
    SearchLimits limits = { command->budget, coverage_strength(results->runs->pdata[0]), G_MAXUINT,
                            SEARCH_MOST_BOXES };
    g_autoptr(Search) search =
        follow_up.context ? search_run(follow_up.trials, &executor, &limits) : NULL;
    follow_up_cells_note_differences(&follow_up);
    print(command, &follow_up, search, limits.strength);
    if (follow_up.interrupts.signal)
        return STATUS_SIGNAL_BASE + follow_up.interrupts.signal;
    return search && search->failure ? command_fail(STATUS_INCOMPLETE, search->failure)
                                     : command_end_output(STATUS_OK);
}

int command_explain(char **argv)
{
    g_auto(ExplainCommand) command = { .budget = DEFAULT_BUDGET };
    selection_init(&command.selection);
    g_auto(GStrv) operands = parse_line(&command, argv);
    if (!operands)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    if (!command_read_count(command.budget_text, "--budget", "a number of cells", 0, MOST_BUDGET,
                            &command.budget, &error) ||
        !command_read_jobs(command.jobs_text, &command.jobs, &error))
        return command_fail(STATUS_USAGE, error);
    if (command.slurm && command.no_run) {
        fail_at(&error, (Position){ "--slurm" }, "it has no effect with --no-run");
        return command_fail(STATUS_USAGE, error);
    }
    g_autoptr(Results) results = results_load(operands[0], &error);
    return results ? explain(&command, results) : command_fail(STATUS_USAGE, error);
}
