#include "runner/run/dispatcher.h"

#include "base/clock.h"
#include "runner/hosts/hosts.h"
#include "runner/plan/host_demand.h"

enum {
    /* Cores stand idle while they are gathered for a wide cell, so that should be rare. */
    PASSES_PER_CORE = 8,
    /* So that a decision costs the same however long the queue is. */
    LOOK_AHEAD = 256,
};
static const double neighbour_poll_interval = 0.25;

struct Dispatcher {
    const RunContext *context;
    CorePool *cores;
    DispatchHandlers handlers;

    /* Each of these holds CellRuns. */
    GQueue waiting;
    /* Only one cell at a time is in the devices' queue, so that other runs get their turns. */
    CellRun *next;
    GPtrArray *leasing; /* those that have hosts, and wait for the devices there */
    GPtrArray *running;
    GHashTable *leases; /* to DeviceLease */
    XidListeners *listeners;

    const CellRun *passed; /* the first that waits for cores, and how often it has been passed */
    unsigned passes, most_passes;
    double started_at, polled_at;
    double width_added, width_done; /* cores, summed over cells */
};

Dispatcher *dispatcher_new(const RunContext *context, CorePool *cores,
                           const DispatchHandlers *handlers)
{
    if (context->hosts)
        context->hosts->pool->jobs = core_pool_stated_jobs(cores);
    unsigned jobs = context->hosts ? host_pool_slots(context->hosts->pool) : core_pool_jobs(cores);
    Dispatcher *dispatcher = g_new0(Dispatcher, 1);
    *dispatcher = (Dispatcher){ context,
                                cores,
                                *handlers,
                                .leasing = g_ptr_array_new(),
                                .running = g_ptr_array_new(),
                                .leases = g_hash_table_new_full(NULL, NULL, NULL,
                                                                (GDestroyNotify)device_lease_free),
                                .listeners = xid_listeners_new(context->session),
                                .most_passes = PASSES_PER_CORE * jobs,
                                .started_at = clock_seconds() };
    return dispatcher;
}

static double width_of(const Dispatcher *dispatcher, const CellRun *run)
{
    CoreRequest request = plan_cores(dispatcher->context, run->cell);
    const Hosts *hosts = dispatcher->context->hosts;
    unsigned jobs = hosts ? host_pool_slots(hosts->pool) : core_pool_jobs(dispatcher->cores);
    return request.alone ? jobs : MIN(request.cores, jobs);
}

void dispatcher_add(Dispatcher *dispatcher, CellRun *run)
{
    g_queue_push_tail(&dispatcher->waiting, run);
    dispatcher->width_added += width_of(dispatcher, run);
}

void dispatcher_release(Dispatcher *dispatcher, CellRun *run)
{
    Resources *resources = &run->resources;
    g_hash_table_remove(dispatcher->leases, run);
    if (resources->slots) {
        host_pool_give_back(dispatcher->context->hosts->pool, resources->slots);
        g_free(resources->cores);
    } else if (resources->cores) {
        core_pool_give_back(dispatcher->cores, resources->cores);
    }
    *resources = (Resources){ 0 };
    g_ptr_array_remove(dispatcher->running, run);
    dispatcher->width_done += width_of(dispatcher, run);
}

void dispatcher_free(Dispatcher *dispatcher)
{
    if (dispatcher->next)
        dispatcher_release(dispatcher, dispatcher->next);
    for (guint i = 0; i < dispatcher->leasing->len; i++)
        dispatcher_release(dispatcher, dispatcher->leasing->pdata[i]);
    g_hash_table_unref(dispatcher->leases);
    xid_listeners_free(dispatcher->listeners);
    g_ptr_array_unref(dispatcher->leasing);
    g_ptr_array_unref(dispatcher->running);
    g_queue_clear(&dispatcher->waiting);
    g_free(dispatcher);
}

void dispatcher_drop(Dispatcher *dispatcher, bool (*drop)(CellRun *run, void *data))
{
    void *data = dispatcher->handlers.data;
    if (dispatcher->next && drop(dispatcher->next, data))
        dispatcher_release(dispatcher, g_steal_pointer(&dispatcher->next));
    for (guint i = dispatcher->leasing->len; i-- > 0;)
        if (drop(dispatcher->leasing->pdata[i], data))
            dispatcher_release(dispatcher, g_ptr_array_remove_index(dispatcher->leasing, i));
    for (guint left = dispatcher->waiting.length; left > 0; left--) {
        CellRun *run = g_queue_pop_head(&dispatcher->waiting);
        if (drop(run, data))
            dispatcher->width_added -= width_of(dispatcher, run);
        else
            g_queue_push_tail(&dispatcher->waiting, run);
    }
}

