#include "runner/run/batch/batch_cells.h"

#include "base/clock.h"
#include "base/text.h"
#include "runner/evidence/report.h"

typedef struct {
    Json *planned;
    Demand demand;
    const Allocation *allocation; /* NULL while it is in none */
    bool started;                 /* in that allocation */
    bool settled, red;
    CellResult *cut;     /* its result, if that allocation could not see it through */
    LostAttempts lost;   /* the tries that the cluster spoilt */
    CellResult *failure; /* an attempt among those in which the test itself failed */
} BatchCell;

struct BatchCells {
    Recorder *recorder;
    unsigned retries;
    GPtrArray *all;
    GHashTable *by_id;
};

static void batch_cell_free(void *data)
{
    BatchCell *cell = data;
    json_decref(cell->planned);
    cell_result_free(cell->cut);
    fields_clear(&lost_attempts_type, &cell->lost);
    cell_result_free(cell->failure);
    g_free(cell);
}

BatchCells *batch_cells_new(Recorder *recorder, unsigned retries)
{
    BatchCells *cells = g_new0(BatchCells, 1);
    *cells = (BatchCells){ recorder, retries, g_ptr_array_new_with_free_func(batch_cell_free),
                           g_hash_table_new(g_str_hash, g_str_equal) };
    return cells;
}

void batch_cells_free(BatchCells *cells)
{
    g_hash_table_unref(cells->by_id);
    g_ptr_array_unref(cells->all);
    g_free(cells);
}

static BatchCell *cell_for(BatchCells *cells, Json *fields)
{
    BatchCell *cell = g_hash_table_lookup(cells->by_id, json_get_text(fields, "id"));
    if (cell)
        return cell;
    cell = g_new0(BatchCell, 1);
    cell->planned = json_copy(fields);
    g_ptr_array_add(cells->all, cell);
    g_hash_table_insert(cells->by_id, (char *)json_get_text(cell->planned, "id"), cell);
    return cell;
}

void batch_cells_recall(BatchCells *cells, const Results *earlier)
{
    for (guint i = 0; i < earlier->entries->len; i++) {
        const Entry *entry = earlier->entries->pdata[i];
        if (!entry->finished || entry->interrupted || entry->verdict == VERDICT_NOT_RUN)
            continue;
        g_autoptr(Json) named = json_pack("{ss}", "id", entry->id);
        BatchCell *cell = cell_for(cells, named);
        cell->settled = true;
        cell->red = verdict_is_red(entry->verdict);
    }
}

void batch_cells_add(BatchCells *cells, Json *described)
{
    cell_for(cells, described)->demand = (Demand){ (unsigned)json_get_number(described, "nodes"),
                                                   (unsigned)json_get_number(described, "cores"),
                                                   (unsigned)json_get_number(described, "group") };
}

unsigned batch_cells_count_unsettled(const BatchCells *cells)
{
    unsigned count = 0;
    for (guint i = 0; i < cells->all->len; i++)
        count += !((const BatchCell *)cells->all->pdata[i])->settled;
    return count;
}

void batch_cells_list_unplaced(const BatchCells *cells, GArray *demands, GPtrArray *ids)
{
    for (guint i = 0; i < cells->all->len; i++) {
        const BatchCell *cell = cells->all->pdata[i];
        if (cell->settled || cell->allocation)
            continue;
        g_array_append_val(demands, cell->demand);
        g_ptr_array_add(ids, (char *)json_get_text(cell->planned, "id"));
    }
}

void batch_cells_place(BatchCells *cells, const Allocation *allocation)
{
    for (char **id = allocation->cells; id && *id; id++) {
        BatchCell *cell = g_hash_table_lookup(cells->by_id, *id);
        if (cell)
            cell->allocation = allocation;
    }
}

