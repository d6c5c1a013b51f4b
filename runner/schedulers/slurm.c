/* Slurm. Nothing here needs its accounting database. */
#include "base/strv.h"
#include "base/text.h"
#include "helpers/observer/launch_variables.h"
#include "helpers/observer/protocol.h"
#include "matrix/suite/reader.h"
#include "runner/schedulers/slurm_job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MIB = 1 << 20 };

/* From a login node */

static char **environment(char **inherited)
{
    /* SLURM_*: an allocation that rankgrid is started from must not show through in its own. */
    const char *const *dropped =
        WORDS("SLURM_", "SQUEUE_", "SCANCEL_", "SINFO_", "SBATCH_WAIT", "SBATCH_ARRAY_INX");
    const char *const *needed = WORDS(
        "SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT=", "SLURM_CLUSTERS=", "SLURM_MPI_TYPE=");
    GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);
    for (; *inherited; inherited++)
        if (!has_any_prefix(*inherited, dropped) || has_any_prefix(*inherited, needed))
            strv_add(kept, *inherited, NULL);
    return strv_from_array(kept);
}

static GPtrArray *begin_words(const char *const *first)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, (char *const *)first);
    return words;
}

static void add_text(GPtrArray *words, const char *option, const char *value)
{
    if (value)
        g_ptr_array_add(words, g_strconcat(option, "=", value, NULL));
}

static void add_number(GPtrArray *words, const char *option, guint64 value)
{
    if (value > 0)
        g_ptr_array_add(words, g_strdup_printf("%s=%" G_GUINT64_FORMAT, option, value));
}

/* The value of the last of the site's options that begins with one of these, or NULL. */
static const char *find_option(const Site *site, const char *const *openings)
{
    for (guint i = node_length(site->options); i-- > 0;) {
        const char *option = node_item(site->options, i)->text;
        if (has_any_prefix(option, openings))
            return strchr(option, '=') + 1;
    }
    return NULL;
}

static char *find_clusters(const Site *site, char **inherited)
{
    const char *clusters = find_option(site, WORDS("--clusters=", "--cluster="));
    for (const char *const *name = WORDS("SLURM_CLUSTERS", "SBATCH_CLUSTERS"); *name; name++)
        clusters = clusters ? clusters : g_environ_getenv(inherited, *name);
    return clusters && *clusters ? g_strdup(clusters) : NULL;
}

static char **nodes_command(const Site *site, const char *cluster)
{
    GPtrArray *words =
        begin_words(WORDS("sinfo", "--noheader", "--Node", "--format=%N|%P|%c|%X|%Y|%G|%l"));
    add_text(words, "--clusters", cluster);
    add_text(words, "--partition", site->partition);
    return strv_from_array(words);
}

/* From "[[DAYS-]HOURS:]MINUTES:SECONDS"; 0 for "infinite". */
static double read_time(const char *text)
{
    const char *dash = strchr(text, '-');
    g_auto(GStrv) parts = g_strsplit(dash ? dash + 1 : text, ":", -1);
    double seconds = 0;
    for (char **part = parts; *part; part++)
        seconds = seconds * MINUTE + (double)strtoul(*part, NULL, 10);
    return seconds + (dash ? (double)strtoul(text, NULL, 10) * DAY : 0);
}

static void read_nodes(const char *output, const Site *site, GArray *nodes)
{
    enum { NAME, PARTITION, CPUS, SOCKETS, CORES_PER_SOCKET, RESOURCES, TIME, FIELDS };
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", FIELDS);
        /* A star marks the default partition. */
        if (g_strv_length(fields) != FIELDS ||
            (!site->partition && !g_str_has_suffix(fields[PARTITION], "*")))
            continue;
        unsigned long cpus = strtoul(fields[CPUS], NULL, 10);
        unsigned long cores =
            strtoul(fields[SOCKETS], NULL, 10) * strtoul(fields[CORES_PER_SOCKET], NULL, 10);
        ClusterNode node = { g_strdup(fields[NAME]), (unsigned)MIN(cpus, cores),
                             slurm_count_gpus(fields[RESOURCES], site->gpu_type),
                             read_time(fields[TIME]) };
        g_array_append_val(nodes, node);
    }
}

