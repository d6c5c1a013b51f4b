#include "runner/hosts/relay.h"

#include "base/files.h"
#include "base/strv.h"
#include "helpers/supervisor/roles.h"
#include "results/verdict.h"
#include "runner/hosts/host_agent.h"
#include "runner/hosts/outbox.h"

#include <errno.h>
#include <glib-unix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct Relay {
    const HostPool *pool;
    int listener;
    guint watch;
    GPtrArray *calls; /* Call */
};

typedef struct {
    Relay *relay;
    int socket;
    guint watch;
    Outbox *outbox;
    const Host *host;
    AgentTopic *topic; /* NULL before the request and after the end */
} Call;

static void call_free(void *data)
{
    Call *call = data;
    g_clear_pointer(&call->topic, agent_topic_close);
    g_source_remove(call->watch);
    outbox_free(call->outbox);
    close(call->socket);
    g_free(call);
}

static void pass_back(const Call *call, int fd, const char *bytes, size_t length)
{
    outbox_send(call->outbox, &(ShellReply){ fd, (uint32_t)length }, sizeof(ShellReply));
    outbox_send(call->outbox, bytes, length);
}

static void end(Call *call, int status)
{
    outbox_send(call->outbox, &(ShellReply){ SHELL_REPLY_STATUS, (uint32_t)status },
                sizeof(ShellReply));
    g_clear_pointer(&call->topic, agent_topic_close);
}

static void fail(Call *call, const char *host, const char *why)
{
    g_autofree char *text = g_strdup_printf("rankgrid: on %s: %s\n", host, why);
    pass_back(call, STDERR_FILENO, text, strlen(text));
    end(call, SHELL_STATUS_FAILED);
}

static void on_message(const Message *message, void *data)
{
    Call *call = data;
    int status = message ? message_number(message, "status") : 0;
    if (message && message_is(message, "output"))
        pass_back(call, message_number(message, "fd"), message->bytes, message->length);
    else if (message_is(message, "ended"))
        end(call,
            WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status));
    else
        fail(call, call->host->name,
             message ? json_get_text(message->json, "text") : call->host->fault);
}

/* A launcher may drop the domain from a name. */
static const Host *find_host(const HostPool *pool, const char *name)
{
    const Host *found = NULL;
    for (guint i = 0; i < pool->hosts->len; i++) {
        const Host *host = pool->hosts->pdata[i];
        if (g_str_equal(host->name, name))
            return host;
        if (g_str_has_prefix(host->name, name) && host->name[strlen(name)] == '.')
            found = host;
    }
    return found;
}

/* The words are the share's number, the host and the command. */
static void start(Call *call, const Invocation *request)
{
    call->host = find_host(call->relay->pool, request->argv[1]);
    if (!call->host) {
        fail(call, request->argv[1], "it is not one of the run's hosts");
        return;
    }
    Json *json =
        json_pack("{ss si}", "is", "task", "share", (int)strtol(request->argv[0], NULL, 10));
    g_auto(GStrv) env = host_agent_adapt_environment(call->host->agent, request->env);
    env = g_environ_setenv(env, DAEMON_NODE_VARIABLE,
                           json_get_text(host_agent_greeting(call->host->agent), "node"), TRUE);
    g_autoptr(GString) bytes = invocation_pack(json, request->cwd, request->argv + 2, env);
    call->topic = agent_topic_open(call->host->agent, (Message){ json, bytes->str, bytes->len },
                                   on_message, call);
}

static bool take_request(Call *call)
{
    ShellRequest header;
    if (call->host || !wire_receive(call->socket, &header, sizeof header, NULL, NULL))
        return false;
    g_autofree char *texts = g_malloc(header.text_bytes);
    if (!wire_receive(call->socket, texts, header.text_bytes, NULL, NULL))
        return false;
    g_autoptr(Json) json = json_pack("{si}", "words", (int)header.word_count);
    g_auto(Invocation) request = invocation_unpack(&(Message){ json, texts, header.text_bytes });
    if (g_strv_length(request.argv) <= 2)
        return false;
    start(call, &request);
    return true;
}

/* After its request, all that can come from the caller is its end. */
static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Call *call = data;
    if (!take_request(call))
        g_ptr_array_remove_fast(call->relay->calls, call);
    return G_SOURCE_CONTINUE;
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Relay *relay = data;
    int socket = connection_accept(listener, NULL);
    if (socket < 0)
        return G_SOURCE_CONTINUE;
    Call *call = g_new0(Call, 1);
    *call = (Call){ relay, socket, g_unix_fd_add(socket, G_IO_IN, on_readable, call),
                    outbox_new(socket) };
    g_ptr_array_add(relay->calls, call);
    return G_SOURCE_CONTINUE;
}

Relay *relay_new(const Session *session, const HostPool *pool, GError **error)
{
    g_autofree char *path = g_build_filename(session->scratch, SHELL_SOCKET, NULL);
    int listener = connection_listen(path, error);
    if (listener < 0)
        return NULL;
    Relay *relay = g_new0(Relay, 1);
    *relay = (Relay){ pool, listener, g_unix_fd_add(listener, G_IO_IN, on_connection, relay),
                      g_ptr_array_new_with_free_func(call_free) };
    return relay;
}

void relay_free(Relay *relay)
{
    g_ptr_array_unref(relay->calls);
    g_source_remove(relay->watch);
    close(relay->listener);
    g_free(relay);
}

void relay_add_words(const Session *session, const Host *host, const HostShare *share,
                     GPtrArray *words)
{
    g_autofree char *number = g_strdup_printf("%u", share ? share->number : 0);
    strv_add(words, session->supervisor, "on", session->scratch, number, host->name, NULL);
}

char *relay_make_shell(const Session *session, const HostShare *share, const char *scratch,
                       GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/" SHELL_PREFIX "%u", scratch, share->number);
    if (symlink(session->supervisor, path) == 0 || errno == EEXIST)
        return g_steal_pointer(&path);
    files_fail(error, "make", path);
    return NULL;
}
