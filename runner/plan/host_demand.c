#include "runner/plan/host_demand.h"

#include "base/text.h"
#include "matrix/suite/image.h"
#include "runner/hosts/inventory.h"
#include "runner/stacks/layout.h"

bool hosts_serve(const RunContext *context, const Cell *cell)
{
    const Layout *layout = layout_of(context, cell);
    return context->hosts && !(layout && layout->described);
}

static const char home_only[] =
    "a launcher or an OpenCL driver in an image can run only on rankgrid's own host";

static bool any_launches(const GPtrArray *steps)
{
    for (guint i = 0; i < steps->len; i++)
        if (command_uses(steps->pdata[i], "mpi.launch"))
            return true;
    return false;
}

bool cell_stays_home(const Cell *cell)
{
    const Image *image = cell_image(cell);
    const Value *opencl = cell_value(cell, "opencl");
    if (!image || (opencl && !value_is_none(opencl)))
        return image != NULL;
    const Case *test = cell->test;
    return !cell_is_one_process(cell) &&
           (!image->per_rank || test->launches_itself || any_launches(test->setup) ||
            any_launches(test->teardown));
}

bool cell_is_one_process(const Cell *cell)
{
    return !cell_value(cell, "mpi") || (cell->test->launches_itself && !cell_uses_launch(cell));
}

/* Why all its ranks must be on one host, or NULL. */
static const char *confinement(const RunContext *context, const Cell *cell)
{
    const Value *transport = cell_value(cell, "transport");
    if (cell_stays_home(cell))
        return home_only;
    if (cell_is_one_process(cell))
        return "a program that starts its own ranks reaches other hosts only through ${mpi.launch}";
    if (cell->test->launches_itself && plan_needs_device(context, cell))
        return "a program that starts its own ranks can be given the devices of only one host";
    if (transport && g_str_equal(transport->name, "shm"))
        return "shared memory does not reach from one host to another";
    return NULL;
}

static bool count_devices(const HostRequest *request, const Host *host, unsigned ranks,
                          unsigned *wanted, unsigned *all)
{
    const RunContext *context = request->run;
    const GPtrArray *devices = inventory_devices(context, host, request->cell);
    g_autoptr(Assignment) assignment = plan_assignment_from(request->cell, ranks, devices, NULL);
    if (!assignment)
        return false;
    *wanted = assignment_device_count(assignment);
    *all = devices->len * (unsigned)context->suite->device_slots;
    return true;
}

static bool binds(const Placement *placement)
{
    return placement && placement->bind_to != BIND_TO_NONE;
}

HostRequest hosts_request(const RunContext *context, const Cell *cell)
{
    CoreRequest cores = plan_cores(context, cell);
    unsigned ranks = (unsigned)cell_running_ranks(cell);
    unsigned nodes = (unsigned)cell_spread(cell, "nodes");
    unsigned per_node = (unsigned)cell_spread(cell, "ranks_per_node");
    return (HostRequest){
        .ranks = ranks,
        .cores_per_rank = MAX(1, cores.cores / ranks),
        .nodes = !nodes && !per_node && confinement(context, cell) ? 1 : nodes,
        .ranks_per_node = per_node,
        /* A launcher binds as if the host were its own. */
        .whole_hosts = cores.alone || binds(cores.placement),
        .cyclic = cores.placement && cores.placement->map_by == MAP_BY_NODE,
        .never_crowded = placement_needs_own_cores(cores.placement),
        .only = context->hosts && cell_stays_home(cell) ? context->hosts->home : NULL,
        .devices = context->hosts && plan_needs_device(context, cell) ? count_devices : NULL,
        .run = context,
        .cell = cell,
    };
}

