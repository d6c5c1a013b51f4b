/* A suite as read and checked. Everything in it belongs to its arena. Arrays are never NULL;
 * other optional parts are. */
#pragma once

#include "matrix/suite/case.h"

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
    const char *test; /* the name of a sub-result, or a glob */
    Pattern *output;
    bool intermittent;
} Known;

typedef struct RuleIndex RuleIndex;

/* Of many gates or known failures. Each is made when it is first needed. */
typedef struct {
    RuleIndex *gates, *known;
} RuleIndexes;

/* Any of these may be NULL. */
typedef struct {
    const Node *list; /* of texts */
    Template *file;
    Command *shell;
    const char *interface;
} HostSettings;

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
    GPtrArray *builds;   /* Build */
    GPtrArray *cases;    /* Case */
    GPtrArray *excludes; /* Expr */
    GPtrArray *gates;    /* Gate */
    GPtrArray *known;    /* Known */
    GPtrArray *agents;   /* CiAgent */
    RuleIndexes *indexes;
    FactSet *machine;     /* host.* and gpu.* */
    int declared_devices; /* -1: discover them */
    int device_slots;
    HostSettings hosts;
    MpiChecks mpi_checks;
} Suite;

typedef struct {
    const char *path;
    const char *site_path; /* optional */
    const char *data_dir;  /* holds cases/ for `builtin:` includes, and kernels/ */
    /* The value names for `axis: auto`, which the suite frees, or NULL if it has none. */
    char **(*discover)(const char *axis, void *context);
    void *context;
    /* rankgrid wrote the file, so a config may name a value that `auto` did not find. */
    bool is_resolved;
} SuiteSource;

/* A folder stands for this file in it. */
#define DEFAULT_SUITE "rankgrid.yaml"

/* The file that "builtin:NAME" stands for, or NULL for any other text. The caller frees it. */
char *suite_builtin_path(const char *data_dir, const char *text);
/* Refuses a "builtin:NAME" that there is no file for. */
bool suite_check_builtin(const char *data_dir, const char *text, Position position, GError **error);

Suite *suite_load(const SuiteSource *source, GError **error);
void suite_free(Suite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)

const Axis *suite_axis(const Suite *suite, const char *name);

/* Whether every case has `observe: off`. */
bool suite_observes_nothing(const Suite *suite);

/* A condition from the command line; `origin` stands for the file in errors. */
const Expr *suite_parse_condition(Suite *suite, const char *text, const char *origin,
                                  GError **error);

/* The value that `auto` gives an axis when it finds nothing, so that its cells are reported. */
#define VALUE_MISSING "missing"
/* A value of `mpi` that has a launcher is a stack, whatever its name. */
bool value_is_none(const Value *value);

/* The caller unrefs the result. */
GRegex *pattern_compile(const Pattern *pattern, const Scope *scope, GError **error);
