#include "runner/cell/attempt.h"

#include "runner/cell/collect.h"
#include "runner/cell/conclude.h"
#include "runner/cell/dry_run.h"
#include "runner/cell/fixture.h"
#include "runner/cell/job.h"
#include "runner/cell/judge/kernels.h"
#include "runner/gpu/xids.h"
#include "runner/hosts/hosts.h"
#include "runner/plan/inputs.h"
#include "runner/stacks/layout.h"

/* The loads that a cell's values ask to have running beside it */

typedef struct {
    GPtrArray *subprocesses;
    guint running;
    char *trouble; /* why a load did not last, so that the cell did not run as labelled */
    void (*done)(void *data); /* set once they are being stopped */
    void *data;
} Background;

static void on_load_ended(Subprocess *subprocess, void *data)
{
    Background *background = data;
    background->running--;
    bool failed =
        background->done ? subprocess->ending.start_error != 0 : !subprocess_succeeded(subprocess);
    if (failed && !background->trouble) {
        g_autofree char *failure = subprocess_describe_failure(subprocess);
        background->trouble = g_strconcat("the background load ", failure, NULL);
    }
    if (background->done && background->running == 0)
        background->done(background->data);
}

static void start_load(Background *background, const LaunchSpec *spec, const Command *command)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) argv = environment_expand(spec->beside, command, &error);
    if (!argv) {
        g_free(background->trouble);
        background->trouble = g_strdup(error->message);
        return;
    }
    cpu_set_t cpus = cell_run_cpus(spec->run);
    SubprocessSpec how = {
        .argv = argv, .env = spec->beside->env, .cwd = spec->cwd, .timeout = G_MAXINT, .cpus = &cpus
    };
    const RunContext *context = spec->run->context;
    const HostShare *share = spec->run->resources.hosts;
    for (guint i = 0; i < (share ? share->parts->len : 1); i++, background->running++)
        g_ptr_array_add(background->subprocesses,
                        share ? hosts_subprocess(context, host_share_part(share, i)->host, &how,
                                                 on_load_ended, background)
                              : subprocess_start(context->session->supervisors, &how, on_load_ended,
                                                 background));
}

/* NULL if there are none. */
static Background *background_start(const LaunchSpec *spec)
{
    const Cell *cell = spec->run->cell;
    Background *background = NULL;
    for (guint i = 0; i < cell->suite->axes->len; i++) {
        if (!cell->values[i] || !cell->values[i]->background)
            continue;
        if (!background) {
            background = g_new0(Background, 1);
            background->subprocesses =
                g_ptr_array_new_with_free_func((GDestroyNotify)subprocess_free);
        }
        start_load(background, spec, cell->values[i]->background);
    }
    return background;
}

/* Calls `done` once they are gone. Returns false, and calls nothing, if they are gone already. */
static bool background_stop(Background *background, void (*done)(void *data), void *data)
{
    background->done = done;
    background->data = data;
    for (guint i = 0; i < background->subprocesses->len; i++)
        subprocess_stop(background->subprocesses->pdata[i]);
    return background->running > 0;
}

static void background_free(Background *background)
{
    g_ptr_array_unref(background->subprocesses);
    g_free(background->trouble);
    g_free(background);
}

/* The attempt */

struct Attempt {
    CellRun *run;
    AttemptDone done;
    void *data;

    LaunchSpec *spec;
    Fixture *fixture; /* NULL if the case has none */
    Job *job;
    Background *background;
    Collection *collection; /* once it has its verdict */
    Subprocess *dry_run;
    Observation seen;
    bool concluded;
    guint timer;
};

static void on_torn_down(void *data)
{
    const Attempt *attempt = data;
    attempt->done(attempt->run, attempt->data);
}

/* The files are collected first, since the tear-down may remove them. */
static gboolean tear_down(void *data)
{
    Attempt *attempt = data;
    if (attempt->collection && collection_copy_some(attempt->collection))
        return G_SOURCE_CONTINUE;
    attempt->timer = 0;
    if (attempt->fixture)
        fixture_tear_down(attempt->fixture, on_torn_down);
    else
        on_torn_down(attempt);
    return G_SOURCE_REMOVE;
}

/* The result has its verdict. The rest comes from the main loop, since it may free the attempt. */
static void finish(Attempt *attempt)
{
    attempt->concluded = true;
    if (attempt->spec && attempt->run->cell->test->collect->len > 0)
        attempt->collection = collection_new(attempt->spec);
    attempt->timer = g_timeout_add(0, tear_down, attempt);
}

static void finish_without_job(Attempt *attempt, Obstacle obstacle, const char *text)
{
    conclude_obstacle(attempt->run->cell, obstacle, text, attempt->run->result);
    finish(attempt);
}

static void on_collected(void *data)
{
    Attempt *attempt = data;
    CellResult *result = attempt->run->result;
    Observation seen = job_observe(attempt->job, result);
    if (attempt->background && attempt->background->trouble)
        seen.disturbance = attempt->background->trouble;
    attempt->seen = seen;
    conclude(attempt->run->cell, &seen, result);
    job_record_logs(attempt->job, result);
    finish(attempt);
}

static void collect(void *data)
{
    const Attempt *attempt = data;
    job_collect(attempt->job, on_collected);
}

static void on_job_over(void *data)
{
    Attempt *attempt = data;
    if (!attempt->background || !background_stop(attempt->background, collect, attempt))
        collect(attempt);
}

