#include "runner/hosts/host_agent.h"

#include "base/files.h"
#include "base/strv.h"
#include "base/text.h"
#include "config.h"
#include "helpers/observer/protocol.h"
#include "runner/evidence/cores.h"
#include "runner/gpu/vendor.h"
#include "runner/process/loop.h"
#include "runner/process/pipe_reader.h"
#include "runner/schedulers/scheduler.h"

#include <sys/socket.h>

enum { MOST_STDERR_BYTES = 4096, MOST_QUOTED_BYTES = 400, LEAVE_WAIT_BEATS = 12 };

struct HostAgent {
    const Session *session;
    Host *host;
    char *command;
    Process *process; /* NULL once it is gone */
    Channel *channel;
    PipeReader *stderr_reader;
    GString *stderr_tail;
    Json *greeting;
    GHashTable *topics; /* number to AgentTopic */
    int topics_opened;
    guint beat_timer;
    int silent_beats, most_silent_beats;
    unsigned beats_sent, beats_answered;
    bool stopping;
    gint64 shortest_trip, clock_lead;
};

struct AgentTopic {
    HostAgent *agent;
    int number;
    MessageHandler handle;
    void *data;
    guint loss_timer;
};

static gboolean tell_of_loss(void *data)
{
    AgentTopic *topic = data;
    topic->loss_timer = 0;
    topic->handle(NULL, topic->data);
    return G_SOURCE_REMOVE;
}

/* Takes `why`. */
static void lose(HostAgent *agent, char *why)
{
    if (agent->host->fault) {
        g_free(why);
        return;
    }
    agent->host->fault = why;
    g_clear_handle_id(&agent->beat_timer, g_source_remove);
    g_clear_pointer(&agent->channel, channel_free);
    if (agent->process)
        process_stop(agent->process);
    GHashTableIter all;
    void *topic;
    for (g_hash_table_iter_init(&all, agent->topics); g_hash_table_iter_next(&all, NULL, &topic);)
        ((AgentTopic *)topic)->loss_timer = g_timeout_add(0, tell_of_loss, topic);
}

static void lose_quoting_stderr(HostAgent *agent, const char *how)
{
    g_autofree char *said =
        text_printable(agent->stderr_tail->str, (gssize)agent->stderr_tail->len);
    g_autofree char *line = text_one_line(g_strstrip(said));
    g_autofree char *quoted = text_clip(line, MOST_QUOTED_BYTES);
    lose(agent, g_strdup_printf("`%s` %s%s%s", agent->command, how, *quoted ? ": " : "", quoted));
}

static void on_gone(const Ending *ending, const GPtrArray *leftovers G_GNUC_UNUSED, void *data)
{
    HostAgent *agent = data;
    agent->process = NULL;
    g_clear_pointer(&agent->stderr_reader, pipe_reader_close);
    g_autofree char *how = ending_describe(ending);
    lose_quoting_stderr(agent, how);
}

static void on_stderr(const char *bytes, size_t length, void *data)
{
    GString *stderr_tail = ((HostAgent *)data)->stderr_tail;
    g_string_append_len(stderr_tail, bytes, (gssize)length);
    if (stderr_tail->len > MOST_STDERR_BYTES)
        g_string_erase(stderr_tail, 0, (gssize)(stderr_tail->len - MOST_STDERR_BYTES));
}

static void send_beat(HostAgent *agent)
{
    agent->beats_sent++;
    channel_send(agent->channel, (Message){ json_pack("{ss sI}", "is", "beat", "sent",
                                                      (json_int_t)g_get_real_time()) });
}

/* Beats are counted, not seconds, so that a pause of rankgrid's own is not held against a host. */
static gboolean beat(void *data)
{
    HostAgent *agent = data;
    if (++agent->silent_beats > agent->most_silent_beats) {
        g_autofree char *time =
            text_duration(agent->most_silent_beats * (HOST_AGENT_BEAT_MS / 1000.0));
        g_autofree char *how = g_strconcat("gave no answer for ", time, NULL);
        lose_quoting_stderr(agent, how);
    } else if (agent->greeting && !agent->stopping) {
        send_beat(agent);
    }
    return G_SOURCE_CONTINUE;
}

