#include "reports/page/strips.h"

#include "base/text.h"
#include "reports/html.h"
#include "reports/style.h"
#include "results/past.h"

#include <string.h>

enum {
    MOST_RUNS = 30,
    SHORT_HASH = 7,
    MOST_CELLS = 100,
    CELLS_IN_VIEW = 12,
    MOST_TESTS = 3,
    LONGEST_TEXT = 600
};

static size_t first_shown(const Past *past)
{
    return past_strip_length(past) - MIN(past_strip_length(past), (size_t)MOST_RUNS);
}

static const char *sign_of(PastSquare square)
{
    return square.slower ? "▲" : verdict_style(square.verdict).sign;
}

static void add_square(GString *html, PastSquare square)
{
    html_add(html, "<font class=\"sign %s\" color=\"%s\" title=\"%s %s: %s\">%s</font>",
             verdict_name(square.verdict), verdict_style(square.verdict).colour, square.day,
             square.commit, square.slower ? "slower" : verdict_name(square.verdict),
             sign_of(square));
}

/* Where the run of equal verdicts begins that ends before `end`. */
static size_t stretch_before(const Past *past, size_t end)
{
    size_t first = first_shown(past), run = end;
    while (run > first && past->verdicts[run - 1] == past->verdicts[end - 1])
        run--;
    return run;
}

static void add_stretch(GString *html, const CellResult *result, const Past *past, size_t from,
                        size_t end)
{
    if (from == end)
        return;
    PastSquare first = past_strip_at(result, past, from);
    g_autofree char *hash = text_printable(first.commit, (gssize)strnlen(first.commit, SHORT_HASH));
    html_add(html, "<span><small>%s%s</small> <span>", *hash ? hash : first.day,
             strlen(first.commit) > SHORT_HASH && g_str_has_suffix(first.commit, "+") ? "+" : "");
    for (size_t run = from; run < end; run++)
        add_square(html, past_strip_at(result, past, run));
    html_add(html, "</span></span> ");
}

void strips_add(GString *html, const CellResult *result, const Past *past)
{
    size_t end = past_strip_length(past);
    if (end == 0)
        return;
    /* A flaky cell would have a commit beside every sign. */
    size_t last = stretch_before(past, end), before = stretch_before(past, last);
    html_add(html, "<span class=\"strip\">");
    add_stretch(html, result, past, first_shown(past), before);
    add_stretch(html, result, past, before, last);
    add_stretch(html, result, past, last, end);
    html_add(html, "</span>");
}

void strips_add_squares(GString *html, const CellResult *result)
{
    if (!result->past)
        return;
    html_add(html, " <span class=\"strip\"><span><span>");
    for (size_t run = first_shown(result->past); run < past_strip_length(result->past); run++)
        add_square(html, past_strip_at(result, result->past, run));
    html_add(html, "</span></span></span>");
}

void strips_add_signs(GString *html, const CellResult *result)
{
    for (size_t run = first_shown(result->past); run < past_strip_length(result->past); run++)
        g_string_append(html, sign_of(past_strip_at(result, result->past, run)));
}

void strips_add_sentence(GString *html, bool is_new, const char *sentence)
{
    if (!sentence)
        return;
    g_string_append(html, is_new ? "<div class=\"past\"><mark>" : "<div class=\"past\">");
    html_add_clipped(html, sentence, LONGEST_TEXT);
    g_string_append(html, is_new ? "</mark></div>" : "</div>");
}

bool strips_tell_of_new(const Past *past)
{
    if (!past)
        return false;
    FOR_EACH (test, past->tests)
        if (strips_tell_of_new(test->past))
            return true;
    return past->kind == PAST_NEW;
}

/* The section */

static void add_past(GString *html, const CellResult *result, const Past *past)
{
    g_autofree char *sentence = past_describe(past);
    html_add(html, "<td>");
    strips_add(html, result, past);
    html_add(html, "<td>");
    strips_add_sentence(html, strips_tell_of_new(past), sentence);
}

static void add_cell(GString *html, const Results *results, const Entry *entry)
{
    g_autoptr(CellResult) result = results_cell(results, entry);
    if (!result->past)
        return;
    html_add(html, "<tr><td>");
    html_add_cell_link(html, results, entry);
    add_past(html, result, result->past);
    /* Those that have newly failed come first. */
    guint shown = 0;
    for (int old = 0; old <= 1; old++) {
        FOR_EACH (test, result->past->tests) {
            if (!test->past || (test->past->kind == PAST_NEW) == old || shown++ >= MOST_TESTS)
                continue;
            html_add(html, "<tr><td>&emsp;↳ <code>");
            html_add_clipped(html, test->name, LONGEST_TEXT);
            html_add(html, "</code>");
            add_past(html, result, test->past);
        }
    }
}

void strips_add_section(GString *html, const Results *results)
{
    /* A steady cell has a sentence if it was flaky not long ago. */
    static const PastKind order[] = { PAST_NEW, PAST_FAILING, PAST_FLAKY, PAST_FIXED, PAST_STEADY };
    g_autoptr(GPtrArray) told = g_ptr_array_new();
    for (size_t kind = 0; kind < G_N_ELEMENTS(order); kind++)
        for (guint i = 0; i < results->entries->len; i++) {
            Entry *entry = results->entries->pdata[i];
            if (entry->past && entry->past_kind == order[kind])
                g_ptr_array_add(told, entry);
        }
    if (told->len == 0)
        return;
    html_add(html, "<section class=\"card\" id=\"history\"><h2>History <small>the oldest run "
                   "first, and this one last; ▲ is a slowdown</small></h2>");
    html_open_table(html, "pairs");
    for (guint i = 0; i < MIN(told->len, MOST_CELLS); i++) {
        if (i == CELLS_IN_VIEW) {
            html_add(html, "</table><details><summary>%u more</summary>", told->len - i);
            html_open_table(html, "pairs");
        }
        add_cell(html, results, told->pdata[i]);
    }
    html_add(html, "</table>");
    if (told->len > MOST_CELLS)
        html_add(html, "<p>The last %u are only among the cells.</p>", told->len - MOST_CELLS);
    g_string_append(html, told->len > CELLS_IN_VIEW ? "</details></section>\n" : "</section>\n");
}
