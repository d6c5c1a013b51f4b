#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "reports/compare/runs.h"
#include "reports/console/summary.h"
#include "reports/formats/formats.h"
#include "results/merge.h"
#include "results/output_folder.h"
#include "results/shard_merge.h"
#include "runner/commands/baseline_option.h"
#include "runner/commands/commands.h"
#include "runner/commands/history_option.h"
#include "runner/commands/report_require.h"

#include <sys/stat.h>
#include <unistd.h>

/* Jenkins and GitLab look for attachments from the top of the job's folder. */
static const char *workspace(void)
{
    static const char *const variables[] = { "WORKSPACE", "CI_PROJECT_DIR" };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (g_getenv(variables[i]) && g_file_test(g_getenv(variables[i]), G_FILE_TEST_IS_DIR))
            return g_getenv(variables[i]);
    return ".";
}

static int conclude(const Report *report, const char *again)
{
    g_autoptr(GError) error = NULL;
    bool written = formats_write_all(report, &error);
    Style style = style_detect(STDOUT_FILENO);
    g_autofree char *summary = summary_text(report->results, &style, again);
    fputs(summary, stdout);
    fflush(stdout);
    return written ? tally_exit_status(&report->results->tally)
                   : command_fail(STATUS_INCOMPLETE, error);
}

int command_conclude(const char *dir, const char *again)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_load(dir, &error);
    return results ? conclude(&(Report){ results, workspace() }, again)
                   : command_fail(STATUS_INCOMPLETE, error);
}

typedef struct {
    const FormatRow *row;
    char *path; /* NULL unless it was asked for */
} Export;

typedef struct {
    char *out, *baseline_dir;
    LIST_OF(Export) exports;
    char **dirs, **require;
    HistoryOption past;

    const char *target;
    bool in_place;
    GPtrArray *sources, *history; /* Results */
    Results *baseline;
    BaselineOption thresholds;
} ReportCommand;

static void report_command_clear(ReportCommand *command)
{
    baseline_option_clear(&command->thresholds);
    g_clear_pointer(&command->baseline, results_free);
    g_clear_pointer(&command->history, g_ptr_array_unref);
    g_clear_pointer(&command->sources, g_ptr_array_unref);
    history_option_clear(&command->past);
    g_strfreev(command->dirs);
    g_strfreev(command->require);
    FOR_EACH (export, command->exports)
        g_free(export->path);
    g_free(command->exports.items);
    g_free(command->baseline_dir);
    g_free(command->out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportCommand, report_command_clear)

static char **parse_line(ReportCommand *command, char **argv)
{
    const GOptionEntry options[] = {
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &command->out,
          "Write here (default, for one run: its own folder)", "DIR" },
        { "require", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->require,
          "Fail if no cell matches, or one that matches was unavailable in all the runs", "EXPR" },
        { "baseline", 0, 0, G_OPTION_ARG_FILENAME, &command->baseline_dir,
          "Show in the page and the Markdown what has changed since this run", "DIR" },
        command->past.options[0],
        command->past.options[1],
        { NULL },
    };
    for (const FormatRow *row = format_table; row->format; row++)
        if (row->option)
            LIST_ADD(command->exports)->row = row;
    g_autofree GOptionEntry *exports = g_new0(GOptionEntry, command->exports.len + 1);
    for (size_t i = 0; i < command->exports.len; i++) {
        Export *export = &command->exports.items[i];
        exports[i] =
            (GOptionEntry){ export->row->option, 0,     0, G_OPTION_ARG_FILENAME, &export->path,
                            export->row->help,   "FILE" };
    }
    return command_parse_line(
        argv, &(Syntax){ "DIR...", "Makes the reports from the journals of one or several runs.",
                         "rankgrid report agent-a agent-b --out merged",
                         (const GOptionEntry *const[]){
                             options, command->thresholds.sensitivity_options, exports, NULL },
                         1, G_MAXUINT });
}

static bool refuse_overwriting(const ReportCommand *command, const char *dir, GError **error)
{
    return fail_at(error, (Position){ "--out" }, "%s holds the run %s; choose another folder",
                   command->target, dir);
}

static bool load_sources(ReportCommand *command, GError **error)
{
    if (!command->out && command->dirs[1])
        return fail_at(error, (Position){ "report" }, "several runs need --out DIR");
    command->target = command->out ? command->out : command->dirs[0];
    command->in_place = !command->dirs[1] && path_is_same(command->dirs[0], command->target);
    command->sources = g_ptr_array_new_with_free_func((GDestroyNotify)results_free);
    for (char **dir = command->dirs; *dir; dir++) {
        Results *source = results_load(*dir, error);
        if (!source)
            return false;
        g_ptr_array_add(command->sources, source);
        if (!command->in_place && path_is_within(*dir, command->target))
            return refuse_overwriting(command, *dir, error);
    }
    g_autoptr(GPtrArray) doubts = shard_merge_doubts(command->sources);
    for (guint i = 0; i < doubts->len; i++) {
        g_autofree char *line = text_one_line(doubts->pdata[i]);
        fprintf(stderr, "rankgrid: warning: the shards may not be of one run: %s\n", line);
    }
    return merge_check(command->sources, error) &&
           report_require(command->sources, command->require, error);
}

static bool check_not_overwritten(const ReportCommand *command, const Results *earlier,
                                  GError **error)
{
    return !earlier || command->in_place || !path_is_within(earlier->dir, command->target) ||
           refuse_overwriting(command, earlier->dir, error);
}

