/* All that differs between families of MPI. Pure. A new one is a file and a row in family.c. */
#pragma once

#include "matrix/suite/cell.h"
#include "runner/placement/check.h"

#include <glib.h>
#include <stdbool.h>

/* What probing found out about one stack. No text is NULL. */
typedef struct {
    const char *name;      /* mpi.name */
    const char *version;   /* mpi.version */
    const char *identity;  /* what the launcher and the library say of themselves */
    const char *inventory; /* what the inventory program printed */
    bool has_rdma;         /* the machine has an RDMA device */
    bool untuned;          /* the user wants only what a launch cannot do without */
    bool in_allocation;    /* of a scheduler's, over which a launcher would spread unasked */
} StackSurvey;

typedef struct {
    bool as_root;
    bool oversubscribed;
    bool keeps_to_slots; /* the launcher is to refuse what does not fit */
} LaunchConditions;

/* How a launcher is to reach other hosts. */
typedef struct {
    const char *hosts;     /* "a:2,b:2" */
    const char *host_file; /* has the host of each rank, a line each */
    const char *shell;     /* to run in place of ssh */
    const char *interface; /* may be NULL */
} Route;

typedef struct {
    GPtrArray *arguments; /* strings to put after the launcher's name */
    GPtrArray *settings;  /* NAME=VALUE strings for the launcher's environment; NAME unsets */
    char *hostfile;       /* of a dry run: the text of the file for --hostfile; may be NULL */
} PlacementWords;

typedef struct {
    const char *sign; /* in what MPI_Get_library_version gives */
    const char *name; /* mpi.name */
    /* The plugins with which a scheduler may start it, likeliest first; NULL for the usual ones. */
    const char *const *step_plugins;
    /* Optional, for a library that binds ranks unasked: the settings that stop it. */
    const char *const *unpinned;
} FamilyLibrary;

/* Lists end with NULL, and `settings` are NAME=VALUE texts. A family in mpi_families has every
 * member that is not said to be optional; the generic one has only `kind` and `transport`. */
typedef struct {
    const char *kind; /* also the mpi.name of the library that the others derive from */
    const char *title;
    const char *derived_from; /* optional: a kind by which a suite may call it too */

    /* Recognising it. The mpi.name that the output of `LAUNCHER --version` shows, or NULL. */
    const char *(*recognise)(const char *version_output);
    const char *const *launcher_signs; /* in the file name of its launcher */
    const FamilyLibrary *libraries;    /* the first that fits counts */
    const char *version_opening;       /* of MPI_Get_library_version's text, up to the version */
    /* Optional: a program beside the launcher, and its arguments, that lists what was built in. */
    const char *const *inventory_command;
    /* Optional: another that prints what MPI_Get_library_version gives, for want of a compiler. */
    const char *const *description_command;

    /* Launching. */
    const char *rank_variable;
    void (*prepare)(const StackSurvey *stack, const LaunchConditions *conditions,
                    GPtrArray *arguments, GPtrArray *settings);
    /* Adds the settings that force a transport on one host, or returns why the stack lacks it. */
    const char *(*transport)(const StackSurvey *stack, const char *name, GPtrArray *settings);
    /* Optional. Why those settings make even a correct program fail with "CALL failed with ERROR",
     * or NULL. */
    const char *(*transport_limit)(const StackSurvey *stack, const char *name, const char *failure);
    /* Amends those settings for ranks on several hosts. `interface` may be NULL. */
    void (*between_hosts)(const char *interface, GPtrArray *settings);
    /* Optional. Amends them last, for ranks that may give MPI buffers on a GPU. With
     * `peers_hidden`, some do not see each other's GPUs. */
    void (*keep_device_buffers)(bool peers_hidden, GPtrArray *settings);
    void (*route)(const StackSurvey *stack, const Route *route, GPtrArray *arguments,
                  GPtrArray *settings);
    /* The settings for ranks that cannot read each other's memory, as in a container each. */
    const char *const *isolated_settings;

    /* Placing ranks. */
    void (*leave_unbound)(const StackSurvey *stack, PlacementWords *words);
    /* Mapping and binding; the placement is never NULL. */
    void (*place)(const StackSurvey *stack, PlacementWords *words, const Placement *placement,
                  bool dry_run);
    /* Optional. Makes a real launch map onto the machine in this XML file. */
    void (*confine)(const StackSurvey *stack, PlacementWords *words, const char *topology_file);
    /* Optional, with the next two. The rest of a dry run's command. The topology is set already. */
    void (*dry_run)(const StackSurvey *stack, PlacementWords *words, const GPtrArray *hosts,
                    unsigned ranks);
    /* Adds a RankBinding for each rank in a dry run's output. */
    void (*read_dry_run)(const PlacementContext *context, const char *output, GPtrArray *bindings);
    /* A pattern whose first group is the launcher's reason for not mapping the job. */
    const char *refusal;

    /* Variables, by how NAME=VALUE begins: those that steer a run, those that rankgrid may set, and
     * those that steer a build. */
    const char *const *run_variables, *const *own_variables, *const *build_variables;
    const char *compiler_prefix; /* PREFIX_CC chooses the compiler behind mpicc */
} MpiFamily;

extern const MpiFamily family_openmpi, family_mpich, family_intelmpi;
/* For any other launcher that takes `-n N`. */
extern const MpiFamily family_generic;
/* Without the generic one, ending with NULL. */
extern const MpiFamily *const mpi_families[];

/* The transports with a built-in meaning, ending with NULL. `default` forces nothing. */
extern const char *const mpi_transports[];

/* Ends with NULL. The caller frees the list, not the names. */
const char **mpi_family_kinds(void);
/* NULL if there is none. */
const MpiFamily *mpi_family_by_kind(const char *kind);
/* "Open MPI, MPICH or Intel MPI". The caller frees it. */
char *mpi_family_titles(const char *last_separator);

/* The generic family, and "unknown", if no other recognises the launcher. */
const MpiFamily *mpi_family_recognise(const char *version_output, const char **mpi_name);
/* Both are NULL if there is none: by an mpi.name, and by a launcher's file name. */
const MpiFamily *mpi_family_of_library(const char *mpi_name);
const MpiFamily *mpi_family_of_launcher(const char *file_name);

/* The mpi.name in what MPI_Get_library_version gives, or NULL. */
const char *mpi_library_name(const char *library_version);
/* NULL if there is none. */
const FamilyLibrary *mpi_library_named(const char *mpi_name);
/* The plugins with which a scheduler may start it, likeliest first, up to NULL. */
const char *const *mpi_library_step_plugins(const char *mpi_name);

#define OFI_OVER_TCP "FI_PROVIDER=tcp"
#define UCX_OVER_TCP "UCX_TLS=tcp,self"
#define UCX_OVER_SHARED_MEMORY "UCX_TLS=sm,self"
/* Naming the interface would keep these libraries off a fabric, so it is done only where TCP is
 * what is asked. `interface` may be NULL. */
void settings_name_tcp_interface(const char *interface, GPtrArray *settings);
/* Gives either of UCX's settings back the transports without which UCX takes a GPU's memory for the
 * host's. */
void settings_keep_ucx_device_buffers(GPtrArray *settings);

bool settings_have(GPtrArray *settings, const char *setting);
/* Returns whether `old` was there. */
bool settings_replace(GPtrArray *settings, const char *old, const char *new);

/* False also when the version is not known. */
bool survey_is_older_than(const StackSurvey *stack, const char *version);

/* What the cell's stack says of its transport under `transports`, or NULL. */
const Tuning *cell_described_transport(const Cell *cell);
