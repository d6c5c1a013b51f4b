/* The ways to reach other hosts: a remote shell (shell.c), and a scheduler's steps (steps.c). */
#pragma once

#include "runner/hosts/pool.h"
#include "runner/schedulers/scheduler.h"
#include "runner/stacks/stacks.h"

/* A cell, and its share of the hosts. */
typedef struct {
    const RunContext *context;
    const Cell *cell;
    const char *id;
    const HostShare *share;
} RemoteLaunch;

typedef struct RemoteBackend {
    /* Appends the words that run `argv` on a host for the whole run, beside the cells and in sight
     * of all the host's devices, with its standard input and output passed on. */
    bool (*start_agent)(const RunContext *context, const Host *host, char *const *argv,
                        GPtrArray *words, GError **error);
    /* Appends the words that, put before a program, run it once on the one host of the cell's
     * share, in the caller's environment. For a cell that has no launcher. */
    void (*run_on_host)(const RemoteLaunch *remote, GPtrArray *words);
    /* Why a stack cannot be launched this way, or NULL. May be NULL. */
    const char *(*lack)(const Stack *mpi);
    /* Appends the words that start the cell's ranks where host_share_locate has them, and the
     * NAME=VALUE texts that go with those. The suite's own `launcher_args` follow. */
    bool (*launch)(const RemoteLaunch *remote, const char *scratch, GPtrArray *words,
                   GPtrArray *settings, GError **error);
    /* Set for steps, whose words are not those of the stack's launcher. They must then include the
     * binding and the number of ranks. */
    const Scheduler *scheduler;
    const GArray *job_nodes; /* JobNode; for steps */
} RemoteBackend;

extern const RemoteBackend backend_shell;

/* The way whose `launch` serves a cell that has a launcher: among steps, that may be another. */
const RemoteBackend *backend_for(const RemoteBackend *backend, const RunContext *context,
                                 const Cell *cell, const HostShare *share);

/* Both add the hosts that their way offers here, and set `backend` if there are any. */
bool shell_find_hosts(const RunContext *context, HostPool *pool, const RemoteBackend **backend,
                      GError **error);
bool steps_find_hosts(const RunContext *context, HostPool *pool, const RemoteBackend **backend,
                      GError **error);
