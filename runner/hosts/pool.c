#include "runner/hosts/pool.h"

typedef enum {
    AS_IT_IS,
    IF_IDLE,
    AT_FIRST, /* idle, and with the hosts that were lost since */
} View;

/* A share in the making. */
typedef struct {
    const HostRequest *request;
    View view;
    bool overfill; /* a host may take more ranks than it has slots for, if it takes nothing else */
} Fit;

static void host_free(void *data)
{
    Host *host = data;
    g_free(host->name);
    g_free(host->fault);
    g_free(host->user);
    g_free(host);
}

HostPool *host_pool_new(void)
{
    HostPool *pool = g_new0(HostPool, 1);
    pool->hosts = g_ptr_array_new_with_free_func(host_free);
    return pool;
}

void host_pool_free(HostPool *pool)
{
    g_ptr_array_unref(pool->hosts);
    g_free(pool);
}

void host_pool_add(HostPool *pool, const char *name, unsigned slots)
{
    Host *host = g_new0(Host, 1);
    *host = (Host){ g_strdup(name), slots };
    g_ptr_array_add(pool->hosts, host);
}

unsigned host_pool_slots(const HostPool *pool)
{
    unsigned slots = 0;
    for (guint i = 0; i < pool->hosts->len; i++)
        slots += ((const Host *)pool->hosts->pdata[i])->slots;
    return slots;
}

static unsigned divide_up(unsigned whole, unsigned part)
{
    return (whole + part - 1) / part;
}

/* 0 where the request leaves it open. */
static unsigned stated_nodes(const HostRequest *request)
{
    if (request->nodes || !request->ranks_per_node)
        return request->nodes;
    return divide_up(request->ranks, request->ranks_per_node);
}

unsigned host_request_nodes(const HostRequest *request, unsigned slots)
{
    unsigned stated = stated_nodes(request);
    return stated ? stated : divide_up(request->ranks, MAX(1, slots / request->cores_per_rank));
}

static unsigned free_slots(const Fit *fit, const Host *host)
{
    if ((host->fault && fit->view != AT_FIRST) ||
        (fit->request->only && fit->request->only != host))
        return 0;
    if (fit->view != AS_IT_IS || host->slots_taken == 0)
        return host->slots;
    return fit->request->whole_hosts ? 0 : host->slots - host->slots_taken;
}

static bool fit_part(const Fit *fit, Host *host, unsigned ranks, HostPart *part)
{
    const HostRequest *request = fit->request;
    guint64 asked = (guint64)ranks * request->cores_per_rank;
    bool whole = request->whole_hosts || asked > host->slots;
    *part = (HostPart){ host, ranks, whole ? host->slots : (unsigned)asked };
    if ((asked > host->slots && !fit->overfill) || part->slots == 0 ||
        part->slots > free_slots(fit, host))
        return false;
    unsigned all = 0;
    if (request->devices && !request->devices(request, host, ranks, &part->devices, &all))
        return false;
    return part->devices == 0 || fit->view != AS_IT_IS ||
           host->devices_taken + part->devices <= all;
}

/* Each of `nodes` hosts gets its stated or its even number of ranks. */
static bool fit_evenly(const HostPool *pool, const Fit *fit, unsigned nodes, GArray *parts)
{
    const HostRequest *request = fit->request;
    unsigned left = request->ranks;
    g_array_set_size(parts, 0);
    for (guint i = 0; i < pool->hosts->len && parts->len < nodes && left > 0; i++) {
        unsigned ranks = request->ranks_per_node ? MIN(request->ranks_per_node, left)
                                                 : divide_up(left, nodes - parts->len);
        HostPart part;
        if (!fit_part(fit, pool->hosts->pdata[i], ranks, &part))
            continue;
        g_array_append_val(parts, part);
        left -= ranks;
    }
    return parts->len == nodes && left == 0;
}

/* For hosts of unequal size: each gets as many ranks as it has room for. */
static bool fit_greedily(const HostPool *pool, const Fit *fit, GArray *parts)
{
    unsigned left = fit->request->ranks;
    g_array_set_size(parts, 0);
    for (guint i = 0; i < pool->hosts->len && left > 0; i++) {
        Host *host = pool->hosts->pdata[i];
        unsigned ranks = MIN(left, host->slots / fit->request->cores_per_rank);
        HostPart part;
        while (ranks > 0 && !fit_part(&(Fit){ fit->request, AT_FIRST }, host, ranks, &part))
            ranks--;
        if (ranks == 0 || !fit_part(fit, host, ranks, &part))
            continue;
        g_array_append_val(parts, part);
        left -= ranks;
    }
    return left == 0;
}

static unsigned most_slots(const HostPool *pool)
{
    unsigned most = 0;
    for (guint i = 0; i < pool->hosts->len; i++)
        most = MAX(most, ((const Host *)pool->hosts->pdata[i])->slots);
    return most;
}

/* The shape is settled on the pool as it was at first, so that a cell's number of hosts and its
 * crowding do not depend on what else has happened. */
