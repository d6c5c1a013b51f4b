/* The nodes of the allocation that rankgrid runs in, reached through the scheduler's steps. */
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "runner/hosts/hosts.h"
#include "runner/mpi/user_options.h"
#include "runner/process/loop.h"
#include "runner/stacks/layout.h"
#include "runner/stacks/provider.h"

#include <string.h>

enum { MOST_ANSWER_BYTES = 64 << 20 };

static const Scheduler *scheduler_of(const RunContext *context)
{
    return scheduler_of_job(context->session->environment);
}

/* Which plugin of the scheduler starts each stack. A wrong one can give every rank a world of its
 * own and no error, so each is tried with a small program. */

static const char source[] = "#include <mpi.h>\n"
                             "#include <stdio.h>\n"
                             "int main(int argc, char **argv)\n"
                             "{\n"
                             "    int size = 0;\n"
                             "    MPI_Init(&argc, &argv);\n"
                             "    MPI_Comm_size(MPI_COMM_WORLD, &size);\n"
                             "    printf(\"world of %d\\n\", size);\n"
                             "    fflush(stdout);\n"
                             "    return MPI_Finalize();\n"
                             "}\n";

typedef struct {
    const RunContext *context;
    const Scheduler *scheduler;
    const char *dir;
    const JobNode *node;
    Value *value;
    Cell *alone;
    Environment *environment;
    char *program;
    const char *named[2];          /* the site's choice, if it has one */
    const char *const *candidates; /* those not yet tried */
    const char *plugin;            /* that is being tried; NULL during the build */
    GString *findings;
    Subprocess *subprocess; /* NULL once it is over */
} Trial;

static void trial_free(void *data)
{
    Trial *trial = data;
    cell_free(trial->alone);
    environment_free(trial->environment);
    g_string_free(trial->findings, TRUE);
    g_free(trial->program);
    g_free(trial);
}

static void on_done(Subprocess *finished, void *data);

/* Takes the words. */
static void start(Trial *trial, GPtrArray *words)
{
    g_auto(GStrv) argv = strv_from_array(words);
    SubprocessSpec spec = { argv, trial->environment->env, trial->dir, probe_timeout() };
    trial->subprocess =
        subprocess_start(trial->context->session->supervisors, &spec, on_done, trial);
}

static void give_up(const Trial *trial)
{
    g_autofree char *findings = text_one_line(trial->findings->str);
    if (trial->named[0] && trial->plugin)
        facts_mark(trial->value->facts, BROKEN, "%s", findings);
    else if (trial->named[0])
        stacks_get(trial->context->stacks, trial->value)->step_plugin = trial->named[0];
    else
        g_message("mpi=%s will be started by its own launcher, not by %s: %s", trial->value->name,
                  trial->scheduler->step_program, findings);
}

static void try_next(Trial *trial)
{
    if (!*trial->candidates) {
        give_up(trial);
        return;
    }
    trial->plugin = *trial->candidates++;
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    Step step = { "rankgrid-trial", trial->plugin, 2, trial->node->name,
                  .resources = trial->node->alone };
    trial->scheduler->add_step_words(&step, trial->environment->env, words);
    strv_add(words, trial->program, NULL);
    start(trial, words);
}

static void note_failure(const Trial *trial, Subprocess *subprocess)
{
    if (trial->plugin) {
        g_free(subprocess->command);
        subprocess->command = g_strdup_printf("%s %s=%s", trial->scheduler->step_program,
                                              trial->scheduler->plugin_option, trial->plugin);
    }
    g_autofree char *finding =
        strstr(subprocess->out->str, "world of 1\n")
            ? g_strdup_printf("`%s` gave each of 2 ranks a world of size 1", subprocess->command)
            : subprocess_describe_failure(subprocess);
    g_string_append_printf(trial->findings, "%s%s", trial->findings->len ? "; " : "", finding);
}

static void on_done(Subprocess *finished G_GNUC_UNUSED, void *data)
{
    Trial *trial = data;
    g_autoptr(Subprocess) subprocess = g_steal_pointer(&trial->subprocess);
    if (trial->plugin && strstr(subprocess->out->str, "world of 2\n")) {
        stacks_get(trial->context->stacks, trial->value)->step_plugin = trial->plugin;
        return;
    }
    if (trial->plugin || !subprocess_succeeded(subprocess))
        note_failure(trial, subprocess);
    if (trial->plugin || subprocess_succeeded(subprocess))
        try_next(trial);
    else
        give_up(trial);
}

static void build(Trial *trial)
{
    g_autoptr(GError) error = NULL;
    Fact compiler;
    if (!stacks_enter(trial->context, trial->environment, EXPORT_WHAT_IS_KNOWN, &error) ||
        !facts_lookup(trial->value->facts, "mpi.compiler", &compiler, &error)) {
        g_string_append(trial->findings, error ? error->message : "it has no compiler");
        give_up(trial);
        return;
    }
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, (char *const *)(compiler.list ? compiler.list : WORDS(compiler.text)));
    strv_add(words, "world.c", "-o", trial->program, NULL);
    start(trial, words);
}

