#include "reports/page/backtraces.h"

#include "base/text.h"
#include "reports/html.h"
#include "results/rank_set.h"

enum {
    MOST_GROUPS = 4,
    MOST_FINDINGS = 3,
    MOST_FRAMES = 8,
    LONGEST_TEXT = 400,
    LONGEST_DIAGNOSIS = 32 << 10,
};

static const Frame *first_own(const Backtrace *backtrace)
{
    FOR_EACH (frame, *backtrace)
        if (frame->own)
            return frame;
    return NULL;
}

static void add_frame(GString *html, const Frame *frame)
{
    html_add(html, "<li><code><b>");
    html_add_clipped(html, frame->function ? frame->function : frame->offset, LONGEST_TEXT);
    html_add(html, "</b> ");
    html_add_clipped(html, frame->file ? frame->file : frame->module, LONGEST_TEXT);
    if (frame->file)
        html_add(html, ":%d", frame->line);
    html_add(html, "</code>");
    if (frame->cycle > 0)
        html_add(html, " <small>in a recursion, %d times</small>", frame->repeats);
    if (!frame->source)
        return;
    html_add(html, "<pre wrap class=\"source\">");
    html_add_clipped(html, frame->source, (size_t)2 * LONGEST_TEXT);
    html_add(html, "</pre>");
}

/* Nothing unless it has a frame of the user's. `what` is what happened there, or NULL. */
static void add_backtrace(GString *html, const char *what, const Backtrace *backtrace)
{
    const Frame *first = first_own(backtrace);
    if (!first)
        return;
    const char *callee = first > backtrace->items ? first[-1].function : NULL;
    g_autofree char *words = g_strconcat(text_or_empty(what), what && callee ? ", " : "",
                                         callee ? "in " : NULL, callee, NULL);
    html_add(html, " ");
    html_add_clipped(html, words, LONGEST_TEXT);
    html_add(html, "<ul class=\"frames\">");
    guint own = 0;
    FOR_EACH (frame, *backtrace)
        if (frame->own && own++ < MOST_FRAMES)
            add_frame(html, frame);
    if (own > MOST_FRAMES)
        html_add(html, "<li><small>and %u more</small>", own - MOST_FRAMES);
    html_add(html, "</ul>");
}

/* What follows the rank's name, or "". */
static char *describe_rank(const RankResult *rank)
{
    GString *html = g_string_new(NULL);
    for (size_t i = 0; i < MIN(rank->findings.len, MOST_FINDINGS); i++)
        add_backtrace(html, rank->findings.items[i].summary, &rank->findings.items[i].backtrace);
    add_backtrace(html, rank->handled_signal ? rank->handled_signal : rank->signal,
                  &rank->backtrace);
    return g_string_free(html, FALSE);
}

typedef struct {
    char *html;
    Integers ranks;
    bool culprits, spawned;
} Group;

/* Ranks of which the same is said share their lines. Returns how many found no room. */
static guint gather(Group *groups, const CellResult *result, bool culprits)
{
    guint left_out = 0;
    FOR_EACH (rank, result->ranks) {
        g_autofree char *html =
            cell_result_blames(result, rank->rank) == culprits ? describe_rank(rank) : NULL;
        if (!html || !*html)
            continue;
        Group *group = groups;
        while (group < groups + MOST_GROUPS && group->html &&
               (group->culprits != culprits || !g_str_equal(group->html, html)))
            group++;
        if (group == groups + MOST_GROUPS) {
            left_out++;
            continue;
        }
        if (!group->html)
            *group =
                (Group){ g_steal_pointer(&html), .culprits = culprits, .spawned = rank->spawned };
        *LIST_ADD(group->ranks) = rank->rank;
    }
    return left_out;
}

/* Returns whether there were any. */
static bool add_own_frames(GString *html, const CellResult *result)
{
    Group groups[MOST_GROUPS] = { 0 };
    guint left_out = gather(groups, result, true);
    left_out += gather(groups, result, false);
    size_t count = 0;
    for (; count < MOST_GROUPS && groups[count].html; count++) {
        g_autofree char *names = rank_set_name(&groups[count].ranks);
        html_add(html, "<div class=\"backtrace\"><b>%s</b>",
                 groups[count].spawned ? "a spawned process" : names);
        g_string_append_printf(html, "%s</div>", groups[count].html);
        g_free(groups[count].html);
        g_free(groups[count].ranks.items);
    }
    if (left_out > 0)
        html_add(html, "<p class=\"aside\">and %u more rank%s</p>", left_out,
                 text_plural(left_out));
    return count > 0;
}

/* Only the diagnosis tells of OpenCL's queues, and of the calls that returned an error. */
static bool tells_more_than_frames(const CellResult *result)
{
    FOR_EACH (rank, result->ranks)
        if (rank->errors.len > 0)
            return true;
    return result->hang && result->hang->queues.len > 0;
}

void backtraces_add(GString *html, const CellResult *result)
{
    if (!*text_or_empty(result->diagnosis))
        return;
    html_add(html, "<h4>Backtrace%s</h4>", result->hang ? "s" : "");
    bool folds = add_own_frames(html, result);
    if (folds)
        html_add(html, "<details class=\"whole\"%s><summary>%s</summary>",
                 tells_more_than_frames(result) ? " open" : "",
                 result->hang ? "Merged stacks" : "All frames and threads");
    html_add(html, "<pre wrap>");
    html_add_clipped(html, result->diagnosis, LONGEST_DIAGNOSIS);
    g_string_append(html, folds ? "</pre></details>" : "</pre>");
}

const Frame *backtraces_lead(const CellResult *result)
{
    FOR_EACH (attempt, result->history)
        if (result->verdict == VERDICT_FLAKY && !g_strcmp0(attempt->signature, result->signature))
            return backtraces_lead(attempt);
    const RankResult *rank =
        result->culprits.len > 0 ? ranks_find(&result->ranks, result->culprits.items[0]) : NULL;
    if (!rank)
        return NULL;
    const Frame *frame = result->cause == CAUSE_FINDING ? NULL : first_own(&rank->backtrace);
    FOR_EACH (finding, rank->findings)
        frame = frame ? frame : first_own(&finding->backtrace);
    return frame && frame->source && frame->file ? frame : NULL;
}
