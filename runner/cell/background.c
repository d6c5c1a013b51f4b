#include "runner/cell/background.h"

#include "runner/hosts/hosts.h"

struct Background {
    GPtrArray *errands;
    guint running;
    char *trouble;
    void (*done)(void *context); /* set once they are being stopped */
    void *context;
};

static void on_load_ended(Errand *errand, void *context)
{
    Background *background = context;
    background->running--;
    bool failed = background->done ? errand->ending.start_error != 0 : !errand_succeeded(errand);
    if (failed && !background->trouble) {
        g_autofree char *failure = errand_describe_failure(errand);
        background->trouble = g_strconcat("the background load ", failure, NULL);
    }
    if (background->done && background->running == 0)
        background->done(background->context);
}

static void start_load(Background *background, const Recipe *recipe, const Command *command)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) argv = setting_expand(recipe->first, command, &error);
    if (!argv) {
        g_free(background->trouble);
        background->trouble = g_strdup(error->message);
        return;
    }
    cpu_set_t cpus = booking_cpus(recipe->booking);
    ErrandSpec spec = { .argv = argv,
                        .env = recipe->first->env,
                        .cwd = recipe->cwd,
                        .timeout = G_MAXINT,
                        .cpus = &cpus };
    const Stacks *stacks = recipe->booking->stacks;
    const HostShare *share = recipe->booking->share;
    for (guint i = 0; i < (share ? share->parts->len : 1); i++, background->running++)
        g_ptr_array_add(
            background->errands,
            share ? hosts_errand(stacks, host_share_part(share, i)->host, &spec, on_load_ended,
                                 background)
                  : errand_start(stacks->session->keepers, &spec, on_load_ended, background));
}

Background *background_start(const Recipe *recipe)
{
    const Cell *cell = recipe->booking->cell;
    Background *background = NULL;
    for (guint i = 0; i < cell->suite->axes->len; i++) {
        if (!cell->values[i] || !cell->values[i]->background)
            continue;
        if (!background) {
            background = g_new0(Background, 1);
            background->errands = g_ptr_array_new_with_free_func((GDestroyNotify)errand_free);
        }
        start_load(background, recipe, cell->values[i]->background);
    }
    return background;
}

bool background_stop(Background *background, void (*done)(void *context), void *context)
{
    background->done = done;
    background->context = context;
    for (guint i = 0; i < background->errands->len; i++)
        errand_stop(background->errands->pdata[i]);
    return background->running > 0;
}

const char *background_trouble(const Background *background)
{
    return background->trouble;
}

void background_free(Background *background)
{
    g_ptr_array_unref(background->errands);
    g_free(background->trouble);
    g_free(background);
}
