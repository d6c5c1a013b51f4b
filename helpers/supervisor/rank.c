#include "helpers/observer/hwloc_tuning.h"
#include "helpers/observer/launch_variables.h"
#include "helpers/supervisor/child.h"
#include "helpers/supervisor/mps.h"
#include "helpers/supervisor/roles.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_START = 127, INPUT_WAIT_MS = 100, STRAGGLER_POLL_MS = 10 };

static int launcher_rank(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    char *end = NULL;
    long rank = text && *text ? strtol(text, &end, 10) : -1;
    return rank >= 0 && rank < INT_MAX && end && !*end ? (int)rank : -1;
}

/* Without a named variable, that of any common launcher will do. */
static int find_rank(const char *variable)
{
    static const char *const usual[] = { RANK_VARIABLES };
    int rank = launcher_rank(variable);
    for (size_t i = 0; !variable && rank < 0 && i < sizeof usual / sizeof *usual; i++)
        rank = launcher_rank(usual[i]);
    return rank;
}

/* rankgrid itself listens at the path, unless it has host agents. */
static int connect_to(const char *path, const char *host)
{
    const char *nodes[] = { getenv(DAEMON_NODE_VARIABLE), wire_node_name(), host };
    int connection = wire_connect(path);
    for (size_t i = 0; connection < 0 && i < sizeof nodes / sizeof *nodes; i++) {
        char socket[WIRE_PATH_SIZE];
        if (!nodes[i])
            continue;
        wire_node_socket(socket, path, nodes[i]);
        connection = wire_connect(socket);
    }
    return connection;
}

/* The launcher kills the job as soon as it sees a rank fail. So the wrapper stays until rankgrid
 * releases it, which gives the other ranks time to end in their own way. */
static void watch_rank(int connection, int signals, Child *child)
{
    bool released = false;
    while (child->pid || !released) {
        struct pollfd watched[] = { { connection, POLLIN }, { signals, POLLIN } };
        poll(watched, 2, -1);
        /* Before any signal is reported, so that a rank that ended by itself is no victim. */
        child_reap(connection, child);
        for (int signal; (signal = supervisor_take_signal(signals));) {
            if (signal == SIGCHLD)
                continue;
            if (signal != SIGUSR1 && signal != SIGUSR2) {
                wire_tell(connection, EVENT_SIGNALLED, signal, "");
                released = true;
                if (child->pid)
                    mps_stop_clients(connection, child);
            }
            child_signal(child, signal);
        }
        child_reap(connection, child);
        Request request;
        if (watched[0].revents && !wire_receive(connection, &request, sizeof request, NULL, NULL)) {
            child_kill_descendants(connection, child, false);
            return;
        }
        released |= watched[0].revents != 0;
    }
}

/* They hold the launcher's descriptors, and Hydra would wait for them. */
static void end_stragglers(int connection, Child *child)
{
    for (int waited = 0; waited < STRAGGLER_GRACE_MS && child_reap(connection, child);
         waited += STRAGGLER_POLL_MS)
        poll(NULL, 0, STRAGGLER_POLL_MS);
    child_kill_descendants(connection, child, true);
}

int rank_main(const char *socket_path, const char *rank_variable)
{
    Event hello = { EVENT_HELLO, find_rank(rank_variable) };
    gethostname(hello.text, sizeof hello.text - 1);
    sched_getaffinity(0, sizeof hello.cpus, &hello.cpus);
    int connection = connect_to(socket_path, hello.text);
    if (connection < 0) {
        fprintf(stderr,
                "rankgrid: a rank on %s cannot reach %s (%s); to run ranks on other "
                "hosts, list those under 'hosts'\n",
                hello.text, socket_path, strerror(errno));
        return STATUS_CANNOT_START;
    }
    hwloc_tuning_end();
    int signals = supervisor_begin();
    wire_send(connection, &hello, sizeof hello, NULL, 0);
    Child child;
    int wait_status = W_EXITCODE(STATUS_CANNOT_START, 0);
    if (child_receive(connection, &child) && child.request.kind == REQUEST_START) {
        child.wait_status = wait_status;
        child_start(connection, &child, CHILD_EXTENDS_ENVIRONMENT);
        watch_rank(connection, signals, &child);
        end_stragglers(connection, &child);
        wait_status = child.wait_status;
    }
    child_clear(&child);
    /* MPICH 5's Hydra dies of SIGPIPE if a job is over before it has passed on the end of input. */
    poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, hello.value == 0 ? INPUT_WAIT_MS : 0);
    return supervisor_end_like(wait_status);
}
