/* The one table of a result's fields. Writing, reading, copying and freeing go by it, and a test
 * holds it against schemas/results.schema.json. A row names only a member: its type follows from
 * the struct, and a member whose type is not listed in TYPE_OF does not compile. */
#include "results/cell_result.h"

#include <stddef.h>

/* clang-format off */
#define TYPE_OF(member) _Generic((member),                                                         \
    char *: &text, bool: &flag, int: &integer, double: &real, Json *: &json,                       \
    OptionalFlag: &optional_flag, OptionalInteger: &optional_integer, OptionalReal: &optional_real,\
    Texts: &texts, Integers: &integers, IntegerLists: &integer_lists, Reals: &reals,               \
    Verdict: &verdict, Cause: &cause, KilledBy: &killed_by, MpiPhase: &mpi_phase, Lack: &lack,     \
    Backtrace: &backtrace_type, Threads: &threads_type, Findings: &findings_type,                  \
    FailedCalls: &failed_calls, RankResults: &ranks, RankResult *: &launcher_pointer,              \
    Proofs: &proofs_type, HangGroups: &hang_groups, Hang *: &hang_pointer,                         \
    RankWaits: &rank_waits, WaitRole: &wait_role, HangQueues: &hang_queues,                        \
    SubResults: &sub_results_type, ResultCounts *: &counts_pointer, Logs: &logs_type,                   \
    Excerpt *: &excerpt_pointer, DeviceResults: &devices, DeviceUsers: &device_users_type,         \
    GpuResult *: &gpu_pointer, Misplacements: &misplacements, Xids: &xids_type,                    \
    PlacementResult *: &placement_pointer, HostResults: &hosts, LostAttempts: &lost_attempts_type,      \
    BatchResult *: &batch_pointer, GateResult *: &gate_pointer, KnownResult *: &known_pointer,     \
    SameAsList: &same_as_map, Sizes: &sizes,                                                       \
    gint64: &large_integer, FileStatus: &file_status, FilePlace *: &file_place_pointer,            \
    FileDifference *: &file_difference_pointer, FileResults: &file_results,                        \
    Samples *: &samples_pointer, FailureRate *: &failure_rate_pointer,                             \
    OwnVerdict *: &own_verdict_pointer, BaselineResult *: &baseline_pointer,                       \
    PastKind: &past_kind, PastRun *: &past_run_pointer, PastTests: &past_tests,                    \
    Past *: &past_pointer,                                                                         \
    CellResults: &cells, CellResult *: &cell_pointer)

#define FIELD_AS(name, Struct, member, storage)                                                   \
    { name, offsetof(Struct, member), TYPE_OF(((Struct *)0)->member), storage }
#define FIELD(Struct, member, storage) FIELD_AS(#member, Struct, member, storage)

#define RECORD(Struct, table)                                                                      \
    { TYPE_RECORD, sizeof(Struct), .offset = offsetof(Struct, unread), .fields = (table),          \
      .count = G_N_ELEMENTS(table) }
#define LIST(item_type) { TYPE_LIST, .item = (item_type) }
#define POINTER(item_type) { TYPE_POINTER, sizeof(void *), .item = (item_type) }
#define LIST_OF_RECORDS(Struct, table) LIST(&(const Type)RECORD(Struct, table))
#define POINTER_TO_RECORD(Struct, table) POINTER(&(const Type)RECORD(Struct, table))
#define ENUM(table) TYPE_ENUM, sizeof(int), .names = (table), .count = G_N_ELEMENTS(table)
/* clang-format on */

/* TYPE_OF names them all before they are defined. */
static const Type failed_calls, ranks, launcher_pointer, hang_groups, hang_queues, rank_waits,
    hang_pointer, counts_pointer, excerpt_pointer, devices, gpu_pointer, misplacements,
    placement_pointer, hosts, batch_pointer, gate_pointer, known_pointer, same_as_map,
    file_place_pointer, file_difference_pointer, file_results, samples_pointer,
    failure_rate_pointer, own_verdict_pointer, baseline_pointer, past_run_pointer, past_tests,
    past_pointer, cells, cell_pointer;

