#include "runner/process/process.h"

#include "base/files.h"
#include "base/proc.h"
#include "helpers/supervisor/roles.h"
#include "runner/process/spawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILL_PAUSE_MICROSECONDS = 2000, MOST_KILL_ROUNDS = 100 };

struct Supervisors {
    char *supervisor;
    char *scratch_root;
    GPtrArray *all; /* Process */
    guint stop_watch;
    int outside_signal;
    ContainerWords container_words;
    void *container_context;
    bool reuses_containers;
};

/* A supervisor, and what it runs at present. */
struct Process {
    Supervisors *supervisors;
    pid_t supervisor_pid;   /* of its guard, or of what enters its container */
    char *container;        /* its key; NULL on the host */
    Connection *connection; /* NULL once the supervisor is gone */
    bool busy;
    bool stopped;
    Ending ending;
    GPtrArray *leftovers;
    ProcessDone done;
    void *data;
};

static Process *add_supervisor(Supervisors *supervisors, const char *container, int err,
                               GError **error);

/* A supervisor that someone has stopped could neither report an end nor enforce a time-out. */
static void continue_if_stopped(const Process *process)
{
    siginfo_t info = { 0 };
    if (waitid(P_PID, (id_t)process->supervisor_pid, &info, WSTOPPED | WNOHANG) == 0 &&
        info.si_pid > 1)
        kill(info.si_pid, SIGCONT);
}

static gboolean continue_all(void *data)
{
    const Supervisors *supervisors = data;
    for (guint i = 0; i < supervisors->all->len; i++)
        continue_if_stopped(supervisors->all->pdata[i]);
    return G_SOURCE_CONTINUE;
}

static void await_exit(pid_t pid)
{
    int status = 0;
    while (pid > 1 && waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
        kill(pid, SIGCONT);
}

Supervisors *supervisors_new(const char *supervisor, const char *scratch_root)
{
    /* Each rank takes three descriptors. */
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    Supervisors *supervisors = g_new0(Supervisors, 1);
    *supervisors = (Supervisors){ g_strdup(supervisor), g_strdup(scratch_root), g_ptr_array_new() };
    /* From the start, so that the scratch folder goes however rankgrid ends. */
    add_supervisor(supervisors, NULL, -1, NULL);
    return supervisors;
}

static void process_free(Process *process)
{
    g_ptr_array_unref(process->leftovers);
    g_free(process->container);
    g_free(process);
}

void supervisors_free(Supervisors *supervisors)
{
    g_clear_handle_id(&supervisors->stop_watch, g_source_remove);
    for (guint i = 0; i < supervisors->all->len; i++)
        g_clear_pointer(&((Process *)supervisors->all->pdata[i])->connection, connection_free);
    for (guint i = 0; i < supervisors->all->len; i++) {
        Process *process = supervisors->all->pdata[i];
        await_exit(process->supervisor_pid);
        process_free(process);
    }
    g_ptr_array_unref(supervisors->all);
    g_free(supervisors->scratch_root);
    g_free(supervisors->supervisor);
    g_free(supervisors);
}

void supervisors_know_containers(Supervisors *supervisors, ContainerWords words, void *data)
{
    supervisors->container_words = words;
    supervisors->container_context = data;
}

void supervisors_reuse_containers(Supervisors *supervisors, bool reuse)
{
    supervisors->reuses_containers = reuse;
    for (guint i = 0; i < supervisors->all->len && !reuse; i++) {
        Process *process = supervisors->all->pdata[i];
        if (process->container && !process->busy)
            g_clear_pointer(&process->connection, connection_free);
    }
}

int supervisors_outside_signal(const Supervisors *supervisors)
{
    return supervisors->outside_signal;
}

static void finish(Process *process)
{
    g_autoptr(GPtrArray) leftovers = process->leftovers;
    Ending ending = process->ending;
    ProcessDone done = process->done;
    process->leftovers = g_ptr_array_new_with_free_func(g_free);
    process->done = NULL;
    process->busy = false;
    if (done)
        done(&ending, leftovers, process->data);
}

typedef struct {
    pid_t session;
    bool found;
} SessionKill;

static void kill_if_in_session(const ProcEntry *entry, void *data)
{
    SessionKill *round = data;
    if (entry->pid > 1 && entry->session == round->session && entry->state != 'Z')
        round->found |= kill(entry->pid, SIGKILL) == 0;
}

/* For a supervisor that was killed together with its guard. Only their descendants can be in the
 * guard's session, and its number is not used again before we have reaped the guard. */
static void kill_session(pid_t guard)
{
    siginfo_t info;
    SessionKill round = { guard, guard > 1 && waitid(P_PID, (id_t)guard, &info,
                                                     WEXITED | WNOHANG | WNOWAIT) == 0 };
    for (int i = 0; round.found && i < MOST_KILL_ROUNDS; i++) {
        g_usleep(KILL_PAUSE_MICROSECONDS);
        round.found = false;
        proc_walk(kill_if_in_session, &round);
    }
}

static void on_event(const Event *event, void *data)
{
    Process *process = data;
    if (event)
        ending_apply(&process->ending, event);
    if (event && event->kind == EVENT_SIGNALLED)
        process->supervisors->outside_signal = event->value;
    if (event && event->kind == EVENT_LEFTOVER && process->leftovers->len < MOST_LEFTOVERS)
        g_ptr_array_add(process->leftovers, g_strdup(event->text));
    bool cleared = event && event->kind == EVENT_CLEARED;
    bool used_up = process->container && !process->supervisors->reuses_containers;
    if (!event && process->container && !process->stopped && !process->ending.pid)
        process->ending.start_error = START_ERROR_NO_CONTAINER;
    if (!event && process->busy && !process->container)
        kill_session(process->supervisor_pid);
    if (!event || (cleared && (event->value || used_up)))
        g_clear_pointer(&process->connection, connection_free);
    if (!event || cleared)
        finish(process);
}

/* A supervisor in a container leaves the scratch folder to the others, since it is a mount there.
 */
static char **supervisor_words(const Supervisors *supervisors, const char *container)
{
    const char *words[] = { supervisors->supervisor, "supervise",
                            container ? "" : supervisors->scratch_root, NULL };
    if (container && !supervisors->container_words)
        return NULL;
    return container
               ? supervisors->container_words(container, words, supervisors->container_context)
               : g_strdupv((char **)words);
}

/* Why a container did not start is written to `err`. */
static Process *add_supervisor(Supervisors *supervisors, const char *container, int err,
                               GError **error)
{
    g_auto(GStrv) argv = supervisor_words(supervisors, container);
    if (!argv) {
        errno = EINVAL;
        files_fail(error, "use the value of", CONTAINER_VARIABLE);
        return NULL;
    }
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        files_fail(error, "start", supervisors->supervisor);
        return NULL;
    }
    /* It holds none of rankgrid's standard streams, so that a CI does not wait for it. */
    const SpawnSpec spec = { argv,
                             .fds = { { container ? err : -1, STDERR_FILENO },
                                      { sockets[1], SUPERVISOR_SOCKET_FD } },
                             .own_session = true };
    pid_t pid = spawn(&spec, error);
    close(sockets[1]);
    if (pid < 0) {
        close(sockets[0]);
        return NULL;
    }
    Process *process = g_new0(Process, 1);
    *process = (Process){ .supervisors = supervisors,
                          .supervisor_pid = pid,
                          .container = g_strdup(container),
                          .connection = connection_new(sockets[0], on_event, process),
                          .leftovers = g_ptr_array_new_with_free_func(g_free) };
    g_ptr_array_add(supervisors->all, process);
    return process;
}

