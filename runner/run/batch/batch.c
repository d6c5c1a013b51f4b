#include "runner/run/batch/batch.h"

#include "base/clock.h"
#include "base/text.h"
#include "matrix/suite/reader.h"
#include "results/output_folder.h"
#include "runner/plan/groups.h"
#include "runner/plan/host_demand.h"
#include "runner/plan/import/discover.h"
#include "runner/process/interrupts.h"
#include "runner/process/loop.h"
#include "runner/run/batch/batch_cells.h"
#include "runner/run/batch/job_echo.h"
#include "runner/run/batch/queue.h"
#include "runner/stacks/layout.h"

#include <string.h>

enum {
    FOLLOW_INTERVAL_MS = 500,
    SHORTEST_INTERVAL_MS = 50,
    /* A job whose work is done is not waited for beyond this, nor one that was cancelled. */
    LEAVING_SECONDS = 10,
};

struct Batch {
    BatchRequest request;
    Site site;
    Capacity capacity;
    bool plans_on_node;

    Recorder *recorder;
    bool verbose;
    Interrupts interrupts;
    int signal;
    Queue queue;
    BatchCells *batch_cells;
    Json *header; /* that every allocation's must agree with */
    bool planned;
    unsigned planning_nodes, planning_tries;
};

/* One allocation's journal while it is read. */
typedef struct {
    Batch *batch;
    Allocation *allocation;
} Reading;

/* What the cells need of an allocation */

/* Only a fact's name has a dot in it. */
static bool names_fact(const Expr *condition)
{
    for (guint i = 0; condition && i < condition->references->len; i++)
        if (strchr(((const Reference *)condition->references->pdata[i])->name, '.'))
            return true;
    return false;
}

static bool any_names_fact(const GPtrArray *conditions)
{
    for (guint i = 0; i < conditions->len; i++)
        if (names_fact(conditions->pdata[i]))
            return true;
    return false;
}

/* Whether which cells exist, or which of them `only` or `required` (Expr) match, may differ between
 * machines. */
static bool needs_node_to_plan(const Suite *suite, const GPtrArray *only, const GPtrArray *required)
{
    for (guint i = 0; i < suite->axes->len; i++)
        if (((const Axis *)suite->axes->pdata[i])->discovered)
            return true;
    for (guint i = 0; i < suite->cases->len; i++)
        if (names_fact(((const Case *)suite->cases->pdata[i])->where))
            return true;
    return discover_is_needed(suite) || any_names_fact(suite->excludes) || any_names_fact(only) ||
           any_names_fact(required);
}

static bool uses_gpus(const RunContext *context)
{
    return context->stacks->gpus || suite_axis(context->suite, "opencl");
}

static Json *describe_demand(const RunContext *context, const Cell *cell, guint leader,
                             unsigned node_cores)
{
    HostRequest request = hosts_request(context, cell);
    /* A dry run only describes its hosts. */
    const Layout *layout = layout_of(context, cell);
    unsigned nodes = layout && layout->described ? 1 : host_request_nodes(&request, node_cores);
    Json *described = plan_describe(cell);
    json_object_set_new(described, "nodes", json_integer(nodes));
    json_object_set_new(described, "cores",
                        json_integer(request.whole_hosts ? nodes * node_cores
                                                         : request.ranks * request.cores_per_rank));
    json_object_set_new(described, "group", json_integer(leader + 1));
    return described;
}

/* For each CellRun its id, case and axes, and the `nodes`, `cores` and `group` of a Demand, where a
 * node has that many cores. The caller owns the array. */
static Json *describe_demands(const RunContext *context, const GPtrArray *runs, unsigned node_cores)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(cells, ((const CellRun *)runs->pdata[i])->cell);
    g_autofree guint *leaders = groups_find_leaders(cells);
    Json *described = json_array();
    for (guint i = 0; i < cells->len; i++)
        json_array_append_new(described,
                              describe_demand(context, cells->pdata[i], leaders[i], node_cores));
    return described;
}

/* The run */

Batch *batch_new(const BatchRequest *request, GError **error)
{
    const RunContext *context = request->context;
    g_autofree Batch *batch = g_new0(Batch, 1);
    batch->request = *request;
    batch->plans_on_node = request->chooses_by_facts ||
                           needs_node_to_plan(context->suite, request->only, request->required);
    batch->queue = (Queue){ request->scheduler, context->session, &batch->signal, &batch->site,
                            &batch->capacity };
    if (!site_read(context->suite, request->scheduler->key, &batch->site, error))
        return NULL;
    g_autoptr(GArray) nodes = queue_list_nodes(&batch->queue, error);
    if (!nodes) {
        g_prefix_error(error, "cannot reach %s: ", request->scheduler->name);
        return NULL;
    }
    return capacity_settle(context->suite, &batch->site, nodes, uses_gpus(context),
                           &batch->capacity, error)
               ? g_steal_pointer(&batch)
               : NULL;
}

