#include "runner/cell/suite_options.h"

#include "base/strv.h"
#include "runner/stacks/layout.h"

#include <string.h>

static void add_variables(const Environment *environment, const GPtrArray *env, GPtrArray *to)
{
    for (guint i = 0; i < env->len; i++) {
        const char *name = ((const Variable *)env->pdata[i])->name;
        const char *value = g_environ_getenv(environment->env, name);
        if (value)
            g_ptr_array_add(to, g_strconcat(name, "=", value, NULL));
    }
}

static bool add_tuning(const Environment *environment, const Tuning *tuning, SuiteOptions *suite,
                       GError **error)
{
    Scope scope = environment_scope(environment);
    add_variables(environment, tuning->env, suite->variables);
    return command_expand(tuning->launcher_args, &scope, suite->arguments, error);
}

static bool expand_ranks_args(const Environment *environment, SuiteOptions *suite, GError **error)
{
    const Cell *cell = environment->cell;
    const Command *ranks_args = cell_value(cell, "mpi")->mpi.ranks_args;
    if (!ranks_args)
        return true;
    g_autoptr(Environment) counted = environment_new(cell, environment->env);
    g_autofree char *count = g_strdup_printf("%d", cell_count(cell, "ranks"));
    if (!cell_value(cell, "ranks"))
        environment_define(counted, "ranks", count);
    Scope scope = environment_scope(counted);
    suite->ranks_args = g_ptr_array_new_with_free_func(g_free);
    return command_expand(ranks_args, &scope, suite->ranks_args, error);
}

SuiteOptions *suite_options_read(const CellRun *run, const Environment *environment, GError **error)
{
    const Cell *cell = environment->cell;
    g_autoptr(SuiteOptions) suite = g_new0(SuiteOptions, 1);
    suite->arguments = g_ptr_array_new_with_free_func(g_free);
    suite->variables = g_ptr_array_new_with_free_func(g_free);
    const Tuning *transport = cell_described_transport(cell);
    if (transport && !add_tuning(environment, transport, suite, error))
        return NULL;
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] && !add_tuning(environment, &cell->values[i]->tuning, suite, error))
            return NULL;
    add_variables(environment, cell->test->env, suite->variables);
    if (!expand_ranks_args(environment, suite, error))
        return NULL;

    const Stack *mpi = stacks_get(run->context->stacks, cell_value(run->cell, "mpi"));
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, mpi->launcher_words + 1);
    const GPtrArray *lists[] = { suite->arguments, suite->ranks_args };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = 0; lists[i] && j < lists[i]->len; j++)
            strv_add(words, lists[i]->pdata[j], NULL);
    suite->options = user_options_new(mpi->family, &mpi->survey, words, suite->variables);
    return g_steal_pointer(&suite);
}

void suite_options_free(SuiteOptions *suite)
{
    g_ptr_array_unref(suite->arguments);
    g_ptr_array_unref(suite->variables);
    g_clear_pointer(&suite->ranks_args, g_ptr_array_unref);
    g_clear_pointer(&suite->options, user_options_free);
    g_free(suite);
}

static Topic stated_topics(const Cell *cell)
{
    const Value *value = cell_value(cell, "placement");
    if (!value)
        return TOPIC_NONE;
    return (value->placement.map_by ? TOPIC_MAPPING : TOPIC_NONE) |
           (value->placement.bind_to ? TOPIC_BINDING : TOPIC_NONE) |
           (value->placement.oversubscribe ? TOPIC_OVERSUBSCRIBING : TOPIC_NONE);
}

bool suite_options_prevail(const SuiteOptions *suite, const CellRun *run, GPtrArray *words,
                           guint first, GPtrArray *settings, GError **error)
{
    if (!user_options_prevail(suite->options, stated_topics(run->cell), words, first, settings,
                              error))
        return false;
    suite_options_report_overridden(suite, run, words, first, settings);
    return true;
}

/* The option may have a shorter name, as --mpi has for SLURM_MPI_TYPE. */
static bool overrides(const char *word, const char *name, const char *value, const char *prefix)
{
    if (!g_str_has_prefix(word, "--"))
        return g_str_equal(word, name);
    g_auto(GStrv) parts = g_strsplit(word + strlen("--"), "=", 2);
    g_autofree char *option = g_strdelimit(g_ascii_strup(parts[0] ? parts[0] : "", -1), "-", '_');
    g_autofree char *same = g_strconcat(prefix, "_", option, NULL);
    g_autofree char *typed = g_strconcat(same, "_TYPE", NULL);
    return (g_str_equal(name, same) || g_str_equal(name, typed)) && parts[0] && parts[1] &&
           !g_str_equal(parts[1], value);
}

bool suite_options_fit_step(const SuiteOptions *suite, const char *prefix, const GPtrArray *words,
                            GError **error)
{
    for (guint i = 0; i < suite->variables->len; i++) {
        g_auto(GStrv) variable = g_strsplit(suite->variables->pdata[i], "=", 2);
        for (guint j = 0; g_str_has_prefix(variable[0], prefix) && j < words->len; j++) {
            if (!overrides(words->pdata[j], variable[0], variable[1], prefix))
                continue;
            g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_INVALID,
                        "the suite sets %s, which rankgrid's own step overrides; give it as an "
                        "option in the stack's 'launcher'",
                        variable[0]);
            return false;
        }
    }
    return true;
}

/* GLib's quarks remember the texts. */
static void warn_once(const char *text)
{
    if (g_quark_try_string(text))
        return;
    g_quark_from_string(text);
    g_message("%s", text);
}

void suite_options_report_overridden(const SuiteOptions *suite, const CellRun *run,
                                     const GPtrArray *words, guint first, const GPtrArray *settings)
{
    g_autoptr(GPtrArray) sentences = user_options_overridden(
        suite->options, run->context->session->environment, words, first, settings);
    const char *output = user_options_find(suite->options, TOPIC_OUTPUT);
    if (output && !run->cell->test->launches_itself)
        g_ptr_array_add(sentences, g_strdup_printf("the launcher's option '%s' does not apply to "
                                                   "the ranks' output, which goes to each cell's "
                                                   "logs without passing the launcher",
                                                   output));
    for (guint i = 0; i < sentences->len; i++)
        warn_once(sentences->pdata[i]);
}

void suite_options_open_placement(const SuiteOptions *suite, const Cell *cell,
                                  PlacementContext *context)
{
    const PlacementSettings *stated = &cell_value(cell, "placement")->placement;
    context->binding_is_open = !stated->bind_to && user_options_find(suite->options, TOPIC_BINDING);
    context->width_is_open =
        !stated->cores_per_rank && user_options_find(suite->options, TOPIC_MAPPING);
}