static bool fit(const HostPool *pool, const HostRequest *request, View view, GArray *parts)
{
    const Fit idle = { request, AT_FIRST },
              crowded = { request, AT_FIRST, !request->never_crowded };
    unsigned stated = stated_nodes(request), most = MIN(pool->hosts->len, request->ranks);
    unsigned fewest = host_request_nodes(request, most_slots(pool));
    for (unsigned nodes = fewest; nodes <= (stated ? stated : most); nodes++)
        if (fit_evenly(pool, &idle, nodes, parts))
            return fit_evenly(pool, &(Fit){ request, view }, nodes, parts);
    if (!stated && !request->cyclic && fit_greedily(pool, &idle, parts))
        return fit_greedily(pool, &(Fit){ request, view }, parts);
    for (unsigned nodes = stated ? stated : most; nodes >= MAX(stated, 1); nodes--)
        if (fit_evenly(pool, &crowded, nodes, parts))
            return fit_evenly(pool, &(Fit){ request, view, true }, nodes, parts);
    return false;
}

static GArray *parts_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(HostPart));
}

static unsigned slots_of(const GArray *parts)
{
    unsigned slots = 0;
    for (guint i = 0; i < parts->len; i++)
        slots += g_array_index(parts, HostPart, i).slots;
    return slots;
}

static bool fits_now(const HostPool *pool, const HostRequest *request, GArray *parts)
{
    return fit(pool, request, AS_IT_IS, parts) &&
           (!pool->jobs || !pool->jobs_taken || pool->jobs_taken + slots_of(parts) <= pool->jobs);
}

bool host_pool_can_hold(const HostPool *pool, const HostRequest *request)
{
    g_autoptr(GArray) parts = parts_new();
    return fit(pool, request, IF_IDLE, parts);
}

bool host_pool_has_room(const HostPool *pool, const HostRequest *request)
{
    g_autoptr(GArray) parts = parts_new();
    return fits_now(pool, request, parts);
}

HostShare *host_pool_take(HostPool *pool, const HostRequest *request)
{
    g_autoptr(GArray) parts = parts_new();
    if (!fits_now(pool, request, parts))
        return NULL;
    pool->jobs_taken += slots_of(parts);
    HostShare *share = g_new(HostShare, 1);
    *share = (HostShare){ g_steal_pointer(&parts), request->ranks,       request->cores_per_rank,
                          request->cyclic,         request->whole_hosts, ++pool->shares_given };
    for (guint i = 0; i < share->parts->len; i++) {
        const HostPart *part = host_share_part(share, i);
        part->host->slots_taken += part->slots;
        part->host->devices_taken += part->devices;
        share->oversubscribed |= (guint64)part->ranks * request->cores_per_rank > part->slots;
    }
    return share;
}

void host_pool_give_back(HostPool *pool, HostShare *share)
{
    for (guint i = 0; i < share->parts->len; i++) {
        const HostPart *part = host_share_part(share, i);
        part->host->slots_taken -= part->slots;
        part->host->devices_taken -= part->devices;
    }
    pool->jobs_taken -= slots_of(share->parts);
    g_array_unref(share->parts);
    g_free(share);
}

HostPart *host_share_part(const HostShare *share, guint index)
{
    return &g_array_index(share->parts, HostPart, index);
}

/* No part has more ranks than the one before it, so the full ones drop out from the end. */
static guint locate_cyclic(const HostShare *share, unsigned rank, unsigned *local_rank)
{
    guint open = share->parts->len;
    for (*local_rank = 0; rank >= open; ++*local_rank) {
        rank -= open;
        while (open > 1 && host_share_part(share, open - 1)->ranks <= *local_rank + 1)
            open--;
    }
    return rank;
}

guint host_share_locate(const HostShare *share, unsigned rank, unsigned *local_rank)
{
    unsigned unwanted;
    local_rank = local_rank ? local_rank : &unwanted;
    if (share->cyclic)
        return locate_cyclic(share, rank, local_rank);
    guint index = 0;
    for (; index + 1 < share->parts->len && rank >= host_share_part(share, index)->ranks; index++)
        rank -= host_share_part(share, index)->ranks;
    *local_rank = rank;
    return index;
}

bool host_shares_meet(const HostShare *one, const HostShare *other)
{
    for (guint i = 0; i < one->parts->len; i++)
        for (guint j = 0; j < other->parts->len; j++)
            if (host_share_part(one, i)->host == host_share_part(other, j)->host)
                return true;
    return false;
}

char *host_share_list(const HostShare *share)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < share->parts->len; i++)
        g_string_append_printf(list, "%s%s:%u", i ? "," : "", host_share_part(share, i)->host->name,
                               host_share_part(share, i)->ranks);
    return g_string_free(list, FALSE);
}

bool host_share_write(const HostShare *share, const char *path, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (unsigned rank = 0; rank < share->ranks; rank++)
        g_string_append_printf(
            lines, "%s\n",
            host_share_part(share, host_share_locate(share, rank, NULL))->host->name);
    return g_file_set_contents(path, lines->str, -1, error);
}
