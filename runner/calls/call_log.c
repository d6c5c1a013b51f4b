#include "runner/calls/call_log.h"

#include "results/unchecked.h"
#include "runner/calls/call_faults.h"
#include "runner/calls/deadlock_report.h"

#include <math.h>
#include <string.h>

/* One process. */
typedef struct {
    CallRecord *record;
    unsigned copied_in, seen_in; /* rounds */
    double waited;
    bool had_turn, has_ended;
} LoggedRank;

/* The processes of one launch. */
typedef struct {
    uint64_t job;
    int size;
    GPtrArray *entries;
    uint64_t analysed; /* a digest of the last view in which nothing was proven */
} Launch;

struct CallLog {
    bool is_strict, is_frozen;
    double patience;
    unsigned round;      /* the one under way */
    GHashTable *entries; /* by name */
    GPtrArray *launches;
    const Launch *deadlocked;
    SourceLines *lines;
};

static void entry_free(void *entry)
{
    call_record_free(((LoggedRank *)entry)->record);
    g_free(entry);
}

static void launch_free(void *launch)
{
    g_ptr_array_unref(((Launch *)launch)->entries);
    g_free(launch);
}

CallLog *call_log_new(bool is_strict, double patience)
{
    CallLog *log = g_new(CallLog, 1);
    *log = (CallLog){ is_strict,
                      .patience = patience,
                      .round = 1,
                      .entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      .launches = g_ptr_array_new_with_free_func(launch_free),
                      .lines = source_lines_new() };
    return log;
}

void call_log_free(CallLog *log)
{
    source_lines_free(log->lines);
    g_hash_table_unref(log->entries);
    g_ptr_array_unref(log->launches);
    g_free(log);
}

static Launch *launch_of(CallLog *log, const RecordHeader *header)
{
    for (guint i = log->launches->len; header->size > 1 && i-- > 0;) {
        Launch *launch = log->launches->pdata[i];
        if (launch->job == header->job && launch->size == header->size)
            return launch;
    }
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){ header->job, header->size, g_ptr_array_new_with_free_func(entry_free) };
    g_ptr_array_add(log->launches, launch);
    return launch;
}

static bool is_same_process(const RecordHeader *one, const RecordHeader *other)
{
    return one->job == other->job && one->size == other->size && one->rank == other->rank;
}

void call_log_add(const RecordSnapshot *snapshot, void *data)
{
    CallLog *log = data;
    if (log->is_frozen)
        return;
    LoggedRank *entry = g_hash_table_lookup(log->entries, snapshot->name);
    CallRecord *record =
        snapshot->bytes ? call_record_new(snapshot->bytes, snapshot->length) : NULL;
    if (record && (!entry || !is_same_process(entry->record->header, record->header))) {
        g_hash_table_insert(log->entries, g_strdup(snapshot->name), entry = g_new0(LoggedRank, 1));
        g_ptr_array_add(launch_of(log, record->header)->entries, entry);
    }
    if (record) {
        call_record_free(entry->record);
        *entry = (LoggedRank){ record, log->round };
    }
    if (entry && entry->record->header->version == snapshot->version) {
        entry->seen_in = log->round;
        entry->waited = snapshot->waited;
        entry->had_turn = snapshot->had_turn;
    }
}

/* Views of a launch */

static bool has_finalised(const LoggedRank *entry)
{
    return entry->record->header->phase == PHASE_FINALISED;
}

/* Hosts are not looked at together. But ranks that were each copied before a round, and unchanged
 * in it, were all in those states when it began. */
static RankCalls view_running(const LoggedRank *entry, unsigned round)
{
    const RecordHeader *header = entry->record->header;
    bool has_stayed = entry->copied_in < round && entry->seen_in >= round;
    if (entry->copied_in < round && (has_finalised(entry) || (has_stayed && entry->has_ended)) &&
        (call_ends_mpi(header->call) || header->call == CALL_NONE))
        return (RankCalls){ entry->record, CALLS_GONE, INFINITY, true };
    if (!has_stayed || header->call == CALL_NONE)
        return (RankCalls){ 0 };
    return (RankCalls){ entry->record, call_ends_mpi(header->call) ? CALLS_GONE : CALLS_WAITING,
                        entry->waited, entry->had_turn };
}

static RankCalls view_ended(const LoggedRank *entry, unsigned round G_GNUC_UNUSED)
{
    bool is_complete = entry->record->header->phase >= PHASE_FINALISING;
    return (RankCalls){ entry->record, is_complete ? CALLS_GONE : CALLS_RUNNING };
}

