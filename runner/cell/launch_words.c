#include "runner/cell/launch_words.h"

#include "runner/cell/layout.h"

#include <string.h>
#include <unistd.h>

const Tuning *launch_words_described_transport(const Cell *cell)
{
    const Value *mpi = cell_value(cell, "mpi"), *transport = cell_value(cell, "transport");
    return mpi && transport ? g_hash_table_lookup(mpi->mpi.transports, transport->name) : NULL;
}

static void add_copies(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        launcher_add(to, from->pdata[i], NULL);
}

void launch_words_begin(const Stack *mpi, const LaunchConditions *conditions, GPtrArray *words,
                        GPtrArray *settings)
{
    for (char **word = mpi->launcher_words; *word; word++)
        launcher_add(words, *word, NULL);
    LaunchConditions here = *conditions;
    here.as_root = geteuid() == 0;
    if (mpi->launcher->prepare)
        mpi->launcher->prepare(&mpi->survey, &here, words, settings);
}

bool launch_words_add_suite_arguments(const Setting *setting, GPtrArray *words, GError **error)
{
    const Cell *cell = setting->cell;
    Scope scope = setting_scope(setting);
    const Tuning *transport = launch_words_described_transport(cell);
    if (transport && !command_expand(transport->launcher_args, &scope, words, error))
        return false;
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] &&
            !command_expand(cell->values[i]->tuning.launcher_args, &scope, words, error))
            return false;
    return true;
}

static bool speaks_of_binding(const GPtrArray *words)
{
    static const char *const options[] = { "-bind-to", "-map-by", "-cpu-set", "-rankfile" };
    for (guint i = 0; i < words->len; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(options); j++)
            if (strstr(words->pdata[i], options[j]))
                return true;
    return false;
}

static bool add_placement(const Booking *booking, const char *scratch, GPtrArray *words,
                          GPtrArray *settings, GError **error)
{
    const PlacementDialect *dialect = layout_dialect(booking->stacks, booking->cell);
    const Layout *layout = layout_of(booking->stacks, booking->cell);
    if (!dialect)
        return true;
    PlacementContext context = { booking->stacks->session->topology,
                                 layout ? &layout->placement : NULL, booking->cores->cpus };
    g_autoptr(PlacementWords) placing = placement_launch_words(dialect, &context, scratch, error);
    if (!placing)
        return false;
    add_copies(words, placing->arguments);
    add_copies(settings, placing->settings);
    return true;
}

bool launch_words(const Booking *booking, const Setting *setting, const char *scratch,
                  GPtrArray *words, GPtrArray *settings, bool *self_bound, GError **error)
{
    const Cell *cell = booking->cell;
    const Value *mpi = cell_value(cell, "mpi"), *transport = cell_value(cell, "transport");
    LaunchConditions conditions = { .oversubscribed =
                                        booking->cores->oversubscribed || booking->cores->shared };
    launch_words_begin(stacks_get(booking->stacks, mpi), &conditions, words, settings);
    if (transport)
        stacks_transport(booking->stacks, mpi, transport, settings);
    if (!launch_words_add_suite_arguments(setting, words, error))
        return false;
    *self_bound = speaks_of_binding(words);
    if ((!*self_bound || layout_of(booking->stacks, cell)) &&
        !add_placement(booking, scratch, words, settings, error))
        return false;
    if (mpi->mpi.ranks_args) {
        g_autoptr(Setting) counted = setting_new(cell, setting->env);
        if (!cell_value(cell, "ranks"))
            setting_define(counted, "ranks", "1");
        Scope scope = setting_scope(counted);
        return command_expand(mpi->mpi.ranks_args, &scope, words, error);
    }
    launcher_add(words, "-n", NULL);
    g_ptr_array_add(words, g_strdup_printf("%d", cell_count(cell, "ranks")));
    return true;
}
