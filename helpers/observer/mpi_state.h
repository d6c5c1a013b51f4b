/* What the observer knows of the MPI in this process. */
#pragma once

#include "helpers/observer/note.h"
#include "helpers/observer/observer.h"

/* What a wrapper answers if the process has no MPI to pass the call to. */
enum { MPI_ABSENT = 1 };

typedef struct {
    const char *library; /* NULL until it has been found */
    bool is_open_mpi;    /* its handles are pointers; MPICH's are ints */
    bool is_intel_mpi;
    Word world; /* MPI_COMM_WORLD; 0 if the binary interface is unknown */
    int rank;
    int size; /* 0 until MPI_Init has returned */
} MpiState;

extern MpiState mpi;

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
