/* A summary for a merge request or a job's page: the verdict, the causes and the matrix. */
#include "base/text.h"
#include "reports/compare/thresholds.h"
#include "reports/compare/timing_summary.h"
#include "reports/compare/timing_table.h"
#include "reports/detail.h"
#include "reports/format.h"
#include "reports/html.h"
#include "reports/page/backtraces.h"
#include "reports/page/causes.h"
#include "reports/page/heat_map.h"
#include "reports/page/held_back.h"
#include "reports/style.h"
#include "results/past.h"
#include "results/unchecked.h"

#include <string.h>

enum { MOST_CAUSES = 20, LONGEST_TEXT = 400, MOST_COMPLAINTS = 10, MOST_TIMINGS = 10 };

typedef struct {
    FILE *file;
    const Results *results;
    Pivot *pivot;
    HeldBack held;
    TimingSummary *timings;
} Writer;

/* As code, since forges make mentions, references and emoji of any other text. */
static void write_text(FILE *file, const char *text)
{
    g_autofree char *line = text_one_line(text);
    g_autofree char *clipped = text_clip(line, LONGEST_TEXT);
    if (!*clipped)
        return;
    fputs("<code>", file);
    for (const char *at = clipped; *at; at++) {
        bool may_link = *at == '@' || (*at == ':' && at[1] == '/') ||
                        (*at == '.' && at > clipped && at[-1] == 'w');
        if (may_link || strchr("<>&|`\\*_[]~$", *at))
            fprintf(file, "&#%d;", *at);
        else
            fputc(*at, file);
    }
    fputs("</code>", file);
}

static void write_remark(FILE *file, const char *opening, const char *text)
{
    fprintf(file, "**%s:** ", opening);
    write_text(file, text);
    fputs("\n\n", file);
}

static void write_headline(FILE *file, const Results *results)
{
    fprintf(file, "## %s: ", style_headline(&results->tally));
    write_text(file, json_get_text(results_header(results), "suite"));
    g_autoptr(GString) tally = g_string_new(NULL);
    style_append_tally(&(Style){ 0 }, tally, &results->tally);
    g_autofree char *duration = text_duration(results_seconds(results));
    fprintf(file, "\n\n%s in %s.\n\n", tally->str, duration);
    g_autofree char *kinds = past_count_kinds(results);
    if (kinds)
        fprintf(file, "**History:** %s.\n\n", kinds);
    g_autoptr(GPtrArray) complaints = results_complaints(results);
    for (guint i = 0; i < MIN(complaints->len, MOST_COMPLAINTS); i++)
        write_remark(file, "Problem", complaints->pdata[i]);
    g_autoptr(GPtrArray) unchecked = unchecked_summarise(results, 0, results->entries->len);
    for (guint i = 0; i < unchecked->len; i++)
        write_remark(file, "Not proven", unchecked->pdata[i]);
}

/* It takes the texts. */
static void write_items(FILE *file, const char *opening, Texts items)
{
    FOR_EACH (item, items) {
        fprintf(file, "\n  - %s", opening);
        write_text(file, *item);
    }
    texts_clear(&items);
}

static void write_cause(FILE *file, const Results *results, const Causes *causes,
                        const CauseGroup *group)
{
    const Entry *first = group->entries->pdata[0];
    g_autoptr(CellResult) result = results_cell(results, first);
    fprintf(file, "- **%u %s:** ", group->entries->len, verdict_name(first->verdict));
    write_text(file, text_or_empty(result->message));
    const Frame *lead = backtraces_lead(result);
    if (lead) {
        g_autofree char *line = g_strdup_printf("%s:%d: %s", lead->file, lead->line, lead->source);
        fputs("\n  - at ", file);
        write_text(file, line);
    }
    write_items(file, "", past_describe_cells(group->entries, MOST_PAST_SENTENCES));
    write_items(file, "**new:** ", causes_new_tests(result));
    if (*json_get_text(group->explained, "when")) {
        fprintf(file, "\n  - %s ", causes_certainty(group));
        write_text(file, json_get_text(group->explained, "when"));
        if (causes_is_guess(group) && !causes_are_explained(causes))
            fputs(" (a guess from the cells that ran; `rankgrid explain` finds out)", file);
    }
    g_autofree char *name = detail_cell_name(results, first, "@");
    fputs("\n  - such as ", file);
    write_text(file, name);
    fputc('\n', file);
}

static void write_causes(FILE *file, const Results *results)
{
    g_auto(Causes) causes = causes_find(results);
    if (causes.groups->len == 0)
        return;
    fprintf(file, "### %s\n\n", causes.heading);
    for (guint i = 0; i < MIN(causes.groups->len, MOST_CAUSES); i++)
        write_cause(file, results, &causes, causes.groups->pdata[i]);
    if (causes.groups->len > MOST_CAUSES)
        fprintf(file, "- and %u more\n", causes.groups->len - MOST_CAUSES);
    fputc('\n', file);
    g_autofree char *credit = causes_credit(&causes);
    if (credit)
        fprintf(file, "%s\n\n", credit);
    const Json *notes = json_object_get(causes.explanation, "notes");
    for (size_t i = 0; i < MIN(json_array_size(notes), MOST_COMPLAINTS); i++)
        write_remark(file, "Note", text_or_empty(json_string_value(json_array_get(notes, i))));
}

