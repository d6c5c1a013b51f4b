/* The library that is preloaded into ranks: what its files share.
 *
 * It lives inside other people's programs, so it prints nothing, keeps no descriptor open, leaves
 * errno as it found it, and uses their heap only inside calls of MPI and GPUs or at the exit. */
#pragma once

#include "helpers/observer/protocol.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Follows a declaration, to export the function in place of another library's. */
#define INTERPOSES(name) __asm__(#name) __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An integer, pointer or handle argument. Each takes one such slot on both architectures, so calls
 * can be passed on without the headers that would tie this library to one MPI. */
typedef uintptr_t Word;

typedef struct {
    bool active;
    bool self_launched;
    bool has_devices;
    bool spawned; /* by MPI_Comm_spawn */
    bool forked;  /* a child that has not called exec */
    bool under_valgrind;
    bool under_sanitizer;
    bool output_captured;
    int rank;
    pid_t pid;
    pid_t tracer;
    long unwind_ms;
    char host[HOST_NAME_MAX + 1];
    char scratch[PATH_MAX];
    char unwinder[PATH_MAX];
} Observer;

extern Observer observer;

typedef void *DlsymFunction(void *handle, const char *name);
/* The dlsym that programs would reach without the observer's. */
DlsymFunction *next_dlsym(void);

/* The definition that a call would have reached without this library, or NULL. It is looked up
 * once and kept in cache. Libraries opened with RTLD_LOCAL are searched too. */
void *next_definition(void **cache, const char *name);

typedef struct {
    const char *path; /* "" for the executable */
    uintptr_t start, size;
    uintptr_t bias; /* what the loader added to the file's addresses */
} LoadedSegment;

/* That holds an address; its size is 0 if none does. */
LoadedSegment segment_of(const void *address);
/* The library that holds an address; "" if the executable does, or nothing. */
const char *library_of(const void *address);
/* A symbol that the loaded library at path defines itself, or NULL. */
void *symbol_of(const char *path, const char *name);
/* The same, or one of a library that it needs. */
void *symbol_through(const char *path, const char *name);
/* Keeps the loaded library at path from being closed, for one who holds an address in it. */
void keep_library(const char *path);
/* The path of the first loaded library that `wanted` accepts, or NULL. `wanted` runs under the
 * loader's lock, so it may only look at the path. */
const char *find_loaded_library(bool (*wanted)(const char *path));

/* Sees fatal signals without taking them from the program. */
void signals_watch(void);
/* To be called wherever the process is about to end by its own choice. */
void signals_before_exit(void);

/* Gives this thread, and each one created from now on, a stack on which a handler can run after
 * the thread's own has overflowed. */
void signal_stacks_start(void);
/* Whether an address lies in the stack that the observer gave this thread. */
bool signal_stack_holds(const void *address);

void shared_memory_start(void);
/* Notes an MPI that the program reached through dlsym, past the wrappers. */
void mpi_note_at_exit(void);

/* The record of MPI calls has to know of threads, of the exit and of forks. */
typedef enum { THREAD_UNCOUNTED, THREAD_OF_PROGRAM, THREAD_OF_LIBRARY } ThreadKind;
ThreadKind recorder_add_thread(const void *routine);
void recorder_remove_thread(ThreadKind kind);
void recorder_at_exit(void);
void recorder_at_failure(void); /* safe in a signal handler */
void recorder_forget(void);

/* The moments at which the use of CUDA's and HIP's devices is looked at. */
void gpu_start(void);
void gpu_enter_mpi(void); /* around MPI_Init */
void gpu_leave_mpi(void);
void gpu_at_finalize(void);
void gpu_at_exit(void);
void gpu_at_quick_exit(int status);
bool gpu_has_pending_error(void);
/* Adds where the program has GPU code, and whether a use could have gone unseen. */
struct Text;
void gpu_describe_end(struct Text *note);

void process_note_start(void);
void process_note_end(int status);