static void fail_to_launch(Attempt *attempt, const GError *error)
{
    bool absent = g_error_matches(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT);
    Obstacle lack = attempt->run->is_owed ? OBSTACLE_BROKEN : OBSTACLE_ABSENT;
    finish_without_job(attempt, absent ? lack : OBSTACLE_LAUNCH_FAILED, error->message);
}

static bool find_input(LaunchSpec *spec, GError **error)
{
    if (!spec->run->cell->test->input)
        return true;
    spec->input = inputs_find_stdin(spec->first, spec->cwd, error);
    return spec->input != NULL;
}

static void on_set_up(void *data)
{
    Attempt *attempt = data;
    const CellHooks *hooks = attempt->run->hooks;
    g_autoptr(GError) error = NULL;
    if (attempt->fixture && fixture_has_concluded(attempt->fixture)) {
        finish(attempt);
    } else if (!find_input(attempt->spec, &error)) {
        fail_to_launch(attempt, error);
    } else if (hooks && hooks->take_over) {
        hooks->take_over(attempt->spec, hooks->data);
        finish_without_job(attempt, OBSTACLE_RUN_BY_HAND,
                           "set up to be run by hand, so not judged");
    } else {
        attempt->background = background_start(attempt->spec);
        attempt->job = job_start(attempt->spec, on_job_over, attempt, &error);
        if (!attempt->job)
            fail_to_launch(attempt, error);
    }
}

static void on_dry_run_done(Subprocess *launcher, void *data)
{
    Attempt *attempt = data;
    dry_run_conclude(attempt->run, launcher);
    finish(attempt);
}

static bool launch(Attempt *attempt, GError **error)
{
    const CellRun *run = attempt->run;
    const Layout *layout = layout_of(run->context, run->cell);
    if (layout && layout->described) {
        attempt->dry_run = dry_run_start(run, on_dry_run_done, attempt, error);
        return attempt->dry_run != NULL;
    }
    attempt->spec = launch_spec_new(run, error);
    if (!attempt->spec)
        return false;
    attempt->fixture = fixture_new(attempt->spec, attempt);
    if (attempt->fixture)
        fixture_set_up(attempt->fixture, on_set_up);
    else
        on_set_up(attempt);
    return true;
}

Attempt *attempt_start(CellRun *run, AttemptDone done, void *data)
{
    Attempt *attempt = g_new0(Attempt, 1);
    *attempt = (Attempt){ run, done, data };
    g_autoptr(GError) error = NULL;
    if (!launch(attempt, &error))
        fail_to_launch(attempt, error);
    return attempt;
}

void attempt_interrupt(Attempt *attempt, const char *message)
{
    CellResult *result = attempt->run->result;
    if (attempt->spec)
        attempt->spec->keeps_scratch = true;
    if (attempt->concluded)
        return;
    conclude_obstacle(attempt->run->cell, OBSTACLE_INTERRUPTED, message, result);
    if (!attempt->job)
        return;
    job_abandon(attempt->job, result);
    job_record_logs(attempt->job, result);
}

bool attempt_lost_device(const Attempt *attempt)
{
    return attempt->job && job_lost_device(attempt->job);
}

/* A tear-down that failed has replaced any verdict that was not red. */
bool attempt_was_observed(const Attempt *attempt)
{
    return attempt->seen.evidence && !attempt->seen.obstacle &&
           attempt->run->result->cause != CAUSE_LAUNCH;
}

const LaunchSpec *attempt_spec(const Attempt *attempt)
{
    return attempt->spec;
}

/* The GPU's frames are the innermost. */
static void add_gpu_frames(const Kernel *kernel, RankResult *rank)
{
    Backtrace whole = { 0 };
    fields_copy(&backtrace_type, &kernel->backtrace, &whole);
    FOR_EACH (frame, rank->backtrace)
        *LIST_ADD(whole) = *frame;
    g_free(rank->backtrace.items);
    rank->backtrace = whole;
}

void attempt_add_kernels(Attempt *attempt, Kernels kernels)
{
    CellResult *result = attempt->run->result;
    Observation seen = attempt->seen;
    seen.kernels = kernels;
    seen.proofs = result->proofs;
    FOR_EACH (kernel, kernels)
        add_gpu_frames(kernel, ranks_find(&result->ranks, kernel->rank));
    g_clear_pointer(&result->diagnosis, g_free);
    conclude(attempt->run->cell, &seen, result);
    g_autofree char *frames = kernels_text(&seen), *rest = result->diagnosis;
    result->diagnosis = g_strconcat(frames, rest, NULL);
    conclude_lead_with_culprit(attempt->run->output->dir, result);
    if (attempt->fixture)
        fixture_conclude_again(attempt->fixture);
    xids_mark_message(result);
}

void attempt_free(Attempt *attempt)
{
    g_clear_handle_id(&attempt->timer, g_source_remove);
    g_clear_pointer(&attempt->dry_run, subprocess_free);
    g_clear_pointer(&attempt->background, background_free);
    g_clear_pointer(&attempt->job, job_free);
    g_clear_pointer(&attempt->collection, collection_free);
    g_clear_pointer(&attempt->fixture, fixture_free);
    g_clear_pointer(&attempt->spec, launch_spec_free);
    g_free(attempt);
}
