#include "runner/hosts/remote_job.h"

#include "helpers/observer/protocol.h"
#include "runner/hosts/host_agent.h"
#include "runner/hosts/shared_files.h"

#include <string.h>

typedef struct HostJob HostJob;

/* On one host. */
struct HostJob {
    RemoteJob *job;
    const Host *host;
    AgentTopic *topic;   /* NULL once the host is lost */
    GPtrArray *wrappers; /* RemoteWrapper, by the host agent's number for it; NULL for one not yet
                            heard of */
    const char *awaited; /* the kind of answer that is due, or NULL */
};

struct RemoteJob {
    RemoteJobSpec spec;
    HostJob *all;
    guint count;
    guint answers_due;
    void (*then)(void *data); /* when none is due any more */
    guint timer;
    guint looks_due;
    void (*looked)(void *data);
    bool sampling, finishing;
    Json *files; /* that the ranks wrote */
    FileWait *wait;
};

static void add_note(const HostJob *part, const char *text)
{
    g_autofree char *note = g_strdup_printf("on %s: %s", part->host->name, text);
    part->job->spec.on_note(note, part->job->spec.data);
}

/* NULL if nothing is. */
static char *describe_missing(const Json *missing)
{
    if (json_array_size(missing) == 0)
        return NULL;
    g_autofree char *path = path_unpack(json_array_get(missing, 0));
    return g_strdup_printf("%s had not arrived through the shared file system after %d s", path,
                           SHARED_FILES_WAIT_SECONDS);
}

static void on_files_seen(Json *missing, void *data)
{
    RemoteJob *job = data;
    g_autofree char *text = describe_missing(missing);
    if (text)
        job->spec.on_note(text, job->spec.data);
    job->then(job->spec.data);
}

static gboolean proceed(void *data)
{
    RemoteJob *job = data;
    job->timer = 0;
    job->sampling = false;
    if (!job->finishing) {
        job->then(job->spec.data);
        return G_SOURCE_REMOVE;
    }
    shared_files_refresh(job->spec.cwd);
    job->wait = file_wait_start(job->files, SHARED_FILES_WAIT_SECONDS, on_files_seen, job);
    return G_SOURCE_REMOVE;
}

static void count_answer(HostJob *part)
{
    RemoteJob *job = part->job;
    if (g_steal_pointer(&part->awaited) && --job->answers_due == 0)
        job->timer = g_timeout_add(0, proceed, job);
}

/* Takes `question`, which is NULL if it has been put already. Answers to an earlier one no longer
 * count. */
static void ask_all(RemoteJob *job, Json *question, const char *answer, void (*then)(void *data))
{
    g_clear_handle_id(&job->timer, g_source_remove);
    job->then = then;
    job->answers_due = job->count;
    for (guint i = 0; i < job->count; i++) {
        HostJob *part = &job->all[i];
        part->awaited = answer;
        if (!part->topic)
            count_answer(part);
        else if (question)
            agent_topic_send(part->topic, (Message){ json_copy(question) });
    }
    json_decref(question);
}

static RemoteWrapper *wrapper_of(HostJob *part, const Message *message)
{
    guint number = (guint)message_number(message, "wrapper");
    if (number >= part->wrappers->len)
        g_ptr_array_set_size(part->wrappers, (int)number + 1);
    if (!part->wrappers->pdata[number]) {
        RemoteWrapper *wrapper = part->wrappers->pdata[number] = g_new0(RemoteWrapper, 1);
        *wrapper = (RemoteWrapper){ part->host, .host_job = part, .number = (int)number };
    }
    return part->wrappers->pdata[number];
}

static void on_event(HostJob *part, const Message *message)
{
    Event event = { 0 };
    RemoteWrapper *wrapper = wrapper_of(part, message);
    memcpy(&event, message->bytes, MIN(message->length, sizeof event));
    event.text[sizeof event.text - 1] = '\0';
    wrapper->finalised = json_is_true(json_object_get(message->json, "finalised"));
    if (event.kind == EVENT_LEFTOVER)
        add_note(part, event.text);
    else
        part->job->spec.on_event(wrapper, &event, part->job->spec.data);
}