void batch_free(Batch *batch)
{
    json_decref(batch->header);
    g_free(batch);
}

bool batch_plans_on_node(const Batch *batch)
{
    return batch->plans_on_node;
}

static GError **failure_of(const Batch *batch)
{
    return batch->recorder->failure ? NULL : &batch->recorder->failure;
}

static void check_header(const Batch *batch, const Allocation *allocation)
{
    static const char *const fields[][2] = { { "suite_digest", "suite" }, { "commit", "commit" } };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *found = json_get_text(allocation->header, fields[i][0]);
        /* A node may have no git to ask. */
        if (!*found || g_str_equal(found, json_get_text(batch->header, fields[i][0])))
            continue;
        g_autofree char *message =
            g_strdup_printf("job %s found another %s than the run was planned with",
                            allocation_label(allocation), fields[i][1]);
        g_autoptr(Json) problem = json_pack("{ss}", "message", message);
        journal_add(batch->recorder->journal, "problem", problem);
    }
}

static void take_event(const char *kind, Json *fields, void *data)
{
    Batch *batch = ((Reading *)data)->batch;
    Allocation *allocation = ((Reading *)data)->allocation;
    if (g_str_equal(kind, "run") && !allocation->header) {
        allocation->header = json_incref(fields);
        progress_say(batch->recorder->progress, "job %s has begun", allocation_label(allocation));
        if (allocation->cells)
            check_header(batch, allocation);
    } else if (g_str_equal(kind, "end") && !allocation->end) {
        allocation->end = json_incref(fields);
        allocation->end_seen_at = clock_seconds();
        queue_expect_change(&batch->queue);
    } else if (allocation->cells) {
        batch_cells_take_event(batch->batch_cells, allocation, kind, fields);
    }
}

static void follow(Batch *batch, Allocation *allocation)
{
    if (batch->verbose)
        job_echo_follow(allocation, batch->recorder->progress);
    tail_read(&allocation->tail, allocation->inner_dir, take_event,
              &(Reading){ batch, allocation });
    journal_flush(batch->recorder->journal, failure_of(batch));
}

static gboolean follow_all(void *data)
{
    Batch *batch = data;
    for (guint i = 0; i < batch->queue.allocations->len; i++)
        follow(batch, batch->queue.allocations->pdata[i]);
    progress_draw(batch->recorder->progress, clock_seconds(), -1);
    batch->signal = batch->interrupts.signal
                        ? batch->interrupts.signal
                        : supervisors_outside_signal(batch->request.context->session->supervisors);
    return G_SOURCE_CONTINUE;
}

/* The run's header has only what the login node could tell of these. A shard merges by the nodes'
 * digest, and keeps the login node's, by which --resume knows it. */
static void amend_header(Batch *batch, const Json *planned)
{
    g_autoptr(Json) fields = json_object();
    for (const char *const *key = WORDS("selection", "value_facts", "rules"); *key; key++)
        json_object_set(fields, *key, json_object_get(planned, *key));
    const Json *own = json_object_get(json_object_get(batch->header, "selection"), "shard");
    Json *submitted = json_object_get(own, "submitted_digest");
    json_object_set(json_object_get(json_object_get(fields, "selection"), "shard"),
                    "submitted_digest", submitted ? submitted : json_object_get(own, "digest"));
    g_autoptr(Json) event = json_pack("{sO}", "fields", fields);
    journal_add(batch->recorder->journal, "amend", event);
    json_object_set(batch->header, "suite_digest", json_object_get(planned, "suite_digest"));
}

static void take_plan_event(const char *kind, Json *fields, void *data)
{
    Batch *batch = data;
    if (g_str_equal(kind, "demand"))
        batch_cells_add(batch->batch_cells, fields);
    else if (g_str_equal(kind, "run"))
        amend_header(batch, fields);
    else if (!g_str_equal(kind, "end"))
        journal_add(batch->recorder->journal, kind, fields);
}

/* The suite is recorded as the nodes see it, since that is where `auto` counts. */
static void take_plan(Batch *batch, const Allocation *allocation)
{
    tail_read(&(Tail){ 0 }, allocation->inner_dir, take_plan_event, batch);
    g_autofree char *from = g_build_filename(allocation->inner_dir, SUITE_FILE, NULL);
    g_autofree char *to = g_build_filename(allocation->out_dir, SUITE_FILE, NULL);
    g_autofree char *suite = NULL;
    if (g_file_get_contents(from, &suite, NULL, failure_of(batch)))
        g_file_set_contents(to, suite, -1, failure_of(batch));
    progress_set_cells(batch->recorder->progress, batch_cells_count_unsettled(batch->batch_cells));
    batch->planned = true;
}

