#include "reports/formats.h"
#include "reports/merge.h"
#include "reports/summary.h"
#include "runner/commands/commands.h"
#include "runner/output_folder.h"

#include <stdlib.h>
#include <string.h>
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

int command_conclude(const char *dir)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_load(dir, &error);
    if (!results)
        return command_fail(STATUS_INCOMPLETE, error);
    bool written = formats_write_all(&(Report){ results, workspace() }, &error);
    Style style = style_detect(STDOUT_FILENO);
    g_autofree char *summary = summary_text(results, &style);
    fputs(summary, stdout);
    fflush(stdout);
    return written ? tally_exit_status(&results->tally) : command_fail(STATUS_INCOMPLETE, error);
}

/* Whether `inner` is the same folder as `outer`, or lies in it. */
static bool is_within(const char *inner, const char *outer, bool *same)
{
    g_autofree char *real_inner = realpath(inner, NULL);
    g_autofree char *real_outer = realpath(outer, NULL);
    *same = real_inner && real_outer && g_str_equal(real_inner, real_outer);
    return *same || (real_inner && real_outer && g_str_has_prefix(real_inner, real_outer) &&
                     real_inner[strlen(real_outer)] == '/');
}

static bool load_sources(char **dirs, const char *out, GPtrArray *sources, bool *in_place,
                         GError **error)
{
    for (char **dir = dirs; *dir; dir++) {
        Results *source = results_load(*dir, error);
        if (!source)
            return false;
        g_ptr_array_add(sources, source);
        if (is_within(*dir, out, in_place) && (dirs[1] || !*in_place))
            return fail_at(error, (Position){ "--out" },
                           "%s holds the run %s; choose another folder", out, *dir);
    }
    return merge_check(sources, error);
}

int command_report(char **argv)
{
    g_autofree char *out = NULL;
    const GOptionEntry options[] = {
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &out,
          "Write here (default, for one run: its own folder)", "DIR" },
        { NULL },
    };
    g_auto(GStrv) dirs = command_parse_line(
        argv, &(Syntax){ "DIR...", "Makes the reports from the journals of one or several runs.",
                         "rankgrid report agent-a agent-b --out merged",
                         (const GOptionEntry *const[]){ options, NULL }, 1, G_MAXUINT });
    if (!dirs)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    if (!out && dirs[1] && !fail_at(&error, (Position){ "report" }, "several runs need --out DIR"))
        return command_fail(STATUS_USAGE, error);
    const char *target = out ? out : dirs[0];
    bool in_place = false;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)results_free);
    if (!load_sources(dirs, target, sources, &in_place, &error))
        return command_fail(STATUS_USAGE, error);
    g_autoptr(Journal) journal = output_folder_open(target, &error);
    if (!journal || (!in_place && (!output_folder_clear(target, journal, &error) ||
                                   !merge_into(sources, journal, target, &error))))
        return command_fail(output_folder_status(error), error);
    return command_conclude(target);
}
