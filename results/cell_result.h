/* One cell's result, as it stands in the journal and in results.json. docs/results.md says what
 * each member means, and cell_result_fields.c has the table by which they are stored.
 *
 * Every struct owns what it points to, and starts as zeros. A text is NULL where there is none,
 * unless it is marked as "always". `unread` keeps what a journal had and this release cannot hold,
 * to write it back. */
#pragma once

#include "results/fields.h"
#include "results/verdict.h"

/* One rank */

typedef struct {
    char *function;
    char *file, *path;
    int line;
    char *module, *offset;
    bool inlined;
    bool asserts;       /* the assertion that failed; the frames inside it are its helpers */
    int repeats, cycle; /* a recursion of `cycle` frames begins here */
    int omitted;        /* frames that are left out after this one */
    bool own;           /* the user's code, from the frame to blame outwards */
    char *source;       /* the text of its line */
    Json *unread;
} Frame;

/* Innermost first. */
typedef LIST_OF(Frame) Backtrace;

typedef struct {
    int tid;
    char *name;
    Backtrace backtrace;
    Json *unread;
} Thread;
typedef LIST_OF(Thread) Threads;

/* A report that a sanitizer, valgrind or a library printed. */
typedef struct {
    char *kind, *summary; /* always */
    Backtrace backtrace;
    char *kernel;
    char *thread; /* of a kernel: "thread (3,0,0) of block (1,0,0)" */
    char *detail; /* the failed assertion, the other access of a race, or the line itself */
    Json *unread;
} Finding;
typedef LIST_OF(Finding) Findings;

/* A call of MPI or OpenCL that returned an error. */
typedef struct {
    char *call; /* always */
    char *name;
    OptionalInteger code;
    char *log; /* of a kernel's build */
    Json *unread;
} FailedCall;
typedef LIST_OF(FailedCall) FailedCalls;

typedef enum { KILLED_BY_NOBODY, KILLED_BY_LAUNCHER, KILLED_BY_RANKGRID } KilledBy;
typedef enum { MPI_PHASE_UNSEEN, MPI_PHASE_INITIALISED, MPI_PHASE_FINALISED } MpiPhase;

typedef struct {
    int rank;
    char *host;

    /* How its process ended. The launcher's result has only these. */
    OptionalInteger exit;
    char *signal;
    KilledBy killed_by;
    OptionalReal launch_seconds, seconds, cpu_seconds;
    OptionalInteger peak_bytes;

    /* What it was given. */
    char *cpus;
    Integers assigned;
    OptionalInteger device;

    /* The evidence. */
    Backtrace backtrace;
    char *handled_signal;
    char *address;
    bool stack_overflow, sent_by_other, spawned;
    MpiPhase mpi;
    OptionalInteger abort;
    char *assertion;
    Threads threads;
    Findings findings;
    FailedCalls errors;
    char *mpi_library;
    char *instrumented;
    Texts devices;
    char *last_output;
    char *core, *gpu_core;
    Texts missing;
    Json *unread;
} RankResult;
typedef LIST_OF(RankResult) RankResults;

/* What was seen of the whole job */

typedef enum { PROOF_UNCHECKED, PROOF_PROVEN, PROOF_REFUTED } ProofStatus;

/* Whether the cell ran as one of its labels says. */
typedef struct {
    char *name; /* always: "world", "library", "transport", "device", "binding" or "nodes" */
    ProofStatus status;
    char *evidence; /* a sentence */
} Proof;
typedef LIST_OF(Proof) Proofs;

typedef struct {
    Integers ranks;
    char *place; /* always */
    Json *unread;
} HangGroup;
typedef LIST_OF(HangGroup) HangGroups;

typedef enum {
    WAIT_IN_CYCLE, /* they wait on each other in a ring, or directly for a rank that is gone */
    WAIT_BEHIND,   /* they only wait behind those */
    WAIT_GONE,     /* they have reached MPI_Finalize, or ended */
} WaitRole;