static void on_ready(HostJob *part, const Message *message)
{
    g_autofree char *text = describe_missing(json_object_get(message->json, "missing"));
    if (text)
        add_note(part, text);
}

static void on_error(HostJob *part, const Message *message)
{
    g_autofree char *text =
        g_strdup_printf("on %s: %s", part->host->name, json_get_text(message->json, "text"));
    part->job->spec.on_failure(text, false, part->job->spec.data);
    if (!g_strcmp0(part->awaited, "ready"))
        count_answer(part);
}

static void on_finished(HostJob *part, const Message *message)
{
    RemoteJob *job = part->job;
    size_t index;
    const Json *text;
    json_array_foreach (json_object_get(message->json, "remarks"), index, text)
        add_note(part, json_string_value(text));
    json_array_extend(job->files, json_object_get(message->json, "files"));
    if (job->spec.evidence)
        evidence_add_notes(job->spec.evidence, json_object_get(message->json, "notes"),
                           host_agent_clock_lead(part->host->agent));
}

static void on_record(const RemoteJobSpec *spec, const Message *message)
{
    const Json *json = message->json;
    RecordSnapshot snapshot = { json_get_text(json, "name"),
                                (uint64_t)json_integer_value(json_object_get(json, "version")),
                                message->length > 0 ? message->bytes : NULL,
                                message->length,
                                json_get_number(json, "waited"),
                                json_is_true(json_object_get(json, "had_turn")) };
    if (spec->calls)
        call_log_add(&snapshot, spec->calls);
}

static void on_loss(HostJob *part)
{
    g_clear_pointer(&part->topic, agent_topic_close);
    g_autofree char *text =
        g_strdup_printf("the host %s was lost: %s", part->host->name, part->host->fault);
    part->job->spec.on_failure(text, true, part->job->spec.data);
    count_answer(part);
}

static void on_message(const Message *message, void *data)
{
    HostJob *part = data;
    const RemoteJobSpec *spec = &part->job->spec;
    if (!message)
        on_loss(part);
    else if (message_is(message, "event"))
        on_event(part, message);
    else if (message_is(message, "output"))
        spec->on_output(wrapper_of(part, message), message_number(message, "fd"), message->bytes,
                        message->length);
    else if (message_is(message, "gone"))
        spec->on_event(wrapper_of(part, message), NULL, spec->data);
    else if (message_is(message, "ready"))
        on_ready(part, message);
    else if (message_is(message, "samples") && json_object_get(message->json, "processes"))
        evidence_add_samples(spec->evidence, json_object_get(message->json, "processes"));
    else if (message_is(message, "record"))
        on_record(spec, message);
    else if (message_is(message, "looked") && --part->job->looks_due == 0)
        part->job->looked(spec->data);
    else if (message_is(message, "finished"))
        on_finished(part, message);
    else if (message_is(message, "error"))
        on_error(part, message);
    if (message && part->awaited && message_is(message, part->awaited))
        count_answer(part);
}

static Json *files_to_await(const RemoteJobSpec *spec)
{
    Json *files = json_array();
    shared_files_expect_tree(files, spec->work_dir);
    /* What lies elsewhere need not be shared, and was not written just now. */
    const char *cache = spec->session->cache_dir;
    for (char *const *word = spec->command; *word; word++)
        if (g_str_has_prefix(*word, cache) || g_str_has_prefix(*word, spec->out_dir))
            shared_files_expect(files, *word);
    return files;
}

