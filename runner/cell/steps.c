#include "runner/cell/steps.h"

#include "runner/process/loop.h"
#include "runner/schedulers/scheduler.h"

#include <string.h>

enum { KILL_TAKES_MS = 1200, DETACHED_SECONDS = 10 };

typedef struct StepsState {
    Supervisors *supervisors;
    StepsKind kind;
    GPtrArray *commands; /* lists of words */
    guint next;
    char **env;
    char *cwd, *work_dir;
    double timeout;
    cpu_set_t cpus;
    bool has_cpus; /* a cell on hosts has none here */
    Subprocess *subprocess;
    guint timer;
    void (*done)(void *data);
    void *data;
} StepsState;

/* They outlive their cells, and so everything that could own them. */
static GSList *detached;

Steps *steps_new(const LaunchSpec *spec, StepsKind kind)
{
    const CellRun *run = spec->run;
    const Case *test = run->cell->test;
    Steps *steps = g_new0(Steps, 1);
    steps->log.path = g_build_filename(run->output->dir, spec->folder,
                                       kind == STEPS_SETUP ? "setup.log" : "teardown.log", NULL);
    steps->state = g_new0(StepsState, 1);
    *steps->state = (StepsState){ run->context->session->supervisors,
                                  kind,
                                  g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                                  .env = scheduler_environment_for_tools(spec->beside->env),
                                  .cwd = g_strdup(spec->cwd),
                                  .work_dir = g_strdup(spec->work_dir),
                                  .timeout = test->timeout,
                                  .cpus = cell_run_cpus(run),
                                  .has_cpus = !run->resources.hosts };
    const GPtrArray *commands = kind == STEPS_SETUP ? test->setup : test->teardown;
    for (guint i = 0; i < commands->len; i++) {
        g_autoptr(GError) error = NULL;
        char **words = environment_expand(spec->beside, commands->pdata[i], &error);
        if (words)
            g_ptr_array_add(steps->state->commands, words);
        else if (!steps->failure)
            steps->failure = g_strdup(error->message);
    }
    return steps;
}

void steps_free(Steps *steps)
{
    StepsState *state = steps->state;
    g_clear_handle_id(&state->timer, g_source_remove);
    g_clear_pointer(&state->subprocess, subprocess_free);
    g_ptr_array_unref(state->commands);
    g_strfreev(state->env);
    g_free(state->cwd);
    g_free(state->work_dir);
    g_free(state);
    logfile_finish(&steps->log);
    logfile_clear(&steps->log);
    g_free(steps->failure);
    g_free(steps);
}

static void run_next(Steps *steps);

static void on_step_done(Subprocess *subprocess, void *data)
{
    Steps *steps = data;
    if (subprocess->out->len > 0 && subprocess->out->str[subprocess->out->len - 1] != '\n')
        g_string_append_c(subprocess->out, '\n');
    logfile_write(&steps->log, subprocess->out->str, subprocess->out->len);
    if (!subprocess_succeeded(subprocess) && !steps->failure) {
        steps->failure = subprocess_describe_failure(subprocess);
        steps->ending = subprocess->timed_out ? (Ending){ 0 } : subprocess->ending;
    }
    g_clear_pointer(&steps->state->subprocess, subprocess_free);
    run_next(steps);
}

static void run_next(Steps *steps)
{
    StepsState *state = steps->state;
    if (state->next == state->commands->len || (steps->failure && state->kind == STEPS_SETUP)) {
        logfile_finish(&steps->log);
        state->done(state->data);
        return;
    }
    SubprocessSpec how = { .argv = state->commands->pdata[state->next++],
                           .env = state->env,
                           .cwd = state->cwd,
                           .timeout = state->timeout,
                           .merge_streams = true,
                           .cpus = state->has_cpus ? &state->cpus : NULL };
    state->subprocess = subprocess_start(state->supervisors, &how, on_step_done, steps);
    g_autofree char *heading = g_strconcat("$ ", state->subprocess->command, "\n", NULL);
    logfile_write(&steps->log, heading, strlen(heading));
}

static gboolean begin(void *data)
{
    Steps *steps = data;
    steps->state->timer = 0;
    run_next(steps);
    return G_SOURCE_REMOVE;
}

void steps_start(Steps *steps, void (*done)(void *data), void *data)
{
    steps->state->done = done;
    steps->state->data = data;
    steps->state->timer = g_timeout_add(0, begin, steps);
}

static void forget(void *steps)
{
    detached = g_slist_remove(detached, steps);
    steps_free(steps);
}

void steps_detach(Steps *steps)
{
    StepsState *state = steps->state;
    if (!state->done) {
        static const char heading[] = "# the run was interrupted\n";
        logfile_write(&steps->log, heading, strlen(heading));
        state->timer = g_timeout_add(KILL_TAKES_MS, begin, steps);
    }
    state->done = forget;
    state->data = steps;
    detached = g_slist_prepend(detached, steps);
}

static gboolean forget_all(void *timer)
{
    *(guint *)timer = 0;
    while (detached)
        forget(detached->data);
    return G_SOURCE_REMOVE;
}

void steps_await_detached(void)
{
    /* A cell's own folder is removed with the cell if it is empty. */
    for (const GSList *link = detached; link; link = link->next)
        g_mkdir_with_parents(((const Steps *)link->data)->state->work_dir, 0777);
    guint timer = 0;
    timer = g_timeout_add_seconds(DETACHED_SECONDS, forget_all, &timer);
    while (detached)
        loop_wait(LOOP_NO_LIMIT);
    g_clear_handle_id(&timer, g_source_remove);
}
