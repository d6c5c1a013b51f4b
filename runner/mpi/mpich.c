/* MPICH and the libraries derived from it, with their launcher, Hydra.
 *
 * MPICH ignores a setting that its device does not know and carries on over shared memory, so a
 * transport is offered only where the device is known to have it. */
#include "base/strv.h"
#include "helpers/observer/launch_variables.h"
#include "runner/mpi/placement_words.h"

#include <string.h>

/* Ranks on one host otherwise bypass the network module. */
static const char no_local[] = "MPIR_CVAR_NOLOCAL=1";

static const char *recognise(const char *version_output)
{
    return strstr(version_output, "HYDRA build details") ? "mpich" : NULL;
}

/* From version 4 on it has the devices, the settings and the launcher of a recent MPICH. */
static bool is_recent_mvapich(const StackSurvey *stack)
{
    return g_str_equal(stack->name, "mvapich") && !survey_is_older_than(stack, "4.0a0");
}

/* "ch4:ucx ofi" from the library, or else "ch4:ucx,ofi" from how the launcher was configured. */
static char *device_of(const StackSurvey *stack)
{
    static const char *const labels[] = { "MPICH Device:", "MVAPICH Device:", "--with-device=" };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        const char *found = strstr(stack->identity, labels[i]);
        if (!found)
            continue;
        found += strlen(labels[i]);
        found += strspn(found, " \t");
        return g_strndup(found, strcspn(found, *labels[i] == '-' ? "' \t\r\n" : "\r\n"));
    }
    return g_strdup(survey_is_older_than(stack, "3.4") ? "ch3:nemesis" : "ch4:ofi");
}

static const char *transport_ch3(const StackSurvey *stack, const char *device, const char *name,
                                 GPtrArray *settings)
{
    if (g_str_equal(name, "shm"))
        return strstr(device, "sock") ? "this MPICH's device, ch3:sock, has only TCP" : NULL;
    if (!g_str_equal(name, "tcp"))
        return "this MPICH's device, ch3, does not have it";
    if (survey_is_older_than(stack, "3.3"))
        strv_add(settings, "MPIR_CVAR_CH3_NOLOCAL=1", "MPIR_CVAR_NEMESIS_NETMOD=tcp", NULL);
    else
        strv_add(settings, no_local, NULL);
    return NULL;
}

static const char *transport_ch4(const StackSurvey *stack, const char *device, const char *name,
                                 GPtrArray *settings)
{
    bool has_ucx = strstr(device, "ucx"), tcp = g_str_equal(name, "tcp");
    if (g_str_equal(name, "shm")) {
        strv_add(settings, has_ucx ? UCX_OVER_SHARED_MEMORY : NULL, NULL);
        return NULL;
    }
    if (g_str_equal(name, "ucx") || (tcp && has_ucx)) {
        strv_add(settings, "MPIR_CVAR_CH4_NETMOD=ucx", no_local, tcp ? UCX_OVER_TCP : NULL, NULL);
        return has_ucx ? NULL : "this MPICH is built without UCX";
    }
    if (g_str_equal(name, "ofi") || tcp) {
        strv_add(settings, "MPIR_CVAR_CH4_NETMOD=ofi", no_local,
                 tcp || !stack->has_rdma ? OFI_OVER_TCP : NULL, NULL);
        return strstr(device, "ofi") || !has_ucx ? NULL : "this MPICH is built without libfabric";
    }
    return "MPICH has no openib transport";
}

static const char *transport(const StackSurvey *stack, const char *name, GPtrArray *settings)
{
    /* On one host the older MVAPICH uses shared memory, and has no switch to TCP. */
    if (g_str_equal(stack->name, "mvapich") && !is_recent_mvapich(stack) &&
        g_str_equal(name, "shm"))
        return NULL;
    if (!g_str_equal(stack->name, "mpich") && !is_recent_mvapich(stack))
        return "rankgrid does not know this MPI's settings; describe them under 'transports'";
    g_autofree char *device = device_of(stack);
    return g_str_has_prefix(device, "ch3") ? transport_ch3(stack, device, name, settings)
                                           : transport_ch4(stack, device, name, settings);
}

