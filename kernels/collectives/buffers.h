/* The memory that MPI is given, on the host or on a device, and the faults injected into it. */
#pragma once

#include "collectives/plan.h"
#include "collectives/settings.h"
#include "common/job.h"
#include "device/device.h"

/* What all the checks of a run share. */
typedef struct {
    Job *job;
    const Settings *settings;
    Device *device; /* NULL for host memory */
    uint32_t trials;
    bool fault_was_due;
} Bench;

typedef struct {
    Bench *bench;
    const Plan *plan;
    int bytes;
    unsigned char *send, *receive;
    unsigned char *received; /* a copy on the host, made by buffers_verify */
} Buffers;

/* Holds what the plan has before the call. An injected stall never returns from here. */
Buffers buffers_new(Bench *bench, const Plan *plan, int bytes);
void buffers_free(Buffers *buffers);

/* Puts back the input that a call in place has replaced. */
void buffers_restore(Buffers *buffers);

/* The send buffer must be unchanged, and the receive buffer as planned. */
bool buffers_verify(Buffers *buffers, Problem *problem);