/* Which cell is next */

typedef enum {
    READY,
    NEEDS_CORES,
    NEEDS_DEVICE, /* held up by something that idle cores would not cure */
} Readiness;

/* What the hosts can no longer hold is ready to be refused. */
static bool hosts_are_ready(const HostPool *pool, const HostRequest *request)
{
    return host_pool_has_room(pool, request) || !host_pool_can_hold(pool, request);
}

static Readiness readiness(const Dispatcher *dispatcher, const Cell *cell)
{
    if (hosts_serve(dispatcher->context, cell)) {
        HostRequest request = hosts_request(dispatcher->context, cell);
        const HostPool *pool = dispatcher->context->hosts->pool;
        if (hosts_are_ready(pool, &request))
            return READY;
        request.devices = NULL;
        return host_pool_has_room(pool, &request) ? NEEDS_DEVICE : NEEDS_CORES;
    }
    if (dispatcher->next && plan_needs_device(dispatcher->context, cell))
        return NEEDS_DEVICE;
    CoreRequest request = plan_cores(dispatcher->context, cell);
    return core_pool_has_room(dispatcher->cores, &request) ? READY : NEEDS_CORES;
}

static bool has_room_for_any(const Dispatcher *dispatcher)
{
    const Hosts *hosts = dispatcher->context->hosts;
    return hosts ? hosts_are_ready(hosts->pool, &(HostRequest){ .ranks = 1, .cores_per_rank = 1 })
                 : core_pool_has_room(dispatcher->cores, &(CoreRequest){ .cores = 1 });
}

/* Cells start in order. A narrow one may pass a wider one that waits for cores, but only so often,
 * so that none starves. NULL if none may start now. */
static CellRun *take_next(Dispatcher *dispatcher)
{
    const CellRun *first_short = NULL;
    bool behind_passed = false;
    GList *link = has_room_for_any(dispatcher) ? dispatcher->waiting.head : NULL;
    for (int seen = 0; link && seen < LOOK_AHEAD; link = link->next, seen++) {
        CellRun *run = link->data;
        Readiness state = readiness(dispatcher, run->cell);
        if (state == READY && dispatcher->handlers.admits &&
            !dispatcher->handlers.admits(run, dispatcher->handlers.data))
            continue;
        if (state == READY) {
            dispatcher->passes += first_short != NULL;
            g_queue_delete_link(&dispatcher->waiting, link);
            return run;
        }
        behind_passed |= run == dispatcher->passed;
        if (state != NEEDS_CORES || first_short)
            continue;
        first_short = run;
        /* One that waits for cores and for a device by turns keeps its count. */
        if (!behind_passed) {
            dispatcher->passed = run;
            dispatcher->passes = 0;
        }
        if (dispatcher->passes >= dispatcher->most_passes)
            return NULL;
    }
    return NULL;
}

/* Giving it its hosts, then its devices, then its cores */

DeviceLease *dispatcher_lease(const Dispatcher *dispatcher, const CellRun *run)
{
    return g_hash_table_lookup(dispatcher->leases, run);
}

static void poll_leases(Dispatcher *dispatcher)
{
    dispatcher->polled_at = clock_seconds();
    for (guint i = 0; i < dispatcher->running->len; i++) {
        DeviceLease *lease = dispatcher_lease(dispatcher, dispatcher->running->pdata[i]);
        if (lease)
            device_lease_poll(lease, NULL);
    }
}

static void refuse(Dispatcher *dispatcher, CellRun *run, const char *why, bool host_lost)
{
    dispatcher->handlers.refuse(run, why, host_lost, dispatcher->handlers.data);
    dispatcher_release(dispatcher, run);
}

static CoreShare *take_cores(const Dispatcher *dispatcher, const CellRun *run,
                             const DeviceLease *lease)
{
    /* On hosts, its launcher may use all of this machine. */
    if (run->resources.slots) {
        CoreShare *all = g_new(CoreShare, 1);
        *all = (CoreShare){ dispatcher->context->session->topology->usable, "",
                            .oversubscribed = run->resources.slots->oversubscribed };
        return all;
    }
    CoreRequest request = plan_cores(dispatcher->context, run->cell);
    request.near = lease ? device_lease_places(lease) : NULL;
    return core_pool_take(dispatcher->cores, &request);
}

/* Returns false if there are no cores for it yet. */
static bool start(Dispatcher *dispatcher, CellRun *run)
{
    const DeviceLease *lease = dispatcher_lease(dispatcher, run);
    run->resources.cores = take_cores(dispatcher, run, lease);
    if (!run->resources.cores)
        return false;
    run->resources.assignment = lease ? device_lease_assignment(lease) : NULL;
    run->resources.lease_fd = lease ? device_lease_descriptor(lease) : -1;
    /* Those on the same devices learn of this cell, however soon it ends. */
    if (lease)
        poll_leases(dispatcher);
    g_ptr_array_add(dispatcher->running, run);
    dispatcher->handlers.start(run, dispatcher->handlers.data);
    return true;
}