static bool load_earlier_runs(ReportCommand *command, GError **error)
{
    command->thresholds.with_history = command->past.folder != NULL;
    if (command->baseline_dir ? !baseline_option_read_sensitivity(&command->thresholds, error)
                              : !baseline_option_load(&command->thresholds, command->target, error))
        return false;
    command->baseline = command->baseline_dir ? results_load(command->baseline_dir, error) : NULL;
    if (command->baseline_dir && !command->baseline) {
        g_prefix_error(error, "--baseline: ");
        return false;
    }
    command->history = runs_load_history(command->past.runs, command->sources->pdata[0], error);
    if (!command->history) {
        g_prefix_error(error, "--history: ");
        return false;
    }
    for (guint i = 0; i < command->history->len; i++)
        if (!check_not_overwritten(command, command->history->pdata[i], error))
            return false;
    return check_not_overwritten(command, command->baseline, error);
}

/* What a run itself wrote cannot be made again. What an earlier `report` of the same suite copied
 * there can, and a nightly job replaces it each time. */
static bool check_replaceable(const ReportCommand *command, GError **error)
{
    if (!journal_is_in(command->target))
        return true;
    const Results *source = command->sources->pdata[0];
    g_autoptr(Results) old = results_load(command->target, NULL);
    const char *suite = old ? json_get_text(results_header(old), "suite") : "";
    if (old && old->is_copy && g_str_equal(suite, json_get_text(results_header(source), "suite")))
        return true;
    if (old && old->journal_bytes == source->journal_bytes &&
        runs_find_shared(command->sources, old) == source)
        return true;
    g_autofree char *name = text_one_line(suite);
    return fail_at(error, (Position){ "--out" },
                   "%s holds a run of the suite '%s', which would be lost; choose another folder, "
                   "or remove that one first",
                   command->target, name);
}

static bool is_own_file(const char *name)
{
    for (const FormatRow *row = format_table; row->format; row++)
        if (g_strcmp0(row->file, name) == 0)
            return true;
    return g_str_equal(name, JOURNAL_FILE) || g_str_equal(name, SUITE_FILE);
}

static bool check_export(const Export *export, GError **error)
{
    const char *path = export->path;
    g_autofree char *option = g_strconcat("--", export->row->option, NULL);
    if (!*path || g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail_at(error, (Position){ option }, "expected the name of a file, found '%s'",
                       path);
    g_autofree char *name = g_path_get_basename(path);
    return !is_own_file(name) ||
           fail_at(error, (Position){ option }, "%s is the name of one of a run's own files", name);
}

/* In place, since it may be a pipe, or a file that a CI system holds open. */
static bool write_export(const ReportCommand *command, const Export *export, const Report *report,
                         GError **error)
{
    const char *path = export->path;
    /* But a folder from elsewhere may hold a link or a pipe under that name. */
    g_autofree char *parent = g_path_get_dirname(path);
    for (char **dir = command->dirs; *dir; dir++)
        if (path_is_same(parent, *dir))
            unlink(path);
    FILE *file = fopen(path, "we");
    if (!file)
        return files_fail(error, "write", path);
    format_write(export->row->format, report, file);
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || files_fail(error, "write", path);
}

/* A journal only grows, and reading it takes much of the time, so the source's is used if it can
 * be. It was read before the folder was locked. */
static Results *load_target(ReportCommand *command, GError **error)
{
    Results *source = command->sources->pdata[0];
    struct stat status;
    if (!command->in_place)
        return results_load(command->target, error);
    if (fstat(fileno(source->journal), &status) != 0 || status.st_size != source->journal_bytes) {
        g_clear_pointer(&command->sources, g_ptr_array_unref);
        if (!load_sources(command, error))
            return NULL;
        source = command->sources->pdata[0];
    }
    g_free(g_ptr_array_free(g_steal_pointer(&command->sources), FALSE));
    return source;
}

static int write_reports(ReportCommand *command)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = load_target(command, &error);
    if (!results)
        return command_fail(STATUS_INCOMPLETE, error);
    g_autoptr(Json) comparison =
        command->baseline
            ? baseline_option_compare(&command->thresholds, command->baseline, results)
            : NULL;
    Report report = { results, workspace(), command->history, comparison };
    int status = conclude(&report, NULL);
    FOR_EACH (export, command->exports)
        if (export->path && !write_export(command, export, &report, &error))
            return command_fail(STATUS_INCOMPLETE, error);
    return status;
}

int command_report(char **argv)
{
    g_auto(ReportCommand) command = { 0 };
    baseline_option_init(&command.thresholds);
    history_option_init(&command.past);
    command.dirs = parse_line(&command, argv);
    if (!command.dirs)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    FOR_EACH (export, command.exports)
        if (export->path && !check_export(export, &error))
            return command_fail(STATUS_USAGE, error);
    if (!load_sources(&command, &error) ||
        !history_option_read(&command.past, command.target, true, &error) ||
        !load_earlier_runs(&command, &error))
        return command_fail(STATUS_USAGE, error);
    g_autoptr(Journal) journal = output_folder_open(command.target, &error);
    if (!journal ||
        (!command.in_place && (!check_replaceable(&command, &error) ||
                               !output_folder_clear(command.target, journal, &error) ||
                               !merge_into(command.sources, journal, command.target, &error))))
        return command_fail(output_folder_status(error), error);
    bool judged =
        !command.past.folder || history_option_judge(&command.past, command.target, journal,
                                                     &command.thresholds, false, &error);
    int status = write_reports(&command);
    return judged ? status : command_fail(STATUS_INCOMPLETE, error);
}
