#include "runner/commands/bisect/answer.h"

/* A commit that brings less of a slowdown than this is not its only cause. */
static const double main_share = 0.75;

static const Commit *last_candidate(const BisectSearch *search)
{
    return search->candidates->pdata[search->candidates->len - 1];
}

static void note_share(const BisectSearch *search, const Commit *parent, Json *notes)
{
    const Slowdown *slowdown = &search->slowdown;
    double share = (commit_median(last_candidate(search)) - commit_median(parent)) /
                   (slowdown->bad - slowdown->good);
    if (share < main_share)
        json_array_append_new(
            notes, json_sprintf("this step is %.0f%% of the way from %.4g to %.4g; bisect before "
                                "and after it for the rest",
                                100 * share, slowdown->good, slowdown->bad));
}

static Json *list_notes(const BisectSearch *search)
{
    Json *notes = json_array();
    RunCounts at_bad = bisect_search_at_bad(search);
    if (at_bad.passes > 0)
        json_array_append_new(notes,
                              json_sprintf("the cell is flaky: it failed in %u of %u runs at bad "
                                           "commits",
                                           at_bad.failures, at_bad.failures + at_bad.passes));
    for (guint i = 0; i < search->parents->len; i++) {
        const Commit *parent = search->parents->pdata[i];
        if (parent->mark == MARK_SKIP)
            json_array_append_new(
                notes,
                json_sprintf("%.*s could not be confirmed as good, so the cause may be older",
                             COMMIT_DIGITS, parent->hash));
        else if (!search->signature && search->parents->len == 1)
            note_share(search, parent, notes);
    }
    return notes;
}

static Json *describe_commit(const BisectSearch *search, const Commit *commit)
{
    g_autofree char *what = bisect_search_describe(search, commit);
    return json_pack("{ss ss so}", "commit", commit->hash, "verdict", commit_verdict(commit),
                     "message", json_new_text(what));
}

Json *answer_describe(const BisectSearch *search, const GError *failure)
{
    Json *candidates = json_array(), *tested = json_array();
    for (guint i = 0; !failure && i < search->candidates->len; i++)
        json_array_append_new(candidates,
                              json_string(((const Commit *)search->candidates->pdata[i])->hash));
    for (guint i = 0; i < search->commits->len; i++)
        if (((const Commit *)search->commits->pdata[i])->mark != MARK_OPEN)
            json_array_append_new(tested, describe_commit(search, search->commits->pdata[i]));
    bool found = json_array_size(candidates) == 1;
    return json_pack(
        "{ss? so so so so ss ss so so so}", "first_bad",
        found ? last_candidate(search)->hash : NULL, "candidates", candidates, "cell",
        json_new_text(search->recorded->result->id), "signature", json_new_text(search->signature),
        "metric", json_new_text(search->slowdown.metric), "good", search->good->hash, "bad",
        search->bad->hash, "tested", tested, "notes", failure ? json_array() : list_notes(search),
        "error", json_new_text(failure ? failure->message : NULL));
}

static void append_commit(GString *text, const BisectSearch *search, const char *opening,
                          const Commit *commit)
{
    g_autofree char *what = bisect_search_describe(search, commit);
    g_string_append_printf(text, "%s%s\n    %s\n", opening, commit->title, what);
}

char *answer_text(const BisectSearch *search)
{
    GString *text = g_string_new(NULL);
    guint count = search->candidates->len;
    if (count > 1)
        g_string_append_printf(text, "the first bad commit is not known; it is one of these %u:\n",
                               count);
    for (guint i = 0; i < count; i++)
        append_commit(text, search,
                      count > 1 ? "  " : "first bad commit: ", search->candidates->pdata[i]);
    for (guint i = 0; i < search->parents->len; i++)
        append_commit(text, search, "before it: ", search->parents->pdata[i]);
    g_autoptr(Json) notes = list_notes(search);
    for (size_t i = 0; i < json_array_size(notes); i++)
        g_string_append_printf(text, "note: %s\n", json_string_value(json_array_get(notes, i)));
    return g_string_free(text, FALSE);
}