static const Type text = { TYPE_TEXT, sizeof(char *) };
static const Type flag = { TYPE_FLAG, sizeof(bool) };
static const Type integer = { TYPE_INTEGER, sizeof(int) };
static const Type real = { TYPE_REAL, sizeof(double) };
static const Type json = { TYPE_JSON, sizeof(Json *) };
static const Type optional_flag = { TYPE_OPTIONAL_FLAG, sizeof(OptionalFlag) };
static const Type optional_integer = { TYPE_OPTIONAL_INTEGER, sizeof(OptionalInteger) };
static const Type optional_real = { TYPE_OPTIONAL_REAL, sizeof(OptionalReal) };
static const Type texts = LIST(&text), reals = LIST(&real);
static const Type large_integer = { TYPE_SIZE, sizeof(gint64) };
static const Type sizes = LIST(&large_integer);
static const Type integers = { TYPE_LIST, sizeof(Integers), &integer };
static const Type integer_lists = LIST(&integers);

static const char *const killer_names[] = { NULL, "launcher", "rankgrid" };
static const char *const mpi_phase_names[] = { NULL, "initialised", "finalised" };
static const char *const proof_status_names[] = { "unchecked", "proven", "refuted" };
static const char *const lack_names[] = { NULL, "skip", "error" };
static const char *const file_status_names[] = { "unchecked", "matches",       "reference",
                                                 "differs",   "not-written",   "none-expected",
                                                 "unusable",  "other-skipped", "other-failed" };
static const char *const past_kind_names[] = { NULL, "new", "failing", "flaky", "fixed" };
static const char *const wait_role_names[] = { "cycle", "behind", "gone" };

static const Type verdict = { ENUM(verdict_names), .unreadable = VERDICT_ERROR };
static const Type cause = { ENUM(cause_names) };
static const Type killed_by = { ENUM(killer_names) };
static const Type mpi_phase = { ENUM(mpi_phase_names) };
static const Type proof_status = { ENUM(proof_status_names) };
static const Type lack = { ENUM(lack_names) };
static const Type file_status = { ENUM(file_status_names) };
static const Type past_kind = { ENUM(past_kind_names) };
static const Type wait_role = { ENUM(wait_role_names), .unreadable = WAIT_BEHIND };

const char *killed_by_name(KilledBy killer)
{
    return killer_names[killer];
}

const char *proof_status_name(ProofStatus status)
{
    return proof_status_names[status];
}

static const Field frame_fields[] = {
    FIELD(Frame, function, WHEN_SET), FIELD(Frame, file, WHEN_SET),
    FIELD(Frame, line, WHEN_SET),     FIELD(Frame, path, WHEN_SET),
    FIELD(Frame, module, WHEN_SET),   FIELD(Frame, offset, WHEN_SET),
    FIELD(Frame, inlined, WHEN_SET),  FIELD(Frame, repeats, WHEN_SET),
    FIELD(Frame, cycle, WHEN_SET),    FIELD(Frame, omitted, WHEN_SET),
    FIELD(Frame, asserts, WHEN_SET),  FIELD(Frame, own, WHEN_SET),
    FIELD(Frame, source, WHEN_SET),
};
const Type backtrace_type = LIST_OF_RECORDS(Frame, frame_fields);

static const Field thread_fields[] = {
    FIELD(Thread, tid, ALWAYS),
    FIELD(Thread, name, WHEN_SET),
    FIELD_AS("stack", Thread, backtrace, ALWAYS),
};
const Type threads_type = LIST_OF_RECORDS(Thread, thread_fields);

static const Field finding_fields[] = {
    FIELD(Finding, kind, ALWAYS),
    FIELD(Finding, summary, ALWAYS),
    FIELD_AS("stack", Finding, backtrace, WHEN_SET),
    FIELD(Finding, kernel, WHEN_SET),
    FIELD(Finding, thread, WHEN_SET),
    FIELD(Finding, detail, WHEN_SET),
};
const Type findings_type = LIST_OF_RECORDS(Finding, finding_fields);