/* The quickest round trip bounds the error best. A lead within that bound is taken for none. */
static void compare_clocks(HostAgent *agent, const Json *answer)
{
    gint64 sent = json_integer_value(json_object_get(answer, "sent"));
    gint64 trip = g_get_real_time() - sent;
    gint64 lead = json_integer_value(json_object_get(answer, "time")) - sent - trip / 2;
    if (trip < 0 || trip >= agent->shortest_trip)
        return;
    agent->shortest_trip = trip;
    agent->clock_lead = ABS(lead) > trip / 2 ? lead : 0;
}

static void take_greeting(HostAgent *agent, Json *greeting)
{
    const char *version = json_get_text(greeting, "version");
    agent->greeting = json_incref(greeting);
    if (!g_str_equal(version, RANKGRID_VERSION))
        lose(agent, g_strdup_printf("it has rankgrid %s, not " RANKGRID_VERSION, version));
    else if (*json_get_text(greeting, "error"))
        lose(agent, g_strdup(json_get_text(greeting, "error")));
    else
        send_beat(agent);
}

/* The end of the channel says nothing of why; the end of the process follows, and does. */
static void on_message(const Message *message, void *data)
{
    HostAgent *agent = data;
    if (!message)
        return;
    agent->silent_beats = 0;
    agent->beats_answered += message_is(message, "beat");
    const AgentTopic *topic =
        g_hash_table_lookup(agent->topics, GINT_TO_POINTER(message_number(message, "topic")));
    if (topic)
        topic->handle(message, topic->data);
    else if (message_is(message, "beat"))
        compare_clocks(agent, message->json);
    else if (message_is(message, "greeting") && !agent->greeting)
        take_greeting(agent, message->json);
}

static bool spawn(HostAgent *agent, char *const *argv, GError **error)
{
    int ends[2];
    agent->stderr_reader = pipe_reader_new(on_stderr, agent, error);
    if (!agent->stderr_reader)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return files_fail(error, "start", argv[0]);
    agent->channel = channel_new(ends[0], on_message, agent);
    ProcessSpec spawn = { .argv = argv,
                          .env = agent->session->environment,
                          .out = ends[1],
                          .err = pipe_reader_write_end(agent->stderr_reader),
                          .reads_out = true };
    agent->process = process_start(agent->session->supervisors, &spawn, on_gone, agent, error);
    pipe_reader_handed_over(agent->stderr_reader);
    close(ends[1]);
    return agent->process != NULL;
}

HostAgent *host_agent_start(const Session *session, Host *host, char *const *argv, double patience,
                            bool with_topology)
{
    HostAgent *agent = g_new0(HostAgent, 1);
    *agent =
        (HostAgent){ .session = session,
                     .host = host,
                     .command = shell_join((const char *const *)argv),
                     .stderr_tail = g_string_new(NULL),
                     .topics = g_hash_table_new(NULL, NULL),
                     .beat_timer = g_timeout_add(HOST_AGENT_BEAT_MS, beat, agent),
                     .most_silent_beats = (int)CLAMP(patience * 1000 / HOST_AGENT_BEAT_MS, 2, 1e6),
                     .shortest_trip = G_MAXINT64 };
    g_autoptr(GError) error = NULL;
    if (!spawn(agent, argv, &error)) {
        lose(agent, g_strdup(error->message));
        return agent;
    }
    Json *hello =
        json_pack("{ss so so so si sI sb}", "is", "hello", "scratch", path_pack(session->scratch),
                  "supervisor", path_pack(session->supervisor), "unwinder",
                  path_pack(session->unwinder), "beats", agent->most_silent_beats, "core_limit",
                  (json_int_t)MIN(core_limit(), G_MAXINT64), "topology", with_topology);
    channel_send(agent->channel, (Message){ hello });
    return agent;
}

bool host_agent_await_greeting(HostAgent *agent)
{
    while (!agent->host->fault && agent->shortest_trip == G_MAXINT64)
        loop_wait(LOOP_NO_LIMIT);
    return !agent->host->fault;
}

