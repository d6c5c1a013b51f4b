/* A suite as read and checked. Everything in it belongs to its arena. Arrays are never NULL;
 * other optional parts are. */
#pragma once

#include "matrix/expr.h"
#include "matrix/facts.h"
#include "matrix/template.h"

typedef struct Axis Axis;

typedef struct {
    const char *name;
    Template *value;
} Variable;

typedef struct {
    const char *fact; /* whole, as in "solver.version" */
    Command *command;
} Probe;

/* What an axis value, or a transport that a launcher describes, adds to a launch. */
typedef struct {
    GPtrArray *env; /* Variable */
    Command *launcher_args;
} Tuning;

typedef struct {
    Command *launcher;
    Command *compiler;
    const Node *kind;
    Command *ranks_args;
    const char *rank_variable;
    GHashTable *transports; /* name to Tuning */
} MpiSettings;

typedef struct {
    const Node *map_by;
    const Node *bind_to;
    int cores_per_rank;
    Template *topology;
    const Node *hosts;
} PlacementSettings;

typedef struct Value {
    const Axis *axis;
    const char *name;
    const char *encoded_name; /* as it stands in a cell's id */
    Position position;
    FactSet *facts;
    GPtrArray *probes; /* Probe */
    Tuning tuning;
    Command *wrapper;
    Command *background;
    bool only_in_configs; /* a config names it, but `auto` did not find it */

    long count;                  /* of `ranks` and `threads` */
    MpiSettings mpi;             /* of `mpi` */
    Template *icd;               /* of `opencl` */
    Command *nvcc;               /* of `cuda` */
    PlacementSettings placement; /* of `placement` */
    const struct Value **chosen; /* of `config`: by axis index, NULL where it leaves one out */
} Value;

struct Axis {
    const char *name;
    const char *encoded_name;
    guint index;
    Position position;
    bool discovered;
    GPtrArray *values;   /* Value */
    GHashTable *by_name; /* name to Value */
};

/* A regular expression, which may hold ${names}. */
typedef struct {
    Template *template;
    GRegex *constant; /* compiled once, when it holds none */
} Pattern;

typedef struct {
    const char *name;
    Pattern *match; /* NULL: the program reports it through the protocol */
    Template *file;
    const char *unit;
    const char *better;
    /* NAN where not given. */
    double reference, tolerance, abs_tolerance, min, max;
} Metric;

typedef struct {
    const char *name;
    const char *encoded_name;
    Position position;
    bool *over;        /* by axis index */
    bool predefined;   /* `kernels`: built over those of its axes that a case has */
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
} CaseGpus;

typedef struct {
    const char *name;
    const char *encoded_name;
    Position position;
    bool *over;   /* by axis index: the axes that its cells have */
    bool *varied; /* those that `over` lists; a config settles the others */
    Fact tags;
    Expr *where;
    const Build *build;
    Command *command;
    Template *cwd;
    GPtrArray *env; /* Variable */
    bool launches_itself;
    bool observe;
    bool alone;
    int cores; /* for each rank, unless `threads` or the placement asks for more */
    CaseGpus gpus;
    double timeout;
    double stall; /* 0: none */
    int expected_exit;
    GPtrArray *output;    /* Pattern */
    GPtrArray *no_output; /* Pattern */
    GPtrArray *proofs;    /* names of the proofs that must be made */
    GPtrArray *metrics;   /* Metric */
} Case;

typedef struct {
    const char *name;
    const char *reason;
    const char *ticket;
} Citation;

typedef struct {
    Citation citation;
    Expr *when;
    Expr *require;
    bool fails;
} Gate;

typedef struct {
    Citation citation;
    Expr *when;
    const char *cause;
    const char *frame;
    Pattern *output;
    bool intermittent;
} Known;

typedef struct {
    Arena *arena;
    const char *name;
    const char *dir;       /* absolute */
    const Node *resolved;  /* includes, the site file, anchors and `auto` worked in */
    GHashTable *names;     /* those that conditions may use */
    GPtrArray *axes;       /* Axis; the last is `config`, if there are configs */
    GPtrArray *axes_by_id; /* the same, sorted by name */
    GHashTable *axis_by_name;
    GHashTable *spellings; /* axis name to the set of values that any of the files gave it */
    const Axis *configs;
    GPtrArray *builds;    /* Build */
    GPtrArray *cases;     /* Case */
    GPtrArray *excludes;  /* Expr */
    GPtrArray *gates;     /* Gate */
    GPtrArray *known;     /* Known */
    FactSet *machine;     /* host.* and gpu.* */
    int declared_devices; /* -1: discover them */
    int device_slots;
} Suite;

typedef struct {
    const char *path;
    const char *site_path; /* optional */
    const char *data_dir;  /* holds cases/ for `builtin:` includes, and kernels/ */
    /* The value names for `axis: auto`, which the suite frees, or NULL if it has none. */
    char **(*discover)(const char *axis, void *context);
    void *context;
} SuiteSource;

/* The file that "builtin:NAME" stands for, or NULL for any other text. The caller frees it. */
char *suite_builtin_path(const char *data_dir, const char *text);

Suite *suite_load(const SuiteSource *source, GError **error);
void suite_free(Suite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)

const Axis *suite_axis(const Suite *suite, const char *name);

/* A condition from the command line; `origin` stands for the file in errors. */
const Expr *suite_parse_condition(Suite *suite, const char *text, const char *origin,
                                  GError **error);

/* The value that `auto` gives an axis when it finds nothing, so that its cells are reported. */
#define VALUE_MISSING "missing"
bool value_is_none(const Value *value);

/* The caller unrefs the result. */
GRegex *pattern_compile(const Pattern *pattern, const Scope *scope, GError **error);
