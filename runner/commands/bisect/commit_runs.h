/* Runs of one cell at commits of the work tree, each by another rankgrid. */
#pragma once

#include "runner/commands/bisect/work_tree.h"
#include "runner/commands/repro/recorded.h"
#include "runner/run/origin.h"

/* Its paths are absolute. */
typedef struct {
    const char *dir; /* of the recorded run */
    const Recorded *recorded;
    const Origin *origin;
    const char *site; /* these two may be NULL */
    const char *out;
    bool slurm;
    bool uses_own_suites; /* those of the commits, where they have the cell */
} CommitRunsRequest;

typedef struct CommitRuns CommitRuns;

CommitRuns *commit_runs_new(WorkTree *tree, const CommitRunsRequest *request, GError **error);
void commit_runs_free(CommitRuns *runs);

/* Where the commit keeps the cell from running, the result is an error that says so. NULL, with the
 * error set, means that no other commit would do better. The caller frees the result. */
CellResult *commit_runs_run(CommitRuns *runs, const char *commit, unsigned repeats,
                            bool until_failure, GError **error);
