#include "runner/hosts/envoy.h"

#include "config.h"
#include "matrix/words.h"
#include "reports/files.h"
#include "reports/text.h"
#include "runner/evidence/cores.h"
#include "runner/evidence/protocol.h"
#include "runner/process/tap.h"
#include "runner/strv.h"

#include <sys/socket.h>

enum { MOST_COMPLAINT_BYTES = 4096, MOST_QUOTED_BYTES = 400, LEAVE_WAIT_BEATS = 12 };

struct Envoy {
    const Session *session;
    Host *host;
    char *command;
    Process *process; /* NULL once it is gone */
    Channel *channel;
    Tap *complaints;
    GString *complained;
    Json *greeting;
    GHashTable *talks; /* number to Talk */
    int talks_opened;
    guint beat_timer;
    int silent_beats, most_silent_beats;
    bool dismissed;
    gint64 shortest_trip, clock_lead;
};

struct Talk {
    Envoy *envoy;
    int number;
    MessageHandler handle;
    void *context;
    guint loss_timer;
};

static gboolean tell_of_loss(void *context)
{
    Talk *talk = context;
    talk->loss_timer = 0;
    talk->handle(NULL, talk->context);
    return G_SOURCE_REMOVE;
}

/* Takes `why`. */
static void lose(Envoy *envoy, char *why)
{
    if (envoy->host->fault) {
        g_free(why);
        return;
    }
    envoy->host->fault = why;
    g_clear_handle_id(&envoy->beat_timer, g_source_remove);
    g_clear_pointer(&envoy->channel, channel_free);
    if (envoy->process)
        process_stop(envoy->process);
    GHashTableIter all;
    void *talk;
    for (g_hash_table_iter_init(&all, envoy->talks); g_hash_table_iter_next(&all, NULL, &talk);)
        ((Talk *)talk)->loss_timer = g_timeout_add(0, tell_of_loss, talk);
}

static void lose_with_last_words(Envoy *envoy, const char *how)
{
    g_autofree char *said = text_printable(envoy->complained->str, (gssize)envoy->complained->len);
    g_autofree char *line = text_one_line(g_strstrip(said));
    g_autofree char *quoted = text_clip(line, MOST_QUOTED_BYTES);
    lose(envoy, g_strdup_printf("`%s` %s%s%s", envoy->command, how, *quoted ? ": " : "", quoted));
}

static void on_gone(const Ending *ending, const GPtrArray *remarks G_GNUC_UNUSED, void *context)
{
    Envoy *envoy = context;
    envoy->process = NULL;
    g_clear_pointer(&envoy->complaints, tap_close);
    g_autofree char *how = ending_describe(ending);
    lose_with_last_words(envoy, how);
}

static void on_complaint(const char *bytes, size_t length, void *context)
{
    GString *complained = ((Envoy *)context)->complained;
    g_string_append_len(complained, bytes, (gssize)length);
    if (complained->len > MOST_COMPLAINT_BYTES)
        g_string_erase(complained, 0, (gssize)(complained->len - MOST_COMPLAINT_BYTES));
}

static void send_beat(const Envoy *envoy)
{
    channel_send(envoy->channel, (Message){ json_pack("{ss sI}", "is", "beat", "sent",
                                                      (json_int_t)g_get_real_time()) });
}

/* Beats are counted, not seconds, so that a pause of rankgrid's own is not held against a host. */
static gboolean beat(void *context)
{
    Envoy *envoy = context;
    if (++envoy->silent_beats > envoy->most_silent_beats) {
        g_autofree char *time = text_duration(envoy->most_silent_beats * (ENVOY_BEAT_MS / 1000.0));
        g_autofree char *how = g_strconcat("gave no answer for ", time, NULL);
        lose_with_last_words(envoy, how);
    } else if (envoy->greeting && !envoy->dismissed) {
        send_beat(envoy);
    }
    return G_SOURCE_CONTINUE;
}

/* The quickest round trip bounds the error best. A lead within that bound is taken for none. */
static void compare_clocks(Envoy *envoy, const Json *answer)
{
    gint64 sent = json_integer_value(json_object_get(answer, "sent"));
    gint64 trip = g_get_real_time() - sent;
    gint64 lead = json_integer_value(json_object_get(answer, "time")) - sent - trip / 2;
    if (trip < 0 || trip >= envoy->shortest_trip)
        return;
    envoy->shortest_trip = trip;
    envoy->clock_lead = ABS(lead) > trip / 2 ? lead : 0;
}

static void take_greeting(Envoy *envoy, Json *greeting)
{
    const char *version = record_text(greeting, "version");
    envoy->greeting = json_incref(greeting);
    if (!g_str_equal(version, RANKGRID_VERSION))
        lose(envoy, g_strdup_printf("it has rankgrid %s, not " RANKGRID_VERSION, version));
    else if (*record_text(greeting, "error"))
        lose(envoy, g_strdup(record_text(greeting, "error")));
    else
        send_beat(envoy);
}

/* The end of the channel says nothing of why; the end of the process follows, and does. */
static void on_message(const Message *message, void *context)
{
    Envoy *envoy = context;
    if (!message)
        return;
    envoy->silent_beats = 0;
    const Talk *talk =
        g_hash_table_lookup(envoy->talks, GINT_TO_POINTER(message_number(message, "topic")));
    if (talk)
        talk->handle(message, talk->context);
    else if (message_is(message, "beat"))
        compare_clocks(envoy, message->json);
    else if (message_is(message, "greeting") && !envoy->greeting)
        take_greeting(envoy, message->json);
}

