/* Talking to the wrappers through which the launcher starts the ranks. */
#include "base/strv.h"
#include "runner/cell/hidden_job.h"
#include "runner/cell/job_private.h"
#include "runner/cell/judge/job_end.h"
#include "runner/cell/suite_options.h"
#include "runner/hosts/host_agent.h"

#include <glib-unix.h>

enum {
    /* How long a rank's end is kept from the launcher. While the verdict is still open, a later
     * failure of another rank must not be lost to the launcher's kill. */
    HOLD_WHILE_OPEN_MS = 1000,
    HOLD_AFTER_FAILURE_MS = 250,
    /* Hydra does not end a job in which a rank has left without calling MPI_Init. */
    STOP_AFTER_FAILURE_MS = 3000,
};

/* A rank's wrapper, which has connected either to rankgrid or to a host's agent. */
struct WrapperConnection {
    Job *job;
    Connection *connection;
    RemoteWrapper *remote;
    RankProcess *process; /* NULL until it has said which it is */
};

static void request_release(const WrapperConnection *wrapper)
{
    if (wrapper->connection)
        connection_request(wrapper->connection, REQUEST_RELEASE);
    else
        remote_wrapper_release(wrapper->remote);
}

static gboolean release(void *data)
{
    RankProcess *process = data;
    g_clear_handle_id(&process->release_timer, g_source_remove);
    if (process->wrapper)
        request_release(process->wrapper);
    return G_SOURCE_CONTINUE;
}

static gboolean stop_after_failure(void *data)
{
    Job *job = data;
    job->stop_timer = 0;
    job_stop(job);
    return G_SOURCE_REMOVE;
}

static void on_rank_ended(Job *job, RankProcess *process)
{
    int status = ending_exit(&process->ending);
    bool failed = exit_is_failure(&job->spec->run->cell->test->exits, status);
    /* After MPI_Finalize nobody waits for this rank, so the others can all be heard out. */
    bool held_to_the_end =
        status != 0 && !failed && job->evidence &&
        (process->wrapper->connection ? evidence_has_finalised(job->evidence, process->rank)
                                      : process->wrapper->remote->finalised);
    /* The driver aborts each rank after its dump, and the launcher would cut the others' short. */
    held_to_the_end |= job->spec->run->dumps && job->overdue;
    bool decides = failed && !checks_may_excuse_failure(job->checks);
    if (!held_to_the_end)
        process->release_timer =
            g_timeout_add(decides ? HOLD_AFTER_FAILURE_MS : HOLD_WHILE_OPEN_MS, release, process);
    if (status != 0 && !held_to_the_end && !job->stop_timer && job->stopped_at == 0)
        job->stop_timer = g_timeout_add(STOP_AFTER_FAILURE_MS, stop_after_failure, job);
    for (int i = 0; i < job->count; i++)
        if (!job->ranks[i].ending.ended && !job->ranks[i].ending.start_error)
            return;
    g_clear_handle_id(&job->stop_timer, g_source_remove);
    for (int i = 0; i < job->count; i++)
        release(&job->ranks[i]);
}

static bool is_set_for_host(const Environment *rank, const char *variable)
{
    if (!host_agent_variable_is_the_hosts(variable))
        return false;
    g_autofree char *name = g_strndup(variable, strcspn(variable, "="));
    return json_object_get(rank->changes, name) != NULL;
}

/* The rank inherits the rest through the launcher, which may have added to it. A host has its own
 * mask in place of the launcher's, so the rank's is sent even if the two are equal. */
static char **beyond_launcher(const Environment *rank, char **environment,
                              char **launcher_environment)
{
    g_autoptr(GHashTable) inherited = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **variable = launcher_environment; *variable; variable++)
        g_hash_table_add(inherited, *variable);
    GPtrArray *added = g_ptr_array_new_with_free_func(g_free);
    for (char **variable = environment; *variable; variable++)
        if (!g_hash_table_contains(inherited, *variable) || is_set_for_host(rank, *variable))
            g_ptr_array_add(added, g_strdup(*variable));
    return strv_from_array(added);
}

/* Hydra passes its whole environment on, which in a batch job has the first node's name and GPUs.
 * Takes `added`. */