void host_agent_ping(HostAgent *agent)
{
    if (agent->channel)
        send_beat(agent);
}

void host_agent_await_answers(HostAgent *agent, double deadline)
{
    while (agent->channel && agent->beats_answered < agent->beats_sent &&
           channel_read_before(agent->channel, deadline))
        continue;
}

void host_agent_stop(HostAgent *agent)
{
    agent->stopping = true;
    agent->silent_beats = 0;
    agent->most_silent_beats = LEAVE_WAIT_BEATS;
    if (agent->channel)
        channel_finish(agent->channel);
}

void host_agent_free(HostAgent *agent)
{
    while (agent->process)
        loop_wait(LOOP_NO_LIMIT);
    g_clear_pointer(&agent->stderr_reader, pipe_reader_close);
    g_hash_table_unref(agent->topics);
    json_decref(agent->greeting);
    g_string_free(agent->stderr_tail, TRUE);
    g_free(agent->command);
    g_free(agent);
}

const Json *host_agent_greeting(const HostAgent *agent)
{
    return agent->greeting;
}

gint64 host_agent_clock_lead(const HostAgent *agent)
{
    return agent->clock_lead;
}

static bool is_named(const char *variable, const char *name)
{
    return g_str_has_prefix(variable, name) && variable[strlen(name)] == '=';
}

bool host_agent_variable_is_the_hosts(const char *variable)
{
    static const char *const prefixes[] = { "HOSTNAME=",
                                            "HOST=",
                                            "DISPLAY=",
                                            "SSH_",
                                            "XDG_RUNTIME_DIR=",
                                            "XDG_SESSION_",
                                            "DBUS_SESSION_BUS_ADDRESS=",
                                            "KRB5CCNAME=",
                                            NULL };
    for (const Scheduler *const *scheduler = schedulers; *scheduler; scheduler++)
        if (is_named(variable, (*scheduler)->node_variable))
            return true;
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        for (const char *const *mask = (*vendor)->mask_variables; *mask; mask++)
            if (is_named(variable, *mask))
                return true;
    return has_any_prefix(variable, prefixes);
}

char **host_agent_adapt_environment(const HostAgent *agent, char *const *environment)
{
    GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);
    for (; *environment; environment++)
        if (!host_agent_variable_is_the_hosts(*environment) ||
            !strv_has(agent->session->environment, *environment))
            g_ptr_array_add(kept, g_strdup(*environment));
    char **adapted = strv_from_array(kept);
    size_t index;
    const Json *packed;
    json_array_foreach (json_object_get(agent->greeting, "variables"), index, packed) {
        g_autofree char *variable = path_unpack(packed);
        g_auto(GStrv) parts = g_strsplit(variable, "=", 2);
        if (parts[0] && parts[1])
            adapted = g_environ_setenv(adapted, parts[0], parts[1], FALSE);
    }
    return adapted;
}

AgentTopic *agent_topic_open(HostAgent *agent, Message opening, MessageHandler handle, void *data)
{
    AgentTopic *topic = g_new0(AgentTopic, 1);
    *topic = (AgentTopic){ agent, ++agent->topics_opened, handle, data };
    g_hash_table_insert(agent->topics, GINT_TO_POINTER(topic->number), topic);
    agent_topic_send(topic, opening);
    if (agent->host->fault)
        topic->loss_timer = g_timeout_add(0, tell_of_loss, topic);
    return topic;
}

void agent_topic_send(const AgentTopic *topic, Message message)
{
    json_object_set_new(message.json, "topic", json_integer(topic->number));
    if (topic->agent->channel)
        channel_send(topic->agent->channel, message);
    else
        json_decref(message.json);
}

void agent_topic_close(AgentTopic *topic)
{
    agent_topic_send(topic, (Message){ json_pack("{ss}", "is", "close") });
    g_clear_handle_id(&topic->loss_timer, g_source_remove);
    g_hash_table_remove(topic->agent->topics, GINT_TO_POINTER(topic->number));
    g_free(topic);
}
