/* Exports the calls of call_table.h. Both names of each are wrapped, since Fortran's bindings and
 * profiling tools go straight to the PMPI one. */
#include "helpers/observer/call_repeats.h"

#include <stdio.h>

/* Whether this thread is in a call of the program's, unless that is a Repeat. */
static THREAD_LOCAL bool is_in_call;
/* Of the program's call that a profiling tool is working on, or 0. */
static THREAD_LOCAL CallPlace profiled_place;

/* A program that finds a name with `_c` takes it for MPI's, so an older library gets the call in
 * its own form. `counts` has a bit for each argument that must then fit. */
static void *find_next(Call *call, void **cache, const char *name, unsigned counts)
{
    void *next = next_definition(cache, name);
    if (next || !call->has_large_counts)
        return next;
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        if ((counts >> i & 1) && (int64_t)call->args[i] != (int)call->args[i])
            return NULL;
    static void *small_forms[2][CALL_COUNT];
    char small[64];
    snprintf(small, sizeof small, "%.*s", (int)(strlen(name) - strlen("_c")), name);
    return next_definition(&small_forms[call->is_profiling_name][call->id], small);
}

static bool is_nested(void)
{
    const RecordHeader *header = recorder.header;
    return is_in_call || (recorder.repeat_era && header->is_repeat && header->version % 2);
}

bool call_set_aside(bool is_inside)
{
    bool was_inside = is_in_call;
    is_in_call = is_inside;
    return was_inside;
}

/* A tool may change the arguments, or make other calls. So it is its calls of PMPI that count, but
 * with the program's line. */
static bool goes_to_tool(const Call *call)
{
    enum { UNKNOWN, TO_MPI, TO_TOOL };
    static uint8_t targets[2][CALL_COUNT];
    uint8_t *target = &targets[call->has_large_counts][call->id];
    if (call->is_profiling_name)
        return false;
    if (*target == UNKNOWN)
        *target = is_part_of_mpi(library_of(call->next)) ? TO_MPI : TO_TOOL;
    return *target == TO_TOOL;
}

static int pass_to_tool(const Call *call)
{
    CallPlace outer = profiled_place;
    profiled_place = call->place;
    int status = call_pass_on(call);
    profiled_place = outer;
    return status;
}

/* Nobody knows what a call that failed has done. */
__attribute__((noinline)) static void note_failure(CallId id, int status)
{
    MpiErrorText error;
    recorder_lose(LOST_ALL);
    mpi_describe_error(status, &error);
    note_failed_call("MPI", call_name(id), status, error.text);
}

__attribute__((noinline)) static int run(Call *call, Handler *handler, Caller caller)
{
    if (!call->next)
        return MPI_ABSENT;
    call->place = recorder.active ? place_of(caller) : 0;
    /* MPI-IO makes calls of its own. */
    if (call->place == PLACE_INSIDE_MPI)
        return call_pass_on(call);
    /* From a callback, in the middle of what is being recorded. */
    if (is_nested()) {
        recorder_lose(LOST_ALL);
        return call_pass_on(call);
    }
    call->place = profiled_place ? profiled_place : call->place;
    if (recorder.active && goes_to_tool(call))
        return pass_to_tool(call);
    is_in_call = true;
    int status = recorder.active ? handler(call) : call_pass_on(call);
    is_in_call = false;
    if (status != 0)
        note_failure(call->id, status);
    int64_t payload = status == 0 ? payload_count(call) : 0;
    if (call->repeat && call->is_kept)
        call->repeat->payload = payload;
    return status;
}

/* Calls that may be repeated */

ALWAYS_INLINE int run_repeat(const Repeat *repeat, CallId id, const Word *a)
{
    repeat_enter(repeat, id);
    bool has_seven = id == CALL_Recv || repeat_arguments(id) >> 6;
    int status = has_seven ? ((int (*)(Word, Word, Word, Word, Word, Word, Word))repeat->next)(
                                 a[0], a[1], a[2], a[3], a[4], a[5], a[6])
                           : ((int (*)(Word, Word, Word, Word, Word, Word))repeat->next)(
                                 a[0], a[1], a[2], a[3], a[4], a[5]);
    repeat_leave(repeat, id);
    if (__builtin_expect(status == 0, true))
        return 0;
    note_failure(id, status);
    return status;
}

