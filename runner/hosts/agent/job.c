/* One attempt at a cell, as far as it runs on this host:
 *
 *   awaiting its files -> ready -> [sampling] -> finishing -> finished */
#include "base/files.h"
#include "base/remove_tree.h"
#include "helpers/observer/protocol.h"
#include "helpers/supervisor/shared_memory.h"
#include "runner/calls/reader.h"
#include "runner/evidence/evidence.h"
#include "runner/evidence/queue_notes.h"
#include "runner/hosts/agent/server.h"
#include "runner/hosts/shared_files.h"
#include "runner/process/subprocess.h"

#include <errno.h>
#include <glib-unix.h>

typedef struct {
    Topic *topic;
    char *scratch, *work_dir;
    bool owns_scratch;
    bool self_launched;
    int listener;
    guint listener_watch;
    FileWait *wait;
    GPtrArray *wrappers; /* AgentWrapper */
    Subprocess *sampler;
    CallReader *calls;
    Json *leftovers;
    guint finish_timer;
    bool finishing, hung_up, finished;
} AgentJob;

/* A rank's wrapper that has called. */
typedef struct {
    AgentJob *job;
    AgentCommand command;
    int rank; /* -1 until rankgrid has given it its command */
    Connection *connection;
    bool gone;
    Ending ending;
} AgentWrapper;

static void add_note(AgentJob *job, const char *text)
{
    if (json_array_size(job->leftovers) < MOST_LEFTOVERS)
        json_array_append_new(job->leftovers, json_new_text(text));
}

/* Acts on each running task of the cell, and returns how many there are. `act` may be NULL. */
static guint for_each_task(const AgentJob *job, void (*act)(Process *process))
{
    g_autoptr(GPtrArray) tasks = topic_siblings(job->topic, &topic_task);
    guint count = 0;
    for (guint i = 0; i < tasks->len; i++) {
        Process *process = task_process(tasks->pdata[i]);
        count += process != NULL;
        if (process && act)
            act(process);
    }
    return count;
}

/* Concludes it, if it is finishing and all its processes are gone. That may free it. */
static void check_finished(AgentJob *job);

/* Its ranks' wrappers */

static Json *about(const AgentWrapper *wrapper, const char *kind)
{
    return json_pack("{ss si}", "is", kind, "wrapper", wrapper->command.wrapper);
}

static void relay(AgentWrapper *wrapper, const Event *event)
{
    Json *json = about(wrapper, "event");
    ending_apply(&wrapper->ending, event);
    if (event->kind == EVENT_ENDED && ending_exit(&wrapper->ending) > 0)
        json_object_set_new(
            json, "finalised",
            json_boolean(notes_show_finalised(wrapper->job->scratch, wrapper->rank)));
    topic_send(wrapper->job->topic, (Message){ json, (const char *)event, sizeof *event });
}

static void on_gone(AgentWrapper *wrapper)
{
    AgentJob *job = wrapper->job;
    if (!job->finishing)
        topic_send(job->topic, (Message){ about(wrapper, "gone") });
    /* As in job_ranks.c: Hydra would wait for what a killed wrapper's rank had started. */
    if (wrapper->ending.pid && !wrapper->ending.ended)
        for_each_task(job, process_sweep);
    check_finished(job);
}

/* Once the job is finishing, the end of its rank is the host agent's doing, and is not reported. */
static void on_event(const Event *event, void *data)
{
    AgentWrapper *wrapper = data;
    if (!event) {
        wrapper->gone = true;
        on_gone(wrapper);
    } else if (!wrapper->job->finishing) {
        relay(wrapper, event);
    } else if (event->kind == EVENT_LEFTOVER) {
        add_note(wrapper->job, event->text);
    }
}

static void accept_wrapper(AgentJob *job, int socket)
{
    AgentWrapper *wrapper = g_new0(AgentWrapper, 1);
    *wrapper = (AgentWrapper){
        job, { job->topic, (int)job->wrappers->len }, -1, connection_new(socket, on_event, wrapper)
    };
    g_ptr_array_add(job->wrappers, wrapper);
}

static void start_rank(AgentWrapper *wrapper, const Message *message)
{
    wrapper->rank = message_number(message, "rank");
    ProcessSpec spawn;
    if (!agent_command_open(&wrapper->command, message, &spawn))
        return;
    if (g_environ_getenv(wrapper->command.invocation.env, OBSERVER_ENV_SCRATCH))
        mark_captured_output(spawn.out);
    connection_start(wrapper->connection, &spawn);
    agent_command_started(&wrapper->command);
}

/* Its backtraces */

/* The backtraces of a cell's ranks on this host. Process ids mean nothing elsewhere, so each
 * sampled process is marked with its rank here. */

static GArray *top_pids(const AgentJob *job)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < job->wrappers->len; i++) {
        const AgentWrapper *wrapper = job->wrappers->pdata[i];
        if (!wrapper->gone && wrapper->ending.pid > 0 && !wrapper->ending.ended)
            g_array_append_val(pids, wrapper->ending.pid);
    }
    /* Ranks that a program starts itself have no wrapper, and descend from a launcher's daemon. */
    g_autoptr(GPtrArray) tasks = topic_siblings(job->topic, &topic_task);
    for (guint i = 0; job->self_launched && job->wrappers->len == 0 && i < tasks->len; i++) {
        pid_t pid = task_process(tasks->pdata[i]) ? process_pid(task_process(tasks->pdata[i])) : 0;
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
    return pids;
}

