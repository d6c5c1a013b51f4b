#include "runner/cases/steps.h"

#include <string.h>

enum { KILL_TAKES_MS = 1200, DETACHED_SECONDS = 10 };

typedef struct StepsState {
    Keepers *keepers;
    StepsKind kind;
    GPtrArray *commands; /* lists of words */
    guint next;
    char **env;
    char *cwd, *work_dir;
    double timeout;
    cpu_set_t cpus;
    bool has_cpus; /* a cell on hosts has none here */
    Errand *errand;
    guint timer;
    void (*done)(void *context);
    void *context;
} StepsState;

/* They outlive their cells, and so everything that could own them. */
static GSList *detached;

Steps *steps_new(const Recipe *recipe, StepsKind kind)
{
    const Booking *booking = recipe->booking;
    const Case *test = booking->cell->test;
    Steps *steps = g_new0(Steps, 1);
    steps->log.path = g_build_filename(booking->out_dir, recipe->folder,
                                       kind == STEPS_SETUP ? "setup.log" : "teardown.log", NULL);
    steps->state = g_new0(StepsState, 1);
    *steps->state = (StepsState){ booking->stacks->session->keepers,
                                  kind,
                                  g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
                                  .env = g_strdupv(recipe->first->env),
                                  .cwd = g_strdup(recipe->cwd),
                                  .work_dir = g_strdup(recipe->work_dir),
                                  .timeout = test->timeout,
                                  .cpus = booking_cpus(booking),
                                  .has_cpus = !booking->share };
    const GPtrArray *commands = kind == STEPS_SETUP ? test->setup : test->teardown;
    for (guint i = 0; i < commands->len; i++) {
        g_autoptr(GError) error = NULL;
        char **words = setting_expand(recipe->first, commands->pdata[i], &error);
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
    g_clear_pointer(&state->errand, errand_free);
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

static void on_step_done(Errand *errand, void *context)
{
    Steps *steps = context;
    if (errand->out->len > 0 && errand->out->str[errand->out->len - 1] != '\n')
        g_string_append_c(errand->out, '\n');
    logfile_write(&steps->log, errand->out->str, errand->out->len);
    if (!errand_succeeded(errand) && !steps->failure) {
        steps->failure = errand_describe_failure(errand);
        steps->ending = errand->timed_out ? (Ending){ 0 } : errand->ending;
    }
    g_clear_pointer(&steps->state->errand, errand_free);
    run_next(steps);
}

static void run_next(Steps *steps)
{
    StepsState *state = steps->state;
    if (state->next == state->commands->len || (steps->failure && state->kind == STEPS_SETUP)) {
        logfile_finish(&steps->log);
        state->done(state->context);
        return;
    }
    ErrandSpec spec = { .argv = state->commands->pdata[state->next++],
                        .env = state->env,
                        .cwd = state->cwd,
                        .timeout = state->timeout,
                        .merge_streams = true,
                        .cpus = state->has_cpus ? &state->cpus : NULL };
    state->errand = errand_start(state->keepers, &spec, on_step_done, steps);
    g_autofree char *heading = g_strconcat("$ ", state->errand->command, "\n", NULL);
    logfile_write(&steps->log, heading, strlen(heading));
}

static gboolean begin(void *context)
{
    Steps *steps = context;
    steps->state->timer = 0;
    run_next(steps);
    return G_SOURCE_REMOVE;
}

void steps_start(Steps *steps, void (*done)(void *context), void *context)
{
    steps->state->done = done;
    steps->state->context = context;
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
    state->context = steps;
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
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&timer, g_source_remove);
}
