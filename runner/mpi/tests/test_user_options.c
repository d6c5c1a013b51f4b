#include "base/strv.h"
#include "runner/mpi/user_options.h"
#include "tests/support/unit.h"

static const StackSurvey openmpi = { "openmpi", "4.1.4" }, mpich = { "mpich", "4.0.2" },
                         intel = { "intelmpi", "2021.17" };

/* In all the tables, the words before the first option are variables. */
static void split(const char *line, GPtrArray *words, GPtrArray *variables)
{
    g_auto(GStrv) parts = g_strsplit(line, " ", -1);
    for (char **part = parts; *part; part++)
        strv_add(words->len == 0 && **part != '-' ? variables : words, *part, NULL);
}

static UserOptions *read_user(const StackSurvey *stack, const char *line)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    split(line, words, variables);
    return user_options_new(mpi_family_of_library(stack->name), stack, words, variables);
}

#define PLACED "--oversubscribe --map-by core --bind-to core"
#define CONFLICT(theirs, own)                                                                      \
    "the suite gives the launcher '" theirs "', which conflicts with '" own

static const struct {
    const StackSurvey *stack;
    const char *user, *own;
    const char *left; /* of rankgrid's own, or how the refusal begins */
    Topic stated;
} launches[] = {
    { &openmpi, "--mca btl tcp --report-bindings", PLACED, PLACED },
    { &openmpi, "--map-by socket:pe=2,span", PLACED, "--oversubscribe --bind-to core" },
    { &openmpi, "-map-by=socket", PLACED, "--oversubscribe --bind-to core" },
    { &openmpi, "--bynode --bind-to-socket", PLACED, "--oversubscribe" },
    { &openmpi, "--rankfile f", PLACED, "--oversubscribe" },
    { &openmpi, "--mca rmaps_base_mapping_policy node", PLACED, "--oversubscribe --bind-to core" },
    { &openmpi, "OMPI_MCA_hwloc_base_binding_policy=none", PLACED,
      "--oversubscribe --map-by core" },
    { &openmpi, "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", PLACED, PLACED,
      TOPIC_MAPPING },
    { &openmpi, "--nooversubscribe", PLACED, "--map-by core --bind-to core" },
    { &openmpi, "--map-by core:NOOVERSUBSCRIBE", PLACED, "--bind-to core" },
    { &openmpi, "--map-by nonsense", PLACED,
      CONFLICT("--map-by nonsense", "--map-by core' for the placement's 'map_by'"), TOPIC_MAPPING },
    { &openmpi, "--map-by core", PLACED, "--oversubscribe --bind-to core", TOPIC_MAPPING },
    { &openmpi, "OMPI_MCA_hwloc_base_binding_policy=none", PLACED,
      CONFLICT("OMPI_MCA_hwloc_base_binding_policy=none", "--bind-to core"), TOPIC_BINDING },
    { &openmpi, "-np 4", "-n 2", CONFLICT("-np 4", "-n 2' for the cell's ranks") },
    { &openmpi, "-np 2", "-n 2", "" },
    { &openmpi, "--mca x -n", "-n 2", "-n 2" },
    { &openmpi, "--hostfile f", "--host a:2", CONFLICT("--hostfile f", "--host a:2") },
    { &openmpi, "--mca ras x", "--mca ras ^slurm", CONFLICT("--mca ras x", "--mca ras") },
    { &openmpi, "OMPI_MCA_btl=tcp", "OMPI_MCA_btl=self OMPI_MCA_pml=ob1", "OMPI_MCA_pml=ob1" },
    { &openmpi, "HYDRA_BINDING=core", "--bind-to none", "--bind-to none" },
    { &mpich, "HYDRA_BINDING=core", "--bind-to none", "" },
    { &mpich, "-bind-to none", "--bind-to none", "" },
    { &mpich, "-ppn 2", "-ppn 1", CONFLICT("-ppn 2", "-ppn 1") },
    { &mpich, "-ppn 2", "-map-by socket", "-map-by socket", TOPIC_MAPPING },
    { &mpich, "-bootstrap ssh", "-launcher rsh", CONFLICT("-bootstrap ssh", "-launcher rsh") },
    { &mpich, "-launcher slurm", "HYDRA_LAUNCHER=fork", "HYDRA_LAUNCHER=fork" },
    { &mpich, "HYDRA_LAUNCHER=fork", "-launcher fork", "-launcher fork" },
    { &mpich, "HWLOC_SYNTHETIC=pu:2", "HWLOC_XMLFILE=f", CONFLICT("HWLOC_SYNTHETIC=pu:2", "HW") },
    { &mpich, "HWLOC_COMPONENTS=-gl", "-genv HWLOC_COMPONENTS -xml",
      "-genv HWLOC_COMPONENTS -xml" },
    { &intel, "I_MPI_PIN_DOMAIN=omp", "I_MPI_PIN=off", "" },
    { &intel, "I_MPI_PIN_DOMAIN=core", "I_MPI_PIN=1", "I_MPI_PIN=1" },
    { &intel, "-hosts a", "-machinefile f", CONFLICT("-hosts a", "-machinefile f") },
    { &intel, "-bind-to none", "I_MPI_PIN=off", "I_MPI_PIN=off" },
};