/* -1 for a process that is no rank. */
static int rank_of(const AgentJob *job, const Json *notes, const Json *process)
{
    size_t index;
    const Json *note;
    json_array_foreach (notes, index, note)
        if (json_get_number(note, "pid") == json_get_number(process, "pid"))
            return (int)json_get_number(note, "rank");
    for (guint i = 0; i < job->wrappers->len; i++) {
        const AgentWrapper *wrapper = job->wrappers->pdata[i];
        if (wrapper->ending.pid == json_get_number(process, "top"))
            return wrapper->rank;
    }
    return -1;
}

static void on_sampled(Subprocess *subprocess, void *data)
{
    AgentJob *job = data;
    g_autoptr(Json) samples =
        subprocess_succeeded(subprocess) ? json_loads(subprocess->out->str, 0, NULL) : NULL;
    g_autoptr(Json) notes = job->self_launched ? notes_read(job->scratch) : NULL;
    Json *processes = json_object_get(samples, "processes"), *process;
    size_t index;
    json_array_foreach (processes, index, process)
        json_object_set_new(process, "rank", json_integer(rank_of(job, notes, process)));
    topic_send(job->topic,
               (Message){ json_pack("{ss sO?}", "is", "samples", "processes", processes) });
    g_clear_pointer(&job->sampler, subprocess_free);
}

static void sampler_start(AgentJob *job, bool is_stuck)
{
    g_autoptr(GArray) pids = top_pids(job);
    const AgentServer *server = job->topic->server;
    g_auto(GStrv) argv = evidence_sampler_words(server->unwinder, pids, is_stuck);
    SubprocessSpec spec = { .argv = argv,
                            .env = environ,
                            .timeout = EVIDENCE_UNWIND_SECONDS,
                            .most_bytes = EVIDENCE_MOST_UNWIND_BYTES };
    if (!argv)
        topic_send(job->topic, (Message){ json_pack("{ss}", "is", "samples") });
    else if (!job->sampler)
        job->sampler = subprocess_start(server->supervisors, &spec, on_sampled, job);
}

/* Its ranks' records of their MPI calls */

static void send_snapshot(const RecordSnapshot *snapshot, void *job)
{
    Json *json = json_pack("{ss so sI sf sb}", "is", "record", "name",
                           json_new_text(snapshot->name), "version", (json_int_t)snapshot->version,
                           "waited", snapshot->waited, "had_turn", snapshot->had_turn);
    topic_send(((const AgentJob *)job)->topic,
               (Message){ json, snapshot->bytes, snapshot->length });
}

static void look_at_calls(AgentJob *job)
{
    call_reader_look(job->calls, false, send_snapshot, job);
    topic_send(job->topic, (Message){ json_pack("{ss}", "is", "looked") });
}

/* Longer than a supervisor or a wrapper tries to kill what is under it. */
enum { FINISH_WAIT_MS = 8000 };

const char *agent_job_scratch(const Topic *job)
{
    return ((const AgentJob *)job->state)->scratch;
}

/* The job as a whole */

static void agent_job_free(AgentJob *job)
{
    if (job->owns_scratch)
        remove_tree(job->scratch);
    topic_forget(job->topic);
    call_reader_free(job->calls);
    g_ptr_array_unref(job->wrappers);
    json_decref(job->leftovers);
    g_free(job->work_dir);
    g_free(job->scratch);
    g_free(job);
}

static void note_removal(const char *name, uint64_t bytes, void *job)
{
    g_autofree char *text =
        g_strdup_printf(SHARED_MEMORY_REMOVAL_FORMAT, name, (unsigned long long)bytes);
    add_note(job, text);
}

static void conclude(AgentJob *job)
{
    job->finished = true;
    g_clear_handle_id(&job->finish_timer, g_source_remove);
    for (guint i = 0; i < job->wrappers->len; i++) {
        AgentWrapper *wrapper = job->wrappers->pdata[i];
        g_clear_pointer(&wrapper->connection, connection_free);
        agent_command_close(&wrapper->command);
    }
    shared_memory_remove(job->scratch, note_removal, job);
    if (job->topic->closed) {
        agent_job_free(job);
        return;
    }
    call_reader_look(job->calls, true, send_snapshot, job);
    Json *files = json_array(), *notes = notes_read_all(job->scratch);
    queue_notes_add(notes, job->scratch);
    shared_files_expect_tree(files, job->work_dir);
    topic_send(job->topic, (Message){ json_pack("{ss so sO so}", "is", "finished", "notes", notes,
                                                "remarks", job->leftovers, "files", files) });
}

