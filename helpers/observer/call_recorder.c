/* The record's file, from MPI_Init to the end of the process, and the threads that may write it. */
#include "helpers/observer/call.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

Recorder recorder;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL bool wants_lock;
static uint32_t thread_counts[THREAD_OF_LIBRARY + 1];
static bool threads_may_call;
/* The call with which the program last left MPI; CALL_NONE while it is inside. */
static Call finalize;

void recorder_lock(void)
{
    wants_lock = true;
    pthread_mutex_lock(&lock);
}

void recorder_unlock(void)
{
    pthread_mutex_unlock(&lock);
    wants_lock = false;
}

void recorder_lose(uint32_t what)
{
    if (recorder.active)
        __atomic_fetch_or(&recorder.header->lost, what, __ATOMIC_SEQ_CST);
}

/* Threads */

static void count_threads(ThreadKind kind, int change)
{
    recorder_lock();
    thread_counts[kind] += change;
    if (recorder.active && threads_may_call) {
        recorder.header->threads = thread_counts[THREAD_OF_PROGRAM];
        recorder.header->harmless_threads = 1 + thread_counts[THREAD_OF_LIBRARY];
    }
    recorder_unlock();
}

ThreadKind recorder_add_thread(const void *routine)
{
    /* numpy starts a pool of them in every Python program. */
    static const char *const never_calling[] = { "libopenblas", "libscipy_openblas", "libblis.",
                                                 "libblis-",    "libpmix.",          "libpsm2.",
                                                 "libpsm3",     "libopen-pal.",      "libucs.",
                                                 "libucp.",     "libuct.",           "libfabric.",
                                                 "mca_btl_",    "mca_pmix_",         NULL };
    if (observer.forked)
        return THREAD_UNCOUNTED;
    bool in_mpi_init = mpi.library && mpi.size == 0;
    const char *library = file_name_of(library_of(routine));
    bool is_harmless = in_mpi_init || has_any_prefix(library, never_calling) ||
                       is_mpi_library(library) ||
                       (mpi.core_library && is_part_of_mpi(library_of(routine)));
    if (!is_harmless)
        recorder.has_threads = true;
    ThreadKind kind = is_harmless ? THREAD_OF_LIBRARY : THREAD_OF_PROGRAM;
    count_threads(kind, 1);
    return kind;
}

void recorder_remove_thread(ThreadKind kind)
{
    if (kind != THREAD_UNCOUNTED && !observer.forked)
        count_threads(kind, -1);
}

/* The start */

static uint64_t digest_text(uint64_t digest, const char *text)
{
    for (; *text; text++)
        digest = digest_mix(digest, (unsigned char)*text);
    return digest;
}

/* Hydra names no job. But it gives each a proxy on each host, and tells them all one address. */
static uint64_t identify_by_starter(pid_t starter)
{
    static const char option[] = "--control-port";
    Text text;
    text_clear(&text);
    text_add(&text, "/proc/");
    text_add_number(&text, starter);
    text_add(&text, "/cmdline");
    int fd = open_directly(text.text, O_RDONLY);
    ssize_t length = fd >= 0 ? read(fd, text.text, sizeof text.text - 1) : 0;
    if (fd >= 0)
        close(fd);
    text.text[length > 0 ? length : 0] = '\0';
    const char *word = length > 0 ? memmem(text.text, length, option, sizeof option) : NULL;
    return word ? digest_text(0, word + sizeof option)
                : digest_mix(digest_text(0, observer.host), (uint64_t)starter);
}

/* A script may launch several jobs. */
static uint64_t identify_job(void)
{
    if (!observer.self_launched)
        return 0;
    const char *name = getenv("PMIX_NAMESPACE"), *descriptor = getenv("PMI_FD");
    name = name ? name : getenv("PMI_JOBID");
    name = name ? name : getenv("I_MPI_HYDRA_UUID");
    if (name)
        return digest_text(0, name);
    struct ucred starter = { .pid = getppid() };
    if (descriptor)
        getsockopt((int)strtol(descriptor, NULL, 10), SOL_SOCKET, SO_PEERCRED, &starter,
                   &(socklen_t){ sizeof starter });
    return identify_by_starter(starter.pid);
}