START_TEST(the_suite_prevails_or_is_refused)
{
    g_autoptr(UserOptions) user = read_user(launches[_i].stack, launches[_i].user);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *settings = g_ptr_array_new_with_free_func(g_free);
    split(launches[_i].own, words, settings);
    g_autoptr(GError) error = NULL;
    user_options_prevail(user, launches[_i].stated, words, 0, settings, &error);
    for (guint i = 0; i < words->len; i++)
        strv_add(settings, words->pdata[i], NULL);
    g_auto(GStrv) left = strv_from_array(settings);
    g_autofree char *line = g_strjoinv(" ", left);
    if (error)
        ck_assert_msg(*launches[_i].left && g_str_has_prefix(error->message, launches[_i].left),
                      "%s", error->message);
    else
        ck_assert_str_eq(line, launches[_i].left);
}
END_TEST

static const struct {
    const StackSurvey *stack;
    const char *user;
    bool binds;
    const char *exports;
} meanings[] = {
    { &openmpi, "--map-by socket", true, "" },
    { &openmpi, "--cpu-list 0", true, "" },
    { &openmpi, "--bind-to none", false, "" },
    { &openmpi, "OMPI_MCA_rmaps_base_mapping_policy=slot", false, "" },
    { &openmpi, "OMPI_MCA_rmaps_base_mapping_policy=slot:PE=2", true, "" },
    { &openmpi, "-x A=1=2 -x B -x C= --mca d e -x", false, "A=1=2 C=" },
    { &mpich, "-genv A -1 -env B=2 -binding core", true, "A=-1 B=2" },
    { &intel, "-genv I_MPI_PIN 0", false, "I_MPI_PIN=0" },
    { &intel, "-genv I_MPI_PIN_PROCESSOR_LIST 0", true, "I_MPI_PIN_PROCESSOR_LIST=0" },
};

START_TEST(options_are_understood)
{
    g_autoptr(UserOptions) user = read_user(meanings[_i].stack, meanings[_i].user);
    ck_assert_int_eq(user_options_bind(user), meanings[_i].binds);
    g_auto(GStrv) exports = user_options_exports(user);
    g_autofree char *line = g_strjoinv(" ", exports);
    ck_assert_str_eq(line, meanings[_i].exports);
}
END_TEST

static const struct {
    const StackSurvey *stack;
    const char *inherited, *user, *own;
    bool overridden;
} inheritances[] = {
    { &mpich, "UCX_TLS=rc", "", "UCX_TLS=tcp", true },
    { &mpich, "UCX_TLS=tcp", "", "UCX_TLS=tcp", false },
    { &mpich, "UCX_TLS=rc", "UCX_TLS=rc", "UCX_TLS=tcp", false },
    { &mpich, "HYDRA_BINDING=core", "", "HYDRA_BINDING", true },
    { &mpich, "HYDRA_BOOTSTRAP=slurm", "", "-launcher rsh", false },
    { &openmpi, "OMPI_MCA_hwloc_base_binding_policy=core", "", "--bind-to none", true },
    { &openmpi, "OMPI_MCA_hwloc_base_binding_policy=none", "", "--bind-to none", false },
    { &openmpi, "OMPI_MCA_rmaps_base_oversubscribe=1", "", PLACED, false },
};

START_TEST(an_inherited_variable_that_loses_is_named)
{
    g_autoptr(UserOptions) user = read_user(inheritances[_i].stack, inheritances[_i].user);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    split(inheritances[_i].own, words, settings);
    char *inherited[] = { (char *)inheritances[_i].inherited, NULL };
    g_autoptr(GPtrArray) sentences = user_options_overridden(user, inherited, words, 0, settings);
    ck_assert_int_eq(sentences->len, inheritances[_i].overridden);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, the_suite_prevails_or_is_refused, launches);
    ADD_TABLE_TEST(tests, options_are_understood, meanings);
    ADD_TABLE_TEST(tests, an_inherited_variable_that_loses_is_named, inheritances);
}
