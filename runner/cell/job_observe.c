/* What was seen of a job: the facts for its result, and the Observation for the judge. */
#include "base/clock.h"
#include "base/paths.h"
#include "base/secrets.h"
#include "base/text.h"
#include "runner/cell/conclude.h"
#include "runner/cell/job_private.h"
#include "runner/cell/labels.h"
#include "runner/gpu/visibility.h"
#include "runner/stacks/layout.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* How each process ended, in the judge's terms */

enum { SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127, LONGEST_DETAIL = 240 };

static const char *fit_to_show(Arena *arena, const GString *line)
{
    g_autoptr(GString) masked = g_string_new_len(line->str, (gssize)line->len);
    secrets_mask(masked);
    g_autofree char *printable = text_printable(masked->str, (gssize)masked->len);
    g_autofree char *one_line = text_one_line(printable);
    return arena_own(arena, text_clip(one_line, LONGEST_DETAIL), g_free);
}

/* Of a process that came. Standard error wins a tie. */
static const Stream *telling_stream(const RankProcess *process)
{
    return process->out->words.kind > process->err->words.kind ? process->out : process->err;
}

static const char *last_line(Arena *arena, const RankProcess *process)
{
    const GString *line = process->err ? telling_stream(process)->words.line : NULL;
    return line ? fit_to_show(arena, line) : "";
}

static void add_words(Arena *arena, const RankProcess *process, RankEnd *end)
{
    end->detail = last_line(arena, process);
    if (!process->err)
        return;
    const LastWords *out = &process->out->words, *err = &process->err->words;
    LineKind kind = telling_stream(process)->words.kind;
    end->words = kind == LINE_IS_ERROR  ? WORDS_OF_ERROR
                 : kind > LINE_IS_ASIDE ? WORDS_OF_ITS_OWN
                                        : WORDS_NONE;
    end->is_chatter = kind == LINE_IS_CHATTER;
    const GString *earlier = err->earlier_error ? err->earlier_error : out->earlier_error;
    if (earlier && kind != LINE_IS_ERROR)
        end->earlier_error = fit_to_show(arena, earlier);
    if (err->stop)
        end->stop = fit_to_show(arena, err->stop);
}

static const char *explain_start_error(Arena *arena, const LaunchSpec *spec,
                                       const RankProcess *process)
{
    bool is_launcher = spec->launcher && process->rank == EVIDENCE_LAUNCHER;
    const char *program = is_launcher ? spec->launcher[0] : spec->command[0];
    int error = process->ending.start_error;
    program = program ? program : "";
    if (error == START_ERROR_NO_CONTAINER)
        return arena_printf(arena, "%s: %s", program, last_line(arena, process));
    if (process->ending.refusal)
        return process->ending.refusal;
    if (process->ending.cwd_refused)
        return arena_printf(arena, "in the folder %s: %s", spec->cwd, g_strerror(error));
    g_autofree char *beside_suite = g_build_filename(spec->run->cell->suite->dir, program, NULL);
    const char *hint = "";
    if (error == ENOEXEC)
        hint = " (a script needs a #! line)";
    else if (error == ENOENT && g_path_is_absolute(program) && access(program, F_OK) == 0)
        hint = " (it is there, but its interpreter is not)";
    else if (error == ENOENT && *program && access(beside_suite, F_OK) == 0)
        hint = " (for the one beside the suite, write ${suite.dir}/ in front)";
    return arena_printf(arena, "%s: %s%s", program, g_strerror(error), hint);
}

static bool is_runnable(const LaunchSpec *spec)
{
    bool relative = strchr(spec->program, '/') && !g_path_is_absolute(spec->program);
    g_autofree char *path =
        relative ? g_build_filename(spec->cwd, spec->program, NULL) : g_strdup(spec->program);
    g_autofree char *found = path_find_program(spec->first->env, path);
    return found != NULL;
}

/* The dynamic loader, and wrappers such as valgrind or env, fail with a status of their own. */
static void notice_failed_start(Arena *arena, const LaunchSpec *spec, RankEnd *end)
{
    if (end->state != RANK_EXITED || end->code == 0)
        return;
    bool unloadable = strstr(end->detail, "error while loading shared libraries") ||
                      strstr(end->detail, "' not found (required by");
    bool behind_wrapper = g_strcmp0(spec->command[0], spec->program) != 0;
    if (unloadable ||
        (behind_wrapper && (end->code == SHELL_CANNOT_RUN || end->code == SHELL_NOT_FOUND) &&
         !is_runnable(spec))) {
        end->state = RANK_CANNOT_START;
        end->detail =
            unloadable ? end->detail : arena_printf(arena, "%s: %s", spec->program, end->detail);
    }
}

