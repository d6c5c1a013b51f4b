#include "reports/compare/runs.h"
#include "runner/commands/baseline_option.h"
#include "runner/commands/commands.h"

#include <unistd.h>

static void print_comparison(const Json *comparison, bool as_json)
{
    Style style = style_detect(STDOUT_FILENO);
    g_autofree char *text =
        as_json ? json_to_line(comparison) : comparison_text(comparison, &style);
    printf("%s%s", text, as_json ? "\n" : "");
}

int command_compare(char **argv)
{
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with every timing", NULL },
        { NULL },
    };
    g_auto(BaselineOption) baseline;
    baseline_option_init(&baseline);
    const GOptionEntry *const lists[] = { options, baseline.sensitivity_options, NULL };
    g_auto(GStrv) dirs = command_parse_line(
        argv,
        &(Syntax){ "OLD NEW",
                   "Says what changed between two runs. The status is 1 for a new failure "
                   "or a slowdown.",
                   "rankgrid compare last-release rankgrid-out --min-effect 10%", lists, 2, 2 });
    if (!dirs)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) runs =
        baseline_option_read_sensitivity(&baseline, &error) ? runs_load(dirs, &error) : NULL;
    if (!runs)
        return command_fail(STATUS_USAGE, error);
    g_autoptr(Json) comparison = baseline_option_compare(&baseline, runs->pdata[0], runs->pdata[1]);
    print_comparison(comparison, as_json);
    return command_end_output((int)json_get_number(comparison, "status"));
}