/* [path, target] of the links in the scratch folder, which commands and variables may name. */
static Json *list_links(const RemoteJobSpec *spec)
{
    g_autofree char *observer = g_build_filename(spec->scratch, OBSERVER_NAME, NULL);
    Json *links = json_pack("[[oo]]", path_pack(observer), path_pack(spec->session->observer));
    g_autoptr(GDir) scratch = g_dir_open(spec->scratch, 0, NULL);
    for (const char *name; scratch && (name = g_dir_read_name(scratch));) {
        g_autofree char *path = g_build_filename(spec->scratch, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target)
            json_array_append_new(links, json_pack("[oo]", path_pack(path), path_pack(target)));
    }
    return links;
}

static Json *describe_job(const RemoteJobSpec *spec)
{
    return json_pack("{ss si so so so so sb}", "is", "job", "share", spec->share->number, "scratch",
                     path_pack(spec->scratch), "work_dir", path_pack(spec->work_dir), "files",
                     files_to_await(spec), "links", list_links(spec), "self_launched",
                     spec->self_launched);
}

RemoteJob *remote_job_open(const RemoteJobSpec *spec, void (*ready)(void *data))
{
    const HostShare *share = spec->share;
    RemoteJob *job = g_new0(RemoteJob, 1);
    *job = (RemoteJob){ *spec, g_new0(HostJob, share->parts->len), share->parts->len,
                        .files = json_array() };
    g_autoptr(Json) described = describe_job(spec);
    for (guint i = 0; i < job->count; i++) {
        const Host *host = host_share_part(share, i)->host;
        char socket[WIRE_PATH_SIZE];
        wire_node_socket(socket, spec->socket_path,
                         json_get_text(host_agent_greeting(host->agent), "node"));
        Json *opening = json_copy(described);
        json_object_set_new(opening, "socket", path_pack(socket));
        job->all[i] = (HostJob){ job, host,
                                 agent_topic_open(host->agent, (Message){ opening }, on_message,
                                                  &job->all[i]),
                                 g_ptr_array_new_with_free_func(g_free) };
    }
    ask_all(job, NULL, "ready", ready);
    return job;
}

void remote_job_free(RemoteJob *job)
{
    for (guint i = 0; i < job->count; i++) {
        g_clear_pointer(&job->all[i].topic, agent_topic_close);
        g_ptr_array_unref(job->all[i].wrappers);
    }
    g_clear_handle_id(&job->timer, g_source_remove);
    g_clear_pointer(&job->wait, file_wait_free);
    json_decref(job->files);
    g_free(job->all);
    g_free(job);
}

void remote_job_look_at_calls(RemoteJob *job, void (*looked)(void *data))
{
    job->looks_due = job->count;
    job->looked = looked;
    for (guint i = 0; i < job->count; i++)
        if (job->all[i].topic)
            agent_topic_send(job->all[i].topic, (Message){ json_pack("{ss}", "is", "look") });
}

void remote_job_sample(RemoteJob *job, bool is_stuck, void (*sampled)(void *data))
{
    if (job->finishing)
        return;
    job->sampling = true;
    ask_all(job, json_pack("{ss sb}", "is", "sample", "stuck", is_stuck), "samples", sampled);
}

bool remote_job_is_sampling(const RemoteJob *job)
{
    return job->sampling;
}

void remote_job_finish(RemoteJob *job, void (*finished)(void *data))
{
    if (job->finishing)
        return;
    job->sampling = false;
    job->finishing = true;
    ask_all(job, json_pack("{ss}", "is", "finish"), "finished", finished);
}

void remote_wrapper_start(const RemoteWrapper *wrapper, int rank, const ProcessSpec *spawn)
{
    Json *json = json_pack("{ss si si}", "is", "start", "wrapper", wrapper->number, "rank", rank);
    g_autoptr(GString) bytes = invocation_pack(json, spawn->cwd, spawn->argv, spawn->env);
    agent_topic_send(wrapper->host_job->topic, (Message){ json, bytes->str, bytes->len });
}

void remote_wrapper_release(const RemoteWrapper *wrapper)
{
    if (wrapper->host_job->topic)
        agent_topic_send(
            wrapper->host_job->topic,
            (Message){ json_pack("{ss si}", "is", "release", "wrapper", wrapper->number) });
}
