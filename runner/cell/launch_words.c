#include "runner/cell/launch_words.h"

#include "base/strv.h"
#include "results/output_folder.h"
#include "runner/cell/rank_devices.h"
#include "runner/hosts/hosts.h"
#include "runner/plan/host_demand.h"
#include "runner/stacks/layout.h"
#include "runner/stacks/mpi_commands.h"

#include <string.h>
#include <unistd.h>

static void add_copies(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        strv_add(to, from->pdata[i], NULL);
}

void launch_words_begin(const Stack *mpi, const LaunchConditions *conditions, GPtrArray *words,
                        GPtrArray *settings)
{
    for (char **word = mpi->launcher_words; *word; word++)
        strv_add(words, *word, NULL);
    LaunchConditions here = *conditions;
    here.as_root = geteuid() == 0;
    if (mpi->family->prepare)
        mpi->family->prepare(&mpi->survey, &here, words, settings);
}

static bool add_placement(const CellRun *run, const char *scratch, GPtrArray *words,
                          GPtrArray *settings, GError **error)
{
    const Stack *mpi = layout_launcher(run->context, run->cell);
    const Layout *layout = layout_of(run->context, run->cell);
    if (!mpi)
        return true;
    PlacementContext placed = { run->context->session->topology, layout ? &layout->placement : NULL,
                                run->resources.hosts ? NULL : run->resources.cores->cpus };
    g_autoptr(PlacementWords) placing =
        placement_launch_words(mpi->family, &mpi->survey, &placed, scratch, error);
    if (!placing)
        return false;
    add_copies(words, placing->arguments);
    add_copies(settings, placing->settings);
    return true;
}

static bool add_rank_count(const Cell *cell, const SuiteOptions *suite, GPtrArray *words,
                           GError **error)
{
    if (suite->ranks_args) {
        add_copies(words, suite->ranks_args);
        return true;
    }
    guint first = words->len;
    strv_add(words, "-n", NULL);
    g_ptr_array_add(words, g_strdup_printf("%d", cell_count(cell, "ranks")));
    return user_options_prevail(suite->options, TOPIC_NONE, words, first, NULL, error);
}

/* What rankgrid sets for speed alone gives way to an inherited value. */
static void keep_inherited_tuning(const Stack *mpi, const LaunchConditions *conditions,
                                  char **inherited, GPtrArray *settings)
{
    Stack untuned = *mpi;
    untuned.survey.untuned = true;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func(g_free);
    launch_words_begin(&untuned, conditions, words, needed);
    for (guint i = settings->len; i-- > 0;) {
        const char *setting = settings->pdata[i];
        g_autofree char *name = g_strndup(setting, strcspn(setting, "="));
        if (g_environ_getenv(inherited, name) && !settings_have(needed, setting))
            g_ptr_array_remove_index(settings, i);
    }
}

/* Unless the suite asks for it. A placement's own settings come later, and win. */
static void stop_pinning(const Stack *mpi, const SuiteOptions *suite, GPtrArray *settings)
{
    const FamilyLibrary *library = mpi_library_named(mpi->survey.name);
    if (!library || !library->unpinned || user_options_find(suite->options, TOPIC_PINNING))
        return;
    for (const char *const *setting = library->unpinned; *setting; setting++)
        g_ptr_array_insert(settings, 0, g_strdup(*setting));
}

static const RemoteBackend *backend_of(const CellRun *run)
{
    return run->resources.hosts && !cell_is_one_process(run->cell)
               ? backend_for(run->context->hosts->backend, run->context, run->cell,
                             run->resources.hosts)
               : NULL;
}

const char *launch_words_rank_variable(const CellRun *run)
{
    const Value *mpi = cell_value(run->cell, "mpi");
    if (backend_of(run) && backend_of(run)->scheduler)
        return backend_of(run)->scheduler->rank_variable;
    return mpi->mpi.rank_variable ? mpi->mpi.rank_variable
                                  : stacks_get(run->context->stacks, mpi)->family->rank_variable;
}

/* A scheduler's nodes may all be one machine. */
static bool spans_machines(const HostShare *share)
{
    for (guint i = 1; i < share->parts->len; i++)
        if (!g_str_equal(host_own_name(host_share_part(share, i)->host),
                         host_own_name(host_share_part(share, 0)->host)))
            return true;
    return false;
}

bool launch_words(const CellRun *run, const SuiteOptions *suite, const char *scratch,
                  GPtrArray *words, GPtrArray *settings, GError **error)
{
    const Cell *cell = run->cell;
    const Value *mpi = cell_value(cell, "mpi"), *transport = cell_value(cell, "transport");
    const Layout *layout = layout_of(run->context, cell);
    LaunchConditions conditions = {
        .oversubscribed = run->resources.cores->oversubscribed || run->resources.cores->shared,
        .keeps_to_slots = run->resources.hosts && layout && layout->placement.span,
    };
    const Stack *stack = stacks_get(run->context->stacks, mpi);
    launch_words_begin(stack, &conditions, words, settings);
    const char *last_given = words->pdata[g_strv_length(stack->launcher_words) - 1];
    keep_inherited_tuning(stack, &conditions, run->context->session->environment, settings);
    if (transport)
        stacks_transport(run->context->stacks, mpi, transport, settings);
    if (run->resources.hosts && stack->commands) {
        g_autofree char *shared = g_build_filename(run->output->dir, BUILDS_FOLDER, NULL);
        mpi_commands_share(stack->commands, shared);
    }
    const RemoteBackend *backend = backend_of(run);
    RemoteLaunch remote = { run->context, cell, run->id, run->resources.hosts };
    if (backend && stack->family->between_hosts && spans_machines(remote.share))
        stack->family->between_hosts(cell->suite->hosts.interface, settings);
    if (stack->family->keep_device_buffers && rank_devices_may_include_gpu(run))
        stack->family->keep_device_buffers(rank_devices_are_hidden_from_peers(run), settings);
    if (backend && backend->scheduler) {
        g_ptr_array_set_size(words, 0);
        if (!backend->launch(&remote, scratch, words, settings, error) ||
            !suite_options_fit_step(suite, backend->scheduler->variable_prefix, words, error))
            return false;
        stop_pinning(stack, suite, settings);
        suite_options_report_overridden(suite, run, words, words->len, settings);
        add_copies(words, suite->arguments);
        return true;
    }
    if ((backend && !backend->launch(&remote, scratch, words, settings, error)) ||
        ((layout || !user_options_bind(suite->options)) &&
         !add_placement(run, scratch, words, settings, error)))
        return false;
    /* A back end may have put words before the launcher. */
    guint last = 0;
    g_ptr_array_find(words, last_given, &last);
    if (!suite_options_prevail(suite, run, words, last + 1, settings, error))
        return false;
    stop_pinning(stack, suite, settings);
    add_copies(words, suite->arguments);
    return add_rank_count(cell, suite, words, error);
}
