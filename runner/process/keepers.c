#include "runner/process/keepers.h"

#include "reports/files.h"
#include "runner/supervisor/roles.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Keepers {
    char *supervisor;
    char *scratch_root;
    char *descriptor_limit;
    GPtrArray *all; /* Process */
    int outside_signal;
};

/* A keeper, and what it runs at present. */
struct Process {
    Keepers *keepers;
    pid_t keeper_pid;
    Link *link; /* NULL once the keeper is gone */
    bool busy;
    Ending ending;
    GPtrArray *remarks;
    ProcessDone done;
    void *context;
};

static Process *add_keeper(Keepers *keepers, GError **error);

Keepers *keepers_new(const char *supervisor, const char *scratch_root)
{
    /* Each rank takes three descriptors. */
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    Keepers *keepers = g_new0(Keepers, 1);
    *keepers =
        (Keepers){ g_strdup(supervisor), g_strdup(scratch_root),
                   g_strdup_printf("%llu", (unsigned long long)limit.rlim_cur), g_ptr_array_new() };
    /* From the start, so that the scratch folder goes however rankgrid ends. */
    add_keeper(keepers, NULL);
    return keepers;
}

void keepers_free(Keepers *keepers)
{
    for (guint i = 0; i < keepers->all->len; i++)
        g_clear_pointer(&((Process *)keepers->all->pdata[i])->link, link_free);
    for (guint i = 0; i < keepers->all->len; i++) {
        Process *process = keepers->all->pdata[i];
        waitpid(process->keeper_pid, NULL, 0);
        g_ptr_array_unref(process->remarks);
        g_free(process);
    }
    g_ptr_array_unref(keepers->all);
    g_free(keepers->descriptor_limit);
    g_free(keepers->scratch_root);
    g_free(keepers->supervisor);
    g_free(keepers);
}

int keepers_outside_signal(const Keepers *keepers)
{
    return keepers->outside_signal;
}

static void finish(Process *process)
{
    g_autoptr(GPtrArray) remarks = process->remarks;
    Ending ending = process->ending;
    ProcessDone done = process->done;
    process->remarks = g_ptr_array_new_with_free_func(g_free);
    process->done = NULL;
    process->busy = false;
    if (done)
        done(&ending, remarks, process->context);
}

static void on_news(const News *news, void *context)
{
    Process *process = context;
    if (news)
        ending_apply(&process->ending, news);
    if (news && news->kind == NEWS_SIGNALLED)
        process->keepers->outside_signal = news->value;
    if (news && news->kind == NEWS_REMARK && process->remarks->len < MOST_REMARKS)
        g_ptr_array_add(process->remarks, g_strdup(news->text));
    bool cleared = news && news->kind == NEWS_CLEARED;
    if (!news || (cleared && news->value))
        g_clear_pointer(&process->link, link_free);
    if (!news || cleared)
        finish(process);
}

/* In a session of its own, so that Ctrl-C reaches only rankgrid, and holding none of rankgrid's
 * standard streams, so that a CI does not wait for it. */
static int spawn_keeper(const Keepers *keepers, int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, KEEPER_SOCKET_FD);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *argv[] = { keepers->supervisor, "keep", keepers->scratch_root, keepers->descriptor_limit,
                     NULL };
    int failure = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static Process *add_keeper(Keepers *keepers, GError **error)
{
    int sockets[2];
    pid_t pid = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        files_fail(error, "start", keepers->supervisor);
        return NULL;
    }
    int failure = spawn_keeper(keepers, sockets[1], &pid);
    close(sockets[1]);
    if (failure) {
        close(sockets[0]);
        errno = failure;
        files_fail(error, "start", keepers->supervisor);
        return NULL;
    }
    Process *process = g_new0(Process, 1);
    *process = (Process){ .keepers = keepers,
                          .keeper_pid = pid,
                          .link = link_new(sockets[0], on_news, process),
                          .remarks = g_ptr_array_new_with_free_func(g_free) };
    g_ptr_array_add(keepers->all, process);
    return process;
}

Process *process_start(Keepers *keepers, const Spawn *spawn, ProcessDone done, void *context,
                       GError **error)
{
    Process *process = NULL;
    for (guint i = 0; i < keepers->all->len && !process; i++) {
        Process *candidate = keepers->all->pdata[i];
        if (candidate->link && !candidate->busy && link_start(candidate->link, spawn))
            process = candidate;
    }
    if (!process) {
        process = add_keeper(keepers, error);
        if (!process)
            return NULL;
        if (!link_start(process->link, spawn)) {
            files_fail(error, "talk to", keepers->supervisor);
            return NULL;
        }
    }
    process->busy = true;
    process->ending = (Ending){ 0 };
    process->done = done;
    process->context = context;
    return process;
}

int process_pid(const Process *process)
{
    return process->ending.ended ? 0 : process->ending.pid;
}

void process_stop(Process *process)
{
    link_order(process->link, ORDER_STOP);
}

void process_sweep(Process *process)
{
    link_order(process->link, ORDER_SWEEP);
}

void process_abandon(Process *process)
{
    process->done = NULL;
    process_stop(process);
}
