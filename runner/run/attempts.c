#include "runner/run/attempts.h"

#include "base/text.h"
#include "runner/run/sampler.h"

#include <math.h>

/* Beyond this, only a failure with a new signature keeps its evidence. */
enum { MOST_KEPT = MOST_RETRIES + 1 };

/* What an attempt means for the cell, from least to most. */
typedef enum {
    WEIGHT_RETRIED,
    WEIGHT_PASSED,
    WEIGHT_EXPECTED,
    WEIGHT_SKIPPED,
    WEIGHT_FAILED,
    WEIGHT_INTERRUPTED,
} Weight;

struct Attempts {
    Repetition repetition;
    unsigned count, repeats_done, retries_used;
    unsigned runs, failures; /* of the attempts that say something about the test */
    Sampler *sampler;

    /* These own their CellResults. */
    GPtrArray *kept;     /* of those that did not pass */
    CellResult *passed;  /* the last that did: only it has its files */
    CellResult *dropped; /* the last attempt, if it is neither */

    CellResult *last;
    const CellResult *deciding;
    Weight weight;
    const CellResult *unanswered; /* this repeat's first failure, until a retry passes */
    const CellResult *outlived;   /* the first failure that a passing retry followed */
};

Attempts *attempts_new(Repetition repetition)
{
    Attempts *attempts = g_new0(Attempts, 1);
    *attempts =
        (Attempts){ repetition, .sampler = sampler_new(),
                    .kept = g_ptr_array_new_with_free_func((GDestroyNotify)cell_result_free) };
    return attempts;
}

void attempts_free(Attempts *attempts)
{
    g_ptr_array_unref(attempts->kept);
    cell_result_free(attempts->passed);
    cell_result_free(attempts->dropped);
    sampler_free(attempts->sampler);
    g_free(attempts);
}

static Weight weigh(const CellResult *attempt)
{
    if (attempt->cause == CAUSE_INTERRUPTED && !attempt->infrastructure)
        return WEIGHT_INTERRUPTED;
    switch (attempt->verdict) {
    case VERDICT_FAIL:
    case VERDICT_ERROR:
    case VERDICT_XPASS:
        return WEIGHT_FAILED;
    case VERDICT_PASS:
        return WEIGHT_PASSED;
    case VERDICT_XFAIL:
        return WEIGHT_EXPECTED;
    case VERDICT_SKIP:
    case VERDICT_FLAKY:
    case VERDICT_NOT_RUN:
        break;
    }
    return WEIGHT_SKIPPED;
}

static bool has_signature(const GPtrArray *kept, const CellResult *attempt)
{
    for (guint i = 0; i < kept->len; i++)
        if (!g_strcmp0(((const CellResult *)kept->pdata[i])->signature, attempt->signature))
            return true;
    return false;
}

/* Whatever could decide the cell's result is kept. */
static void keep(Attempts *attempts, CellResult *attempt, Weight weight)
{
    g_clear_pointer(&attempts->dropped, cell_result_free);
    attempts->last = attempt;
    if (weight == WEIGHT_PASSED) {
        cell_result_free(attempts->passed);
        attempts->passed = attempt;
    } else if (attempts->kept->len < MOST_KEPT || !has_signature(attempts->kept, attempt) ||
               weight > attempts->weight) {
        g_ptr_array_add(attempts->kept, attempt);
    } else {
        attempts->dropped = attempt;
    }
}

static void count(Attempts *attempts, const CellResult *attempt, Weight weight)
{
    if (weight == WEIGHT_INTERRUPTED || weight == WEIGHT_SKIPPED || attempt->infrastructure)
        return;
    attempts->runs++;
    attempts->failures += attempt->verdict != VERDICT_PASS && attempt->verdict != VERDICT_XPASS;
}

/* A retry has to pass: one that skips, or fails in a known way, leaves the failure standing. */
static void end_repeat(Attempts *attempts, const CellResult *attempt, Weight weight)
{
    if (weight == WEIGHT_PASSED && !attempts->outlived)
        attempts->outlived = attempts->unanswered;
    if (attempts->unanswered && (weight == WEIGHT_EXPECTED || weight == WEIGHT_SKIPPED)) {
        attempt = attempts->unanswered;
        weight = WEIGHT_FAILED;
    }
    if (weight > attempts->weight || (weight == WEIGHT_PASSED && weight == attempts->weight)) {
        attempts->deciding = attempt;
        attempts->weight = weight;
    }
    attempts->unanswered = NULL;
    attempts->retries_used = 0;
    attempts->repeats_done++;
}

