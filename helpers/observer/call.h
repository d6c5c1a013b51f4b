/* Recording MPI calls: what the call_*.c files share.
 *
 * call_wrappers.c exports the names and hands each call to its handler. A handler writes the record
 * (call_record.h) before and after it passes the call on. */
#pragma once

#include "helpers/observer/call_record.h"
#include "helpers/observer/mpi_state.h"

enum { MAX_ARGUMENTS = 12, LARGEST_STATUS_INTS = 8 };

/* Of a wrapper. */
typedef struct {
    const void *address; /* to which it returns */
    const void *frame;   /* the stack pointer before it was called */
} Caller;
#define CALLER ((Caller){ __builtin_return_address(0), __builtin_dwarf_cfa() })

typedef struct Repeat Repeat;

typedef struct {
    Word args[MAX_ARGUMENTS];
    void *next;
    CallPlace place;
    /* Where the handler may keep its description (call_repeats.h), or NULL. It says if it has. */
    Repeat *repeat;
    bool is_kept;
    uint8_t id;
    uint8_t index, form; /* the two numbers of its row in call_table.h */
    bool has_large_counts, is_profiling_name;
} Call;

enum { SENDS_STANDARD, SENDS_SYNCHRONOUS, SENDS_READY, SENDS_BUFFERED };
enum { COMPLETES_ONE, COMPLETES_ALL, COMPLETES_ANY, COMPLETES_SOME };
typedef enum {
    DATA_UNCHECKED,
    DATA_BARRIER,
    DATA_BROADCAST,
    DATA_GATHER,
    DATA_SCATTER,
    DATA_ALL_TO_ALL,
    DATA_REDUCE,
    DATA_ALL_REDUCE,
    DATA_SCAN,
    DATA_GATHERV,
    DATA_SCATTERV,
    DATA_ALLGATHERV,
    DATA_ALLTOALLV,
    DATA_REDUCE_SCATTER,
} CollectiveData;

typedef int Handler(Call *call);
/* `index` is whether the request is persistent; for an exchange the communicator's, with the
 * receive's count at `form`; for a probe the status's. */
Handler call_send, call_start_send, call_receive, call_start_receive, call_exchange,
    call_start_exchange, call_probe;
/* `index` is that of the requests to start, or of the statuses. */
Handler call_start, call_wait, call_test, call_cancel, call_free_request;
/* `index` is the communicator's or the window's. A new one is returned at `form`. */
Handler call_collective, call_start_collective, call_create_comm, call_create_from_group,
    call_free_comm, call_create_window, call_fence, call_free_window;

static inline int call_pass_on(const Call *call)
{
    const Word *a = call->args;
    return ((int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                     Word))call->next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                       a[10], a[11]);
}

/* While the program's callbacks run with this thread outside any call, theirs are recorded too.
 * Returns whether it was inside one, which is to be set again afterwards. */
bool call_set_aside(bool is_inside);

static inline int64_t call_count(const Call *call, int index)
{
    return call->has_large_counts ? (int64_t)call->args[index] : (int)call->args[index];
}