static const Field failed_call_fields[] = {
    FIELD(FailedCall, call, ALWAYS),
    FIELD(FailedCall, name, WHEN_SET),
    FIELD(FailedCall, code, WHEN_SET),
    FIELD(FailedCall, log, WHEN_SET),
};
static const Type failed_calls = LIST_OF_RECORDS(FailedCall, failed_call_fields);

static const Field rank_fields[] = {
    FIELD(RankResult, rank, ALWAYS),
    FIELD(RankResult, host, OR_NULL),
    FIELD(RankResult, exit, OR_NULL),
    FIELD(RankResult, signal, OR_NULL),
    FIELD_AS("stack", RankResult, backtrace, ALWAYS),
    FIELD(RankResult, killed_by, WHEN_SET),
    FIELD(RankResult, launch_seconds, WHEN_SET),
    FIELD(RankResult, seconds, WHEN_SET),
    FIELD(RankResult, cpu_seconds, WHEN_SET),
    FIELD(RankResult, peak_bytes, WHEN_SET),
    FIELD(RankResult, assigned, WHEN_SET),
    FIELD(RankResult, device, WHEN_SET),
    FIELD(RankResult, cpus, WHEN_SET),
    FIELD(RankResult, handled_signal, WHEN_SET),
    FIELD(RankResult, address, WHEN_SET),
    FIELD(RankResult, stack_overflow, WHEN_SET),
    FIELD(RankResult, sent_by_other, WHEN_SET),
    FIELD(RankResult, abort, WHEN_SET),
    FIELD(RankResult, assertion, WHEN_SET),
    FIELD(RankResult, spawned, WHEN_SET),
    FIELD(RankResult, threads, WHEN_SET),
    FIELD(RankResult, findings, WHEN_SET),
    FIELD(RankResult, errors, WHEN_SET),
    FIELD(RankResult, mpi, WHEN_SET),
    FIELD(RankResult, mpi_library, WHEN_SET),
    FIELD(RankResult, instrumented, WHEN_SET),
    FIELD(RankResult, devices, WHEN_SET),
    FIELD(RankResult, last_output, WHEN_SET),
    FIELD(RankResult, core, WHEN_SET),
    FIELD(RankResult, gpu_core, WHEN_SET),
    FIELD(RankResult, missing, WHEN_SET),
};
const Type rank_result_type = RECORD(RankResult, rank_fields);
static const Type ranks = LIST(&rank_result_type);

static const Field launcher_fields[] = {
    FIELD(RankResult, exit, OR_NULL),        FIELD(RankResult, signal, OR_NULL),
    FIELD(RankResult, killed_by, WHEN_SET),  FIELD(RankResult, launch_seconds, WHEN_SET),
    FIELD(RankResult, seconds, WHEN_SET),    FIELD(RankResult, cpu_seconds, WHEN_SET),
    FIELD(RankResult, peak_bytes, WHEN_SET),
};
static const Type launcher_pointer = POINTER_TO_RECORD(RankResult, launcher_fields);

const Type proofs_type = { TYPE_MAP, sizeof(Proof), &proof_status, offsetof(Proof, status) };
static const Type proof_evidence = { TYPE_MAP, sizeof(Proof), &text, offsetof(Proof, evidence),
                                     .shares_entries = true };

static const Field hang_group_fields[] = {
    FIELD(HangGroup, ranks, ALWAYS),
    FIELD(HangGroup, place, ALWAYS),
};
static const Type hang_groups = LIST_OF_RECORDS(HangGroup, hang_group_fields);

static const Field rank_wait_fields[] = {
    FIELD(RankWait, ranks, ALWAYS),   FIELD(RankWait, role, ALWAYS),
    FIELD(RankWait, call, OR_NULL),   FIELD(RankWait, text, ALWAYS),
    FIELD(RankWait, place, WHEN_SET), FIELD(RankWait, waits_for, ALWAYS),
};
static const Type rank_waits = LIST_OF_RECORDS(RankWait, rank_wait_fields);

