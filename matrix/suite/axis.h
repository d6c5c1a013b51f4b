/* A suite's axes and their values. All of it belongs to the suite's arena. */
#pragma once

#include "matrix/expr/facts.h"
#include "matrix/expr/template.h"
#include "matrix/suite/mpi_checks.h"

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
    Command *compiler, *cxx_compiler, *fortran_compiler;
    const Node *kind;
    Command *ranks_args;
    const char *rank_variable;
    GHashTable *transports; /* name to Tuning */
} MpiSettings;

typedef struct {
    const Node *map_by;
    const Node *bind_to;
    int cores_per_rank;
    bool span, oversubscribe;
    Template *topology;
    const Node *hosts;
} PlacementSettings;

typedef enum { ENTRANCE_MODULES, ENTRANCE_SPACK, ENTRANCE_CONDA, ENTRANCE_SOURCE } EntranceKind;

/* One key of a value that names an environment to enter. */
typedef struct {
    EntranceKind kind;
    Command *words;  /* modules, specs, packages, or a script and its arguments; may be NULL */
    Command *places; /* module folders, Spack's environment, channels, or a prefix; may be NULL */
} EnvironmentSource;

typedef struct Value {
    const Axis *axis;
    const char *name;
    const char *encoded_name; /* as it stands in a cell's id */
    Position position;
    FactSet *facts;
    GPtrArray *probes;           /* Probe */
    GPtrArray *sources;          /* Entrance, in the order written */
    const struct Image *image;   /* these three: see image.h */
    const struct Value *outside; /* with an image: the same value on the host */
    GPtrArray *variants;         /* Value; may be NULL */
    Tuning tuning;
    Command *wrapper;
    Command *background;
    MpiChecks mpi_checks;
    bool optional;        /* it is absent where one of its programs is */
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
