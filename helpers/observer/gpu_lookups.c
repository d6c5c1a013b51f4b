/* Hooks on the functions that a program looks up while it runs. CUDA's run time is static as a
 * rule. It takes cuGetProcAddress from the driver with dlsym, and all else through that. */
#include "helpers/observer/gpu.h"
#include "helpers/observer/symbol_names.h"

#include <dlfcn.h>
#include <errno.h>

/* Hooks */

typedef struct {
    _Atomic(void *) next;
    _Atomic(GpuHandler *) handler;
} Slot;

/* clang-format off */
#define EACH_OF_EIGHT(X, high)                                                                     \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
/* In octal. */
#define EACH_SLOT(X)                                                                               \
    EACH_OF_EIGHT(X, 00) EACH_OF_EIGHT(X, 01) EACH_OF_EIGHT(X, 02) EACH_OF_EIGHT(X, 03)            \
    EACH_OF_EIGHT(X, 04)
/* clang-format on */

static Slot slots[050];
static atomic_bool lost_a_hook;

#define DEFINE_ENTRY(slot)                                                                         \
    static Word enter_##slot(GPU_PARAMETERS)                                                       \
    {                                                                                              \
        GpuHandler *handler = slots[slot].handler;                                                 \
        return handler(GPU_CALL(slots[slot].next));                                                \
    }
#define LIST_ENTRY(slot) enter_##slot,

EACH_SLOT(DEFINE_ENTRY)

static Word (*const entries[COUNT_OF(slots)])(GPU_PARAMETERS) = { EACH_SLOT(LIST_ENTRY) };

Word gpu_forward(const GpuCall *call)
{
    const Word *a = call->args;
    return ((Word(*)(GPU_PARAMETERS))call->next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
                                                 a[8], a[9], a[10], a[11], a[12], a[13]);
}

/* One name may stand for several functions: in each version, and in each layer around a driver. */
void *gpu_hook(void *next, GpuHandler *handler)
{
    const char *library = library_of(next);
    if (!next || library == library_of(&observer))
        return next;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&slots[i].next, &held, next))
            keep_library(library);
        else if (held != next)
            continue;
        slots[i].handler = handler;
        return entries[i];
    }
    lost_a_hook = true;
    return next;
}

bool gpu_lost_a_hook(void)
{
    return lost_a_hook;
}

static GpuHandler *handler_of(const char *name)
{
    const GpuApi *api = is_call_of(name, "cu") ? &cuda_api : &hip_api;
    for (const GpuHook *hook = api->hooks; hook->name; hook++) {
        const char *rest = after(name, hook->name);
        if (rest && (*rest == '\0' || *rest == '_'))
            return hook->handler;
    }
    return NULL;
}

Word gpu_get_address(const GpuCall *call)
{
    Word status = gpu_forward(call);
    const char *name = (const char *)call->args[0];
    void **function = (void **)call->args[1];
    GpuHandler *handler = (int)status == 0 && name && function ? handler_of(name) : NULL;
    if (handler)
        *function = gpu_hook(*function, handler);
    return status;
}

/* dlsym */

static _Atomic(const char *) run_time_looked_up;

const char *gpu_run_time_looked_up(void)
{
    return run_time_looked_up;
}

/* Only a run time asks for cuGetProcAddress, so its caller has one inside. Tools ask the driver
 * for other things, such as its version. */
static void notice_run_time(const char *name, const void *symbol, const void *caller)
{
    const void *run_time = after(name, "cuGetProcAddress") ? caller : symbol;
    if (run_time_looked_up || (run_time == symbol && !is_gpu_run_time(library_of(symbol))) ||
        gpu_user(caller) == GPU_USED_BY_MPI || is_library_of_system(library_of(caller)))
        return;
    keep_library(library_of(run_time));
    run_time_looked_up = library_of(run_time);
}

bool gpu_wants_lookup(const void *handle, const char *name)
{
    bool is_gpus = is_call_of(name, "cu") || is_call_of(name, "cuda") || is_call_of(name, "hip");
    return handler_of(name) || (is_gpus && handle != RTLD_DEFAULT);
}

void *gpu_hook_lookup(const char *name, void *symbol, const void *caller)
{
    int saved_errno = errno;
    if (!is_call_of(name, "cuda"))
        (is_call_of(name, "cu") ? &cuda_api : &hip_api)->reached = true;
    notice_run_time(name, symbol, caller);
    GpuHandler *handler = handler_of(name);
    symbol = handler ? gpu_hook(symbol, handler) : symbol;
    errno = saved_errno;
    return symbol;
}