/* In a file name, Slurm replaces %j and the like, and drops backslashes. */
static char *literal_file_name(const char *path)
{
    bool has_backslash = strchr(path, '\\');
    GString *name = g_string_new(NULL);
    for (; *path; path++) {
        if (*path == (has_backslash ? '\\' : '%'))
            g_string_append_c(name, *path);
        g_string_append_c(name, *path);
    }
    return g_string_free(name, FALSE);
}

static void add_size(GPtrArray *words, const Site *site, const JobRequest *request)
{
    add_number(words, "--nodes", request->nodes);
    add_number(words, "--ntasks-per-node", site->cores);
    /* A task would otherwise get a thread. */
    strv_add(words, site->cores ? "--ntasks-per-core=1" : "--exclusive", NULL);
    bool asks_itself = find_option(
        site, WORDS("--gpus=", "--gpus-per-node=", "--gpus-per-socket=", "--gpus-per-task="));
    if (request->gpus && (site->gpus > 0 || !asks_itself))
        g_ptr_array_add(words,
                        g_strdup_printf("--gres=gpu:%s%s%u", site->gpu_type ? site->gpu_type : "",
                                        site->gpu_type ? ":" : "", request->gpus));
    add_number(words, "--mem", (site->memory + MIB - 1) / MIB);
    add_number(words, "--time", (guint64)ceil(request->time / MINUTE));
}

static char **submit_command(const Site *site, const JobRequest *request)
{
    GPtrArray *words = begin_words(WORDS("sbatch", "--parsable", "--export=ALL"));
    add_text(words, "--partition", site->partition);
    add_text(words, "--account", site->account);
    add_text(words, "--qos", site->qos);
    add_text(words, "--constraint", site->constraint);
    add_size(words, site, request);
    for (guint i = 0; i < node_length(site->options); i++)
        strv_add(words, node_item(site->options, i)->text, NULL);
    /* Last, so that the site's options cannot change them. A requeued job would start afresh. */
    g_autofree char *log = literal_file_name(request->log);
    strv_add(words, "--no-requeue", NULL);
    add_text(words, "--job-name", request->name);
    add_text(words, "--output", log);
    add_text(words, "--error", log);
    strv_add(words, request->script, NULL);
    return strv_from_array(words);
}

/* "ID" or "ID;CLUSTER", perhaps after what a site's wrapper has to say. */
static char *read_submitted(const char *output, char **cluster)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^(\\d+)(?:;(.*))?$", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, output, 0, &match))
        return NULL;
    g_autofree char *named = g_match_info_fetch(match, 2);
    if (named && *named)
        text_set(cluster, named);
    return g_match_info_fetch(match, 1);
}

static char **for_own_jobs(const char *const *first, const char *names, const char *cluster)
{
    GPtrArray *words = begin_words(first);
    add_text(words, "--clusters", cluster);
    g_ptr_array_add(words, g_strdup_printf("--user=%u", (unsigned)getuid()));
    add_text(words, "--name", names);
    return strv_from_array(words);
}

static char **query_command(char *const *names, const char *cluster)
{
    g_autofree char *list = g_strjoinv(",", (char **)names);
    return for_own_jobs(
        WORDS("squeue", "--noheader", "--all", "--states=all", "--format=%j|%i|%T|%r"), list,
        cluster);
}

