#include "runner/evidence/owned.h"
#include "runner/supervisor/descendants.h"
#include "runner/supervisor/remove_tree.h"
#include "runner/supervisor/roles.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    /* For a launcher to end its ranks and remove their files. */
    STOP_GRACE_MS = 1000,
    SWEEP_INTERVAL_MS = 20,
    BRIEF_MS = 5,
};

typedef struct {
    int signals;
    Child child;
    cpu_set_t own_cpus; /* empty if they are too many to tell */
    bool dismissed;     /* rankgrid is gone, or we were told to end */
    bool stopping;
    bool sweeping;
    long deadline; /* for what is left to end by itself; 0 while there is none */
} Keeper;

static long now_ms(void)
{
    return supervisor_microseconds() / 1000;
}

static void begin_stop(Keeper *keeper)
{
    if (keeper->stopping)
        return;
    keeper->stopping = true;
    keeper->deadline = now_ms() + STOP_GRACE_MS;
    child_signal(&keeper->child, SIGTERM);
    child_signal(&keeper->child, SIGCONT);
}

/* Returns whether the socket has something to read. */
static bool await_event(Keeper *keeper, int timeout_ms)
{
    struct pollfd watched[] = { { KEEPER_SOCKET_FD, POLLIN }, { keeper->signals, POLLIN } };
    poll(watched, 2, timeout_ms);
    for (int signal; (signal = supervisor_take_signal(keeper->signals));) {
        if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP)
            continue;
        wire_tell(KEEPER_SOCKET_FD, NEWS_SIGNALLED, signal, "%s", "");
        keeper->dismissed = true;
    }
    return watched[0].revents && !keeper->dismissed;
}

static void watch_child(Keeper *keeper)
{
    while (!keeper->dismissed && child_reap(KEEPER_SOCKET_FD, &keeper->child)) {
        if (!keeper->child.pid && !keeper->deadline)
            keeper->deadline = now_ms() + STRAGGLER_GRACE_MS;
        long left = keeper->deadline ? keeper->deadline - now_ms() : -1;
        if (keeper->deadline && left <= 0)
            return;
        if (keeper->sweeping)
            descendants_kill_orphans(&keeper->child);
        if (!await_event(keeper, keeper->sweeping ? SWEEP_INTERVAL_MS : (int)left))
            continue;
        Order order;
        if (!wire_receive(KEEPER_SOCKET_FD, &order, sizeof order, NULL, NULL))
            keeper->dismissed = true;
        else if (order.kind == ORDER_SWEEP)
            keeper->sweeping = true;
        else
            begin_stop(keeper);
    }
}

static void remark_on_removal(const char *name, uint64_t bytes, void *unused)
{
    (void)unused;
    wire_tell(KEEPER_SOCKET_FD, NEWS_REMARK, 0, OWNED_REMOVAL_FORMAT, name,
              (unsigned long long)bytes);
}

static void move_to(const Keeper *keeper, const cpu_set_t *cpus)
{
    if (CPU_COUNT(&keeper->own_cpus) > 0)
        sched_setaffinity(0, sizeof *cpus, CPU_COUNT(cpus) > 0 ? cpus : &keeper->own_cpus);
}

/* A process that is over in a moment wakes rankgrid only once, and on the core that it has left.
 * Returns whether anything still runs. */
static bool start_quietly(Keeper *keeper)
{
    Child *child = &keeper->child;
    child->withholds = true;
    move_to(keeper, &child->order.cpus);
    supervisor_yield(false);
    if (!child_start(KEEPER_SOCKET_FD, child, false))
        return false;
    struct pollfd watched[] = { { KEEPER_SOCKET_FD, POLLIN }, { keeper->signals, POLLIN } };
    poll(watched, 2, BRIEF_MS);
    if (!child_reap(KEEPER_SOCKET_FD, child))
        return false;
    child_speak(KEEPER_SOCKET_FD, child);
    move_to(keeper, &keeper->own_cpus);
    return true;
}

static void keep_one(Keeper *keeper)
{
    keeper->stopping = keeper->sweeping = false;
    keeper->deadline = 0;
    if (start_quietly(keeper))
        watch_child(keeper);
    /* A survivor would be blamed on the next process, so this keeper takes no more. */
    if (!descendants_kill(KEEPER_SOCKET_FD, &keeper->child, !keeper->stopping))
        keeper->dismissed = true;
    if (*keeper->child.scratch)
        owned_remove(keeper->child.scratch, remark_on_removal, NULL);
    supervisor_yield(true);
    child_conclude(KEEPER_SOCKET_FD, &keeper->child, keeper->dismissed);
}

static bool is_rankgrid_gone(void)
{
    struct pollfd socket = { KEEPER_SOCKET_FD, POLLRDHUP };
    return poll(&socket, 1, 0) > 0;
}

int keeper_main(const char *scratch_root)
{
    Keeper keeper = { .signals = supervisor_begin() };
    sched_getaffinity(0, sizeof keeper.own_cpus, &keeper.own_cpus);
    fcntl(KEEPER_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    int root = open(scratch_root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(root, LOCK_SH);
    while (!keeper.dismissed) {
        if (!await_event(&keeper, -1))
            continue;
        if (!child_receive(KEEPER_SOCKET_FD, &keeper.child))
            break;
        /* Anything else is an order that crossed with the end of the process. */
        if (keeper.child.order.kind == ORDER_START)
            keep_one(&keeper);
    }
    /* Each keeper holds a shared lock, so the last to leave removes the folder. */
    flock(root, LOCK_UN);
    if (is_rankgrid_gone() && flock(root, LOCK_EX | LOCK_NB) == 0)
        remove_tree(scratch_root);
    child_clear(&keeper.child);
    return EXIT_SUCCESS;
}
