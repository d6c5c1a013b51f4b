/* The hosts of a run that has some: from the suite, or from a scheduler's allocation. */
#pragma once

#include "runner/hosts/backend.h"
#include "runner/hosts/relay.h"
#include "runner/process/subprocess.h"

typedef struct Hosts {
    HostPool *pool;
    const RemoteBackend *backend;
    const Host *home; /* the one that rankgrid runs on, or NULL */
    Relay *relay;
    Topology *topology;   /* that all have; NULL if they differ, or the suite places no ranks */
    GPtrArray *inventory; /* these two for inventory.c */
    bool leases_apart;
} Hosts;

/* Starts a host agent on each host, checks what each must have, and sets `context->hosts`, unless
 * there are no hosts. A mistake in the suite is a MATRIX_ERROR_INVALID. */
bool hosts_join(RunContext *context, GError **error);
/* Takes in what the ranks have printed and is still on its way. It waits two seconds at most. */
void hosts_drain(const RunContext *context);
/* Waits until each host has cleaned up. Call it before the session is freed, even after a failure.
 * Takes NULL. */
void hosts_leave(RunContext *context);

/* Fails unless each host sees what this one writes in the folder. `what` names it in the error. */
bool hosts_check_shared(const RunContext *context, const char *dir, const char *what,
                        GError **error);

/* Whether more than one host sees what this one writes in the folder. */
bool hosts_share_folder(const RunContext *context, const char *dir);

/* "16 slots of 2 hosts"; without hosts, that many cores. The caller frees it. */
char *hosts_describe(const RunContext *context, unsigned cores);

/* subprocess_start, on a host. */
Subprocess *hosts_subprocess(const RunContext *context, const Host *host,
                             const SubprocessSpec *spec, SubprocessDone done, void *data);

/* What a host calls itself. */
const char *host_own_name(const Host *host);
