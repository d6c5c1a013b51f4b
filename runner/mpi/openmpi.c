/* Open MPI, whose mpirun is ORTE up to version 4 and PRRTE from version 5.
 *
 * Parameters go in the environment, not on the command line: they then also reach an mpirun that a
 * test starts itself, and a suite's own --mca overrides them instead of clashing. */
#include "base/strv.h"
#include "helpers/observer/launch_variables.h"
#include "helpers/observer/protocol.h"
#include "runner/mpi/placement_words.h"

#include <stdlib.h>
#include <string.h>

#define ORTE_NO_SCHEDULER "^slurm,tm,lsf,gridengine"
#define PRRTE_NO_SCHEDULER "^slurm,pbs,lsf,gridengine"
#define WITHOUT_UCX "^ucx"

static const char over_loopback[] = "OMPI_MCA_btl_tcp_if_include=lo";
static const char windows_may_use_ucx[] = OBSERVER_ENV_UNTHREADED_OSC "=" WITHOUT_UCX;
static const char ofi_over_tcp[] = "OMPI_MCA_mtl_ofi_provider_include=tcp";

static const char *recognise(const char *version_output)
{
    return strstr(version_output, "(Open MPI)") || strstr(version_output, "(OpenRTE)") ? "openmpi"
                                                                                       : NULL;
}

static bool has_component(const StackSurvey *stack, const char *component)
{
    g_autofree char *line = g_strdup_printf("mca:%s:", component);
    return strstr(stack->inventory, line) != NULL;
}

/* Without pml=ob1, UCX takes the data wherever it can, whatever the btl list says, and
 * windows do the same. Naming osc also brings back pt2pt, which Debian turns off, and without which
 * version 4 has no windows over TCP. */
static void use_btl(GPtrArray *settings, const char *btl)
{
    strv_add(settings, "OMPI_MCA_pml=ob1", NULL);
    g_ptr_array_add(settings, g_strdup_printf("OMPI_MCA_btl=self,%s", btl));
    strv_add(settings, "OMPI_MCA_osc=" WITHOUT_UCX, NULL);
}

static const char *use_fabric(const StackSurvey *stack, const char *name, GPtrArray *settings)
{
    if (!*stack->inventory)
        return "there is no ompi_info beside the launcher to say whether it is built in";
    if (g_str_equal(name, "ucx")) {
        /* Otherwise UCX declines on a machine without InfiniBand. */
        strv_add(settings, "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any",
                 "OMPI_MCA_pml_ucx_devices=any", NULL);
        return has_component(stack, "pml:ucx") ? NULL : "this Open MPI is built without UCX";
    }
    if (g_str_equal(name, "ofi")) {
        strv_add(settings, "OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi",
                 stack->has_rdma ? NULL : ofi_over_tcp, NULL);
        return has_component(stack, "mtl:ofi") ? NULL : "this Open MPI is built without libfabric";
    }
    use_btl(settings, "openib");
    strv_add(settings, "OMPI_MCA_btl_openib_allow_ib=1", NULL);
    if (!has_component(stack, "btl:openib"))
        return "this Open MPI has no openib component";
    return stack->has_rdma ? NULL : "this machine has no RDMA device";
}

static const char *transport(const StackSurvey *stack, const char *name, GPtrArray *settings)
{
    if (g_str_equal(name, "shm")) {
        /* Open MPI 5 calls it sm, and still takes the old name. */
        bool renamed = *stack->inventory && !has_component(stack, "btl:vader");
        /* Shared memory does not reach a spawned process. Where it does reach, TCP is not used. */
        use_btl(settings, renamed ? "sm,tcp" : "vader,tcp");
        strv_add(settings, over_loopback, NULL);
        return NULL;
    }
    if (g_str_equal(name, "tcp")) {
        /* Loopback is left out by default, and may be the only interface. */
        use_btl(settings, "tcp");
        strv_add(settings, over_loopback, NULL);
        if (has_component(stack, "osc:pt2pt") && has_component(stack, "osc:ucx"))
            strv_add(settings, windows_may_use_ucx, NULL);
        return NULL;
    }
    return use_fabric(stack, name, settings);
}

