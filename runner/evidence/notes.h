/* The notes that the observer left in a cell's scratch folder. They are JSON on disk and between
 * hosts, and a Note wherever they are interpreted. */
#pragma once

#include "results/cell_result.h"

enum { MAX_NOTES = 200000 };

typedef enum {
    NOTE_OTHER,
    NOTE_CRASH,
    NOTE_ABORT,
    NOTE_TRACED,
    NOTE_VALGRIND,
    NOTE_SANITIZER,
    NOTE_LIBRARY,
    NOTE_INIT,
    NOTE_FINALIZE,
    NOTE_OPENCL,
    NOTE_GPU,
    NOTE_FAILED_CALL,
    NOTE_OPENCL_FOUND,
    NOTE_EXIT,
    NOTE_FINDING,
    NOTE_QUEUES,
    NOTE_GPU_OF_MPI,
    NOTE_OPENCL_UNWATCHED,
    NOTE_PENDING,
    NOTE_EXCEPTION, /* of Python: its test's `name`, its `error`, and its frames as `text` */
    NOTE_WORKER,    /* of torchrun */
    NOTE_START,     /* of any process */
    NOTE_END,
} NoteKind;

/* What a rank knew of its connections when it reached MPI_Finalize. */
typedef struct {
    bool surveyed; /* a rank that is alone in its world does not look */
    gint64 payload_bytes, tcp_sent_bytes;
    gint64 accepted_bytes; /* on the busiest connection that MPI accepted */
    bool rdma;
    const char *listening; /* ports, separated by spaces */
    const char *connected; /* PORT:BYTES:LIBRARY, likewise */
    const char *pml, *mtl; /* Open MPI's */
    int btl_segments;
    bool btl_openib, btl_other;
    int ucx_endpoints;
    bool ucx_sent;
    const char *ucx_transports;
} RankTraffic;

/* What a note lacks is 0 or "", never NULL. */
typedef struct {
    NoteKind kind;
    int rank, pid;
    bool spawned;
    const char *host;
    gint64 time; /* as g_get_real_time() counts */

    /* Of a crash, an abort, an exit, a failed call or a finding, whose kind is its `api`. */
    int code;            /* the signal's si_code, MPI_Abort's argument, or what the call returned */
    Threads threads;     /* the one that failed comes first */
    const char *problem; /* why any of them is missing */
    const char *error;   /* the text of a fatal error of MPI's */
    const char *api, *call, *text;

    /* Of a crash. */
    int signal;
    guint64 address;
    bool stack_overflow, sent_by_other;
    bool handled;        /* the program's own handler ended the process */
    bool returned;       /* its handler for SIGABRT returned */
    bool forked;         /* in a child that has not called exec */
    bool own_child;      /* its parent runs the same program */
    bool behind_scripts; /* only shells and launchers stand between it and rankgrid */

    /* Of a library or a device. */
    const char *path, *version, *name, *uuid, *pci;
    bool is_driver;
    int number, count;   /* an OpenCL device's place among its driver's; 0 of 0 if not known */
    OptionalInteger bus; /* of PCI */

    /* Of a process. Its end has a `code`, a `path` that has GPU code, and as its `problem` a
     * library through which a GPU could have been used unseen. */
    int child; /* the start is not the writer's own, but this process's */

    /* Of MPI_Init and MPI_Finalize. */
    int world_size;
    const char *cpus;
    RankTraffic traffic;

    Json *source; /* holds the texts */
} Note;
typedef LIST_OF(Note) Notes;

/* The notes as an array, in the order of time. A crash or an abort has its `threads`, and `problem`
 * says why any are missing. Damaged lines are passed over. The caller owns the result. */
Json *notes_read(const char *scratch);
/* The same with the starts and ends of processes, which are many and say nothing of a rank. */
Json *notes_read_all(const char *scratch);

/* The notes of two arrays in the order of time. Hosts that share a scratch folder bring the same
 * ones, which count once. A note's `clock_lead` is taken off its time. The caller owns the result.
 */
Json *notes_merge(const Json *own, const Json *brought);

/* Whether the rank's last word in that folder is that it has been through MPI_Finalize. */
bool notes_show_finalised(const char *scratch, int rank);

/* The unwinder's account of a core can be read as a note too. */
Note note_from_json(Json *json);
void note_clear(Note *note);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Note, note_clear)

Notes notes_from_json(const Json *array);
void notes_clear(Notes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notes, notes_clear)

/* NULL if there is none of that kind. */
const Note *notes_last(const Notes *notes, NoteKind kind);
/* Of the thread that crashed or aborted; it may be empty. */
const Backtrace *note_backtrace(const Note *note);
