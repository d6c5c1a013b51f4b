#include "runner/cell/conclude.h"

#include "base/files.h"
#include "base/text.h"
#include "runner/cell/judge/kernels.h"
#include "runner/cell/judge/known.h"

#include <string.h>

enum { EXCERPT_LINES = 12, EXCERPT_BYTES = 2000 };

static Expectations expectations_of(const Cell *cell, const GPtrArray *known,
                                    const CellResult *result)
{
    const Case *test = cell->test;
    bool wrapped = cell_value(cell, "mpi") && !test->launches_itself;
    return (Expectations){
        .exits = test->exits,
        .polarity = test->polarity,
        .is_one_mpi_job =
            wrapped || (test->command && template_uses(test->command->pdata[0], "mpi.launch")),
        .proofs = test->proofs,
        .same_as = result->same_as,
        .allows_findings = test->allows_findings,
        .has_known_failures = known->len > 0,
        .is_imported = test->harness != HARNESS_NONE,
        .wants_failed_result = test->harness == HARNESS_MESON && test->results->len > 0,
    };
}

/* A known failure can be one of a build or a launch, but not of the machine or the run. */
static bool may_be_known(Cause cause)
{
    return cause != CAUSE_GATE && cause != CAUSE_UNAVAILABLE && cause != CAUSE_INTERRUPTED;
}

/* Without a backtrace, two programs that merely exit with one status do not share a cause. */
static char *text_to_sign(const Judgement *judgement, const char *message, const Observation *seen)
{
    bool is_programs = judgement->cause == CAUSE_EXIT || judgement->cause == CAUSE_SIGNAL ||
                       judgement->cause == CAUSE_TIMEOUT || judgement->cause == CAUSE_OUTPUT ||
                       judgement->cause == CAUSE_METRIC;
    g_autofree char *name = is_programs ? g_path_get_basename(seen->program) : NULL;
    return message ? g_strconcat(message, " ", name, NULL) : NULL;
}

static void apply_known(const GPtrArray *entries, const Observation *seen, bool is_imported,
                        Judgement *judgement, CellResult *result)
{
    const Known *known = known_apply(judgement, entries, seen, is_imported);
    /* The result has the observation's sub-results, in the same order. */
    FOR_EACH (fault, judgement->faults)
        if (fault->result)
            text_set(&result->results.items[fault->result - seen->results.items].known,
                     fault->known);
    FOR_EACH (test, result->results)
        if (test->verdict == VERDICT_ERROR && !seen->obstacle)
            text_set(&test->known, judgement->known_end);
    if (!known)
        return;
    const Citation *citation = &known->citation;
    result->known = g_new(KnownResult, 1);
    *result->known = (KnownResult){ g_strdup(citation->name), g_strdup(citation->reason),
                                    g_strdup(citation->ticket) };
}

/* The evidence signs its first failure, which need not be the one that the message is about. */
static char *sign(const Judgement *judgement, const EvidenceReport *evidence, const char *text)
{
    if (!evidence || judgement->lead_rank < 0)
        return evidence_report_signature(evidence, judgement->cause, text);
    EvidenceReport about_lead = *evidence;
    const RankResult *lead = ranks_find(&evidence->ranks, judgement->lead_rank);
    RankResult alone = lead ? *lead : (RankResult){ 0 };
    const Finding *finding = judgement->new_fault ? judgement->new_fault->finding : NULL;
    about_lead.failure = lead;
    if (finding) {
        alone.findings = (Findings){ (Finding *)finding, 1 };
        about_lead = (EvidenceReport){ { &alone, 1 }, .failure = &alone };
    }
    return evidence_report_signature(&about_lead, judgement->cause, text);
}

static void record_failure(const Judgement *judgement, const EvidenceReport *evidence,
                           const char *signed_text, CellResult *result)
{
    g_free(result->signature);
    result->signature = sign(judgement, evidence, signed_text ? signed_text : judgement->message);
    result->culprits.len = 0;
    FOR_EACH (rank, judgement->culprits)
        *LIST_ADD(result->culprits) = *rank;
    g_autofree char *diagnosis = evidence_report_text(evidence);
    if (*diagnosis)
        text_set(&result->diagnosis, diagnosis);
}

/* New expected files must not hide that the cell also differs from another, or lacks a file. */
static void mark_acceptable(const Judgement *judgement, CellResult *result)
{
    bool acceptable = judgement->wrong_file != NULL;
    FOR_EACH (file, result->files)
        acceptable &=
            file->status != FILE_NOT_WRITTEN && (file->status != FILE_DIFFERS || file->matches);
    FOR_EACH (file, result->files)
        file->acceptable = acceptable && file->matches && file->status != FILE_MATCHES;
}

