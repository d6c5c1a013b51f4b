#include "helpers/observer/hwloc_tuning.h"
#include "runner/cell/job_private.h"

#include "base/clock.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "helpers/supervisor/start_settings.h"
#include "runner/cell/hidden_job.h"
#include "runner/cell/judge/job_end.h"
#include "runner/cell/labels.h"
#include "runner/gpu/visibility.h"
#include "runner/hosts/hosts.h"
#include "runner/plan/host_demand.h"

#include <signal.h>
#include <string.h>

/* Output */

/* The number after those words, wherever they are in the line. */
static OptionalInteger number_after(const char *line, const char *words)
{
    const char *start = strstr(line, words);
    char *end = NULL;
    gint64 number = start ? g_ascii_strtoll(start + strlen(words), &end, 10) : 0;
    return (OptionalInteger){ start && end > start + strlen(words), number };
}

/* Without the observer, what MPI prints is the only sign of an abort with the code 0. */
static void notice_abort(Job *job, int rank, const char *line)
{
    const char *mpich =
        rank != EVIDENCE_LAUNCHER ? strstr(line, "application called MPI_Abort(") : NULL;
    if (mpich)
        job->ranks[rank].announced_abort = number_after(mpich, ", ");
    OptionalInteger named = number_after(line, "MPI_ABORT was invoked on rank ");
    if (named.set)
        job->aborting = &job->ranks[named.value >= 0 && named.value < job->count ? named.value : 0];
    OptionalInteger code = job->aborting ? number_after(line, "rrorcode") : (OptionalInteger){ 0 };
    if (job->aborting && !code.set)
        code = number_after(line, "Errorcode:");
    if (code.set)
        ((RankProcess *)g_steal_pointer(&job->aborting))->announced_abort = code;
}

/* What spawned processes print comes through the launcher. They count as one more rank. */
static void on_line(int rank, const char *line, size_t length, void *data)
{
    Job *job = data;
    test_report_read_line(job->report, rank == EVIDENCE_LAUNCHER ? job->count : rank, line, length);
    if (job->spec->launcher)
        notice_abort(job, rank, line);
    if (rank == EVIDENCE_LAUNCHER && job->step)
        step_watch_read(job->step, line, length);
    if (job->evidence)
        evidence_read_line(job->evidence, rank, line, length);
    if (job->spec->run->dumps)
        dump_watch_read_line(job->spec->run->dumps, rank, line);
    if (job->spec->run->resources.assignment && !job->lost_device)
        job->lost_device = discovery_line_reports_lost_device(line);
    if (job->spec->run->resources.assignment && !job->missed_device)
        job->missed_device = visibility_line_misses_device(line);
}

static Stream *open_stream(Job *job, int rank, bool is_stderr, GError **error)
{
    bool is_launcher = rank == EVIDENCE_LAUNCHER;
    g_autofree char *source = is_launcher ? g_strdup("launcher") : g_strdup_printf("rank%d", rank);
    char *path = g_strdup_printf("%s/%s/%s.%s.log", job->spec->run->output->dir, job->spec->folder,
                                 source, is_stderr ? "stderr" : "stdout");
    Search *search =
        checks_search(job->checks, is_launcher ? job->count : rank, is_launcher, is_stderr);
    Search *spawned = is_launcher ? checks_search(job->checks, job->count, false, is_stderr) : NULL;
    Stream *stream = stream_new(rank, path, search, spawned, on_line, job, error);
    if (!stream)
        return NULL;
    stream->words.of_launcher =
        is_launcher || (is_stderr && job->spec->launcher && !job->spec->wrapped);
    stream->echo = echo_for_cell(job->spec->run, rank);
    return stream;
}

bool job_open_streams(RankProcess *process, GError **error)
{
    Job *job = process->job;
    process->came = true;
    process->out = open_stream(job, process->rank, false, error);
    process->err = process->out ? open_stream(job, process->rank, true, error) : NULL;
    if (process->err && job->evidence)
        mark_captured_output(pipe_reader_write_end(process->out->reader));
    return process->err != NULL;
}