static bool spawn(Envoy *envoy, char *const *argv, GError **error)
{
    int ends[2];
    envoy->complaints = tap_new(on_complaint, envoy, error);
    if (!envoy->complaints)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return files_fail(error, "start", argv[0]);
    envoy->channel = channel_new(ends[0], on_message, envoy);
    Spawn spawn = { .argv = argv,
                    .env = envoy->session->environment,
                    .out = ends[1],
                    .err = tap_inlet(envoy->complaints),
                    .reads_out = true };
    envoy->process = process_start(envoy->session->keepers, &spawn, on_gone, envoy, error);
    tap_handed_over(envoy->complaints);
    close(ends[1]);
    return envoy->process != NULL;
}

Envoy *envoy_start(const Session *session, Host *host, char *const *argv, double patience,
                   bool with_topology)
{
    Envoy *envoy = g_new0(Envoy, 1);
    *envoy = (Envoy){ .session = session,
                      .host = host,
                      .command = words_join((const char *const *)argv),
                      .complained = g_string_new(NULL),
                      .talks = g_hash_table_new(NULL, NULL),
                      .beat_timer = g_timeout_add(ENVOY_BEAT_MS, beat, envoy),
                      .most_silent_beats = (int)CLAMP(patience * 1000 / ENVOY_BEAT_MS, 2, 1e6),
                      .shortest_trip = G_MAXINT64 };
    g_autoptr(GError) error = NULL;
    if (!spawn(envoy, argv, &error)) {
        lose(envoy, g_strdup(error->message));
        return envoy;
    }
    Json *hello =
        json_pack("{ss so so so si sI sb}", "is", "hello", "scratch", path_pack(session->scratch),
                  "supervisor", path_pack(session->supervisor), "unwinder",
                  path_pack(session->unwinder), "beats", envoy->most_silent_beats, "core_limit",
                  (json_int_t)MIN(core_limit(), G_MAXINT64), "topology", with_topology);
    channel_send(envoy->channel, (Message){ hello });
    return envoy;
}

bool envoy_await_greeting(Envoy *envoy)
{
    while (!envoy->host->fault && envoy->shortest_trip == G_MAXINT64)
        g_main_context_iteration(NULL, TRUE);
    return !envoy->host->fault;
}

void envoy_dismiss(Envoy *envoy)
{
    envoy->dismissed = true;
    envoy->silent_beats = 0;
    envoy->most_silent_beats = LEAVE_WAIT_BEATS;
    if (envoy->channel)
        channel_finish(envoy->channel);
}

void envoy_free(Envoy *envoy)
{
    while (envoy->process)
        g_main_context_iteration(NULL, TRUE);
    g_clear_pointer(&envoy->complaints, tap_close);
    g_hash_table_unref(envoy->talks);
    json_decref(envoy->greeting);
    g_string_free(envoy->complained, TRUE);
    g_free(envoy->command);
    g_free(envoy);
}

const Json *envoy_greeting(const Envoy *envoy)
{
    return envoy->greeting;
}

gint64 envoy_clock_lead(const Envoy *envoy)
{
    return envoy->clock_lead;
}

bool envoy_variable_is_the_hosts(const char *variable)
{
    static const char *const prefixes[] = { "HOSTNAME=",
                                            "HOST=",
                                            "DISPLAY=",
                                            "SSH_",
                                            "XDG_RUNTIME_DIR=",
                                            "XDG_SESSION_",
                                            "DBUS_SESSION_BUS_ADDRESS=",
                                            "KRB5CCNAME=",
                                            "SLURMD_NODENAME=",
                                            "CUDA_VISIBLE_DEVICES=",
                                            "ROCR_VISIBLE_DEVICES=",
                                            "GPU_DEVICE_ORDINAL=",
                                            NULL };
    return has_any_prefix(variable, prefixes);
}

char **envoy_adapt_environment(const Envoy *envoy, char *const *environment)
{
    GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);
    for (; *environment; environment++)
        if (!envoy_variable_is_the_hosts(*environment) ||
            !strv_has(envoy->session->environment, *environment))
            g_ptr_array_add(kept, g_strdup(*environment));
    char **adapted = strv_from_array(kept);
    size_t index;
    const Json *packed;
    json_array_foreach (json_object_get(envoy->greeting, "variables"), index, packed) {
        g_autofree char *variable = path_unpack(packed);
        g_auto(GStrv) parts = g_strsplit(variable, "=", 2);
        if (parts[0] && parts[1])
            adapted = g_environ_setenv(adapted, parts[0], parts[1], FALSE);
    }
    return adapted;
}

Talk *talk_open(Envoy *envoy, Message opening, MessageHandler handle, void *context)
{
    Talk *talk = g_new0(Talk, 1);
    *talk = (Talk){ envoy, ++envoy->talks_opened, handle, context };
    g_hash_table_insert(envoy->talks, GINT_TO_POINTER(talk->number), talk);
    talk_say(talk, opening);
    if (envoy->host->fault)
        talk->loss_timer = g_timeout_add(0, tell_of_loss, talk);
    return talk;
}

void talk_say(const Talk *talk, Message message)
{
    json_object_set_new(message.json, "topic", json_integer(talk->number));
    if (talk->envoy->channel)
        channel_send(talk->envoy->channel, message);
    else
        json_decref(message.json);
}

void talk_close(Talk *talk)
{
    talk_say(talk, (Message){ json_pack("{ss}", "is", "close") });
    g_clear_handle_id(&talk->loss_timer, g_source_remove);
    g_hash_table_remove(talk->envoy->talks, GINT_TO_POINTER(talk->number));
    g_free(talk);
}