static void open_record(void)
{
    char *file = map_in_scratch(CALL_RECORD_PREFIX, record_offset(TABLE_COUNT, mpi.size));
    if (!file)
        return;
    recorder.modules = (void *)(file + record_offset(TABLE_MODULES, mpi.size));
    recorder.comms = (void *)(file + record_offset(TABLE_COMMS, mpi.size));
    recorder.channels = (void *)(file + record_offset(TABLE_CHANNELS, mpi.size));
    recorder.tallies = (void *)(file + record_offset(TABLE_TALLIES, mpi.size));
    recorder.requests = (void *)(file + record_offset(TABLE_REQUESTS, mpi.size));
    recorder.awaited = (void *)(file + record_offset(TABLE_AWAITED, mpi.size));
    recorder.peers = (void *)(file + record_offset(TABLE_PEERS, mpi.size));
    recorder.header = (void *)file;
    *recorder.header = (RecordHeader){ .job = identify_job(),
                                       .rank = mpi.rank,
                                       .size = mpi.size,
                                       .pid = observer.pid,
                                       .under_valgrind = observer.under_valgrind };
}

static void enter_phase(RecordPhase phase)
{
    if (!recorder.active)
        return;
    RecordHeader *header = recorder_begin();
    recorder.repeat_era = 0;
    header->phase = phase;
    header->lengths[TABLE_AWAITED] = 0;
    CallId call = phase == PHASE_EXITING ? CALL_NONE : finalize.id;
    recorder_end_waiting(&(Call){ .id = call, .place = finalize.place }, 0);
}

static int copy_nothing(Word comm, Word key, Word state, Word value, Word copy, int *copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *copied = 0;
    return 0;
}

static int on_finalize(void)
{
    if (finalize.id == CALL_Finalize)
        enter_phase(PHASE_FINALISING);
    return 0;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, and their callbacks may communicate.
 * The one that was set first is deleted last. */
static bool await_finalize(void)
{
    int key = 0;
    return PMPI(Comm_create_keyval, (Word)copy_nothing, (Word)on_finalize, (Word)&key, 0) == 0 &&
           PMPI(Comm_set_attr, recorder.abi.comm_self, (Word)key, 0) == 0 &&
           PMPI(Comm_free_keyval, (Word)&key) == 0;
}

static void start_once(void)
{
    static bool tried;
    const char *level = getenv(OBSERVER_ENV_MPI_CHECKS);
    finalize = (Call){ 0 };
    if (tried || !level || !mpi.world || mpi.size < 1 || observer.spawned)
        return;
    tried = true;
    recorder.strict = strcmp(level, "strict") == 0;
    recorder.abi = mpi_abi_constants();
    places_start();
    open_record();
    recorder.active = recorder.header && messages_start();
    /* Under valgrind, the unused half of an int's register may count as uninitialised. */
    recorder.repeat_era = recorder.active && !recorder.strict && !observer.under_valgrind;
}

static void let_threads_call(void)
{
    threads_may_call = true;
    /* libc also starts threads past pthread_create, as for C11 and for timers. */
    recorder.has_threads = true;
    recorder.repeat_era = 0;
    count_threads(THREAD_OF_PROGRAM, 0);
}

void recorder_start_world(void)
{
    int saved_errno = errno;
    start_once();
    int provided = recorder.abi.thread_multiple;
    if (recorder.active)
        PMPI(Query_thread, (Word)&provided);
    if (recorder.active && provided == recorder.abi.thread_multiple)
        let_threads_call();
    if (recorder.active && !(comms_start() && await_finalize())) {
        recorder_lose(LOST_ALL);
        recorder_forget();
    }
    errno = saved_errno;
}

/* Libraries give a session more than the level that it asks for. */
void recorder_start_session(void)
{
    int saved_errno = errno;
    start_once();
    if (recorder.active)
        let_threads_call();
    errno = saved_errno;
}

/* The end */

void recorder_enter_finalize(CallId call, Caller caller)
{
    if (!recorder.active || finalize.id)
        return;
    finalize = (Call){ .id = call, .place = place_of(caller) };
    if (call == CALL_Session_finalize)
        enter_phase(PHASE_RUNNING);
}

/* After its last session a process may open another, so only its exit says that it has done. */
void recorder_leave_finalize(void)
{
    if (finalize.id == CALL_Finalize) {
        enter_phase(PHASE_FINALISED);
        recorder_forget();
    } else if (recorder.active) {
        recorder_begin();
        recorder_end();
    }
}

void recorder_at_failure(void)
{
    recorder_lose(LOST_WAITING);
}

void recorder_at_exit(void)
{
    if (recorder.active && recorder.header->version % 2 == 1) {
        recorder_at_failure();
        return;
    }
    /* A signal's handler may call exit while its thread holds the lock. */
    if (recorder.active && !wants_lock)
        enter_phase(finalize.id == CALL_Session_finalize ? PHASE_FINALISED : PHASE_EXITING);
}

void recorder_forget(void)
{
    recorder.active = false;
    recorder.repeat_era = 0;
}
