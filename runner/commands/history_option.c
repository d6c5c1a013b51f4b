#include "runner/commands/history_option.h"

#include "base/paths.h"
#include "base/strv.h"
#include "matrix/yaml/diagnostic.h"
#include "reports/compare/comparison.h"
#include "reports/compare/thresholds.h"
#include "reports/history/history.h"
#include "reports/history/store.h"

#include <unistd.h>

void history_option_init(HistoryOption *option)
{
    *option = (HistoryOption){
        .options = {
            { "history", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &option->dirs, "Judge the run against the earlier ones in this folder, and add it there", "DIR" },
            { "history-read-only", 0, 0, G_OPTION_ARG_NONE, &option->read_only, "Do not add it, as for a change that is still under review", NULL },
        },
    };
}

void history_option_clear(HistoryOption *option)
{
    g_strfreev(option->runs);
    g_strfreev(option->dirs);
}

static bool holds_output_folders(const char *dir)
{
    bool found = journal_is_in(dir);
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    for (const char *name; !found && entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        found = journal_is_in(path);
    }
    return found;
}

static bool take_folder(HistoryOption *option, const char *dir, const char *out, GError **error)
{
    const Position at = { "--history" };
    if (!*dir)
        return fail_at(error, at, "the folder's name is empty");
    if (option->folder)
        return fail_at(error, at, "a run has one history, but %s and %s are given", option->folder,
                       dir);
    if (journal_is_in(dir))
        return fail_at(error, at,
                       "%s is the output folder of a run; to begin a history with it: rankgrid "
                       "report %s --history DIR",
                       dir, dir);
    if (path_lies_in(dir, out) || path_is_within(dir, out))
        return fail_at(error, at, "%s lies in the output folder; choose one that outlasts it", dir);
    option->folder = dir;
    return true;
}

bool history_option_read(HistoryOption *option, const char *out, bool takes_runs, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
    for (char **dir = option->dirs; dir && *dir; dir++) {
        if (takes_runs && holds_output_folders(*dir) && !store_is_in(*dir))
            strv_add(runs, *dir, NULL);
        else if (!take_folder(option, *dir, out, error))
            return false;
    }
    option->runs = strv_from_array(g_steal_pointer(&runs));
    if (!option->folder)
        return !option->read_only || fail_at(error, (Position){ "--history-read-only" },
                                             "it has no effect without --history");
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) readable = store_list_series(option->folder, &failure);
    return (readable && (option->read_only || store_prepare(option->folder, &failure))) ||
           fail_at(error, (Position){ "--history" }, "%s", failure->message);
}

bool history_option_judge(const HistoryOption *option, const char *out, Journal *journal,
                          const BaselineOption *thresholds, bool latest_only, GError **error)
{
    g_autoptr(Results) results = journal_flush(journal, error) && journal_mend(journal, error)
                                     ? results_load(out, error)
                                     : NULL;
    if (!results)
        return false;
    Sensitivity sensitivity = baseline_option_thresholds(thresholds, results);
    for (guint i = 0; (thresholds->min_effect || thresholds->floor) && i < results->runs->len;
         i++) {
        if (results->runs->len > 1)
            history_turn_to(journal, i);
        thresholds_record(journal, &sensitivity);
    }
    HistoryRequest request = { option->folder, sensitivity, option->read_only, latest_only };
    g_autoptr(Json) comparison = history_judge(&request, results, journal, error);
    g_prefix_error(error, "--history: ");
    if (json_array_size(json_object_get(comparison, "timings")) > 0) {
        Style style = style_detect(STDOUT_FILENO);
        g_autofree char *text = comparison_timings_text(comparison, &style);
        fputs(text, stdout);
    }
    return journal_flush(journal, comparison ? error : NULL) && comparison;
}
