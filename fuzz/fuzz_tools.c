/* What rankgrid reads of other tools: Slurm's answers, the options of launchers, and the lists of
 * other harnesses' tests. */
#include "base/strv.h"
#include "fuzz/target.h"
#include "runner/mpi/user_options.h"
#include "runner/plan/import/importer.h"
#include "runner/schedulers/scheduler.h"

#include <string.h>

static char *answer(const char *const *argv, const void *text, GError **error G_GNUC_UNUSED)
{
    if (g_strv_contains(argv, "hostnames"))
        return g_strdelimit(g_strdup(argv[g_strv_length((char **)argv) - 1]), ",", '\n');
    return g_strdup(text);
}

static void read_as_slurm(const char *text)
{
    const Scheduler *slurm = &scheduler_slurm;
    /* Its srun is only looked for. */
    char *environment[] = { "PATH=" SOURCE_DIR "/fuzz/bin", "SLURM_JOB_ID=7",
                            "SLURM_JOB_NODELIST=a,b", NULL };
    g_autoptr(GArray) of_job = job_nodes_new(), of_cluster = cluster_nodes_new();
    g_autoptr(GArray) statuses = job_statuses_new();
    g_assert(slurm->list_job_nodes(environment, answer, text, of_job, NULL) && of_job->len == 2);
    slurm->read_nodes(text, &(Site){ 0 }, of_cluster);
    slurm->read_query(text, statuses);
    g_autofree char *cluster = NULL;
    g_free(slurm->read_submitted(text, &cluster));
    slurm->read_refusal(text);
    slurm->blame(text, false);
}

/* The words before the first option are variables. */
static void split(const char *line, GPtrArray *words, GPtrArray *variables)
{
    g_auto(GStrv) parts = g_strsplit(line, " ", -1);
    for (char **part = parts; *part; part++)
        strv_add(words->len == 0 && **part != '-' && strchr(*part, '=') ? variables : words, *part,
                 NULL);
}

static void read_as_options(const StackSurvey *stack, const char *users, const char *own)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) own_words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    split(users, words, variables);
    split(own, own_words, settings);
    g_autoptr(UserOptions) user =
        user_options_new(mpi_family_of_library(stack->name), stack, words, variables);
    user_options_bind(user);
    g_auto(GStrv) exports = user_options_exports(user);
    g_ptr_array_unref(user_options_overridden(user, exports, own_words, 0, settings));
    g_autoptr(GError) error = NULL;
    g_assert(user_options_prevail(user, TOPIC_MAPPING, own_words, 0, settings, &error) == !error);
}

static void read_as_listing(const Importer *importer, const Json *listing)
{
    g_autoptr(TestList) list = test_list_new((char *[]){ "A=1", NULL });
    list->unwraps = true;
    list->cwd = g_strdup("/nonexistent");
    importer->translate(listing, "/nonexistent", list);
    test_list_settle_variables(list);
    g_free(importer_suite_text(list, "name", "source"));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const StackSurvey stacks[] = { { "openmpi", "4.1.4" },
                                          { "openmpi", "5.0.7" },
                                          { "mpich", "4.0.2" },
                                          { "intelmpi", "2021.17" } };
    static const Importer *const importers[] = { &importer_ctest, &importer_meson,
                                                 &importer_automake, &importer_pytest,
                                                 &importer_gtest };
    g_autofree char *raw = g_strndup(length ? (const char *)bytes : "", length);
    read_as_slurm(raw);
    g_autofree char *text = target_text(bytes, length);
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
        read_as_options(&stacks[i], text,
                        "I_MPI_PIN=off OMPI_MCA_btl=self -n 2 --oversubscribe --map-by core "
                        "--bind-to core --mca ras ^slurm -genv A 1");
    g_autoptr(Json) listing = json_loads(text, 0, NULL);
    for (size_t i = 0; listing && i < G_N_ELEMENTS(importers); i++)
        read_as_listing(importers[i], listing);
    return 0;
}
