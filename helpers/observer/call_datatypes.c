/* The sizes and kinds of datatypes. */
#include "helpers/observer/call.h"

enum { CACHE_SLOTS = 64, NAME_BYTES = 256 };
enum { MPICH_OBJECT_BITS = 0x3c000000, MPICH_STORAGE_SHIFT = 30 };

typedef struct {
    Word handle;
    Datatype type;
} CachedDatatype;

static CachedDatatype cache[CACHE_SLOTS];

static CachedDatatype *slot_of(Word handle)
{
    return &cache[digest_mix(0, handle) % CACHE_SLOTS];
}

/* Signed and unsigned integers count as one kind, and so do the names that C and Fortran have for
 * the same numbers. */
static int class_named(const char *name)
{
    static const char *const reals[] = { "MPI_FLOAT", "MPI_DOUBLE", "MPI_LONG_DOUBLE", "MPI_REAL",
                                         NULL };
    static const char *const integers[] = { "MPI_INT",  "MPI_UINT",   "MPI_UNSIGNED",
                                            "MPI_LONG", "MPI_SHORT",  "MPI_CHAR",
                                            "MPI_AINT", "MPI_SIGNED", NULL };
    const char *ending = strrchr(name, '_');
    bool is_pair = ending && strcmp(ending, "_INT") == 0 && strcmp(name, "MPI_INT") != 0 &&
                   strcmp(name, "MPI_LONG_LONG_INT") != 0;
    if (is_pair || strncmp(name, "MPI_", strlen("MPI_")) != 0 || strstr(name, "MPI_2"))
        return 0;
    if (strstr(name, "COMPLEX"))
        return CLASS_COMPLEX;
    if (has_any_prefix(name, reals))
        return CLASS_REAL;
    return has_any_prefix(name, integers) ? CLASS_INTEGER : 0;
}

/* Asking about an invalid handle would raise the error in our call, and not in the program's. */
static bool may_be_valid(Word handle)
{
    if (!handle || handle == recorder.abi.datatype_null)
        return false;
    return mpi.interface != ABI_MPICH ||
           ((handle & MPICH_OBJECT_BITS) == recorder.abi.datatype_null &&
            handle >> MPICH_STORAGE_SHIFT != 0);
}

/* A program can give its own types any name. */
static bool is_predefined(Word handle)
{
    enum { MPICH_BUILTIN = 1 };
    int counts[3], combiner = -1;
    if (mpi.interface == ABI_MPICH)
        return handle >> MPICH_STORAGE_SHIFT == MPICH_BUILTIN;
    PMPI(Type_get_envelope, handle, (Word)&counts[0], (Word)&counts[1], (Word)&counts[2],
         (Word)&combiner);
    return combiner == recorder.abi.combiner_named;
}

__attribute__((noinline)) static Datatype ask_about(Word handle)
{
    int64_t size = 0;
    char name[NAME_BYTES] = "";
    int length = 0;
    if (!may_be_valid(handle) || PMPI(Type_size_x, handle, (Word)&size) != 0 || size < 0 ||
        PMPI(Type_get_name, handle, (Word)name, (Word)&length) != 0)
        return (Datatype){ BYTES_UNCHECKED };
    int class = class_named(name), width = size > 0 ? __builtin_ctzll(size) : 0;
    bool has_kind =
        class && is_predefined(handle) && size == (int64_t)1 << width && width < KINDS_PER_CLASS;
    return (Datatype){ size, has_kind ? class * KINDS_PER_CLASS + width : 0 };
}

Datatype datatype_of(Word handle)
{
    handle = handle_of(handle);
    CachedDatatype *slot = slot_of(handle);
    if (slot->handle != handle)
        *slot = (CachedDatatype){ handle, ask_about(handle) };
    return slot->type;
}

/* The next datatype may get the same handle. */
static int free_datatype(int (*next)(Word), Word variable)
{
    if (recorder.active && variable) {
        __atomic_store_n(&slot_of(handle_at(variable, 0))->handle, UINTPTR_MAX, __ATOMIC_RELAXED);
        recorder_forget_repeats();
    }
    return next ? next(variable) : MPI_ABSENT;
}

#define WRAP(name)                                                                                 \
    __attribute__((visibility("default"))) int name(Word variable);                                \
    int name(Word variable)                                                                        \
    {                                                                                              \
        static void *next;                                                                         \
        volatile int status = free_datatype(next_definition(&next, #name), variable);              \
        return status;                                                                             \
    }

WRAP(MPI_Type_free)
WRAP(PMPI_Type_free)