static const Field hang_queue_fields[] = {
    FIELD(HangQueue, ranks, ALWAYS),
    FIELD(HangQueue, number, ALWAYS),
    FIELD(HangQueue, flushed, ALWAYS),
    FIELD(HangQueue, commands, ALWAYS),
};
static const Type hang_queues = LIST_OF_RECORDS(HangQueue, hang_queue_fields);

static const Field hang_fields[] = {
    FIELD(Hang, cause, WHEN_SET), FIELD(Hang, summary, ALWAYS), FIELD(Hang, tree, ALWAYS),
    FIELD(Hang, groups, ALWAYS),  FIELD(Hang, waits, WHEN_SET), FIELD(Hang, queues, WHEN_SET),
};
const Type hang_type = RECORD(Hang, hang_fields);
static const Type hang_pointer = POINTER(&hang_type);

static const Field sub_result_fields[] = {
    FIELD(SubResult, name, ALWAYS),     FIELD(SubResult, verdict, ALWAYS),
    FIELD(SubResult, rank, ALWAYS),     FIELD(SubResult, message, ALWAYS),
    FIELD(SubResult, number, WHEN_SET), FIELD(SubResult, seconds, WHEN_SET),
    FIELD(SubResult, known, WHEN_SET),  FIELD(SubResult, detail, WHEN_SET),
};
const Type sub_results_type = LIST_OF_RECORDS(SubResult, sub_result_fields);

static const Field count_fields[] = {
    FIELD(ResultCounts, pass, ALWAYS),
    FIELD(ResultCounts, fail, ALWAYS),
    FIELD(ResultCounts, skip, ALWAYS),
};
static const Type counts_pointer = POINTER_TO_RECORD(ResultCounts, count_fields);

static const Field log_fields[] = {
    FIELD(Log, source, ALWAYS),
    FIELD(Log, stream, ALWAYS),
    FIELD(Log, path, ALWAYS),
    FIELD(Log, bytes, WHEN_SET),
};
const Type logs_type = LIST_OF_RECORDS(Log, log_fields);

static const Field excerpt_fields[] = {
    FIELD(Excerpt, source, ALWAYS),
    FIELD(Excerpt, stream, ALWAYS),
    FIELD(Excerpt, text, ALWAYS),
};
static const Type excerpt_pointer = POINTER_TO_RECORD(Excerpt, excerpt_fields);

static const Field device_fields[] = {
    FIELD(DeviceResult, api, ALWAYS),      FIELD(DeviceResult, index, ALWAYS),
    FIELD(DeviceResult, key, ALWAYS),      FIELD(DeviceResult, name, ALWAYS),
    FIELD(DeviceResult, uuid, OR_NULL),    FIELD(DeviceResult, pci, OR_NULL),
    FIELD(DeviceResult, memory, WHEN_SET), FIELD(DeviceResult, is_gpu, ALWAYS),
    FIELD(DeviceResult, watchdog, ALWAYS), FIELD(DeviceResult, fault, WHEN_SET),
    FIELD(DeviceResult, host, WHEN_SET),
};
static const Type devices = LIST_OF_RECORDS(DeviceResult, device_fields);

static const Field device_user_fields[] = {
    FIELD(DeviceUser, user, ALWAYS),    FIELD(DeviceUser, pid, ALWAYS),
    FIELD(DeviceUser, what, ALWAYS),    FIELD(DeviceUser, holding, ALWAYS),
    FIELD(DeviceUser, devices, ALWAYS), FIELD(DeviceUser, host, WHEN_SET),
};
const Type device_users_type = LIST_OF_RECORDS(DeviceUser, device_user_fields);

static const Field xid_fields[] = {
    FIELD(Xid, number, ALWAYS), FIELD(Xid, meaning, ALWAYS), FIELD(Xid, device, ALWAYS),
    FIELD(Xid, host, WHEN_SET), FIELD(Xid, count, ALWAYS),   FIELD(Xid, broken, ALWAYS),
};
const Type xids_type = LIST_OF_RECORDS(Xid, xid_fields);

