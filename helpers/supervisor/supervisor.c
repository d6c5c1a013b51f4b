#include "base/remove_tree.h"
#include "helpers/supervisor/child.h"
#include "helpers/supervisor/mps.h"
#include "helpers/supervisor/roles.h"
#include "helpers/supervisor/shared_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* For a launcher to end its ranks and remove their files. */
    STOP_GRACE_MS = 1000,
    SWEEP_INTERVAL_MS = 20,
};

typedef struct {
    int signals;
    pid_t guard;   /* our parent, or 0 if there is none */
    char *scratch; /* of the child, in memory that the guard shares */
    Child child;
    bool exiting; /* rankgrid is gone, or we were told to end */
    bool signalled;
    bool stopping;
    bool sweeping;
    long deadline; /* for what is left to end by itself; 0 while there is none */
} Supervisor;

static bool has_lost_guard(const Supervisor *supervisor)
{
    return supervisor->guard && getppid() != supervisor->guard;
}

static void begin_stop(Supervisor *supervisor)
{
    if (supervisor->stopping)
        return;
    supervisor->stopping = true;
    mps_stop_clients(SUPERVISOR_SOCKET_FD, &supervisor->child);
    supervisor->deadline = supervisor_now_ms() + STOP_GRACE_MS;
    child_signal(&supervisor->child, SIGTERM);
    child_signal(&supervisor->child, SIGCONT);
}

/* Returns whether the socket has something to read. */
static bool await_request(Supervisor *supervisor, int timeout_ms)
{
    struct pollfd watched[] = { { SUPERVISOR_SOCKET_FD, POLLIN }, { supervisor->signals, POLLIN } };
    poll(watched, 2, timeout_ms);
    for (int signal; (signal = supervisor_take_signal(supervisor->signals));) {
        if (signal != SIGTERM && signal != SIGINT && signal != SIGHUP)
            continue;
        wire_tell(SUPERVISOR_SOCKET_FD, EVENT_SIGNALLED, signal, "");
        supervisor->exiting = supervisor->signalled = true;
    }
    supervisor->exiting |= has_lost_guard(supervisor);
    return watched[0].revents && !supervisor->exiting;
}

static void watch_child(Supervisor *supervisor)
{
    while (!supervisor->exiting && child_reap(SUPERVISOR_SOCKET_FD, &supervisor->child)) {
        if (!supervisor->child.pid && !supervisor->deadline)
            supervisor->deadline = supervisor_now_ms() + STRAGGLER_GRACE_MS;
        long left = supervisor->deadline ? supervisor->deadline - supervisor_now_ms() : -1;
        if (supervisor->deadline && left <= 0)
            return;
        if (supervisor->sweeping) {
            mps_stop_clients(SUPERVISOR_SOCKET_FD, &supervisor->child);
            child_kill_orphans(&supervisor->child);
        }
        if (!await_request(supervisor, supervisor->sweeping ? SWEEP_INTERVAL_MS : (int)left))
            continue;
        Request request;
        if (!wire_receive(SUPERVISOR_SOCKET_FD, &request, sizeof request, NULL, NULL))
            supervisor->exiting = true;
        else if (request.kind == REQUEST_SWEEP)
            supervisor->sweeping = true;
        else
            begin_stop(supervisor);
    }
}

/* A scheduler signals a whole job at once. The command that leads to a host agent then ends by
 * itself, and first passes on what that host's ranks printed last. */
static void await_signalled_channel(Supervisor *supervisor)
{
    if (!supervisor->signalled || !supervisor->child.request.reads_out)
        return;
    long deadline = supervisor_now_ms() + STOP_GRACE_MS;
    while (child_reap(SUPERVISOR_SOCKET_FD, &supervisor->child) && supervisor->child.pid &&
           supervisor_now_ms() < deadline)
        poll(NULL, 0, SWEEP_INTERVAL_MS);
}

static void report_removal(const char *name, uint64_t bytes, void *unused)
{
    (void)unused;
    char text[WIRE_TEXT_SIZE];
    snprintf(text, sizeof text, SHARED_MEMORY_REMOVAL_FORMAT, name, (unsigned long long)bytes);
    wire_tell(SUPERVISOR_SOCKET_FD, EVENT_LEFTOVER, 0, text);
}

