/* The record of a process's OpenCL queues: a file in the scratch folder that the observer maps and
 * rankgrid reads after a time-out. Needs libc alone.
 *
 * It holds what the program asked for, and what its own calls have shown to be complete. The driver
 * is never asked: that would take events of our own, and makes some drivers flush. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The host's name, a dot and the pid follow. */
#define QUEUE_RECORD_PREFIX "rankgrid-queues."

enum {
    MAX_QUEUES = 32,      /* the ones used last */
    QUEUE_COMMANDS = 64,  /* of each, the latest */
    MAX_AWAITED = 6,      /* an in-order queue counts once, however many of its events are listed */
    MAX_USER_EVENTS = 64, /* that are not yet set */
    MAX_WAITERS = 16,
    POLLING_WAITER = 0,
    COMMAND_NUMBER_BITS = 40,
};

/* A queue's number and a command's number in it, both from 1. Queue 0 has the user events. */
typedef uint64_t CommandId;

typedef struct {
    CommandId id;
    CommandId awaited[MAX_AWAITED]; /* unused ones are 0 */
    uint8_t is_kernel, is_complete;
    uint8_t follows_all; /* a marker or a barrier without a wait list */
    char name[69];       /* the kernel's, or the call's */
} QueuedCommand;

/* Each id stands for the queue's commands up to that one, and may have the number 0. */
typedef struct {
    CommandId enqueued, flushed, finished;
    CommandId forgotten; /* the latest that was overwritten before it was seen to finish */
    uint8_t out_of_order;
    /* By number, in a ring. The one beyond keeps an overwritten command that was held up. */
    QueuedCommand commands[QUEUE_COMMANDS + 1];
} CommandQueue;

/* A thread inside a call that waits, or that asks for the same event's status again and again. */
typedef struct {
    uint64_t since, polled_at; /* microseconds of the real-time clock */
    CommandId awaited[MAX_AWAITED];
    int32_t tid;          /* 0 if the entry is free */
    uint8_t awaits_queue; /* also for all earlier commands */
    char call[35];
} QueueWaiter;

typedef struct {
    QueueWaiter waiters[MAX_WAITERS];
    CommandId unset_events[MAX_USER_EVENTS];
    int32_t rank;
    uint32_t queue_count;
    CommandQueue queues[MAX_QUEUES];
} QueueRecord;

static inline uint64_t command_queue_number(CommandId id)
{
    return id >> COMMAND_NUMBER_BITS;
}

/* NULL for a user event, and for a queue that is no longer kept. */
static inline CommandQueue *record_queue(QueueRecord *record, CommandId id)
{
    for (size_t i = 0; command_queue_number(id) > 0 && i < record->queue_count; i++)
        if (command_queue_number(record->queues[i].enqueued) == command_queue_number(id))
            return &record->queues[i];
    return NULL;
}

/* NULL if it has been overwritten. */
static inline QueuedCommand *queue_command(CommandQueue *queue, CommandId id)
{
    QueuedCommand *command = &queue->commands[id % QUEUE_COMMANDS];
    if (command->id != id)
        command = &queue->commands[QUEUE_COMMANDS];
    return command->id == id ? command : NULL;
}

static inline bool record_is_unset_event(const QueueRecord *record, CommandId id)
{
    for (size_t i = 0; id > 0 && command_queue_number(id) == 0 && i < MAX_USER_EVENTS; i++)
        if (record->unset_events[i] == id)
            return true;
    return false;
}

static inline bool record_is_unflushed(QueueRecord *record, CommandId id)
{
    CommandQueue *queue = record_queue(record, id);
    const QueuedCommand *command = queue ? queue_command(queue, id) : NULL;
    return queue && id > queue->flushed && !(command && command->is_complete);
}

static inline void record_complete(QueueRecord *record, CommandId id, bool with_earlier);

static inline void record_complete_one(QueueRecord *record, QueuedCommand *command)
{
    if (!command || command->is_complete)
        return;
    command->is_complete = true;
    for (size_t i = 0; i < MAX_AWAITED && command->awaited[i]; i++)
        record_complete(record, command->awaited[i], false);
}

/* What it waited for is then complete too. */
static inline void record_complete(QueueRecord *record, CommandId id, bool with_earlier)
{
    CommandQueue *queue = record_queue(record, id);
    if (!queue || id <= queue->finished || id > queue->enqueued)
        return;
    if (queue->flushed < id)
        queue->flushed = id;
    QueuedCommand *command = queue_command(queue, id), *kept = &queue->commands[QUEUE_COMMANDS];
    if (!with_earlier && queue->out_of_order && !(command && command->follows_all)) {
        record_complete_one(record, command);
        return;
    }
    CommandId earlier = queue->finished;
    queue->finished = id;
    if (kept->id > earlier && kept->id <= id)
        record_complete_one(record, kept);
    for (CommandId next = id; next > earlier && next + QUEUE_COMMANDS > queue->enqueued; next--)
        record_complete_one(record, queue_command(queue, next));
}
