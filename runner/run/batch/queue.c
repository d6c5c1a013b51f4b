#include "runner/run/batch/queue.h"

#include "base/clock.h"
#include "base/strv.h"
#include "base/text.h"
#include "runner/process/loop.h"
#include "runner/process/subprocess.h"

#include <string.h>

/* A scheduler's commands wait a good while for a controller by themselves. */
enum { COMMAND_SECONDS = 120, MOST_ANSWER_BYTES = 64 << 20 };
enum { SHORTEST_PAUSE_SECONDS = 1, PLANNING_SECONDS = 15 * 60 };

G_DEFINE_QUARK(rankgrid_batch_refusal, batch_refusal)

typedef enum { QUESTION, ORDER } Purpose;

/* Takes `argv`. An order is always waited for: whether it was carried out has to be known. */
static char *run(const Queue *queue, char **argv, Purpose purpose, GError **error)
{
    g_auto(GStrv) words = argv;
    g_auto(GStrv) env = queue->scheduler->environment(queue->session->environment);
    /* The whole command line would hide what was said. */
    SubprocessSpec spec = { words, env, .timeout = COMMAND_SECONDS, .most_bytes = MOST_ANSWER_BYTES,
                            .title = words[0] };
    g_autoptr(Subprocess) subprocess =
        subprocess_start(queue->session->supervisors, &spec, NULL, NULL);
    while (!subprocess->finished && (purpose == ORDER || !queue->signal || !*queue->signal))
        loop_wait(LOOP_NO_LIMIT);
    if (subprocess->finished && subprocess_succeeded(subprocess))
        return g_strdup(subprocess->out->str);

    bool cut_short = !subprocess->finished || subprocess->timed_out ||
                     (!subprocess->ending.start_error && ending_exit(&subprocess->ending) < 0);
    g_autofree char *failure = subprocess_describe_failure(subprocess);
    g_set_error_literal(error, BATCH_REFUSAL,
                        (int)(cut_short ? REFUSAL_UNREACHABLE
                                        : queue->scheduler->read_refusal(subprocess->err->str)),
                        failure);
    return NULL;
}

static char *find_clusters(const Queue *queue)
{
    return queue->scheduler->find_clusters(queue->site, queue->session->environment);
}

GArray *queue_list_nodes(const Queue *queue, GError **error)
{
    g_autofree char *clusters = find_clusters(queue);
    g_autofree char *output =
        run(queue, queue->scheduler->nodes_command(queue->site, clusters), QUESTION, error);
    if (!output)
        return NULL;
    GArray *nodes = cluster_nodes_new();
    queue->scheduler->read_nodes(output, queue->site, nodes);
    return nodes;
}

void queue_expect_change(Queue *queue)
{
    queue->pause = MIN(SHORTEST_PAUSE_SECONDS, queue->site->poll);
    queue->due_at = MIN(queue->due_at, clock_seconds() + queue->pause);
}

static void postpone(Queue *queue)
{
    queue->due_at = clock_seconds() + queue->pause;
    queue->pause = MIN(queue->pause * 2, queue->site->poll);
}

void queue_add(Queue *queue, Allocation *allocation)
{
    g_ptr_array_add(queue->allocations, allocation);
    queue_expect_change(queue);
    queue->due_at = 0;
}

static void report_waiting(const Queue *queue, Allocation *allocation, const char *reason)
{
    if (!queue->progress || !*reason || g_strcmp0(reason, allocation->reason) == 0)
        return;
    progress_say(queue->progress, "job %s waits in the queue: %s", allocation_label(allocation),
                 reason);
    text_set(&allocation->reason, reason);
}

static void apply(const Queue *queue, Allocation *allocation, const GArray *statuses)
{
    for (guint i = 0; i < statuses->len; i++) {
        const JobStatus *status = &g_array_index(statuses, JobStatus, i);
        if (!g_str_equal(status->name, allocation->name) ||
            (allocation->id && !g_str_equal(status->id, allocation->id)))
            continue;
        if (!allocation->id)
            allocation->id = g_strdup(status->id);
        allocation->state = status->state;
        if (status->state == JOB_WAITING)
            report_waiting(queue, allocation, status->reason);
        return;
    }
    if (allocation->id || allocation->header)
        allocation->state = JOB_FORGOTTEN;
    else
        allocation->offered = false;
}

static bool is_queued_on(const Allocation *allocation, const char *cluster)
{
    return allocation_is_queued(allocation) && g_strcmp0(allocation->cluster, cluster) == 0;
}

static bool ask_cluster(const Queue *queue, const char *cluster, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < queue->allocations->len; i++)
        if (is_queued_on(queue->allocations->pdata[i], cluster))
            g_ptr_array_add(names, ((Allocation *)queue->allocations->pdata[i])->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *output = run(
        queue, queue->scheduler->query_command((char **)names->pdata, cluster), QUESTION, error);
    if (!output) {
        /* Whatever kept it from answering may pass, and the jobs go on meanwhile. */
        (*error)->code = REFUSAL_UNREACHABLE;
        return false;
    }
    g_autoptr(GArray) statuses = job_statuses_new();
    queue->scheduler->read_query(output, statuses);
    for (guint i = 0; i < queue->allocations->len; i++)
        if (is_queued_on(queue->allocations->pdata[i], cluster))
            apply(queue, queue->allocations->pdata[i], statuses);
    return true;
}