/* Ranks that do the same thing in a deadlock. */
typedef struct {
    Integers ranks;
    WaitRole role;
    char *call;         /* "MPI_Recv"; NULL for ranks that ended */
    char *text;         /* always: "MPI_Recv from rank 1, tag 7 (halo.c:22)" */
    char *place;        /* as in a HangGroup */
    Integers waits_for; /* world ranks, which need not have an entry */
    Json *unread;
} RankWait;
typedef LIST_OF(RankWait) RankWaits;

/* An OpenCL queue with commands that were not seen to finish, for ranks on which it is the same. */
typedef struct {
    Integers ranks;
    int number;     /* from 1, in the order in which the process made its queues */
    bool flushed;   /* since the last of those commands */
    Texts commands; /* "kernel scatter, waits on kernel fill of queue 1" */
    Json *unread;
} HangQueue;
typedef LIST_OF(HangQueue) HangQueues;

/* The merged backtraces of a job that was deadlocked, or whose time ran out. */
typedef struct {
    Cause cause;          /* CAUSE_HANG if nothing moved, or else CAUSE_TIMEOUT */
    char *summary, *tree; /* always */
    HangGroups groups;
    RankWaits waits; /* empty unless a deadlock was proven */
    HangQueues queues;
    Json *unread;
} Hang;

/* What one rank said of one test. cell_tests.h puts those of a cell together. */
typedef struct {
    char *name, *message; /* always */
    Verdict verdict;      /* pass, fail or skip; error if the job ended while it ran */
    int rank;
    int number; /* from 2, where one report has several tests of this name */
    OptionalReal seconds;
    char *known;  /* the known failure that covers it */
    char *detail; /* of a failure: the lines that its framework has about it */
    Json *unread;
} SubResult;
typedef LIST_OF(SubResult) SubResults;

typedef struct {
    int pass, fail, skip;
    Json *unread;
} ResultCounts;

typedef struct {
    char *source, *stream, *path; /* always */
    OptionalInteger bytes;
    Json *unread;
} Log;
typedef LIST_OF(Log) Logs;

typedef struct {
    char *source, *stream, *text; /* always */
    Json *unread;
} Excerpt;

/* What the cell was given */

typedef struct {
    char *api, *key, *name; /* always */
    int index;
    char *uuid, *pci;
    OptionalInteger memory;
    bool is_gpu, watchdog;
    char *host, *fault;
    Json *unread;
} DeviceResult;
typedef LIST_OF(DeviceResult) DeviceResults;

/* Someone else who held the same devices, or waited for them. */
typedef struct {
    char *user, *what; /* always */
    int pid;
    bool holding;
    Texts devices;
    char *host;
    Json *unread;
} DeviceUser;
typedef LIST_OF(DeviceUser) DeviceUsers;

/* An event that NVIDIA's driver reported, however often. */
typedef struct {
    int number, device, count; /* always */
    char *meaning;             /* always */
    bool broken;
    char *host;
    Json *unread;
} Xid;
typedef LIST_OF(Xid) Xids;

typedef LIST_OF(Integers) IntegerLists;

typedef struct {
    char *policy; /* always */
    DeviceResults devices;
    IntegerLists ranks; /* the indices of each one's devices */
    DeviceUsers shared_with;
    Xids xids;
    char *xids_unchecked; /* why some may be missing */
    Json *unread;
} GpuResult;

typedef struct {
    char *kind, *message; /* always */
    Json *unread;
} Misplacement;
typedef LIST_OF(Misplacement) Misplacements;

typedef struct {
    char *map;
    Misplacements findings;
    Json *unread;
} PlacementResult;

typedef struct {
    char *name; /* always */
    int ranks;
    Json *unread;
} HostResult;
typedef LIST_OF(HostResult) HostResults;

typedef struct {
    char *job;
    char *infrastructure, *message; /* always */
    char *folder;
    Json *unread;
} LostAttempt;
typedef LIST_OF(LostAttempt) LostAttempts;

typedef struct {
    char *job;
    double queued_seconds;
    LostAttempts lost;
    Json *unread;
} BatchResult;

/* What the suite and other cells add */