static const char *transport_limit(const StackSurvey *stack, const char *name, const char *failure)
{
    return g_str_equal(name, "tcp") && survey_is_older_than(stack, "5.0a0") &&
                   g_pattern_match_simple("MPI_Win_create* failed with MPI_ERR_WIN", failure)
               ? "Open MPI 4 has windows with MPI_THREAD_MULTIPLE only through UCX"
               : NULL;
}

static void prepare(const StackSurvey *stack, const LaunchConditions *conditions,
                    GPtrArray *arguments, GPtrArray *settings)
{
    if (conditions->as_root && survey_is_older_than(stack, "4.0"))
        strv_add(arguments, survey_is_older_than(stack, "1.8.2") ? NULL : "--allow-run-as-root",
                 NULL);
    else if (conditions->as_root)
        strv_add(settings, "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", NULL);
    if (!conditions->keeps_to_slots)
        strv_add(arguments, "--oversubscribe", NULL);
    if (stack->in_allocation && survey_is_older_than(stack, "5.0a0"))
        strv_add(settings, "OMPI_MCA_ras=^slurm", "OMPI_MCA_plm=^slurm", NULL);
    else if (stack->in_allocation)
        strv_add(settings, "PRTE_MCA_ras=^slurm", "PRTE_MCA_plm=^slurm", NULL);
    if (stack->untuned)
        return;
    if (conditions->oversubscribed)
        strv_add(settings, "OMPI_MCA_mpi_yield_when_idle=1", NULL);
    /* The wrappers have given the ranks their time already; this is up to two seconds more. */
    strv_add(settings,
             survey_is_older_than(stack, "5.0a0") ? "OMPI_MCA_odls_base_sigkill_timeout=0"
                                                  : "PRTE_MCA_odls_base_sigkill_timeout=0",
             NULL);
    strv_add(settings, OBSERVER_ENV_PMIX_NODELAY "=1", NULL);
}

static void between_hosts(const char *interface, GPtrArray *settings)
{
    guint loopback = 0;
    if (g_ptr_array_find_with_equal_func(settings, over_loopback, g_str_equal, &loopback))
        g_ptr_array_remove_index(settings, loopback);
    if (!interface)
        return;
    g_ptr_array_add(settings, g_strconcat("OMPI_MCA_btl_tcp_if_include=", interface, NULL));
    /* Naming the interface would keep libfabric off a fabric, unless TCP is what is asked. */
    if (settings_have(settings, ofi_over_tcp))
        g_ptr_array_add(settings, g_strconcat("FI_TCP_IFACE=", interface, NULL));
}

static void keep_device_buffers(bool peers_hidden, GPtrArray *settings)
{
    /* The shared memory that takes device buffers is smcuda. To name it is an error where it cannot
     * be loaded, which ompi_info on a machine without a GPU does not tell; so name the others. */
    static const char all_but_fabrics[] = "OMPI_MCA_btl=^ofi,openib,portals4,scif,uct,ugni,usnic";
    settings_replace(settings, "OMPI_MCA_btl=self,vader,tcp", all_but_fabrics);
    settings_replace(settings, "OMPI_MCA_btl=self,sm,tcp", all_but_fabrics);
    /* Ranks that each call their GPU device 0 are taken to share it. smcuda then does not ask
     * whether they have peer access, and aborts if they have none. */
    if (peers_hidden)
        strv_add(settings, "OMPI_MCA_btl_smcuda_use_cuda_ipc=0", NULL);
    /* The observer would otherwise set this, with nothing for a GPU. */
    if (settings_have(settings, windows_may_use_ucx))
        strv_add(settings, UCX_OVER_TCP, NULL);
    settings_keep_ucx_device_buffers(settings);
}

