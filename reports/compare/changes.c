#include "reports/compare/changes.h"

#include "base/text.h"
#include "matrix/expr/version.h"
#include "matrix/suite/reader.h"
#include "reports/compare/timings.h"
#include "results/cell_tests.h"

#include <string.h>

static const struct {
    const char *key;
    const char *heading;
} lists[CHANGE_NONE] = {
    [CHANGE_NEW_FAILURE] = { "new_failures", "New failures" },
    [CHANGE_SIGNATURE] = { "changed_signatures", "Failing in another way" },
    [CHANGE_FIX] = { "fixes", "Fixed" },
    [CHANGE_NEWLY_KNOWN] = { "newly_known", "Now failing as expected" },
    [CHANGE_NEWLY_FLAKY] = { "newly_flaky", "Newly flaky" },
    [CHANGE_NEWLY_SKIPPED] = { "newly_skipped", "Newly skipped or not run" },
    [CHANGE_VANISHED] = { "vanished", "Vanished" },
    [CHANGE_LOST_PROOF] = { "lost_proofs", "No longer proven" },
    [CHANGE_STILL_FAILING] = { "still_failing", "Still failing" },
    [CHANGE_NEWLY_RUN] = { "newly_run", "Newly run" },
};

const char *change_key(Change change)
{
    return lists[change].key;
}

const char *change_heading(Change change)
{
    return lists[change].heading;
}

typedef enum { ABSENT_CELL, NOT_EXECUTED, PASSED, FLAKED, KNOWN, FAILED, XPASSED } State;

static State state_of(const CellResult *result)
{
    if (!result)
        return ABSENT_CELL;
    if (result->cause == CAUSE_INTERRUPTED)
        return NOT_EXECUTED;
    switch (result->verdict) {
    case VERDICT_SKIP:
    case VERDICT_NOT_RUN:
        return NOT_EXECUTED;
    case VERDICT_PASS:
        return PASSED;
    case VERDICT_FLAKY:
        return FLAKED;
    case VERDICT_XFAIL:
        return KNOWN;
    case VERDICT_XPASS:
        return XPASSED;
    case VERDICT_FAIL:
    case VERDICT_ERROR:
        break;
    }
    /* One that failed only against a baseline has passed. */
    return timings_are_valid(result) ? PASSED : FAILED;
}

static const char *lost_proof(const CellResult *old, const CellResult *new)
{
    FOR_EACH (before, old->proofs) {
        const Proof *now = proofs_find(&new->proofs, before->name);
        if (before->status == PROOF_PROVEN && !(now && now->status == PROOF_PROVEN))
            return before->name;
    }
    return NULL;
}

static Change change_of_failure(const CellResult *old, const CellResult *new)
{
    State before = state_of(old), now = state_of(new);
    /* A known failure that is red again has left its known way. */
    if (now == FAILED && before != FAILED)
        return CHANGE_NEW_FAILURE;
    if (before != now)
        return CHANGE_NEWLY_KNOWN;
    if (!g_str_equal(text_or_empty(old->signature), text_or_empty(new->signature)))
        return CHANGE_SIGNATURE;
    return now == FAILED ? CHANGE_STILL_FAILING : CHANGE_NONE;
}

Change change_between(const CellResult *old, const CellResult *new)
{
    State before = state_of(old), now = state_of(new);
    if (now == ABSENT_CELL)
        return CHANGE_VANISHED;
    if (now == NOT_EXECUTED)
        return before == NOT_EXECUTED ? CHANGE_NONE : CHANGE_NEWLY_SKIPPED;
    if (now == FAILED || now == KNOWN)
        return change_of_failure(old, new);
    if (now == FLAKED)
        return before == FLAKED ? CHANGE_NONE : CHANGE_NEWLY_FLAKY;
    if (before == FAILED || before == KNOWN)
        return CHANGE_FIX;
    if (before == ABSENT_CELL || before == NOT_EXECUTED)
        return CHANGE_NEWLY_RUN;
    return lost_proof(old, new) ? CHANGE_LOST_PROOF : CHANGE_NONE;
}

static Json *outcome_of(const CellResult *result)
{
    if (!result)
        return json_null();
    return json_pack("{ss ss ss}", "verdict", verdict_name(result->verdict), "signature",
                     text_or_empty(result->signature), "message", text_or_empty(result->message));
}

/* Takes the outcomes. */
static Json *add_entry(Json *comparison, Change change, const CellResult *cell, Json *old,
                       Json *new)
{
    Json *entry = json_pack("{ss so so}", "id", cell->id, "old", old, "new", new);
    json_object_set(entry, "labels", cell->labels);
    json_append_to(comparison, change_key(change), entry);
    return entry;
}

/* A cell's tests */

typedef struct {
    const CellResult *old, *new;
    Change change;
    Json *entry; /* NULL for CHANGE_NONE */
    Json *comparison;
} CellChange;

/* Where a slow program is when its time runs out is chance. And a record from before unfinished
 * tests were named shows the same crash only by its signature. */
