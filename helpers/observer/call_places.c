/* Who made a call. rankgrid finds the line when it needs one, which may be after the process has
 * gone, so a place is a file and an address in it. */
#include "helpers/observer/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

enum { MAX_BINDING_FRAMES = 4, FRAME_SLOTS = 512, FRAME_SIZE_BITS = 16 };

typedef enum { MODULE_OF_PROGRAM, MODULE_OF_BINDING, MODULE_OF_MPI } ModuleKind;

typedef struct {
    uintptr_t start, size; /* of its code */
    CallPlace origin;      /* added to an address, it gives the place */
    ModuleKind kind;
} Module;

/* They are only ever added to, so reading takes no lock. */
static Module modules[MAX_MODULES];
static unsigned module_count;
CallingModule main_module;

static ModuleKind kind_of(const char *path)
{
    static const char *const bindings[] = { "libmpi_mpifh", "libmpi_usempi",
                                            "libmpichfort", "libmpifort",
                                            "libmpi_cxx",   "libmpicxx",
                                            "libmpichcxx",  NULL };
    static const char *const components[] = { "mca_", "libmca_", NULL };
    if (is_part_of_mpi(path) || has_any_prefix(file_name_of(path), components))
        return *path ? MODULE_OF_MPI : MODULE_OF_PROGRAM;
    return has_any_prefix(file_name_of(path), bindings) ? MODULE_OF_BINDING : MODULE_OF_PROGRAM;
}

static void record_module(Module *module, const LoadedSegment *segment)
{
    char path[PATH_MAX];
    if (!realpath(*segment->path ? segment->path : "/proc/self/exe", path) ||
        strlen(path) >= sizeof recorder.modules->path)
        *path = '\0';
    /* Without a new version, since the call may come from inside one in which the rank waits. */
    RecordHeader *header = recorder.header;
    recorder_lock();
    unsigned count = module_count;
    if (count < MAX_MODULES) {
        memcpy(recorder.modules[count].path, path, strlen(path) + 1);
        header->lengths[TABLE_MODULES] = count + 1;
        module->origin = ((CallPlace)(count + 1) << PLACE_MODULE_SHIFT) - segment->bias;
        modules[count] = *module;
        __atomic_store_n(&module_count, count + 1, __ATOMIC_RELEASE);
    }
    if (module->kind == MODULE_OF_PROGRAM && module->origin && main_module.size == 0) {
        main_module.start = module->start;
        main_module.origin = module->origin;
        __atomic_store_n(&main_module.size, module->size, __ATOMIC_RELEASE);
    }
    recorder_unlock();
}

__attribute__((noinline)) static Module find_module(uintptr_t address)
{
    int saved_errno = errno;
    LoadedSegment segment = segment_of((const void *)address);
    Module module = { segment.start, segment.size, .kind = kind_of(segment.path) };
    if (segment.size > 0 && module_count < MAX_MODULES)
        record_module(&module, &segment);
    errno = saved_errno;
    return module;
}

static inline Module module_of(uintptr_t address)
{
    unsigned count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE);
    for (const Module *module = modules; module < modules + count; module++)
        if (address - module->start < module->size)
            return *module;
    return find_module(address);
}

/* Past a binding. Unwinding takes many times as long as a message, so it is done once for each of
 * the binding's calls, to learn the size of its frame. */

/* From libgcc, which Fortran and C++ programs have loaded. */
static int (*unwind)(int (*step)(void *context, void *data), void *data);
static uintptr_t (*get_address)(void *context), (*get_frame)(void *context);

void places_start(void)
{
#ifdef __x86_64__ /* where the return address is the last word of a frame */
    get_address = dlsym(RTLD_DEFAULT, "_Unwind_GetIP");
    get_frame = dlsym(RTLD_DEFAULT, "_Unwind_GetCFA");
    unwind = get_address && get_frame ? dlsym(RTLD_DEFAULT, "_Unwind_Backtrace") : NULL;
    dlerror();
#endif
}

typedef struct {
    uintptr_t frame, size;
} FrameSearch;

static int measure_frame(void *context, void *data)
{
    enum { GO_ON = 0, STOP = 5 };
    FrameSearch *search = data;
    uintptr_t frame = get_frame(context);
    if (frame <= search->frame)
        return GO_ON;
    if (((const uintptr_t *)frame)[-1] == get_address(context))
        search->size = frame - search->frame;
    return STOP;
}

/* Of the function that `caller` returns into; 0 if it is not known. */
static uintptr_t frame_size(Caller caller)
{
    static uint64_t known[FRAME_SLOTS];
    uint64_t address = (uintptr_t)caller.address;
    uint64_t *slot = &known[digest_mix(0, address) % FRAME_SLOTS];
    uint64_t entry = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (entry >> FRAME_SIZE_BITS != address) {
        FrameSearch search = { (uintptr_t)caller.frame };
        unwind(measure_frame, &search);
        entry = address << FRAME_SIZE_BITS | (search.size >> FRAME_SIZE_BITS ? 0 : search.size);
        __atomic_store_n(slot, entry, __ATOMIC_RELAXED);
    }
    return entry & ((1U << FRAME_SIZE_BITS) - 1);
}

CallPlace places_find(Caller caller)
{
    Module module = module_of((uintptr_t)caller.address);
    if (module.kind == MODULE_OF_MPI)
        return PLACE_INSIDE_MPI;
    for (int depth = 0; module.kind == MODULE_OF_BINDING; depth++) {
        uintptr_t size = unwind && depth < MAX_BINDING_FRAMES ? frame_size(caller) : 0;
        if (size == 0)
            return 0;
        caller.frame = (const char *)caller.frame + size;
        caller.address = ((const void *const *)caller.frame)[-1];
        module = module_of((uintptr_t)caller.address);
    }
    return module.origin ? module.origin + (uintptr_t)caller.address : 0;
}
