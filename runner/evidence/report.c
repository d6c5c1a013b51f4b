#include "runner/evidence/report.h"

#include "base/text.h"
#include "results/rank_set.h"
#include "runner/evidence/backtrace.h"
#include "runner/evidence/printed_frames.h"
#include "runner/evidence/queues.h"
#include "runner/evidence/ranks.h"

enum { MAX_GROUPS_SHOWN = 8, MAX_THREADS_SHOWN = 8 };

static const EvidenceReport no_report;

void evidence_report_free(EvidenceReport *report)
{
    if (!report)
        return;
    CellResult owner = { .ranks = report->ranks,
                         .proofs = report->proofs,
                         .culprits = report->culprits,
                         .hang = report->hang,
                         .message = report->message };
    fields_clear(&cell_result_type, &owner);
    g_free(report->failure_message);
    g_free(report);
}

void evidence_report_add_finding(EvidenceReport *report, int rank, const char *summary,
                                 const Backtrace *backtrace)
{
    if (!ranks_find(&report->ranks, rank)) {
        int failed = report->failure ? report->failure->rank : -1;
        RankResult *place = LIST_ADD(report->ranks);
        for (; place > report->ranks.items && place[-1].rank > rank; place--)
            *place = place[-1];
        *place = (RankResult){ .rank = rank };
        report->failure = ranks_find(&report->ranks, failed);
    }
    RankResult *owner = ranks_find(&report->ranks, rank);
    Finding *finding = LIST_ADD(owner->findings);
    *finding = (Finding){ g_strdup(FINDING_OF_CALLS), g_strdup(summary) };
    fields_copy(&backtrace_type, backtrace, &finding->backtrace);
}

static bool rank_has_function(const RankResult *rank, const char *function)
{
    FOR_EACH (finding, rank->findings)
        if (backtrace_has_function(&finding->backtrace, function))
            return true;
    return backtrace_has_function(&rank->backtrace, function);
}

bool evidence_report_has_frame(const EvidenceReport *report, const char *function)
{
    report = report ? report : &no_report;
    /* A library's hang in there must not excuse a rank that went there too early. */
    if (report->hang && report->hang->waits.len > 0 && g_str_equal(function, "MPI_Finalize"))
        return false;
    FOR_EACH (rank, report->ranks)
        if (rank_has_function(rank, function) &&
            (report->hang || ranks_have(&report->culprits, rank->rank)))
            return true;
    return false;
}

const Finding *evidence_report_finding(const EvidenceReport *report, int *rank)
{
    report = report ? report : &no_report;
    const Finding *lead = NULL;
    FOR_EACH (candidate, report->ranks) {
        FOR_EACH (finding, candidate->findings) {
            if (!finding_is_checkers(finding) ||
                (lead && finding_weight(finding) <= finding_weight(lead)))
                continue;
            lead = finding;
            if (rank)
                *rank = candidate->rank;
        }
    }
    return lead;
}

/* The text */

#define FRAME_INDENT "    "

/* A driver's pool of workers would otherwise fill the page with one backtrace. */
static void append_threads(GString *text, const Threads *threads)
{
    size_t next = 0;
    for (int shown = 0; next < threads->len && shown < MAX_THREADS_SHOWN; shown++) {
        const Thread *thread = &threads->items[next++];
        size_t alike = 0;
        for (; next < threads->len &&
               backtrace_equal(&threads->items[next].backtrace, &thread->backtrace);
             next++)
            alike++;
        g_string_append_printf(text, "  thread %d", thread->tid);
        if (*text_or_empty(thread->name))
            g_string_append_printf(text, " (%s)", thread->name);
        if (alike > 0)
            g_string_append_printf(text, " and %zu like it", alike);
        g_string_append_c(text, '\n');
        backtrace_append(text, &thread->backtrace, FRAME_INDENT);
    }
    if (next < threads->len)
        g_string_append_printf(text, "  %zu more threads\n", threads->len - next);
}

static void append_event(GString *text, const RankResult *rank)
{
    if (rank_signal(rank))
        g_string_append_printf(text, "  %s%s%s\n", rank_signal(rank),
                               rank->address ? " at address " : "", text_or_empty(rank->address));
    else if (rank->abort.set)
        g_string_append_printf(text, "  MPI_Abort with code %d\n", (int)rank->abort.value);
    else
        return;
    backtrace_append(text, &rank->backtrace, FRAME_INDENT);
    append_threads(text, &rank->threads);
}

static char *describe_rank(const RankResult *rank)
{
    GString *text = g_string_new(NULL);
    append_event(text, rank);
    FOR_EACH (finding, rank->findings) {
        g_string_append_printf(text, "  %s", finding->summary);
        finding_append_details(text, finding);
        g_string_append_c(text, '\n');
        backtrace_append(text, &finding->backtrace, FRAME_INDENT);
    }
    FOR_EACH (error, rank->errors) {
        g_string_append_printf(text, "  %s returned %s\n", error->call, text_or_empty(error->name));
        g_auto(GStrv) lines = g_strsplit(text_or_empty(error->log), "\n", -1);
        for (char **line = lines; *line; line++)
            g_string_append_printf(text, FRAME_INDENT "%s\n", *line);
    }
    if (*text_or_empty(rank->last_output))
        g_string_append_printf(text, "  last output: %s\n", rank->last_output);
    if (rank->core)
        g_string_append_printf(text, "  core: %s\n", rank->core);
    FOR_EACH (missing, rank->missing)
        g_string_append_printf(text, "  no %s\n", *missing);
    return g_string_free(text, FALSE);
}

/* Ranks of which the same is said. */
typedef struct {
    char *description;
    Integers ranks;
} Group;
typedef LIST_OF(Group) Groups;

/* Adds the culprits, or the others, to new groups. Returns how many ranks found no room. */
static size_t group_ranks(Groups *groups, const EvidenceReport *report, bool culprits)
{
    size_t first = groups->len, left_out = 0;
    FOR_EACH (rank, report->ranks) {
        g_autofree char *description =
            ranks_have(&report->culprits, rank->rank) == culprits ? describe_rank(rank) : NULL;
        if (!description || !*description)
            continue;
        size_t i = first;
        while (i < groups->len && !g_str_equal(groups->items[i].description, description))
            i++;
        if (i == MAX_GROUPS_SHOWN) {
            left_out++;
            continue;
        }
        if (i == groups->len)
            LIST_ADD(*groups)->description = g_steal_pointer(&description);
        *LIST_ADD(groups->items[i].ranks) = rank->rank;
    }
    return left_out;
}

char *evidence_report_text(const EvidenceReport *report)
{
    report = report ? report : &no_report;
    GString *text = g_string_new(report->hang ? report->hang->tree : NULL);
    if (report->hang)
        queues_append(text, &report->hang->queues);
    Groups groups = { 0 };
    size_t left_out = group_ranks(&groups, report, true);
    left_out += group_ranks(&groups, report, false);
    FOR_EACH (group, groups) {
        bool spawned = ranks_find(&report->ranks, group->ranks.items[0])->spawned;
        g_autofree char *names =
            spawned ? g_strdup("a spawned process") : rank_set_name(&group->ranks);
        g_string_append_printf(text, "%s:\n%s", names, group->description);
        g_free(group->description);
        g_free(group->ranks.items);
    }
    g_free(groups.items);
    if (left_out > 0)
        g_string_append_printf(text, "%zu more ranks\n", left_out);
    return g_string_free(text, FALSE);
}
