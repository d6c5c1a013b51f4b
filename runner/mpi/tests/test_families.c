#include "runner/mpi/placement_words.h"
#include "tests/support/unit.h"

#define FABRICS "mca:pml:ucx:version\nmca:mtl:ofi:version\n"

static const StackSurvey openmpi_4 = { "openmpi", "4.1.4", "",
                                       FABRICS "mca:btl:vader:version\nmca:btl:openib:version" };
static const StackSurvey openmpi_4_rdma = { "openmpi", "4.1.4", "",
                                            FABRICS "mca:btl:openib:version", true };
static const StackSurvey openmpi_5 = { "openmpi", "5.0.11", "", FABRICS "mca:btl:sm:version" };
static const StackSurvey openmpi_bare = { "openmpi", "3.1.6", "", "mca:btl:vader:version" };
static const StackSurvey openmpi_unlisted = { "openmpi", "1.8.1", "", "" };
static const StackSurvey mpich_3_2 = { "mpich", "3.2.1", "MPICH Device:    \tch3:nemesis\n", "" };
static const StackSurvey mpich_3_3 = { "mpich", "3.3.2", "", "" };
static const StackSurvey mpich_sock = { "mpich", "4.1", "'--with-device=ch3:sock' '--x'", "" };
static const StackSurvey mpich_4 = { "mpich", "4.0.2", "MPICH Device:\tch4:ucx\n--with-ofi", "" };
static const StackSurvey mpich_ofi = { "mpich", "4.2.0", "MPICH Device: ch4:ofi\n", "" };
static const StackSurvey mpich_5 = { "mpich", "5.0.2", "MPICH Device: ch4:ucx ofi\n", "" };
static const StackSurvey intel = { "intelmpi", "2021.10", "", "" };
static const StackSurvey intel_rdma = { "intelmpi", "2021.10", "", "", true };
static const StackSurvey intel_2018 = { "intelmpi", "2018", "", "" };
static const StackSurvey mvapich_2 = { "mvapich", "2.3.7", "MVAPICH2 Device :\tch3:mrail\n", "" };
static const StackSurvey mvapich_4 = { "mvapich", "4.1", "MVAPICH Device:  ch4:ucx ofi\n", "" };
static const StackSurvey mvapich_ofi = { "mvapich", "4.0", "MVAPICH Device:  ch4:ofi\n", "" };

#define OB1 "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,"
#define WINDOWS " OMPI_MCA_osc=^ucx"
#define TCP "tcp" WINDOWS " OMPI_MCA_btl_tcp_if_include=lo"
#define OMPI_UCX "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
#define OMPI_OFI "OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi"
#define CH4(netmod) "MPIR_CVAR_CH4_NETMOD=" netmod " MPIR_CVAR_NOLOCAL=1"
#define INTEL_TCP " FI_PROVIDER=tcp I_MPI_OFI_PROVIDER=tcp"

/* No settings: the stack lacks the transport. */
static const struct {
    const StackSurvey *stack;
    const char *transport;
    const char *settings;
} transports[] = {
    { &openmpi_4, "shm", OB1 "vader," TCP },
    { &openmpi_5, "shm", OB1 "sm," TCP },
    { &openmpi_unlisted, "shm", OB1 "vader," TCP },
    { &openmpi_4, "tcp", OB1 TCP },
    { &openmpi_5, "tcp", OB1 TCP },
    { &openmpi_4, "ucx", OMPI_UCX },
    { &openmpi_5, "ucx", OMPI_UCX },
    { &openmpi_4, "ofi", OMPI_OFI " OMPI_MCA_mtl_ofi_provider_include=tcp" },
    { &openmpi_5, "ofi", OMPI_OFI " OMPI_MCA_mtl_ofi_provider_include=tcp" },
    { &openmpi_4_rdma, "ofi", OMPI_OFI },
    { &openmpi_4_rdma, "openib", OB1 "openib" WINDOWS " OMPI_MCA_btl_openib_allow_ib=1" },
    { &openmpi_4, "openib" },
    { &openmpi_5, "openib" },
    { &openmpi_bare, "ucx" },
    { &openmpi_bare, "ofi" },
    { &openmpi_unlisted, "ucx" },
    { &mpich_3_2, "shm", "" },
    { &mpich_3_2, "tcp", "MPIR_CVAR_CH3_NOLOCAL=1 MPIR_CVAR_NEMESIS_NETMOD=tcp" },
    { &mpich_3_3, "tcp", "MPIR_CVAR_NOLOCAL=1" },
    { &mpich_3_3, "ucx" },
    { &mpich_sock, "shm" },
    { &mpich_4, "shm", "UCX_TLS=sm,self" },
    { &mpich_4, "tcp", CH4("ucx") " UCX_TLS=tcp,self" },
    { &mpich_4, "ucx", CH4("ucx") },
    { &mpich_4, "ofi" },
    { &mpich_4, "openib" },
    { &mpich_ofi, "shm", "" },
    { &mpich_ofi, "tcp", CH4("ofi") " FI_PROVIDER=tcp" },
    { &mpich_ofi, "ucx" },
    { &mpich_5, "shm", "UCX_TLS=sm,self" },
    { &mpich_5, "tcp", CH4("ucx") " UCX_TLS=tcp,self" },
    { &mpich_5, "ucx", CH4("ucx") },
    { &mpich_5, "ofi", CH4("ofi") " FI_PROVIDER=tcp" },
    { &intel, "shm", "I_MPI_FABRICS=shm:ofi" INTEL_TCP },
    { &intel, "ofi", "I_MPI_FABRICS=ofi" INTEL_TCP },
    { &intel, "ucx" },
    { &intel_rdma, "tcp", "I_MPI_FABRICS=ofi" INTEL_TCP },
    { &intel_rdma, "ofi", "I_MPI_FABRICS=ofi" },
    { &intel_2018, "tcp" },
    { &mvapich_2, "shm", "" },
    { &mvapich_2, "tcp" },
    { &mvapich_4, "tcp", CH4("ucx") " UCX_TLS=tcp,self" },
    { &mvapich_ofi, "tcp", CH4("ofi") " FI_PROVIDER=tcp" },
    { &mvapich_ofi, "ucx" },
};

