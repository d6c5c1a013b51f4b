#include "runner/placement/check.h"

#include <string.h>

const char *const placement_finding_names[] = {
    [FINDING_OVERLAP] = "overlap", [FINDING_UNBALANCED] = "unbalanced",
    [FINDING_OUTSIDE] = "outside", [FINDING_WIDTH] = "width",
    [FINDING_REFUSED] = "refused",
};

typedef struct {
    const RankBinding *binding;
    CpuSet *cpus;
    bool reported; /* as part of an overlap */
} Rank;

static void finding_free(void *data)
{
    PlacementFinding *finding = data;
    g_free(finding->message);
    g_free(finding);
}

GPtrArray *placement_findings_new(void)
{
    return g_ptr_array_new_with_free_func(finding_free);
}

void placement_findings_add(GPtrArray *findings, PlacementFindingKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PlacementFinding *finding = g_new(PlacementFinding, 1);
    *finding = (PlacementFinding){ kind, g_strdup_vprintf(format, arguments) };
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

static unsigned count_cores(const PlacementContext *context, const CpuSet *cpus)
{
    return topology_count(context->topology, topology_core_type(context->topology), cpus);
}

static const CpuSet *whole_share(const PlacementContext *context)
{
    return context->share ? context->share
                          : hwloc_topology_get_topology_cpuset(context->topology->hwloc);
}

static bool binds_to_cores(const PlacementContext *context)
{
    return context->placement && context->placement->bind_to == BIND_TO_CORE &&
           !context->binding_is_open;
}

static void check_share(const PlacementContext *context, const Rank *rank, GPtrArray *findings)
{
    if (!context->share || hwloc_bitmap_isincluded(rank->cpus, context->share))
        return;
    g_autofree char *got = topology_draw(context->topology, rank->cpus);
    g_autofree char *share = topology_draw(context->topology, context->share);
    placement_findings_add(findings, FINDING_OUTSIDE,
                           "rank %u on %s runs on %s, outside the cell's cores %s",
                           rank->binding->rank, rank->binding->host, got, share);
}

static void check_width(const PlacementContext *context, const Rank *rank, GPtrArray *findings)
{
    if (!context->placement || context->binding_is_open ||
        (context->width_is_open && binds_to_cores(context)))
        return;
    BindTo bind_to = context->placement->bind_to;
    hwloc_obj_type_t type = topology_core_type(context->topology);
    unsigned wanted = placement_cores_per_rank(context->placement);
    if (bind_to == BIND_TO_NONE) {
        wanted = count_cores(context, whole_share(context));
    } else if (bind_to != BIND_TO_CORE) {
        type = bind_to == BIND_TO_SOCKET ? HWLOC_OBJ_PACKAGE : HWLOC_OBJ_NUMANODE;
        wanted = 1;
    }
    unsigned got = topology_count(context->topology, type, rank->cpus);
    if (got == wanted || got == 0)
        return;
    g_autofree char *drawing = topology_draw(context->topology, rank->cpus);
    placement_findings_add(
        findings, FINDING_WIDTH, "rank %u on %s is bound to %u %s(s), not %u: %s",
        rank->binding->rank, rank->binding->host, got,
        placement_bind_to_names[bind_to == BIND_TO_NONE ? BIND_TO_CORE : bind_to], wanted, drawing);
}

/* The CPUs with all the other hardware threads of their cores. */
static CpuSet *whole_cores(const Topology *topology, const CpuSet *cpus)
{
    CpuSet *whole = hwloc_bitmap_dup(cpus);
    hwloc_obj_t core = NULL;
    while ((core = hwloc_get_next_obj_covering_cpuset_by_type(topology->hwloc, cpus, HWLOC_OBJ_CORE,
                                                              core)))
        hwloc_bitmap_or(whole, whole, core->cpuset);
    return whole;
}

/* The Ranks, this one among them, that compete for its cores. */
static GPtrArray *find_competitors(const PlacementContext *context, const Rank *rank, GArray *ranks)
{
    g_autoptr(CpuSet) cores = whole_cores(context->topology, rank->cpus);
    GPtrArray *competitors = g_ptr_array_new();
    for (unsigned i = 0; i < ranks->len; i++) {
        Rank *other = &g_array_index(ranks, Rank, i);
        /* Where ranks may roam, one that can move elsewhere does not count. */
        bool competes = binds_to_cores(context) ? hwloc_bitmap_intersects(other->cpus, cores)
                                                : hwloc_bitmap_isincluded(other->cpus, cores);
        if (competes && strcmp(other->binding->host, rank->binding->host) == 0)
            g_ptr_array_add(competitors, other);
    }
    return competitors;
}

/* How many ranks a core may serve: one, or an even part of an oversubscribed host's. */
static unsigned allowed_depth(const PlacementContext *context, const Rank *rank, GArray *ranks)
{
    if (!context->placement || !context->placement->oversubscribe)
        return 1;
    unsigned demand = 0, cores = MAX(1, count_cores(context, whole_share(context)));
    for (unsigned i = 0; i < ranks->len; i++) {
        const Rank *other = &g_array_index(ranks, Rank, i);
        if (strcmp(other->binding->host, rank->binding->host) == 0)
            demand += binds_to_cores(context) ? count_cores(context, other->cpus)
                                              : placement_cores_per_rank(context->placement);
    }
    return (demand + cores - 1) / cores;
}

/* The most competitors on any one of the rank's cores. */
static unsigned depth_of(const Topology *topology, const Rank *rank, const GPtrArray *competitors)
{
    unsigned most = 0;
    hwloc_obj_t core = NULL;
    while ((core = hwloc_get_next_obj_covering_cpuset_by_type(
                topology->hwloc, rank->cpus, topology_core_type(topology), core))) {
        unsigned depth = 0;
        for (unsigned i = 0; i < competitors->len; i++)
            depth += hwloc_bitmap_intersects(((Rank *)competitors->pdata[i])->cpus, core->cpuset);
        most = MAX(most, depth);
    }
    return most;
}

static void check_overlap(const PlacementContext *context, const Rank *rank, GArray *ranks,
                          GPtrArray *findings)
{
    /* More unbound ranks than cores is oversubscription, which is allowed. */
    bool may_be_unbound = !context->placement || context->placement->bind_to == BIND_TO_NONE ||
                          context->binding_is_open;
    if (rank->reported ||
        (may_be_unbound && hwloc_bitmap_isincluded(whole_share(context), rank->cpus)))
        return;
    g_autoptr(GPtrArray) competitors = find_competitors(context, rank, ranks);
    guint64 demand = (guint64)competitors->len * placement_cores_per_rank(context->placement);
    if (competitors->len < 2)
        return;
    guint64 allowed = allowed_depth(context, rank, ranks);
    if (binds_to_cores(context) ? depth_of(context->topology, rank, competitors) <= allowed
                                : demand <= allowed * count_cores(context, rank->cpus))
        return;

    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < competitors->len; i++) {
        Rank *competitor = competitors->pdata[i];
        const char *separator = i + 1 == competitors->len ? " and " : ", ";
        g_string_append_printf(names, "%s%u", i ? separator : "", competitor->binding->rank);
        competitor->reported = true;
    }
    g_autofree char *drawing = topology_draw(context->topology, rank->cpus);
    placement_findings_add(findings, FINDING_OVERLAP, "ranks %s on %s share the cores %s",
                           names->str, rank->binding->host, drawing);
}

