#include "base/text.h"
#include "reports/history/overview.h"
#include "reports/history/store.h"
#include "runner/commands/baseline_option.h"
#include "runner/commands/commands.h"

#include <unistd.h>

static void print_accepted(const Json *accepted)
{
    size_t index;
    Json *cell;
    json_array_foreach (accepted, index, cell) {
        const char *agent = json_get_text(cell, "agent"), *commit = json_get_text(cell, "commit");
        g_autofree char *line = g_strdup_printf(
            "accepted: %s%s%s%s%.*s", json_get_text(cell, "id"), *agent ? " on agent " : "", agent,
            *commit ? ", as at commit " : "", COMMIT_DIGITS, commit);
        g_autofree char *printable = text_one_line(line);
        puts(printable);
    }
    if (json_array_size(accepted) == 0)
        puts("No slowdown is waiting to be accepted.");
}

static int answer(const OverviewRequest *request, bool accepts, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) found =
        accepts ? overview_accept(request, &error) : overview_make(request, &error);
    if (!found)
        return command_fail(STATUS_INCOMPLETE, error);
    if (as_json) {
        g_autoptr(Json) whole = accepts ? json_pack("{sO}", "accepted", found) : json_incref(found);
        g_autofree char *line = json_to_line(whole);
        puts(line);
    } else if (accepts) {
        print_accepted(found);
    } else {
        Style style = style_detect(STDOUT_FILENO);
        g_autofree char *text = overview_text(found, &style);
        fputs(text, stdout);
    }
    return command_end_output(STATUS_OK);
}

static bool check_folder(const char *dir, GError **error)
{
    if (journal_is_in(dir))
        return fail_at(error, (Position){ "history" },
                       "%s is the output folder of a run; expected the folder that --history keeps",
                       dir);
    if (!g_file_test(dir, G_FILE_TEST_EXISTS))
        g_message("warning: there is no folder %s", dir);
    g_autoptr(GPtrArray) readable = store_list_series(dir, error);
    return readable != NULL;
}

int command_history(char **argv)
{
    gboolean as_json = FALSE, accepts = FALSE;
    g_auto(GStrv) patterns = NULL;
    g_autofree char *agent = NULL;
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with every cell", NULL },
        { "match", 'k', 0, G_OPTION_ARG_FILENAME_ARRAY, &patterns,
          "Only the cells whose id holds this text, or matches this glob", "PATTERN" },
        { "agent", 0, 0, G_OPTION_ARG_FILENAME, &agent, "Only the runs of this agent", "NAME" },
        { "accept", 0, 0, G_OPTION_ARG_NONE, &accepts,
          "Accept the slowdowns: make their timings the references", NULL },
        { NULL },
    };
    g_auto(BaselineOption) thresholds;
    baseline_option_init(&thresholds);
    const GOptionEntry *const lists[] = { options, thresholds.sensitivity_options, NULL };
    g_auto(GStrv) dirs = command_parse_line(
        argv, &(Syntax){ "DIR",
                         "Says since when each cell is red, how flaky it is, and how its timings "
                         "have moved.",
                         "rankgrid history nightly -k halo", lists, 1, 1 });
    if (!dirs)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    if ((accepts &&
         !baseline_option_check_unused(&thresholds, "it has no effect with --accept", &error)) ||
        !baseline_option_read_sensitivity(&thresholds, &error) || !check_folder(dirs[0], &error))
        return command_fail(STATUS_USAGE, error);
    return answer(&(OverviewRequest){ dirs[0], patterns, agent, thresholds.sensitivity }, accepts,
                  as_json);
}