static char *joined(GPtrArray *texts)
{
    g_ptr_array_add(texts, NULL);
    return g_strjoinv(" ", (char **)texts->pdata);
}

START_TEST(test_transport)
{
    const StackSurvey *stack = transports[_i].stack;
    const MpiFamily *launcher = mpi_family_of_library(stack->name);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    const char *lack = launcher->transport(stack, transports[_i].transport, settings);
    g_autofree char *text = lack ? NULL : joined(settings);
    ck_assert_pstr_eq(text, transports[_i].settings);
}
END_TEST

#define NO_FABRIC                                                                                  \
    "OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,portals4,scif,uct,ugni,usnic" WINDOWS               \
    " OMPI_MCA_btl_tcp_if_include=lo"
#define QUIET " UCX_WARN_INVALID_CONFIG=n"
#define UCX_COPIES " UCX_TLS=tcp,self,cuda_copy,gdr_copy,rocm_copy,ze_copy" QUIET

static const StackSurvey openmpi_windows = { "openmpi", "4.1.4", "",
                                             "mca:osc:pt2pt:\nmca:osc:ucx:" };

static const struct {
    const StackSurvey *stack;
    const char *transport;
    bool peers_hidden;
    const char *ending;
} on_gpus[] = {
    { &openmpi_4, "shm", false, NO_FABRIC },
    { &openmpi_5, "shm", true, NO_FABRIC " OMPI_MCA_btl_smcuda_use_cuda_ipc=0" },
    { &openmpi_5, "tcp", false, OB1 TCP },
    { &openmpi_windows, "tcp", false, "=^ucx" UCX_COPIES },
    { &openmpi_5, "ucx", false, OMPI_UCX },
    { &mpich_5, "shm", true, "UCX_TLS=sm,self,cuda,rocm,ze" QUIET },
    { &mpich_5, "tcp", false, CH4("ucx") UCX_COPIES },
    { &mvapich_4, "shm", false, "UCX_TLS=sm,self,cuda,rocm,ze" QUIET },
    { &mvapich_4, "tcp", false, CH4("ucx") UCX_COPIES },
    { &mpich_5, "ucx", false, CH4("ucx") },
    { &mpich_5, "ofi", false, CH4("ofi") " FI_PROVIDER=tcp" },
};

START_TEST(test_device_buffers)
{
    const StackSurvey *stack = on_gpus[_i].stack;
    const MpiFamily *family = mpi_family_of_library(stack->name);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    family->transport(stack, on_gpus[_i].transport, settings);
    family->keep_device_buffers(on_gpus[_i].peers_hidden, settings);
    g_autofree char *text = joined(settings);
    ck_assert_msg(g_str_has_suffix(text, on_gpus[_i].ending), "%s", text);
}
END_TEST

static const StackSurvey openmpi_untuned = { "openmpi", "4.1.4", "", "", .untuned = true };
static const StackSurvey intel_untuned = { "intelmpi", "2021.10", "", "", .untuned = true };

#define NO_DELAY "_MCA_odls_base_sigkill_timeout=0 RANKGRID_MPI_PMIX_NODELAY=1"

