#include "runner/cell/brief.h"

#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "results/rank_set.h"
#include "runner/cell/judge/observation.h"
#include "runner/cell/last_words.h"
#include "runner/cell/source_lines.h"
#include "runner/evidence/backtrace.h"
#include "runner/evidence/queues.h"
#include "runner/evidence/report.h"

#include <string.h>

enum {
    MOST_GROUPS = 3,
    MOST_FRAMES = 4,
    MOST_FRAMES_IN_HANG = 2,
    MOST_LOG_LINES = 4,
    MOST_LINES = 12,
    LOG_BYTES = 32 << 10,
    MOST_LINES_AFTER_FRAMES = 3,
    LONGEST_LINE = 160,
};

typedef struct {
    const CellResult *result;
    const Cell *cell;
} Brief;

static void append_line(GString *text, const char *lead, const char *line)
{
    g_autofree char *masked = secrets_masked(line), *whole = text_printable(masked, -1);
    g_autofree char *cut =
        g_utf8_substring(whole, 0, MIN(g_utf8_strlen(whole, -1), (glong)LONGEST_LINE));
    g_string_append_printf(text, "%s%s%s\n", lead, cut, strlen(cut) < strlen(whole) ? "..." : "");
}

/* The ranks */

static void append_frames(const Brief *brief, GString *text, const Backtrace *backtrace)
{
    const Frame *blamed = backtrace_blame(backtrace);
    int room = brief->result->hang ? MOST_FRAMES_IN_HANG : MOST_FRAMES;
    for (const Frame *frame = blamed;
         frame && frame < backtrace->items + backtrace->len && room > 0; frame++) {
        if (frame != blamed && !frame_is_users(frame))
            continue;
        g_autofree char *place = frame_text(frame);
        append_line(text, "  ", place);
        room--;
        g_autofree char *lead = g_strdup_printf("    %d | ", frame->line);
        if (frame == blamed && frame->source)
            append_line(text, lead, frame->source);
    }
}

static void append_build_log(GString *text, const FailedCall *call)
{
    g_auto(GStrv) lines = g_strsplit(call->log, "\n", -1);
    g_string_append_printf(text, ": the log of %s begins\n", call->call);
    for (int i = 0; lines[i] && i < MOST_LOG_LINES; i++)
        append_line(text, "  | ", lines[i]);
}

/* What follows the rank's name, or "". */
static char *describe_rank(const Brief *brief, const RankResult *rank, const Finding *finding)
{
    GString *text = g_string_new(NULL);
    if (finding && finding->backtrace.len > 0) {
        if (strstr(text_or_empty(brief->result->message), finding->summary))
            g_string_append(text, ":\n");
        else
            append_line(text, ": ", finding->summary);
        append_frames(brief, text, &finding->backtrace);
    } else if (rank->backtrace.len > 0) {
        g_autofree char *call = backtrace_api_call(&rank->backtrace, NULL);
        /* How MPI waits says nothing, as when Python calls MPI_Finalize on its way out. */
        bool only_waits =
            call && brief->result->hang && !frame_is_users(backtrace_blame(&rank->backtrace));
        g_string_append_printf(text, "%s%s%s\n", call ? ", in " : "", text_or_empty(call),
                               only_waits ? "" : ":");
        if (!only_waits)
            append_frames(brief, text, &rank->backtrace);
    } else if (rank->missing.len > 0) {
        append_line(text, ": no ", rank->missing.items[0]);
    }
    FOR_EACH (call, rank->errors)
        if (text->len == 0 && *text_or_empty(call->log))
            append_build_log(text, call);
    return g_string_free(text, FALSE);
}

/* The report that the cell's message is about, as far as that is this rank's. */
static const Finding *finding_of(const CellResult *result, const RankResult *rank)
{
    if (result->cause != CAUSE_FINDING && rank->backtrace.len > 0)
        return NULL;
    const Finding *finding =
        evidence_report_finding(&(EvidenceReport){ { (RankResult *)rank, 1 } }, NULL);
    return finding || result->cause == CAUSE_FINDING || rank->findings.len == 0
               ? finding
               : rank->findings.items;
}

typedef struct {
    char *description;
    Integers ranks;
} Group;

/* Ranks of which the same is said share their lines. Those at fault come first, and the others
 * matter only where they wait, or where nobody is blamed. */