static void reap_supervisors(Supervisors *supervisors)
{
    for (guint i = supervisors->all->len; i-- > 0;) {
        Process *process = supervisors->all->pdata[i];
        if (!process->connection && !process->busy &&
            waitpid(process->supervisor_pid, NULL, WNOHANG) != 0)
            process_free(g_ptr_array_remove_index(supervisors->all, i));
    }
}

Process *process_start(Supervisors *supervisors, const ProcessSpec *spec, ProcessDone done,
                       void *data, GError **error)
{
    reap_supervisors(supervisors);
    const char *container = g_environ_getenv((char **)spec->env, CONTAINER_VARIABLE);
    Process *process = NULL;
    for (guint i = 0; i < supervisors->all->len && !process; i++) {
        Process *candidate = supervisors->all->pdata[i];
        if (!candidate->connection || candidate->busy ||
            g_strcmp0(candidate->container, container) != 0)
            continue;
        continue_if_stopped(candidate);
        if (connection_start(candidate->connection, spec))
            process = candidate;
    }
    if (!process) {
        process = add_supervisor(supervisors, container, spec->err, error);
        if (!process)
            return NULL;
        /* One that has ended already is reported as if it had ended a moment later. */
        if (!connection_start(process->connection, spec) && errno != EPIPE && errno != ECONNRESET) {
            files_fail(error, "talk to", supervisors->supervisor);
            return NULL;
        }
    }
    if (!supervisors->stop_watch)
        supervisors->stop_watch = g_timeout_add_seconds(1, continue_all, supervisors);
    process->busy = true;
    process->stopped = false;
    process->ending = (Ending){ 0 };
    process->done = done;
    process->data = data;
    return process;
}

int process_pid(const Process *process)
{
    return process->ending.ended ? 0 : process->ending.pid;
}

void process_stop(Process *process)
{
    process->stopped = true;
    connection_request(process->connection, REQUEST_STOP);
    /* While its container is starting, no supervisor is there to read that. */
    if (process->container && !process->ending.pid && process->supervisor_pid > 1)
        kill(process->supervisor_pid, SIGKILL);
}

void process_sweep(Process *process)
{
    connection_request(process->connection, REQUEST_SWEEP);
}

void process_abandon(Process *process)
{
    process->done = NULL;
    process_stop(process);
}
