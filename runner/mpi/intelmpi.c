/* Intel MPI from 2019 on. It has MPICH's binary interface, but a launcher of its own, which takes
 * the options of MPICH's Hydra and ignores many of them. So nearly all goes through variables. */
#include "base/strv.h"
#include "helpers/observer/launch_variables.h"
#include "runner/mpi/placement_words.h"

#include <string.h>

#define UNPINNED "I_MPI_PIN=0"

static const char *recognise(const char *version_output)
{
    return strstr(version_output, "Intel(R) MPI") ? "intelmpi" : NULL;
}

/* Site modules set either variable, and MPI_Init fails if they disagree. */
static void use_tcp_provider(GPtrArray *settings)
{
    strv_add(settings, OFI_OVER_TCP, "I_MPI_OFI_PROVIDER=tcp", NULL);
}

static const char *transport(const StackSurvey *stack, const char *name, GPtrArray *settings)
{
    if (survey_is_older_than(stack, "2019"))
        return "rankgrid knows the settings of Intel MPI from 2019 on; describe them under "
               "'transports'";
    if (!g_strv_contains(WORDS("shm", "tcp", "ofi"), name))
        return "Intel MPI has only shared memory and libfabric";
    /* With shm alone, MPI_Comm_spawn crashes. Where shared memory reaches, TCP is not used. */
    strv_add(settings, g_str_equal(name, "shm") ? "I_MPI_FABRICS=shm:ofi" : "I_MPI_FABRICS=ofi",
             NULL);
    if (!g_str_equal(name, "ofi") || !stack->has_rdma)
        use_tcp_provider(settings);
    return NULL;
}

static void prepare(const StackSurvey *stack, const LaunchConditions *conditions,
                    GPtrArray *arguments G_GNUC_UNUSED, GPtrArray *settings)
{
    /* The library yields by itself where its own ranks outnumber the cores, but it cannot know of
     * other cells on them. */
    if (conditions->oversubscribed && !stack->untuned)
        strv_add(settings, "I_MPI_THREAD_YIELD=2", "I_MPI_SPIN_COUNT=1", NULL);
    /* The launcher would start on the nodes of the scheduler's list, whatever its bootstrap. Hosts
     * on its command line still win. */
    if (stack->in_allocation)
        strv_add(settings, "I_MPI_HYDRA_HOSTS_GROUP=localhost", "I_MPI_HYDRA_BOOTSTRAP=fork",
                 "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0",
                 NULL);
}

/* -hosts takes a lone "a:2" as a name, and ignores the counts of several. Proxies that started each
 * other would not be the host agent's to keep. */
static void route(const StackSurvey *stack G_GNUC_UNUSED, const Route *to, GPtrArray *arguments,
                  GPtrArray *settings)
{
    strv_add(arguments, "-bootstrap", "rsh", "-bootstrap-exec", to->shell, "-machinefile",
             to->host_file, to->interface ? "-iface" : NULL, to->interface, NULL);
    strv_add(settings, "I_MPI_HYDRA_BRANCH_COUNT=0", NULL);
}

static void leave_unbound(const StackSurvey *stack G_GNUC_UNUSED, PlacementWords *words)
{
    strv_add(words->settings, UNPINNED, NULL);
}

/* The launcher keeps to the affinity mask that it inherits, so it needs no `confine`. */
static void place(const StackSurvey *stack, PlacementWords *words, const Placement *placement,
                  bool dry_run G_GNUC_UNUSED)
{
    unsigned cores = placement_cores_per_rank(placement);
    bool spreads = placement->map_by == MAP_BY_SOCKET || placement->map_by == MAP_BY_NUMA;
    if (placement->bind_to == BIND_TO_NONE) {
        leave_unbound(stack, words);
        return;
    }
    words_set(words, "I_MPI_PIN", "1");
    words_set(words, "I_MPI_PIN_RESPECT_CPUSET", "1");
    words_set(words, "I_MPI_PIN_ORDER", spreads ? "scatter" : "compact");
    if (placement->bind_to != BIND_TO_CORE || cores == 1) {
        words_set(words, "I_MPI_PIN_DOMAIN", placement_bind_to_names[placement->bind_to]);
        return;
    }
    /* The size would otherwise count hardware threads. */
    words_set(words, "I_MPI_PIN_CELL", "core");
    g_ptr_array_add(words->settings, g_strdup_printf("I_MPI_PIN_DOMAIN=%u", cores));
}

const MpiFamily family_intelmpi = {
    .kind = "intelmpi",
    .title = "Intel MPI",
    .derived_from = "mpich",
    .recognise = recognise,
    .launcher_signs = (const char *const[]){ NULL },
    .libraries =
        (const FamilyLibrary[]){ { "Intel(R) MPI", "intelmpi", .unpinned = WORDS(UNPINNED) },
                                 { NULL } },
    .version_opening = "Intel(R) MPI Library",
    .rank_variable = PMI_RANK_VARIABLE,
    .prepare = prepare,
    .transport = transport,
    .between_hosts = settings_name_tcp_interface,
    .route = route,
    .isolated_settings = WORDS("I_MPI_SHM_CMA=0"),
    .leave_unbound = leave_unbound,
    .place = place,
    .run_variables = WORDS("I_MPI_"),
    .own_variables = WORDS("I_MPI_"),
    .build_variables = (const char *const[]){ NULL },
    .compiler_prefix = "I_MPI",
};
