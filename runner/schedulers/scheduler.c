#include "runner/schedulers/scheduler.h"

#include <string.h>

const Scheduler *const schedulers[] = { &scheduler_slurm, NULL };

const Scheduler *scheduler_by_key(const char *key)
{
    const Scheduler *const *scheduler = schedulers;
    while (*scheduler && !g_str_equal((*scheduler)->key, key))
        scheduler++;
    return *scheduler;
}

const Scheduler *scheduler_of_job(char **environment)
{
    const Scheduler *const *scheduler = schedulers;
    while (*scheduler && !g_environ_getenv(environment, (*scheduler)->job_variable))
        scheduler++;
    return *scheduler;
}

char **scheduler_environment_for_tools(char *const *environment)
{
    char **copy = g_strdupv((char **)environment);
    const Scheduler *scheduler = scheduler_of_job(copy);
    if (scheduler && scheduler->is_in_step(copy))
        for (const char *const *name = scheduler->job_signs; *name; name++)
            copy = g_environ_unsetenv(copy, *name);
    return copy;
}

bool scheduler_is_step_program(const Scheduler *scheduler, const char *program)
{
    const char *slash = strrchr(program, '/');
    return slash && g_str_equal(slash + 1, scheduler->step_program);
}

bool schedulers_check_suite(const Suite *suite, GError **error)
{
    for (const Scheduler *const *scheduler = schedulers; *scheduler; scheduler++)
        if (!site_read(suite, (*scheduler)->key, &(Site){ 0 }, error))
            return false;
    return true;
}

static const struct {
    const char *description;
    const char *infrastructure;
} ends[] = {
    [JOB_EXITED] = { "ended early" },
    [JOB_CANCELLED] = { "was cancelled from outside" },
    [JOB_OUT_OF_MEMORY] = { "ran out of memory" },
    [JOB_TIME_LIMIT] = { "reached its time limit", "time-limit" },
    [JOB_PREEMPTED] = { "was pre-empted", "preempted" },
    [JOB_NODE_FAILED] = { "lost a node", "node-failure" },
    [JOB_FORGOTTEN] = { "is no longer known to the scheduler", "job-lost" },
};

static void cluster_node_clear(void *node)
{
    g_free(((ClusterNode *)node)->name);
}

GArray *cluster_nodes_new(void)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(ClusterNode));
    g_array_set_clear_func(nodes, cluster_node_clear);
    return nodes;
}

static void job_status_clear(void *data)
{
    JobStatus *status = data;
    g_free(status->name);
    g_free(status->id);
    g_free(status->reason);
}

GArray *job_statuses_new(void)
{
    GArray *statuses = g_array_new(FALSE, FALSE, sizeof(JobStatus));
    g_array_set_clear_func(statuses, job_status_clear);
    return statuses;
}

static void job_node_clear(void *data)
{
    JobNode *node = data;
    g_free(node->name);
    g_strfreev(node->alone);
    g_strfreev(node->together);
}

GArray *job_nodes_new(void)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(JobNode));
    g_array_set_clear_func(nodes, job_node_clear);
    return nodes;
}

bool job_state_is_final(JobState state)
{
    return state >= JOB_EXITED;
}

const char *job_state_describe(JobState state)
{
    return ends[state].description;
}

const char *job_state_infrastructure(JobState state)
{
    return ends[state].infrastructure;
}