bool attempts_add(Attempts *attempts, CellResult *attempt)
{
    Weight weight = weigh(attempt);
    attempt->attempt = (int)++attempts->count;
    keep(attempts, attempt, weight);
    count(attempts, attempt, weight);
    sampler_add(attempts->sampler, attempt);
    if (weight == WEIGHT_FAILED && attempt->verdict != VERDICT_XPASS &&
        attempts->retries_used < attempts->repetition.retries) {
        attempts->retries_used++;
        if (!attempts->unanswered && !attempt->infrastructure && attempt != attempts->dropped)
            attempts->unanswered = attempt;
        return true;
    }
    end_repeat(attempts, attempt, weight);
    return weight != WEIGHT_INTERRUPTED && weight != WEIGHT_SKIPPED &&
           attempts->repeats_done < attempts->repetition.repeats;
}

CellResult *attempts_kept(const Attempts *attempts)
{
    return attempts->last == attempts->passed || attempts->last == attempts->dropped
               ? NULL
               : attempts->last;
}

bool attempts_have_failed(const Attempts *attempts)
{
    return attempts->weight >= WEIGHT_FAILED;
}

bool attempts_await_retry(const Attempts *attempts)
{
    return attempts->retries_used > 0;
}

/* Wilson's 95% interval. */
static void failure_interval(unsigned failed, unsigned runs, double *low, double *high)
{
    static const double z = 1.959964;
    double rate = (double)failed / runs, spread = z * z / runs;
    double centre = (rate + spread / 2) / (1 + spread);
    double half = z * sqrt(rate * (1 - rate) / runs + spread / (4.0 * runs)) / (1 + spread);
    *low = failed == 0 ? 0 : centre - half;
    *high = failed == runs ? 1 : centre + half;
}

static double rounded(double fraction)
{
    return round(fraction * 1e6) / 1e6;
}

static void add_failure_rate(const Attempts *attempts, CellResult *result)
{
    unsigned failed = attempts->failures, runs = attempts->runs;
    double low, high;
    failure_interval(failed, runs, &low, &high);
    result->failure_rate = g_new(FailureRate, 1);
    *result->failure_rate = (FailureRate){ (int)runs, (int)failed, rounded((double)failed / runs),
                                           rounded(low), rounded(high) };
    if (failed == 0)
        return;
    g_autofree char *message = result->message;
    result->message = g_strchug(g_strdup_printf(
        "%s [failed %u of %u run%s; 95%% interval %.0f%% to %.0f%%]", text_or_empty(message),
        failed, runs, text_plural(runs), floor(low * 100), ceil(high * 100)));
}

void attempts_mark_flaky(CellResult *passed, const CellResult *failed, const char *how)
{
    g_autofree char *message = g_strdup_printf("%s: %s", how, text_or_empty(failed->message));
    cell_result_set_verdict(passed, VERDICT_FLAKY, failed->cause, message);
    text_set(&passed->signature, failed->signature);
}

CellResult *attempts_conclude(const Attempts *attempts)
{
    CellResult *result = cell_result_copy(attempts->deciding);
    for (guint i = 0; i < attempts->kept->len; i++)
        if (attempts->kept->pdata[i] != attempts->deciding)
            fields_copy(&cell_result_type, attempts->kept->pdata[i], LIST_ADD(result->history));
    if (attempts->count > 1)
        result->attempts = (int)attempts->count;
    else
        result->attempt = 0;
    if (attempts->weight == WEIGHT_PASSED && attempts->outlived) {
        g_autofree char *how =
            g_strdup_printf("passed on a retry; attempt %d failed", attempts->outlived->attempt);
        attempts_mark_flaky(result, attempts->outlived, how);
    }
    if (attempts->repeats_done < attempts->repetition.repeats &&
        attempts->weight != WEIGHT_SKIPPED && attempts->weight != WEIGHT_INTERRUPTED)
        texts_add_printf(&result->notes, "the run stopped after %u of its %u repeats",
                         attempts->repeats_done, attempts->repetition.repeats);
    if (attempts->repetition.repeats > 1 && attempts->runs > 0) {
        add_failure_rate(attempts, result);
        sampler_settle(attempts->sampler, result);
    }
    return result;
}