static const struct {
    const StackSurvey *stack;
    LaunchConditions conditions;
    const char *arguments;
    const char *settings;
} launches[] = {
    { &openmpi_4,
      { .as_root = true },
      "--oversubscribe",
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI" NO_DELAY },
    { &openmpi_bare, { .as_root = true }, "--allow-run-as-root --oversubscribe", "OMPI" NO_DELAY },
    { &openmpi_unlisted, { .as_root = true }, "--oversubscribe", "OMPI" NO_DELAY },
    { &openmpi_5,
      { .oversubscribed = true },
      "--oversubscribe",
      "OMPI_MCA_mpi_yield_when_idle=1 PRTE" NO_DELAY },
    { &openmpi_untuned, { .oversubscribed = true }, "--oversubscribe", "" },
    { &openmpi_5, { .keeps_to_slots = true }, "", "PRTE" NO_DELAY },
    { &intel, { .as_root = true }, "", "" },
    { &intel, { .oversubscribed = true }, "", "I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=1" },
    { &intel_untuned, { .oversubscribed = true }, "", "" },
};

START_TEST(test_launch)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    const MpiFamily *family = mpi_family_of_library(launches[_i].stack->name);
    family->prepare(launches[_i].stack, &launches[_i].conditions, arguments, settings);
    g_autofree char *argument_text = joined(arguments);
    g_autofree char *setting_text = joined(settings);
    ck_assert_str_eq(argument_text, launches[_i].arguments);
    ck_assert_str_eq(setting_text, launches[_i].settings);
}
END_TEST

static const struct {
    const StackSurvey *stack;
    const char *arguments;
    const char *settings;
} unbound[] = {
    { &mpich_4, "--bind-to none", "" },
    { &mpich_5, "", "HYDRA_BINDING" },
    { &mvapich_2, "--bind-to none", "" },
    { &mvapich_4, "", "HYDRA_BINDING" },
};

START_TEST(test_hydra_without_a_placement)
{
    g_autoptr(PlacementWords) words = placement_launch_words(&family_mpich, unbound[_i].stack,
                                                             &(PlacementContext){ 0 }, NULL, NULL);
    g_autofree char *arguments = joined(words->arguments);
    g_autofree char *settings = joined(words->settings);
    ck_assert_str_eq(arguments, unbound[_i].arguments);
    ck_assert_str_eq(settings, unbound[_i].settings);
}
END_TEST

#define PINS(order) "I_MPI_PIN=1 I_MPI_PIN_RESPECT_CPUSET=1 I_MPI_PIN_ORDER=" order " I_MPI_PIN_"

static const struct {
    Placement placement;
    const char *settings;
} intel_placements[] = {
    { { .map_by = MAP_BY_CORE }, PINS("compact") "DOMAIN=core" },
    { { .map_by = MAP_BY_SOCKET, .cores_per_rank = 2 },
      PINS("scatter") "CELL=core I_MPI_PIN_DOMAIN=2" },
    { { .map_by = MAP_BY_NUMA, .cores_per_rank = 2, .bind_to = BIND_TO_NUMA },
      PINS("scatter") "DOMAIN=numa" },
    { { .map_by = MAP_BY_NODE, .bind_to = BIND_TO_NONE }, "I_MPI_PIN=0" },
};

START_TEST(test_intel_placement)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    family_intelmpi.place(&intel, &(PlacementWords){ .settings = settings },
                          &intel_placements[_i].placement, false);
    g_autofree char *text = joined(settings);
    ck_assert_str_eq(text, intel_placements[_i].settings);
}
END_TEST

/* What a launcher says, its kind, and mpi.name. */
static const char *const launchers[][3] = {
    { "mpirun.openmpi (OpenRTE) 4.1.4", "openmpi", "openmpi" },
    { "mpirun (Open MPI) 5.0.11", "openmpi", "openmpi" },
    { "HYDRA build details:\n    Version: 4.0.2", "mpich", "mpich" },
    { "Intel(R) MPI Library for Linux* OS, Version 2021.10", "intelmpi", "intelmpi" },
    { "slurm 22.05.8", "generic", "unknown" },
};

START_TEST(test_recognise_launcher)
{
    const char *name = NULL;
    ck_assert_ptr_eq(mpi_family_recognise(launchers[_i][0], &name),
                     mpi_family_by_kind(launchers[_i][1]));
    ck_assert_str_eq(name, launchers[_i][2]);
}
END_TEST

static const char *const libraries[][2] = {
    { "Open MPI v4.1.4, package: Debian OpenMPI", "openmpi" },
    { "MPICH Version:\t4.0.2", "mpich" },
    { "MVAPICH Version: 3.0\nMPICH ABI: 13:12:1", "mvapich" },
    { "MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)", "cray-mpich" },
    { "Something MPI 1.0", NULL },
};

START_TEST(test_recognise_library)
{
    ck_assert_pstr_eq(mpi_library_name(libraries[_i][0]), libraries[_i][1]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_transport, transports);
    ADD_TABLE_TEST(tests, test_device_buffers, on_gpus);
    ADD_TABLE_TEST(tests, test_launch, launches);
    ADD_TABLE_TEST(tests, test_hydra_without_a_placement, unbound);
    ADD_TABLE_TEST(tests, test_intel_placement, intel_placements);
    ADD_TABLE_TEST(tests, test_recognise_launcher, launchers);
    ADD_TABLE_TEST(tests, test_recognise_library, libraries);
}
