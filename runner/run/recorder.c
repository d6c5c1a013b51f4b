#include "runner/run/recorder.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/remove_tree.h"
#include "base/text.h"
#include "matrix/expand/links.h"
#include "results/output_folder.h"
#include "runner/cell/brief.h"
#include "runner/cell/conclude.h"
#include "runner/cell/launch_spec.h"
#include "runner/cell/source_lines.h"
#include "runner/run/binaries.h"

#include <errno.h>
#include <string.h>

static GError **failure_of(Recorder *recorder)
{
    return recorder->failure ? NULL : &recorder->failure;
}

void recorder_open(const Recorder *recorder, CellRun *run)
{
    cell_result_free(run->result);
    run->result = plan_result(run->cell, true);
    run->result->mpi_checks = g_strdup(cell_run_mpi_checks_text(run));
    if (run->is_ordered)
        order_prepare(recorder->ordering, run->cell, run->result);
}

static void note_clean_ups(const Recorder *recorder, const Cell *cell)
{
    g_autoptr(GPtrArray) cells = cells_new();
    for (guint i = 0; i < cell->test->links->len; i++)
        if (((const CaseLink *)cell->test->links->pdata[i])->kind == LINK_FINALLY)
            link_add_cells(cell->test->links->pdata[i], cell, cells, NULL);
    for (guint i = 0; i < cells->len; i++)
        g_hash_table_add(recorder->clean_ups, cell_id(cells->pdata[i]));
}

void recorder_start(Recorder *recorder, const CellRun *run)
{
    if (recorder->fails_fast)
        note_clean_ups(recorder, run->cell);
    g_autoptr(Json) start = json_pack("{ss}", "id", run->id);
    journal_add(recorder->journal, "start", start);
    journal_flush(recorder->journal, failure_of(recorder));
    progress_begin(recorder->progress, run->id, clock_seconds());
}

static void conclude_by_ruling(const CellRun *run)
{
    const Ruling *ruling = &run->ruling;
    conclude_obstacle(run->cell, conclude_ruling_obstacle(ruling->kind), ruling->reason,
                      run->result);
    if (!ruling->gate)
        return;
    run->result->gate = conclude_cite_gate(ruling->gate);
    run->result->gate->found = gate_found(ruling->gate, run->cell);
}

/* Writes the cell's whole result, and frees it. */
static void write_result(Recorder *recorder, CellRun *run)
{
    bool interrupted = run->result->cause == CAUSE_INTERRUPTED;
    if (run->result->signature && !interrupted && run->result->attempts > 0)
        run->result->binaries = binaries_describe(run->context, run->cell, run->build);
    /* What an audit finds never decides the cell's verdict. */
    if (run->audited && !interrupted) {
        CellResult *audit = g_steal_pointer(&run->result);
        recorder_open(recorder, run);
        conclude_by_ruling(run);
        run->result->audit = audit;
    }
    g_autoptr(CellResult) result = g_steal_pointer(&run->result);
    if (run->required && result->verdict == VERDICT_SKIP && !result->gate) {
        g_autofree char *message =
            g_strconcat("required, but unavailable: ", result->message, NULL);
        conclude_obstacle(run->cell, OBSTACLE_BROKEN, message, result);
    }
    source_lines_add(run->cell, result);
    if (verdict_is_red(result->verdict))
        result->brief = brief_text(run->cell, result, recorder->out_dir);
    if (recorder->sources)
        case_sources_record(recorder->sources, run, recorder->journal);
    journal_add_result(recorder->journal, result);
    journal_flush(recorder->journal, failure_of(recorder));
    progress_result(recorder->progress, result);
    if (recorder->fails_fast && !recorder->stopped_by && verdict_is_red(result->verdict) &&
        !interrupted) {
        recorder->stopped_by = run->id;
        progress_say(recorder->progress,
                     "rankgrid: stopping, as -x asks; cells that are running may finish");
    }
    if (run->is_ordered)
        order_finish(recorder->ordering, result);
}

void recorder_keep_first_run(Recorder *recorder, const CellRun *run)
{
    /* One attempt of several is not the cell's result, and neither is an audit's. */
    if (recorder->repetition.retries > 0 || recorder->repetition.repeats > 1 || run->audited)
        return;
    g_autoptr(Json) fields = cell_result_to_json(run->result);
    if (recorder->sources)
        case_sources_record(recorder->sources, run, recorder->journal);
    journal_add(recorder->journal, "first_run", fields);
    journal_flush(recorder->journal, failure_of(recorder));
}

static void conclude_attempts(Recorder *recorder, CellRun *run, Attempts *attempts)
{
    run->result = attempts_conclude(attempts);
    g_hash_table_remove(recorder->attempts, run);
    attempts_free(attempts);
    write_result(recorder, run);
}

void recorder_finish(Recorder *recorder, CellRun *run)
{
    progress_end(recorder->progress, run->id);
    if (recorder->repetition.retries == 0 && recorder->repetition.repeats <= 1) {
        write_result(recorder, run);
        return;
    }
    if (!g_hash_table_contains(recorder->attempts, run))
        g_hash_table_insert(recorder->attempts, run, attempts_new(recorder->repetition));
    Attempts *attempts = g_hash_table_lookup(recorder->attempts, run);
    CellResult *attempt = g_steal_pointer(&run->result);
    if (attempts_add(attempts, attempt) &&
        !(recorder->fails_fast && attempts_have_failed(attempts))) {
        if (verdict_is_red(attempt->verdict))
            progress_say(recorder->progress, "again %s: attempt %d: %s", run->id, attempt->attempt,
                         attempt->message);
        g_queue_push_tail(&recorder->again, run);
        return;
    }
    conclude_attempts(recorder, run, attempts);
}