static const char *transport_limit(const StackSurvey *stack G_GNUC_UNUSED, const char *name,
                                   const char *failure)
{
    return !g_str_equal(name, "shm") &&
                   g_str_equal(failure, "MPI_Win_allocate_shared failed with MPI_ERR_OTHER")
               ? "MPICH takes the ranks to be on different hosts, which share no memory"
               : NULL;
}

static void prepare(const StackSurvey *stack, const LaunchConditions *conditions G_GNUC_UNUSED,
                    GPtrArray *arguments G_GNUC_UNUSED, GPtrArray *settings)
{
    if (stack->in_allocation)
        strv_add(settings, "HYDRA_RMK=user", "HYDRA_LAUNCHER=fork", NULL);
}

/* Over libfabric, MPICH copies through the host's memory unless it is told otherwise. */
static void keep_device_buffers(bool peers_hidden G_GNUC_UNUSED, GPtrArray *settings)
{
    settings_keep_ucx_device_buffers(settings);
}

static void route(const StackSurvey *stack G_GNUC_UNUSED, const Route *to, GPtrArray *arguments,
                  GPtrArray *settings G_GNUC_UNUSED)
{
    strv_add(arguments, "-launcher", "rsh", "-launcher-exec", to->shell, NULL);
    strv_add(arguments, "-hosts", to->hosts, to->interface ? "-iface" : NULL, to->interface, NULL);
}

/* Newer releases of Hydra cannot spawn once they are given a binding, even `none`. Unlike its
 * relatives, MPICH's own Hydra binds only when asked. */
static void leave_unbound(const StackSurvey *stack, PlacementWords *words)
{
    if (is_recent_mvapich(stack) ||
        (g_str_equal(stack->name, "mpich") && !survey_is_older_than(stack, "4.1a0")))
        strv_add(words->settings, "HYDRA_BINDING", NULL);
    else
        words_add(words, "--bind-to", "none", NULL);
}

static void place(const StackSurvey *stack, PlacementWords *words, const Placement *placement,
                  bool dry_run)
{
    unsigned cores = placement_cores_per_rank(placement);
    /* Hydra has no span. Real hosts have been dealt their ranks by rankgrid. */
    if (placement->map_by == MAP_BY_NODE || (placement->span && dry_run))
        words_add(words, "-ppn", "1", NULL);
    if (placement->bind_to == BIND_TO_NONE) {
        leave_unbound(stack, words);
        return;
    }
    words_add(words, "-bind-to", NULL);
    if (placement->bind_to == BIND_TO_CORE)
        words_add_printf(words, "core:%u", cores);
    else
        words_add(words, placement_bind_to_names[placement->bind_to], NULL);

    words_add(words, "-map-by", NULL);
    if (placement->map_by == MAP_BY_CORE || placement->map_by == MAP_BY_NODE)
        words_add_printf(words, "core:%u", cores);
    else
        words_add(words, placement_map_by_names[placement->map_by], NULL);
}

static void confine(const StackSurvey *stack G_GNUC_UNUSED, PlacementWords *words,
                    const char *topology_file)
{
    words_set_topology(words, topology_file, true);
    /* The ranks must see the real machine. Hydra cannot unset a variable, and an empty
     * HWLOC_XMLFILE makes hwloc print warnings. */
    words_add(words, "-genv", HWLOC_COMPONENTS, "-xml", NULL);
}

/*
 * Hydra has no dry run. But its fork launcher starts every host's proxy on this machine, and on a
 * described topology binding does nothing, so it can launch `echo` and report the masks.
 */
