/* A cell on its way through a run, from its plan to its result. */
#pragma once

#include "matrix/expand/gates.h"
#include "reports/console/progress.h"
#include "runner/gpu/assignment.h"
#include "runner/hosts/pool.h"
#include "runner/placement/core_pool.h"
#include "runner/stacks/builds/build_job.h"

typedef struct CellRun CellRun;
struct LaunchSpec;

/* What the dispatcher gives a cell for one attempt. */
typedef struct {
    CoreShare *cores;
    HostShare *slots;             /* taken from the run's hosts; NULL if it has none */
    const HostShare *hosts;       /* the same, unless the cell runs on this machine alone */
    const Assignment *assignment; /* its devices; may be NULL */
    int lease_fd;                 /* that holds them; -1 without one */
} Resources;

/* Where the cells of a run leave their files. */
typedef struct {
    const char *dir;      /* absolute */
    guint64 core_budget;  /* the bytes that are left for cores */
    const char *safe_dir; /* the same folder as programs see it */
    Progress *console;    /* where their output is shown as it comes; NULL without -v */
    bool has_several_cells;
} RunOutput;

/* For the one cell of a run that a command has a part in. */
typedef struct {
    const char *id;
    void (*built)(const CellRun *run, Progress *progress, void *data);
    /* In place of its launch, once all is set up for it; may be NULL. */
    void (*take_over)(const struct LaunchSpec *spec, void *data);
    void *data;
} CellHooks;

struct CellRun {
    /* From the plan. */
    const RunContext *context;
    Cell *cell;
    Ruling ruling;
    bool lacks_only_device; /* its build still runs, and counts */
    bool audited;           /* only a gate holds it back, and it is to run all the same */
    bool is_owed;           /* under --agent: what it lacks makes it an error, not a skip */
    guint shard;            /* 0 without --shard */

    /* From the run. */
    char *id;
    bool required;
    bool has_earlier_result; /* under --failed */
    bool is_ordered;         /* it may have to wait for other cells, or they for it */
    const CellHooks *hooks;  /* may be NULL */
    RunOutput *output;
    const BuildJob *build; /* may be NULL */

    /* While an attempt lasts. */
    Resources resources;
    CellResult *result;
    struct DumpWatch *dumps; /* NULL unless it is a second run, for a GPU's dumps */
};

/* A lasting copy of one that plan_walk visits, with its id. */
CellRun *cell_run_keep(const CellRun *planned);
void cell_run_free(CellRun *run);

/* Whether its program is to be started. */
bool cell_run_starts(const CellRun *run);

/* The level that it runs under; never MPI_CHECKS_UNSET. */
MpiChecks cell_run_mpi_checks(const CellRun *run);

/* The same as a result stores it: NULL for the default. */
const char *cell_run_mpi_checks_text(const CellRun *run);

/* Its cores as an affinity mask. */
cpu_set_t cell_run_cpus(const CellRun *run);