static char **restore_hosts_own(const Host *host, const Environment *rank,
                                const UserOptions *options, char **added)
{
    g_auto(GStrv) own = host_agent_adapt_environment(host->agent, (char *const[]){ NULL });
    for (char **variable = own; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (!json_object_get(rank->changes, parts[0]) && !user_options_mention(options, parts[0]))
            added = g_environ_setenv(added, parts[0], parts[1], FALSE);
    }
    return added;
}

static bool start_rank(Job *job, RankProcess *process, GError **error)
{
    g_auto(GStrv) command = NULL;
    g_autoptr(Environment) rank = launch_spec_rank(job->spec, process->rank, &command, error);
    if (!rank || !job_open_streams(process, error))
        return false;
    /* What the launcher was told to give the rank must outlast the wrapper. */
    const UserOptions *options = job->spec->wrapped ? job->spec->options->options : NULL;
    g_auto(GStrv) exports = options ? user_options_exports(options) : NULL;
    environment_export_all(rank, exports);
    bool has_folder = options && user_options_find(options, TOPIC_FOLDER);
    g_auto(GStrv) whole = job_observed_environment(job, process->rank, rank->env);
    g_auto(GStrv) added = beyond_launcher(
        rank, whole,
        job->spec->on_host ? job->spec->run->context->session->environment : job->spec->outer->env);
    if (options && process->wrapper->remote && !job->step)
        added = restore_hosts_own(process->wrapper->remote->host, rank, options, added);
    added = hidden_job_amend_additions(job->spec, added);
    ProcessSpec spawn = { .argv = command,
                          .env = added,
                          .cwd = has_folder ? "" : job->spec->cwd,
                          .out = pipe_reader_write_end(process->out->reader),
                          .err = pipe_reader_write_end(process->err->reader) };
    if (process->wrapper->connection)
        connection_start(process->wrapper->connection, &spawn);
    else
        remote_wrapper_start(process->wrapper->remote, process->rank, &spawn);
    job_hand_over_streams(process);
    return true;
}

/* Where the launcher does not say, ranks are numbered as they come. */
static RankProcess *place_of(Job *job, int rank)
{
    for (int i = 0; rank < 0 && i < job->count; i++)
        if (!job->ranks[i].came)
            return &job->ranks[i];
    return rank >= 0 && rank < job->count && !job->ranks[rank].came ? &job->ranks[rank] : NULL;
}

/* Its devices are those of one host, and another's are not leased for it. */
static bool check_host(const RankProcess *process, GError **error)
{
    const CellRun *run = process->job->spec->run;
    if (!run->resources.hosts || !run->resources.assignment ||
        assignment_device_count(run->resources.assignment) == 0)
        return true;
    guint part = host_share_locate(run->resources.hosts, (unsigned)process->rank, NULL);
    const Host *booked = host_share_part(run->resources.hosts, part)->host;
    if (process->wrapper->remote && process->wrapper->remote->host == booked)
        return true;
    g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN,
                "the launcher put rank %d on %s, but its devices are on %s", process->rank,
                process->host, booked->name);
    return false;
}

static void accept_wrapper(WrapperConnection *wrapper, const Event *hello)
{
    Job *job = wrapper->job;
    RankProcess *process = place_of(job, hello->value);
    job->surplus_ranks += !process;
    if (!process || !job->process) {
        request_release(wrapper);
        return;
    }
    if (job->step)
        step_watch_begin(job->step);
    wrapper->process = process;
    process->wrapper = wrapper;
    process->host = g_strdup(wrapper->remote ? wrapper->remote->host->name : hello->text);
    process->cpus = hello->cpus;
    g_autoptr(GError) error = NULL;
    if (!check_host(process, &error) || !start_rank(job, process, &error))
        job_fail(job, error->message);
}

static void on_note(const char *text, void *data)
{
    Job *job = data;
    if (job->leftovers.len < MOST_LEFTOVERS)
        texts_add(&job->leftovers, text);
}

