#include "runner/hosts/channel.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/strv.h"
#include "runner/hosts/outbox.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <string.h>

enum { BLOCK_BYTES = 64 * 1024 };

struct Channel {
    int in;
    Outbox *outbox; /* NULL for standard output */
    guint reading;
    GString *received;
    bool handling, freed; /* a handler that frees it leaves that to the reader */
    MessageHandler handle;
    void *data;
};

static void handle_line(Channel *channel, char *line)
{
    char *tab = strchr(line, '\t');
    gsize length = 0;
    if (tab)
        *tab++ = '\0';
    g_autoptr(Json) json = json_loads(line, 0, NULL);
    if (!json_is_object(json))
        return;
    if (tab && strlen(tab) > 1)
        g_base64_decode_inplace(tab, &length);
    channel->handle(&(Message){ json, tab, length }, channel->data);
}

static void handle_lines(Channel *channel, size_t fresh_from)
{
    GString *received = channel->received;
    char *line = received->str, *end = received->str + received->len;
    for (char *rest = line + fresh_from, *newline;
         !channel->freed && (newline = memchr(rest, '\n', (size_t)(end - rest)));
         line = rest = newline + 1) {
        *newline = '\0';
        handle_line(channel, line);
    }
    g_string_erase(received, 0, line - received->str);
}

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Channel *channel = data;
    char block[BLOCK_BYTES];
    ssize_t length = read(fd, block, sizeof block);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return G_SOURCE_CONTINUE;
    channel->handling = true;
    if (length > 0) {
        g_string_append_len(channel->received, block, length);
        handle_lines(channel, channel->received->len - (size_t)length);
    } else {
        g_clear_handle_id(&channel->reading, g_source_remove);
        channel->handle(NULL, channel->data);
    }
    channel->handling = false;
    if (channel->freed)
        channel_free(channel);
    return G_SOURCE_CONTINUE;
}

static Channel *channel_open(int in, MessageHandler handle, void *data)
{
    Channel *channel = g_new0(Channel, 1);
    *channel = (Channel){ .in = in,
                          .reading = g_unix_fd_add(in, G_IO_IN, on_readable, channel),
                          .received = g_string_new(NULL),
                          .handle = handle,
                          .data = data };
    return channel;
}

Channel *channel_new(int socket, MessageHandler handle, void *data)
{
    Channel *channel = channel_open(socket, handle, data);
    channel->outbox = outbox_new(socket);
    return channel;
}

Channel *channel_new_standard(MessageHandler handle, void *data)
{
    g_unix_set_fd_nonblocking(STDOUT_FILENO, FALSE, NULL);
    /* Ends a line that a login script left unfinished. */
    files_write_all(STDOUT_FILENO, "\n", 1);
    return channel_open(STDIN_FILENO, handle, data);
}

void channel_free(Channel *channel)
{
    g_clear_handle_id(&channel->reading, g_source_remove);
    channel->freed = true;
    if (channel->handling)
        return;
    g_clear_pointer(&channel->outbox, outbox_free);
    close(channel->in);
    g_string_free(channel->received, TRUE);
    g_free(channel);
}

void channel_send(Channel *channel, Message message)
{
    g_autoptr(Json) json = message.json;
    g_autofree char *head = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autofree char *tail =
        message.length > 0 ? g_base64_encode((const guchar *)message.bytes, message.length) : NULL;
    g_autofree char *line = g_strconcat(head, tail ? "\t" : "", tail ? tail : "", "\n", NULL);
    if (channel->outbox)
        outbox_send(channel->outbox, line, strlen(line));
    else
        files_write_all(STDOUT_FILENO, line, strlen(line));
}

void channel_finish(Channel *channel)
{
    outbox_finish(channel->outbox);
}

bool channel_read_before(Channel *channel, double deadline)
{
    int milliseconds = (int)((deadline - clock_seconds()) * 1000);
    if (!channel->reading || milliseconds <= 0)
        return false;
    if (poll(&(struct pollfd){ channel->in, POLLIN }, 1, milliseconds) > 0)
        on_readable(channel->in, G_IO_IN, channel);
    return true;
}

bool message_is(const Message *message, const char *kind)
{
    return message && g_str_equal(json_get_text(message->json, "is"), kind);
}

int message_number(const Message *message, const char *key)
{
    return (int)json_integer_value(json_object_get(message->json, key));
}

GString *invocation_pack(Json *json, const char *cwd, char *const *argv, char *const *env)
{
    GString *bytes = g_string_new(cwd);
    g_string_append_c(bytes, '\0');
    json_object_set_new(json, "words", json_integer(connection_append_texts(bytes, argv)));
    connection_append_texts(bytes, env);
    return bytes;
}

Invocation invocation_unpack(const Message *message)
{
    GPtrArray *argv = g_ptr_array_new(), *env = g_ptr_array_new();
    char *cwd = NULL;
    for (size_t at = 0; at < message->length;) {
        char *text =
            g_strndup(message->bytes + at, strnlen(message->bytes + at, message->length - at));
        at += strlen(text) + 1;
        if (cwd)
            g_ptr_array_add((int)argv->len < message_number(message, "words") ? argv : env, text);
        else
            cwd = text;
    }
    return (Invocation){ cwd, strv_from_array(argv), strv_from_array(env) };
}

void invocation_clear(Invocation *invocation)
{
    g_free(invocation->cwd);
    g_strfreev(invocation->argv);
    g_strfreev(invocation->env);
}

Json *path_pack(const char *path)
{
    g_autofree char *escaped = g_strescape(path, NULL);
    return json_string(escaped);
}

char *path_unpack(const Json *packed)
{
    return g_strcompress(json_is_string(packed) ? json_string_value(packed) : "");
}