/* Calls MPI's own function, past every wrapper. All arguments must be Words. */
#define PMPI(name, ...)                                                                            \
    __extension__({                                                                                \
        static void *cache_;                                                                       \
        Call direct_ = { { __VA_ARGS__ }, next_definition(&cache_, "PMPI_" #name) };               \
        direct_.next ? call_pass_on(&direct_) : MPI_ABSENT;                                        \
    })

/* The record, in call_recorder.c */

/* What differs between the binary interfaces. */
typedef struct {
    Word handle_mask;
    int any_source, any_tag, proc_null, thread_multiple, combiner_named;
    Word in_place, ignored_status;
    int status_ints, status_source; /* the tag follows the source */
    Word comm_self, comm_null, group_null, request_null, datatype_null;
    Word reductions[REDUCTION_OF_USER];
} MpiAbi;

MpiAbi mpi_abi_constants(void);

typedef struct {
    bool active;
    RecordHeader *header;
    ModuleRecord *modules;
    CommRecord *comms;
    ChannelRecord *channels;
    CollectiveTally *tallies;
    RequestRecord *requests;
    uint64_t *awaited;
    PeerRecord *peers;
    bool strict;
    bool has_threads; /* the program may have some, so the lock is needed */
    uint32_t receives;
    int64_t payload_bytes;
    uint64_t repeat_era; /* changes when a handle may get a new meaning; 0 if none may be used */
    MpiAbi abi;
} Recorder;

extern Recorder recorder __attribute__((visibility("hidden")));

/* mpi.c calls these after MPI_Init or MPI_Session_init, and around the call that undoes the last
 * of them. */
void recorder_start_world(void);
void recorder_start_session(void);
void recorder_enter_finalize(CallId call, Caller caller);
void recorder_leave_finalize(void);

void recorder_lose(uint32_t what);
void recorder_lock(void);
void recorder_unlock(void);

/* Every change of the record, and of the tables beside it, stands between recorder_begin and one of
 * the two functions after it. */
static inline RecordHeader *recorder_begin(void)
{
    if (recorder.has_threads)
        recorder_lock();
    RecordHeader *header = recorder.header;
    __atomic_store_n(&header->version, (header->version | 1) + 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return header;
}

static inline void recorder_forget_repeats(void)
{
    if (recorder.repeat_era)
        recorder.repeat_era++;
}

static inline void recorder_end(void)
{
    if (recorder.has_threads)
        recorder_unlock();
}

/* The rank now waits for that many of the header's operations, or for the awaited requests. */
static inline void recorder_end_waiting(const Call *call, int operation_count)
{
    RecordHeader *header = recorder.header;
    header->call = call->id;
    header->place = call->place;
    header->is_repeat = false;
    header->operation_count = (uint8_t)operation_count;
    __atomic_store_n(&header->version, header->version + 1, __ATOMIC_RELEASE);
    recorder_end();
}

static inline Word handle_of(Word argument)
{
    return argument & recorder.abi.handle_mask;
}

static inline Word handle_address(Word array, int index)
{
    return array + index * (mpi.interface == ABI_MPICH ? sizeof(int) : sizeof(Word));
}

static inline Word handle_at(Word array, int index)
{
    return mpi.interface == ABI_MPICH ? ((const uint32_t *)array)[index]
                                      : ((const Word *)array)[index];
}

/* Callers, in call_places.c */

#define PLACE_INSIDE_MPI UINT64_MAX

void places_start(void);

typedef struct {
    uintptr_t start, size; /* of its code */
    CallPlace origin;      /* added to an address, it gives the place */
} CallingModule;

/* The first of the program's to make a call. Most often it makes them all. */
extern CallingModule main_module __attribute__((visibility("hidden")));
CallPlace places_find(Caller caller);

static inline bool place_is_direct(Caller caller)
{
    return (uintptr_t)caller.address - main_module.start <
           __atomic_load_n(&main_module.size, __ATOMIC_ACQUIRE);
}

/* The program's own, past MPI's bindings for other languages. */
static inline CallPlace place_of(Caller caller)
{
    return place_is_direct(caller) ? main_module.origin + (uintptr_t)caller.address
                                   : places_find(caller);
}

/* Datatypes, in call_datatypes.c */

typedef struct {
    int64_t size; /* BYTES_UNCHECKED if it is not valid */
    uint8_t kind;
} Datatype;

Datatype datatype_of(Word handle);

static inline void operation_set_data(Operation *operation, int64_t count, Word datatype)
{
    Datatype type = count > 0 ? datatype_of(datatype) : (Datatype){ 0 };
    operation->bytes = count < 0 || type.size < 0 ? BYTES_UNCHECKED : count * type.size;
    operation->datatype = type.kind;
}

/* Communicators and windows, in call_comms.c */

typedef struct Comm {
    Word handle;
    uint64_t id, group;
    int rank, size;
    int peer_count; /* of the remote group, for an intercommunicator */
    int *peers;     /* their ranks in the world; NULL for the world itself */
    bool is_inter;
    uint32_t children;
    unsigned references;
    CommRecord *record, spare_record;
    struct Comm *next;
} Comm;

bool comms_start(void);
/* NULL for one that came from a call that is not wrapped, as with MPI_Comm_spawn. */
Comm *comm_find(Word handle);
void comm_release(Comm *comm);

/* Messages, in call_messages.c */

bool messages_start(void);
void messages_count_send(Operation *send);
void messages_number_receive(Operation *receive);
/* `comm` and `status` are read only for a wildcard. */
void messages_count_receive(const Operation *receive, const Comm *comm, const int *status);

static inline bool is_wildcard(const Operation *operation)
{
    return operation->kind == OPERATION_RECEIVE &&
           (operation->peer == PEER_ANY || operation->tag == TAG_ANY);
}

/* Requests, in call_requests.c */

/* `variable` is the address to which MPI has just written the handle. */
void requests_add(Word variable, const Operation *operation, Comm *comm);

/* Collectives, in call_collectives.c */

void collectives_add_group(const Comm *comm);
/* Records a collective without data as the pending call, and passes it on. `comm` may be NULL. */
int collectives_run(Call *call, Comm *comm);

/* In payload.c, for a call that has succeeded. Returns the bytes that it has added. */
int64_t payload_count(const Call *call);
