#include "runner/evidence/evidence.h"

#include "base/strv.h"
#include "helpers/observer/protocol.h"
#include "runner/evidence/assertion.h"
#include "runner/evidence/cores.h"
#include "runner/evidence/device_use.h"
#include "runner/evidence/findings.h"
#include "runner/evidence/hang.h"
#include "runner/evidence/proofs.h"
#include "runner/evidence/python_failures.h"
#include "runner/evidence/queue_notes.h"
#include "runner/evidence/rank_findings.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    FindingReader findings;
    RecentLines *recent; /* NULL until it prints */
    char last_line[160];
} Output;

struct Evidence {
    EvidenceSetup setup;
    GStringChunk *strings;
    gint64 began;    /* Unix seconds */
    Output *outputs; /* one for each process, then the launcher's */
    Sampling sampling;
    bool is_stuck; /* a deadlock was proven, which holds even if no rank could be sampled */
    Json *remote_notes;
    Notes notes;
    Notes process_notes; /* kept apart, since a rank is not known by its shells */
    bool succeeded;      /* every process exited with status 0 */
    RankTable ranks;
    int spawned_rank;
    CoreCollector *collector;
};

Evidence *evidence_new(const EvidenceSetup *setup)
{
    Evidence *evidence = g_new(Evidence, 1);
    /* A file's time comes from a coarser clock, and may lag. */
    *evidence = (Evidence){ .setup = *setup,
                            .strings = g_string_chunk_new(512),
                            .began = g_get_real_time() / G_USEC_PER_SEC - 1,
                            .outputs = g_new0(Output, setup->processes + 1),
                            .remote_notes = json_array() };
    EvidenceSetup *own = &evidence->setup;
    evidence->sampling = (Sampling){ own, g_new0(ProcessStatus, setup->processes) };
    Claims *claims = &own->claims;
    const char **texts[] = {
        &own->observer,       &own->unwinder,
        &own->scratch,        &own->cwd,
        &own->cell_dir,       &own->proc,
        &claims->mpi_name,    &claims->mpi_version,
        &claims->transport,   &claims->opencl_driver,
        &claims->mpi_library, &claims->cpus,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (*texts[i])
            *texts[i] = g_string_chunk_insert(evidence->strings, *texts[i]);
    }
    claims->devices = (DeviceClaims){ 0 };
    FOR_EACH (claim, setup->claims.devices)
        *LIST_ADD(claims->devices) = *claim;
    for (int i = 0; i <= setup->processes && claims->devices.len > 0; i++)
        evidence->outputs[i].findings.vendor =
            gpu_vendor_of_api(claims->devices.items->device->api);
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    if (!evidence)
        return;
    g_clear_pointer(&evidence->collector, core_collector_finish);
    sampling_clear(&evidence->sampling);
    for (int i = 0; i <= evidence->setup.processes; i++) {
        finding_reader_clear(&evidence->outputs[i].findings);
        g_free(evidence->outputs[i].recent);
    }
    ranks_clear(&evidence->ranks);
    notes_clear(&evidence->notes);
    notes_clear(&evidence->process_notes);
    json_decref(evidence->remote_notes);
    g_string_chunk_free(evidence->strings);
    g_free(evidence->setup.claims.devices.items);
    g_free(evidence->outputs);
    g_free(evidence);
}

/* Before the launch */

static char **append_to_list(char **added, char **base, const char *name, const char *item)
{
    const char *list = g_environ_getenv(base, name);
    g_autofree char *value = list && *list ? g_strconcat(list, ":", item, NULL) : g_strdup(item);
    return g_environ_setenv(added, name, value, TRUE);
}

static char **set_number(char **added, const char *name, int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);
    return g_environ_setenv(added, name, text, TRUE);
}

/* LD_PRELOAD is split at spaces and colons, and knows no quoting. */
static bool can_preload(const char *path)
{
    return !strpbrk(path, " :$");
}

/* The observer comes last, so that tools which wrap MPI still see every call first. */
static char **preload_observer(char **added, char **base, const EvidenceSetup *setup)
{
    if (can_preload(setup->observer))
        return append_to_list(added, base, "LD_PRELOAD", setup->observer);
    g_autofree char *link = g_build_filename(setup->scratch, OBSERVER_NAME, NULL);
    if (can_preload(link) && (symlink(setup->observer, link) == 0 || errno == EEXIST))
        return append_to_list(added, base, "LD_PRELOAD", link);
    g_autofree char *folder = g_path_get_dirname(setup->observer);
    added = append_to_list(added, base, "LD_LIBRARY_PATH", folder);
    return append_to_list(added, base, "LD_PRELOAD", file_name_of(setup->observer));
}