static void write_result(BatchCells *cells, const BatchCell *cell, const Allocation *allocation,
                         CellResult *result)
{
    if (!result->batch)
        result->batch = g_new0(BatchResult, 1);
    text_set(&result->batch->job, allocation->id);
    result->batch->queued_seconds = optional_seconds(allocation_queued_seconds(allocation)).value;
    fields_clear(&lost_attempts_type, &result->batch->lost);
    fields_copy(&lost_attempts_type, &cell->lost, &result->batch->lost);
    FOR_EACH (lost, cell->lost)
        texts_add_printf(&result->notes, "it was submitted again after %s", lost->message);
    journal_add_result(cells->recorder->journal, result);
}

static void settle(BatchCells *cells, BatchCell *cell, const Allocation *allocation,
                   CellResult *result)
{
    write_result(cells, cell, allocation, result);
    allocation_link_logs(allocation, result);
    progress_end(cells->recorder->progress, result->id);
    if (!cell->settled && result->verdict != VERDICT_NOT_RUN)
        progress_result(cells->recorder->progress, result);
    cell->settled = true;
    cell->red = verdict_is_red(result->verdict);
}

static bool was_cut_short(const CellResult *result)
{
    return result->infrastructure || result->cause == CAUSE_INTERRUPTED;
}

static void take_result(BatchCells *cells, BatchCell *cell, Allocation *allocation,
                        CellResult *result)
{
    bool cut_short = was_cut_short(result);
    /* A cell runs once more when another needs it. That may add a failure, but never hide one. */
    if (cell->settled && (cell->red || cut_short || !verdict_is_red(result->verdict))) {
        if (cell->allocation != allocation)
            g_free(allocation_keep_apart(allocation, result->id));
    } else if (cut_short) {
        cell_result_free(cell->cut);
        cell->cut = cell_result_copy(result);
    } else {
        allocation->made_progress = true;
        if (cell->failure && result->verdict == VERDICT_PASS)
            attempts_mark_flaky(result, cell->failure,
                                "passed after it had failed in an earlier job");
        settle(cells, cell, allocation, result);
    }
}

static void take_start(BatchCells *cells, BatchCell *cell, Allocation *allocation, Json *fields)
{
    if (cell->settled || cell->started)
        return;
    cell->started = allocation->made_progress = true;
    journal_add(cells->recorder->journal, "start", fields);
    progress_begin(cells->recorder->progress, json_get_text(fields, "id"), clock_seconds());
}

void batch_cells_take_event(BatchCells *cells, Allocation *allocation, const char *kind,
                            Json *fields)
{
    bool known = g_hash_table_contains(cells->by_id, json_get_text(fields, "id"));
    if (g_str_equal(kind, "start") && known) {
        take_start(cells, cell_for(cells, fields), allocation, fields);
    } else if (g_str_equal(kind, "result") && known) {
        g_autoptr(CellResult) result = cell_result_from_json(fields);
        take_result(cells, cell_for(cells, fields), allocation, result);
    } else if (g_str_equal(kind, "plan") && !known) {
        cell_for(cells, fields)->allocation = allocation;
        journal_add(cells->recorder->journal, kind, fields);
    }
}

static CellResult *error_result(const BatchCell *cell, Cause cause, const char *message,
                                const char *infrastructure)
{
    CellResult *result = cell->cut ? cell_result_copy(cell->cut) : cell_result_new(cell->planned);
    cell_result_set_verdict(result, VERDICT_ERROR, cause, message);
    g_free(result->signature);
    result->signature =
        evidence_report_signature(NULL, cause, infrastructure ? infrastructure : message);
    text_set(&result->infrastructure, infrastructure);
    return result;
}

/* Under --retries or --repeat, the test itself may have failed before the cluster did. */
static void note_earlier_failure(BatchCell *cell, const CellResult *result)
{
    FOR_EACH (attempt, result->history)
        if (!cell->failure && verdict_is_red(attempt->verdict) && !was_cut_short(attempt))
            cell->failure = cell_result_copy(attempt);
}

/* The result stands until the next try replaces it. */
static void note_loss(BatchCells *cells, BatchCell *cell, Allocation *allocation,
                      CellResult *result)
{
    g_autofree char *folder = allocation_keep_apart(allocation, result->id);
    fields_clear(&logs_type, &result->logs);
    write_result(cells, cell, allocation, result);
    note_earlier_failure(cell, result);
    *LIST_ADD(cell->lost) =
        (LostAttempt){ g_strdup(allocation->id), g_strdup(result->infrastructure),
                       g_strdup(result->message), cell->cut ? g_steal_pointer(&folder) : NULL };
}