static unsigned retries_of(const Batch *batch)
{
    return MAX(batch->site.retries, batch->request.retries);
}

static void conclude_planning(Batch *batch, const Allocation *allocation)
{
    g_autofree char *why = allocation_describe_end(allocation);
    if (allocation_is_complete(allocation))
        take_plan(batch, allocation);
    else if (job_state_infrastructure(allocation->state) &&
             batch->planning_tries++ < retries_of(batch))
        progress_say(batch->recorder->progress, "%s", why);
    else
        g_set_error(failure_of(batch), BATCH_REFUSAL, REFUSAL_FINAL,
                    "the cells could not be planned: %s", why);
}

static void conclude_cells(Batch *batch, Allocation *allocation)
{
    g_autofree char *why = allocation_describe_end(allocation);
    unsigned again = batch_cells_release(batch->batch_cells, allocation);
    if (again > 0)
        progress_say(batch->recorder->progress, "%s; submitting %u cell%s again", why, again,
                     text_plural(again));
}

static void close_allocation(const Batch *batch, const Allocation *allocation)
{
    if (allocation_move_results(allocation, failure_of(batch)))
        allocation_record_end(allocation, batch->recorder->journal);
    journal_flush(batch->recorder->journal, failure_of(batch));
}

static bool is_over(const Allocation *allocation)
{
    return job_state_is_final(allocation->state) ||
           (allocation_is_complete(allocation) &&
            clock_seconds() - allocation->end_seen_at > LEAVING_SECONDS);
}

static void conclude_those_over(Batch *batch)
{
    GPtrArray *allocations = batch->queue.allocations;
    for (guint i = allocations->len; i-- > 0;) {
        Allocation *allocation = allocations->pdata[i];
        if (!is_over(allocation))
            continue;
        follow(batch, allocation);
        allocation->state = MAX(allocation->state, JOB_EXITED);
        if (allocation->cells)
            conclude_cells(batch, allocation);
        else
            conclude_planning(batch, allocation);
        close_allocation(batch, allocation);
        g_ptr_array_remove_index(allocations, i);
    }
}

/* It is in the journal before the scheduler hears of it, so that no job can be lost track of. */
static void open_allocation(Batch *batch, unsigned nodes, char **cells)
{
    const char *out_dir = batch->recorder->out_dir;
    g_autofree char *dir = g_build_filename(out_dir, BATCH_FOLDER, NULL);
    g_auto(GStrv) command =
        cells ? inner_command_running(batch->request.command)
              : inner_command_planning(batch->request.command, batch->capacity.cores, dir,
                                       failure_of(batch));
    Allocation *allocation =
        command ? allocation_new(out_dir, nodes, cells, command, failure_of(batch)) : NULL;
    if (!allocation)
        return;
    allocation_record(allocation, batch->recorder->journal);
    journal_flush(batch->recorder->journal, failure_of(batch));
    batch_cells_place(batch->batch_cells, allocation);
    queue_add(&batch->queue, allocation);
}

static void place_cells(Batch *batch)
{
    guint open = batch->queue.allocations->len;
    if (!batch->planned && open == 0)
        open_allocation(batch, batch->planning_nodes, NULL);
    if (!batch->planned || open >= batch->site.jobs)
        return;
    g_autoptr(GArray) demands = g_array_new(FALSE, FALSE, sizeof(Demand));
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    batch_cells_list_unplaced(batch->batch_cells, demands, ids);
    g_autoptr(GArray) packs = packing_divide(demands, &batch->capacity, batch->site.jobs - open);
    for (guint i = 0; i < packs->len; i++) {
        const Pack *pack = &g_array_index(packs, Pack, i);
        char **cells = g_new0(char *, pack->members->len + 1);
        for (guint j = 0; j < pack->members->len; j++)
            cells[j] = g_strdup(ids->pdata[g_array_index(pack->members, guint, j)]);
        open_allocation(batch, pack->nodes, cells);
    }
}

static bool may_go_on(const Batch *batch)
{
    return !batch->signal && !batch->recorder->failure && !batch->recorder->stopped_by;
}

static void run_allocations(Batch *batch)
{
    while (may_go_on(batch)) {
        conclude_those_over(batch);
        if (may_go_on(batch))
            place_cells(batch);
        if (batch->queue.allocations->len == 0 || !may_go_on(batch))
            return;
        g_autoptr(GError) error = NULL;
        if (queue_advance(&batch->queue, &error))
            loop_wait(LOOP_NO_LIMIT);
        else
            g_propagate_error(failure_of(batch), g_steal_pointer(&error));
    }
}

static void await_leaving(Batch *batch)
{
    const GPtrArray *allocations = batch->queue.allocations;
    double deadline = clock_seconds() + LEAVING_SECONDS;
    for (guint i = 0; i < allocations->len; i++)
        while (allocation_is_queued(allocations->pdata[i]) && clock_seconds() < deadline &&
               queue_watch(&batch->queue))
            loop_wait(LOOP_NO_LIMIT);
}