/* Daemons that started each other, or left their session, would not be the host agent's to keep. */
static void route(const StackSurvey *stack, const Route *to, GPtrArray *arguments,
                  GPtrArray *settings)
{
    bool orte = survey_is_older_than(stack, "5.0a0");
    strv_add(arguments, "--host", to->hosts, NULL);
    /* A daemon insists on finding one of these, and during a set-up step its host has no shell. */
    g_ptr_array_add(settings,
                    g_strconcat(orte ? "OMPI_MCA_plm_rsh_agent=" : "PRTE_MCA_plm_ssh_agent=",
                                to->shell, ":false", NULL));
    if (orte)
        strv_add(settings, "OMPI_MCA_plm=rsh", "OMPI_MCA_plm_rsh_no_tree_spawn=1",
                 "OMPI_MCA_orte_leave_session_attached=1", "OMPI_MCA_orte_keep_fqdn_hostnames=1",
                 "OMPI_MCA_routed=direct", "OMPI_MCA_ras=" ORTE_NO_SCHEDULER, NULL);
    else
        strv_add(settings, "PRTE_MCA_plm=ssh", "PRTE_MCA_plm_ssh_no_tree_spawn=1",
                 "PRTE_MCA_prte_leave_session_attached=1", "PRTE_MCA_prte_keep_fqdn_hostnames=1",
                 "PRTE_MCA_ras=" PRRTE_NO_SCHEDULER, NULL);
    if (to->interface)
        g_ptr_array_add(settings, g_strconcat(orte ? "OMPI_MCA_oob_tcp_if_include="
                                                   : "PRTE_MCA_prte_if_include=",
                                              to->interface, NULL));
}

static bool places_with_prrte(const StackSurvey *stack)
{
    return strtoul(stack->version, NULL, 10) >= 5;
}

static void leave_unbound(const StackSurvey *stack G_GNUC_UNUSED, PlacementWords *words)
{
    words_add(words, "--bind-to", "none", NULL);
}

static void place(const StackSurvey *stack, PlacementWords *words, const Placement *placement,
                  bool dry_run)
{
    const char *socket_word = places_with_prrte(stack) ? "package" : "socket";
    /* The map that overloads says more than the refusal. In version 5 this would alter the map. */
    bool may_overload = placement->oversubscribe || (dry_run && !places_with_prrte(stack));
    const char *binding_modifier = may_overload ? ":overload-allowed" : "";
    /* Version 4's span ignores the counts that rankgrid has dealt out to real hosts, and within a
     * host changes nothing. */
    bool span = placement->span && (dry_run || places_with_prrte(stack));
    const char *object = placement_map_by_names[placement->map_by];
    const char *binding = placement_bind_to_names[placement->bind_to];
    unsigned cores = placement_cores_per_rank(placement);
    if (placement->map_by == MAP_BY_SOCKET)
        object = socket_word;
    if (placement->bind_to == BIND_TO_SOCKET)
        binding = socket_word;

    /* A core is too small to map by where a rank is bound to more than one. */
    if (placement->map_by == MAP_BY_CORE && (cores > 1 || placement->bind_to != BIND_TO_CORE))
        object = "slot";

    g_autoptr(GString) mapping = g_string_new(object);
    bool wide = placement->bind_to == BIND_TO_CORE && cores > 1;
    if (wide)
        g_string_append_printf(mapping, ":pe=%u", cores);
    if (span)
        g_string_append(mapping, wide && !places_with_prrte(stack) ? ",span" : ":span");
    words_add(words, "--map-by", mapping->str, NULL);
    /* Each host's ranks are to be consecutive, as their devices are. */
    if (span && !dry_run)
        words_add(words, "--rank-by", "slot", NULL);
    words_add(words, "--bind-to", NULL);
    words_add_printf(words, "%s%s", binding,
                     placement->bind_to == BIND_TO_NONE ? "" : binding_modifier);
}

/* --cpu-set would be simpler, but both versions refuse it beside --map-by. */
static void confine(const StackSurvey *stack, PlacementWords *words, const char *topology_file)
{
    if (places_with_prrte(stack))
        words_add(words, "--prtemca", "hwloc_use_topo_file", topology_file, NULL);
    else
        words_add(words, "--mca", "hwloc_base_topo_file", topology_file, NULL);
}

/* Not launching still asks DNS for each host. Without --novm, bindings at the mapping's own level
 * are left to the hosts, and not shown. */