static void write_timings(FILE *file, const Results *results, const TimingSummary *summary)
{
    g_autofree char *totals = timing_summary_totals(summary);
    if (!totals)
        return;
    g_autofree char *thresholds = thresholds_describe(&summary->thresholds);
    fprintf(file, "### %s\n\n%s. A change counts from %s.\n\n", timing_summary_heading(summary),
            totals, thresholds);
    guint shown = 0;
    for (; shown < MIN(summary->listed_count, MOST_TIMINGS) &&
           timing_has_changed(summary->listed[shown].row);
         shown++) {
        const ListedTiming *listed = &summary->listed[shown];
        g_autofree char *name = detail_cell_name(results, listed->entry, "@");
        g_autofree char *description = timing_describe(listed->row);
        fprintf(file, "- **%s:** ", timing_words(listed->row));
        write_text(file, name);
        fputc(' ', file);
        write_text(file, description);
        fputc('\n', file);
    }
    fputs(shown > 0 ? "\n" : "", file);
}

static void write_heading(FILE *file, const MapSide *side, guint line)
{
    for (guint level = 0; level < side->depth; level++) {
        const char *name = side->dimensions[level]->name, *value = side_value(side, line, level);
        g_autofree char *text = !*value || g_str_equal(name, "case")
                                    ? g_strdup(value)
                                    : g_strconcat(name, "=", value, NULL);
        fputc(' ', file);
        write_text(file, text);
    }
    fputs(side->depth ? " |" : " all |", file);
}

static void write_square(FILE *file, const Square *square)
{
    const char *separator = " ";
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        Verdict verdict = verdicts_worst_first[i];
        const char *emphasis = verdict_is_red(verdict) ? "**" : "";
        if (!square->counts[verdict])
            continue;
        fprintf(file, "%s%s%u %s%s", separator, emphasis, square->counts[verdict],
                verdict_name(verdict), emphasis);
        separator = ", ";
    }
    fputs(" |", file);
}

static void write_matrix(FILE *file, const Pivot *pivot)
{
    g_auto(Squares) map = squares_fold(pivot);
    if (map.row_lines->len == 0)
        return;
    fputs("### Matrix\n\n| |", file);
    for (guint column = 0; column < map.column_lines->len; column++)
        write_heading(file, &map.columns, g_array_index(map.column_lines, guint, column));
    fputs("\n|---|", file);
    for (guint column = 0; column < map.column_lines->len; column++)
        fputs("---|", file);
    for (guint row = 0; row < map.row_lines->len; row++) {
        fputs("\n|", file);
        write_heading(file, &map.rows, g_array_index(map.row_lines, guint, row));
        for (guint column = 0; column < map.column_lines->len; column++)
            write_square(file, squares_at(&map, row, column));
    }
    fputs("\n\n", file);
}

static void write_held_back(FILE *file, const HeldBack *held)
{
    fputs(held->reasons->len ? "### Held back and known\n\n" : "", file);
    for (guint i = 0; i < held->reasons->len; i++) {
        const Reason *reason = held->reasons->pdata[i];
        g_autofree char *text = g_strjoin(" ", reason->label, reason->reason, reason->ticket, NULL);
        fprintf(file, "- %u %s: ", reason->cells, verdict_name(reason->first->verdict));
        write_text(file, text);
        fputc('\n', file);
    }
    if (held->unlisted)
        fprintf(file, "- %u more for other reasons\n", held->unlisted);
}

static void *begin(const Report *report, FILE *file)
{
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){ file, report->results, pivot_new(), held_back_new(),
                        timing_summary_new(report->results, report->comparison) };
    return writer;
}

static void add(void *data, guint number, const CellResult *result)
{
    Writer *writer = data;
    pivot_add(writer->pivot, result);
    const Entry *entry = writer->results->entries->pdata[number];
    held_back_note(&writer->held, entry, result);
    timing_summary_note(writer->timings, entry, result);
}

static void end(void *data)
{
    g_autofree Writer *writer = data;
    pivot_finish(writer->pivot);
    write_headline(writer->file, writer->results);
    write_causes(writer->file, writer->results);
    write_timings(writer->file, writer->results, writer->timings);
    write_matrix(writer->file, writer->pivot);
    write_held_back(writer->file, &writer->held);
    held_back_clear(&writer->held);
    timing_summary_free(writer->timings);
    pivot_free(writer->pivot);
}

const Format markdown_format = { begin, add, end };
