/* The TCP connections that MPI opened, told apart from the program's own by who called connect
 * or accept. */
#include "helpers/observer/mpi_state.h"
#include "helpers/observer/note.h"

#include <dirent.h>
#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TRACKED_DESCRIPTORS = 4096, MAX_LISTED_BYTES = 1500 };

/* The inode shows whether the descriptor still is the socket that was connected. */
static struct {
    const void *caller;
    ino_t inode;
    bool accepted;
} connections[TRACKED_DESCRIPTORS];

static ino_t inode_of(int fd)
{
    struct stat file;
    return stat_directly(fd, &file) == 0 ? file.st_ino : 0;
}

static int track(int fd, const void *caller, bool accepted)
{
    if (mpi.library && fd >= 0 && fd < TRACKED_DESCRIPTORS) {
        connections[fd].caller = caller;
        connections[fd].inode = inode_of(fd);
        connections[fd].accepted = accepted;
    }
    return fd;
}

/* At MPI_Finalize, PMIx sends the launcher two messages in a row. Nagle's algorithm would hold the
 * second back for 40 ms. */
static void tune_pmix(int fd, const void *caller)
{
    static const char *const pmix[] = { "libpmix.", "mca_pmix_", NULL };
    if (!mpi.library || !getenv(OBSERVER_ENV_PMIX_NODELAY) ||
        !has_any_prefix(file_name_of(library_of(caller)), pmix))
        return;
    int saved_errno = errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    errno = saved_errno;
}

int connect_socket(int fd, const struct sockaddr *address, socklen_t length) INTERPOSES(connect);
int connect_socket(int fd, const struct sockaddr *address, socklen_t length)
{
    static void *cache;
    track(fd, __builtin_return_address(0), false);
    tune_pmix(fd, __builtin_return_address(0));
    __typeof__(connect_socket) *next = next_definition(&cache, "connect");
    return next(fd, address, length);
}

int accept_socket(int fd, struct sockaddr *address, socklen_t *length) INTERPOSES(accept);
int accept_socket(int fd, struct sockaddr *address, socklen_t *length)
{
    static void *cache;
    __typeof__(accept_socket) *next = next_definition(&cache, "accept");
    return track(next(fd, address, length), __builtin_return_address(0), true);
}

typedef struct {
    Text listening; /* "PORT PORT ..." */
    Text connected; /* "PORT:BYTES:LIBRARY ..." */
    int64_t sent_bytes;
    int64_t accepted_bytes; /* on the busiest connection that MPI accepted */
    bool rdma;
} Survey;

/* As protocol.h numbers them. The port is at the same place in IPv4 and IPv6 addresses. */
static int port_of(int fd, bool peer)
{
    struct sockaddr_in6 address = { 0 };
    socklen_t length = sizeof address;
    int status = peer ? getpeername(fd, (struct sockaddr *)&address, &length)
                      : getsockname(fd, (struct sockaddr *)&address, &length);
    bool is_ipv6 = address.sin6_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address.sin6_addr);
    return status == 0 ? ntohs(address.sin6_port) + (is_ipv6 ? OBSERVER_FIRST_IPV6_PORT : 0) : 0;
}

static void list_port(Text *list, int port)
{
    text_add_number(list, port);
    text_add(list, " ");
}

/* An IPv6 socket takes IPv4 connections too, unless it is told otherwise. */
static void list_listening_ports(Text *list, int fd)
{
    int port = port_of(fd, false), only_ipv6 = 0;
    socklen_t length = sizeof only_ipv6;
    list_port(list, port);
    if (port >= OBSERVER_FIRST_IPV6_PORT &&
        getsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only_ipv6, &length) == 0 && !only_ipv6)
        list_port(list, port - OBSERVER_FIRST_IPV6_PORT);
}

static bool is_listening(int fd)
{
    int listening = 0;
    socklen_t length = sizeof listening;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &length) == 0 && listening;
}

static bool was_opened_by_mpi(int fd)
{
    return fd < TRACKED_DESCRIPTORS && connections[fd].inode == inode_of(fd) &&
           is_mpi_code(connections[fd].caller);
}

static void survey_socket(Survey *survey, int fd)
{
    struct tcp_info info = { 0 };
    socklen_t length = sizeof info;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
        return;
    /* The last message may still be on its way. */
    int queued = 0;
    ioctl(fd, TIOCOUTQ, &queued);
    int64_t sent = (int64_t)info.tcpi_bytes_acked + queued;
    survey->sent_bytes += sent;
    int64_t bytes = sent + (int64_t)info.tcpi_bytes_received;
    if (is_listening(fd) && survey->listening.length < MAX_LISTED_BYTES) {
        list_listening_ports(&survey->listening, fd);
    } else if (was_opened_by_mpi(fd) && connections[fd].accepted) {
        if (bytes > survey->accepted_bytes)
            survey->accepted_bytes = bytes;
    } else if (was_opened_by_mpi(fd) && survey->connected.length < MAX_LISTED_BYTES) {
        Text *list = &survey->connected;
        text_add_number(list, port_of(fd, true));
        text_add(list, ":");
        text_add_number(list, bytes);
        text_add(list, ":");
        text_add(list, file_name_of(library_of(connections[fd].caller)));
        text_add(list, " ");
    }
}

static void survey_descriptor(Survey *survey, DIR *folder, const char *name)
{
    static const char *const fabrics[] = { "/dev/infiniband/", "/dev/hfi1", "/dev/cxi",
                                           "/dev/ipath", NULL };
    char target[64] = "";
    if (readlinkat(dirfd(folder), name, target, sizeof target - 1) < 0)
        return;
    if (strncmp(target, "socket:", strlen("socket:")) == 0)
        survey_socket(survey, (int)strtol(name, NULL, 10));
    survey->rdma = survey->rdma || has_any_prefix(target, fabrics);
}

void sockets_describe(Text *note)
{
    static Survey survey;
    int saved_errno = errno;
    DIR *folder = opendir("/proc/self/fd");
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            survey_descriptor(&survey, folder, entry->d_name);
        closedir(folder);
        note_number(note, "tcp_sent_bytes", survey.sent_bytes);
        note_number(note, "accepted_bytes", survey.accepted_bytes);
        note_number(note, "rdma", survey.rdma);
        note_string(note, "listening", survey.listening.text);
        note_string(note, "connected", survey.connected.text);
    }
    errno = saved_errno;
}