static void dry_run(const StackSurvey *stack, PlacementWords *words, const GPtrArray *hosts,
                    unsigned ranks)
{
    if (places_with_prrte(stack))
        words_add(words, "--prtemca", "prte_do_not_resolve", "1", "--prtemca", "ras",
                  PRRTE_NO_SCHEDULER, "--runtime-options", "donotlaunch", "--display", "map", NULL);
    else
        words_add(words, "--novm", "--mca", "if_base_do_not_resolve", "1", "--mca", "ras",
                  ORTE_NO_SCHEDULER, "--do-not-launch", "--display-map", NULL);
    /* For a host without a count, --host takes one slot, and a hostfile one for each core. */
    GString *lines = g_string_new(NULL);
    for (unsigned i = 0; i < hosts->len; i++) {
        const PlacementHost *host = hosts->pdata[i];
        g_string_append_printf(lines, DRY_RUN_HOST_PREFIX "%u", i);
        if (host->slots)
            g_string_append_printf(lines, " slots=%u", host->slots);
        g_string_append_c(lines, '\n');
    }
    words->hostfile = g_string_free(lines, FALSE);
    words_add(words, "--allow-run-as-root", "-n", NULL);
    words_add_printf(words, "%u", ranks);
    words_add(words, "true", NULL);
}

static void add_object(CpuSet *cpus, const Topology *topology, hwloc_obj_type_t type,
                       unsigned index)
{
    hwloc_obj_t object = hwloc_get_obj_by_type(topology->hwloc, type, index);
    if (object)
        hwloc_bitmap_or(cpus, cpus, object->cpuset);
}

/* Version 4: "socket 0[core 1[hwt 0]]". Version 5: "package[0][core:L0-1]", or "[hwt:0-1]". */
static CpuSet *read_bound(const Topology *topology, const char *text)
{
    CpuSet *cpus = hwloc_bitmap_alloc();
    g_autoptr(GMatchInfo) match = output_search("\\[(core|hwt(?=:))[ :]L?([0-9,-]+)", text);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *unit = g_match_info_fetch(match, 1);
        g_autofree char *list = g_match_info_fetch(match, 2);
        g_autoptr(CpuSet) indices = cpu_set_parse(list);
        hwloc_obj_type_t type = *unit == 'c' ? topology_core_type(topology) : HWLOC_OBJ_PU;
        for (int i = -1; indices && (i = hwloc_bitmap_next(indices, i)) >= 0;)
            add_object(cpus, topology, type, (unsigned)i);
    }
    return cpus;
}

static void read_dry_run(const PlacementContext *context, const char *output, GPtrArray *bindings)
{
    unsigned host = G_MAXUINT;
    g_autoptr(GMatchInfo) match = output_search(
        "Data for node: " DRY_RUN_HOST_PREFIX "(\\d+)|Process rank: (\\d+) Bound: (.*)", output);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *bound = g_match_info_fetch(match, 3);
        if (!bound || !*bound) {
            host = match_number(match, 1);
            continue;
        }
        g_autoptr(CpuSet) cpus = read_bound(context->topology, bound);
        dry_run_add_binding(bindings, context, match_number(match, 2), host, cpus);
    }
}

const MpiFamily family_openmpi = {
    .kind = "openmpi",
    .title = "Open MPI",
    .recognise = recognise,
    .launcher_signs = WORDS("orterun", "prte", "openmpi"),
    .libraries =
        (const FamilyLibrary[]){ { "Open MPI", "openmpi", WORDS("pmix", "pmi2") }, { NULL } },
    .version_opening = "Open MPI v",
    .inventory_command = WORDS("ompi_info", "--parsable"),
    .rank_variable = OPEN_MPI_RANK_VARIABLE,
    .prepare = prepare,
    .transport = transport,
    .transport_limit = transport_limit,
    .between_hosts = between_hosts,
    .keep_device_buffers = keep_device_buffers,
    .route = route,
    .isolated_settings =
        WORDS("OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_smsc=^cma"),
    .leave_unbound = leave_unbound,
    .place = place,
    .confine = confine,
    .dry_run = dry_run,
    .read_dry_run = read_dry_run,
    /* Help messages stand between two lines of dashes. */
    .refusal = "(?s)^-{20,}\\n(?=.{0,300}?\\b(?:bind|bindings?|map|mapping|slots)\\b)(.*?)^-{20,}",
    .run_variables = WORDS("OMPI_", "OPAL_", "PRTE_"),
    .own_variables = WORDS("OMPI_", "PRTE_"),
    .build_variables = WORDS("OPAL_PREFIX=", "OMPI_LIBS="),
    .compiler_prefix = "OMPI",
};
