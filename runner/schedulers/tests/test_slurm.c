/* What real clusters print and the test cluster does not. */
#include "base/remove_tree.h"
#include "base/strv.h"
#include "runner/schedulers/scheduler.h"
#include "tests/support/unit.h"

#include <string.h>
#include <unistd.h>

static const Scheduler *const slurm = &scheduler_slurm;

static const struct {
    const char *line, *gpu_type;
    ClusterNode node;
} surveys[] = {
    { "a|cpu*|128|2|64|(null)|infinite", NULL, { "a", 128, 0, 0 } },
    { "a|p*|128|2|32|gpu:4(S:0-1)|2-12:00:00", NULL, { "a", 64, 4, 216000 } },
    { "a|p*|8|8|1|gpu:a100:2(S:0,2),gpu:t4:1,shard:8|30:00", NULL, { "a", 8, 3, 1800 } },
    { "a|p*|8|1|8|gpu:a100:2(S:0,2),gpu:t4:1|1:00:00", "T4", { "a", 8, 1, 3600 } },
    { "a|p*|8|2|8|gpu:1g.5gb:7,gpumem:40|infinite", NULL, { "a", 8, 7, 0 } },
};

START_TEST(test_nodes)
{
    g_autoptr(GArray) nodes = cluster_nodes_new();
    g_autofree char *output =
        g_strconcat("CLUSTER: x\nb|other|4|1|4|(null)|5:00\n", surveys[_i].line, NULL);
    slurm->read_nodes(output, &(Site){ .gpu_type = surveys[_i].gpu_type }, nodes);
    ck_assert_uint_eq(nodes->len, 1);
    const ClusterNode *node = &g_array_index(nodes, ClusterNode, 0), *want = &surveys[_i].node;
    ck_assert_str_eq(node->name, want->name);
    ck_assert_uint_eq(node->cores, want->cores);
    ck_assert_uint_eq(node->gpus, want->gpus);
    ck_assert_double_eq(node->longest_time, want->longest_time);
}
END_TEST

static const struct {
    const char *word;
    JobState state;
} states[] = {
    { "CONFIGURING", JOB_WAITING },         { "SUSPENDED", JOB_RUNNING },
    { "COMPLETING", JOB_RUNNING },          { "STAGE_OUT", JOB_RUNNING },
    { "OUT_OF_MEMORY", JOB_OUT_OF_MEMORY }, { "BOOT_FAIL", JOB_NODE_FAILED },
};

START_TEST(test_query)
{
    g_autoptr(GArray) statuses = job_statuses_new();
    g_autofree char *output = g_strdup_printf("CLUSTER: x\nname|12|%s|a|b\n", states[_i].word);
    slurm->read_query(output, statuses);
    ck_assert_uint_eq(statuses->len, 1);
    ck_assert_int_eq(g_array_index(statuses, JobStatus, 0).state, states[_i].state);
    ck_assert_str_eq(g_array_index(statuses, JobStatus, 0).reason, "a|b");
}
END_TEST

static const char *const submissions[][3] = {
    { "123\n", "123", "a,b" },
    { "123;b\n", "123", "b" },
    { "Your project has 40 hours left\n123\n", "123", "a,b" },
    { "sbatch: Job 123 to start at noon\n", NULL, "a,b" },
};

START_TEST(test_submitted)
{
    g_autofree char *cluster = g_strdup("a,b");
    g_autofree char *id = slurm->read_submitted(submissions[_i][0], &cluster);
    ck_assert_pstr_eq(id, submissions[_i][1]);
    ck_assert_str_eq(cluster, submissions[_i][2]);
}
END_TEST

static const struct {
    const char *complaint;
    Refusal refusal;
} refusals[] = {
    { "Batch job submission failed: Socket timed out on send/recv operation", REFUSAL_UNREACHABLE },
    { "sbatch: error: QOSMaxSubmitJobPerUserLimit", REFUSAL_QUEUE_FULL },
    { "sbatch: error: QOSMaxWallDurationPerJobLimit", REFUSAL_FINAL },
    { "Invalid account or account/partition combination specified", REFUSAL_FINAL },
};