static void check_finished(AgentJob *job)
{
    /* A supervisor gives the ranks under it their second between SIGTERM and SIGKILL. */
    if (!job->finishing || job->finished || for_each_task(job, NULL) > 0)
        return;
    bool all_gone = true;
    for (guint i = 0; i < job->wrappers->len; i++) {
        const AgentWrapper *wrapper = job->wrappers->pdata[i];
        all_gone &= wrapper->gone;
        if (!job->hung_up)
            connection_hang_up(wrapper->connection);
    }
    job->hung_up = true;
    if (all_gone)
        conclude(job);
}

void agent_job_task_ended(Topic *job, const GPtrArray *leftovers)
{
    for (guint i = 0; i < leftovers->len; i++)
        add_note(job->state, leftovers->pdata[i]);
    check_finished(job->state);
}

static gboolean stop_waiting(void *data)
{
    AgentJob *job = data;
    job->finish_timer = 0;
    add_note(job, "some of its processes did not end");
    conclude(job);
    return G_SOURCE_REMOVE;
}

static void stop_listening(AgentJob *job)
{
    g_clear_handle_id(&job->listener_watch, g_source_remove);
    if (job->listener >= 0)
        close(job->listener);
    job->listener = -1;
}

static void finish(AgentJob *job)
{
    stop_listening(job);
    g_clear_pointer(&job->wait, file_wait_free);
    g_clear_pointer(&job->sampler, subprocess_free);
    for (guint i = 0; i < job->wrappers->len; i++)
        connection_drain(((AgentWrapper *)job->wrappers->pdata[i])->connection);
    for_each_task(job, process_stop);
    job->finishing = true;
    job->finish_timer = g_timeout_add(FINISH_WAIT_MS, stop_waiting, job);
    check_finished(job);
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    AgentJob *job = data;
    g_autoptr(GError) error = NULL;
    for (int socket; (socket = connection_accept(listener, &error)) >= 0;)
        accept_wrapper(job, socket);
    if (error) {
        topic_send_error(job->topic, error->message);
        stop_listening(job);
    }
    return G_SOURCE_CONTINUE;
}

static void say_ready(Json *missing, void *data)
{
    const AgentJob *job = data;
    topic_send(job->topic, (Message){ json_pack("{ss sO}", "is", "ready", "missing", missing) });
}

/* The same as rankgrid's own has by now. */
static bool prepare_scratch(AgentJob *job, const Json *links, GError **error)
{
    job->owns_scratch = mkdir(job->scratch, S_IRWXU) == 0;
    g_autofree char *temporary = g_build_filename(job->scratch, "tmp", NULL);
    if (mkdir(temporary, S_IRWXU) != 0 && errno != EEXIST)
        return files_fail(error, "make", temporary);
    size_t index;
    const Json *link;
    json_array_foreach (links, index, link) {
        g_autofree char *path = path_unpack(json_array_get(link, 0));
        g_autofree char *target = path_unpack(json_array_get(link, 1));
        if (symlink(target, path) != 0 && errno != EEXIST)
            return files_fail(error, "make", path);
    }
    return true;
}

static void agent_job_open(Topic *topic, const Message *message)
{
    const Json *json = message->json;
    AgentJob *job = topic->state = g_new0(AgentJob, 1);
    *job = (AgentJob){ .topic = topic,
                       .scratch = path_unpack(json_object_get(json, "scratch")),
                       .work_dir = path_unpack(json_object_get(json, "work_dir")),
                       .self_launched = json_is_true(json_object_get(json, "self_launched")),
                       .listener = -1,
                       .wrappers = g_ptr_array_new_with_free_func(g_free),
                       .leftovers = json_array() };
    job->calls = call_reader_new(job->scratch);
    g_autoptr(GError) error = NULL;
    g_autofree char *socket_path = path_unpack(json_object_get(json, "socket"));
    if (prepare_scratch(job, json_object_get(json, "links"), &error))
        job->listener = connection_listen(socket_path, &error);
    if (error) {
        topic_send_error(topic, error->message);
        return;
    }
    job->listener_watch = g_unix_fd_add(job->listener, G_IO_IN, on_connection, job);
    job->wait =
        file_wait_start(json_object_get(json, "files"), SHARED_FILES_WAIT_SECONDS, say_ready, job);
}

static void on_job_message(Topic *topic, const Message *message)
{
    AgentJob *job = topic->state;
    guint number = (guint)message_number(message, "wrapper");
    AgentWrapper *wrapper = number < job->wrappers->len ? job->wrappers->pdata[number] : NULL;
    if (job->finishing)
        return;
    if (message_is(message, "finish"))
        finish(job);
    else if (message_is(message, "sample"))
        sampler_start(job, json_is_true(json_object_get(message->json, "stuck")));
    else if (message_is(message, "look"))
        look_at_calls(job);
    else if (wrapper && message_is(message, "start"))
        start_rank(wrapper, message);
    else if (wrapper)
        connection_request(wrapper->connection, REQUEST_RELEASE);
}

static void agent_job_close(Topic *topic)
{
    AgentJob *job = topic->state;
    if (job->finished)
        agent_job_free(job);
    else if (!job->finishing)
        finish(job);
}

const TopicKind topic_job = { "job", agent_job_open, on_job_message, agent_job_close };
