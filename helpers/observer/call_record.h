/* The record of one rank's MPI calls: a file in the scratch folder that the observer maps, and that
 * rankgrid reads. It is a header and then the tables, each at its full length. Its flags are bytes,
 * since a program may write over them. Needs libc alone. */
#pragma once

#include "helpers/observer/call_table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Followed by the host's name, a dot and the pid. */
#define CALL_RECORD_PREFIX "rankgrid-calls."

enum { WORLD_ID = 1 };
enum { PEER_ANY = -1, TAG_ANY = -1, ROOT_NONE = -1, BYTES_UNCHECKED = -1 };

/* The caller of a call: the number of a module, from 1, and an address in its file. 0 if unknown.
 */
typedef uint64_t CallPlace;
enum { PLACE_MODULE_SHIFT = 48 };

/* The kind of a predefined datatype: its class times 8, plus the binary logarithm of its size. 0
 * stands for bytes, derived types and all else that is not compared. */
enum { CLASS_INTEGER = 1, CLASS_REAL, CLASS_COMPLEX, KINDS_PER_CLASS = 8 };

typedef enum {
    OPERATION_NONE, /* with MPI_PROC_NULL */
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_PROBE,
    OPERATION_COLLECTIVE,
} OperationKind;

enum {
    OPERATION_SYNCHRONISES = 1, /* it cannot end before its peers have made their calls */
    OPERATION_IS_LOCAL = 2,     /* buffered or cancelled: it ends whatever they do */
    OPERATION_IS_CANCELLED = 4,
    OPERATION_IS_PERSISTENT = 8,
    OPERATION_IS_ACTIVE = 16,
};

typedef struct {
    uint64_t comm; /* an identity that is the same on all of its ranks */
    int64_t bytes;
    CallPlace place;
    /* A send's number in its channel, from 1; a receive's among all of this rank, or 0 if their
     * order is unknown; a collective's on its communicator, from 0. */
    uint32_t number;
    int32_t peer; /* a rank of the world; or a collective's root, as the program gave it */
    int32_t tag;  /* or a collective's Reduction */
    uint8_t call, kind, flags, datatype;
} Operation;

typedef struct {
    uint64_t handle;
    uint32_t copies; /* 0 if the slot is free. Requests that end at once may share a handle */
    uint32_t unused;
    Operation operation;
} RequestRecord;

/* The messages to or from one peer, on one communicator, whose tags leave one remainder. So a
 * program that takes a new tag for each step needs no more memory for that. */
enum { TAG_CLASSES = 61 };
typedef struct {
    uint64_t comm;
    CallPlace place;          /* of the last */
    CallPlace datatype_place; /* of the first with the latest of the `datatypes` */
    int32_t peer, last_tag;
    uint32_t count, tag_sum;
    uint32_t last_number; /* among all messages to that peer, or from it */
    uint32_t datatypes;   /* a bit for each kind */
    uint8_t call, datatype;
    uint8_t receives, has_several_tags;
} ChannelRecord;

/* These counts stay right when there is no room for another channel. */
typedef struct {
    int32_t peer;
    uint32_t sent, received;
} PeerRecord;

/* One collective, with a digest of the communicator and of all that came before it there. */
typedef struct {
    Operation operation;
    uint64_t history;
} CollectiveStep;

/* A communicator or a window. It stays after it is freed, until its room is needed. */
enum { RECENT_STEPS = 8 };
typedef struct {
    uint64_t id, history;
    uint32_t size; /* of both groups, for an intercommunicator */
    uint32_t count;
    CollectiveStep recent[RECENT_STEPS]; /* by their numbers' remainders */
} CommRecord;

/* All collectives with the same caller and arguments, on any communicator of the same members. A
 * group of members has one without a call too, whose `bytes` is its size. */
typedef struct {
    uint64_t key, group;
    CollectiveStep first;
    uint64_t count;
    uint64_t digest;  /* the sum of those of their steps, each with its communicator and number */
    int64_t surplus;  /* bytes sent less bytes expected, which is 0 over all ranks */
    uint8_t is_mixed; /* for want of room, it has the caller's calls with any arguments */
} CollectiveTally;

typedef struct {
    char path[1024];
} ModuleRecord;

typedef enum {
    TABLE_MODULES,
    TABLE_COMMS,
    TABLE_CHANNELS,
    TABLE_TALLIES,
    TABLE_REQUESTS,
    /* The handles of a pending MPI_Wait, without the null ones; the ranks that make
       a communicator from a group. */
    TABLE_AWAITED,
    TABLE_PEERS,
    TABLE_COUNT
} RecordTable;

enum {
    MAX_MODULES = 32,
    MAX_COMMS = 256,
    MAX_CHANNELS = 4096,
    MAX_TALLIES = 2048,
    MAX_REQUESTS = 4096,
};

/* What the record no longer tells. */
enum {
    LOST_CHANNELS = 1,       /* some are missing, but those that it has are right */
    LOST_WORLD_CHANNELS = 2, /* even on MPI_COMM_WORLD, for which room is kept */
    LOST_TALLIES = 4,
    LOST_MESSAGES = 8,
    LOST_ALL = 16,
    LOST_WAITING = 32, /* it has crashed or aborted, and so may not be where it seems */
};

typedef enum {
    PHASE_RUNNING,
    PHASE_EXITING,    /* without MPI_Finalize, which some destructor may yet call */
    PHASE_FINALISING, /* the program's callbacks have run */
    PHASE_FINALISED,
} RecordPhase;

typedef struct {
    /* Odd while the rank waits, and then nothing else changes, apart from the next three members.
     */
    uint64_t version;
    uint32_t lost;
    uint32_t threads; /* others that may call MPI at any time */
    /* If not 0, any more threads in the process than these may call it too. */
    uint32_t harmless_threads;

    uint64_t job; /* the same for the ranks of one launch */
    int32_t rank, size, pid;
    uint32_t lengths[TABLE_COUNT];
    uint8_t phase;
    uint8_t under_valgrind;

    /* The pending call. */
    uint8_t call, operation_count;
    uint8_t awaits_any, is_repeat;
    CallPlace place;
    Operation operations[2];
} RecordHeader;

static inline size_t record_item_bytes(RecordTable table)
{
    static const size_t bytes[] = { sizeof(ModuleRecord),  sizeof(CommRecord),
                                    sizeof(ChannelRecord), sizeof(CollectiveTally),
                                    sizeof(RequestRecord), sizeof(uint64_t),
                                    sizeof(PeerRecord) };
    return bytes[table];
}

static inline size_t record_capacity(RecordTable table, int world_size)
{
    static const size_t items[] = { MAX_MODULES, MAX_COMMS,    MAX_CHANNELS,
                                    MAX_TALLIES, MAX_REQUESTS, MAX_REQUESTS };
    return table < TABLE_PEERS ? items[table] : (size_t)world_size;
}

/* Where a table begins in the file; for TABLE_COUNT, where the file ends. */
static inline size_t record_offset(RecordTable table, int world_size)
{
    size_t offset = sizeof(RecordHeader);
    for (RecordTable before = 0; before < table; before++)
        offset += record_item_bytes(before) * record_capacity(before, world_size);
    return offset;
}

static inline uint64_t digest_mix(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15U;
    return (digest ^ digest >> 29) + 1;
}

/* A digest of what all ranks must agree on in a collective. */
static inline uint64_t collective_signature(const Operation *call)
{
    uint64_t arguments =
        (uint64_t)(uint32_t)call->peer << 32 | (uint32_t)call->tag << 8 | call->call;
    return digest_mix(digest_mix(0, arguments), (uint64_t)call->bytes);
}
