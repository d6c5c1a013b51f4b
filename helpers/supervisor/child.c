#include "helpers/supervisor/child.h"

#include "base/proc.h"
#include "helpers/supervisor/mps.h"
#include "helpers/supervisor/start_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { KILL_PAUSE_MICROSECONDS = 2000, MOST_KILL_ROUNDS = 2500 };

typedef struct {
    int error;
    char text[WIRE_TEXT_SIZE]; /* of EVENT_NOT_STARTED */
} Failure;

/* As it was before supervisor_begin. */
static sigset_t inherited_mask;

static char *take_text(char **cursor)
{
    char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

static char **take_texts(char **cursor, uint32_t count)
{
    char **texts = calloc((size_t)count + 1, sizeof *texts);
    for (uint32_t i = 0; texts && i < count; i++)
        texts[i] = take_text(cursor);
    return texts;
}

bool child_receive(int socket, Child *child)
{
    *child = (Child){ 0 };
    if (!wire_receive(socket, &child->request, sizeof child->request, child->fds, &child->fd_count))
        return false;
    if (child->request.kind != REQUEST_START)
        return true;
    char *cursor = child->texts = malloc(child->request.text_bytes);
    if (!cursor || !wire_receive(socket, cursor, child->request.text_bytes, NULL, NULL))
        return false;
    child->cwd = take_text(&cursor);
    child->scratch = take_text(&cursor);
    child->arguments = take_texts(&cursor, child->request.argument_count);
    child->variables = take_texts(&cursor, child->request.variable_count);
    return child->arguments && child->variables;
}

static void close_fds(Child *child, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (child->fds[i] >= 0)
            close(child->fds[i]);
        child->fds[i] = -1;
    }
}

void child_clear(Child *child)
{
    close_fds(child, child->fd_count);
    free(child->arguments);
    free(child->variables);
    free(child->texts);
    *child = (Child){ 0 };
}

/* Unlike execvp, this never hands a file that cannot be executed to a shell, whose exit status
 * would then pass for the program's. Returns errno. */
static int execute(char **arguments)
{
    const char *program = arguments[0] ? arguments[0] : "";
    if (strchr(program, '/') || !*program) {
        execv(program, arguments);
        return errno;
    }
    int error = ENOENT;
    const char *search = getenv("PATH");
    for (const char *dir = search ? search : "/usr/bin:/bin";; dir++) {
        int length = (int)strcspn(dir, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", length, dir, length ? "/" : "", program);
        execv(path, arguments);
        if (errno != ENOENT && errno != ENOTDIR && access(path, F_OK) == 0)
            error = errno;
        dir += length;
        if (!*dir)
            return error;
    }
}

static void add_variables(const Child *child)
{
    for (char **variable = child->variables; *variable; variable++)
        putenv(*variable);
}

static Failure execute_in_foreground(const Child *child)
{
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    add_variables(child);
    execvp(child->arguments[0], child->arguments);
    return (Failure){ errno };
}

static Failure execute_apart(const Child *child)
{
    /* If a launcher kills its wrapper, an MPS client is left to the supervisor above. */
    if (child->mode != CHILD_EXTENDS_ENVIRONMENT || !mps_serves(child))
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (CPU_COUNT(&child->request.cpus) > 0)
        sched_setaffinity(0, sizeof child->request.cpus, &child->request.cpus);
    int input = child->request.reads_out ? child->fds[WIRE_FD_OUT]
                                         : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(input, STDIN_FILENO) < 0 || dup2(child->fds[WIRE_FD_OUT], STDOUT_FILENO) < 0 ||
        dup2(child->fds[WIRE_FD_ERR], STDERR_FILENO) < 0)
        return (Failure){ errno };
    if (*child->cwd && chdir(child->cwd) != 0)
        return (Failure){ errno, WIRE_IN_CHDIR };
    Failure refusal = { 0 };
    refusal.error = start_settings_apply(child->variables, refusal.text, sizeof refusal.text);
    if (refusal.error)
        return refusal;
    if (child->mode == CHILD_REPLACES_ENVIRONMENT)
        environ = child->variables;
    else
        add_variables(child);
    return (Failure){ execute(child->arguments) };
}

enum { STOPPED_CHILD_MS = 500 };

