#include "runner/process/own_command.h"

#include "base/files.h"
#include "results/verdict.h"
#include "runner/process/loop.h"
#include "runner/process/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 10 };

void own_command_add_option(GPtrArray *words, const char *flag, const char *value)
{
    if (value && *value)
        g_ptr_array_add(words, g_strconcat(flag, "=", value, NULL));
}

static pid_t start(const OwnCommand *command, GError **error)
{
    int log = open(command->log, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (log < 0) {
        files_fail(error, "write", command->log);
        return -1;
    }
    /* With SIGTERM, it ends its cells in good order if this process is killed. */
    const SpawnSpec spec = { command->argv,
                             "/proc/self/exe",
                             command->env,
                             command->cwd,
                             .fds = { { log, STDOUT_FILENO }, { log, STDERR_FILENO } },
                             .resets_signals = true,
                             .parent_death_signal = SIGTERM };
    pid_t pid = spawn(&spec, error);
    close(log);
    return pid;
}

int own_command_run(const OwnCommand *command, const Interrupts *interrupts, GError **error)
{
    pid_t pid = start(command, error);
    if (pid < 0)
        return -1;
    int status = 0;
    for (bool passed_on = false; waitpid(pid, &status, WNOHANG) == 0; loop_wait(POLL_MILLISECONDS))
        if (interrupts->signal && !passed_on && pid > 1)
            passed_on = kill(pid, interrupts->signal) == 0;
    /* Ctrl-C reaches both, and may have ended the child before we have seen it. */
    loop_wait(0);
    if (interrupts->signal) {
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "interrupted");
        return -1;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
}
