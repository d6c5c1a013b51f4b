#include "runner/run/execution.h"

#include "base/clock.h"
#include "results/output_folder.h"
#include "runner/cell/attempt.h"
#include "runner/cell/conclude.h"
#include "runner/cell/launch_spec.h"
#include "runner/gpu/lease.h"
#include "runner/hosts/hosts.h"
#include "runner/process/interrupts.h"
#include "runner/process/loop.h"
#include "runner/run/build_folders.h"
#include "runner/run/dispatcher.h"
#include "runner/run/second_runs.h"
#include "runner/stacks/builds/builds.h"
#include "runner/stacks/builds/safe_path.h"

#include <sys/stat.h>

enum { DRAW_INTERVAL_MS = 250, MOST_NEIGHBOURS = 16 };

typedef struct {
    const Execution *execution;
    Interrupts interrupts;
    Dispatcher *dispatcher; /* NULL during the builds */
    GHashTable *attempts;   /* each running CellRun to its Attempt */
    BuildFolders *folders;
    SecondRuns *second_runs;
} Loop;

static int ending_signal_of(const Loop *loop)
{
    return loop->interrupts.signal
               ? loop->interrupts.signal
               : supervisors_outside_signal(loop->execution->context->session->supervisors);
}

static bool may_go_on(const Loop *loop)
{
    return !ending_signal_of(loop) && !loop->execution->recorder->failure;
}

static gboolean draw(void *data)
{
    const Loop *loop = data;
    progress_draw(loop->execution->recorder->progress, clock_seconds(),
                  loop->dispatcher ? dispatcher_seconds_left(loop->dispatcher) : -1);
    return G_SOURCE_CONTINUE;
}

static void await_event(const Loop *loop)
{
    bool polling = loop->dispatcher && dispatcher_is_polling(loop->dispatcher);
    loop_wait(polling ? LEASE_POLL_MILLISECONDS : LOOP_NO_LIMIT);
}

static bool is_built(const CellRun *run)
{
    return cell_run_starts(run) || run->lacks_only_device;
}

static void run_builds(const Loop *loop, Builds *builds)
{
    const Execution *execution = loop->execution;
    for (guint i = 0; i < execution->runs->len; i++) {
        CellRun *run = execution->runs->pdata[i];
        if (is_built(run))
            run->build = builds_plan(builds, run->cell);
        else
            recorder_hold_back(execution->recorder, run);
    }
    while (may_go_on(loop) && !execution->recorder->stopped_by &&
           builds_advance(builds, core_pool_jobs(execution->cores)))
        await_event(loop);
}

/* One attempt, from the dispatcher to the recorder */

static void open_result(const Loop *loop, CellRun *run)
{
    recorder_open(loop->execution->recorder, run);
    const HostShare *slots = run->resources.slots;
    for (guint i = 0; slots && i < slots->parts->len; i++) {
        const HostPart *part = host_share_part(slots, i);
        *LIST_ADD(run->result->hosts) =
            (HostResult){ g_strdup(part->host->name), (int)part->ranks };
    }
}

/* Whether other cells' files could have made it so. A crash must not be lost to a second try. */
static bool may_owe_to_files(const CellResult *result)
{
    return result->cause != CAUSE_SIGNAL && result->cause != CAUSE_HANG &&
           result->cause != CAUSE_TIMEOUT && result->cause != CAUSE_FINDING &&
           result->cause != CAUSE_INTERRUPTED;
}

/* Whether nothing that may start next depends on its result or its folders. */
static bool stands_alone(const Loop *loop, const CellRun *run)
{
    Repetition repetition = loop->execution->recorder->repetition;
    return !run->is_ordered && !run->resources.slots && !dispatcher_lease(loop->dispatcher, run) &&
           repetition.retries == 0 && repetition.repeats <= 1;
}