static Trial *trial_new(const RunContext *context, Value *value, const char *named, const char *dir,
                        const JobNode *node)
{
    Cell *alone = cell_new(context->suite, NULL);
    alone->values[value->axis->index] = value;
    Trial *trial = g_new0(Trial, 1);
    *trial = (Trial){ context,
                      scheduler_of(context),
                      dir,
                      node,
                      value,
                      alone,
                      environment_new(alone, context->session->environment),
                      g_strdup_printf("%s/world-%s", dir, value->encoded_name),
                      { named },
                      .findings = g_string_new(NULL) };
    trial->candidates =
        named ? trial->named
              : mpi_library_step_plugins(stacks_get(context->stacks, value)->survey.name);
    return trial;
}

/* In the cache, since the nodes share that. */
static char *make_folder(const Session *session)
{
    g_autofree char *cache = session_cache(session, "probes");
    char *dir = g_build_filename(cache, "trial-XXXXXX", NULL);
    g_autofree char *path = g_mkdtemp(dir) ? g_build_filename(dir, "world.c", NULL) : NULL;
    if (path)
        g_file_set_contents(path, source, -1, NULL);
    return dir;
}

/* What a launcher of an unknown kind does besides launching cannot be told, so it is kept. */
static bool is_tried(const Scheduler *scheduler, const Stack *mpi, const Node *named)
{
    if (!mpi->family)
        return false;
    if (named)
        return !g_str_equal(named->text, "launcher");
    return mpi->family != &family_generic ||
           scheduler_is_step_program(scheduler, mpi->launcher_words[0]);
}

/* Sets each MPI stack's `step_plugin`, and leaves it NULL where the stack's own launcher has to
 * serve. A stack for which the site names a plugin that fails is marked as broken. */
static void plugin_trial_run(const RunContext *context, const Site *site, const JobNode *node)
{
    const Axis *axis = suite_axis(context->suite, "mpi");
    if (!axis)
        return;
    g_autofree char *dir = make_folder(context->session);
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func(trial_free);
    for (guint i = 0; i < axis->values->len; i++) {
        Value *value = axis->values->pdata[i];
        const Node *named = node_get(site->plugins, value->name);
        if (facts_presence(value->facts) != PRESENT ||
            !is_tried(scheduler_of(context), stacks_get(context->stacks, value), named))
            continue;
        g_ptr_array_add(trials, trial_new(context, value, named ? named->text : NULL, dir, node));
        build(trials->pdata[trials->len - 1]);
    }
    for (guint i = 0; i < trials->len; i++)
        while (((const Trial *)trials->pdata[i])->subprocess)
            loop_wait(LOOP_NO_LIMIT);
    remove_tree(dir);
}

/* Steps */

static void add_step(const RunContext *context, const Step *step, GPtrArray *words)
{
    scheduler_of(context)->add_step_words(step, context->session->environment, words);
}

static const JobNode *node_of(const RunContext *context, const Host *host)
{
    guint index = 0;
    g_ptr_array_find(context->hosts->pool->hosts, host, &index);
    return &g_array_index(context->hosts->backend->job_nodes, JobNode, index);
}

static void add_lone_step(const RunContext *context, const char *name, const Host *host,
                          GPtrArray *words)
{
    Step step = { name, "none", 1, host->name, .resources = node_of(context, host)->alone };
    add_step(context, &step, words);
}

static bool start_agent(const RunContext *context, const Host *host, char *const *argv,
                        GPtrArray *words, GError **error G_GNUC_UNUSED)
{
    add_lone_step(context, "rankgrid-agent", host, words);
    strv_add_all(words, argv);
    return true;
}

static void run_on_host(const RemoteLaunch *remote, GPtrArray *words)
{
    add_lone_step(remote->context, remote->id, host_share_part(remote->share, 0)->host, words);
}

/* A node on which the cell may be given a GPU that a step over all its nodes would lack, or NULL.
 */
static const JobNode *node_beyond_step(const RunContext *context, const HostShare *share)
{
    for (guint i = 0; share->parts->len > 1 && i < share->parts->len; i++) {
        const HostPart *part = host_share_part(share, i);
        if (part->devices > 0 && node_of(context, part->host)->has_more_alone)
            return node_of(context, part->host);
    }
    return NULL;
}

static const Stack *mpi_of(const RunContext *context, const Cell *cell)
{
    return stacks_get(context->stacks, cell_value(cell, "mpi"));
}

static bool launch(const RemoteLaunch *remote, const char *scratch, GPtrArray *words,
                   GPtrArray *settings G_GNUC_UNUSED, GError **error)
{
    const HostShare *share = remote->share;
    const Stack *mpi = mpi_of(remote->context, remote->cell);
    const JobNode *richer = node_beyond_step(remote->context, share);
    if (richer) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT,
                    "no step of %s on several nodes can have all the job's GPUs on %s; ask for "
                    "equally many of one type on each node",
                    scheduler_of(remote->context)->step_program, richer->name);
        return false;
    }
    g_autofree char *node_file = g_build_filename(scratch, "nodes", NULL);
    const JobNode *first = node_of(remote->context, host_share_part(share, 0)->host);
    bool alone = share->parts->len == 1;
    Step step = { remote->id,   mpi->step_plugin,
                  share->ranks, alone ? first->name : NULL,
                  node_file,    alone ? first->alone : first->together };
    add_step(remote->context, &step, words);
    strv_add_all(words, mpi->launcher_words + 1);
    return step.node || host_share_write(share, node_file, error);
}

