/* What happens when a process starts, forks and ends. */
#include "helpers/observer/capture.h"
#include "helpers/observer/checkers.h"
#include "helpers/observer/hwloc_tuning.h"
#include "helpers/observer/launch_variables.h"
#include "helpers/observer/note.h"
#include "helpers/observer/observer.h"
#include "helpers/observer/python.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEFAULT_UNWIND_MS = 20000 };

Observer observer;

/* Every sanitizer's runtime defines this. */
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));

static long number_from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

static int rank_from_environment(void)
{
    static const char *const launchers[] = { MPI_RANK_VARIABLES };
    if (python_torchrun_rank() >= 0)
        return python_torchrun_rank();
    for (size_t i = 0; observer.self_launched && i < COUNT_OF(launchers); i++) {
        if (getenv(launchers[i]))
            return (int)number_from_environment(launchers[i], 0);
    }
    return (int)number_from_environment("RANKGRID_RANK", 0);
}

static bool copy_setting(char *to, const char *name)
{
    const char *value = getenv(name);
    if (!value || !*value || strlen(value) >= PATH_MAX)
        return false;
    memcpy(to, value, strlen(value) + 1);
    return true;
}

static bool read_settings(void)
{
    if (!copy_setting(observer.scratch, OBSERVER_ENV_SCRATCH))
        return false;
    copy_setting(observer.unwinder, OBSERVER_ENV_UNWINDER);
    const char *preloaded = getenv("LD_PRELOAD");
    observer.under_valgrind = preloaded && strstr(preloaded, "vgpreload_");
    observer.under_sanitizer = __sanitizer_set_report_path != NULL;
    observer.self_launched = getenv(OBSERVER_ENV_SELF_LAUNCHED) != NULL;
    observer.has_devices = getenv(OBSERVER_ENV_HAS_DEVICES) != NULL;
    observer.spawned = number_from_environment("PMI_SPAWNED", 0) || getenv("OMPI_PARENT_PORT");
    /* No wrapper stands between it and the launcher. */
    if (observer.spawned)
        hwloc_tuning_end();
    observer.rank = rank_from_environment();
    observer.tracer = (pid_t)number_from_environment(OBSERVER_ENV_TRACER, 0);
    observer.unwind_ms = number_from_environment(OBSERVER_ENV_UNWIND_MS, DEFAULT_UNWIND_MS);
    gethostname(observer.host, sizeof observer.host - 1);
    return true;
}

/* Yama's permission to trace is not inherited, so each process gives it anew. */
static void enter_process(void)
{
    observer.pid = getpid();
    if (observer.tracer > 1)
        prctl(PR_SET_PTRACER, observer.tracer, 0, 0, 0);
    process_note_start();
}

static void enter_forked_child(void)
{
    int saved_errno = errno;
    observer.forked = true;
    recorder_forget();
    enter_process();
    capture_reset();
    errno = saved_errno;
}

static bool is_traced(void)
{
    char status[1024] = "";
    int fd = open_directly("/proc/self/status", O_RDONLY);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, status, sizeof status - 1);
    close(fd);
    const char *field = length > 0 ? strstr(status, "TracerPid:\t") : NULL;
    return field && field[strlen("TracerPid:\t")] != '0';
}

static void buffer_output_by_line(void)
{
    struct stat output;
    observer.output_captured =
        stat_directly(STDOUT_FILENO, &output) == 0 && (output.st_mode & S_ISVTX);
    if (!observer.output_captured)
        return;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strncmp(program_invocation_short_name, "python", strlen("python")) == 0)
        setenv("PYTHONUNBUFFERED", "1", 0);
}

/* Registered before the program starts, it runs after all of its handlers and destructors. */
static void after_exit(int status, void *unused)
{
    (void)unused;
    process_note_end(status);
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    shared_memory_start();
    if (read_settings()) {
        observer.active = true;
        enter_process();
        pthread_atfork(NULL, NULL, enter_forked_child);
        on_exit(after_exit, NULL);
        gpu_start();
        python_start();
        buffer_output_by_line();
        checkers_prepare_valgrind();
        if (observer.under_valgrind || observer.under_sanitizer)
            note_event(observer.under_valgrind ? "valgrind" : "sanitizer");
        /* A tracer would see each fatal signal twice, and may count on seeing it once. */
        if (is_traced())
            note_event("traced");
        else
            signals_watch();
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void finish(void)
{
    if (!observer.active)
        return;
    signals_before_exit();
    if (!observer.forked) {
        recorder_at_exit();
        mpi_note_at_exit();
        gpu_at_exit();
        checkers_note_at_exit();
    }
}

static void *next_exit;

__attribute__((constructor)) static void find_exit(void)
{
    next_definition(&next_exit, "_exit");
}

_Noreturn void exit_at_once(int status) INTERPOSES(_exit);
_Noreturn void exit_at_once_iso(int status) INTERPOSES(_Exit) __attribute__((alias("_exit")));
void exit_at_once(int status)
{
    if (observer.active) {
        signals_before_exit();
        gpu_at_quick_exit(status);
        process_note_end(status);
    }
    if (next_exit)
        ((void (*)(int))next_exit)(status);
    for (;;)
        syscall(SYS_exit_group, status);
}