static void finish(CellRun *run, void *data)
{
    const Loop *loop = data;
    const DeviceLease *lease = dispatcher_lease(loop->dispatcher, run);
    if (lease && !run->result->gpu)
        device_lease_record(lease);
    bool counts = build_folders_leave(loop->folders, run) || !may_owe_to_files(run->result);
    /* Its cores need not stand idle while its result is written and its folders are removed. */
    const Recorder *recorder = loop->execution->recorder;
    bool stops =
        recorder->stopped_by || (recorder->fails_fast && verdict_is_red(run->result->verdict));
    bool makes_way = may_go_on(loop) && !stops && !run->build && stands_alone(loop, run);
    if (makes_way) {
        dispatcher_release(loop->dispatcher, run);
        dispatcher_advance(loop->dispatcher);
    }
    if (counts)
        recorder_finish(loop->execution->recorder, run);
    else
        recorder_discard(loop->execution->recorder, run,
                         "its build's folder was written while cells with other values used it");
    attempt_free(g_hash_table_lookup(loop->attempts, run));
    g_hash_table_remove(loop->attempts, run);
    if (!makes_way)
        dispatcher_release(loop->dispatcher, run);
}

static void on_devices_checked(CellRun *run, void *data)
{
    const Loop *loop = data;
    const DeviceLease *lease = dispatcher_lease(loop->dispatcher, run);
    if (lease)
        device_lease_record(lease);
    if (!second_runs_start(loop->second_runs, run, g_hash_table_lookup(loop->attempts, run)))
        finish(run, data);
}

static void on_attempt_done(CellRun *run, void *data)
{
    const Loop *loop = data;
    DeviceLease *lease = dispatcher_lease(loop->dispatcher, run);
    if (lease)
        device_lease_poll(lease, NULL);
    /* A device that stops answering makes a program wait for ever, with no word of why. */
    bool may_be_lost = attempt_lost_device(g_hash_table_lookup(loop->attempts, run)) ||
                       run->result->cause == CAUSE_HANG || run->result->cause == CAUSE_TIMEOUT;
    if (lease)
        device_lease_end(lease, may_be_lost, on_devices_checked, data);
    else
        on_devices_checked(run, data);
}

static void note_neighbour(const CellRun *run, const CellRun *other)
{
    const HostShare *own = run->resources.slots, *others = other->resources.slots;
    if (run != other && run->result->beside.len < MOST_NEIGHBOURS &&
        (!own || !others || host_shares_meet(own, others)))
        texts_add(&run->result->beside, other->id);
}

static void start(CellRun *run, void *data)
{
    const Loop *loop = data;
    open_result(loop, run);
    const GPtrArray *running = dispatcher_running(loop->dispatcher);
    for (guint i = 0; i < running->len; i++) {
        note_neighbour(run, running->pdata[i]);
        note_neighbour(running->pdata[i], run);
    }
    recorder_start(loop->execution->recorder, run);
    g_hash_table_insert(loop->attempts, run, attempt_start(run, on_attempt_done, data));
}

static void refuse(CellRun *run, const char *why, bool host_lost, void *data)
{
    const Loop *loop = data;
    build_folders_leave(loop->folders, run);
    open_result(loop, run);
    run->result->infrastructure = host_lost ? g_strdup("host-lost") : NULL;
    conclude_obstacle(run->cell, OBSTACLE_BROKEN, why, run->result);
    recorder_finish(loop->execution->recorder, run);
}

static void announce_wait(const CellRun *run, const char *who, void *data)
{
    const Loop *loop = data;
    progress_say(loop->execution->recorder->progress, "%s waits for a device: %s", run->id, who);
}

static bool admits(const CellRun *run, void *data)
{
    const Loop *loop = data;
    return recorder_lets_start(loop->execution->recorder, run) &&
           (!run->build || build_folders_admit(loop->folders, run));
}

static bool pass_over(CellRun *run, void *data)
{
    const Loop *loop = data;
    if (recorder_lets_start(loop->execution->recorder, run))
        return false;
    build_folders_leave(loop->folders, run);
    recorder_pass_over(loop->execution->recorder, run);
    return true;
}

static bool prepare(const CellRun *run, void *data, GError **error)
{
    return build_folders_enter(((const Loop *)data)->folders, run, error);
}

/* All the cells */

static bool advance(const Loop *loop)
{
    Recorder *recorder = loop->execution->recorder;
    bool busy;
    do {
        for (CellRun *run; (run = recorder_take_again(recorder));)
            dispatcher_add(loop->dispatcher, run);
        for (CellRun *run; (run = recorder_take_turn(recorder));)
            dispatcher_add(loop->dispatcher, run);
        if (recorder->stopped_by)
            dispatcher_drop(loop->dispatcher, pass_over);
        busy = dispatcher_advance(loop->dispatcher);
    } while (recorder->again.length > 0 || order_has_ready(recorder->ordering));
    return busy;
}

