/* Wraps the start and the end of MPI. Both names of each call are wrapped, since Open MPI's
 * Fortran bindings and profiling tools go straight to the PMPI one. */
#include "helpers/observer/call.h"
#include "helpers/observer/capture.h"
#include "helpers/observer/checkers.h"
#include "helpers/observer/hwloc_tuning.h"
#include "helpers/observer/mpi_state.h"

#include <sched.h>
#include <stdlib.h>

enum { VERSION_BYTES = 16384, VERSION_BYTES_KEPT = 200 };
enum { ERROR_TEXT_KEPT = 120 };

MpiState mpi;
static bool finalising, aborting;

bool is_mpi_code(const void *address)
{
    static const char *const names[] = { "libmpi", "libopen_mpi", "libopen-pal", "mca_",
                                         "libucs", "libuct",      "libucp",      NULL };
    const char *name = file_name_of(library_of(address));
    return has_any_prefix(name, names) || is_libfabric(name);
}

static void note_library(const char *library)
{
    static char version[VERSION_BYTES];
    mpi.library = library;
    mpi_find_interface();
    int (*get_version)(char *, int *) = symbol_through(library, "PMPI_Get_library_version");
    int length;
    if (get_version)
        get_version(version, &length);
    version[VERSION_BYTES_KEPT] = '\0';
    mpi.is_intel_mpi = strstr(version, "Intel(R) MPI") != NULL;
    char path[PATH_MAX];
    Text note;
    note_begin(&note, "library");
    note_string(&note, "path", realpath(library, path) ? path : library);
    note_string(&note, "version", version);
    note_write(&note);
}

static void note_cpus(Text *note)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    Text list;
    text_clear(&list);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        int first = cpu;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, &allowed))
            cpu++;
        text_add(&list, list.length > 0 ? "," : "");
        text_add_number(&list, first);
        if (cpu > first) {
            text_add(&list, "-");
            text_add_number(&list, cpu);
        }
    }
    note_string(note, "cpus", list.text);
}

/* No wrapper waits for a spawned process. */
static void note_exit(int status, void *unused)
{
    (void)unused;
    if (status == 0 || observer.forked)
        return;
    Text note;
    note_begin(&note, "exit");
    note_number(&note, "code", status);
    note_write(&note);
}

static void find_rank_and_size(void)
{
    Word group = 0;
    if (mpi.has_world) {
        PMPI(Comm_size, mpi.world, (Word)&mpi.size);
        PMPI(Comm_rank, mpi.world, (Word)&mpi.rank);
    } else if (mpi_world_group(&group)) {
        PMPI(Group_size, group, (Word)&mpi.size);
        PMPI(Group_rank, group, (Word)&mpi.rank);
        PMPI(Group_free, (Word)&group);
    }
}

/* When a process that is outside MPI has entered it. With sessions, it may do so again and again.
 */
static void note_world(void)
{
    static bool is_noted;
    if (is_noted && !finalising)
        return;
    finalising = false;
    if (mpi.world)
        find_rank_and_size();
    intel_mpi_leave_pool_out_of_cores();
    if (observer.self_launched && mpi.size > 1)
        observer.rank = mpi.rank;
    Text note;
    note_begin(&note, "init");
    note_number(&note, "world_size", mpi.size);
    note_number(&note, "world_rank", mpi.rank);
    note_cpus(&note);
    note_write(&note);
    if (observer.spawned && !is_noted)
        on_exit(note_exit, NULL);
    is_noted = true;
}

/* The library is noted first, because one started by the wrong launcher may never return. */
static int enter_mpi(void *next, Word a, Word b, Word c, Word d)
{
    static void *profiled;
    if (!next)
        return MPI_ABSENT;
    bool first = observer.active && !mpi.library;
    if (first) {
        /* `next` may be a profiling tool's. A serial stand-in for MPI has no PMPI names. */
        void *real = next_definition(&profiled, "PMPI_Get_version");
        note_library(library_of(real ? real : next));
    }
    gpu_enter_mpi();
    checkers_enter_mpi();
    bool tuned = first && hwloc_tuning_begin();
    int status = ((int (*)(Word, Word, Word, Word))next)(a, b, c, d);
    if (tuned)
        hwloc_tuning_end();
    gpu_leave_mpi();
    checkers_leave_mpi();
    return status;
}

static int initialise(void *next, Word argc, Word argv, Word required, Word provided)
{
    static bool has_begun;
    /* Behind a profiling tool, which may make calls of its own, it is the outer call that counts.
     */
    bool is_outer = observer.active && !has_begun;
    has_begun = true;
    int status = enter_mpi(next, argc, argv, required, provided);
    if (is_outer && status == 0) {
        checkers_enter_mpi();
        mpi.has_world = true;
        note_world();
        recorder_start_world();
        checkers_leave_mpi();
    }
    return status;
}

