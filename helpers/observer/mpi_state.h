/* What the observer knows of the MPI in this process. */
#pragma once

#include "helpers/observer/note.h"
#include "helpers/observer/observer.h"

/* What a wrapper answers if the process has no MPI to pass the call to. */
enum { MPI_ABSENT = 1 };

/* MPICH's handles are ints, and the others' are pointers. */
typedef enum { ABI_MPICH, ABI_OPEN_MPI, ABI_STANDARD } MpiInterface;

typedef struct {
    const char *library;      /* with the C interface; NULL until it has been found */
    const char *core_library; /* the same, or the one in which Open MPI 6 keeps all else */
    bool is_open_mpi, is_intel_mpi;
    MpiInterface interface;
    Word world;     /* MPI_COMM_WORLD; 0 if the binary interface is unknown */
    bool has_world; /* from MPI_Init to MPI_Finalize */
    unsigned sessions_opened;
    int rank;
    int size; /* 0 until MPI_Init or MPI_Session_init has returned */
} MpiState;

extern MpiState mpi;

/* Sets the members from `core_library` to `world`. */
void mpi_find_interface(void);

static inline bool is_part_of_mpi(const char *library)
{
    return strcmp(library, mpi.library) == 0 || strcmp(library, mpi.core_library) == 0;
}

/* Behind a profiling layer, each session is seen twice. Returns whether this is the first time. */
bool sessions_add(Word session);
/* Returns whether it was the last that was open. */
bool sessions_remove(Word session);
bool sessions_are_open(void);
/* All processes of the job. The caller frees the group. */
bool mpi_world_group(Word *group);

/* Whether the code at an address belongs to MPI or to one of its transports. */
bool is_mpi_code(const void *address);

typedef struct {
    char text[4096]; /* more than any library's MPI_MAX_ERROR_STRING */
} MpiErrorText;

/* The start of MPI's own text for an error; "" while MPI cannot be asked. */
void mpi_describe_error(int code, MpiErrorText *error);

/* Each adds its fields to the note that is written when MPI_Finalize begins. */
void payload_describe(Text *note);
void sockets_describe(Text *note);
void ucx_describe(Text *note);
void open_mpi_describe(Text *note);
/* After MPI_Init. */
void intel_mpi_leave_pool_out_of_cores(void);
/* Before MPI_Init_thread. */
void open_mpi_choose_windows(int thread_level);
