/* What the runner, the observer and the unwinder agree on. Needs libc alone. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define OBSERVER_NAME "librankgrid-observer.so"
#define UNWINDER_NAME "rankgrid-unwind"

/* The observer's settings. Without the first it does nothing. */
#define OBSERVER_ENV_SCRATCH "RANKGRID_OBSERVER_SCRATCH"
#define OBSERVER_ENV_UNWINDER "RANKGRID_OBSERVER_UNWINDER"
#define OBSERVER_ENV_UNWIND_MS "RANKGRID_OBSERVER_UNWIND_MS"
#define OBSERVER_ENV_TRACER "RANKGRID_OBSERVER_TRACER"
#define OBSERVER_ENV_SELF_LAUNCHED "RANKGRID_OBSERVER_SELF_LAUNCHED"
/* Set if the cell was given a device. Each process then notes its start and its end. */
#define OBSERVER_ENV_HAS_DEVICES "RANKGRID_OBSERVER_HAS_DEVICES"
/* "on" or "strict". Without it, no calls are recorded. */
#define OBSERVER_ENV_MPI_CHECKS "RANKGRID_OBSERVER_MPI_CHECKS"
/* Where OMPI_MCA_osc has this variable's value, MPI_THREAD_MULTIPLE gets windows over UCX's TCP. */
#define OBSERVER_ENV_UNTHREADED_OSC "RANKGRID_OBSERVER_UNTHREADED_OSC"
/* A tuning: the connection to the launcher is to have TCP_NODELAY. */
#define OBSERVER_ENV_PMIX_NODELAY "RANKGRID_MPI_PMIX_NODELAY"

/* Notes are JSON Lines in the scratch folder, one file for each host: appending is atomic only
 * within a host. Every note has `note` (its kind), `rank`, `pid`, `host` and `time`. */
#define NOTES_PREFIX "rankgrid-notes."
/* The starts and ends of processes, which are read only afterwards. */
#define PROCESS_NOTES_PREFIX "rankgrid-processes."
#define OWNED_FILE "owned"
#define SHARED_MEMORY_DIR "/dev/shm/"

/* A thread that gets SIGSYS from sigqueue, with this si_errno, writes its Python frames to the
 * scratch folder. The file's name is the prefix and the signal's value, and its last line says that
 * it is complete. At a crash, the name is that of the backtrace's file with the suffix. */
enum { PYTHON_REQUEST_MARK = 0x72677079 };
#define PYTHON_STACK_PREFIX "rankgrid-python-stack."
#define PYTHON_STACK_SUFFIX ".python"
#define PYTHON_STACK_END "\nend\n"
/* A file for each process, with one note on the test that it is in; and one that says that any has
 * failed. */
#define PYTHON_PLACE_PREFIX "rankgrid-python-place."
#define PYTHON_FAILED_FILE "rankgrid-python-failed"

/* Two of OpenCL's errors. */
enum { CL_DEVICE_NOT_FOUND = -1, CL_PLATFORM_NOT_FOUND_KHR = -1001 };

/* The beginnings of the names of calls that send nothing of the program's. Uninitialised bytes that
 * they write to a socket are the padding of MPI's own structures. */
#define MPI_CALLS_WITHOUT_DATA                                                                     \
    "MPI_Init", "MPI_Finalize", "MPI_Session_", "MPI_Barrier", "MPI_Comm_", "MPI_Intercomm_",      \
        "MPI_Cart_", "MPI_Win_", "MPI_File_open", "MPI_File_close"

/* Marks the descriptor through which a rank's standard output reaches rankgrid. The observer makes
 * only such a stream line-buffered: on a script's own pipe, that could cause a SIGPIPE. */
static inline void mark_captured_output(int fd)
{
    struct stat file;
    if (fstat(fd, &file) == 0)
        (void)fchmod(fd, (file.st_mode & ALLPERMS) | S_ISVTX);
}

/* Whether path names an entry of /dev/shm itself, and not of a folder that someone keeps there. */
static inline bool is_shared_memory_path(const char *path)
{
    size_t length = strlen(SHARED_MEMORY_DIR);
    return strncmp(path, SHARED_MEMORY_DIR, length) == 0 && !strpbrk(path + length, "/\n");
}

static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Whether name begins with one of a NULL-terminated list of prefixes. */
static inline bool has_any_prefix(const char *name, const char *const *prefixes)
{
    for (; name && *prefixes; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    }
    return false;
}

static inline bool is_python_interpreter(const char *path)
{
    static const char *const names[] = { "python3", "libpython3", "platform-python", NULL };
    return has_any_prefix(file_name_of(path), names) || strcmp(file_name_of(path), "python") == 0;
}

/* By a file's name. Intel MPI has each provider in a library of its own, such as libtcp-fi.so. */
static inline bool is_libfabric(const char *name)
{
    return strncmp(name, "libfabric", strlen("libfabric")) == 0 || strstr(name, "-fi.so");
}

/* Whether path is the library that implements MPI's C interface. */
static inline bool is_mpi_library(const char *path)
{
    static const char *const names[] = { "libmpi.so",  "libmpich.so", "libmpi_abi.so",
                                         "libmpi_gnu", "libmpi_cray", "libmpi_ibm",
                                         NULL };
    return has_any_prefix(file_name_of(path), names);
}

/* Two processes may have one port number, in IPv4 and in IPv6. So notes add this to IPv6's. */
enum { OBSERVER_FIRST_IPV6_PORT = 1 << 16 };
