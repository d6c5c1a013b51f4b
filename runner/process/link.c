#include "runner/process/link.h"

#include "reports/files.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct Link {
    int socket;
    guint watch; /* 0 once the other side is gone */
    NewsHandler handle;
    void *context;
};

/* Returns whether more news came with it. */
static bool receive_one(Link *link)
{
    News news;
    if (wire_receive(link->socket, &news, sizeof news, NULL, NULL)) {
        news.text[sizeof news.text - 1] = '\0';
        link->handle(&news, link->context);
        return news.more_follow;
    }
    g_clear_handle_id(&link->watch, g_source_remove);
    link->handle(NULL, link->context);
    return false;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *link)
{
    /* A handler that frees the link destroys its source. */
    while (receive_one(link) && !g_source_is_destroyed(g_main_current_source()))
        continue;
    return G_SOURCE_CONTINUE;
}

Link *link_new(int socket, NewsHandler handle, void *context)
{
    Link *link = g_new0(Link, 1);
    *link = (Link){ socket, g_unix_fd_add(socket, G_IO_IN, on_readable, link), handle, context };
    return link;
}

void link_free(Link *link)
{
    g_clear_handle_id(&link->watch, g_source_remove);
    close(link->socket);
    g_free(link);
}

uint32_t link_append_texts(GString *message, char *const *texts)
{
    uint32_t count = 0;
    for (; texts[count]; count++)
        g_string_append_len(message, texts[count], (gssize)strlen(texts[count]) + 1);
    return count;
}

bool link_start(Link *link, const Spawn *spawn)
{
    Order order = { ORDER_START, .reads_out = spawn->reads_out };
    g_autoptr(GString) message = g_string_set_size(g_string_new(NULL), sizeof order);
    link_append_texts(message,
                      (char *const[]){ (char *)(spawn->cwd ? spawn->cwd : ""),
                                       (char *)(spawn->scratch ? spawn->scratch : ""), NULL });
    order.argument_count = link_append_texts(message, spawn->argv);
    order.variable_count = link_append_texts(message, spawn->env);
    order.text_bytes = (uint32_t)(message->len - sizeof order);
    if (spawn->cpus)
        order.cpus = *spawn->cpus;
    memcpy(message->str, &order, sizeof order);

    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(fds, (int[]){ [WIRE_FD_OUT] = spawn->out, [WIRE_FD_ERR] = spawn->err },
                        WIRE_FIRST_HELD_FD);
    if (spawn->held_fds)
        g_array_append_vals(fds, spawn->held_fds->data, spawn->held_fds->len);
    return wire_send(link->socket, message->str, message->len, (const int *)(void *)fds->data,
                     fds->len);
}

void link_order(Link *link, OrderKind kind)
{
    Order order = { kind };
    wire_send(link->socket, &order, sizeof order, NULL, 0);
}

void link_drain(Link *link)
{
    struct pollfd socket = { link->socket, POLLIN };
    while (link->watch && poll(&socket, 1, 0) > 0)
        receive_one(link);
}

void link_hang_up(Link *link)
{
    shutdown(link->socket, SHUT_WR);
}

int link_listen(const char *path, GError **error)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    files_fail(error, "listen at", path);
    if (listener >= 0)
        close(listener);
    return -1;
}

int link_accept(int listener, GError **error)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && (errno == EMFILE || errno == ENFILE))
        files_fail(error, "take", "another rank");
    return socket;
}