static void dry_run(const StackSurvey *stack G_GNUC_UNUSED, PlacementWords *words,
                    const GPtrArray *hosts, unsigned ranks)
{
    /* Numeric loopback addresses, which no version has any cause to look up. */
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < hosts->len; i++)
        g_string_append_printf(list, "%s127.1.%u.%u:%u", i ? "," : "", i / 256, i % 256,
                               MAX(1, ((PlacementHost *)hosts->pdata[i])->slots));
    words_set(words, "HYDRA_TOPO_DEBUG", "1");
    words_add(words, "-launcher", "fork", "-rmk", "user", "-localhost", "127.0.0.1", "-hosts",
              list->str, "-prepend-pattern", "<%r@%h>", "-n", NULL);
    words_add_printf(words, "%u", ranks);
    /* If rank 0 ends before Hydra has passed it the end of its input, Hydra dies of SIGPIPE. */
    words_add(words, "sh", "-c", "echo; test \"$PMI_RANK\" != 0 || cat", NULL);
}

/* From "process 1 binding: 00110000", a digit for each CPU. An unbound rank prints no such line. */
static CpuSet *read_mask(const char *text)
{
    static const char label[] = "binding:";
    CpuSet *cpus = hwloc_bitmap_alloc();
    const char *digit = strstr(text, label);
    unsigned cpu = 0;
    for (digit = digit ? digit + strlen(label) : ""; *digit && *digit != '\n'; digit++) {
        if (*digit == '1')
            hwloc_bitmap_set(cpus, cpu);
        cpu += g_ascii_isdigit(*digit);
    }
    return cpus;
}

static void read_dry_run(const PlacementContext *context, const char *output, GPtrArray *bindings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GMatchInfo) match =
        output_search("<(\\d+)@127\\.1\\.(\\d+)\\.(\\d+)>([^<]*)", output);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        /* The mask is printed before the program starts, so it comes first. */
        unsigned rank = match_number(match, 1);
        if (!g_hash_table_add(seen, GUINT_TO_POINTER(rank)))
            continue;
        g_autofree char *text = g_match_info_fetch(match, 4);
        g_autoptr(CpuSet) cpus = read_mask(text);
        unsigned host = match_number(match, 2) * 256 + match_number(match, 3);
        dry_run_add_binding(bindings, context, rank, host, cpus);
    }
}

const MpiFamily family_mpich = {
    .kind = "mpich",
    .title = "MPICH",
    .recognise = recognise,
    .launcher_signs = WORDS("hydra", "mpich"),
    /* The others mention MPICH too, so they come first. */
    .libraries =
        (const FamilyLibrary[]){
            { "MVAPICH", "mvapich",
              .unpinned = WORDS("MV2_ENABLE_AFFINITY=0", "MVP_ENABLE_AFFINITY=0") },
            { "CRAY MPICH", "cray-mpich", WORDS("cray_shasta", "pmi2") },
            { "MPICH", "mpich" },
            { NULL } },
    .version_opening = "MPICH Version:",
    /* MVAPICH's launcher calls itself MPICH's Hydra, and gives that one's version. */
    .description_command = WORDS("mpichversion"),
    .rank_variable = PMI_RANK_VARIABLE,
    .prepare = prepare,
    .transport = transport,
    .transport_limit = transport_limit,
    .between_hosts = settings_name_tcp_interface,
    .keep_device_buffers = keep_device_buffers,
    .route = route,
    .isolated_settings = WORDS("MPIR_CVAR_CH4_CMA_ENABLE=0"),
    .leave_unbound = leave_unbound,
    .place = place,
    .confine = confine,
    .dry_run = dry_run,
    .read_dry_run = read_dry_run,
    .refusal = "^(.*(?:binding|mapping).*(?:fail|error|unable|not ).*|"
               ".*(?:fail|error|unable|unrecognized).*(?:bind|mapping).*)$",
    .run_variables = WORDS("MPIR_", "MPICH_", "HYDRA_", "MV2_", "MVP_"),
    .own_variables = WORDS("MPIR_", "MV2_", "MVP_"),
    .build_variables = (const char *const[]){ NULL },
    .compiler_prefix = "MPICH",
};