typedef struct {
    char *name, *require; /* always */
    char *reason, *ticket;
    char *found; /* the values that it was decided on */
    Json *unread;
} GateResult;

typedef struct {
    char *name; /* always */
    char *reason, *ticket;
    Json *unread;
} KnownResult;

typedef enum { LACK_NONE, LACK_SKIPS, LACK_ERRS } Lack;

/* The other cell whose value a metric must have. */
typedef struct {
    char *metric, *cell; /* always */
    OptionalReal value;
    char *lacking; /* why there is no value */
    Lack verdict;  /* and what that does to this cell */
    Json *unread;
} SameAs;
typedef LIST_OF(SameAs) SameAsList;

/* A word or a number in a file, with some of its line. In a file that is no text, `line` is 0 and
 * `column` counts the bytes. */
typedef struct {
    gint64 line, column;
    char *before, *value, *after; /* always. `value` is empty at the end of a line or the file */
    Json *unread;
} FilePlace;

typedef struct {
    FilePlace *found, *expected;
    Json *unread;
} FileDifference;

typedef enum {
    FILE_UNCHECKED,
    FILE_MATCHES,
    FILE_IS_REFERENCE, /* for the other cells of `same_as` */
    FILE_DIFFERS,
    FILE_NOT_WRITTEN,
    FILE_NONE_EXPECTED, /* no expected file exists */
    FILE_UNUSABLE,      /* the comparison itself failed */
    FILE_OTHER_SKIPPED, /* the cell of `same_as` did */
    FILE_OTHER_FAILED,
} FileStatus;

/* What became of one entry of `expect.files`. */
typedef struct {
    char *name;
    FileStatus status;
    char *message;
    char *matches; /* the alternative that it matches or comes closest to */
    char *same_as; /* the other cell */
    gint64 differences;
    FileDifference *first, *worst;
    char *path;      /* of the copy that is kept, in the output folder */
    bool acceptable; /* nothing but stored files is against the cell */
    char *reference; /* the other cell's `path`; it is not stored */
    Json *unread;
} FileResult;
typedef LIST_OF(FileResult) FileResults;

typedef LIST_OF(gint64) Sizes;

typedef struct {
    Reals seconds, launch_seconds, cpu_seconds;
    Sizes peak_bytes;
    Json *metrics; /* name to an array of numbers */
    Json *unread;
} Samples;

typedef struct {
    int runs, failed;
    double rate, low, high;
    Json *unread;
} FailureRate;

/* What a cell had before a baseline failed it. */
typedef struct {
    Verdict verdict;
    Cause cause;
    char *message, *signature;
    Texts notes;
    Json *unread;
} OwnVerdict;

typedef struct {
    char *commit, *started; /* always */
    Json *timings;          /* the cell's rows of the comparison */
    OwnVerdict *own_verdict;
    bool from_history; /* the reference of --history, and not the run of --baseline */
    Json *unread;
} BaselineResult;

/* What --history adds. results/past.h puts it into words. */

typedef enum { PAST_STEADY, PAST_NEW, PAST_FAILING, PAST_FLAKY, PAST_FIXED } PastKind;

typedef struct {
    char *commit;
    char *started; /* always */
    bool dirty;
    Json *unread;
} PastRun;

typedef struct Past Past;

typedef struct {
    char *name;
    Past *past;
} PastTest;
typedef LIST_OF(PastTest) PastTests;

/* The runs of a cell, or of one of its sub-results, up to and with this one. */
struct Past {
    PastKind kind;
    char *verdicts;      /* always: the strip, a letter for each of the last runs */
    Texts commits, days; /* of those runs. A sub-result's are its cell's */
    int recent_runs, flaky_runs;

    /* The red runs in a row that end with this run, or for PAST_FIXED just before it. */
    int red_runs;
    PastRun *red_since, *last_green;
    PastRun *this_way_since; /* if the signature has changed since `red_since` */
    bool same_code;          /* the first of them had the same commit as the run before */
    Texts changes;           /* between those two: "mpi.version went from 4.1.4 to 4.1.6" */