/* A command that never ran is not the failure that a case wants, unless it names the status. */
static void notice_unrun_command(const Job *job, const RankProcess *process, RankEnd *end)
{
    const ExitRules *exits = &job->spec->run->cell->test->exits;
    if (end->state != RANK_EXITED || !process->err ||
        (end->code != SHELL_CANNOT_RUN && end->code != SHELL_NOT_FOUND) ||
        end->code == exits->expected || exits->special[end->code] != EXIT_IS_PLAIN)
        return;
    const GString *line = process->err->words.unrun_command;
    line = line ? line : process->out->words.unrun_command;
    if (line) {
        end->state = RANK_CANNOT_START;
        end->detail = arena_printf(job->arena, "a command: %s", fit_to_show(job->arena, line));
    }
}

static RankEnd end_of(Arena *arena, const Job *job, const RankProcess *process)
{
    const Ending *ending = &process->ending;
    RankEnd end = { RANK_KILLED, .at = ending->ended_at, .peak_bytes = ending->peak_bytes };
    add_words(arena, process, &end);
    if (!process->came) {
        end.state = RANK_NEVER_CAME;
    } else if (ending->start_error) {
        end.state = RANK_CANNOT_START;
        end.detail = explain_start_error(arena, job->spec, process);
    } else if (job_ended_by_itself(process)) {
        end.state = ending_signal(ending) ? RANK_SIGNALLED : RANK_EXITED;
        end.code = ending_signal(ending) ? ending_signal(ending) : ending_exit(ending);
    }
    return end;
}

static int signal_named(const char *name)
{
    char known[SIGNAL_NAME_SIZE];
    for (int number = 1; *name && number < NSIG; number++)
        if (g_str_equal(name, signal_name(number, known)))
            return number;
    return 0;
}

/* The observer knows what a rank did before the launcher killed it, and which rank was first. */
static void add_evidence(RankEnd *end, const RankResult *seen, bool first)
{
    end->left_job = seen->mpi == MPI_PHASE_INITIALISED;
    end->mpi_unseen = seen->mpi == MPI_PHASE_UNSEEN;
    if (seen->abort.set && end->state != RANK_CANNOT_START && !seen->signal) {
        end->state = RANK_ABORTED;
        end->code = (int)seen->abort.value;
    } else if (end->state == RANK_SIGNALLED && end->code == SIGSEGV && !end->mpi_unseen &&
               !seen->signal) {
        /* The fault came after a fatal error of MPI's, which had already ended the job. */
        end->state = RANK_KILLED;
    } else if (end->state == RANK_KILLED && signal_named(text_or_empty(seen->signal))) {
        end->state = RANK_SIGNALLED;
        end->code = signal_named(seen->signal);
    }
    if (first)
        end->at = 0;
    else if (end->at == 0)
        end->at = G_MAXDOUBLE / 2;
}

/* For a rank that the observer did not see. The status of a script that starts its own ranks says
 * more than what one of them printed, unless it is 0. */
static void add_announced_abort(const RankProcess *process, const RankResult *seen, RankEnd *end)
{
    bool says_less = end->state == RANK_EXITED
                         ? process->job->spec->wrapped || end->code == 0
                         : end->state == RANK_KILLED && !process->job->overdue;
    if (process->announced_abort.set && seen->mpi == MPI_PHASE_UNSEEN && says_less) {
        end->state = RANK_ABORTED;
        end->code = (int)process->announced_abort.value;
    }
}

