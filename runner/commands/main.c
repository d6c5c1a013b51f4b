#include "base/secrets.h"
#include "base/strv.h"
#include "config.h"
#include "results/verdict.h"
#include "runner/commands/commands.h"
#include "runner/hosts/host_agent.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    int (*run)(char **argv);
    const char *summary;
} commands[] = {
    { "run", command_run, "run a suite and write its reports" },
    { "exec", command_exec, "run one program or source file, with no suite" },
    { "list", command_list, "list a suite's cells, and what holds which back" },
    { "doctor", command_doctor, "show the stacks, drivers, devices and crash capture found here" },
    { "init", command_init, "write a suite for this project's tests, or a starter suite" },
    { "repro", command_repro, "run one cell of an earlier run again, or debug it" },
    { "accept", command_accept, "make a run's output the expected files" },
    { "explain", command_explain, "find the conditions under which a run's failures occur" },
    { "bisect", command_bisect, "find the first commit at which a cell fails, or is slower" },
    { "report", command_report, "make the reports from the journals of earlier runs" },
    { "compare", command_compare, "say what changed between two runs" },
    { "history", command_history, "say since when each cell is red, and how flaky it is" },
    { "qualify", command_qualify, "decide on a release, and write its support matrix" },
    { "ci", command_ci, "print a pipeline for Jenkins, GitLab or GitHub" },
    { "import", command_import, "print a suite for the tests of a CTest or Meson build" },
    { "lease", command_lease, "run any program while holding a device's lease" },
};

static int print_usage(FILE *out, int status)
{
    fputs("usage: rankgrid COMMAND [ARGUMENT...]\n\n"
          "Runs tests over a matrix of MPI stacks, GPU drivers, rank counts and transports.\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`rankgrid COMMAND --help` describes each; `rankgrid --version` gives the release.\n",
          out);
    return status;
}

static int run_command(char **argv)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run(argv);
        names[i] = commands[i].name;
    }
    g_autoptr(GError) error = NULL;
    fail_unknown(&error, (Position){ "command line" }, "command", argv[0], names);
    return command_fail(STATUS_USAGE, error);
}

/* Otherwise the journal could become standard output. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* The other layers give their warnings to g_message. */
static void print_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                          const char *message, void *data G_GNUC_UNUSED)
{
    g_autofree char *masked = secrets_masked(message);
    g_printerr("rankgrid: %s\n", masked);
}

int main(int argc, char **argv)
{
    fill_standard_streams();
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE, print_warning, NULL);
    /* Only the character set, for GLib's help. Numbers are read and written the same everywhere. */
    setlocale(LC_CTYPE, "");
    /* A file-size limit is then an error to report, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    secrets_note_all(environ);
    if (argc < 2)
        return print_usage(stderr, STATUS_USAGE);
    if (g_strv_contains(WORDS("--help", "-h", "help"), argv[1]))
        return print_usage(stdout, STATUS_OK);
    if (g_str_equal(argv[1], "--version"))
        return puts("rankgrid " RANKGRID_VERSION) < 0;
    if (g_str_equal(argv[1], HOST_AGENT_COMMAND))
        return host_agent_main();
    return run_command(argv + 1);
}