typedef struct {
    const char *name;
    unsigned slots;
    unsigned ranks;
} HostLoad;

static HostLoad *load_of(GArray *loads, const char *name)
{
    for (unsigned i = 0; i < loads->len; i++) {
        if (strcmp(g_array_index(loads, HostLoad, i).name, name) == 0)
            return &g_array_index(loads, HostLoad, i);
    }
    g_array_append_vals(loads, &(HostLoad){ .name = name, .slots = 1 }, 1);
    return &g_array_index(loads, HostLoad, loads->len - 1);
}

/* Balanced is as even as whole ranks allow, either by count or in proportion to the slots. */
static bool is_balanced(const GArray *loads, unsigned ranks)
{
    double slots = 0;
    for (unsigned i = 0; i < loads->len; i++)
        slots += g_array_index(loads, HostLoad, i).slots;
    bool even = true;
    bool proportional = true;
    for (unsigned i = 0; i < loads->len; i++) {
        const HostLoad *load = &g_array_index(loads, HostLoad, i);
        even &= ABS(load->ranks - (double)ranks / loads->len) < 1;
        proportional &= ABS(load->ranks - (double)ranks * load->slots / slots) < 1;
    }
    return even || proportional;
}

static void check_balance(const PlacementContext *context, const GPtrArray *bindings,
                          GPtrArray *findings)
{
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(HostLoad));
    for (unsigned i = 0; context->hosts && i < context->hosts->len; i++) {
        const PlacementHost *host = context->hosts->pdata[i];
        load_of(loads, host->name)->slots =
            host->slots ? host->slots : count_cores(context, whole_share(context));
    }
    for (unsigned i = 0; i < bindings->len; i++)
        load_of(loads, ((RankBinding *)bindings->pdata[i])->host)->ranks++;
    if (is_balanced(loads, bindings->len))
        return;

    g_autoptr(GString) counts = g_string_new(NULL);
    for (unsigned i = 0; i < loads->len; i++) {
        const HostLoad *load = &g_array_index(loads, HostLoad, i);
        g_string_append_printf(counts, "%s%u on %s", i ? ", " : "", load->ranks, load->name);
    }
    placement_findings_add(findings, FINDING_UNBALANCED, "the %u ranks are spread unevenly: %s",
                           bindings->len, counts->str);
}

static void rank_clear(void *rank)
{
    hwloc_bitmap_free(((Rank *)rank)->cpus);
}

GPtrArray *placement_check(const PlacementContext *context, const GPtrArray *bindings)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(Rank));
    g_array_set_clear_func(ranks, rank_clear);
    for (unsigned i = 0; i < bindings->len; i++) {
        const RankBinding *binding = bindings->pdata[i];
        Rank rank = { binding, cpu_set_parse(binding->cpus), false };
        if (rank.cpus)
            g_array_append_val(ranks, rank);
    }
    GPtrArray *findings = placement_findings_new();
    check_balance(context, bindings, findings);
    for (unsigned i = 0; i < ranks->len; i++) {
        const Rank *rank = &g_array_index(ranks, Rank, i);
        check_overlap(context, rank, ranks, findings);
        check_share(context, rank, findings);
        check_width(context, rank, findings);
    }
    return findings;
}

char *placement_draw_map(const Topology *topology, const GPtrArray *bindings)
{
    GString *map = g_string_new(NULL);
    for (unsigned i = 0; i < bindings->len; i++) {
        const RankBinding *binding = bindings->pdata[i];
        g_autoptr(CpuSet) cpus = cpu_set_parse(binding->cpus);
        g_autofree char *drawing = cpus ? topology_draw(topology, cpus) : g_strdup("unknown");
        g_string_append_printf(map, "rank %u on %s: %s\n", binding->rank, binding->host, drawing);
    }
    return g_string_free(map, FALSE);
}