/* Returns why the cell is unavailable, or NULL. The caller frees it. */
static char *lack_of_hosts(const RunContext *context, const Cell *cell, const HostRequest *request)
{
    unsigned nodes = host_request_nodes(request, G_MAXINT);
    unsigned present = context->hosts ? context->hosts->pool->hosts->len : 1;
    if (nodes > 1 && confinement(context, cell))
        return g_strdup(confinement(context, cell));
    if (nodes > present)
        return g_strdup_printf("it needs %u hosts, and the run has %u%s", nodes, present,
                               context->hosts ? "" : "; list them under 'hosts'");
    if (context->hosts && cell_stays_home(cell))
        return context->hosts->home
                   ? NULL
                   : g_strconcat(home_only, ", which is not one of the run's", NULL);
    const Stack *mpi = stacks_get(context->stacks, cell_value(cell, "mpi"));
    const RemoteBackend *backend = context->hosts ? context->hosts->backend : NULL;
    return backend && backend->lack && mpi ? g_strdup(backend->lack(mpi)) : NULL;
}

static bool lacks_cores_to_bind(const HostPool *pool, const HostRequest *request)
{
    HostRequest exact = *request;
    exact.devices = NULL;
    return !host_pool_can_hold(pool, &exact);
}

/* In the words of the host that says most: a broken one, or else the first that falls short. */
static void explain_devices(const RunContext *context, CellRun *planned, const HostRequest *request)
{
    const GPtrArray *hosts = context->hosts->pool->hosts;
    unsigned nodes = request->nodes || request->ranks_per_node ? host_request_nodes(request, 1)
                                                               : MIN(hosts->len, request->ranks);
    unsigned ranks = request->ranks_per_node ? MIN(request->ranks_per_node, request->ranks)
                                             : (request->ranks + nodes - 1) / nodes;
    for (guint i = 0; i < hosts->len; i++) {
        const Host *host = hosts->pdata[i];
        if (request->only && request->only != host)
            continue;
        const Discovery *found = inventory_discovery(context, host, planned->cell);
        const GPtrArray *devices = inventory_devices(context, host, planned->cell);
        g_autoptr(GError) refusal = NULL;
        g_autoptr(Assignment) plan = plan_assignment_from(planned->cell, ranks, devices, &refusal);
        if (plan)
            continue;
        bool broken = found->state == DISCOVERY_BROKEN || refusal->code != DEVICE_ERROR_UNAVAILABLE;
        ruling_raise(
            &planned->ruling, broken ? RULING_BROKEN : RULING_UNAVAILABLE, NULL,
            g_strdup_printf("on %s: %s", host->name,
                            found->reason && devices->len == 0 ? found->reason : refusal->message));
    }
    planned->lacks_only_device = planned->ruling.kind == RULING_UNAVAILABLE;
}

void hosts_rule(const RunContext *context, CellRun *planned)
{
    const Cell *cell = planned->cell;
    const Layout *layout = layout_of(context, cell);
    bool spread = cell_spread(cell, "nodes") || cell_spread(cell, "ranks_per_node");
    if ((!context->hosts && !spread) || (layout && layout->described))
        return;
    HostRequest request = hosts_request(context, cell);
    char *lack = lack_of_hosts(context, cell, &request);
    if (!lack && context->hosts && request.never_crowded &&
        lacks_cores_to_bind(context->hosts->pool, &request))
        lack = g_strdup_printf("the hosts have too few slots to bind %u rank%s to %u core%s each",
                               request.ranks, text_plural(request.ranks), request.cores_per_rank,
                               text_plural(request.cores_per_rank));
    if (lack)
        ruling_raise(&planned->ruling, RULING_UNAVAILABLE, NULL, lack);
    else if (request.devices && !host_pool_can_hold(context->hosts->pool, &request))
        explain_devices(context, planned, &request);
}

char *hosts_explain_shortfall(const RunContext *context, const Cell *cell)
{
    const GPtrArray *hosts = context->hosts->pool->hosts;
    for (guint i = 0; i < hosts->len; i++) {
        const Host *host = hosts->pdata[i];
        if (host->fault)
            return g_strdup_printf("too few hosts are left; the host %s was lost: %s", host->name,
                                   host->fault);
    }
    CellRun planned = { context, (Cell *)cell };
    hosts_rule(context, &planned);
    return planned.ruling.reason ? planned.ruling.reason : g_strdup("too few hosts can take it");
}
