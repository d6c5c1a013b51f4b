/* The nodes of the Slurm allocation that rankgrid runs in, reached through srun. */
#include "runner/batch/plugin_trial.h"
#include "runner/batch/srun.h"
#include "runner/cell/launch_words.h"
#include "runner/cell/layout.h"
#include "runner/hosts/reach.h"
#include "runner/stacks/provider.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(const Stacks *stacks, const char *name)
{
    const char *value = g_environ_getenv(stacks->session->environment, name);
    return value ? value : "";
}

/* A container may inherit the variables without the commands. Each of several tasks has only its
 * own share of the job. */
static bool is_in_allocation(const Stacks *stacks)
{
    g_autofree char *srun = session_find_program(stacks->session->environment, "srun");
    return srun && *variable(stacks, "SLURM_JOB_ID") && *variable(stacks, "SLURM_JOB_NODELIST") &&
           strtoul(variable(stacks, "SLURM_STEP_NUM_TASKS"), NULL, 10) <= 1;
}

static char **list_nodes(const Stacks *stacks, GError **error)
{
    char *const argv[] = { "scontrol", "show", "hostnames",
                           (char *)variable(stacks, "SLURM_JOB_NODELIST"), NULL };
    ErrandSpec spec = { argv, stacks->session->environment, .timeout = probe_timeout() };
    g_autoptr(Errand) errand = errand_start(stacks->session->keepers, &spec, NULL, NULL);
    errand_wait(errand);
    if (errand_succeeded(errand))
        return g_strsplit(g_strstrip(errand->out->str), "\n", -1);
    g_autofree char *failure = errand_describe_failure(errand);
    g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN, "cannot list the allocation's nodes: %s",
                failure);
    return NULL;
}

static bool find(const Stacks *stacks, HostPool *pool, GError **error)
{
    Site site;
    if (!site_read(stacks->suite, &site, error))
        return false;
    if (!site.steps || !is_in_allocation(stacks))
        return true;
    g_auto(GStrv) names = list_nodes(stacks, error);
    if (!names)
        return false;
    g_autoptr(GArray) cores = srun_read_cores(variable(stacks, "SLURM_JOB_CPUS_PER_NODE"));
    bool counted = cores && cores->len == g_strv_length(names);
    for (guint i = 0; names[i]; i++)
        host_pool_add(pool, names[i], counted ? g_array_index(cores, unsigned, i) : 0);
    if (names[0])
        plugin_trial_run(stacks, &site, names[0]);
    return true;
}

static bool attend(const Stacks *stacks, const Host *host, char *const *argv, GPtrArray *words,
                   GError **error G_GNUC_UNUSED)
{
    srun_add_words(&(Step){ "rankgrid-envoy", "none", 1, host->name }, stacks->session->environment,
                   words);
    launcher_add_all(words, argv);
    return true;
}

static void escort(const Booking *booking, GPtrArray *words)
{
    Step step = { booking->id, "none", 1, host_share_part(booking->share, 0)->host->name };
    srun_add_words(&step, booking->stacks->session->environment, words);
}

static const Stack *mpi_of(const Stacks *stacks, const Cell *cell)
{
    return stacks_get(stacks, cell_value(cell, "mpi"));
}

static bool write_node_file(const HostShare *share, const char *path, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (unsigned rank = 0; rank < share->ranks; rank++)
        g_string_append_printf(
            lines, "%s\n",
            host_share_part(share, host_share_locate(share, rank, NULL))->host->name);
    return g_file_set_contents(path, lines->str, -1, error);
}

static bool launch(const Booking *booking, const char *scratch, GPtrArray *words,
                   GPtrArray *settings G_GNUC_UNUSED, GError **error)
{
    const HostShare *share = booking->share;
    const Stack *mpi = mpi_of(booking->stacks, booking->cell);
    g_autofree char *node_file = g_build_filename(scratch, "nodes", NULL);
    Step step = { booking->id, mpi->step_plugin, share->ranks,
                  share->parts->len == 1 ? host_share_part(share, 0)->host->name : NULL,
                  node_file };
    srun_add_words(&step, booking->stacks->session->environment, words);
    launcher_add_all(words, mpi->launcher_words + 1);
    return step.node || write_node_file(share, node_file, error);
}

/* A launcher that rankgrid cannot send to other nodes is itself run on the cell's one node. */
static bool launch_in_place(const Booking *booking, const char *scratch G_GNUC_UNUSED,
                            GPtrArray *words, GPtrArray *settings G_GNUC_UNUSED, GError **error)
{
    if (booking->share->parts->len > 1) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT,
                    "rankgrid cannot spread this launcher over %u nodes; name a plugin for srun "
                    "under 'slurm: {mpi: ...}'",
                    booking->share->parts->len);
        return false;
    }
    g_autoptr(GPtrArray) before = g_ptr_array_new();
    reach_shell.escort(booking, before);
    for (guint i = 0; i < before->len; i++)
        g_ptr_array_insert(words, (gint)i, before->pdata[i]);
    return true;
}

static const Reach reach_in_place = { .launch = launch_in_place };

static bool speaks_to_launcher(const Stacks *stacks, const Cell *cell)
{
    const Tuning *transport = launch_words_described_transport(cell);
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] && cell->values[i]->tuning.launcher_args)
            return true;
    return (transport && transport->launcher_args) || mpi_of(stacks, cell)->launcher_words[1] ||
           layout_of(stacks, cell);
}

/* Without the words that the suite has for a launcher, a cell would not be what its label says. */
static const Reach *way_for(const Stacks *stacks, const Cell *cell)
{
    const Stack *mpi = mpi_of(stacks, cell);
    if (srun_is(mpi->launcher_words[0]) || (mpi->step_plugin && !speaks_to_launcher(stacks, cell)))
        return &reach_slurm;
    return reach_shell.lack(mpi) ? &reach_in_place : &reach_shell;
}

const Reach reach_slurm = {
    .find = find,
    .attend = attend,
    .escort = escort,
    .launch = launch,
    .rank_variable = "SLURM_PROCID",
    .way_for = way_for,
    .blame = srun_blame,
};
