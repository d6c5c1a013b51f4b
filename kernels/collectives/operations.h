/* The calls on MPI_COMM_WORLD. */
#pragma once

#include "collectives/plan.h"
#include "common/job.h"

enum { OPERATION_COUNT = 15 };

typedef struct {
    void *send, *receive; /* either may be MPI_IN_PLACE */
    const int *send_counts, *send_displacements;
    const int *receive_counts, *receive_displacements;
    int rank, size, root;
    MPI_Comm comm;
    MPI_Request *request; /* NULL for the blocking form */
} Arguments;

typedef struct {
    const char *name;
    void (*call)(const Arguments *arguments);
    Flow flow;
    bool varying;
} Operation;

extern const Operation operations[OPERATION_COUNT];

/* `send` and `receive` are the starts of the buffers, with their guard zones. */
Arguments arguments_for(const Plan *plan, unsigned char *send, unsigned char *receive);

/* Makes the call in the form that `arguments` asks for, and completes it. */
#define CALL_EITHER(arguments, blocking_call, nonblocking_call, ...)                               \
    do {                                                                                           \
        if (!(arguments)->request) {                                                               \
            MPI_CHECK(blocking_call, __VA_ARGS__, (arguments)->comm);                              \
            break;                                                                                 \
        }                                                                                          \
        MPI_CHECK(nonblocking_call, __VA_ARGS__, (arguments)->comm, (arguments)->request);         \
        job_wait((arguments)->request);                                                            \
    } while (0)