/* NULL if two processes claim one rank, so that it is not known which belong together. */
static World *view(const CallLog *log, const Launch *launch,
                   RankCalls (*view_rank)(const LoggedRank *entry, unsigned round))
{
    g_autoptr(World) world = world_new(launch->size);
    g_autofree bool *is_claimed = g_new0(bool, launch->size);
    for (guint i = 0; i < launch->entries->len; i++) {
        const LoggedRank *entry = launch->entries->pdata[i];
        const RecordHeader *header = entry->record->header;
        if (is_claimed[header->rank])
            return NULL;
        is_claimed[header->rank] = true;
        if (!(header->lost & LOST_ALL))
            world->ranks[header->rank] = view_rank(entry, log->round - 1);
    }
    world_index(world);
    return g_steal_pointer(&world);
}

/* It changes when a proof might; 0 if no rank waits. Time counts in steps that grow. */
static uint64_t digest_launch(const CallLog *log, const Launch *launch)
{
    uint64_t digest = 0;
    bool waits = false;
    for (guint i = 0; i < launch->entries->len; i++) {
        RankCalls rank = view_running(launch->entries->pdata[i], log->round - 1);
        double steps = rank.waited < log->patience ? 0 : 1 + 4 * log2(rank.waited / log->patience);
        waits |= rank.state == CALLS_WAITING;
        digest = digest_mix(digest, rank.record ? rank.record->header->version : 0);
        digest = digest_mix(digest, 2 * (uint64_t)fmin(steps, G_MAXINT) + rank.had_turn);
    }
    return waits ? digest : 0;
}

static bool is_deadlocked(const CallLog *log, Launch *launch)
{
    uint64_t digest = digest_launch(log, launch);
    if (digest == 0 || digest == launch->analysed)
        return false;
    launch->analysed = digest;
    g_autoptr(World) world = view(log, launch, view_running);
    g_autoptr(Waits) waits = world ? waits_new(world, log->patience) : NULL;
    StuckRanks stuck = waits ? deadlock_find(waits) : (StuckRanks){ 0 };
    g_free(stuck.items);
    return stuck.len > 0;
}

bool call_log_end_round(CallLog *log, const bool *ended, int count)
{
    log->round += !log->is_frozen;
    for (guint i = 0; !log->is_frozen && i < log->launches->len; i++) {
        Launch *launch = log->launches->pdata[i];
        for (guint k = 0; launch->size == count && k < launch->entries->len; k++) {
            LoggedRank *entry = launch->entries->pdata[k];
            entry->has_ended = ended[entry->record->header->rank];
        }
        if (is_deadlocked(log, launch)) {
            log->deadlocked = launch;
            log->is_frozen = true;
        }
    }
    return log->deadlocked != NULL;
}

void call_log_freeze(CallLog *log)
{
    log->is_frozen = true;
}

bool call_log_has_deadlock(const CallLog *log)
{
    return log->deadlocked != NULL;
}

/* What is to be said */

static DeadlockReport report_deadlock(const CallLog *log, const DeadlockContext *context)
{
    g_autoptr(World) world = view(log, log->deadlocked, view_running);
    g_autoptr(Waits) waits = waits_new(world, log->patience);
    StuckRanks stuck = deadlock_find(waits);
    DeadlockReport report = deadlock_report(world, &stuck, log->lines, context);
    g_free(stuck.items);
    return report;
}

static bool has_mpi_error(const EvidenceReport *report, int rank)
{
    const RankResult *result = ranks_find(&report->ranks, rank);
    for (size_t i = 0; result && i < result->findings.len; i++)
        if (g_str_equal(result->findings.items[i].kind, "mpi"))
            return true;
    return false;
}

/* Without a report, whether it may have. */
static bool has_failed_in_collective(const RecordHeader *header, const EvidenceReport *report)
{
    bool may_be_in_one =
        header->version % 2 == 1 && header->phase == PHASE_RUNNING &&
        (header->operation_count == 0 || header->operations->kind == OPERATION_COLLECTIVE);
    return may_be_in_one &&
           (!report || (header->lost & LOST_WAITING) || has_mpi_error(report, header->rank));
}

static bool find_any_divergence(const World *world, Divergence *found)
{
    Integers ranks = { 0 };
    for (int rank = 0; rank < world->size; rank++)
        if (world->ranks[rank].record)
            *LIST_ADD(ranks) = rank;
    bool is_found = divergence_find(world, ranks.items, (int)ranks.len, found);
    g_free(ranks.items);
    return is_found;
}

/* Collectives that disagree may end the job with an error of MPI's, which does not say why. But a
 * rank that fails for another reason may well leave the others in any call. */
static void add_fatal_divergence(const World *world, SourceLines *lines,
                                 const EvidenceReport *report, CallFaults *faults)
{
    bool has_failed = false;
    for (const RankCalls *rank = world->ranks; rank < world->ranks + world->size; rank++)
        has_failed |= rank->record && has_failed_in_collective(rank->record->header, report);
    Divergence found;
    if (has_failed && find_any_divergence(world, &found))
        call_faults_add(faults, divergence_fault(world, lines, &found, found.ranks[1]));
}

