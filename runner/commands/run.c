#include "base/clock.h"
#include "base/paths.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "base/text.h"
#include "matrix/yaml/scalar.h"
#include "results/journal.h"
#include "runner/commands/run_suite.h"
#include "runner/process/ending.h"

typedef struct {
    Selection selection;
    BaselineOption baseline;
    HistoryOption history;
    char *out;
    char *jobs;
    char *retries;
    char *repeat;
    char *core_budget;
    char *mpi_checks;
    char **label_texts;
    gboolean verbose;
    gboolean fail_fast;
    gboolean failed;
    gboolean resume;
    gboolean audit_gates;
    gboolean slurm;
    char *plan_for_cores;
    InnerCommand *inner_command; /* under --slurm */
    Json *labels;
    char *again;
} RunCommand;

static void run_command_clear(RunCommand *run)
{
    selection_clear(&run->selection);
    baseline_option_clear(&run->baseline);
    history_option_clear(&run->history);
    g_clear_pointer(&run->inner_command, inner_command_free);
    g_free(run->plan_for_cores);
    g_free(run->again);
    json_decref(run->labels);
    g_strfreev(run->label_texts);
    char *texts[] = { run->out,    run->jobs,        run->retries,
                      run->repeat, run->core_budget, run->mpi_checks };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunCommand, run_command_clear)

/* This command line with --failed, and without what cannot be given beside that. */
static char *spell_again(const char *suite, const GOptionEntry *const *lists)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (suite)
        g_ptr_array_add(words, path_as_operand(suite));
    for (; *lists; lists++)
        for (const GOptionEntry *option = *lists; option->long_name; option++)
            if (!g_strv_contains(WORDS("failed", "resume", "cells", "failed-in", "cover", "seed",
                                       "shard", "times"),
                                 option->long_name))
                option_spell(option, words);
    GString *line = g_string_new("rankgrid run --failed");
    for (guint i = 0; i < words->len; i++)
        shell_append_word(g_string_append_c(line, ' '), words->pdata[i]);
    return g_string_free(line, FALSE);
}

static char **parse_line(RunCommand *run, char **argv)
{
    const GOptionEntry options[] = {
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &run->out, "Write here (default: rankgrid-out)",
          "DIR" },
        { "jobs", 'j', 0, G_OPTION_ARG_FILENAME, &run->jobs,
          "Fill this many cores (default: all that it was given)", "N" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &run->verbose, VERBOSE_HELP, NULL },
        { "fail-fast", 'x', 0, G_OPTION_ARG_NONE, &run->fail_fast, "Stop at the first red cell",
          NULL },
        { "failed", 0, 0, G_OPTION_ARG_NONE, &run->failed,
          "Run the red cells of DIR again, and keep its other results", NULL },
        { "agent", 0, 0, G_OPTION_ARG_FILENAME, &run->selection.agent.name, AGENT_HELP, "NAME" },
        { "require", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->selection.require,
          "Fail if no cell matches, or one that matches is unavailable", "EXPR" },
        { "label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->label_texts, "Mark the results",
          "KEY=VALUE" },
        { "retries", 0, 0, G_OPTION_ARG_FILENAME, &run->retries,
          "Try a failing cell up to this many times more", "N" },
        { "repeat", 0, 0, G_OPTION_ARG_FILENAME, &run->repeat,
          "Run each cell this many times, for timings and failure rates", "N" },
        { "mpi-checks", 0, 0, G_OPTION_ARG_FILENAME, &run->mpi_checks,
          "Check MPI calls at this level: off, on or strict", "LEVEL" },
        { "audit-gates", 0, 0, G_OPTION_ARG_NONE, &run->audit_gates,
          "Also run what the gates hold back, and judge the gates", NULL },
        { "resume", 0, 0, G_OPTION_ARG_NONE, &run->resume,
          "Run only what the run in DIR did not finish", NULL },
        { "core-budget", 0, 0, G_OPTION_ARG_FILENAME, &run->core_budget,
          "Keep core files up to this size in all (default: 2GiB)", "SIZE" },
        { "slurm", 0, 0, G_OPTION_ARG_NONE, &run->slurm,
          "Submit the cells to Slurm, packed into a few allocations", NULL },
        { PLAN_OPTION, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &run->plan_for_cores },
        { NULL },
    };
    const GOptionEntry *const lists[] = { run->selection.suite_options,
                                          run->selection.cell_options,
                                          options,
                                          run->history.options,
                                          run->baseline.folder_option,
                                          run->baseline.sensitivity_options,
                                          NULL };
    char **operands = command_parse_line(
        argv,
        &(Syntax){ "[SUITE]", "Runs a suite, and writes junit.xml, results.json and report.html.",
                   "rankgrid run --only 'ranks <= 2' --require 'mpi == \"mpich\"'", lists, 0, 1 });
    const GOptionEntry *const running[] = { run->selection.suite_options, options, NULL };
    if (operands && run->slurm)
        run->inner_command =
            inner_command_new(&(CommandLine){ operands[0], running, run->selection.cell_options });
    else if (operands)
        run->again = spell_again(operands[0], lists);
    return operands;
}

static bool read_labels(RunCommand *run, GError **error)
{
    run->labels = json_object();
    if (run->selection.agent.name)
        json_object_set_new(run->labels, "agent", json_new_text(run->selection.agent.name));
    for (char **text = run->label_texts; text && *text; text++) {
        g_auto(GStrv) parts = g_strsplit(*text, "=", 2);
        if (!parts[0] || !parts[1] || !*parts[0] || !g_utf8_validate(*text, -1, NULL))
            return fail_at(error, (Position){ "--label" },
                           "expected KEY=VALUE in UTF-8, found '%s'", *text);
        if (run->selection.agent.name && g_str_equal(parts[0], "agent"))
            return fail_at(error, (Position){ "--label" }, "--agent sets the label 'agent' itself");
        if (json_object_get(run->labels, parts[0]))
            return fail_at(error, (Position){ "--label" }, "'%s' is given twice", parts[0]);
        json_object_set_new(run->labels, parts[0], json_string(parts[1]));
    }
    return true;
}

