#include "results/cell_result.h"

#include "base/secrets.h"
#include "base/text.h"
#include "results/rank_set.h"

enum { MOST_MESSAGE_BYTES = 4000 };

CellResult *cell_result_from_json(const Json *json)
{
    CellResult *result = g_new0(CellResult, 1);
    g_autoptr(Json) empty = json_object();
    fields_read(&cell_result_type, json_is_object(json) ? json : empty, result);
    return result;
}

CellResult *cell_result_new(const Json *planned)
{
    static const char *const names[] = { "id", "case", "axes", "tags", "part_of" };
    g_autoptr(Json) identity = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        json_object_set(identity, names[i], json_object_get(planned, names[i]));
    CellResult *result = cell_result_from_json(identity);
    result->verdict = VERDICT_NOT_RUN;
    return result;
}

Json *cell_result_to_json(const CellResult *result)
{
    return fields_write(&cell_result_type, result);
}

CellResult *cell_result_copy(const CellResult *result)
{
    CellResult *copy = g_new0(CellResult, 1);
    fields_copy(&cell_result_type, result, copy);
    copy->repro = g_strdup(result->repro);
    return copy;
}

void cell_result_free(CellResult *result)
{
    if (result)
        fields_clear(&cell_result_type, result);
    g_free(result);
}

void cell_result_set_verdict(CellResult *result, Verdict verdict, Cause cause, const char *message)
{
    g_autofree char *masked = secrets_masked(text_or_empty(message));
    g_autofree char *line = text_one_line(masked);
    result->verdict = verdict;
    result->cause = cause;
    g_free(result->message);
    result->message = text_clip(line, MOST_MESSAGE_BYTES);
}

const Proof *proofs_find(const Proofs *proofs, const char *name)
{
    FOR_EACH (proof, *proofs)
        if (g_str_equal(proof->name, name))
            return proof;
    return NULL;
}

void proofs_set(Proofs *proofs, const char *name, ProofStatus status, const char *evidence)
{
    Proof *proof = (Proof *)proofs_find(proofs, name);
    if (!proof) {
        proof = LIST_ADD(*proofs);
        proof->name = g_strdup(name);
    }
    proof->status = status;
    text_set(&proof->evidence, evidence);
}

bool cell_result_blames(const CellResult *result, int rank)
{
    return ranks_have(&result->culprits, rank);
}

bool cell_result_is_slowdown(const CellResult *result)
{
    return result->baseline && result->baseline->own_verdict;
}

bool cell_result_is_intermittent(const CellResult *result)
{
    const FailureRate *rate = result->failure_rate;
    return rate && rate->failed > 0 && rate->failed < rate->runs;
}

RankResult *ranks_find(const RankResults *ranks, int rank)
{
    /* They ascend, so a rank is at its own index or before it. */
    for (size_t i = rank < 0 ? 0 : MIN((size_t)rank + 1, ranks->len); i-- > 0;)
        if (ranks->items[i].rank <= rank)
            return ranks->items[i].rank == rank ? &ranks->items[i] : NULL;
    return NULL;
}