/* What the records say of a hang that is not proven: that its calls disagree, or that they agree.
 * NULL for neither. The caller frees it. */
static char *word_unproven(const CallLog *log)
{
    char *words = NULL;
    for (guint i = 0; log->is_frozen && !log->deadlocked && !words && i < log->launches->len; i++) {
        g_autoptr(World) world = view(log, log->launches->pdata[i], view_running);
        g_autoptr(Waits) waits = world ? waits_new(world, log->patience) : NULL;
        Divergence found;
        if (world)
            words = find_any_divergence(world, &found) ? divergence_word(world, log->lines, &found)
                                                       : word_matching_calls(waits);
    }
    return words;
}

static bool has_all_finalised(const Launch *launch)
{
    int count = 0;
    for (guint i = 0; i < launch->entries->len; i++)
        count += view_ended(launch->entries->pdata[i], 0).state == CALLS_GONE;
    return count == launch->size;
}

/* `report` is NULL while only the lines are being asked for. */
static CallFaults find_faults(const CallLog *log, const EvidenceReport *report)
{
    CallFaults faults = { 0 };
    for (guint i = 0; !log->is_frozen && i < log->launches->len; i++) {
        g_autoptr(World) world = view(log, log->launches->pdata[i], view_ended);
        if (world && has_all_finalised(log->launches->pdata[i])) {
            call_faults_of_collectives(world, log->lines, &faults);
            call_faults_of_messages(world, log->lines, &faults);
        } else if (world) {
            add_fatal_divergence(world, log->lines, report, &faults);
        }
    }
    return faults;
}

bool call_log_add_words(CallLog *log, GPtrArray *words)
{
    CallFaults faults = find_faults(log, NULL);
    call_faults_clear(&faults);
    g_free(word_unproven(log));
    if (log->deadlocked) {
        DeadlockReport report = report_deadlock(log, &(DeadlockContext){ &(RankResults){ 0 } });
        deadlock_report_clear(&report);
    }
    return source_lines_add_words(log->lines, words);
}

void call_log_read_lines(CallLog *log, const char *output)
{
    source_lines_read(log->lines, output);
}

static void add_deadlock(const CallLog *log, const char *const *last_words, int count,
                         EvidenceReport *report)
{
    DeadlockContext context = { &report->ranks, count == log->deadlocked->size ? last_words : NULL,
                                report->failure_message };
    DeadlockReport deadlock = report_deadlock(log, &context);
    report->hang->cause = CAUSE_HANG;
    report->hang->waits = deadlock.waits;
    g_free(report->message);
    report->message = deadlock.message;
    g_free(report->failure ? deadlock.culprits.items : report->culprits.items);
    if (!report->failure)
        report->culprits = deadlock.culprits;
}

/* Whoever asks for strict checks must learn where a pass does not mean that they held. */
static void note_unchecked(const CallLog *log, int count, Texts *notes)
{
    if (log->launches->len == 0 && count > 0)
        texts_add(notes,
                  NOTE_OF_UNCHECKED "no MPI call was recorded, so strict checks did not apply");
    for (guint i = 0; i < log->launches->len; i++) {
        const GPtrArray *entries = ((const Launch *)log->launches->pdata[i])->entries;
        for (guint k = 0; k < entries->len; k++) {
            const RecordHeader *header = ((const LoggedRank *)entries->pdata[k])->record->header;
            if (header->lost & ~LOST_WAITING) {
                texts_add_printf(notes,
                                 NOTE_OF_UNCHECKED
                                 "the record of rank %d's MPI calls is incomplete, so "
                                 "strict checks may have missed a fault",
                                 header->rank);
                return;
            }
        }
    }
}

void call_log_complete(CallLog *log, const char *const *last_words, int count,
                       EvidenceReport *report, Texts *notes)
{
    g_autofree char *unproven = report->hang && !report->failure ? word_unproven(log) : NULL;
    g_autofree char *summary = unproven ? g_steal_pointer(&report->message) : NULL;
    if (unproven)
        report->message = g_strconcat(summary, "; ", unproven, NULL);
    if (log->deadlocked && report->hang)
        add_deadlock(log, last_words, count, report);
    if (log->is_strict && report->hang && report->hang->cause == CAUSE_HANG)
        texts_add(notes, "under mpi_checks: strict, standard sends and collectives wait for their "
                         "peers, so a program that relies on buffering deadlocks");
    if (log->is_strict && !log->is_frozen)
        note_unchecked(log, count, notes);
    g_auto(CallFaults) faults = find_faults(log, report);
    FOR_EACH (fault, faults) {
        if (fault->is_minor && !log->is_strict)
            texts_add(notes, fault->summary);
        else
            evidence_report_add_finding(report, fault->rank, fault->summary, fault->frames);
    }
}
