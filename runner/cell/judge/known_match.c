#include "runner/cell/judge/known_match.h"

#include "runner/cell/judge/kernels.h"
#include "runner/evidence/backtrace.h"

#include <fnmatch.h>

static bool names_cause(const Known *known, Cause cause)
{
    return !g_strcmp0(known->cause, cause_name(cause));
}

static bool names_test(const Known *known, const SubResult *result)
{
    return g_str_equal(known->test, result->name) || fnmatch(known->test, result->name, 0) == 0;
}

const SubResult *candidate_find_test(const Candidate *entry, Verdict verdict)
{
    const Observation *seen = entry->seen;
    FOR_EACH (result, *(verdict == VERDICT_ERROR ? &seen->unfinished : &seen->results))
        if (result->verdict == verdict && names_test(entry->known, result))
            return result;
    return NULL;
}

static bool output_matches(const Candidate *entry, const char *text)
{
    return entry->match && g_regex_match(entry->match->regex, text, 0, NULL);
}

Candidate candidate_make(const Known *known, const PatternMatch *match, const Observation *seen,
                         const Judgement *judgement)
{
    Candidate entry = { known, match, seen, judgement };
    FOR_EACH (result, seen->results)
        if (known->output && result->verdict != VERDICT_FAIL && !entry.output_names_sound_test)
            entry.output_names_sound_test = output_matches(&entry, result->name);
    return entry;
}

/* The tests after it never run, so `test` alone does not excuse such an end. */
bool candidate_ends_in_test(const Candidate *entry)
{
    const Known *known = entry->known;
    if (!known->test || !(names_cause(known, CAUSE_SIGNAL) || names_cause(known, CAUSE_HANG) ||
                          names_cause(known, CAUSE_TIMEOUT)))
        return false;
    FOR_EACH (test, entry->seen->unfinished)
        if (ranks_have(&entry->judgement->culprits, test->rank) && !names_test(known, test))
            return false;
    return candidate_find_test(entry, VERDICT_ERROR) != NULL;
}

/* The message about a forbidden line quotes the case's pattern too, so only the line counts. */
static bool is_about(const Candidate *entry, const Fault *fault)
{
    if (fault->kind != FAULT_OF_CHECK || !entry->known->output)
        return false;
    return fault->line
               ? output_matches(entry, fault->line)
               : names_cause(entry->known, fault->cause) && output_matches(entry, fault->text);
}

/* The failure that leads */

/* A hang is a time-out about which more is known. An error is expected only by name. */
static bool has_cause(const Known *known, const Judgement *judgement)
{
    if (!known->cause)
        return judgement->verdict == VERDICT_FAIL;
    return names_cause(known, judgement->cause) ||
           (judgement->cause == CAUSE_HANG && names_cause(known, CAUSE_TIMEOUT));
}

static bool has_output(const Candidate *entry)
{
    const Pattern *output = entry->known->output;
    if (!output)
        return true;
    /* A failed build has no streams, but its message quotes the compiler. */
    if (!entry->match)
        return output->constant &&
               g_regex_match(output->constant, entry->judgement->message, 0, NULL);
    FOR_EACH (fault, entry->judgement->faults)
        if (is_about(entry, fault) || (fault->finding && output_matches(entry, fault->text)))
            return true;
    return entry->match->line != NULL;
}

static bool has_frame(const Candidate *entry)
{
    FOR_EACH (fault, entry->judgement->faults)
        if (fault->finding &&
            backtrace_has_function(&fault->finding->backtrace, entry->known->frame))
            return true;
    return kernels_have_frame(entry->seen, entry->known->frame) ||
           evidence_report_has_frame(entry->seen->evidence, entry->known->frame);
}

char *candidate_difference(const Candidate *entry)
{
    const Known *known = entry->known;
    if (!has_cause(known, entry->judgement))
        return known->cause ? g_strdup_printf("the cause %s", known->cause)
                            : g_strdup("a failure, not an error");
    if (known->test && !candidate_ends_in_test(entry) &&
        (!candidate_find_test(entry, VERDICT_FAIL) || entry->seen->overdue))
        return g_strdup_printf(candidate_find_test(entry, VERDICT_ERROR)
                                   ? "no cause for a job that ends inside the test %s"
                                   : "a failure of the test %s",
                               known->test);
    if (known->frame && !has_frame(entry))
        return g_strdup_printf("the frame %s", known->frame);
    if (!has_output(entry))
        return g_strdup_printf("output that matches '%s'", known->output->template->source);
    return NULL;
}

/* Each of the other faults */

static bool printed_by(const Candidate *entry, int rank)
{
    return entry->match && ranks_have(&entry->match->ranks, observed_process(entry->seen, rank));
}

static bool rank_has_frame(const RankResult *rank, const char *function)
{
    FOR_EACH (finding, rank->findings)
        if (backtrace_has_function(&finding->backtrace, function))
            return true;
    return backtrace_has_function(&rank->backtrace, function);
}

/* The launcher may kill a rank before its backtrace is taken. It then goes by one that ended in
 * the same way. */
static bool ends_in_frame(const Candidate *entry, int rank)
{
    const RankResult *own = observed_rank(entry->seen, rank);
    if (!own)
        return false;
    if (kernels_explain(entry->seen, rank, NULL) &&
        kernels_have_frame(entry->seen, entry->known->frame))
        return true;
    FOR_EACH (other, entry->seen->evidence->ranks) {
        bool alike = own->backtrace.len == 0 && !g_strcmp0(own->signal, other->signal) &&
                     ranks_ended_alike(entry->seen, rank, other->rank);
        if ((other == own || alike) && rank_has_frame(other, entry->known->frame))
            return true;
    }
    return false;
}

