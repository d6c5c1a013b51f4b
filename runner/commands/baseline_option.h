/* The options that say what counts as a slowdown, and `run --baseline`. */
#pragma once

#include "reports/compare/comparison.h"
#include "results/journal.h"

typedef struct {
    GOptionEntry sensitivity_options[3];
    GOptionEntry folder_option[2];
    char *min_effect, *floor, *folder;

    bool with_history; /* which goes by the same thresholds */
    Sensitivity sensitivity;
    Results *results; /* NULL without --baseline */
} BaselineOption;

void baseline_option_init(BaselineOption *option);
void baseline_option_clear(BaselineOption *option);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BaselineOption, baseline_option_clear)

bool baseline_option_read_sensitivity(BaselineOption *option, GError **error);

/* Where thresholds can have no effect: fails with `why` if one is given. */
bool baseline_option_check_unused(const BaselineOption *option, const char *why, GError **error);

/* For a finished run, once the options have been read. Where they are silent, the thresholds are
 * those that `new` was judged with. The caller owns the comparison. */
Json *baseline_option_compare(const BaselineOption *option, const Results *old, const Results *new);

/* Those thresholds themselves. */
Sensitivity baseline_option_thresholds(const BaselineOption *option, const Results *results);

/* For `run`: reads all the options, and loads the baseline of a run into `out`. */
bool baseline_option_load(BaselineOption *option, const char *out, GError **error);

/* Once all cells are over: holds them against the baseline, and queues the results that follow in
 * the run's journal. Returns the text for the console, which the caller frees. */
char *baseline_option_judge(const BaselineOption *option, const char *out, Journal *journal,
                            const Style *style, GError **error);