/* The scheduler's word on the job goes before what was seen from inside. NULL if the cluster is not
 * to blame. */
static const char *find_fault(const BatchCell *cell, const Allocation *allocation, const char **why)
{
    bool complete = allocation_is_complete(allocation);
    const char *fault = job_state_infrastructure(allocation->state);
    if (fault && !(complete && allocation->state == JOB_FORGOTTEN))
        return fault;
    if (allocation->state == JOB_CANCELLED || !cell->cut || !cell->cut->infrastructure)
        return NULL;
    *why = cell->cut->message;
    return cell->cut->infrastructure;
}

/* An allocation in which nothing happened costs each of its cells a try, so that the run ends. */
static void release(BatchCells *cells, BatchCell *cell, Allocation *allocation, const char *why)
{
    if (!cell->started && allocation->made_progress && allocation->state != JOB_CANCELLED)
        return;
    const char *fault = find_fault(cell, allocation, &why);
    bool never_began = !fault && !cell->started && allocation->state == JOB_EXITED;
    g_autoptr(CellResult) result =
        error_result(cell, never_began ? CAUSE_LAUNCH : CAUSE_INTERRUPTED, why, fault);
    if (fault && cell->lost.len < cells->retries)
        note_loss(cells, cell, allocation, result);
    else
        settle(cells, cell, allocation, result);
}

static void take_back(const BatchCells *cells, BatchCell *cell)
{
    if (cell->started)
        progress_end(cells->recorder->progress, json_get_text(cell->planned, "id"));
    cell->allocation = NULL;
    cell->started = false;
    g_clear_pointer(&cell->cut, cell_result_free);
}

/* For -x. The job that had the red cell has stopped by itself, and has run its clean-up cells. */
static void stop_at(BatchCells *cells, const BatchCell *red)
{
    Recorder *recorder = cells->recorder;
    recorder->stopped_by = json_get_text(red->planned, "id");
    progress_say(recorder->progress,
                 "rankgrid: stopping, as -x asks; any other jobs are cancelled");
    g_autofree char *message = g_strconcat("-x stopped the run at ", recorder->stopped_by, NULL);
    for (guint i = 0; i < cells->all->len; i++) {
        BatchCell *cell = cells->all->pdata[i];
        if (cell->settled)
            continue;
        g_autoptr(CellResult) result = cell_result_new(cell->planned);
        cell_result_set_verdict(result, VERDICT_NOT_RUN, CAUSE_NONE, message);
        journal_add_result(recorder->journal, result);
        cell->settled = true;
    }
}

unsigned batch_cells_release(BatchCells *cells, Allocation *allocation)
{
    g_autofree char *why = allocation_describe_end(allocation);
    unsigned again = 0;
    const BatchCell *red = NULL;
    for (guint i = 0; i < cells->all->len; i++) {
        BatchCell *cell = cells->all->pdata[i];
        if (cell->allocation != allocation)
            continue;
        if (!cell->settled)
            release(cells, cell, allocation, why);
        again += !cell->settled;
        if (cell->red && !red)
            red = cell;
        take_back(cells, cell);
    }
    if (red && cells->recorder->fails_fast && !cells->recorder->stopped_by)
        stop_at(cells, red);
    return cells->recorder->stopped_by ? 0 : again;
}

void batch_cells_abandon(BatchCells *cells, const Allocation *allocation, const char *why)
{
    for (guint i = 0; i < cells->all->len; i++) {
        BatchCell *cell = cells->all->pdata[i];
        if (cell->allocation != allocation)
            continue;
        g_autoptr(CellResult) result = cell->started && !cell->settled
                                           ? error_result(cell, CAUSE_INTERRUPTED, why, NULL)
                                           : NULL;
        if (result)
            settle(cells, cell, allocation, result);
        take_back(cells, cell);
    }
}
