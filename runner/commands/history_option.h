/* `--history`, of `run` and of `report`. */
#pragma once

#include "runner/commands/baseline_option.h"

typedef struct {
    GOptionEntry options[3];
    char **dirs;
    gboolean read_only;

    const char *folder; /* the history folder among `dirs`, or NULL */
    char **runs;        /* the others, which hold output folders */
} HistoryOption;

void history_option_init(HistoryOption *option);
void history_option_clear(HistoryOption *option);

/* For a run or a report that goes into `out`. Makes the folder, so that a wrong one is refused
 * before any cell runs. Only `report` takes output folders, whose trend it plots. */
bool history_option_read(HistoryOption *option, const char *out, bool takes_runs, GError **error);

/* Judges the run in `out` and adds it to the history. Writes to the run's journal, and prints what
 * became of the timings. Where the options are silent, the thresholds are the run's own.
 * `latest_only` is for a run that a signal has ended. */
bool history_option_judge(const HistoryOption *option, const char *out, Journal *journal,
                          const BaselineOption *thresholds, bool latest_only, GError **error);
