/* What the judge is given: all that was seen of one attempt, and what its case expects. Both only
 * borrow what they point to. */
#pragma once

#include "matrix/suite/case.h"
#include "results/rank_set.h"
#include "runner/evidence/report.h"

/* What kept the program from running, or from running to its end. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_INTERRUPTED, /* the run was ended, or the cluster cut the attempt short */
    OBSTACLE_GATE_SKIPS,
    OBSTACLE_GATE_FAILS,
    OBSTACLE_ABSENT, /* something that it needs is not here */
    OBSTACLE_BROKEN, /* or is here and does not work, or is required */
    OBSTACLE_BUILD_FAILED,
    OBSTACLE_LAUNCH_FAILED, /* or its set-up, or its tear-down */
    OBSTACLE_RUN_BY_HAND,
    OBSTACLE_DRY_RUN_SOUND,
    OBSTACLE_DRY_RUN_UNSOUND,
} Obstacle;

typedef enum {
    RANK_NEVER_CAME,   /* the launcher did not start it */
    RANK_CANNOT_START, /* its program is missing, or cannot be loaded */
    RANK_EXITED,
    RANK_SIGNALLED,
    RANK_ABORTED, /* it called MPI_Abort */
    RANK_KILLED,  /* by the launcher or by rankgrid, so its status says nothing */
} RankState;

typedef enum { WORDS_NONE, WORDS_OF_ITS_OWN, WORDS_OF_ERROR } RankWords;

/* How one process ended. */
typedef struct {
    RankState state;
    int code;  /* exit status, signal or MPI_Abort's code */
    double at; /* only the order matters */
    /* It left MPI without MPI_Finalize, which may bring the others down. Not known: false, with
     * `mpi_unseen` set. */
    bool left_job;
    bool mpi_unseen;
    const char *detail;        /* why it could not start; else its most telling last line, or "" */
    RankWords words;           /* what that line is worth */
    bool is_chatter;           /* it is not the program's at all */
    const char *earlier_error; /* a line long before that one, or NULL */
    const char *stop;          /* Fortran's "STOP text", or NULL */
    gint64 peak_bytes;
} RankEnd;

/* One line on something that is wrong, or NULL; and the rank that it is about, or -1. */
typedef struct {
    const char *text;
    int rank;
} Complaint;

/* What the output showed of one pattern. Here and below, the rank after the last stands for the
 * launcher and the spawned processes, whose output it passes on. */
typedef struct {
    const char *pattern;
    const char *line;  /* the first that matches, or NULL */
    int rank;          /* that printed it */
    const char *error; /* why the pattern could not be evaluated, or NULL */
    const GRegex *regex;
    Integers ranks; /* all that printed a match, in no order */
    /* If known failures name only some of the lines: one of those, and one of the others. */
    Complaint known, other;
} PatternMatch;
typedef LIST_OF(PatternMatch) PatternMatches;

typedef struct {
    Metric metric;       /* with this cell's reference and bounds */
    const char *text;    /* as it was printed; NULL if it was not */
    int rank;            /* that printed it, or -1 */
    const char *no_file; /* why the file that should hold it does not count, or NULL */
    const char *error;   /* as for a pattern */
} MetricReading;
typedef LIST_OF(MetricReading) MetricReadings;

/* What a rank's GPU was running in a second run. */
typedef struct {
    int rank;
    char *exception;     /* "illegal address"; NULL for a kernel that did not end */
    Backtrace backtrace; /* the last frame is the kernel; it may be empty with an exception */
} Kernel;
typedef LIST_OF(Kernel) Kernels;

typedef struct {
    /* With an obstacle, nothing else counts. */
    Obstacle obstacle;
    const char *obstacle_text;
    /* What went wrong around the program, such as a background load that died; or NULL. */
    const char *disturbance;
    const char *advice; /* a setting that may help if the cell has not passed; or NULL */

    /* The processes. */
    const char *program; /* the case's own first word */
    const RankEnd *ranks;
    int rank_count;
    const RankEnd *launcher;   /* NULL if rankgrid started the one process itself */
    const char *launcher_path; /* NULL if the cell is not over `mpi` */
    int surplus_ranks;         /* started beyond those asked for */
    const char *overdue;       /* NULL, or why it was ended: "timed out after 60 s", "deadlock" */

    const EvidenceReport *evidence; /* NULL under `observe: off` */
    Proofs proofs;

    /* The output. */
    PatternMatches wanted, forbidden, skipping; /* `output`, `no_output` and `skip_output` */
    PatternMatches known_output;     /* one for each known failure that concerns the cell */
    MetricReadings metrics;          /* the case's own, then all that the program reported */
    Complaint failed_result;         /* the first, or a protocol line that cannot be read */
    Complaint unusable_results;      /* why a framework's results cannot count as a pass */
    const char *overwritten_results; /* a result file that the ranks shared, or NULL */
    FileResults files;
    SubResults results;
    SubResults unfinished;      /* the test that each rank was in when its output ended */
    unsigned nameless_failures; /* those that are not among `results` */
    const char *only_skips;     /* if no sub-result passed and some skipped: a reason, or "" */
    const char *progress;       /* the last that it reported, or NULL */

    Kernels kernels; /* the one that faulted first, or else those that did not end */
} Observation;

typedef struct {
    ExitRules exits;
    Polarity polarity;
    /* False for a script that starts its own jobs, and so may let one die on purpose. */
    bool is_one_mpi_job;
    const GPtrArray *proofs; /* the names of those that must be made; may be NULL */
    SameAsList same_as;
    bool allows_findings;
    bool has_known_failures;
    bool is_imported;         /* its harness saw only the end of the process that it started */
    bool wants_failed_result; /* no other failure is the one that it must have */
    bool skip_excuses_crash;  /* of the rank that printed it */
} Expectations;

/* What the evidence has of a rank, or NULL. */
const RankResult *observed_rank(const Observation *seen, int rank);
/* Whose streams and status stand for a rank. Those that a program starts itself share its own. */
int observed_process(const Observation *seen, int rank);
const RankEnd *observed_end(const Observation *seen, int rank);
bool ranks_ended_alike(const Observation *seen, int one, int other);