static const Field gpu_fields[] = {
    FIELD(GpuResult, policy, ALWAYS), FIELD(GpuResult, devices, ALWAYS),
    FIELD(GpuResult, ranks, ALWAYS),  FIELD(GpuResult, shared_with, ALWAYS),
    FIELD(GpuResult, xids, WHEN_SET), FIELD(GpuResult, xids_unchecked, WHEN_SET),
};
const Type gpu_result_type = RECORD(GpuResult, gpu_fields);
static const Type gpu_pointer = POINTER(&gpu_result_type);

static const Field misplacement_fields[] = {
    FIELD(Misplacement, kind, ALWAYS),
    FIELD(Misplacement, message, ALWAYS),
};
static const Type misplacements = LIST_OF_RECORDS(Misplacement, misplacement_fields);

static const Field placement_fields[] = {
    FIELD(PlacementResult, map, OR_NULL),
    FIELD(PlacementResult, findings, ALWAYS),
};
static const Type placement_pointer = POINTER_TO_RECORD(PlacementResult, placement_fields);

static const Field host_fields[] = {
    FIELD(HostResult, name, ALWAYS),
    FIELD(HostResult, ranks, ALWAYS),
};
static const Type hosts = LIST_OF_RECORDS(HostResult, host_fields);

static const Field lost_attempt_fields[] = {
    FIELD(LostAttempt, job, OR_NULL),
    FIELD(LostAttempt, infrastructure, ALWAYS),
    FIELD(LostAttempt, message, ALWAYS),
    FIELD(LostAttempt, folder, OR_NULL),
};
const Type lost_attempts_type = LIST_OF_RECORDS(LostAttempt, lost_attempt_fields);

static const Field batch_fields[] = {
    FIELD(BatchResult, job, OR_NULL),
    FIELD(BatchResult, queued_seconds, ALWAYS),
    FIELD(BatchResult, lost, WHEN_SET),
};
static const Type batch_pointer = POINTER_TO_RECORD(BatchResult, batch_fields);

static const Field known_fields[] = {
    FIELD(KnownResult, name, ALWAYS),
    FIELD(KnownResult, reason, OR_NULL),
    FIELD(KnownResult, ticket, OR_NULL),
};
const Type known_result_type = RECORD(KnownResult, known_fields);
static const Type known_pointer = POINTER(&known_result_type);

static const Field gate_fields[] = {
    FIELD(GateResult, name, ALWAYS),    FIELD(GateResult, reason, OR_NULL),
    FIELD(GateResult, ticket, OR_NULL), FIELD(GateResult, require, ALWAYS),
    FIELD(GateResult, found, OR_NULL),
};
static const Type gate_pointer = POINTER_TO_RECORD(GateResult, gate_fields);

static const Field same_as_fields[] = {
    FIELD(SameAs, cell, ALWAYS),
    FIELD(SameAs, value, OR_NULL),
    FIELD(SameAs, lacking, WHEN_SET),
    FIELD(SameAs, verdict, WHEN_SET),
};
static const Type same_as_map = { TYPE_MAP, sizeof(SameAs),
                                  &(const Type)RECORD(SameAs, same_as_fields) };

static const Field file_place_fields[] = {
    FIELD(FilePlace, line, ALWAYS),   FIELD(FilePlace, column, ALWAYS),
    FIELD(FilePlace, before, ALWAYS), FIELD(FilePlace, value, ALWAYS),
    FIELD(FilePlace, after, ALWAYS),
};
static const Type file_place_pointer = POINTER_TO_RECORD(FilePlace, file_place_fields);

static const Field file_difference_fields[] = {
    FIELD(FileDifference, found, WHEN_SET),
    FIELD(FileDifference, expected, WHEN_SET),
};
static const Type file_difference_pointer =
    POINTER_TO_RECORD(FileDifference, file_difference_fields);

