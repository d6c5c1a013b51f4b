/* The hosts that the suite lists, reached through ssh or the like. */
#include "base/paths.h"
#include "base/strv.h"
#include "runner/hosts/backend.h"
#include "runner/hosts/hostfile.h"
#include "runner/hosts/relay.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>

static Environment *machine_environment(const RunContext *context)
{
    Cell *alone =
        arena_own(context->suite->arena, cell_new(context->suite, NULL), (GDestroyNotify)cell_free);
    return environment_new(alone, context->session->environment);
}

static bool read_hostfile(const RunContext *context, GArray *listed, GError **error)
{
    const Suite *suite = context->suite;
    g_autoptr(Environment) environment = machine_environment(context);
    Scope scope = environment_scope(environment);
    g_autoptr(GError) failure = NULL;
    g_autofree char *given = template_expand(suite->hosts.file, &scope, &failure), *text = NULL;
    if (given && !*given)
        return true;
    const char *path =
        given ? arena_own(suite->arena, path_below(suite->dir, given), g_free) : NULL;
    gsize length = 0;
    if (!path || !g_file_get_contents(path, &text, &length, &failure))
        return fail_at(error, suite->hosts.file->position, "%s", failure->message);
    return listed_hosts_add_file(listed, text, length, path, error);
}

static bool is_own_address(const struct ifaddrs *own, struct in_addr address)
{
    for (; own; own = own->ifa_next)
        if (own->ifa_addr && own->ifa_addr->sa_family == AF_INET &&
            ((const struct sockaddr_in *)(void *)own->ifa_addr)->sin_addr.s_addr == address.s_addr)
            return true;
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Launchers need no login here, so there may be none. */
static bool is_this_machine(const char *name)
{
    if (g_str_equal(name, g_get_host_name()) || g_str_equal(name, "localhost"))
        return true;
    struct addrinfo *found = NULL;
    struct ifaddrs *own = NULL;
    if (getaddrinfo(name, NULL, &(struct addrinfo){ .ai_family = AF_INET }, &found) != 0)
        return false;
    getifaddrs(&own);
    bool here = is_own_address(own, ((const struct sockaddr_in *)(void *)found->ai_addr)->sin_addr);
    freeifaddrs(own);
    freeaddrinfo(found);
    return here;
}

/* Open MPI gives the first ranks to the host that it runs on, wherever that is listed. */
static void put_this_machine_first(GPtrArray *hosts)
{
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        if (!is_this_machine(host->name))
            continue;
        memmove(hosts->pdata + 1, hosts->pdata, i * sizeof *hosts->pdata);
        hosts->pdata[0] = host;
        return;
    }
}

bool shell_find_hosts(const RunContext *context, HostPool *pool, const RemoteBackend **backend,
                      GError **error)
{
    const HostSettings *settings = &context->suite->hosts;
    g_autoptr(GArray) listed = listed_hosts_new();
    for (guint i = 0; i < node_length(settings->list); i++) {
        const Node *entry = node_item(settings->list, i);
        if (!listed_hosts_add(listed, entry->text, node_position_at(entry, 0), error))
            return false;
    }
    if (settings->file && !read_hostfile(context, listed, error))
        return false;
    for (guint i = 0; i < listed->len; i++) {
        const ListedHost *host = &g_array_index(listed, ListedHost, i);
        host_pool_add(pool, host->name, host->slots);
        Host *added = pool->hosts->pdata[pool->hosts->len - 1];
        added->user = g_strdup(host->user);
        added->port = host->port;
        if (!host->slots)
            g_message("%s:%d:%d: the host %s has no slot count, so all its cores will "
                      "be filled; write %s:N to choose",
                      host->position.file, host->position.line, host->position.column, host->name,
                      host->name);
    }
    put_this_machine_first(pool->hosts);
    if (pool->hosts->len > 0)
        *backend = &backend_shell;
    return true;
}

static bool add_shell(const RunContext *context, GPtrArray *words, GError **error)
{
    const Command *shell = context->suite->hosts.shell;
    if (!shell) {
        strv_add(words, "ssh", "-x", "-T", "-oBatchMode=yes", NULL);
        return true;
    }
    g_autoptr(Environment) environment = machine_environment(context);
    g_auto(GStrv) given = environment_expand(environment, shell, error);
    for (char **word = given; word && *word; word++)
        g_ptr_array_add(words, word == given && strchr(*word, '/')
                                   ? path_below(context->suite->dir, *word)
                                   : g_strdup(*word));
    return given != NULL;
}

static bool start_agent(const RunContext *context, const Host *host, char *const *argv,
                        GPtrArray *words, GError **error)
{
    if (is_this_machine(host->name)) {
        strv_add_all(words, argv);
        return true;
    }
    g_autofree char *command = shell_join((const char *const *)argv);
    if (!add_shell(context, words, error))
        return false;
    if (host->port)
        g_ptr_array_add(words, g_strdup_printf("-p%u", host->port));
    g_autofree char *login = host->user ? g_strconcat(host->user, "@", host->name, NULL) : NULL;
    strv_add(words, login ? login : host->name, command, NULL);
    return true;
}

static void run_on_host(const RemoteLaunch *remote, GPtrArray *words)
{
    relay_add_words(remote->context->session, host_share_part(remote->share, 0)->host,
                    remote->share, words);
}

static const char *lack(const Stack *mpi)
{
    if (mpi->family && mpi->family->route)
        return NULL;
    g_autofree char *titles = mpi_family_titles(" and ");
    g_autofree char *why =
        g_strdup_printf("rankgrid can send only the launchers of %s to `hosts`", titles);
    return g_intern_string(why);
}

static bool launch(const RemoteLaunch *remote, const char *scratch, GPtrArray *words,
                   GPtrArray *settings, GError **error)
{
    const RunContext *context = remote->context;
    const Stack *mpi = stacks_get(context->stacks, cell_value(remote->cell, "mpi"));
    g_autofree char *list = host_share_list(remote->share);
    g_autofree char *shell = relay_make_shell(context->session, remote->share, scratch, error);
    g_autofree char *file = g_build_filename(scratch, "hosts", NULL);
    if (!shell || !host_share_write(remote->share, file, error))
        return false;
    Route route = { list, file, shell, context->suite->hosts.interface };
    mpi->family->route(&mpi->survey, &route, words, settings);
    return true;
}

const RemoteBackend backend_shell = { start_agent, run_on_host, lack, launch };