void job_hand_over_streams(const RankProcess *process)
{
    pipe_reader_handed_over(process->out->reader);
    pipe_reader_handed_over(process->err->reader);
}

char **job_observed_environment(const Job *job, int process, char **environment)
{
    char **whole = hidden_job_apply(job->spec, g_strdupv(environment));
    g_auto(GStrv) added = job->evidence ? evidence_environment(job->evidence, environment) : NULL;
    for (char **setting = added; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        whole = g_environ_setenv(whole, parts[0], parts[1], TRUE);
    }
    if (job->spec->input && process == 0)
        whole = g_environ_setenv(whole, INPUT_VARIABLE, job->spec->input, TRUE);
    const char *limits = job->spec->run->cell->test->limits;
    if (limits)
        whole = g_environ_setenv(whole, LIMITS_VARIABLE, limits, TRUE);
    const DumpWatch *dumps = job->spec->run->dumps;
    return dumps ? dump_watch_configure(dumps, process, whole) : whole;
}

static void for_each_stream(Job *job, void (*act)(Stream *stream))
{
    for (int i = 0; i <= job->count; i++) {
        const RankProcess *process = i < job->count ? &job->ranks[i] : &job->launcher;
        if (process->out)
            act(process->out);
        if (process->err)
            act(process->err);
    }
}

/* Its end */

/* Sets the time, unless it is set already. */
static void mark(const Job *job, double *time)
{
    *time = *time > 0 ? *time : clock_seconds();
    if (job->step)
        step_watch_stop(job->step);
}

static void wind_up(Job *job)
{
    job->process = NULL;
    mark(job, &job->ended_at);
    job_notice_suspension(job);
    g_clear_handle_id(&job->timer, g_source_remove);
    g_clear_handle_id(&job->call_timer, g_source_remove);
    g_clear_pointer(&job->unwinder, subprocess_free);
    if (job->spec->run->dumps)
        dump_watch_stop(job->spec->run->dumps);
    job_stop_listening(job);
    g_clear_pointer(&job->remote, remote_job_free);
    g_clear_handle_id(&job->stop_timer, g_source_remove);
    for_each_stream(job, stream_close);
}

static bool has_wrappers(const Job *job)
{
    return job->spec->wrapped || job->spec->on_host;
}

static RankProcess *top_process(Job *job)
{
    return has_wrappers(job) ? &job->launcher : &job->ranks[0];
}

static void explain_failed_start(Job *job)
{
    GString *said = job->launcher.err->words.line;
    if (said)
        secrets_mask(said);
    g_autofree char *line = said ? text_printable(said->str, (gssize)said->len)
                                 : ending_describe(&job->launcher.ending);
    job->trouble =
        g_strdup_printf("the program could not be started on %s: %s",
                        host_share_part(job->spec->run->resources.hosts, 0)->host->name, line);
}

static void conclude(void *data)
{
    Job *job = data;
    wind_up(job);
    if (job->spec->on_host && job->launcher.err && !job->ranks[0].came && !job->trouble)
        explain_failed_start(job);
    job->then(job->data);
}

static void leave_hosts(Job *job)
{
    mark(job, &job->ended_at);
    remote_job_finish(job->remote, conclude);
}

static void on_process_done(const Ending *ending, const GPtrArray *leftovers, void *data)
{
    Job *job = data;
    job->process = NULL;
    top_process(job)->ending = *ending;
    for (guint i = 0; i < leftovers->len; i++)
        texts_add(&job->leftovers, leftovers->pdata[i]);
    if (job->step)
        stream_close(job->launcher.err);
    if (job->step && step_watch_retry(job->step))
        return;
    if (job->remote)
        leave_hosts(job);
    else
        conclude(job);
}

