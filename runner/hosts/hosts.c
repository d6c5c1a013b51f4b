#include "runner/hosts/hosts.h"

#include "reports/text.h"
#include "runner/hosts/envoy.h"
#include "runner/hosts/inventory.h"
#include "runner/hosts/requisites.h"
#include "runner/stacks/provider.h"
#include "runner/strv.h"

const char *host_own_name(const Host *host)
{
    return record_text(envoy_greeting(host->envoy), "hostname");
}

static bool send_envoys(const Stacks *stacks, GError **error)
{
    const Hosts *hosts = stacks->hosts;
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    for (guint i = 0; self && i < hosts->pool->hosts->len; i++) {
        Host *host = hosts->pool->hosts->pdata[i];
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        if (!hosts->reach->attend(stacks, host, (char *const[]){ self, ENVOY_COMMAND, NULL }, words,
                                  error))
            return false;
        g_auto(GStrv) argv = strv_from_array(g_steal_pointer(&words));
        host->envoy = envoy_start(stacks->session, host, argv, probe_timeout(),
                                  suite_axis(stacks->suite, "placement") != NULL);
    }
    return self != NULL;
}

static bool take_greetings(Hosts *hosts, GError **error)
{
    const HostPool *pool = hosts->pool;
    g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < pool->hosts->len; i++) {
        Host *host = pool->hosts->pdata[i];
        if (!envoy_await_greeting(host->envoy))
            return requisites_fail(
                error, host,
                "%s. Each host must be reached without a password, and have rankgrid "
                "under the same path",
                host->fault);
        const char *node = record_text(envoy_greeting(host->envoy), "node");
        const Host *twin = g_hash_table_lookup(by_node, node);
        if (twin)
            return requisites_fail(error, host, "it calls itself %s, and so does the host %s", node,
                                   twin->name);
        g_hash_table_insert(by_node, (char *)node, host);
        if (!hosts->home && g_str_equal(host_own_name(host), g_get_host_name()))
            hosts->home = host;
        if (!host->slots)
            host->slots = MAX(1, (unsigned)record_number(envoy_greeting(host->envoy), "cores"));
    }
    return true;
}

static Topology *load_topology(const Session *session, const Host *host)
{
    const char *xml = record_text(envoy_greeting(host->envoy), "topology");
    g_autofree char *path = g_build_filename(session->scratch, "host.xml", NULL);
    return *xml && g_file_set_contents(path, xml, -1, NULL) ? topology_load_described(path, NULL)
                                                            : NULL;
}

static Topology *common_topology(const Session *session, const HostPool *pool)
{
    g_autoptr(Topology) first = load_topology(session, pool->hosts->pdata[0]);
    g_autofree char *drawing = first ? topology_draw(first, first->usable) : NULL;
    for (guint i = 1; first && i < pool->hosts->len; i++) {
        g_autoptr(Topology) other = load_topology(session, pool->hosts->pdata[i]);
        g_autofree char *its = other ? topology_draw(other, other->usable) : NULL;
        if (g_strcmp0(drawing, its) != 0)
            return NULL;
    }
    return g_steal_pointer(&first);
}

bool hosts_join(Stacks *stacks, GError **error)
{
    g_autoptr(HostPool) pool = host_pool_new();
    const Reach *reach = NULL;
    if (!reach_find(stacks, pool, &reach, error))
        return false;
    if (!reach)
        return true;
    Hosts *hosts = stacks->hosts = g_new0(Hosts, 1);
    *hosts = (Hosts){ g_steal_pointer(&pool), reach };
    hosts->relay = relay_new(stacks->session, hosts->pool, error);
    if (!hosts->relay || !send_envoys(stacks, error) || !take_greetings(hosts, error) ||
        !requisites_check(stacks, error))
        return false;
    hosts->topology = common_topology(stacks->session, hosts->pool);
    inventory_take(stacks);
    return true;
}

void hosts_leave(Stacks *stacks)
{
    g_autofree Hosts *hosts = stacks ? g_steal_pointer(&stacks->hosts) : NULL;
    if (!hosts)
        return;
    g_clear_pointer(&hosts->relay, relay_free);
    const GPtrArray *all = hosts->pool->hosts;
    for (guint i = 0; i < all->len; i++)
        if (((Host *)all->pdata[i])->envoy)
            envoy_dismiss(((Host *)all->pdata[i])->envoy);
    for (guint i = 0; i < all->len; i++)
        g_clear_pointer(&((Host *)all->pdata[i])->envoy, envoy_free);
    g_clear_pointer(&hosts->inventory, g_ptr_array_unref);
    g_clear_pointer(&hosts->topology, topology_free);
    host_pool_free(hosts->pool);
}

char *hosts_describe(const Stacks *stacks, unsigned cores)
{
    if (!stacks->hosts)
        return g_strdup_printf("%u core%s", cores, text_plural(cores));
    const HostPool *pool = stacks->hosts->pool;
    unsigned slots = host_pool_slots(pool);
    return g_strdup_printf("%u slot%s of %u host%s", slots, text_plural(slots), pool->hosts->len,
                           text_plural(pool->hosts->len));
}

Errand *hosts_errand(const Stacks *stacks, const Host *host, const ErrandSpec *spec,
                     ErrandDone done, void *context)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    relay_add_words(stacks->session, host, NULL, words);
    launcher_add_all(words, spec->argv);
    g_auto(GStrv) argv = strv_from_array(words);
    ErrandSpec relayed = *spec;
    relayed.argv = argv;
    return errand_start(stacks->session->keepers, &relayed, done, context);
}