static void supervise_one(Supervisor *supervisor)
{
    supervisor->stopping = supervisor->sweeping = false;
    supervisor->deadline = 0;
    snprintf(supervisor->scratch, PATH_MAX, "%s", supervisor->child.scratch);
    if (child_start(SUPERVISOR_SOCKET_FD, &supervisor->child, CHILD_REPLACES_ENVIRONMENT))
        watch_child(supervisor);
    await_signalled_channel(supervisor);
    /* Our own SIGKILL must not pass for the way in which the child ended. */
    if (has_lost_guard(supervisor))
        supervisor->child.pid = 0;
    /* A survivor would be blamed on the next process, so this supervisor takes no more. */
    if (!child_kill_descendants(SUPERVISOR_SOCKET_FD, &supervisor->child, !supervisor->stopping))
        supervisor->exiting = true;
    if (*supervisor->child.scratch)
        shared_memory_remove(supervisor->child.scratch, report_removal, NULL);
    *supervisor->scratch = '\0';
    child_clear(&supervisor->child);
    wire_tell(SUPERVISOR_SOCKET_FD, EVENT_CLEARED, supervisor->exiting, "");
}

static bool is_rankgrid_gone(void)
{
    struct pollfd socket = { SUPERVISOR_SOCKET_FD, POLLRDHUP };
    return poll(&socket, 1, 0) > 0;
}

/* The guard's death is told by SIGCONT, which also reaches a supervisor that is stopped. */
static void watch_guard(int signals)
{
    sigset_t taken;
    sigprocmask(SIG_BLOCK, NULL, &taken);
    sigaddset(&taken, SIGCONT);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    signalfd(signals, &taken, 0);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
}

static void serve(Supervisor *supervisor)
{
    while (!supervisor->exiting && !has_lost_guard(supervisor)) {
        if (!await_request(supervisor, -1))
            continue;
        if (!child_receive(SUPERVISOR_SOCKET_FD, &supervisor->child))
            break;
        /* Anything else is a request that crossed with the end of the process. */
        if (supervisor->child.request.kind == REQUEST_START)
            supervise_one(supervisor);
    }
    child_clear(&supervisor->child);
    if (supervisor->guard > 1 && !has_lost_guard(supervisor))
        kill(supervisor->guard, SIGCONT);
}

/* Keeps the supervisor running, and adopts and ends what it leaves if it is killed. The socket
 * stays open until then, so that rankgrid does not go on too early. */
static void guard(const Supervisor *supervisor, pid_t pid)
{
    /* If both are stopped, only rankgrid would continue them, and it may be killed. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    prctl(PR_SET_NAME, "rankgrid-guard");
    Child guarded = { .pid = pid, .mode = CHILD_IN_FOREGROUND };
    for (;;) {
        int status = 0;
        pid_t changed = waitpid(pid, &status, WNOHANG | WUNTRACED);
        if (changed != 0 && !WIFSTOPPED(status))
            break;
        if (changed != 0)
            child_signal(&guarded, SIGCONT);
        poll(&(struct pollfd){ supervisor->signals, POLLIN }, 1, -1);
        child_forward_signals(&guarded, supervisor->signals);
    }
    child_kill_descendants(-1, &(Child){ 0 }, false);
    if (*supervisor->scratch)
        shared_memory_remove(supervisor->scratch, NULL, NULL);
}

int supervisor_main(const char *scratch_root)
{
    Supervisor supervisor = { .signals = supervisor_begin(),
                              .guard = getpid(),
                              .scratch = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE,
                                              MAP_SHARED | MAP_ANONYMOUS, -1, 0) };
    if (supervisor.scratch == MAP_FAILED)
        return EXIT_FAILURE;
    fcntl(SUPERVISOR_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    pid_t pid = fork();
    if (pid == 0) {
        close(supervisor.signals);
        supervisor.signals = supervisor_begin();
        watch_guard(supervisor.signals);
    } else {
        supervisor.guard = 0;
    }
    int root = open(scratch_root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(root, LOCK_SH);
    if (pid > 0)
        guard(&supervisor, pid);
    else
        serve(&supervisor);
    /* Each supervisor and guard holds a shared lock, so the last to leave removes the folder. */
    flock(root, LOCK_UN);
    if (is_rankgrid_gone() && flock(root, LOCK_EX | LOCK_NB) == 0)
        remove_tree(scratch_root);
    return EXIT_SUCCESS;
}

int foreground_main(int socket)
{
    int signals = supervisor_begin();
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    Child child;
    if (child_receive(socket, &child) && child_start(socket, &child, CHILD_IN_FOREGROUND)) {
        /* Whoever reads the command's output must not wait for us. */
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
    }
    while (child_reap(socket, &child)) {
        poll(&(struct pollfd){ signals, POLLIN }, 1, -1);
        child_forward_signals(&child, signals);
    }
    child_clear(&child);
    return EXIT_SUCCESS;
}