void job_mark_stopped(Job *job)
{
    job_drain_wrappers(job);
    mark(job, &job->stopped_at);
    if (job->process && !has_wrappers(job))
        job->ranks[0].ending.pid = process_pid(job->process);
}

double job_started_at(const Job *job)
{
    return MAX(job->launched_at, job->step ? step_watch_waited_until(job->step) : 0);
}

double job_last_active(const Job *job)
{
    double last = job_started_at(job);
    for (int i = 0; i <= job->count; i++) {
        const RankProcess *process = i < job->count ? &job->ranks[i] : &job->launcher;
        if (process->err)
            last = MAX(last, MAX(process->out->last_active, process->err->last_active));
    }
    return last;
}

void job_stop(Job *job)
{
    job_mark_stopped(job);
    job->stop_deferred = job->remote && remote_job_is_sampling(job->remote);
    if (job->remote && !job->process)
        leave_hosts(job);
    if (job->process && job->signalled_at == 0 && !job->stop_deferred) {
        job->signalled_at = clock_seconds();
        job->printed_to_the_end = job_last_active(job) > job->stopped_at;
        process_stop(job->process);
    }
}

void job_fail(Job *job, const char *trouble)
{
    if (!job->trouble)
        job->trouble = g_strdup(trouble);
    mark(job, &job->stopped_at);
    if (job->process)
        process_stop(job->process);
    else if (job->remote)
        leave_hosts(job);
}

void job_kill(Job *job)
{
    if (!job->process && !job->remote)
        return;
    job_mark_stopped(job);
    if (job->process)
        process_abandon(job->process);
    wind_up(job);
}

bool job_ended_by_itself(const RankProcess *process)
{
    const Ending *ending = &process->ending;
    double stopped_at = process->job->stopped_at;
    return ending->ended && !ending->signal_passed_on &&
           (stopped_at == 0 || ending->ended_at <= stopped_at);
}

/* Its start */

static char **top_command(const Job *job)
{
    const LaunchSpec *spec = job->spec;
    const RunContext *context = spec->run->context;
    if (!job->spec->on_host)
        return spec->wrapped ? launch_spec_launcher_command(spec) : g_strdupv(spec->command);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    context->hosts->backend->run_on_host(
        &(RemoteLaunch){ context, spec->run->cell, spec->run->id, spec->run->resources.hosts },
        words);
    launch_spec_add_wrapper(spec, "RANKGRID_RANK", words);
    return strv_from_array(words);
}

static char **top_environment(const Job *job)
{
    const LaunchSpec *spec = job->spec;
    if (!has_wrappers(job))
        return job_observed_environment(job, 0, spec->first->env);
    /* The remote back end's own program runs outside the container. */
    if (job->spec->on_host && spec->container)
        return g_strdupv(spec->run->context->session->environment);
    if (job->spec->on_host)
        return g_strdupv(spec->first->env);
    char **env = g_strdupv(spec->outer->env);
    const char *tuning = g_environ_getenv(spec->outer->env, HWLOC_TUNING_VARIABLE);
    return tuning ? g_environ_setenv(env, HWLOC_COMPONENTS, tuning, FALSE) : env;
}

static bool start_top(Job *job, GError **error)
{
    const LaunchSpec *spec = job->spec;
    const CellRun *run = spec->run;
    RankProcess *top = top_process(job);
    if ((spec->wrapped && !job->remote && !job_listen(job, error)) || !job_open_streams(top, error))
        return false;
    g_auto(GStrv) argv = top_command(job);
    g_auto(GStrv) env = top_environment(job);
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(held, &run->resources.lease_fd, run->resources.lease_fd >= 0);
    top->cpus = cell_run_cpus(run);
    top->host = g_strdup(g_get_host_name());
    /* Only one pipe keeps the order of the two streams. */
    bool one_pipe =
        !spec->wrapped && checks_join_streams(job->checks) && !file_checks_have_streams(job->files);
    ProcessSpec spawn = { argv,
                          env,
                          job->spec->on_host ? spec->work_dir : spec->cwd,
                          spec->scratch,
                          pipe_reader_write_end(top->out->reader),
                          pipe_reader_write_end((one_pipe ? top->out : top->err)->reader),
                          held,
                          &top->cpus };
    job->launched_at = clock_seconds();
    job->process =
        process_start(run->context->session->supervisors, &spawn, on_process_done, job, error);
    job_hand_over_streams(top);
    return job->process != NULL;
}