/* A launcher that rankgrid cannot send to other nodes is itself run on the cell's one node. */
static bool launch_in_place(const RemoteLaunch *remote, const char *scratch G_GNUC_UNUSED,
                            GPtrArray *words, GPtrArray *settings G_GNUC_UNUSED, GError **error)
{
    if (remote->share->parts->len > 1) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT,
                    "rankgrid cannot spread this launcher over %u nodes; name a plugin for %s "
                    "under '%s: {mpi: ...}'",
                    remote->share->parts->len, scheduler_of(remote->context)->step_program,
                    scheduler_of(remote->context)->key);
        return false;
    }
    g_autoptr(GPtrArray) before = g_ptr_array_new();
    backend_shell.run_on_host(remote, before);
    for (guint i = 0; i < before->len; i++)
        g_ptr_array_insert(words, (gint)i, before->pdata[i]);
    return true;
}

static const RemoteBackend backend_in_place = { .launch = launch_in_place };

/* As HYDRA_BINDING does, which only the stack's own launcher reads. */
static bool asks_for_binding(const Stack *mpi, const GPtrArray *env)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < env->len; i++) {
        const Variable *variable = env->pdata[i];
        g_ptr_array_add(variables, g_strconcat(variable->name, "=", variable->value->source, NULL));
    }
    g_autoptr(UserOptions) user = user_options_new(mpi->family, &mpi->survey, words, variables);
    return user_options_bind(user);
}

static bool tunes_launcher(const Stack *mpi, const Tuning *tuning)
{
    return tuning && (tuning->launcher_args || asks_for_binding(mpi, tuning->env));
}

static bool speaks_to_launcher(const RunContext *context, const Cell *cell)
{
    const Stack *mpi = mpi_of(context, cell);
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] && tunes_launcher(mpi, &cell->values[i]->tuning))
            return true;
    return tunes_launcher(mpi, cell_described_transport(cell)) || mpi->launcher_words[1] ||
           asks_for_binding(mpi, cell->test->env) || layout_of(context, cell);
}

/* Without the words that the suite has for a launcher, a cell would not be what its label says. A
 * launcher's daemons run under the host agents, each of which has all of its node's GPUs. */
const RemoteBackend *backend_for(const RemoteBackend *backend, const RunContext *context,
                                 const Cell *cell, const HostShare *share)
{
    if (!backend->scheduler)
        return backend;
    const Stack *mpi = mpi_of(context, cell);
    if (scheduler_is_step_program(scheduler_of(context), mpi->launcher_words[0]) ||
        (mpi->step_plugin && !speaks_to_launcher(context, cell) &&
         (backend_shell.lack(mpi) || !node_beyond_step(context, share))))
        return backend;
    return backend_shell.lack(mpi) ? &backend_in_place : &backend_shell;
}

static char *ask(const char *const *argv, const void *data, GError **error)
{
    const RunContext *context = data;
    SubprocessSpec spec = { (char *const *)argv, context->session->environment,
                            .timeout = probe_timeout(), .most_bytes = MOST_ANSWER_BYTES };
    g_autoptr(Subprocess) subprocess =
        subprocess_start(context->session->supervisors, &spec, NULL, NULL);
    subprocess_wait(subprocess);
    if (subprocess_succeeded(subprocess))
        return g_strdup(subprocess->out->str);
    g_autofree char *failure = subprocess_describe_failure(subprocess);
    g_set_error_literal(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN, failure);
    return NULL;
}

bool steps_find_hosts(const RunContext *context, HostPool *pool, const RemoteBackend **backend,
                      GError **error)
{
    char **environment = context->session->environment;
    const Scheduler *scheduler = scheduler_of(context);
    Site site = { 0 };
    if (!schedulers_check_suite(context->suite, error) ||
        (scheduler && !site_read(context->suite, scheduler->key, &site, error)))
        return false;
    if (!scheduler || !site.steps)
        return true;
    GArray *nodes =
        arena_own(context->suite->arena, job_nodes_new(), (GDestroyNotify)g_array_unref);
    if (!scheduler->list_job_nodes(environment, ask, context, nodes, error)) {
        g_prefix_error(error, "cannot list the allocation's nodes: ");
        return false;
    }
    if (nodes->len == 0)
        return true;
    for (guint i = 0; i < nodes->len; i++) {
        const JobNode *node = &g_array_index(nodes, JobNode, i);
        host_pool_add(pool, node->name, node->cores);
    }
    plugin_trial_run(context, &site, &g_array_index(nodes, JobNode, 0));

    RemoteBackend *steps = arena_new0(context->suite->arena, RemoteBackend);
    *steps = (RemoteBackend){ start_agent, run_on_host, NULL, launch, scheduler, nodes };
    *backend = steps;
    return true;
}