char **evidence_environment(const Evidence *evidence, char **base)
{
    const EvidenceSetup *setup = &evidence->setup;
    if (!setup->observer)
        return g_new0(char *, 1);
    char **added = preload_observer(g_new0(char *, 1), base, setup);
    added = append_to_list(added, base, "ASAN_OPTIONS", "verify_asan_link_order=0");
    added = g_environ_setenv(added, OBSERVER_ENV_SCRATCH, setup->scratch, TRUE);
    added = g_environ_setenv(added, OBSERVER_ENV_UNWINDER, setup->unwinder, TRUE);
    added = set_number(added, OBSERVER_ENV_TRACER, getpid());
    if (setup->unwind_ms > 0)
        added = set_number(added, OBSERVER_ENV_UNWIND_MS, setup->unwind_ms);
    if (setup->mpi_checks >= MPI_CHECKS_ON)
        added = g_environ_setenv(added, OBSERVER_ENV_MPI_CHECKS, mpi_checks_name(setup->mpi_checks),
                                 TRUE);
    if (setup->claims.devices.len > 0 || setup->claims.opencl_driver)
        added = g_environ_setenv(added, OBSERVER_ENV_HAS_DEVICES, "1", TRUE);
    if (setup->self_launched)
        added = g_environ_setenv(added, OBSERVER_ENV_SELF_LAUNCHED, "1", TRUE);
    return added;
}

/* While the cell runs */

void evidence_read_line(Evidence *evidence, int process, const char *line, size_t length)
{
    int count = evidence->setup.processes;
    Output *output = &evidence->outputs[process >= 0 && process < count ? process : count];
    /* A handler may turn rankgrid's own SIGTERM into an exception. */
    if (!evidence->sampling.began || !memmem(line, length, "Traceback (", strlen("Traceback (")))
        finding_reader_add_line(&output->findings, line, length);
    if (length == 0)
        return;
    if (!output->recent)
        output->recent = g_new0(RecentLines, 1);
    recent_lines_add(output->recent, line, length);
    length = MIN(length, sizeof output->last_line - 1);
    memcpy(output->last_line, line, length);
    output->last_line[length] = '\0';
}

bool evidence_has_finalised(const Evidence *evidence, int rank)
{
    return notes_show_finalised(evidence->setup.scratch, rank);
}

char **evidence_sampler_words(const char *unwinder, const GArray *pids, bool is_stuck)
{
    if (pids->len == 0)
        return NULL;
    GPtrArray *words = g_ptr_array_new();
    /* How many samples, and how many milliseconds apart. One alone may not unwind. */
    strv_add(words, unwinder, "sample", is_stuck ? "2" : "5", is_stuck ? "1" : "150", NULL);
    for (guint i = 0; i < pids->len; i++)
        g_ptr_array_add(words, g_strdup_printf("%d", g_array_index(pids, pid_t, i)));
    return strv_from_array(words);
}

char **evidence_sample_command(Evidence *evidence, const ProcessStatus *processes, bool is_stuck)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    evidence->sampling.began = g_get_real_time();
    evidence->is_stuck = is_stuck;
    for (int i = 0; i < evidence->setup.processes; i++) {
        evidence->sampling.statuses[i] = processes[i];
        if (processes[i].pid > 0 && !processes[i].ended && !processes[i].remote)
            g_array_append_val(pids, processes[i].pid);
    }
    return evidence_sampler_words(evidence->setup.unwinder, pids, is_stuck);
}

void evidence_read_samples(Evidence *evidence, const char *output)
{
    g_autoptr(Json) json = output ? json_loads(output, 0, NULL) : NULL;
    evidence->sampling.unwinder_answered = json != NULL;
    sampled_processes_add(&evidence->sampling.local, json_object_get(json, "processes"));
    sampling_assign(&evidence->sampling, &evidence->ranks);
}

void evidence_add_samples(Evidence *evidence, const Json *processes)
{
    sampled_processes_add(&evidence->sampling.remote, processes);
}

void evidence_add_notes(Evidence *evidence, Json *notes, gint64 clock_lead)
{
    for (size_t i = 0; i < json_array_size(notes); i++)
        json_object_set_new(json_array_get(notes, i), "clock_lead", json_integer(clock_lead));
    json_array_extend(evidence->remote_notes, notes);
}

/* After the end */

static void gather_notes(Evidence *evidence)
{
    g_autoptr(Json) local = notes_read_all(evidence->setup.scratch);
    queue_notes_add(local, evidence->setup.scratch);
    g_autoptr(Json) all = json_array_size(evidence->remote_notes) == 0
                              ? json_incref(local)
                              : notes_merge(local, evidence->remote_notes);
    for (size_t i = 0; i < json_array_size(all); i++) {
        Note note = note_from_json(json_array_get(all, i));
        Notes *list = note.kind == NOTE_START || note.kind == NOTE_END ? &evidence->process_notes
                                                                       : &evidence->notes;
        *LIST_ADD(*list) = note;
    }
}