static bool ends_as_before(const CellChange *cell, const CellTest *old, const CellTest *new)
{
    if (new->verdict != VERDICT_ERROR || state_of(cell->old) != FAILED)
        return false;
    return (cell->old->cause == CAUSE_TIMEOUT && cell->new->cause == CAUSE_TIMEOUT) ||
           (!old && !g_strcmp0(cell->old->signature, cell->new->signature));
}

/* A program that fails may not reach its other tests, so only green cells gain and lose any. */
static Change change_of_test(const CellChange *cell, const CellTest *old, const CellTest *new)
{
    Verdict before = old ? old->verdict : VERDICT_NOT_RUN,
            now = new ? new->verdict : VERDICT_NOT_RUN;
    if (before == now || (verdict_is_red(before) && verdict_is_red(now)))
        return CHANGE_NONE;
    if (verdict_is_red(now))
        return ends_as_before(cell, old, new) ? CHANGE_NONE : CHANGE_NEW_FAILURE;
    if (now == VERDICT_XFAIL)
        return CHANGE_NEWLY_KNOWN;
    if (now == VERDICT_FLAKY)
        return CHANGE_NEWLY_FLAKY;
    if (now == VERDICT_SKIP)
        return old ? CHANGE_NEWLY_SKIPPED : CHANGE_NONE;
    if (now == VERDICT_PASS && (verdict_is_red(before) || before == VERDICT_XFAIL))
        return CHANGE_FIX;
    if (state_of(cell->old) != PASSED || state_of(cell->new) != PASSED)
        return CHANGE_NONE;
    return new ? CHANGE_NEWLY_RUN : CHANGE_VANISHED;
}

static Json *outcome_of_test(const CellTest *test)
{
    if (!test)
        return json_null();
    return json_pack("{ss ss ss}", "verdict", verdict_name(test->verdict), "signature", "",
                     "message", test->deciding->message);
}

static void list_test(const CellChange *cell, const CellTest *old, const CellTest *new)
{
    Change change = change_of_test(cell, old, new);
    bool ran_before = state_of(cell->old) != ABSENT_CELL && state_of(cell->old) != NOT_EXECUTED;
    if (change == CHANGE_NONE || (change != cell->change && !ran_before))
        return;
    Json *name = json_new_text(new ? new->name : old->name);
    if (change == cell->change)
        json_append_to(cell->entry, "tests", name);
    else
        json_object_set_new(add_entry(cell->comparison, change, cell->new, outcome_of_test(old),
                                      outcome_of_test(new)),
                            "test", name);
}

void change_list(const CellResult *old, const CellResult *new, Json *comparison)
{
    CellChange cell = { old, new, change_between(old, new), .comparison = comparison };
    if (cell.change != CHANGE_NONE)
        cell.entry =
            add_entry(comparison, cell.change, new ? new : old, outcome_of(old), outcome_of(new));
    if (cell.change == CHANGE_LOST_PROOF)
        json_object_set_new(cell.entry, "proof", json_new_text(lost_proof(old, new)));
    if (state_of(new) == ABSENT_CELL || state_of(new) == NOT_EXECUTED)
        return;
    g_auto(CellTests) before = cell_tests_of(old);
    g_auto(CellTests) now = cell_tests_of(new);
    FOR_EACH (test, now.all)
        list_test(&cell, cell_tests_find(&before, test->name), test);
    FOR_EACH (test, before.all)
        if (!cell_tests_find(&now, test->name))
            list_test(&cell, test, NULL);
}

/* Versions */

static void count_version(Json *versions, const CellResult *result, const char *fact,
                          const char *old, const char *new)
{
    g_autofree char *axis = g_strndup(fact, strcspn(fact, "."));
    const char *value = json_get_text(result->axes, axis);
    bool of_value = *value && !name_is_machine_fact(fact);
    g_autofree char *owner = of_value ? g_strconcat(axis, "=", value, NULL) : NULL;
    g_autofree char *key = g_strjoin("\n", fact, old, new, owner, NULL);
    if (!json_object_get(versions, key))
        json_object_set_new(
            versions, key,
            json_pack("{ss ss? ss ss}", "fact", fact, "of", owner, "old", old, "new", new));
    Json *counted = json_object_get(versions, key);
    json_object_set_new(counted, "cells",
                        json_integer((json_int_t)json_get_number(counted, "cells") + 1));
}

bool change_follows_fact(const char *fact)
{
    const char *const *identities =
        WORDS("mpi.name", "opencl.device", "gpu.name", "host.arch", "host.cores");
    return version_is_named(fact) || g_strv_contains(identities, fact);
}

void change_count_versions(const CellResult *old, const CellResult *new, Json *versions)
{
    Json *facts = new->facts, *unused;
    const char *fact;
    json_object_foreach (facts, fact, unused) {
        const char *before = json_get_text(old->facts, fact);
        if (change_follows_fact(fact) && *before &&
            !g_str_equal(before, json_get_text(facts, fact)))
            count_version(versions, new, fact, before, json_get_text(facts, fact));
    }
}
