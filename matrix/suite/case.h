/* A suite's builds and cases. All of it belongs to the suite's arena. */
#pragma once

#include "matrix/expr/expr.h"
#include "matrix/suite/axis.h"
#include "matrix/suite/exits.h"

typedef struct Case Case;

/* A regular expression, which may hold ${names}. */
typedef struct {
    Template *template;
    GRegex *constant; /* compiled once, when it holds none */
    int groups;
} Pattern;

typedef enum {
    LINK_NEEDS,   /* they run first, and must pass */
    LINK_SAME_AS, /* it runs first, and gives a metric or a file its reference */
    LINK_AFTER,   /* they run first, if they run at all */
    LINK_FINALLY, /* they run afterwards, whatever happened */
} LinkKind;

/* From a cell to those of `target` that agree with it on the axes that both have. */
typedef struct {
    LinkKind kind;
    const Node *name; /* of the target, where the link is written */
    const Case *target;
    bool leads_to_part; /* it was not written, but follows from the link to what that is part of */
    const Value **pinned; /* by axis index: the values that stand in for the cell's own, or NULL */
    const char *pins;     /* the same as text: "ranks=1" */
} CaseLink;

typedef struct {
    const char *name;
    Pattern *match; /* NULL: the program reports it through the protocol */
    Template *file;
    const char *unit;
    const char *better;
    /* NAN where not given. */
    double reference, tolerance, abs_tolerance, min, max;
    GPtrArray *bound_rules; /* what makes those depend on the cell; see bounds.h */
    const CaseLink *same_as;
    Pattern *rows, *after; /* of a curve, in place of `match`; `after` may be NULL */
} Metric;

/* One entry of `expect.files`. */
typedef struct {
    Template *file;     /* NULL for a stream */
    const char *stream; /* "stdout" or "stderr" */
    GPtrArray *matches; /* Template: the alternatives; empty with `same_as` */
    const CaseLink *same_as;
    double tolerance, abs_tolerance; /* NAN where not given */
    GPtrArray *ignore;               /* Pattern */
} ExpectedFile;

typedef struct {
    const char *name;
    const char *encoded_name;
    Position position;
    bool *over;      /* by axis index */
    bool predefined; /* `kernels`: built over those of its axes that a case has */
    bool incremental;
    GPtrArray *inputs; /* Template */
    GPtrArray *steps;  /* Command */
    GPtrArray *needs;  /* Build */
    GPtrArray *env;    /* Variable */
    double timeout;
} Build;

typedef struct {
    int per_rank;
    guint64 memory_bytes;
    const Node *features;
    bool shows_all; /* visible: all */
} CaseGpus;

typedef struct {
    Template *from;
    Template *to; /* NULL: under its own name */
} CaseFile;

typedef struct {
    const char *format;
    Template *file; /* NULL: the standard output of each rank */
} ResultSource;

typedef struct {
    const char *tool; /* one of HARNESS_NAMES; NULL for a case with a command */
    Template *path;
    bool ranks_from_axis;
} Discover;

/* What a case or a release policy may demand. */
#define PROOF_NAMES "world", "library", "transport", "device", "binding", "nodes"

typedef enum { MUST_PASS, MUST_FAIL, MUST_FAIL_OR_CRASH } Polarity;

/* Whose ways an imported test keeps. */
typedef enum {
    HARNESS_NONE,
    HARNESS_CTEST,
    HARNESS_MESON,
    HARNESS_AUTOMAKE,
    HARNESS_PYTEST,
    HARNESS_GTEST,
} Harness;
#define HARNESS_NAMES "ctest", "meson", "automake", "pytest", "gtest" /* in that order */

struct Case {
    const char *key;  /* under `cases` */
    const char *name; /* the same, unless it is one of several definitions of a name */
    const char *encoded_name;
    Position position;
    bool *over;   /* by axis index: the axes that its cells have */
    bool *varied; /* those that `over` lists; a config settles the others */
    Fact tags;
    Expr *where;
    const Build *build;
    Command *command; /* NULL with `discover` */
    Discover discover;
    const char *part_of;  /* a name to which it answers too: of the case that discovered it */
    const char *disabled; /* the reason */
    GPtrArray *files;     /* CaseFile */
    Template *input;      /* the file of `stdin` */
    const char *limits;   /* as in LIMITS_VARIABLE (helpers/supervisor/start_settings.h) */
    GPtrArray *collect;   /* Template */
    GPtrArray *setup;     /* Command */
    GPtrArray *teardown;  /* Command */
    GPtrArray *links;     /* CaseLink */
    bool is_linked_to;
    const Node *locks;
    Template *cwd;
    GPtrArray *env; /* Variable */
    Harness harness;
    bool launches_itself;
    bool observe, gpu_dumps;
    MpiChecks mpi_checks; /* its own, without the suite's */
    bool alone;
    int cores; /* for each rank, unless `threads` or the placement asks for more */
    CaseGpus gpus;
    double timeout;
    double stall; /* 0: none */
    ExitRules exits;
    Polarity polarity;
    bool allows_findings;
    bool allows_unused_device;
    GPtrArray *results;        /* ResultSource */
    GPtrArray *skip_output;    /* Pattern */
    GPtrArray *output;         /* Pattern */
    GPtrArray *no_output;      /* Pattern */
    GPtrArray *proofs;         /* names of the proofs that must be made */
    GPtrArray *metrics;        /* Metric */
    GPtrArray *expected_files; /* ExpectedFile */
};

/* The suite's key for it. */
const char *link_key(LinkKind kind);

/* Whether `test` is in the `finally` of `other`. */
bool links_cleans_up(const Case *test, const Case *other);