static void observe_ends(const Job *job, Observation *seen)
{
    static const RankResult unseen;
    const EvidenceReport *evidence = seen->evidence;
    RankEnd *ends = arena_own(job->arena, g_new0(RankEnd, job->count + 1), g_free);
    for (int i = 0; i < job->count; i++) {
        ends[i] = end_of(job->arena, job, &job->ranks[i]);
        notice_failed_start(job->arena, job->spec, &ends[i]);
        notice_unrun_command(job, &job->ranks[i], &ends[i]);
        const RankResult *rank = evidence ? ranks_find(&evidence->ranks, i) : NULL;
        if (job->spec->wrapped)
            add_evidence(&ends[i], rank ? rank : &unseen,
                         evidence && evidence->failure && evidence->failure->rank == i);
        add_announced_abort(&job->ranks[i], rank ? rank : &unseen, &ends[i]);
    }
    seen->ranks = ends;
    seen->rank_count = job->count;
    seen->surplus_ranks = job->surplus_ranks;
    if (job->spec->wrapped) {
        ends[job->count] = end_of(job->arena, job, &job->launcher);
        seen->launcher = &ends[job->count];
    }
}

/* The result's facts */

enum { NOTED_SUSPENSION_SECONDS = 3 };

static void record_ending(const RankProcess *process, RankResult *rank)
{
    const Ending *ending = &process->ending;
    bool own = job_ended_by_itself(process);
    char name[SIGNAL_NAME_SIZE];
    if (own && ending_exit(ending) >= 0 && !rank->exit.set)
        rank->exit = (OptionalInteger){ true, ending_exit(ending) };
    if (own && ending_signal(ending) && !rank->signal)
        rank->signal = g_strdup(signal_name(ending_signal(ending), name));
    if (!own && ending->pid)
        rank->killed_by = process->job->stopped_at > 0 ? KILLED_BY_RANKGRID : KILLED_BY_LAUNCHER;
    if (!ending->ended)
        return;
    if (process->rank != EVIDENCE_LAUNCHER)
        rank->launch_seconds = optional_seconds(ending->started_at - job_started_at(process->job));
    rank->seconds = optional_seconds(ending->ended_at - ending->started_at);
    rank->cpu_seconds = optional_seconds(ending->cpu_seconds);
    rank->peak_bytes = (OptionalInteger){ true, ending->peak_bytes };
}

static char *format_cpus(const cpu_set_t *mask)
{
    g_autoptr(CpuSet) cpus = hwloc_bitmap_alloc();
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, mask))
            hwloc_bitmap_set(cpus, cpu);
    return cpu_set_format(cpus);
}

/* OpenMP then narrows the main thread before MPI_Init, where the observer reads its CPUs. */
static bool openmp_binds_threads(char **env)
{
    const char *bind = g_environ_getenv(env, "OMP_PROC_BIND");
    return bind ? g_ascii_strcasecmp(bind, "false") != 0
                : g_environ_getenv(env, "OMP_PLACES") || g_environ_getenv(env, "KMP_AFFINITY") ||
                      g_environ_getenv(env, "GOMP_CPU_AFFINITY");
}

/* What the evidence has put into `rank` stands. */
static void record_process(const RankProcess *process, RankResult *rank)
{
    const LaunchSpec *spec = process->job->spec;
    const Assignment *assignment = spec->run->resources.assignment;
    rank->rank = process->rank;
    if (!rank->host)
        rank->host = g_strdup(process->host);
    record_ending(process, rank);
    if (layout_of(spec->run->context, spec->run->cell) && openmp_binds_threads(spec->first->env))
        g_clear_pointer(&rank->cpus, g_free);
    /* A wrapper of the suite may bind the rank again, which only the observer can see. */
    if (!rank->cpus && process->came && spec->wrapped && !cell_has_wrapper(spec->run->cell))
        rank->cpus = format_cpus(&process->cpus);

    unsigned holder =
        spec->run->cell->test->launches_itself ? ASSIGNMENT_ALL_RANKS : (unsigned)process->rank;
    g_autoptr(GPtrArray) devices = assignment ? assignment_devices(assignment, holder) : NULL;
    for (guint i = 0; devices && i < devices->len; i++)
        *LIST_ADD(rank->assigned) = (int)((const Device *)devices->pdata[i])->index;
    if (rank->assigned.len > 0)
        rank->device = (OptionalInteger){ true, rank->assigned.items[0] };
}

static void record_ranks(const Job *job, const RankResults *seen, CellResult *result)
{
    for (int i = 0; i < job->count; i++) {
        RankResult *rank = LIST_ADD(result->ranks);
        const RankResult *evidence = ranks_find(seen, i);
        if (evidence)
            fields_copy(&rank_result_type, evidence, rank);
        record_process(&job->ranks[i], rank);
    }
    /* The ranks that a program started itself are known only to the evidence. */
    FOR_EACH (rank, *seen)
        if (rank->rank >= job->count)
            fields_copy(&rank_result_type, rank, LIST_ADD(result->ranks));
}