static void append_ranks(const Brief *brief, GString *text)
{
    const CellResult *result = brief->result;
    Group groups[MOST_GROUPS] = { 0 };
    for (int others = 0; others <= (result->hang || result->culprits.len == 0); others++) {
        FOR_EACH (rank, result->ranks) {
            if (cell_result_blames(result, rank->rank) == others)
                continue;
            g_autofree char *description = describe_rank(brief, rank, finding_of(result, rank));
            for (size_t i = 0; i < MOST_GROUPS && *description; i++) {
                if (groups[i].description && !g_str_equal(groups[i].description, description))
                    continue;
                text_set(&groups[i].description, description);
                ranks_insert(&groups[i].ranks, rank->rank);
                break;
            }
        }
    }
    for (size_t i = 0; i < MOST_GROUPS && groups[i].description; i++) {
        bool spawned = ranks_find(&result->ranks, groups[i].ranks.items[0])->spawned;
        g_autofree char *names = rank_set_name(&groups[i].ranks);
        g_string_append_printf(text, "%s%s", spawned ? "a spawned process" : names,
                               groups[i].description);
        g_free(groups[i].description);
        g_free(groups[i].ranks.items);
    }
}

/* The end of the log */

/* After a failed check, gfortran's library prints a backtrace and exits, so no other is taken. */
static void append_fortran_frames(const Brief *brief, const char *log, GString *text)
{
    const char *start = g_strrstr(log, "Error termination. Backtrace:");
    if (!start)
        return;
    g_autoptr(GRegex) pattern = g_regex_new("^#\\d+ +0x[0-9a-f]+ in (.+)\n\tat (/.+):(\\d{1,9})$",
                                            G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    Backtrace backtrace = { 0 };
    for (g_regex_match(pattern, start, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_fetch(match, 3);
        char *path = g_match_info_fetch(match, 2);
        *LIST_ADD(backtrace) = (Frame){ g_match_info_fetch(match, 1), g_path_get_basename(path),
                                        path, (int)g_ascii_strtoll(line, NULL, 10) };
    }
    if (backtrace.len > 0)
        g_string_append_printf(text, "%s:\n", brief->result->excerpt->source);
    source_lines_add_to(brief->cell, brief->result, &backtrace);
    append_frames(brief, text, &backtrace);
    fields_clear(&backtrace_type, &backtrace);
}

static bool is_raw_frame(const char *line)
{
    return g_regex_match_simple(
        "\\[0x[0-9a-f]+\\]$|^ *#\\d+ +0x[0-9a-f]+ |^\tat .*:\\d+$|^==== backtrace", line,
        G_REGEX_RAW, 0);
}

/* Beside frames, the words of a launcher or a checker add nothing. Without any, they may be all. */
static void append_last_words(const Excerpt *excerpt, const char *log, GString *text)
{
    bool has_frames = text->len > 0;
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    LastWords words = { .of_launcher = true };
    for (char **line = lines; *line; line++) {
        g_autoptr(GString) copy = g_string_new(*line);
        bool is_own =
            last_words_add(&words, copy, copy) > LINE_IS_CHATTER && !g_str_has_prefix(*line, "==");
        if (**line && !is_raw_frame(*line) && (is_own || !has_frames))
            g_ptr_array_add(kept, *line);
    }
    last_words_clear(&words);
    if (kept->len > 0)
        g_string_append_printf(text, "%s of %s ends:\n", excerpt->stream, excerpt->source);
    guint most = has_frames ? MOST_LINES_AFTER_FRAMES : MOST_LINES;
    for (guint i = kept->len - MIN(kept->len, most); i < kept->len; i++)
        append_line(text, "  | ", kept->pdata[i]);
}

/* The result's excerpt is too short, since a printed backtrace may fill it. The caller frees it. */
static char *read_log_end(const CellResult *result, const char *out_dir)
{
    g_autofree char *path = result->excerpt && result->logs.len > 0
                                ? files_resolve(out_dir, result->logs.items[0].path)
                                : NULL;
    return path ? files_excerpt(path, LOG_BYTES) : NULL;
}

char *brief_text(const Cell *cell, const CellResult *result, const char *out_dir)
{
    Brief brief = { result, cell };
    GString *text = g_string_new(NULL);
    g_autofree char *log = read_log_end(result, out_dir);
    append_ranks(&brief, text);
    if (log && text->len == 0)
        append_fortran_frames(&brief, log, text);
    if (result->hang)
        queues_append(text, &result->hang->queues);
    if (log && (text->len == 0 || result->cause != CAUSE_FINDING))
        append_last_words(result->excerpt, log, text);
    return g_string_free(text, text->len == 0);
}