static const Field file_result_fields[] = {
    FIELD(FileResult, name, WHEN_SET),        FIELD(FileResult, status, ALWAYS),
    FIELD(FileResult, message, WHEN_SET),     FIELD(FileResult, matches, WHEN_SET),
    FIELD(FileResult, same_as, WHEN_SET),     FIELD(FileResult, differences, WHEN_SET),
    FIELD(FileResult, first, WHEN_SET),       FIELD(FileResult, worst, WHEN_SET),
    FIELD(FileResult, path, WHEN_SET),        FIELD(FileResult, acceptable, WHEN_SET),
    FIELD(FileResult, reference, NOT_STORED),
};
static const Type file_results = LIST_OF_RECORDS(FileResult, file_result_fields);

static const Field sample_fields[] = {
    FIELD(Samples, seconds, WHEN_SET),     FIELD(Samples, launch_seconds, WHEN_SET),
    FIELD(Samples, cpu_seconds, WHEN_SET), FIELD(Samples, peak_bytes, WHEN_SET),
    FIELD(Samples, metrics, ALWAYS),
};
const Type samples_type = RECORD(Samples, sample_fields);
static const Type samples_pointer = POINTER(&samples_type);

static const Field failure_rate_fields[] = {
    FIELD(FailureRate, runs, ALWAYS), FIELD(FailureRate, failed, ALWAYS),
    FIELD(FailureRate, rate, ALWAYS), FIELD(FailureRate, low, ALWAYS),
    FIELD(FailureRate, high, ALWAYS),
};
static const Type failure_rate_pointer = POINTER_TO_RECORD(FailureRate, failure_rate_fields);

static const Field own_verdict_fields[] = {
    FIELD(OwnVerdict, verdict, ALWAYS),  FIELD(OwnVerdict, cause, OR_NULL),
    FIELD(OwnVerdict, message, OR_NULL), FIELD(OwnVerdict, signature, OR_NULL),
    FIELD(OwnVerdict, notes, WHEN_SET),
};
static const Type own_verdict_pointer = POINTER_TO_RECORD(OwnVerdict, own_verdict_fields);

static const Field baseline_fields[] = {
    FIELD(BaselineResult, commit, ALWAYS),         FIELD(BaselineResult, started, ALWAYS),
    FIELD(BaselineResult, timings, WHEN_SET),      FIELD(BaselineResult, own_verdict, WHEN_SET),
    FIELD(BaselineResult, from_history, WHEN_SET),
};
static const Type baseline_pointer = POINTER_TO_RECORD(BaselineResult, baseline_fields);

static const Field past_run_fields[] = {
    FIELD(PastRun, commit, OR_NULL),
    FIELD(PastRun, started, ALWAYS),
    FIELD(PastRun, dirty, WHEN_SET),
};
static const Type past_run_pointer = POINTER_TO_RECORD(PastRun, past_run_fields);

static const Field past_fields[] = {
    FIELD(Past, kind, WHEN_SET),       FIELD(Past, verdicts, ALWAYS),
    FIELD(Past, commits, WHEN_SET),    FIELD(Past, days, WHEN_SET),
    FIELD(Past, recent_runs, ALWAYS),  FIELD(Past, flaky_runs, WHEN_SET),
    FIELD(Past, red_runs, WHEN_SET),   FIELD(Past, red_since, WHEN_SET),
    FIELD(Past, last_green, WHEN_SET), FIELD(Past, this_way_since, WHEN_SET),
    FIELD(Past, same_code, WHEN_SET),  FIELD(Past, changes, WHEN_SET),
    FIELD(Past, tests, WHEN_SET),      FIELD(Past, timings, WHEN_SET),
};
const Type past_type = RECORD(Past, past_fields);
static const Type past_pointer = POINTER(&past_type);
static const Type past_tests = { TYPE_MAP, sizeof(PastTest), &past_pointer,
                                 offsetof(PastTest, past) };

