/* What one rankgrid command has of this machine: its own files, a scratch folder, its cores, and
 * the means to start processes. */
#pragma once

#include "base/arena.h"
#include "runner/placement/topology.h"
#include "runner/process/process.h"

typedef struct Containers Containers;

typedef struct {
    Arena *arena;   /* for what lasts as long as the session */
    char *data_dir; /* holds cases/ and kernels/ */
    char *cache_dir;
    char *scratch;    /* short, since socket paths are made in it */
    char *supervisor; /* these six are helper programs */
    char *observer;
    char *unwinder;
    char *device_probe;
    char *enter;
    char *image_probe;
    char **environment; /* as inherited */
    Supervisors *supervisors;
    Containers *containers; /* NULL until a suite is probed */
    Topology *topology;
    GHashTable *build_locks; /* by folder, of the incremental builds that it uses */
    /* While a suite is loaded twice, each probe's Subprocess by its command; otherwise NULL. */
    GHashTable *finished_probes;
    unsigned scratch_count;
    int scratch_lock; /* shows later commands that the scratch folder is in use */
} Session;

Session *session_new(GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* The caller frees the results. */
/* A new, empty folder that only this user can enter. */
char *session_new_scratch(Session *session, GError **error);
/* A path for one, that has not been used yet. */
char *session_name_scratch(Session *session);
/* The cache's subfolder of this name, made if need be. */
char *session_cache(const Session *session, const char *name);