static bool ask(const Queue *queue, GError **error)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < queue->allocations->len; i++) {
        const Allocation *allocation = queue->allocations->pdata[i];
        if (allocation_is_queued(allocation) &&
            g_hash_table_add(asked, (char *)text_or_empty(allocation->cluster)) &&
            !ask_cluster(queue, allocation->cluster, error))
            return false;
    }
    return true;
}

/* A short job is fitted in sooner. */
static double time_for(const Queue *queue, const Allocation *allocation)
{
    if (allocation->cells)
        return queue->site->time;
    double limit = queue->site->time > 0 ? queue->site->time : queue->capacity->longest_time;
    return limit > 0 ? MIN(limit, PLANNING_SECONDS) : PLANNING_SECONDS;
}

static bool save_cluster(const Allocation *allocation, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!allocation_save_cluster(allocation, &failure))
        g_set_error_literal(error, BATCH_REFUSAL, REFUSAL_FINAL, failure->message);
    return !failure;
}

/* The clusters are noted first, since the answer that names the one may be lost. */
static bool submit(const Queue *queue, Allocation *allocation, GError **error)
{
    g_free(allocation->cluster);
    allocation->cluster = find_clusters(queue);
    if (!save_cluster(allocation, error))
        return false;
    JobRequest request = { allocation->name,  allocation->script,    allocation->log,
                           allocation->nodes, queue->capacity->gpus, time_for(queue, allocation) };
    const Scheduler *scheduler = queue->scheduler;
    g_autofree char *output =
        run(queue, scheduler->submit_command(queue->site, &request), ORDER, error);
    allocation->id = output ? scheduler->read_submitted(output, &allocation->cluster) : NULL;
    if (output && !allocation->id)
        g_set_error(error, BATCH_REFUSAL, REFUSAL_FINAL, "%s did not say which job it made",
                    scheduler->name);
    allocation->offered = allocation->id || (*error)->code == REFUSAL_UNREACHABLE;
    if (!allocation->id || !save_cluster(allocation, error))
        return false;
    unsigned cells = allocation->cells ? g_strv_length(allocation->cells) : 0;
    if (allocation->cells)
        progress_say(queue->progress, "submitted job %s: %u cell%s on %u node%s", allocation->id,
                     cells, text_plural(cells), allocation->nodes, text_plural(allocation->nodes));
    else
        progress_say(queue->progress, "submitted job %s, to find out which cells the nodes have",
                     allocation->id);
    return true;
}

static bool submit_all(const Queue *queue, GError **error)
{
    for (guint i = 0; i < queue->allocations->len && !*queue->signal; i++) {
        Allocation *allocation = queue->allocations->pdata[i];
        if (!allocation->offered && !submit(queue, allocation, error))
            return false;
    }
    return true;
}

static bool wait_for_answer(Queue *queue, double asked_at, const GError *failure, GError **error)
{
    const char *scheduler = queue->scheduler->name;
    if (queue->silent_since == 0) {
        queue->silent_since = asked_at;
        progress_say(queue->progress, "%s does not answer; waiting for it (%s)", scheduler,
                     failure->message);
    }
    if (clock_seconds() - queue->silent_since < queue->site->patience)
        return true;
    g_autofree char *time = text_duration(queue->site->patience);
    g_set_error(error, BATCH_REFUSAL, REFUSAL_UNREACHABLE,
                "%s has not answered for %s: %s; --resume takes up the jobs again", scheduler, time,
                failure->message);
    return false;
}

bool queue_advance(Queue *queue, GError **error)
{
    double now = clock_seconds();
    if (now < queue->due_at)
        return true;
    g_autoptr(GError) failure = NULL;
    bool done = ask(queue, &failure) && submit_all(queue, &failure);
    postpone(queue);
    if (!done && failure->code == REFUSAL_UNREACHABLE)
        return *queue->signal || wait_for_answer(queue, now, failure, error);
    if (queue->silent_since > 0)
        progress_say(queue->progress, "%s answers again", queue->scheduler->name);
    queue->silent_since = 0;
    if (!done && failure->code == REFUSAL_FINAL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (!done && !queue->told_full)
        progress_say(queue->progress, "waiting for room in the queue (%s)", failure->message);
    queue->told_full = !done;
    return true;
}

bool queue_watch(Queue *queue)
{
    if (clock_seconds() < queue->due_at)
        return true;
    /* The signal that ends the run must not cut these questions short. */
    queue->signal = NULL;
    g_autoptr(GError) failure = NULL;
    bool answered = ask(queue, &failure);
    postpone(queue);
    return answered;
}

const Allocation *queue_find_live(const Queue *queue)
{
    g_autoptr(GError) failure = NULL;
    bool answered = ask(queue, &failure);
    for (guint i = 0; answered && i < queue->allocations->len; i++)
        if (allocation_is_queued(queue->allocations->pdata[i]))
            return queue->allocations->pdata[i];
    return NULL;
}

bool queue_cancel(Queue *queue)
{
    bool all = true;
    for (guint i = 0; i < queue->allocations->len; i++) {
        const Allocation *allocation = queue->allocations->pdata[i];
        if (!allocation_is_queued(allocation))
            continue;
        g_auto(GStrv) words =
            queue->scheduler->cancel_command(allocation->name, allocation->cluster);
        g_autoptr(GError) error = NULL;
        g_free(run(queue, g_strdupv(words), ORDER, &error));
        if (!error)
            continue;
        g_autofree char *command = shell_join((const char *const *)words);
        progress_say(queue->progress, "job %s could not be cancelled (%s); run: %s",
                     allocation_label(allocation), error->message, command);
        all = false;
    }
    queue_expect_change(queue);
    return all;
}
