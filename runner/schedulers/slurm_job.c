/* The job's variables do not tell this. They count threads or cores as the cluster is set up, and
 * have the GPUs as they were asked for, not as they were dealt out. */
#include "runner/schedulers/slurm_job.h"

#include "base/paths.h"
#include "base/strv.h"
#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "runner/placement/topology.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Ask ask;
    const void *data;
    const char *id, *node_list;
    char *cluster; /* the option that names the job's, if that is not the one at hand */
} Inquiry;

unsigned slurm_count_gpus(const char *resources, const char *type)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("(?:^|,)gpu:(?:([^:,(]+):)?(\\d+)(?=$|[,(])", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned count = 0;
    for (g_regex_match(pattern, resources, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (!type || g_ascii_strcasecmp(type, parts[1]) == 0)
            count += (unsigned)strtoul(parts[2], NULL, 10);
    }
    return count;
}

/* With SLURM_CLUSTERS, scontrol would ask the cluster that this
 * names, and refuse to do anything if it names several. */
static char *scontrol(const Inquiry *inquiry, const char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    strv_add(words, "env", "-u", "SLURM_CLUSTERS", "scontrol", NULL);
    strv_add_all(words, (char *const *)arguments);
    g_ptr_array_add(words, NULL);
    return inquiry->ask((const char *const *)words->pdata, inquiry->data, error);
}

static char **list_names(const Inquiry *inquiry, const char *node_list, GError **error)
{
    g_autofree char *output = scontrol(inquiry, WORDS("show", "hostnames", node_list), error);
    return output ? g_strsplit(g_strstrip(output), "\n", -1) : NULL;
}

static char *show(const Inquiry *inquiry, const char *kind, const char *which, GError **error)
{
    return scontrol(inquiry, WORDS("--details", "show", kind, which, inquiry->cluster), error);
}

/* One of scontrol's records, by its first field, or NULL. It lists all of a job array. */
static char *find_record(const char *output, const char *key, const char *value)
{
    g_autofree char *opening = g_strdup_printf("%s=%s ", key, value);
    g_auto(GStrv) records = g_strsplit(text_or_empty(output), "\n\n", -1);
    for (char **record = records; *record; record++)
        if (g_str_has_prefix(*record, opening))
            return g_strdup(*record);
    return NULL;
}

/* Empty if there is none. */
static char *read_field(const char *record, const char *key)
{
    g_autofree char *opening = g_strconcat(" ", key, "=", NULL);
    const char *found = strstr(text_or_empty(record), opening);
    const char *value = found ? found + strlen(opening) : "";
    return g_strndup(value, strcspn(value, " \n"));
}

/* Another cluster may have a job of the same number. */
static char *describe_job(const Inquiry *inquiry, GError **error)
{
    g_autofree char *output = show(inquiry, "job", inquiry->id, error);
    g_autofree char *record = find_record(output, "JobId", inquiry->id);
    g_autofree char *node_list = read_field(record, "NodeList");
    if (g_str_equal(node_list, inquiry->node_list))
        return g_steal_pointer(&record);
    if (output)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "scontrol shows no job %s on %s",
                    inquiry->id, inquiry->node_list);
    return NULL;
}

/* scontrol numbers all threads of each of the job's cores. Where it may not see the node, it
 * numbers the cores. */
static unsigned count_cores(const char *cpu_ids, const char *node_record)
{
    g_autoptr(CpuSet) cpus = cpu_set_parse(cpu_ids);
    g_autofree char *text = read_field(node_record, "ThreadsPerCore");
    unsigned threads = MAX(1, (unsigned)strtoul(text, NULL, 10));
    return cpus ? ((unsigned)hwloc_bitmap_weight(cpus) + threads - 1) / threads : 0;
}

/* The GPUs that the job was given. */
typedef struct {
    unsigned *on_node; /* in the order of the JobNodes */
    unsigned first, fewest, most;
    bool mixes_types; /* on some node */
} Gpus;

/* From "Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:2(IDX:0-1)". Other lines are passed over. */
static void read_share(const Inquiry *inquiry, const char *line, const char *node_records,
                       const GArray *nodes, Gpus *gpus)
{
    g_autofree char *node_list = read_field(line, "Nodes"), *cpu_ids = read_field(line, "CPU_IDs");
    g_auto(GStrv) names = *node_list && *cpu_ids ? list_names(inquiry, node_list, NULL) : NULL;
    if (!names)
        return;
    g_autofree char *resources = read_field(line, "GRES");
    unsigned count = slurm_count_gpus(resources, NULL);
    gpus->first = gpus->fewest == G_MAXUINT ? count : gpus->first;
    gpus->fewest = MIN(gpus->fewest, count);
    gpus->most = MAX(gpus->most, count);
    gpus->mixes_types |= g_regex_match_simple("(^|,)gpu:.*,gpu:", resources, G_REGEX_RAW, 0);
    for (guint i = 0; i < nodes->len; i++) {
        JobNode *node = &g_array_index(nodes, JobNode, i);
        if (!strv_has(names, node->name))
            continue;
        g_autofree char *record = find_record(node_records, "NodeName", node->name);
        node->cores = count_cores(cpu_ids, record);
        gpus->on_node[i] = count;
    }
}