/* Until its exec the child looks like a supervisor, and may be stopped along with them. */
static bool read_failure(int result, pid_t pid, Failure *failure)
{
    while (poll(&(struct pollfd){ result, POLLIN }, 1, STOPPED_CHILD_MS) == 0) {
        siginfo_t info = { 0 };
        if (waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid > 1)
            kill(info.si_pid, SIGCONT);
    }
    return read(result, failure, sizeof *failure) > 0;
}

bool child_start(int socket, Child *child, ChildMode mode)
{
    child->mode = mode;
    /* The pipe closes unwritten when the exec succeeds. */
    int result[2] = { -1, -1 };
    pid_t pid = pipe2(result, O_CLOEXEC) == 0 ? fork() : -1;
    Failure failure = { pid < 0 ? errno : 0 };
    if (pid == 0) {
        failure = mode == CHILD_IN_FOREGROUND ? execute_in_foreground(child) : execute_apart(child);
        _exit(write(result[1], &failure, sizeof failure) > 0 ? 127 : 126);
    }
    /* At once, so that whoever kills the job's group does not kill us too. */
    if (mode == CHILD_IN_FOREGROUND)
        setpgid(0, 0);
    close(result[1]);
    if (pid > 0 && read_failure(result[0], pid, &failure))
        waitpid(pid, NULL, 0);
    close(result[0]);
    close_fds(child, WIRE_FIRST_HELD_FD);
    if (failure.error) {
        wire_tell(socket, EVENT_NOT_STARTED, failure.error, failure.text);
        return false;
    }
    child->pid = pid;
    wire_tell(socket, EVENT_STARTED, pid, "");
    return true;
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

bool child_reap(int socket, Child *child)
{
    for (;;) {
        int status = 0;
        struct rusage usage;
        pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &usage);
        if (pid <= 0)
            return pid == 0;
        /* A program that asked its parent to trace it reports its stops here. */
        if (pid != child->pid || WIFSTOPPED(status))
            continue;
        child->pid = 0;
        child->wait_status = status;
        Event event = { EVENT_ENDED, status,
                        microseconds(usage.ru_utime) + microseconds(usage.ru_stime),
                        (int64_t)usage.ru_maxrss * 1024 };
        wire_send(socket, &event, sizeof event, NULL, 0);
    }
}

/* The child is not reaped yet, so neither its id nor its group's can be someone else's. */
void child_signal(const Child *child, int signal)
{
    if (child->pid > 1 && (child->mode == CHILD_IN_FOREGROUND || kill(-child->pid, signal) != 0))
        kill(child->pid, signal);
}

void child_forward_signals(const Child *child, int signals)
{
    for (int signal; (signal = supervisor_take_signal(signals));)
        if (signal != SIGCHLD)
            child_signal(child, signal);
}

typedef struct {
    int socket;
    pid_t spared;
    const char *report; /* how to describe each to rankgrid, or NULL */
} KillRound;

/* Only our own children are ever signalled: until we reap one, its id cannot be reused. Their
 * children then become ours, for the next round. */
static void kill_if_ours(const ProcEntry *process, void *data)
{
    const KillRound *round = data;
    if (process->pid <= 1 || process->pid == round->spared || process->parent != getpid())
        return;
    kill(process->pid, SIGKILL);
    if (!round->report)
        return;
    char text[WIRE_TEXT_SIZE];
    snprintf(text, sizeof text, "process %d (%s) %s", process->pid, process->name, round->report);
    wire_tell(round->socket, EVENT_LEFTOVER, process->pid, text);
}

bool child_kill_descendants(int socket, Child *child, bool report)
{
    KillRound round = { socket, .report = report ? "was left running, and was killed" : NULL };
    for (int i = 0; i < MOST_KILL_ROUNDS; i++) {
        if (!child_reap(socket, child))
            return true;
        mps_stop_clients(socket, child);
        proc_walk(kill_if_ours, &round);
        round.report = NULL;
        usleep(KILL_PAUSE_MICROSECONDS);
    }
    round.report = "survived SIGKILL";
    proc_walk(kill_if_ours, &round);
    return false;
}

void child_kill_orphans(const Child *child)
{
    proc_walk(kill_if_ours, &(KillRound){ .socket = -1, .spared = child->pid });
}

long supervisor_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int supervisor_begin(void)
{
    static const int taken[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        sigaddset(&set, taken[i]);
    sigprocmask(SIG_BLOCK, &set, &inherited_mask);
    /* If it was inherited as ignored, statuses would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int supervisor_take_signal(int signals)
{
    struct signalfd_siginfo info;
    return read(signals, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

int supervisor_end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(wait_status));
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(wait_status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status);
}