static int open_session(void *next, Word info, Word error_handler, Word session, Word unused)
{
    int status = enter_mpi(next, info, error_handler, session, unused);
    if (observer.active && status == 0 && sessions_add(handle_at(session, 0))) {
        checkers_enter_mpi();
        note_world();
        recorder_start_session();
        checkers_leave_mpi();
    }
    return status;
}

static int initialise_threads(void *next, Word argc, Word argv, Word required, Word provided)
{
    open_mpi_choose_windows((int)required);
    return initialise(next, argc, argv, required, provided);
}

/* The connections are gone once the call returns. */
static void note_finalize(void)
{
    if (!observer.active || finalising)
        return;
    finalising = true;
    Text note;
    note_begin(&note, "finalize");
    note_number(&note, "world_size", mpi.size);
    if (mpi.size > 1) {
        payload_describe(&note);
        open_mpi_describe(&note);
        ucx_describe(&note);
        sockets_describe(&note);
    }
    note_write(&note);
    gpu_at_finalize();
}

/* `call` is CALL_NONE where something else keeps the process in MPI. */
static int leave_mpi(void *next, Word argument, CallId call, Caller caller)
{
    if (call)
        recorder_enter_finalize(call, caller);
    checkers_enter_mpi();
    int status = next ? ((int (*)(Word))next)(argument) : MPI_ABSENT;
    if (call)
        recorder_leave_finalize();
    checkers_leave_mpi();
    return status;
}

/* A library may leave its session open, which no launcher minds after this call. */
static int finalise(void *next, Caller caller)
{
    note_finalize();
    int status = leave_mpi(next, 0, sessions_are_open() ? CALL_NONE : CALL_Finalize, caller);
    mpi.has_world = false;
    return status;
}

static int close_session(void *next, Word session, Caller caller)
{
    bool is_last = session && sessions_remove(handle_at(session, 0)) && !mpi.has_world;
    if (is_last)
        note_finalize();
    return leave_mpi(next, session, is_last ? CALL_Session_finalize : CALL_NONE, caller);
}

void mpi_describe_error(int code, MpiErrorText *error)
{
    static void *cache;
    int (*describe)(int, char *, int *) = next_definition(&cache, "PMPI_Error_string");
    int length;
    error->text[0] = '\0';
    if (describe && mpi.size > 0 && !finalising)
        describe(code, error->text, &length);
    error->text[ERROR_TEXT_KEPT] = '\0';
}

static int end_job(void *next, Word communicator, Word code, const char *error)
{
    if (observer.active && !aborting) {
        aborting = true;
        signals_before_exit();
        capture_mpi_abort((int)code, error);
    }
    return next ? ((int (*)(Word, Word))next)(communicator, code) : MPI_ABSENT;
}

static int abort_job(void *next, Word communicator, Word code, ...)
{
    return end_job(next, communicator, code, "");
}

/* Where Open MPI's fatal errors end. Its own report goes through the launcher, which can lose it.
 */
int abort_open_mpi(Word communicator, Word code) INTERPOSES(ompi_mpi_abort);
int abort_open_mpi(Word communicator, Word code)
{
    static void *cache;
    MpiErrorText error = { "" };
    if (!aborting)
        mpi_describe_error((int)code, &error);
    return end_job(next_definition(&cache, "ompi_mpi_abort"), communicator, code,
                   error.text[0] ? error.text : "unknown");
}

/* The volatile result keeps the wrapper's frame, and so the call's name, in a backtrace. */
#define WRAP(name, handler)                                                                        \
    __attribute__((visibility("default"))) int name(Word a, Word b, Word c, Word d);               \
    int name(Word a, Word b, Word c, Word d)                                                       \
    {                                                                                              \
        static void *cache;                                                                        \
        volatile int status = handler(next_definition(&cache, #name), a, b, c, d);                 \
        return status;                                                                             \
    }

#define FINALISE(next, a, b, c, d)                                                                 \
    ((void)(a), (void)(b), (void)(c), (void)(d), finalise(next, CALLER))
#define CLOSE_SESSION(next, a, b, c, d)                                                            \
    ((void)(b), (void)(c), (void)(d), close_session(next, a, CALLER))

WRAP(MPI_Init, initialise)
WRAP(PMPI_Init, initialise)
WRAP(MPI_Init_thread, initialise_threads)
WRAP(PMPI_Init_thread, initialise_threads)
WRAP(MPI_Finalize, FINALISE)
WRAP(PMPI_Finalize, FINALISE)
WRAP(MPI_Session_init, open_session)
WRAP(PMPI_Session_init, open_session)
WRAP(MPI_Session_finalize, CLOSE_SESSION)
WRAP(PMPI_Session_finalize, CLOSE_SESSION)
WRAP(MPI_Abort, abort_job)
WRAP(PMPI_Abort, abort_job)

void mpi_note_at_exit(void)
{
    const char *library = mpi.library ? NULL : find_loaded_library(is_mpi_library);
    int (*was_initialised)(int *) = library ? symbol_through(library, "PMPI_Initialized") : NULL;
    int initialised = 0;
    if (was_initialised && was_initialised(&initialised) == 0 && initialised)
        note_library(library);
}
