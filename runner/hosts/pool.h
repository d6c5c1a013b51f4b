/* The hosts that a run's cells are spread over, and each cell's share of them. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name;     /* as the launcher or the scheduler knows it */
    unsigned slots; /* cores to fill; 0 until the host has said how many it has */
    char *fault;    /* why it is no longer given out, or NULL */
    unsigned slots_taken;
    unsigned devices_taken;
    struct HostAgent *agent; /* rankgrid's process on it */
    char *user;              /* to log in as, or NULL */
    unsigned port;           /* for ssh, or 0 */
} Host;

typedef struct HostPool {
    GPtrArray *hosts; /* Host */
    unsigned jobs;    /* the most slots to fill in all; 0 for no limit */
    unsigned jobs_taken;
    unsigned shares_given;
} HostPool;

typedef struct HostRequest {
    unsigned ranks;
    unsigned cores_per_rank;
    unsigned nodes;          /* exactly this many; 0 for as few as will do */
    unsigned ranks_per_node; /* 0: as evenly as the ranks divide, or as the hosts have room */
    bool whole_hosts;        /* no other cell may run on them */
    bool cyclic;             /* ranks go round the hosts, instead of filling one after another */
    bool never_crowded;      /* no host may get more ranks than it has slots for */
    const Host *only;        /* the one host that will do; may be NULL */
    /* For a cell that needs devices: whether that many of its ranks could ever have theirs on a
     * host. If so, it sets how many uses of devices they would take, and how many the host has. */
    bool (*devices)(const struct HostRequest *request, const Host *host, unsigned ranks,
                    unsigned *wanted, unsigned *all);
    const void *run, *cell; /* for that function */
} HostRequest;

typedef struct {
    Host *host;
    unsigned ranks;
    unsigned slots, devices; /* what that takes of the host */
} HostPart;

typedef struct {
    GArray *parts; /* HostPart, in the pool's order */
    unsigned ranks;
    unsigned cores_per_rank;
    bool cyclic;
    bool whole_hosts;
    unsigned number;     /* from 1, and never the same twice */
    bool oversubscribed; /* on some host it has fewer slots than it asked for */
} HostShare;

HostPool *host_pool_new(void);
void host_pool_free(HostPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostPool, host_pool_free)

void host_pool_add(HostPool *pool, const char *name, unsigned slots);
unsigned host_pool_slots(const HostPool *pool);

/* How many hosts a request takes where each has that many slots and there is no lack of them. */
unsigned host_request_nodes(const HostRequest *request, unsigned slots);

/* Whether the request can be met once no other cell runs. More ranks than slots is allowed. */
bool host_pool_can_hold(const HostPool *pool, const HostRequest *request);
bool host_pool_has_room(const HostPool *pool, const HostRequest *request);

/* NULL if the request must wait. Giving a share back frees it. */
HostShare *host_pool_take(HostPool *pool, const HostRequest *request);
void host_pool_give_back(HostPool *pool, HostShare *share);

HostPart *host_share_part(const HostShare *share, guint index);
/* The index of the part that has a rank. `local_rank` may be NULL. */
guint host_share_locate(const HostShare *share, unsigned rank, unsigned *local_rank);
bool host_shares_meet(const HostShare *one, const HostShare *other);
/* "a:2,b:2". The caller frees it. */
char *host_share_list(const HostShare *share);
/* The host of each rank, a line each. */
bool host_share_write(const HostShare *share, const char *path, GError **error);