static void add_instrument(CellResult *result, const char *name)
{
    if (name && !texts_have(&result->instrumented, name))
        texts_add(&result->instrumented, name);
}

/* The launch lasts until the last rank has begun, and the ranks' times add up. */
static void record_timings(const Cell *cell, CellResult *result)
{
    /* Whatever a wrapper does, the times are no longer the program's own. */
    for (guint i = 0; i < cell->suite->axes->len; i++) {
        const Command *wrapper = cell->values[i] ? cell->values[i]->wrapper : NULL;
        g_autofree char *name =
            wrapper ? g_path_get_basename(((const Template *)wrapper->pdata[0])->source) : NULL;
        add_instrument(result, name);
    }
    FOR_EACH (rank, result->ranks) {
        add_instrument(result, rank->instrumented);
        if (!rank->cpu_seconds.set)
            continue;
        result->launch_seconds =
            optional_seconds(fmax(result->launch_seconds.value, rank->launch_seconds.value));
        result->cpu_seconds = optional_seconds(result->cpu_seconds.value + rank->cpu_seconds.value);
        result->peak_bytes =
            (OptionalInteger){ true, MAX(result->peak_bytes.value, rank->peak_bytes.value) };
    }
}

static const char *infrastructure_of(const Job *job)
{
    const char *blame = job->step ? step_watch_blame(job->step) : NULL;
    return blame ? blame : job->host_lost ? "host-lost" : NULL;
}

static void record_launch(const Job *job, CellResult *result)
{
    const LaunchSpec *spec = job->spec;
    const Resources *resources = &spec->run->resources;
    double started_at = job_started_at(job), now = (double)g_get_real_time() / G_USEC_PER_SEC;
    result->attempts = 1;
    result->seconds = optional_seconds(job->ended_at - started_at).value;
    result->started_at =
        (OptionalReal){ true, round((now - clock_seconds() + started_at) * 1e3) / 1e3 };
    result->infrastructure = g_strdup(infrastructure_of(job));
    if (job->step)
        result->step_wait_seconds =
            optional_seconds(started_at - step_watch_first_tried_at(job->step));
    result->command = launch_spec_describe(spec);
    result->env = environment_describe(spec->first);
    result->cpus = resources->slots ? NULL : g_strdup(resources->cores->list);
    result->oversubscribed = (OptionalFlag){ true, resources->cores->oversubscribed };
    if (spec->wrapped) {
        result->launcher = g_new0(RankResult, 1);
        record_ending(&job->launcher, result->launcher);
    }
    FOR_EACH (note, job->leftovers)
        texts_add(&result->notes, *note);
    if (job->suspended > NOTED_SUSPENSION_SECONDS)
        texts_add_printf(&result->notes,
                         "rankgrid was suspended for %.0f s, so the timings may be too long",
                         job->suspended);
}

static void record_job(const Job *job, const RankResults *seen, CellResult *result)
{
    TestReport *report = job->report;
    record_launch(job, result);
    record_ranks(job, seen, result);
    record_timings(job->spec->run->cell, result);
    test_report_record_results(report, result);
    result->saw = json_object_size(report->saw) > 0 ? json_incref(report->saw) : NULL;
    result->progress = report->progress && *report->progress ? g_strdup(report->progress) : NULL;
    FOR_EACH (fault, report->injected)
        texts_add(&result->injected, *fault);
}

/* Without wrappers, nobody knows which rank printed a line. */
static void add_calls(const Job *job, EvidenceReport *evidence, CellResult *result)
{
    int count = job->spec->wrapped ? job->count : 0;
    g_autofree const char **last_words = g_new0(const char *, count);
    for (int i = 0; call_log_has_deadlock(job->calls) && i < count; i++)
        if (job->ranks[i].err && telling_stream(&job->ranks[i])->words.kind >= LINE_IS_ASIDE)
            last_words[i] = last_line(job->arena, &job->ranks[i]);
    call_log_complete(job->calls, last_words, count, evidence, &result->notes);
}

