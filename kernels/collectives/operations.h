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
    bool nonblocking;
} Arguments;

typedef struct {
    const char *name;
    Flow flow;
    void (*call)(const Arguments *arguments);
    bool varying;
} Operation;

extern const Operation operations[OPERATION_COUNT];

/* `send` and `receive` are the starts of the buffers, with their guard zones. */
Arguments arguments_for(const Plan *plan, unsigned char *send, unsigned char *receive);

/* Makes the call in the form that `arguments` asks for, and completes it. */
#define CALL_EITHER(arguments, blocking_call, nonblocking_call, ...)                               \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        if (!(arguments)->nonblocking) {                                                           \
            MPI_CHECK(blocking_call, __VA_ARGS__, (arguments)->comm);                              \
            break;                                                                                 \
        }                                                                                          \
        MPI_CHECK(nonblocking_call, __VA_ARGS__, (arguments)->comm, &request);                     \
        job_wait(&request);                                                                        \
    } while (0)
