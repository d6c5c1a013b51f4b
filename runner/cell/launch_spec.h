/* The commands and environments of one cell. */
#pragma once

#include "runner/plan/cell_run.h"

/* In the output folder: it holds each ${cell.dir} that is in use. */
#define RUNNING_FOLDER "running"

typedef struct LaunchSpec {
    const CellRun *run;
    char *folder;   /* the cell's own, relative to the output folder */
    char *work_dir; /* ${cell.dir} */
    char *cwd;
    char *scratch;
    /* After an interruption the supervisor still needs its list of shared memory, and the tear-down
     * its TMPDIR. The session then removes it. */
    bool keeps_scratch;
    char *socket_path;
    int ranks;       /* that the cell is labelled with and runs; 1 for a plain process */
    bool wrapped;    /* rankgrid runs the launcher, and each rank through a wrapper */
    bool on_host;    /* its one process runs on one of the run's hosts, through a wrapper */
    bool self_bound; /* the suite's own words may move ranks off the cell's cores */
    struct SuiteOptions *options;      /* for the launcher, if the cell is over `mpi` */
    char **launcher;                   /* the launcher's words, if the cell is over `mpi` */
    GPtrArray *launch_settings;        /* NAME=VALUE texts for the launcher and the transport */
    const struct Container *container; /* NULL on the host */
    Cell *outside; /* the cell as its launcher sees it, if that starts a container for each rank */
    char **unwinder;    /* the words that run it in the container; NULL without one */
    Environment *outer; /* of the launcher, if wrapped */
    Environment *first; /* of rank 0, or of the one process */
    /* The same for set-up steps and loads, which need not run on that rank's host. */
    Environment *beside;
    char **command; /* of the same, with the values' wrappers in front */
    char *program;  /* the case's own first word */
    char *input;    /* the file of `stdin`, once the set-up is done; may be NULL */
} LaunchSpec;

/* Makes the cell's folders too. */
LaunchSpec *launch_spec_new(const CellRun *run, GError **error);
/* Removes the scratch folder and stores ${cell.dir}, unless they may still be needed. */
void launch_spec_free(LaunchSpec *spec);
/* Moves a cell's ${cell.dir} to its folder in cells/, or removes it if it is empty. */
void launch_spec_store_work(const char *out_dir, const char *id);

/* Appends the words with which a launcher, or the remote back end, starts a rank's wrapper:
 * in a container, if the cell has one that they are not in. `rank_variable` may be NULL. */
void launch_spec_add_wrapper(const LaunchSpec *spec, const char *rank_variable, GPtrArray *words);
/* What the supervisor starts when the cell is wrapped. The caller frees it. */
char **launch_spec_launcher_command(const LaunchSpec *spec);

/* The setting and the command of any rank. The caller frees both. */
Environment *launch_spec_rank(const LaunchSpec *spec, int rank, char ***command, GError **error);

/* Whether any of its values has a `wrapper`. */
bool cell_has_wrapper(const Cell *cell);

/* The cell as one would type it, without rankgrid's wrapper. The caller frees it. */
char *launch_spec_describe(const LaunchSpec *spec);