START_TEST(test_refusal)
{
    ck_assert_int_eq(slurm->read_refusal(refusals[_i].complaint), refusals[_i].refusal);
}
END_TEST

START_TEST(test_request)
{
    Site site = { .qos = "long", .gpu_type = "a100", .memory = (G_GUINT64_CONSTANT(1) << 30) + 1 };
    g_auto(GStrv) words =
        slurm->submit_command(&site, &(JobRequest){ "n", "s", "a\\%j", 2, 4, 61 });
    g_autofree char *line = g_strjoinv(" ", words);
    ck_assert_ptr_nonnull(
        strstr(line, "--qos=long --nodes=2 --exclusive --gres=gpu:a100:4 --mem=1025 --time=2 "));
    ck_assert_ptr_nonnull(strstr(line, "--output=a\\\\%j "));
}
END_TEST

#define JOB "JobId=7 JobName=x\n   ReqNodeList=(null)\n   NodeList=a,b\n"
#define THREADS                                                                                    \
    "NodeName=a Arch=x\n   State=MIXED ThreadsPerCore=4\n\nNodeName=b Arch=x\n   "                 \
    "ThreadsPerCore=1\n"

/* What scontrol shows of job 7, at hand and on its own cluster, and of its nodes a and b. */
typedef struct {
    const char *job, *far_job, *nodes;
    const char *found;
} Answers;

static const Answers jobs[] = {
    { JOB "     Nodes=a,b CPU_IDs=0-3,8-11 Mem=0 GRES=\n", NULL, THREADS, "a 2;b 8;" },
    /* With PrivateData=nodes. */
    { JOB "     Nodes=a,b CPU_IDs=0-2 Mem=0 GRES=\n", NULL, NULL, "a 3;b 3;" },
    { JOB "     Nodes=b CPU_IDs=0 Mem=0 GRES=gpu:t4:1(IDX:3),nic(CNT:1)\n"
          "     Nodes=a CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:t4:1(IDX:3),nic(CNT:1)\n"
          "   TresPerJob=gres/gpu:4\n   TresPerNode=gres/nic=1\n",
      NULL, THREADS,
      "a 1 --gres=nic:1 --gpus=3 | --gres=nic:1,gpu:1;b 1 --gres=nic:1,gpu:1 | "
      "--gres=nic:1,gpu:1;" },
    { JOB
      "     Nodes=a CPU_IDs=0-3 Mem=0 GRES=\n     Nodes=b CPU_IDs=0 Mem=0 GRES=gpu:2(IDX:0-1)\n",
      NULL, THREADS, "a 1 --gres=none | --gres=none;b 1 --gpus=2 | --gres=none;" },
    /* With --exclusive. */
    { JOB "     Nodes=a,b CPU_IDs=0-3 Mem=0 GRES=gpu:t4:4(IDX:0-3)\n   TresPerNode=gres:gpu:t4:1\n",
      NULL, THREADS,
      "a 1 --gres=gpu:t4:1 | --gres=gpu:t4:1;b 4 --gres=gpu:t4:1 | --gres=gpu:t4:1;" },
    { JOB "     Nodes=a,b CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,2),nic(CNT:1),gpu:t4:1(IDX:1)\n",
      NULL, THREADS, "a 1 --gpus=3 | --gres=gpu:1;b 4 --gpus=3 | --gres=gpu:1;" },
    /* The last task of an array has the array's number. */
    { "JobId=70 ArrayJobId=7\n   NodeList=a,b\n     Nodes=a,b CPU_IDs=0-7 Mem=0 "
      "GRES=gpu:1(IDX:0)\n\n" JOB "     Nodes=a,b CPU_IDs=8-11 Mem=0 GRES=\n",
      NULL, THREADS, "a 1;b 4;" },
    { "JobId=7 JobName=another\n   NodeList=c\n     Nodes=c CPU_IDs=0 Mem=0 GRES=\n",
      JOB "     Nodes=a,b CPU_IDs=0-3 Mem=0 GRES=\n", THREADS, "a 1;b 4;" },
    { NULL, NULL, NULL, "a 0;b 0;" },
};