static bool read_level(RunCommand *run, GError **error)
{
    if (!run->mpi_checks)
        return true;
    run->selection.mpi_checks = mpi_checks_parse(run->mpi_checks);
    return run->selection.mpi_checks != MPI_CHECKS_UNSET ||
           fail_at(error, (Position){ "--mpi-checks" }, "expected off, on or strict, found '%s'",
                   run->mpi_checks);
}

/* One case that cannot be observed should not keep all the others from a strict run. */
static bool check_strict_applies(const Suite *suite, GError **error)
{
    if (suite_observes_nothing(suite))
        return fail_at(error, (Position){ "--mpi-checks" },
                       "strict has no effect, since every case has 'observe: off'");
    const Case *first = NULL;
    unsigned count = 0;
    for (guint i = 0; i < suite->cases->len; i++) {
        const Case *test = suite->cases->pdata[i];
        if (!test->observe && count++ == 0)
            first = test;
    }
    if (first) {
        g_autofree char *name = text_one_line(first->name);
        g_message(
            "warning: --mpi-checks strict does not apply to %u case%s with 'observe: off'%s %s",
            count, text_plural(count), count > 1 ? ", such as" : ":", name);
    }
    return true;
}

static bool read_loop_options(RunCommand *run, const char *out, GError **error)
{
    Selection *selection = &run->selection;
    if (!run->failed)
        return true;
    if (run->slurm)
        return fail_at(error, (Position){ "--failed" },
                       "it cannot be given with --slurm; --failed-in %s starts a new run with the "
                       "red cells",
                       out);
    if (run->resume || selection->cells_file || selection->failed_in || selection->cover ||
        selection->shard)
        return fail_at(
            error, (Position){ "--failed" },
            "it cannot be given with --resume, --cells, --failed-in, --cover or --shard");
    if (!journal_is_in(out))
        return fail_at(error, (Position){ "--failed" },
                       "there is no earlier run in %s; --out names another folder", out);
    selection->failed_in = g_strdup(out);
    return true;
}

static bool read_options(RunCommand *run, RunRequest *request, GError **error)
{
    *request = (RunRequest){ .selection = &run->selection,
                             .out = run->out ? run->out : "rankgrid-out",
                             .out_is_default = !run->out,
                             .resume = run->resume,
                             .verbose = run->verbose,
                             .failed_only = run->failed,
                             .fails_fast = run->fail_fast,
                             .inner_command = run->inner_command,
                             .audits_gates = run->audit_gates,
                             .core_file_budget = DEFAULT_CORE_FILE_BUDGET,
                             .began = clock_seconds() };
    if (!*request->out)
        return fail_at(error, (Position){ "--out" }, "the folder's name is empty");
    if (!read_loop_options(run, request->out, error))
        return false;
    if (run->core_budget && g_str_equal(run->core_budget, "0"))
        request->core_file_budget = 0;
    else if (run->core_budget && !scalar_parse_bytes(run->core_budget, &request->core_file_budget))
        return fail_at(error, (Position){ "--core-budget" },
                       "expected 0 or a size such as 500MiB, found '%s'", run->core_budget);
    run->baseline.with_history = run->history.dirs != NULL;
    if (!command_read_jobs(run->jobs, &request->jobs, error) ||
        !command_read_count(run->retries, "--retries", "a number", 0, MOST_RETRIES,
                            &request->repetition.retries, error) ||
        !command_read_count(run->repeat, "--repeat", "a number", 1, MOST_REPEATS,
                            &request->repetition.repeats, error) ||
        !command_read_count(run->plan_for_cores, "--" PLAN_OPTION, "a number", 1, G_MAXINT,
                            &request->plan_for_cores, error) ||
        !read_level(run, error) || !read_labels(run, error) ||
        !baseline_option_load(&run->baseline, request->out, error) ||
        !history_option_read(&run->history, request->out, false, error))
        return false;
    request->labels = run->labels;
    request->history = run->history.folder ? &run->history : NULL;
    request->thresholds = &run->baseline;
    request->baseline = run->baseline.results ? &run->baseline : NULL;
    return true;
}

int command_run(char **argv)
{
    g_auto(RunCommand) run = { 0 };
    selection_init(&run.selection);
    run.selection.takes_patterns = true;
    baseline_option_init(&run.baseline);
    history_option_init(&run.history);
    g_auto(GStrv) operands = parse_line(&run, argv);
    g_autoptr(GError) error = NULL;
    RunRequest request;
    if (!operands)
        return STATUS_USAGE;
    if (!read_options(&run, &request, &error))
        return command_fail(STATUS_USAGE, error);
    request.scheduler = run.slurm ? &scheduler_slurm : NULL;
    run.selection.submits = request.scheduler != NULL;
    run_suite_prepare(&request);
    int status = selection_load(&run.selection, operands[0]);
    if (status != STATUS_OK)
        return status;
    if (run.selection.mpi_checks == MPI_CHECKS_STRICT &&
        !check_strict_applies(run.selection.suite, &error))
        return command_fail(STATUS_USAGE, error);
    /* Only now are the suite's secrets known. */
    g_autofree char *again = run.again ? secrets_masked(run.again) : NULL;
    request.again = again;
    return run_suite(&request);
}