typedef enum { AWAITS_DEVICES, AWAITS_CORES, AWAITS_NOTHING } Wait;

static Wait advance_lease(Dispatcher *dispatcher, CellRun *run)
{
    g_autoptr(GError) error = NULL;
    DeviceLease *lease = dispatcher_lease(dispatcher, run);
    LeaseState state = device_lease_poll(lease, &error);
    if (state == LEASE_WAITING) {
        const char *who = device_lease_new_rival(lease);
        if (who)
            dispatcher->handlers.announce_wait(run, who, dispatcher->handlers.data);
        return AWAITS_DEVICES;
    }
    if (state == LEASE_FAILED)
        refuse(dispatcher, run, error->message, false);
    else if (!device_lease_begin(lease, dispatcher->listeners) || !start(dispatcher, run))
        return AWAITS_CORES;
    return AWAITS_NOTHING;
}

/* Returns false while one has its devices but cannot start yet, when no other cell may take cores.
 */
static bool advance_leases(Dispatcher *dispatcher)
{
    for (guint i = dispatcher->leasing->len; i-- > 0;)
        if (advance_lease(dispatcher, dispatcher->leasing->pdata[i]) == AWAITS_NOTHING)
            g_ptr_array_remove_index(dispatcher->leasing, i);
    Wait wait = dispatcher->next ? advance_lease(dispatcher, dispatcher->next) : AWAITS_NOTHING;
    if (wait == AWAITS_NOTHING)
        dispatcher->next = NULL;
    return wait != AWAITS_CORES;
}

static bool take_hosts(Dispatcher *dispatcher, CellRun *run)
{
    HostPool *pool = dispatcher->context->hosts->pool;
    HostRequest request = hosts_request(dispatcher->context, run->cell);
    run->resources.slots = host_pool_take(pool, &request);
    run->resources.hosts = cell_stays_home(run->cell) ? NULL : run->resources.slots;
    if (run->resources.slots)
        return true;
    bool host_lost = false;
    for (guint i = 0; i < pool->hosts->len; i++)
        host_lost |= ((const Host *)pool->hosts->pdata[i])->fault != NULL;
    g_autofree char *why = hosts_explain_shortfall(dispatcher->context, run->cell);
    refuse(dispatcher, run, why, host_lost);
    return false;
}

static void request_resources(Dispatcher *dispatcher, CellRun *run)
{
    g_autoptr(GError) error = NULL;
    const DispatchHandlers *handlers = &dispatcher->handlers;
    if (handlers->prepare && !handlers->prepare(run, handlers->data, &error)) {
        refuse(dispatcher, run, error->message, false);
        return;
    }
    if (hosts_serve(dispatcher->context, run->cell) && !take_hosts(dispatcher, run))
        return;
    DeviceLease *lease = device_lease_request(run, &error);
    if (lease)
        g_hash_table_insert(dispatcher->leases, run, lease);
    if (error) {
        refuse(dispatcher, run, error->message, false);
    } else if (!plan_needs_device(dispatcher->context, run->cell)) {
        if (lease)
            device_lease_poll(lease, NULL);
        start(dispatcher, run);
    } else if (run->resources.slots) {
        g_ptr_array_add(dispatcher->leasing, run);
    } else {
        dispatcher->next = run;
    }
}

bool dispatcher_advance(Dispatcher *dispatcher)
{
    if (clock_seconds() - dispatcher->polled_at >= neighbour_poll_interval)
        poll_leases(dispatcher);
    for (CellRun *run; !*dispatcher->handlers.failure && advance_leases(dispatcher) &&
                       (run = take_next(dispatcher));)
        request_resources(dispatcher, run);
    return dispatcher->running->len > 0 || dispatcher_is_polling(dispatcher) ||
           dispatcher->waiting.length > 0;
}

const GPtrArray *dispatcher_running(const Dispatcher *dispatcher)
{
    return dispatcher->running;
}

bool dispatcher_is_polling(const Dispatcher *dispatcher)
{
    return dispatcher->next || dispatcher->leasing->len > 0;
}

double dispatcher_seconds_left(const Dispatcher *dispatcher)
{
    if (dispatcher->width_done == 0)
        return -1;
    return (clock_seconds() - dispatcher->started_at) *
           (dispatcher->width_added - dispatcher->width_done) / dispatcher->width_done;
}