void conclude(const Cell *cell, const Observation *seen, CellResult *result)
{
    g_autoptr(GPtrArray) known = known_for_cell(cell);
    Expectations expected = expectations_of(cell, known, result);
    g_auto(Judgement) judgement = judge(seen, &expected);
    /* Where a file differs, and how often, varies between cells with one fault. */
    g_autofree char *own_message =
        g_strdup(judgement.wrong_file ? judgement.wrong_file->name : judgement.message);
    mark_acceptable(&judgement, result);
    g_autofree char *kernel_signature = kernels_amend(seen, &judgement);
    if (result->known)
        fields_clear(&known_result_type, result->known);
    g_clear_pointer(&result->known, g_free);
    if (!seen->obstacle || may_be_known(judgement.cause))
        apply_known(known, seen, expected.is_imported, &judgement, result);
    g_autofree char *signed_text = text_to_sign(
        &judgement, judgement.new_fault ? judgement.new_fault->text : own_message, seen);

    if (verdict_is_red(judgement.verdict) || judgement.verdict == VERDICT_XFAIL)
        record_failure(&judgement, seen->obstacle ? NULL : seen->evidence, signed_text, result);
    if (kernel_signature && !judgement.new_fault)
        text_set(&result->signature, kernel_signature);
    if (judgement.device_unclaimed)
        proofs_set(&result->proofs, "device", PROOF_UNCHECKED, "the program skipped");
    FOR_EACH (note, judgement.notes)
        if (!texts_have(&result->notes, *note))
            texts_add(&result->notes, *note);
    g_autoptr(GString) message = g_string_new(judgement.message);
    if (seen->advice && (verdict_is_red(judgement.verdict) || judgement.verdict == VERDICT_SKIP))
        g_string_append_printf(message, " [%s]", seen->advice);
    if (result->injected.len > 0)
        g_string_append_printf(message, " [injected fault: %s]", result->injected.items[0]);
    cell_result_set_verdict(result, judgement.verdict, judgement.cause, message->str);
}

void conclude_obstacle(const Cell *cell, Obstacle obstacle, const char *text, CellResult *result)
{
    conclude(cell, &(Observation){ obstacle, text }, result);
}

Obstacle conclude_ruling_obstacle(RulingKind kind)
{
    switch (kind) {
    case RULING_UNAVAILABLE:
        return OBSTACLE_ABSENT;
    case RULING_GATED:
        return OBSTACLE_GATE_SKIPS;
    case RULING_GATE_FAILS:
        return OBSTACLE_GATE_FAILS;
    case RULING_BROKEN:
        return OBSTACLE_BROKEN;
    case RULING_RUN:
        break;
    }
    return OBSTACLE_NONE;
}

GateResult *conclude_cite_gate(const Gate *gate)
{
    GateResult *cited = g_new(GateResult, 1);
    *cited = (GateResult){ g_strdup(gate->citation.name), g_strdup(gate->require->source),
                           g_strdup(gate->citation.reason), g_strdup(gate->citation.ticket) };
    return cited;
}

void conclude_excerpt(const char *out_dir, CellResult *result)
{
    const Log *log = result->logs.items;
    g_autofree char *path = log ? files_resolve(out_dir, log->path) : NULL;
    if (!path)
        return;
    g_autofree char *text = g_strchomp(files_excerpt(path, (size_t)2 * EXCERPT_BYTES));
    const char *start = text + strlen(text);
    for (int lines = 0; start > text && lines < EXCERPT_LINES;)
        lines += *--start == '\n';
    g_autofree char *tail = text_clip(start + (*start == '\n'), EXCERPT_BYTES);
    if (!result->excerpt)
        result->excerpt = g_new0(Excerpt, 1);
    text_set(&result->excerpt->source, log->source);
    text_set(&result->excerpt->stream, log->stream);
    text_set(&result->excerpt->text, tail);
}

void conclude_lead_with_culprit(const char *out_dir, CellResult *result)
{
    g_autofree char *source =
        result->culprits.len > 0 ? g_strdup_printf("rank %d", result->culprits.items[0]) : NULL;
    Log *next = result->logs.items;
    FOR_EACH (log, result->logs) {
        if (g_strcmp0(log->source, source) != 0)
            continue;
        Log own = *log;
        memmove(next + 1, next, (size_t)(log - next) * sizeof own);
        *next++ = own;
    }
    if (result->excerpt)
        conclude_excerpt(out_dir, result);
}