/* A state that is not listed, such as COMPLETING or SUSPENDED, still holds its nodes. */
static JobState read_state(const char *name)
{
    static const struct {
        const char *name;
        JobState state;
    } states[] = {
        { "PENDING", JOB_WAITING },       { "CONFIGURING", JOB_WAITING },
        { "REQUEUED", JOB_WAITING },      { "REQUEUE_HOLD", JOB_WAITING },
        { "COMPLETED", JOB_EXITED },      { "FAILED", JOB_EXITED },
        { "CANCELLED", JOB_CANCELLED },   { "OUT_OF_MEMORY", JOB_OUT_OF_MEMORY },
        { "TIMEOUT", JOB_TIME_LIMIT },    { "DEADLINE", JOB_TIME_LIMIT },
        { "PREEMPTED", JOB_PREEMPTED },   { "NODE_FAIL", JOB_NODE_FAILED },
        { "BOOT_FAIL", JOB_NODE_FAILED },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (g_str_equal(states[i].name, name))
            return states[i].state;
    return JOB_RUNNING;
}

static void read_query(const char *output, GArray *statuses)
{
    enum { NAME, ID, STATE, REASON, FIELDS };
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "|", FIELDS);
        if (g_strv_length(fields) != FIELDS)
            continue;
        JobStatus status = { g_strdup(fields[NAME]), g_strdup(fields[ID]),
                             read_state(fields[STATE]),
                             g_strdup(g_str_equal(fields[REASON], "None") ? "" : fields[REASON]) };
        g_array_append_val(statuses, status);
    }
}

static char **cancel_command(const char *name, const char *cluster)
{
    return for_own_jobs(WORDS("scancel"), name, cluster);
}

static Refusal read_refusal(const char *complaint)
{
    if (g_regex_match_simple("Unable to contact slurm controller|Socket timed out|Zero Bytes were|"
                             "Connection re(fused|set)|in standby mode|temporarily un|"
                             "Communication connection failure|Unexpected missing socket",
                             complaint, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return REFUSAL_UNREACHABLE;
    return strstr(complaint, "MaxSubmitJob") ? REFUSAL_QUEUE_FULL : REFUSAL_FINAL;
}

/* Inside an allocation */

/* A launcher that sees these spreads over the whole job, or takes a step's one task for all its
 * slots. A library that sees them waits for srun to set it up. The last four are Slurm's
 * from 23.11. SLURM_JOB_ID stays, since a test's own srun would otherwise queue for another job. */
static const char *const job_signs[] = {
    "SLURM_JOBID",
    "SLURM_NODELIST",
    "SLURM_JOB_NODELIST",
    "SLURM_TASKS_PER_NODE",
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    SLURM_RANK_VARIABLE,
    "HYDRA_BOOTSTRAP",
    "HYDRA_LAUNCHER_EXTRA_ARGS",
    "I_MPI_HYDRA_BOOTSTRAP",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    NULL,
};

/* A job of N tasks may have only N threads, where Open MPI by itself counts cores. */
static const char *const without_signs[] = { "OMPI_MCA_orte_set_default_slots=hwthreads",
                                             "PRTE_MCA_prte_set_default_slots=hwthreads", NULL };

/* The shell of salloc may be a step too, but has a reserved number and holds nothing. */
static bool is_in_step(char **inherited)
{
    const guint64 first_reserved = 0xfffffff0;
    const char *step = g_environ_getenv(inherited, "SLURM_STEP_ID");
    return step && g_ascii_string_to_unsigned(step, 10, 0, first_reserved - 1, NULL, NULL);
}

/* srun takes these as options. They describe the allocation as it was asked for, or are a user's
 * habits, and would reshape or refuse a step. */
static void drop_variables(char **inherited, GPtrArray *words)
{
    static const char *const names[] = {
        "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_SOCKET",
        "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_GPU",
        "SLURM_NTASKS_PER_TRES", "SLURM_CPUS_PER_TASK",
        "SRUN_CPUS_PER_TASK",    "SLURM_TRES_PER_TASK",
        "SLURM_CPUS_PER_GPU",    "SLURM_GPUS",
        "SLURM_GPUS_PER_TASK",   "SLURM_GPUS_PER_NODE",
        "SLURM_GPUS_PER_SOCKET", "SLURM_GRES",
        "SLURM_GPU_BIND",        "SLURM_TRES_BIND",
        "SLURM_MEM_BIND",        "SLURM_DISTRIBUTION",
        "SLURM_HOSTFILE",        "SLURM_HINT",
        "SLURM_EXACT",           "SLURM_EXCLUSIVE",
        "SLURM_LABELIO",         "SLURM_UNBUFFEREDIO",
        "SLURM_STDINMODE",       "SLURM_STDOUTMODE",
        "SLURM_STDERRMODE",      "SRUN_INPUT",
        "SRUN_OUTPUT",           "SRUN_ERROR",
        "SLURM_TIMELIMIT",
    };
    guint start = words->len;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!g_environ_getenv(inherited, names[i]))
            continue;
        if (words->len == start)
            strv_add(words, "env", NULL);
        strv_add(words, "-u", names[i], NULL);
    }
}