static void on_event(const Event *event, void *data)
{
    WrapperConnection *wrapper = data;
    if (event && event->kind == EVENT_HELLO && !wrapper->process)
        accept_wrapper(wrapper, event);
    RankProcess *process = wrapper->process;
    /* The launcher killed the wrapper. What a rank's script had started is orphaned and still
     * holds the launcher's descriptors, for which Hydra would wait. */
    if (!event && process && !process->ending.ended && wrapper->job->process)
        process_sweep(wrapper->job->process);
    if (!event || !process)
        return;
    ending_apply(&process->ending, event);
    if (event->kind == EVENT_LEFTOVER)
        on_note(event->text, wrapper->job);
    if (event->kind == EVENT_ENDED || event->kind == EVENT_NOT_STARTED)
        on_rank_ended(wrapper->job, process);
}

static WrapperConnection *add_wrapper(Job *job)
{
    WrapperConnection *wrapper = g_new0(WrapperConnection, 1);
    wrapper->job = job;
    g_ptr_array_add(job->wrappers, wrapper);
    return wrapper;
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Job *job = data;
    g_autoptr(GError) error = NULL;
    /* All that wait, since a turn of the main loop costs as much as there are ranks. */
    for (int socket; (socket = connection_accept(listener, &error)) >= 0;) {
        WrapperConnection *wrapper = add_wrapper(job);
        wrapper->connection = connection_new(socket, on_event, wrapper);
    }
    if (error) {
        job_fail(job, error->message);
        g_clear_handle_id(&job->listener_watch, g_source_remove);
    }
    return G_SOURCE_CONTINUE;
}

bool job_listen(Job *job, GError **error)
{
    job->listener = connection_listen(job->spec->socket_path, error);
    if (job->listener < 0)
        return false;

    job->listener_watch = g_unix_fd_add(job->listener, G_IO_IN, on_connection, job);
    return true;
}

static void on_remote_event(RemoteWrapper *remote, const Event *event, void *job)
{
    WrapperConnection *wrapper = remote->data = remote->data ? remote->data : add_wrapper(job);
    wrapper->remote = remote;
    on_event(event, wrapper);
}

static void on_remote_output(RemoteWrapper *remote, int fd, const char *bytes, size_t length)
{
    const WrapperConnection *wrapper = remote->data;
    const RankProcess *process = wrapper ? wrapper->process : NULL;
    if (process && process->err)
        pipe_reader_feed((fd == STDOUT_FILENO ? process->out : process->err)->reader, bytes,
                         length);
}

static void on_remote_failure(const char *text, bool host_lost, void *data)
{
    Job *job = data;
    job->host_lost |= host_lost;
    job_fail(job, text);
}

void job_open_hosts(Job *job, void (*ready)(void *job))
{
    const LaunchSpec *spec = job->spec;
    const CellRun *run = spec->run;
    RemoteJobSpec remote = { .session = run->context->session,
                             .share = run->resources.hosts,
                             .out_dir = run->output->dir,
                             .scratch = spec->scratch,
                             .work_dir = spec->work_dir,
                             .cwd = spec->cwd,
                             .socket_path = spec->socket_path,
                             .command = spec->command,
                             .self_launched = !job->spec->wrapped,
                             .evidence = job->evidence,
                             .calls = job->calls,
                             .on_event = on_remote_event,
                             .on_output = on_remote_output,
                             .on_note = on_note,
                             .on_failure = on_remote_failure,
                             .data = job };
    job->remote = remote_job_open(&remote, ready);
}

void job_drain_wrappers(const Job *job)
{
    for (int i = 0; i < job->count; i++)
        if (job->ranks[i].wrapper && job->ranks[i].wrapper->connection)
            connection_drain(job->ranks[i].wrapper->connection);
}

static void for_each_connection(const Job *job, void (*act)(Connection *connection))
{
    for (guint i = 0; i < job->wrappers->len; i++) {
        const WrapperConnection *wrapper = job->wrappers->pdata[i];
        if (wrapper->connection)
            act(wrapper->connection);
    }
}

void job_stop_listening(Job *job)
{
    g_clear_handle_id(&job->listener_watch, g_source_remove);
    if (job->listener >= 0)
        close(job->listener);
    job->listener = -1;
    for_each_connection(job, connection_drain);
    for_each_connection(job, connection_free);
    g_ptr_array_set_size(job->wrappers, 0);
    for (int i = 0; i < job->count; i++) {
        job->ranks[i].wrapper = NULL;
        g_clear_handle_id(&job->ranks[i].release_timer, g_source_remove);
    }
}