static const EvidenceReport *take_evidence(const Job *job, CellResult *result)
{
    EvidenceReport *evidence =
        arena_own(job->arena, evidence_report(job->evidence), (GDestroyNotify)evidence_report_free);
    FOR_EACH (proof, evidence->proofs)
        proofs_set(&result->proofs, proof->name, proof->status, proof->evidence);
    /* Whatever its backtraces suggest, a job that still prints is moving. */
    if (evidence->hang && job->printed_to_the_end)
        evidence->hang->cause = CAUSE_TIMEOUT;
    if (evidence->hang && job->left_waiting)
        evidence->hang->cause = CAUSE_HANG;
    if (job->calls)
        add_calls(job, evidence, result);
    if (!evidence->hang)
        return evidence;
    result->hang = g_new0(Hang, 1);
    fields_copy(&hang_type, evidence->hang, result->hang);
    return evidence;
}

Observation job_observe(Job *job, CellResult *result)
{
    const LaunchSpec *spec = job->spec;
    Observation seen = { .disturbance = job->trouble,
                         .program = spec->program,
                         .launcher_path = spec->launcher ? spec->launcher[0] : NULL,
                         .overdue = job->overdue,
                         .evidence = job->evidence ? take_evidence(job, result) : NULL };
    observe_ends(job, &seen);
    checks_observe(job->checks, job->report, job->arena, &seen, result);
    record_job(job, seen.evidence ? &seen.evidence->ranks : &(RankResults){ 0 }, result);
    if (job->signalled_at > 0)
        texts_add_printf(
            &result->notes,
            "rankgrid sent SIGTERM after %.1f s, and SIGKILL to anything left a second later",
            job->signalled_at - job_started_at(job));

    g_autofree const char **hosts = g_new0(const char *, job->count);
    for (int i = 0; i < job->count; i++)
        hosts[i] = job->ranks[i].host;
    labels_prove(spec, job->report->world, hosts, result);
    seen.proofs = result->proofs;
    seen.files = result->files;
    if (job->missed_device)
        seen.advice = visibility_advice(spec->run->resources.assignment, !spec->wrapped);

    /* A step that the cluster cut short says nothing about the test. */
    if (job->step && infrastructure_of(job)) {
        const char *complaint = step_watch_complaint(job->step);
        seen.obstacle = OBSTACLE_INTERRUPTED;
        seen.obstacle_text = complaint ? complaint : job->trouble;
    }
    return seen;
}

void job_abandon(Job *job, CellResult *result)
{
    job_kill(job);
    g_clear_pointer(&job->files, file_checks_free);
    record_job(job, &(RankResults){ 0 }, result);
}

static void add_log(const Job *job, const Stream *stream, const char *kind, CellResult *result)
{
    if (!stream || stream->log.bytes == 0)
        return;
    const char *relative = stream->log.path + strlen(job->spec->run->output->dir) + 1;
    if (stream->log.error)
        texts_add_printf(&result->notes, "%s is incomplete: %s", relative,
                         g_strerror(stream->log.error));
    char *source = stream->rank == EVIDENCE_LAUNCHER ? g_strdup("launcher")
                                                     : g_strdup_printf("rank %d", stream->rank);
    *LIST_ADD(result->logs) =
        (Log){ source, g_strdup(kind), g_strdup(relative), { true, (gint64)stream->log.bytes } };
}

static void add_logs(const RankProcess *process, CellResult *result)
{
    bool out_first = process->err && process->err->words.kind <= LINE_IS_CHATTER &&
                     telling_stream(process) == process->out;
    if (out_first)
        add_log(process->job, process->out, "stdout", result);
    add_log(process->job, process->err, "stderr", result);
    if (!out_first)
        add_log(process->job, process->out, "stdout", result);
}

void job_record_logs(const Job *job, CellResult *result)
{
    g_autofree bool *is_culprit = g_new0(bool, job->count);
    FOR_EACH (rank, result->culprits) {
        if (*rank < job->count) {
            is_culprit[*rank] = true;
            add_logs(&job->ranks[*rank], result);
        }
    }
    for (int rank = 0; rank < job->count; rank++)
        if (!is_culprit[rank])
            add_logs(&job->ranks[rank], result);
    /* After rankgrid's own kill, the launcher only complains of that. */
    bool only_complaint = job->stopped_at > 0 && result->logs.len == 0;
    add_logs(&job->launcher, result);
    if (verdict_is_red(result->verdict) && !only_complaint)
        conclude_excerpt(job->spec->run->output->dir, result);
}