/* What the job asked for on each node, as --gres takes it, from "gres:nic:1,gres/gpu:a100=2". */
static char *read_request(const char *job)
{
    g_autofree char *field = read_field(job, "TresPerNode");
    g_auto(GStrv) items = g_strsplit(g_strdelimit(field, "=", ':'), ",", -1);
    GString *list = g_string_new(NULL);
    for (char **item = items; *item; item++)
        if (has_any_prefix(*item, WORDS("gres:", "gres/")))
            g_string_append_printf(list, "%s%s", list->len ? "," : "", *item + strlen("gres:"));
    return g_string_free(list, FALSE);
}

/* That request, and GPUs on each node or in all. They have no type, since Slurm refuses one that
 * the job did not name. */
static char **name_resources(const char *request, unsigned gpus_on_each, unsigned gpus_in_all)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    if (gpus_on_each)
        g_ptr_array_add(words, g_strdup_printf("--gres=%s%sgpu:%u", request, *request ? "," : "",
                                               gpus_on_each));
    else if (*request || !gpus_in_all)
        g_ptr_array_add(words, g_strconcat("--gres=", *request ? request : "none", NULL));
    if (gpus_in_all)
        g_ptr_array_add(words, g_strdup_printf("--gpus=%u", gpus_in_all));
    return strv_from_array(words);
}

/* Slurm 22.05 holds a step against nodes that it is not to run on. It refuses more GPUs than the
 * job has on its first node, and any if it has none on some node. */
static unsigned most_for_a_step(const Inquiry *inquiry, const Gpus *gpus)
{
    unsigned limit = gpus->fewest ? gpus->first : 0;
    g_autofree char *version =
        limit < gpus->most ? scontrol(inquiry, WORDS("--version"), NULL) : NULL;
    if (!version || !strstr(version, " 22."))
        return gpus->most;
    g_message("the job has from %u to %u GPUs on a node, and Slurm 22.05 gives a step at most %u "
              "of them; ask with --gpus-per-node to use all",
              gpus->fewest, gpus->most, limit);
    return limit;
}

/* A step that names no GPUs is given the job's whole request, such as 4 in all or 1 for each task,
 * and none of those that --exclusive brought. One that does cannot ask for unequal numbers on its
 * nodes, nor for more on each than the job asked for or has of any one type. */
static void name_gpus(const Inquiry *inquiry, const char *job, const Gpus *gpus,
                      const GArray *nodes)
{
    g_autofree char *request = read_request(job), *in_all = read_field(job, "TresPerJob");
    /* With a number for each of several types, only that same request gets all. */
    if (gpus->most == 0 || (nodes->len == 1 && strchr(in_all, ',')))
        return;
    bool is_requested = g_regex_match_simple("(^|,)gpu($|[:,])", request, G_REGEX_RAW, 0);
    unsigned limit = is_requested ? 0 : most_for_a_step(inquiry, gpus);
    unsigned common = MIN(gpus->fewest, gpus->mixes_types ? MIN(limit, 1) : limit);
    for (guint i = 0; i < nodes->len; i++) {
        JobNode *node = &g_array_index(nodes, JobNode, i);
        unsigned own = MIN(gpus->on_node[i], limit);
        node->has_more_alone = own > common;
        node->together = name_resources(request, common, 0);
        node->alone = own > common ? name_resources(request, 0, own) : g_strdupv(node->together);
    }
}

static void read_shares(Inquiry *inquiry, const char *cluster, const GArray *nodes)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *job = describe_job(inquiry, &error);
    /* As after `salloc --clusters`. */
    if (!job && *cluster) {
        inquiry->cluster = g_strconcat("--clusters=", cluster, NULL);
        job = describe_job(inquiry, NULL);
    }
    if (!job) {
        g_message("the job's cores and GPUs are not known, so each node will count its own: %s",
                  error->message);
        return;
    }
    g_autofree char *node_records = show(inquiry, "node", inquiry->node_list, NULL);
    g_autofree unsigned *on_node = g_new0(unsigned, nodes->len);
    Gpus gpus = { on_node, .fewest = G_MAXUINT };
    g_auto(GStrv) lines = g_strsplit(job, "\n", -1);
    for (char **line = lines; *line; line++)
        read_share(inquiry, *line, node_records, nodes, &gpus);
    name_gpus(inquiry, job, &gpus, nodes);
}

static const char *variable(char **environment, const char *name)
{
    return text_or_empty(g_environ_getenv(environment, name));
}

bool slurm_list_job_nodes(char **environment, Ask ask, const void *data, GArray *nodes,
                          GError **error)
{
    Inquiry inquiry = { ask, data, variable(environment, "SLURM_JOB_ID"),
                        variable(environment, "SLURM_JOB_NODELIST") };
    /* A container may inherit the variables without the commands. Each of several tasks has only
     * its own share of the job. */
    g_autofree char *srun = path_find_program(environment, "srun");
    if (!srun || !*inquiry.id || !*inquiry.node_list ||
        strtoul(variable(environment, "SLURM_STEP_NUM_TASKS"), NULL, 10) > 1)
        return true;
    g_auto(GStrv) names = list_names(&inquiry, inquiry.node_list, error);
    if (!names)
        return false;
    for (char **name = names; *name; name++)
        g_array_append_vals(nodes, &(JobNode){ g_strdup(*name) }, 1);
    read_shares(&inquiry, variable(environment, "SLURM_CLUSTER_NAME"), nodes);
    g_free(inquiry.cluster);
    return true;
}