/* Borrowed copies, with the processes' last. The caller frees the items. */
static Notes all_notes(const Evidence *evidence)
{
    Notes all = { 0 };
    FOR_EACH (note, evidence->notes)
        *LIST_ADD(all) = *note;
    FOR_EACH (note, evidence->process_notes)
        *LIST_ADD(all) = *note;
    return all;
}

/* Spawned processes count as one more rank, after all others. Returns it, or -1. */
static int number_spawned(Evidence *evidence)
{
    int after = MAX(evidence->setup.processes, evidence->setup.claims.ranks), number = -1;
    FOR_EACH (note, evidence->notes)
        if (!note->spawned && note->rank >= after && note->rank < G_MAXINT)
            after = note->rank + 1;
    FOR_EACH (note, evidence->notes)
        if (note->spawned)
            number = note->rank = after;
    return number;
}

/* The one status of a program that starts its own ranks belongs to none of them. */
static void set_statuses(Evidence *evidence, const ProcessStatus *processes)
{
    bool has_own_ranks = false;
    FOR_EACH (note, evidence->notes)
        has_own_ranks |= (note->rank > 0 || note->kind == NOTE_WORKER) && !note->spawned &&
                         evidence->setup.self_launched;
    bool succeeded = processes[0].ended && !processes[0].signal && !processes[0].exit;
    evidence->succeeded = true;
    for (int i = 0; i < evidence->setup.processes; i++)
        evidence->succeeded &= processes[i].ended && !processes[i].signal && !processes[i].exit;
    for (int i = 0; !has_own_ranks && i < evidence->setup.processes; i++)
        ranks_get(&evidence->ranks, i)->status = processes[i];
    FOR_EACH (note, evidence->notes) {
        RankEvidence *rank = has_own_ranks ? ranks_get(&evidence->ranks, note->rank) : NULL;
        if (rank && !note->spawned)
            rank->status.ended = succeeded;
    }
}

/* Where the output of several ranks is mixed, a message's own rank or pid tells whose it is.
 * NULL for a launcher's message about no rank. */
static RankEvidence *rank_of_finding(Evidence *evidence, int process, const PrintedFinding *printed)
{
    const EvidenceSetup *setup = &evidence->setup;
    bool is_launcher = process == setup->processes;
    if (!is_launcher && !setup->self_launched)
        return ranks_get(&evidence->ranks, process);
    if (printed->rank.set && printed->rank.value < MAX(setup->processes, setup->claims.ranks))
        return ranks_get(&evidence->ranks, printed->rank.value);
    FOR_EACH (note, evidence->notes)
        if (note->pid == printed->pid.value)
            return ranks_get(&evidence->ranks, note->rank);
    int noted = notes_rank_with_finding(&evidence->notes, printed->finding.kind);
    if (!is_launcher)
        return ranks_get(&evidence->ranks, noted < 0 ? process : noted);
    if (evidence->spawned_rank >= 0)
        return ranks_get(&evidence->ranks, evidence->spawned_rank);
    return finding_is_checkers(&printed->finding) ? ranks_get(&evidence->ranks, 0) : NULL;
}

static void move_findings(Evidence *evidence, int process)
{
    finding_reader_finish(&evidence->outputs[process].findings);
    FOR_EACH (printed, evidence->outputs[process].findings.found) {
        RankEvidence *rank = rank_of_finding(evidence, process, printed);
        if (rank)
            rank_take_finding(rank, printed);
    }
}

/* Where a rank's lines arrived. */
static const Output *output_of(const Evidence *evidence, int rank)
{
    const EvidenceSetup *setup = &evidence->setup;
    return &evidence->outputs[setup->self_launched ? 0 : MIN(rank, setup->processes)];
}

static void locate_assertion(const Evidence *evidence, RankResult *rank)
{
    const RecentLines *printed = output_of(evidence, rank->rank)->recent;
    const Finding *exception = rank_exception(rank);
    const char *signal = rank->signal ? rank->signal : rank->handled_signal;
    RecentLines alone = { 0 };
    if (exception) {
        recent_lines_add(&alone, exception->summary, strlen(exception->summary));
        rank->assertion = assertion_locate(
            &rank->findings.items[exception - rank->findings.items].backtrace, &alone);
    } else if ((rank->abort.set || (!g_strcmp0(signal, "SIGABRT") && !rank->sent_by_other)) &&
               assertion_is_programs(&rank->backtrace)) {
        rank->assertion = assertion_locate(&rank->backtrace, printed ? printed : &alone);
    }
}