/* rankgrid shares out the cores and the GPUs, so each step overlaps the others and sees all that
 * the job has on its nodes. A step then never waits for another. */
static void add_step_words(const Step *step, char **inherited, GPtrArray *words)
{
    drop_variables(inherited, words);
    strv_add(words, "srun", "--quiet", "--overlap", "--overcommit", "--cpu-bind=none",
             "--export=ALL", "--kill-on-bad-exit=1", "--wait=0", NULL);
    add_text(words, "--job-name", step->name);
    add_text(words, "--mpi", step->plugin);
    if (step->resources)
        strv_add_all(words, step->resources);
    g_ptr_array_add(words, g_strdup_printf("--ntasks=%u", step->tasks));
    strv_add(words, step->node ? "--nodes=1" : "--distribution=arbitrary", NULL);
    add_text(words, "--nodelist", step->node ? step->node : step->node_file);
}

static const char *blame(const char *line, bool began)
{
    static const struct {
        const char *pattern, *blame;
        bool only_before_start;
    } signs[] = {
        { "DUE TO TIME LIMIT", "time-limit" },
        { "DUE TO (PREEMPTION|JOB REQUEUE)", "preempted" },
        { "DUE TO NODE FAILURE|Node failure on", "node-failure" },
        /* What a restarted controller says until the nodes have reported to it. */
        { "Memory required by task is not available", STEP_REFUSED, true },
        { "already completing or completed|job \\d+ has expired", "job-lost", true },
        { "Unable to contact slurm controller|Socket timed out|Zero Bytes were|in standby mode|"
          "Connection re(fused|set)|step creation (temporarily|still) disabled",
          STEP_NOT_STARTED, true },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (!(began && signs[i].only_before_start) &&
            g_regex_match_simple(signs[i].pattern, line, G_REGEX_RAW, 0))
            return signs[i].blame;
    return NULL;
}

const Scheduler scheduler_slurm = {
    .name = "Slurm",
    .key = "slurm",
    .environment = environment,
    .find_clusters = find_clusters,
    .nodes_command = nodes_command,
    .read_nodes = read_nodes,
    .submit_command = submit_command,
    .read_submitted = read_submitted,
    .query_command = query_command,
    .read_query = read_query,
    .cancel_command = cancel_command,
    .read_refusal = read_refusal,
    .variable_prefix = "SLURM",
    .job_variable = "SLURM_JOB_ID",
    .node_variable = SLURM_NODE_VARIABLE,
    .rank_variable = SLURM_RANK_VARIABLE,
    .job_signs = job_signs,
    .without_signs = without_signs,
    .is_in_step = is_in_step,
    .list_job_nodes = slurm_list_job_nodes,
    .step_program = "srun",
    .plugin_option = "--mpi",
    .add_step_words = add_step_words,
    .blame = blame,
};