static bool is_at_fault(const Judgement *judgement, int rank)
{
    FOR_EACH (fault, judgement->faults)
        if (fault->kind == FAULT_OF_END && fault->rank == rank)
            return true;
    return false;
}

/* Often one rank, or the launcher, says what is wrong, and the others end without a word. */
static bool ends_with_output(const Candidate *entry, const Fault *fault)
{
    const Observation *seen = entry->seen;
    if (!entry->match)
        return false;
    if (printed_by(entry, fault->rank) || ranks_have(&entry->match->ranks, seen->rank_count))
        return true;
    bool may_be_spoken_for = observed_end(seen, fault->rank)->words == WORDS_NONE;
    FOR_EACH (speaker, entry->match->ranks)
        if (may_be_spoken_for &&
            (ranks_ended_alike(seen, *speaker, fault->rank) ||
             (!is_at_fault(entry->judgement, *speaker) &&
              (fault->cause == CAUSE_EXIT || entry->known->cause || entry->known->frame))))
            return true;
    return false;
}

/* A test framework's status follows from its failed tests, which often one rank reports. */
static bool ends_for_test(const Candidate *entry, const Fault *fault)
{
    FOR_EACH (result, entry->seen->results)
        if (result->verdict == VERDICT_FAIL && names_test(entry->known, result) &&
            ranks_ended_alike(entry->seen, result->rank, fault->rank))
            return fault->cause == CAUSE_EXIT;
    return false;
}

static bool covers_end(const Candidate *entry, const Fault *fault)
{
    const Known *known = entry->known;
    return (!known->cause || names_cause(known, fault->cause)) &&
           (!known->test || ends_for_test(entry, fault) || candidate_ends_in_test(entry)) &&
           (!known->frame || ends_in_frame(entry, fault->rank)) &&
           (!known->output || ends_with_output(entry, fault));
}

/* If a rank has one failed test or one finding, anything that it printed may be about that. */
static bool is_alone(const Candidate *entry, const Fault *fault)
{
    FOR_EACH (other, entry->judgement->faults)
        if (other->kind == fault->kind && other->rank == fault->rank &&
            !g_str_equal(fault->result ? other->result->name : other->text,
                         fault->result ? fault->result->name : fault->text))
            return false;
    return true;
}

static bool result_has_output(const Candidate *entry, const Fault *fault)
{
    const SubResult *result = fault->result;
    g_autofree char *whole = g_strconcat(result->name, " ", result->message, NULL);
    if (output_matches(entry, result->name) || output_matches(entry, result->message) ||
        output_matches(entry, whole) || output_matches(entry, fault->text))
        return true;
    return printed_by(entry, fault->rank) && (entry->known->test || is_alone(entry, fault)) &&
           !entry->output_names_sound_test;
}

static bool covers_result(const Candidate *entry, const Fault *fault)
{
    const Known *known = entry->known;
    return (!known->cause || names_cause(known, CAUSE_OUTPUT) ||
            (fault->sets_status && names_cause(known, CAUSE_EXIT))) &&
           (!known->test || names_test(known, fault->result)) &&
           (!known->frame ||
            (fault->sets_status && is_alone(entry, fault) && ends_in_frame(entry, fault->rank))) &&
           (!known->output || result_has_output(entry, fault));
}

static bool covers_finding(const Candidate *entry, const Fault *fault)
{
    const Known *known = entry->known;
    return (!known->cause || names_cause(known, CAUSE_FINDING)) && !known->test &&
           (!known->frame || backtrace_has_function(&fault->finding->backtrace, known->frame) ||
            (kernels_explain(entry->seen, fault->rank, fault->finding) &&
             kernels_have_frame(entry->seen, known->frame))) &&
           (!known->output || output_matches(entry, fault->text) ||
            (printed_by(entry, fault->rank) && is_alone(entry, fault)));
}

/* Whether nothing else is wrong that the entry's `output` could be about. */
static bool is_only_subject(const Candidate *entry, const Fault *fault)
{
    FOR_EACH (other, entry->judgement->faults)
        if ((!entry->known->cause || other->cause == fault->cause) && other != fault)
            return false;
    return true;
}

static bool covers_check(const Candidate *entry, const Fault *fault)
{
    const Known *known = entry->known;
    if (is_about(entry, fault))
        return true;
    return (!known->cause || names_cause(known, fault->cause)) && !known->test && !known->frame &&
           (!known->output || (has_output(entry) && is_only_subject(entry, fault) &&
                               (known->cause || entry->judgement->cause == fault->cause)));
}

static bool covers_report(const Candidate *entry, const Fault *fault)
{
    const Known *known = entry->known;
    if (known->test || !has_output(entry))
        return false;
    if (entry->judgement->cause == CAUSE_EXIT && has_cause(known, entry->judgement))
        return !known->frame || has_frame(entry);
    bool is_for_other = known->output && !known->cause && entry->judgement->cause != CAUSE_OUTPUT &&
                        entry->judgement->cause != CAUSE_METRIC;
    return (!known->cause || names_cause(known, fault->cause)) && !known->frame && !is_for_other;
}

bool candidate_covers(const Candidate *entry, const Fault *fault)
{
    switch (fault->kind) {
    case FAULT_OF_END:
        return covers_end(entry, fault);
    case FAULT_OF_RESULT:
        return covers_result(entry, fault);
    case FAULT_OF_FINDING:
        return covers_finding(entry, fault);
    case FAULT_OF_CHECK:
        return covers_check(entry, fault);
    case FAULT_OF_REPORT:
        return covers_report(entry, fault);
    }
    g_assert_not_reached();
}