static void on_hosts_ready(void *job)
{
    g_autoptr(GError) error = NULL;
    if (!start_top(job, &error))
        job_fail(job, error->message);
}

static void start_again(void *data)
{
    Job *job = data;
    g_clear_pointer(&job->launcher.out, stream_free);
    g_clear_pointer(&job->launcher.err, stream_free);
    g_clear_pointer(&job->launcher.host, g_free);
    on_hosts_ready(job);
}

static bool begin(Job *job, GError **error)
{
    const CellRun *run = job->spec->run;
    if (!run->resources.hosts)
        return start_top(job, error);
    const RemoteBackend *backend = run->context->hosts->backend;
    if (!job->spec->on_host)
        backend = job->spec->wrapped
                      ? backend_for(backend, run->context, run->cell, run->resources.hosts)
                      : NULL;
    job->step = step_watch_new(backend, run->context->suite, start_again, job);
    job->launched_at = clock_seconds();
    job_open_hosts(job, on_hosts_ready);
    return true;
}

Job *job_start(const LaunchSpec *spec, void (*over)(void *data), void *data, GError **error)
{
    const Cell *cell = spec->run->cell;
    Scope scope = environment_scope(spec->first);
    Job *job = g_new0(Job, 1);
    *job = (Job){ spec,
                  over,
                  data,
                  .count = spec->wrapped ? spec->ranks : 1,
                  .launcher = { job, EVIDENCE_LAUNCHER },
                  .listener = -1,
                  .wrappers = g_ptr_array_new_with_free_func(g_free),
                  .checks = checks_new(cell, &scope, spec->cwd, error),
                  .report = test_report_new(spec->ranks),
                  .arena = arena_new() };
    job->ranks = g_new0(RankProcess, job->count);
    for (int i = 0; i < job->count; i++)
        job->ranks[i] = (RankProcess){ job, i };
    if (cell->test->observe)
        job->evidence = labels_open_evidence(spec, job->count);
    job_watch_calls(job);
    if (job->checks)
        checks_await_metrics(job->checks, job->report);
    if (!job->checks || !file_checks_open(&job->files, spec, job->checks, error) ||
        !begin(job, error))
        g_clear_pointer(&job, job_free);
    else
        job_watch_clock(job);
    return job;
}

void job_free(Job *job)
{
    job_kill(job);
    job_stop_listening(job);
    g_clear_handle_id(&job->timer, g_source_remove);
    g_clear_pointer(&job->unwinder, subprocess_free);
    for_each_stream(job, stream_free);
    for (int i = 0; i < job->count; i++)
        g_free(job->ranks[i].host);
    g_free(job->launcher.host);
    g_clear_pointer(&job->files, file_checks_free);
    g_clear_pointer(&job->checks, checks_free);
    g_clear_pointer(&job->evidence, evidence_free);
    g_clear_handle_id(&job->call_timer, g_source_remove);
    g_clear_pointer(&job->calls, call_log_free);
    g_clear_pointer(&job->call_reader, call_reader_free);
    g_clear_pointer(&job->step, step_watch_free);
    test_report_free(job->report);
    texts_clear(&job->leftovers);
    arena_free(job->arena);
    g_ptr_array_unref(job->wrappers);
    g_strfreev(job->next_command);
    g_free(job->overdue);
    g_free(job->trouble);
    g_free(job->ranks);
    g_free(job);
}

bool job_lost_device(const Job *job)
{
    return job->lost_device;
}
