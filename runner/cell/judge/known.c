#include "runner/cell/judge/known.h"

#include "runner/cell/judge/known_match.h"

typedef LIST_OF(Candidate) Candidates;

/* Takes the message. */
static void amend(Judgement *judgement, Verdict verdict, GString *message)
{
    judgement->verdict = verdict;
    g_free(judgement->message);
    judgement->message = g_string_free(message, FALSE);
}

static const Known *mark_passed(Judgement *judgement, const Known *known, const char *what)
{
    GString *message = g_string_new(what);
    g_string_append_printf(message, "%spassed, but is listed as the known failure %s",
                           what ? " " : "", known->citation.name);
    citation_append(&known->citation, message);
    judgement->cause = CAUSE_NONE;
    amend(judgement, VERDICT_XPASS, message);
    return known;
}

/* The first fault that no entry covers comes to lead. Returns whether there is one. */
static bool lead_with_new_fault(Judgement *judgement, const Known *known)
{
    const Fault *first = NULL;
    Integers culprits = { 0 };
    FOR_EACH (fault, judgement->faults) {
        if (fault->known)
            continue;
        /* A failed test says more than the status that follows from it. */
        if (!first || (first->cause == CAUSE_EXIT && fault->result && first->rank == fault->rank))
            first = fault;
        ranks_insert(&culprits, fault->rank);
    }
    if (!first)
        return false;
    g_free(judgement->culprits.items);
    judgement->culprits = culprits;
    judgement->cause = first->cause;
    judgement->new_fault = first;
    judgement->lead_rank = first->rank;
    GString *message = g_string_new(first->text);
    g_string_append_printf(message, "; the known failure %s does not cover this",
                           known->citation.name);
    amend(judgement, judgement->verdict, message);
    return true;
}

static const Known *excuse(Judgement *judgement, const Candidates *entries, const Known *known)
{
    if (lead_with_new_fault(judgement, known))
        return NULL;
    FOR_EACH (entry, *entries) {
        const Known *other = entry->known;
        bool is_due = other->test && !other->intermittent &&
                      !candidate_find_test(entry, VERDICT_FAIL) && !candidate_ends_in_test(entry);
        const SubResult *passed = is_due ? candidate_find_test(entry, VERDICT_PASS) : NULL;
        if (passed)
            return mark_passed(judgement, other, passed->name);
    }
    GString *message = g_string_new(NULL);
    g_string_printf(message, "known failure %s", known->citation.name);
    citation_append(&known->citation, message);
    /* The entry that `explain` suggests has the message for its reason. */
    if (g_strcmp0(known->citation.reason, judgement->message) != 0)
        g_string_append_printf(message, "; %s", judgement->message);
    amend(judgement, VERDICT_XFAIL, message);
    return known;
}

static void mark_covered(Judgement *judgement, const Candidates *entries)
{
    bool has_new_end = false;
    FOR_EACH (fault, judgement->faults) {
        FOR_EACH (entry, *entries)
            if (!fault->known && candidate_covers(entry, fault))
                fault->known = entry->known->citation.name;
        has_new_end |= fault->kind == FAULT_OF_END && !fault->known;
    }
    FOR_EACH (entry, *entries) {
        g_autofree char *lacking = candidate_difference(entry);
        if (!has_new_end && !lacking && (!entry->known->test || candidate_ends_in_test(entry)))
            judgement->known_end = entry->known->citation.name;
    }
}

static const Known *apply_to_failure(Judgement *judgement, const Candidates *entries)
{
    mark_covered(judgement, entries);
    g_autoptr(GString) message = g_string_new(judgement->message);
    FOR_EACH (entry, *entries) {
        g_autofree char *lacking = candidate_difference(entry);
        if (!lacking)
            return excuse(judgement, entries, entry->known);
        g_string_append_printf(message, "; not the known failure %s, which has %s",
                               entry->known->citation.name, lacking);
    }
    amend(judgement, judgement->verdict, g_steal_pointer(&message));
    return NULL;
}

/* A test that skipped has not passed. */
static const Known *apply_to_pass(Judgement *judgement, const Candidate *entry)
{
    const Known *known = entry->known;
    if (known->intermittent)
        return NULL;
    if (!known->test)
        return mark_passed(judgement, known, NULL);
    const SubResult *passed = candidate_find_test(entry, VERDICT_PASS);
    if (passed)
        return mark_passed(judgement, known, passed->name);
    if (candidate_find_test(entry, VERDICT_SKIP))
        return NULL;
    texts_add_printf(&judgement->notes, "it reported no test that '%s' names", known->test);
    return mark_passed(judgement, known, NULL);
}

static bool names_any_test(const Candidate *entry)
{
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (candidate_find_test(entry, verdict))
            return true;
    return false;
}

const Known *known_apply(Judgement *judgement, const GPtrArray *concerned, const Observation *seen,
                         bool is_imported)
{
    Candidates entries = { 0 };
    const Known *applied = NULL;
    for (guint i = 0; i < concerned->len; i++) {
        const PatternMatch *match =
            i < seen->known_output.len ? &seen->known_output.items[i] : NULL;
        Candidate entry = candidate_make(concerned->pdata[i], match, seen, judgement);
        /* Imported cells share the `when` of their case, and each has only some of its tests. */
        if (!is_imported || !entry.known->test || names_any_test(&entry))
            *LIST_ADD(entries) = entry;
    }
    if (verdict_is_red(judgement->verdict))
        applied = apply_to_failure(judgement, &entries);
    FOR_EACH (entry, entries)
        if (judgement->verdict == VERDICT_PASS)
            applied = apply_to_pass(judgement, entry);
    g_free(entries.items);
    return applied;
}
