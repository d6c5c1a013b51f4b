#include "runner/cell/dry_run.h"

#include "base/strv.h"
#include "runner/cell/conclude.h"
#include "runner/cell/labels.h"
#include "runner/cell/launch_words.h"
#include "runner/stacks/layout.h"

static PlacementContext context_of(const CellRun *run)
{
    const Layout *layout = layout_of(run->context, run->cell);
    return (PlacementContext){ layout->described, &layout->placement, NULL, layout->hosts };
}

/* The caller frees the launcher's environment too. */
static SuiteOptions *read_options(const CellRun *run, Environment **environment, GError **error)
{
    const Tuning *transport = cell_described_transport(run->cell);
    const ExportMode mode = EXPORT_WHAT_IS_KNOWN;
    *environment = environment_new(run->cell, run->context->session->environment);
    if ((transport && !environment_export_env(*environment, transport->env, mode, error)) ||
        !stacks_enter(run->context, *environment, mode, error) ||
        !environment_export_env(*environment, run->cell->test->env, mode, error))
        return NULL;
    return suite_options_read(run, *environment, error);
}

Subprocess *dry_run_start(const CellRun *run, SubprocessDone done, void *data, GError **error)
{
    const Cell *cell = run->cell;
    PlacementContext placement = context_of(run);
    g_autofree char *scratch = session_new_scratch(run->context->session, error);
    if (!scratch)
        return NULL;
    const Stack *mpi = layout_launcher(run->context, cell);
    g_autoptr(PlacementWords) mapping = placement_dry_run_words(
        mpi->family, &mpi->survey, &placement, (unsigned)cell_count(cell, "ranks"), scratch, error);
    g_autoptr(Environment) environment = NULL;
    g_autoptr(SuiteOptions) suite = mapping ? read_options(run, &environment, error) : NULL;
    if (!suite)
        return NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    LaunchConditions conditions = { .keeps_to_slots = !placement.placement->oversubscribe };
    launch_words_begin(mpi, &conditions, words, mapping->settings);
    for (guint i = 0; i < mapping->arguments->len; i++)
        strv_add(words, mapping->arguments->pdata[i], NULL);
    guint first = g_strv_length(mpi->launcher_words);
    if (!suite_options_prevail(suite, run, words, first, mapping->settings, error))
        return NULL;
    for (guint i = 0; i < suite->arguments->len; i++)
        g_ptr_array_insert(words, (gint)(first + i), g_strdup(suite->arguments->pdata[i]));
    for (guint i = 0; i < mapping->settings->len; i++)
        environment_export_all(environment, (char *const[]){ mapping->settings->pdata[i], NULL });
    environment_export(environment, "TMPDIR", scratch);
    g_auto(GStrv) argv = strv_from_array(g_steal_pointer(&words));
    SubprocessSpec how = { argv, environment->env, scratch, cell->test->timeout,
                           .merge_streams = true };
    return subprocess_start(run->context->session->supervisors, &how, done, data);
}

void dry_run_conclude(const CellRun *run, const Subprocess *subprocess)
{
    const Cell *cell = run->cell;
    PlacementContext placement = context_of(run);
    CellResult *result = run->result;
    result->attempts = 1;
    result->command = g_strdup(subprocess->command);
    result->dry_run = true;
    result->seconds =
        optional_seconds(MAX(0, subprocess->ending.ended_at - subprocess->ending.started_at)).value;

    g_autoptr(GError) error = NULL;
    g_autoptr(Environment) environment = NULL;
    g_autoptr(SuiteOptions) suite = read_options(run, &environment, &error);
    if (!suite) {
        conclude_obstacle(cell, OBSTACLE_LAUNCH_FAILED, error->message, result);
        return;
    }
    suite_options_open_placement(suite, cell, &placement);
    g_autoptr(GPtrArray) bindings = rank_bindings_new();
    g_autoptr(GPtrArray) findings = placement_dry_run_check(
        layout_launcher(run->context, cell)->family, &placement,
        (unsigned)cell_count(cell, "ranks"), subprocess->out->str, bindings, &error);
    if (!findings) {
        conclude_obstacle(cell, OBSTACLE_LAUNCH_FAILED, error->message, result);
        return;
    }
    g_autofree char *found =
        labels_record_placement(placement.topology, bindings, findings, result);
    g_autofree char *message = g_strconcat(
        "dry run: ", found ? found : "the mapping is sound; the case's command was not run", NULL);
    conclude_obstacle(cell, found ? OBSTACLE_DRY_RUN_UNSOUND : OBSTACLE_DRY_RUN_SOUND, message,
                      result);
}
