/* What the observer's files on CUDA and HIP share. */
#pragma once

#include "helpers/observer/note.h"
#include "helpers/observer/observer.h"

#include <stdatomic.h>

enum { GPU_MAX_DEVICES = 64, GPU_MAX_ARGUMENTS = 14 };
/* CUDA and HIP agree on these. */
enum { GPU_NOT_INITIALISED = 3, GPU_NOT_READY = 600 };

typedef struct {
    void *next; /* the function that the caller meant */
    const void *caller;
    Word args[GPU_MAX_ARGUMENTS]; /* surplus ones are passed on and ignored */
} GpuCall;

typedef Word GpuHandler(const GpuCall *call);

typedef struct {
    const char *name; /* without a suffix such as _v2 */
    GpuHandler *handler;
} GpuHook;

typedef enum { GPU_UNUSED, GPU_USED_BY_MPI, GPU_USED_BY_PROGRAM } GpuUse;

typedef struct {
    const char *name; /* in notes */
    bool (*is_library)(const char *path);
    const GpuHook *hooks; /* the last has no name */
    /* Finds the functions that the others need. They are called only if it succeeded. */
    bool (*open)(const char *library);
    void (*describe)(int device, Text *note);
    void (*find_uses)(GpuUse use); /* that no hook has seen; may be NULL */
    void (*find_errors)(bool is_ending);

    atomic_bool reached; /* those who call it pass the hooks */
    atomic_bool opened;
    _Atomic pid_t owner; /* the process in which it was seen to work */
    _Atomic GpuUse uses[GPU_MAX_DEVICES], noted[GPU_MAX_DEVICES];
} GpuApi;

extern GpuApi cuda_api, hip_api;

/* gpu.c */

/* Whether the observer may call it. That is never so in the child of a process that has used it. */
bool gpu_may_ask(GpuApi *api);
/* To be called when a call has succeeded. Returns gpu_may_ask. */
bool gpu_take(GpuApi *api);
/* Whose use a call from there is. */
GpuUse gpu_user(const void *caller);
void gpu_note_use(GpuApi *api, int device, GpuUse use);
/* Notes a status that is neither success nor GPU_NOT_READY. */
void gpu_note_pending(const GpuApi *api, int status);
/* The status of the default stream. With `waits`, work in flight gets a short time to end. */
int gpu_await(int (*query_stream)(Word stream), bool waits);
/* Whether the program has begun to exit, after which the driver may be gone. */
bool gpu_is_exiting(void);

/* gpu_lookups.c */

Word gpu_forward(const GpuCall *call);
/* A function that calls `next` through the handler; or `next` itself if there is no room left. */
void *gpu_hook(void *next, GpuHandler *handler);
/* For cuGetProcAddress and hipGetProcAddress. */
Word gpu_get_address(const GpuCall *call);
/* Whether what dlsym finds for this name is to go through gpu_hook_lookup. */
bool gpu_wants_lookup(const void *handle, const char *name);
void *gpu_hook_lookup(const char *name, void *symbol, const void *caller);
/* Whether gpu_hook has ever had no room. */
bool gpu_lost_a_hook(void);
/* The run time in which the program itself looked up a function, or NULL. */
const char *gpu_run_time_looked_up(void);

/* gpu_code.c */

/* Whether the library is MPI's or hwloc's, or belongs to a GPU's driver or run time. */
bool is_library_of_system(const char *path);
/* Whether it is CUDA's shared run time or HIP's. */
bool is_gpu_run_time(const char *path);
/* Around MPI_Init, so that what it loads counts as MPI's. */
void gpu_code_enter_mpi(void);
void gpu_code_leave_mpi(void);
/* A loaded file of the program's that has kernels or calls a run time: "" for the executable, and
 * NULL if there is none. */
const char *gpu_code_find(void);

#define GPU_PARAMETERS                                                                             \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k,        \
        Word l, Word m, Word n
#define GPU_CALL(next)                                                                             \
    (&(GpuCall){ next, __builtin_return_address(0), { a, b, c, d, e, f, g, h, i, j, k, l, m, n } })

/* For programs that are linked to the library. */
#define GPU_EXPORT(name, handler)                                                                  \
    Word export_##name(GPU_PARAMETERS) INTERPOSES(name);                                           \
    Word export_##name(GPU_PARAMETERS)                                                             \
    {                                                                                              \
        static void *cache;                                                                        \
        void *next = next_definition(&cache, #name);                                               \
        return next ? handler(GPU_CALL(next)) : GPU_NOT_INITIALISED;                               \
    }
