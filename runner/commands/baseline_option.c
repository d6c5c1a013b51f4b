#include "runner/commands/baseline_option.h"

#include "base/paths.h"
#include "matrix/yaml/diagnostic.h"
#include "matrix/yaml/scalar.h"
#include "reports/compare/baseline.h"
#include "reports/compare/thresholds.h"
#include "results/shard_merge.h"

void baseline_option_init(BaselineOption *option)
{
    *option = (BaselineOption){
        .sensitivity_options = {
            { "min-effect", 0, 0, G_OPTION_ARG_FILENAME, &option->min_effect, "The least change that counts as a slowdown (default: 5%)", "PERCENT" },
            { "floor", 0, 0, G_OPTION_ARG_FILENAME, &option->floor, "Ignore smaller changes in wall time (default: 50ms)", "TIME" },
        },
        .folder_option = {
            { "baseline", 0, 0, G_OPTION_ARG_FILENAME, &option->folder, "Fail the cells that are slower than in this run", "DIR" },
        },
        .sensitivity = sensitivity_default,
    };
}

void baseline_option_clear(BaselineOption *option)
{
    g_clear_pointer(&option->results, results_free);
    g_free(option->min_effect);
    g_free(option->floor);
    g_free(option->folder);
}

bool baseline_option_read_sensitivity(BaselineOption *option, GError **error)
{
    Sensitivity *sensitivity = &option->sensitivity;
    if (option->min_effect &&
        !sensitivity_parse_percent(option->min_effect, &sensitivity->min_effect))
        return fail_at(error, (Position){ "--min-effect" },
                       "expected a percentage such as 10%%, found '%s'", option->min_effect);
    return !option->floor || scalar_parse_duration(option->floor, &sensitivity->floor_seconds) ||
           fail_at(error, (Position){ "--floor" }, "expected a time such as 200ms, found '%s'",
                   option->floor);
}

bool baseline_option_check_unused(const BaselineOption *option, const char *why, GError **error)
{
    return !(option->min_effect || option->floor) ||
           fail_at(error, (Position){ option->floor ? "--floor" : "--min-effect" }, "%s", why);
}

Sensitivity baseline_option_thresholds(const BaselineOption *option, const Results *results)
{
    BaselineOption own = *option;
    own.sensitivity = thresholds_of(results);
    baseline_option_read_sensitivity(&own, NULL);
    return own.sensitivity;
}

Json *baseline_option_compare(const BaselineOption *option, const Results *old, const Results *new)
{
    Sensitivity sensitivity = baseline_option_thresholds(option, new);
    return comparison_make(old, new, &sensitivity);
}

bool baseline_option_load(BaselineOption *option, const char *out, GError **error)
{
    if (!option->folder && option->with_history)
        return baseline_option_read_sensitivity(option, error);
    if (!option->folder)
        return baseline_option_check_unused(
            option, "it has no effect without --baseline or --history", error);
    if (!baseline_option_read_sensitivity(option, error))
        return false;
    if (path_is_same(out, option->folder))
        return fail_at(error, (Position){ "--baseline" },
                       "the run would overwrite its baseline %s; choose another folder with --out",
                       option->folder);
    option->results = results_load(option->folder, error);
    g_prefix_error(error, "--baseline: ");
    return option->results != NULL;
}

static void add_no_common_cell(const BaselineOption *option, Journal *journal)
{
    g_autofree char *message = g_strdup_printf(
        "nothing was compared: the run has no cell in common with its baseline %s%s",
        option->folder,
        option->results->runs->len > 1 ? ", whose runs are told apart by their labels" : "");
    g_autoptr(Json) problem = json_pack("{so}", "message", json_new_text(message));
    journal_add(journal, "problem", problem);
}

char *baseline_option_judge(const BaselineOption *option, const char *out, Journal *journal,
                            const Style *style, GError **error)
{
    g_autoptr(Results) results = results_load(out, error);
    if (!results)
        return NULL;
    /* The `end` event follows this judgement, so that a kill cannot leave a run green without it.
     */
    Run *run = results->runs->pdata[0];
    run->end = run->end ? run->end : json_object();
    results->tally.unfinished = false;

    Sensitivity sensitivity = option->sensitivity;
    sensitivity.shards = shard_count(run);
    g_autoptr(Json) comparison = comparison_make(option->results, results, &sensitivity);
    thresholds_record(journal, &sensitivity);
    baseline_apply(comparison, results, journal);
    /* A shard may be dealt no cell at all. */
    if (results->entries->len > 0 && json_get_number(comparison, "cells_in_common") == 0)
        add_no_common_cell(option, journal);
    return comparison_timings_text(comparison, style);
}