static const Field cell_fields[] = {
    FIELD(CellResult, id, ALWAYS),
    FIELD_AS("case", CellResult, case_name, ALWAYS),
    FIELD(CellResult, axes, ALWAYS),
    FIELD(CellResult, facts, ALWAYS),
    FIELD(CellResult, verdict, ALWAYS),
    FIELD(CellResult, cause, OR_NULL),
    FIELD(CellResult, message, OR_NULL),
    FIELD(CellResult, seconds, ALWAYS),
    FIELD(CellResult, attempts, ALWAYS),
    FIELD(CellResult, signature, OR_NULL),
    FIELD(CellResult, metrics, ALWAYS),
    FIELD(CellResult, proofs, ALWAYS),
    FIELD(CellResult, culprits, ALWAYS),
    FIELD(CellResult, ranks, ALWAYS),
    FIELD(CellResult, tags, WHEN_SET),
    FIELD(CellResult, part_of, WHEN_SET),
    FIELD(CellResult, needs, WHEN_SET),
    FIELD(CellResult, same_as, WHEN_SET),
    FIELD(CellResult, files, WHEN_SET),
    FIELD(CellResult, beside, WHEN_SET),
    FIELD(CellResult, result_counts, WHEN_SET),
    FIELD(CellResult, started_at, WHEN_SET),
    FIELD(CellResult, infrastructure, WHEN_SET),
    FIELD(CellResult, step_wait_seconds, WHEN_SET),
    FIELD(CellResult, command, WHEN_SET),
    FIELD(CellResult, env, WHEN_SET),
    FIELD(CellResult, cpus, WHEN_SET),
    FIELD(CellResult, hosts, WHEN_SET),
    FIELD(CellResult, oversubscribed, WHEN_SET),
    FIELD(CellResult, dry_run, WHEN_SET),
    FIELD(CellResult, mpi_checks, WHEN_SET),
    FIELD(CellResult, launcher, WHEN_SET),
    FIELD(CellResult, notes, WHEN_SET),
    FIELD(CellResult, results, WHEN_SET),
    FIELD(CellResult, saw, WHEN_SET),
    FIELD(CellResult, injected, WHEN_SET),
    FIELD(CellResult, progress, WHEN_SET),
    FIELD(CellResult, instrumented, WHEN_SET),
    FIELD(CellResult, launch_seconds, WHEN_SET),
    FIELD(CellResult, cpu_seconds, WHEN_SET),
    FIELD(CellResult, peak_bytes, WHEN_SET),
    { "proof_evidence", offsetof(CellResult, proofs), &proof_evidence, WHEN_SET },
    FIELD(CellResult, hang, WHEN_SET),
    FIELD(CellResult, units, WHEN_SET),
    FIELD(CellResult, better, WHEN_SET),
    FIELD(CellResult, placement, WHEN_SET),
    FIELD(CellResult, gate, WHEN_SET),
    FIELD(CellResult, known, WHEN_SET),
    FIELD(CellResult, diagnosis, WHEN_SET),
    FIELD(CellResult, brief, WHEN_SET),
    FIELD(CellResult, logs, WHEN_SET),
    FIELD(CellResult, excerpt, WHEN_SET),
    FIELD(CellResult, gpu, WHEN_SET),
    FIELD(CellResult, queued_seconds, WHEN_SET),
    FIELD(CellResult, attempt, WHEN_SET),
    FIELD(CellResult, folder, WHEN_SET),
    FIELD(CellResult, history, WHEN_SET),
    FIELD(CellResult, failure_rate, WHEN_SET),
    FIELD(CellResult, samples, WHEN_SET),
    FIELD(CellResult, binaries, WHEN_SET),
    FIELD(CellResult, audit, WHEN_SET),
    FIELD(CellResult, batch, WHEN_SET),
    FIELD(CellResult, baseline, WHEN_SET),
    FIELD(CellResult, past, WHEN_SET),
    FIELD(CellResult, shard, WHEN_SET),
    FIELD(CellResult, labels, WHEN_SET),
    FIELD(CellResult, repro, NOT_STORED),
};
const Type cell_result_type = RECORD(CellResult, cell_fields);
static const Type cells = LIST(&cell_result_type), cell_pointer = POINTER(&cell_result_type);
