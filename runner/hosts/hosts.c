#include "runner/hosts/hosts.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/strv.h"
#include "base/text.h"
#include "runner/hosts/host_agent.h"
#include "runner/hosts/inventory.h"
#include "runner/hosts/shared_files.h"
#include "runner/process/loop.h"
#include "runner/stacks/provider.h"

#include <stdlib.h>
#include <unistd.h>

/* The files that each host must have, checked before anything runs. */

/* A new name cannot be in a cache of missing ones, but its folder can. */
enum { TOKEN_WAIT_SECONDS = 3 };

/* Sets "the host NAME cannot be used: ...". Returns false. */
G_GNUC_PRINTF(3, 4)
static bool fail_host(GError **error, const Host *host, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN, "the host %s cannot be used: %s",
                host->name, why);
    return false;
}

typedef struct {
    AgentTopic *topic;
    bool answered;
    Json *missing;
} Check;

static void on_answer(const Message *message, void *data)
{
    Check *check = data;
    check->answered = true;
    if (message)
        check->missing = json_incref(json_object_get(message->json, "missing"));
}

typedef struct {
    const Host *host; /* the first that lacks one of the files, or is lost; NULL if none does */
    char *path;
    guint count; /* of such hosts */
} MissingFile;

static void missing_file_clear(MissingFile *missing)
{
    g_free(missing->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MissingFile, missing_file_clear)

static MissingFile find_missing(const HostPool *pool, Json *files, double seconds)
{
    g_autofree Check *checks = g_new0(Check, pool->hosts->len);
    for (guint i = 0; i < pool->hosts->len; i++)
        checks[i].topic = agent_topic_open(
            ((Host *)pool->hosts->pdata[i])->agent,
            (Message){ json_pack("{ss sO sf}", "is", "files", "files", files, "seconds", seconds) },
            on_answer, &checks[i]);
    MissingFile missing = { 0 };
    for (guint i = 0; i < pool->hosts->len; i++) {
        while (!checks[i].answered)
            loop_wait(LOOP_NO_LIMIT);
        Json *paths = checks[i].missing;
        if ((!paths || json_array_size(paths) > 0) && missing.count++ == 0)
            missing =
                (MissingFile){ pool->hosts->pdata[i], path_unpack(json_array_get(paths, 0)), 1 };
        agent_topic_close(checks[i].topic);
        json_decref(paths);
    }
    return missing;
}

/* Only that they are there: a copy on each host may differ in size. */
static MissingFile find_missing_path(const HostPool *pool, const char *const *paths)
{
    g_autoptr(Json) files = json_array();
    for (; *paths; paths++)
        if (access(*paths, F_OK) == 0)
            json_array_append_new(files, json_pack("[oi]", path_pack(*paths), 0));
    return find_missing(pool, files, 0);
}

/* Writes a file in the folder, and has the hosts look for it. */
static bool try_token(const HostPool *pool, const char *dir, double seconds, MissingFile *missing,
                      GError **error)
{
    g_autofree char *real = realpath(dir, NULL);
    g_autofree char *token = g_build_filename(real ? real : dir, ".rankgrid-XXXXXX", NULL);
    int fd = g_mkstemp(token);
    if (fd < 0)
        return files_fail(error, "write in", dir);
    close(fd);
    g_autoptr(Json) files = json_array();
    shared_files_expect(files, token);
    *missing = find_missing(pool, files, seconds);
    unlink(token);
    return true;
}

bool hosts_check_shared(const RunContext *context, const char *dir, const char *what,
                        GError **error)
{
    g_auto(MissingFile) missing = { 0 };
    if (context->hosts &&
        !try_token(context->hosts->pool, dir, TOKEN_WAIT_SECONDS, &missing, error))
        return false;
    if (missing.host && missing.host->fault)
        return fail_host(error, missing.host, "%s", missing.host->fault);
    return !missing.host || fail_host(error, missing.host,
                                      "it does not see what is written in %s; %s must be on a file "
                                      "system that the hosts share",
                                      dir, what);
}

bool hosts_share_folder(const RunContext *context, const char *dir)
{
    g_auto(MissingFile) missing = { 0 };
    const HostPool *pool = context->hosts->pool;
    return try_token(pool, dir, 0, &missing, NULL) && pool->hosts->len - missing.count > 1;
}

static bool has_builds(const Suite *suite)
{
    for (guint i = 0; i < suite->cases->len; i++)
        if (((const Case *)suite->cases->pdata[i])->build)
            return true;
    return false;
}

static bool check_files(const RunContext *context, GError **error)
{
    const Session *session = context->session;
    const char *const paths[] = { session->supervisor,   session->observer,   session->unwinder,
                                  session->device_probe, context->suite->dir, NULL };
    g_auto(MissingFile) missing = find_missing_path(context->hosts->pool, paths);
    const Host *host = missing.host;
    if (host && host->fault)
        return fail_host(error, host, "%s", host->fault);
    if (host)
        return fail_host(error, host,
                         "it has no %s; rankgrid and the suite must be on a file system that the "
                         "hosts share",
                         missing.path);
    return !has_builds(context->suite) ||
           hosts_check_shared(context, session->cache_dir, "the build cache (RANKGRID_CACHE_DIR)",
                              error);
}

/* One that a host lacks is marked as broken, and the others can still run. */
static void check_mpi_stacks(const RunContext *context)
{
    const Axis *axis = suite_axis(context->suite, "mpi");
    for (guint i = 0; axis && i < axis->values->len; i++) {
        const Value *value = axis->values->pdata[i];
        const Stack *stack = stacks_get(context->stacks, value);
        if (value->image || !stack->launcher_words || facts_presence(value->facts) != PRESENT)
            continue;
        g_auto(MissingFile) missing = find_missing_path(
            context->hosts->pool,
            (const char *const[]){ stack->launcher_words[0], stack->library_path, NULL });
        if (missing.host && !missing.host->fault)
            facts_mark(value->facts, BROKEN, "the host %s has no %s", missing.host->name,
                       missing.path);
    }
}

/* Joining and leaving. */

const char *host_own_name(const Host *host)
{
    return json_get_text(host_agent_greeting(host->agent), "hostname");
}

static bool start_host_agents(const RunContext *context, GError **error)
{
    const Hosts *hosts = context->hosts;
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    for (guint i = 0; self && i < hosts->pool->hosts->len; i++) {
        Host *host = hosts->pool->hosts->pdata[i];
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        if (!hosts->backend->start_agent(
                context, host, (char *const[]){ self, HOST_AGENT_COMMAND, NULL }, words, error))
            return false;
        g_auto(GStrv) argv = strv_from_array(g_steal_pointer(&words));
        host->agent = host_agent_start(context->session, host, argv, probe_timeout(),
                                       suite_axis(context->suite, "placement") != NULL);
    }
    return self != NULL;
}

static bool take_greetings(Hosts *hosts, GError **error)
{
    const HostPool *pool = hosts->pool;
    g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < pool->hosts->len; i++) {
        Host *host = pool->hosts->pdata[i];
        if (!host_agent_await_greeting(host->agent))
            return fail_host(error, host,
                             "%s. Each host must be reached without a password, and have rankgrid "
                             "under the same path",
                             host->fault);
        const char *node = json_get_text(host_agent_greeting(host->agent), "node");
        const Host *twin = g_hash_table_lookup(by_node, node);
        if (twin)
            return fail_host(error, host, "it calls itself %s, and so does the host %s", node,
                             twin->name);
        g_hash_table_insert(by_node, (char *)node, host);
        if (!hosts->home && g_str_equal(host_own_name(host), g_get_host_name()))
            hosts->home = host;
        if (!host->slots)
            host->slots =
                MAX(1, (unsigned)json_get_number(host_agent_greeting(host->agent), "cores"));
    }
    return true;
}

