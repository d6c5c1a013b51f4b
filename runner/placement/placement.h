/* A value of the `placement` axis, and the errors of this library. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PLACEMENT_ERROR placement_error_quark()
GQuark placement_error_quark(void);

typedef enum {
    PLACEMENT_ERROR_INVALID,     /* the suite asks for something meaningless */
    PLACEMENT_ERROR_UNAVAILABLE, /* too few cores here: a skip */
    PLACEMENT_ERROR_SYSTEM,
} PlacementError;

typedef enum { MAP_BY_CORE, MAP_BY_SOCKET, MAP_BY_NUMA, MAP_BY_NODE } MapBy;
typedef enum { BIND_TO_CORE, BIND_TO_SOCKET, BIND_TO_NUMA, BIND_TO_NONE } BindTo;

/* The suite's words, indexed by the values above and ending with NULL. */
extern const char *const placement_map_by_names[];
extern const char *const placement_bind_to_names[];

/* All zero is the default: by core, one core each, bound to it. */
typedef struct {
    MapBy map_by;
    unsigned cores_per_rank; /* 0 means 1 */
    BindTo bind_to;
    bool span; /* over the sockets or NUMA nodes of all hosts, not one host after another */
    bool oversubscribe; /* ranks may outnumber the slots, and share the cores they are bound to */
} Placement;

/* NULL, for a cell with no placement, gives 1. */
unsigned placement_cores_per_rank(const Placement *placement);

/* Whether ranks are bound, and may not share their cores. False for NULL. */
bool placement_needs_own_cores(const Placement *placement);

/* Fails with PLACEMENT_ERROR_UNAVAILABLE if ranks need their own cores, and those are too few. */
bool placement_fits(const Placement *placement, unsigned ranks, unsigned cores, GError **error);

typedef struct {
    char *name;
    unsigned slots; /* 0 leaves the count to the launcher, as a hostfile can */
} PlacementHost;

/* Reads "a:8,b:8" or "a,b" into a new array of PlacementHost. NULL on failure. */
GPtrArray *placement_hosts_parse(const char *text, GError **error);

/* Where a rank ran, or would run. */
typedef struct {
    unsigned rank;
    char *host;
    char *cpus; /* as the kernel prints Cpus_allowed_list: "0-3,8" */
} RankBinding;

/* An array that owns its RankBindings. Adding copies the strings. */
GPtrArray *rank_bindings_new(void);
void rank_bindings_add(GPtrArray *bindings, unsigned rank, const char *host, const char *cpus);