bool recorder_lets_start(const Recorder *recorder, const CellRun *run)
{
    if (!recorder->stopped_by)
        return true;
    const Attempts *attempts = g_hash_table_lookup(recorder->attempts, run);
    return attempts ? attempts_await_retry(attempts)
                    : g_hash_table_contains(recorder->clean_ups, run->id);
}

void recorder_pass_over(Recorder *recorder, CellRun *run)
{
    Attempts *attempts = g_hash_table_lookup(recorder->attempts, run);
    if (attempts) {
        conclude_attempts(recorder, run, attempts);
        return;
    }
    g_autoptr(CellResult) result = plan_result(run->cell, false);
    g_autofree char *message = g_strconcat("-x stopped the run at ", recorder->stopped_by, NULL);
    cell_result_set_verdict(result, VERDICT_NOT_RUN, CAUSE_NONE, message);
    /* It may have a red result from before --failed, which must stay. */
    if (!run->has_earlier_result)
        journal_add_result(recorder->journal, result);
    if (run->is_ordered)
        order_finish(recorder->ordering, result);
}

void recorder_discard(Recorder *recorder, CellRun *run, const char *why)
{
    progress_end(recorder->progress, run->id);
    progress_say(recorder->progress, "again %s: %s", run->id, why);
    g_clear_pointer(&run->result, cell_result_free);
    g_queue_push_tail(&recorder->again, run);
}

static void mend_path(char **path, const char *from, const char *to)
{
    if (!*path || !g_str_has_prefix(*path, from) || (*path)[strlen(from)] != '/')
        return;
    g_autofree char *old = *path;
    *path = g_strconcat(to, old + strlen(from), NULL);
}

/* Renames the cell's folder after the attempt's number, and mends the result's paths. */
static bool keep_folder(const char *out_dir, CellResult *attempt, GError **error)
{
    g_autofree char *name = output_folder_name(attempt->id);
    g_autofree char *from = g_build_filename(CELLS_FOLDER, name, NULL);
    /* No id holds an @. */
    g_autofree char *to = g_strdup_printf("%s@%d", from, attempt->attempt);
    g_autofree char *old_path = g_build_filename(out_dir, from, NULL);
    g_autofree char *new_path = g_build_filename(out_dir, to, NULL);
    launch_spec_store_work(out_dir, attempt->id);
    if (!remove_tree(new_path) || (rename(old_path, new_path) != 0 && errno != ENOENT))
        return files_fail(error, "move", old_path);
    text_set(&attempt->folder, to);
    FOR_EACH (log, attempt->logs)
        mend_path(&log->path, from, to);
    FOR_EACH (file, attempt->files)
        mend_path(&file->path, from, to);
    return true;
}

CellRun *recorder_take_again(Recorder *recorder)
{
    CellRun *run = g_queue_pop_head(&recorder->again);
    const Attempts *attempts = run ? g_hash_table_lookup(recorder->attempts, run) : NULL;
    CellResult *kept = attempts ? attempts_kept(attempts) : NULL;
    if (kept && !kept->folder)
        keep_folder(recorder->out_dir, kept, failure_of(recorder));
    return run;
}

void recorder_abandon(Recorder *recorder, CellRun *run, const char *message)
{
    if (!g_hash_table_contains(recorder->attempts, run))
        return;
    recorder_open(recorder, run);
    conclude_obstacle(run->cell, OBSTACLE_INTERRUPTED, message, run->result);
    recorder_finish(recorder, run);
}

static void conclude_by_build(const Recorder *recorder, const CellRun *run)
{
    const BuildJob *build = run->build;
    Obstacle lack = run->is_owed ? OBSTACLE_BROKEN : OBSTACLE_ABSENT;
    conclude_obstacle(run->cell, build->lacks_something ? lack : OBSTACLE_BUILD_FAILED,
                      build->failure, run->result);
    if (!build->log)
        return;
    *LIST_ADD(run->result->logs) =
        (Log){ g_strdup("the build"), g_strdup("stdout"), g_strdup(build->log) };
    conclude_excerpt(recorder->out_dir, run->result);
}

bool recorder_hold_back(Recorder *recorder, CellRun *run)
{
    bool unbuilt = run->build && run->build->state == BUILD_FAILED;
    if (!unbuilt && cell_run_starts(run))
        return false;
    recorder_open(recorder, run);
    if (unbuilt)
        conclude_by_build(recorder, run);
    else
        conclude_by_ruling(run);
    if (run->build && !unbuilt)
        texts_add_printf(&run->result->notes, "its build, %s, succeeded", run->build->name);
    write_result(recorder, run);
    return true;
}

CellRun *recorder_take_turn(Recorder *recorder)
{
    for (CellRun *run; (run = order_next(recorder->ordering));) {
        if (!recorder_lets_start(recorder, run)) {
            recorder_pass_over(recorder, run);
            continue;
        }
        recorder_open(recorder, run);
        if (!order_hold_back(recorder->ordering, run->cell, run->result)) {
            g_clear_pointer(&run->result, cell_result_free);
            return run;
        }
        write_result(recorder, run);
    }
    return NULL;
}
