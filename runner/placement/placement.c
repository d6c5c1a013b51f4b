#include "runner/placement/placement.h"

#include <string.h>

const char *const placement_map_by_names[] = {
    [MAP_BY_CORE] = "core",
    [MAP_BY_SOCKET] = "socket",
    [MAP_BY_NUMA] = "numa",
    [MAP_BY_NODE] = "node",
    NULL,
};

const char *const placement_bind_to_names[] = {
    [BIND_TO_CORE] = "core",
    [BIND_TO_SOCKET] = "socket",
    [BIND_TO_NUMA] = "numa",
    [BIND_TO_NONE] = "none",
    NULL,
};

G_DEFINE_QUARK(rankgrid_placement_error, placement_error)

unsigned placement_cores_per_rank(const Placement *placement)
{
    return placement ? MAX(placement->cores_per_rank, 1) : 1;
}

bool placement_needs_own_cores(const Placement *placement)
{
    return placement && placement->bind_to != BIND_TO_NONE && !placement->oversubscribe;
}

bool placement_fits(const Placement *placement, unsigned ranks, unsigned cores, GError **error)
{
    unsigned each = placement_cores_per_rank(placement);
    if (!placement_needs_own_cores(placement) || (guint64)ranks * each <= cores)
        return true;
    g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_UNAVAILABLE,
                "binding %u rank(s) to %u core(s) each takes more than the %u of this run", ranks,
                each, cores);
    return false;
}

static void host_free(void *data)
{
    PlacementHost *host = data;
    g_free(host->name);
    g_free(host);
}

static gboolean has_name(const void *host, const void *name)
{
    return strcmp(((const PlacementHost *)host)->name, name) == 0;
}

static bool add_host(GPtrArray *hosts, const char *entry)
{
    g_auto(GStrv) parts = g_strsplit(entry, ":", 2);
    const char *name = parts[0];
    guint64 slots = 0;
    if (!name || !g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9._-]*\\z", name, 0, 0) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXUINT16, &slots, NULL)) ||
        g_ptr_array_find_with_equal_func(hosts, name, has_name, NULL))
        return false;
    PlacementHost *host = g_new(PlacementHost, 1);
    *host = (PlacementHost){ g_strdup(name), (unsigned)slots };
    g_ptr_array_add(hosts, host);
    return true;
}

GPtrArray *placement_hosts_parse(const char *text, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    bool valid = entries[0] != NULL;
    for (char **entry = entries; valid && *entry; entry++)
        valid = add_host(hosts, g_strstrip(*entry));
    if (valid)
        return g_steal_pointer(&hosts);
    g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_INVALID,
                "'%s' is not a list of different hosts, such as a,b or a:8,b:8", text);
    return NULL;
}

static void binding_free(void *data)
{
    RankBinding *binding = data;
    g_free(binding->host);
    g_free(binding->cpus);
    g_free(binding);
}

GPtrArray *rank_bindings_new(void)
{
    return g_ptr_array_new_with_free_func(binding_free);
}

void rank_bindings_add(GPtrArray *bindings, unsigned rank, const char *host, const char *cpus)
{
    RankBinding *binding = g_new(RankBinding, 1);
    *binding = (RankBinding){ rank, g_strdup(host), g_strdup(cpus) };
    g_ptr_array_add(bindings, binding);
}