static void run_cells(Loop *loop)
{
    const Execution *execution = loop->execution;
    loop->dispatcher =
        dispatcher_new(execution->context, execution->cores,
                       &(DispatchHandlers){ start, refuse, announce_wait, loop,
                                            &execution->recorder->failure, admits, prepare });
    loop->folders = build_folders_new();
    loop->second_runs = second_runs_new(execution->recorder, finish, loop);
    g_autoptr(GHashTable) attempts = loop->attempts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < execution->runs->len; i++) {
        CellRun *run = execution->runs->pdata[i];
        if (!is_built(run) || recorder_hold_back(execution->recorder, run))
            continue;
        if (run->hooks)
            run->hooks->built(run, execution->recorder->progress, run->hooks->data);
        if (!run->is_ordered)
            dispatcher_add(loop->dispatcher, run);
    }
    while (may_go_on(loop) && advance(loop))
        await_event(loop);

    char name[SIGNAL_NAME_SIZE];
    g_autofree char *why =
        ending_signal_of(loop)
            ? g_strdup_printf("the run was ended by %s", signal_name(ending_signal_of(loop), name))
            : g_strdup("the run could not go on");
    const GPtrArray *running = dispatcher_running(loop->dispatcher);
    if (running->len > 0)
        hosts_drain(execution->context);
    while (running->len > 0) {
        second_runs_interrupt(loop->second_runs, running->pdata[0], why);
        attempt_interrupt(g_hash_table_lookup(attempts, running->pdata[0]), why);
        finish(running->pdata[0], loop);
    }
    g_clear_pointer(&loop->dispatcher, dispatcher_free);
    g_clear_pointer(&loop->second_runs, second_runs_free);
    g_clear_pointer(&loop->folders, build_folders_free);
    g_queue_clear(&execution->recorder->again);
    for (guint i = 0; i < execution->runs->len; i++)
        recorder_abandon(execution->recorder, execution->runs->pdata[i], why);
}

/* Whether programs can be given links in place of the folders whose paths are not safe. */
static bool can_use_links(const RunContext *context, const char *out_dir)
{
    if (!context->hosts || (safe_path_is(out_dir) && safe_path_is(context->session->cache_dir)))
        return true;
    g_autofree char *links = safe_path_links(context->session);
    if (links && hosts_check_shared(context, links, "it", NULL))
        return true;
    g_message("the path of the output folder or of the cache has characters that some programs "
              "misread; put the cache on a shared file system, under a plain path");
    return false;
}

int execution_run(const Execution *execution)
{
    Loop loop = { execution };
    const char *out_dir = execution->recorder->out_dir;
    bool uses_links = can_use_links(execution->context, out_dir);
    g_autofree char *safe_dir =
        uses_links ? safe_path(execution->context->session, out_dir) : g_strdup(out_dir);
    RunOutput output = { out_dir, execution->core_file_budget, safe_dir,
                         execution->verbose ? execution->recorder->progress : NULL,
                         execution->runs->len > 1 };
    g_autofree char *running = g_build_filename(out_dir, RUNNING_FOLDER, NULL);
    g_autofree char *cells = g_build_filename(out_dir, CELLS_FOLDER, NULL);
    mkdir(running, 0777);
    mkdir(cells, 0777);
    for (guint i = 0; i < execution->runs->len; i++)
        ((CellRun *)execution->runs->pdata[i])->output = &output;
    execution->recorder->attempts = g_hash_table_new(NULL, NULL);
    execution->recorder->clean_ups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    execution->recorder->sources = case_sources_new(execution->context, out_dir);
    interrupts_begin(&loop.interrupts);
    guint drawing = g_timeout_add(DRAW_INTERVAL_MS, draw, &loop);
    Builds *builds = builds_new(execution->context, out_dir, execution->recorder->progress);
    if (!uses_links)
        builds_use_no_links(builds);
    run_builds(&loop, builds);
    if (may_go_on(&loop) && !execution->recorder->stopped_by)
        run_cells(&loop);
    g_clear_pointer(&execution->recorder->sources, case_sources_free);
    builds_free(builds);
    g_source_remove(drawing);
    interrupts_end(&loop.interrupts);
    g_clear_pointer(&execution->recorder->attempts, g_hash_table_unref);
    g_clear_pointer(&execution->recorder->clean_ups, g_hash_table_unref);
    return ending_signal_of(&loop);
}