static char *answer(const char *const *argv, const void *data, GError **error)
{
    const Answers *answers = data;
    if (g_strv_contains(argv, "hostnames"))
        return g_strdelimit(g_strdup(argv[g_strv_length((char **)argv) - 1]), ",", '\n');
    if (g_strv_contains(argv, "--version"))
        return g_strdup("slurm 24.05.4\n");
    const char *text = g_strv_contains(argv, "node")             ? answers->nodes
                       : g_strv_contains(argv, "--clusters=far") ? answers->far_job
                                                                 : answers->job;
    if (!text)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "refused");
    return g_strdup(text);
}

START_TEST(test_job_nodes)
{
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    g_autofree char *srun = g_build_filename(dir, "srun", NULL);
    g_autofree char *path = g_strconcat("PATH=", dir, NULL);
    char *environment[] = { path, "SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=a,b",
                            "SLURM_CLUSTER_NAME=far", NULL };
    g_autoptr(GArray) nodes = job_nodes_new();
    ck_assert(slurm->list_job_nodes(environment, answer, &jobs[_i], nodes, NULL));
    ck_assert_uint_eq(nodes->len, 0);

    ck_assert_int_eq(symlink("/bin/sh", srun), 0);
    ck_assert(slurm->list_job_nodes(environment, answer, &jobs[_i], nodes, NULL));
    remove_tree(dir);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const JobNode *node = &g_array_index(nodes, JobNode, i);
        g_string_append_printf(found, "%s %u", node->name, node->cores);
        g_autofree char *alone = node->alone ? g_strjoinv(" ", node->alone) : NULL;
        if (alone)
            g_string_append_printf(found, " %s | %s", alone, node->together[0]);
        g_string_append_c(found, ';');
    }
    ck_assert_str_eq(found->str, jobs[_i].found);
}
END_TEST

/* From 23.11, --gpu-bind is passed on under this name. */
START_TEST(test_step_is_not_bound_to_gpus)
{
    char *environment[] = { "SLURM_TRES_BIND=gres/gpu:closest", NULL };
    GPtrArray *words = g_ptr_array_new();
    slurm->add_step_words(&(Step){ "s", NULL, 2, "a" }, environment, words);
    g_auto(GStrv) argv = strv_from_array(words);
    g_autofree char *line = g_strjoinv(" ", argv);
    ck_assert(g_str_has_prefix(line, "env -u SLURM_TRES_BIND srun "));
}
END_TEST

static const struct {
    const char *line;
    bool began;
    const char *blame;
} complaints[] = {
    { "slurmstepd: error: *** STEP 5.0 ON a CANCELLED AT T DUE TO TIME LIMIT ***", true,
      "time-limit" },
    { "srun: error: Node failure on n2", true, "node-failure" },
    { "slurmstepd: error: *** STEP 5.0 ON a CANCELLED AT T ***", true, NULL },
    { "srun: error: n1: task 0: Exited with exit code 3", true, NULL },
    { "srun: error: Socket timed out on send/recv operation", false, "not-started" },
    { "srun: error: Socket timed out on send/recv operation", true, NULL },
    { "srun: error: Unable to create step for job 5: Invalid generic resource", false, NULL },
};

START_TEST(test_blame)
{
    ck_assert_pstr_eq(slurm->blame(complaints[_i].line, complaints[_i].began),
                      complaints[_i].blame);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_nodes, surveys);
    ADD_TABLE_TEST(tests, test_query, states);
    ADD_TABLE_TEST(tests, test_submitted, submissions);
    ADD_TABLE_TEST(tests, test_refusal, refusals);
    tcase_add_test(tests, test_request);
    ADD_TABLE_TEST(tests, test_job_nodes, jobs);
    tcase_add_test(tests, test_step_is_not_bound_to_gpus);
    ADD_TABLE_TEST(tests, test_blame, complaints);
}