static void add_sampled_state(Evidence *evidence, int number)
{
    RankResult *result = &ranks_get(&evidence->ranks, number)->result;
    if (result->backtrace.len == 0)
        fields_copy(&backtrace_type, &evidence->sampling.activities.items[number].backtrace,
                    &result->backtrace);
    if (number < evidence->setup.processes && evidence->outputs[number].last_line[0])
        result->last_output =
            g_utf8_make_valid(g_strchomp(evidence->outputs[number].last_line), -1);
}

void evidence_finish(Evidence *evidence, const ProcessStatus *processes)
{
    gather_notes(evidence);
    evidence->spawned_rank = number_spawned(evidence);
    if (evidence->sampling.remote.len > 0)
        sampling_assign(&evidence->sampling, &evidence->ranks);
    set_statuses(evidence, processes);
    bool valgrind_printed = false;
    for (int i = 0; i <= evidence->setup.processes; i++) {
        move_findings(evidence, i);
        valgrind_printed |= evidence->outputs[i].findings.saw_valgrind;
    }
    ranks_add_noted_findings(&evidence->ranks, &evidence->notes, valgrind_printed);
    Notes all = all_notes(evidence);
    add_pending_errors(&evidence->ranks, &all, evidence->succeeded, evidence->setup.self_launched);
    g_free(all.items);
    ranks_read_notes(&evidence->ranks, &evidence->notes);
    ranks_settle_exceptions(&evidence->ranks, &evidence->notes, evidence->setup.self_launched,
                            evidence->sampling.began);
    for (size_t i = 0; i < evidence->sampling.activities.len; i++)
        add_sampled_state(evidence, (int)i);
    evidence->collector =
        core_collector_new(&evidence->setup, &evidence->ranks, &evidence->notes, evidence->began);
}

int evidence_rank_of_pid(const Evidence *evidence, int process, pid_t pid)
{
    FOR_EACH (note, evidence->notes)
        if (evidence->setup.self_launched && note->pid == pid && note->rank >= 0)
            return note->rank;
    return process;
}

char **evidence_next_command(Evidence *evidence, guint *delay_ms)
{
    return core_collector_next(evidence->collector, delay_ms);
}

void evidence_command_done(Evidence *evidence, const char *output)
{
    core_collector_done(evidence->collector, output);
}

/* A rank that crashed before the others hung stays the culprit. */
static void add_hang(EvidenceReport *report, const Evidence *evidence)
{
    Integers odd_ranks;
    report->hang = hang_merge(&evidence->sampling, &evidence->notes, &odd_ranks);
    g_autofree char *message = report->message;
    if (report->failure && (report->failure->signal || report->failure->abort.set ||
                            rank_exception(report->failure))) {
        report->message = g_strconcat(message, "; ", report->hang->summary, NULL);
        report->failure_message = g_steal_pointer(&message);
        g_free(odd_ranks.items);
        return;
    }
    report->message = g_strdup(report->hang->summary);
    report->failure = NULL;
    g_free(report->culprits.items);
    report->culprits = odd_ranks;
}

EvidenceReport *evidence_report(Evidence *evidence)
{
    g_clear_pointer(&evidence->collector, core_collector_finish);
    const Claims *claims = &evidence->setup.claims;
    bool sampled = evidence->sampling.activities.len > 0 || evidence->is_stuck;
    const RankEvidence *first;
    EvidenceReport *report = g_new0(EvidenceReport, 1);
    FOR_EACH (rank, evidence->ranks)
        locate_assertion(evidence, &rank->result);
    Notes all = all_notes(evidence);
    report->proofs = prove_claims(claims, &all);
    report->culprits = ranks_culprits(&evidence->ranks, sampled, &first);
    if (claims->any_device && !first && !sampled)
        refute_missing_device(&evidence->notes, &report->proofs);
    if (evidence->succeeded && !first) {
        refute_unused_device(claims, &all, evidence->setup.processes, &report->proofs);
        name_ranks_without_device(claims, &all, &report->proofs);
    }
    g_free(all.items);
    if (first)
        report->message = rank_message(first, claims->ranks > 0 || evidence->ranks.len > 1);
    FOR_EACH (rank, evidence->ranks) {
        /* The report's failure is among its ranks, even if only its status speaks of it. */
        if (!rank_is_known(rank) && (rank != first || sampled))
            continue;
        *LIST_ADD(report->ranks) = rank->result;
        rank->result = (RankResult){ .rank = rank->result.rank };
    }
    report->failure = first ? ranks_find(&report->ranks, first->result.rank) : NULL;
    if (sampled)
        add_hang(report, evidence);
    return report;
}
