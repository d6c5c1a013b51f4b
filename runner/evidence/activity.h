/* What one rank is doing, judged from several samples of its threads. */
#pragma once

#include <jansson.h>

typedef enum {
    ACTIVITY_UNKNOWN,  /* no stack could be taken, or it got no CPU with which to move */
    ACTIVITY_ENDED,    /* its process was gone */
    ACTIVITY_SLEEPING, /* in a sleep that will end */
    ACTIVITY_STUCK,
    ACTIVITY_MOVING,
} ActivityKind;

typedef struct {
    ActivityKind kind;
    const json_t *stack; /* the most telling one, borrowed from the samples */
    const char *problem; /* why it is unknown; borrowed too */
} Activity;

/* `samples` is the unwinder's array for one process, or NULL for a rank that had none. */
Activity activity_judge(const json_t *samples);

/* Where a stack is, as frames from the outermost inwards: the user's own, and then, if the stack
 * goes on into MPI, a driver or libc, one frame with `call` set that names the call. The caller
 * owns the result. */
json_t *activity_path(const json_t *stack);