/* Jobs that the scheduler cannot be told to end are left open in the journal, for --resume. */
static void stop_allocations(Batch *batch)
{
    bool unreachable =
        g_error_matches(batch->recorder->failure, BATCH_REFUSAL, REFUSAL_UNREACHABLE);
    bool cancelled = !unreachable && queue_cancel(&batch->queue);
    if (cancelled)
        await_leaving(batch);
    char name[SIGNAL_NAME_SIZE];
    g_autofree char *why =
        batch->signal ? g_strdup_printf("the run was ended by %s", signal_name(batch->signal, name))
                      : g_strdup("the run could not go on");
    for (guint i = 0; i < batch->queue.allocations->len; i++) {
        Allocation *allocation = batch->queue.allocations->pdata[i];
        follow(batch, allocation);
        batch_cells_abandon(batch->batch_cells, allocation, why);
        if (cancelled)
            close_allocation(batch, allocation);
    }
}

static void add_cells(Batch *batch, const GPtrArray *runs)
{
    g_autoptr(Json) described =
        describe_demands(batch->request.context, runs, batch->capacity.cores);
    size_t index;
    Json *cell;
    batch->planning_nodes = 1;
    json_array_foreach (described, index, cell) {
        if (!batch->plans_on_node)
            batch_cells_add(batch->batch_cells, cell);
        /* A choice among the cells that can run must see those of several nodes as such. */
        if (batch->request.chooses_by_facts)
            batch->planning_nodes = (unsigned)CLAMP(json_get_number(cell, "nodes"),
                                                    batch->planning_nodes, batch->capacity.nodes);
    }
    batch->planned = !batch->plans_on_node;
}

static void adopt_allocations(Batch *batch)
{
    g_autoptr(GPtrArray) found = allocations_find(batch->recorder->out_dir);
    g_ptr_array_set_free_func(found, NULL);
    for (guint i = 0; i < found->len; i++) {
        Allocation *allocation = found->pdata[i];
        if (job_state_is_final(allocation->state)) {
            take_plan(batch, allocation);
            allocation_free(allocation);
        } else {
            batch_cells_place(batch->batch_cells, allocation);
            queue_add(&batch->queue, allocation);
        }
    }
}

static bool begin(Batch *batch, const Execution *execution)
{
    g_autoptr(Results) earlier = results_load(batch->recorder->out_dir, failure_of(batch));
    if (!earlier)
        return false;
    batch->header = json_deep_copy(results_header(earlier));
    batch_cells_recall(batch->batch_cells, earlier);
    add_cells(batch, execution->runs);
    progress_set_cells(batch->recorder->progress, batch_cells_count_unsettled(batch->batch_cells));
    adopt_allocations(batch);
    return true;
}

int batch_run(Batch *batch, const Execution *execution)
{
    batch->recorder = execution->recorder;
    batch->verbose = execution->verbose;
    batch->batch_cells = batch_cells_new(batch->recorder, retries_of(batch));
    batch->queue.progress = batch->recorder->progress;
    batch->queue.allocations = g_ptr_array_new_with_free_func((GDestroyNotify)allocation_free);
    interrupts_begin(&batch->interrupts);
    /* Its ticks also wake the loop that asks the controller. */
    double interval_ms = CLAMP(batch->site.poll * 1000, SHORTEST_INTERVAL_MS, FOLLOW_INTERVAL_MS);
    guint following = g_timeout_add((guint)interval_ms, follow_all, batch);
    if (begin(batch, execution))
        run_allocations(batch);
    stop_allocations(batch);
    g_source_remove(following);
    interrupts_end(&batch->interrupts);
    g_clear_pointer(&batch->batch_cells, batch_cells_free);
    g_clear_pointer(&batch->queue.allocations, g_ptr_array_unref);
    return batch->signal;
}

void batch_write_demands(const Execution *execution, unsigned node_cores)
{
    g_autoptr(Json) described = describe_demands(execution->context, execution->runs, node_cores);
    size_t index;
    Json *cell;
    json_array_foreach (described, index, cell)
        journal_add(execution->recorder->journal, "demand", cell);
}

bool batch_check_folder(const Session *session, const char *dir, GError **error)
{
    for (const Scheduler *const *scheduler = schedulers; *scheduler; scheduler++) {
        g_autoptr(GPtrArray) found = allocations_find(dir);
        const Allocation *live =
            queue_find_live(&(Queue){ *scheduler, session, .allocations = found });
        if (!live)
            continue;
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "job %s of the run in %s is still in the queue; take it up with --%s "
                    "--resume, cancel it, or choose another folder with --out",
                    live->id, dir, (*scheduler)->key);
        return false;
    }
    return true;
}