typedef struct {
    Call blank;
    const char *name;
    Handler *handler;
    unsigned counts;
    void **cache;
    Repeat *repeats;
} Wrapper;

__attribute__((noinline)) static int run_and_keep(Word a, Word b, Word c, Word d, Word e, Word f,
                                                  Word g, const Wrapper *wrapper, Caller caller)
{
    Call call = wrapper->blank;
    const Word arguments[REPEAT_WORDS] = { a, b, c, d, e, f, g };
    memcpy(call.args, arguments, sizeof arguments);
    call.next = find_next(&call, wrapper->cache, wrapper->name, wrapper->counts);
    uint64_t era = recorder.repeat_era;
    if (!era || is_in_call || profiled_place)
        return run(&call, wrapper->handler, caller);
    Word key = place_is_direct(caller) ? (Word)caller.address : place_of(caller);
    Repeat *slot = repeat_slot(wrapper->repeats, call.id, key, arguments), made;
    if (repeat_applies(slot, call.id, key, arguments))
        return run_repeat(slot, call.id, arguments);
    call.repeat = &made;
    int status = run(&call, wrapper->handler, caller);
    if (status == 0 && call.is_kept) {
        made.caller = key;
        made.era = era;
        made.next = call.next;
        memcpy(made.arguments, arguments, sizeof arguments);
        *slot = made;
    }
    return status;
}

#define WORDS                                                                                      \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l

/* Surplus arguments are whatever the caller's frame holds, and nothing looks at them. A tail
 * call would write over them, which the volatile result prevents. */
#define WRAP(symbol, is_profiling, is_large, name, handler, index, form, counts)                   \
    __attribute__((visibility("default"))) int symbol(WORDS);                                      \
    int symbol(WORDS)                                                                              \
    {                                                                                              \
        static void *cache;                                                                        \
        if (repeat_arguments(CALL_##name)) {                                                       \
            static Repeat repeats[REPEATS_EACH];                                                   \
            static const Wrapper wrapper = {                                                       \
                { .id = CALL_##name, index, form, is_large, is_profiling },                        \
                #symbol,                                                                           \
                handler,                                                                           \
                counts,                                                                            \
                &cache,                                                                            \
                repeats                                                                            \
            };                                                                                     \
            const Word arguments[] = { a, b, c, d, e, f, g };                                      \
            Word address = (Word)__builtin_return_address(0);                                      \
            const Repeat *repeat = repeat_slot(repeats, CALL_##name, address, arguments);          \
            if (__builtin_expect(repeat_applies(repeat, CALL_##name, address, arguments), true))   \
                return run_repeat(repeat, CALL_##name, arguments);                                 \
            volatile int status = run_and_keep(a, b, c, d, e, f, g, &wrapper, CALLER);             \
            return status;                                                                         \
        }                                                                                          \
        Call call = { { a, b, c, d, e, f, g, h, i, j, k, l },                                      \
                      __atomic_load_n(&cache, __ATOMIC_RELAXED),                                   \
                      .id = CALL_##name,                                                           \
                      index,                                                                       \
                      form,                                                                        \
                      is_large,                                                                    \
                      is_profiling };                                                              \
        if (!call.next)                                                                            \
            call.next = find_next(&call, &cache, #symbol, counts);                                 \
        return run(&call, handler, CALLER);                                                        \
    }

#define WRAP_PLAIN(name, ...)                                                                      \
    WRAP(MPI_##name, false, false, name, __VA_ARGS__)                                              \
    WRAP(PMPI_##name, true, false, name, __VA_ARGS__)
#define WRAP_LARGE(name, ...)                                                                      \
    WRAP(MPI_##name##_c, false, true, name, __VA_ARGS__)                                           \
    WRAP(PMPI_##name##_c, true, true, name, __VA_ARGS__)

ALL_CALLS(WRAP_PLAIN)
CALLS_WITH_LARGE_COUNTS(WRAP_LARGE)