static Topology *load_topology(const Session *session, const Host *host)
{
    const char *xml = json_get_text(host_agent_greeting(host->agent), "topology");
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

bool hosts_join(RunContext *context, GError **error)
{
    g_autoptr(HostPool) pool = host_pool_new();
    const RemoteBackend *backend = NULL;
    /* Hosts that the suite names come before those of an allocation. */
    if (!shell_find_hosts(context, pool, &backend, error) ||
        (!backend && !steps_find_hosts(context, pool, &backend, error)))
        return false;
    if (!backend)
        return true;
    Hosts *hosts = context->hosts = g_new0(Hosts, 1);
    *hosts = (Hosts){ g_steal_pointer(&pool), backend };
    hosts->relay = relay_new(context->session, hosts->pool, error);
    if (!hosts->relay || !start_host_agents(context, error) || !take_greetings(hosts, error) ||
        !check_files(context, error))
        return false;
    check_mpi_stacks(context);
    hosts->topology = common_topology(context->session, hosts->pool);
    inventory_take(context);
    return true;
}

/* Two round trips, since a host agent may answer the first before it reads its ranks' pipes. */
void hosts_drain(const RunContext *context)
{
    enum { ROUND_TRIPS = 2, MOST_SECONDS = 2 };
    double deadline = clock_seconds() + MOST_SECONDS;
    for (int trip = 0; context->hosts && trip < ROUND_TRIPS; trip++) {
        const GPtrArray *all = context->hosts->pool->hosts;
        for (guint i = 0; i < all->len; i++)
            if (((Host *)all->pdata[i])->agent)
                host_agent_ping(((Host *)all->pdata[i])->agent);
        for (guint i = 0; i < all->len; i++)
            if (((Host *)all->pdata[i])->agent)
                host_agent_await_answers(((Host *)all->pdata[i])->agent, deadline);
    }
}

void hosts_leave(RunContext *context)
{
    g_autofree Hosts *hosts = context ? g_steal_pointer(&context->hosts) : NULL;
    if (!hosts)
        return;
    g_clear_pointer(&hosts->relay, relay_free);
    const GPtrArray *all = hosts->pool->hosts;
    for (guint i = 0; i < all->len; i++)
        if (((Host *)all->pdata[i])->agent)
            host_agent_stop(((Host *)all->pdata[i])->agent);
    for (guint i = 0; i < all->len; i++)
        g_clear_pointer(&((Host *)all->pdata[i])->agent, host_agent_free);
    g_clear_pointer(&hosts->inventory, g_ptr_array_unref);
    g_clear_pointer(&hosts->topology, topology_free);
    host_pool_free(hosts->pool);
}

char *hosts_describe(const RunContext *context, unsigned cores)
{
    if (!context->hosts)
        return g_strdup_printf("%u core%s", cores, text_plural(cores));
    const HostPool *pool = context->hosts->pool;
    unsigned slots = host_pool_slots(pool);
    return g_strdup_printf("%u slot%s of %u host%s", slots, text_plural(slots), pool->hosts->len,
                           text_plural(pool->hosts->len));
}

Subprocess *hosts_subprocess(const RunContext *context, const Host *host,
                             const SubprocessSpec *spec, SubprocessDone done, void *data)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    relay_add_words(context->session, host, NULL, words);
    strv_add_all(words, spec->argv);
    g_auto(GStrv) argv = strv_from_array(words);
    SubprocessSpec relayed = *spec;
    relayed.argv = argv;
    return subprocess_start(context->session->supervisors, &relayed, done, data);
}