    PastTests tests; /* the sub-results that failed, in any attempt */
    Json *timings;   /* a few, each with a number or null for each run of the strip */
    Json *unread;
};

/* The cell */

typedef struct CellResult CellResult;
typedef LIST_OF(CellResult) CellResults;

struct CellResult {
    /* Which cell it is. */
    char *id, *case_name; /* always */
    Json *axes;           /* always: axis to value */
    Json *facts;          /* always: name to a text, or to an array of them */
    Texts tags;
    char *part_of;
    Json *labels; /* of its run, in a merged report */
    int shard;

    /* The judgement. */
    Verdict verdict;
    Cause cause;
    char *message, *signature;
    Integers culprits;
    GateResult *gate;
    KnownResult *known;
    char *diagnosis, *brief;
    Texts notes;

    /* How it was launched. */
    char *command;
    Json *env; /* name to value; null where one was unset */
    char *cpus;
    OptionalFlag oversubscribed;
    HostResults hosts;
    GpuResult *gpu;
    Texts beside;
    bool dry_run;
    char *mpi_checks; /* "off" or "strict"; NULL for "on" */
    Json *binaries;   /* word to digest */
    Texts needs;
    SameAsList same_as;
    BatchResult *batch;
    char *infrastructure;

    /* Its timings. */
    double seconds;
    OptionalReal started_at, queued_seconds, step_wait_seconds, launch_seconds, cpu_seconds;
    OptionalInteger peak_bytes;
    Texts instrumented;

    /* What was seen. */
    RankResults ranks;
    RankResult *launcher;
    Proofs proofs;
    Hang *hang;
    PlacementResult *placement;
    Logs logs;
    Excerpt *excerpt;

    /* What the program reported. */
    Json *metrics;        /* always: name to number */
    Json *units, *better; /* the same names to texts */
    SubResults results;
    ResultCounts *result_counts;
    Json *saw; /* key to text */
    FileResults files;
    char *progress;
    Texts injected;

    /* Its other attempts and runs. */
    int attempts, attempt;
    char *folder;
    CellResults history;
    Samples *samples;
    FailureRate *failure_rate;
    BaselineResult *baseline;
    Past *past;
    CellResult *audit;

    char *repro; /* the command that runs it again. It names the folder, so it is not stored */
    Json *unread;
};

/* For fields.h. */
extern const Type cell_result_type, rank_result_type, backtrace_type, threads_type, findings_type,
    proofs_type, hang_type, gpu_result_type, device_users_type, xids_type, sub_results_type,
    known_result_type, logs_type, lost_attempts_type, samples_type, past_type;

/* A cell that has not run, from the `id`, `case`, `axes`, `tags` and `part_of` of its plan. */
CellResult *cell_result_new(const Json *planned);
/* Never fails: what is missing is blank, and a verdict that is not known is an error. */
CellResult *cell_result_from_json(const Json *json);
/* The caller owns it. It shares the result's JSON members. */
Json *cell_result_to_json(const CellResult *result);
CellResult *cell_result_copy(const CellResult *result);
void cell_result_free(CellResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CellResult, cell_result_free)

/* The message is made one short line without secrets; NULL becomes "". */
void cell_result_set_verdict(CellResult *result, Verdict verdict, Cause cause, const char *message);

const char *proof_status_name(ProofStatus status);
/* NULL if there is none of that name. */
const Proof *proofs_find(const Proofs *proofs, const char *name);
/* Adds or replaces one, and copies the texts. */
void proofs_set(Proofs *proofs, const char *name, ProofStatus status, const char *evidence);

/* Of ranks in ascending order; NULL if it is not among them. */
RankResult *ranks_find(const RankResults *ranks, int rank);

/* Whether the rank is among the culprits. */
bool cell_result_blames(const CellResult *result, int rank);
/* Whether it passed, and is red only for being slower than its baseline. */
bool cell_result_is_slowdown(const CellResult *result);
/* Whether some of its repeats failed, and some did not. */
bool cell_result_is_intermittent(const CellResult *result);

/* NULL for KILLED_BY_NOBODY. */
const char *killed_by_name(KilledBy killer);
