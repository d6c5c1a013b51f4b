#include "reports/page/baseline_plot.h"

#include "base/text.h"
#include "reports/compare/comparison.h"
#include "reports/compare/thresholds.h"
#include "reports/compare/timing_table.h"
#include "reports/html.h"
#include "reports/style.h"

#include <math.h>

enum { WIDTH = 340, MARGIN = 8, HEIGHT = 22, MOST_UNCHANGED = 15, WIDEST_FACTOR = 16 };

static const Verdict tones[] = {
    [TIMING_SLOWER] = VERDICT_FAIL,    [TIMING_PERHAPS_SLOWER] = VERDICT_FLAKY,
    [TIMING_FASTER] = VERDICT_PASS,    [TIMING_TOO_FEW] = VERDICT_SKIP,
    [TIMING_UNCHANGED] = VERDICT_SKIP, [TIMING_NOT_COMPARED] = VERDICT_SKIP,
};

/* Some of the listed timings, on one logarithmic axis with the baseline in its middle. */
typedef struct {
    const ListedTiming *first, *end;
    double widest; /* the factor at its right end */
    double min_effect;
} Rows;

static Rows rows_between(const TimingSummary *summary, guint first, guint end)
{
    Rows rows = { summary->listed + first, summary->listed + end, 2,
                  summary->thresholds.min_effect };
    for (const ListedTiming *listed = rows.first; listed < rows.end; listed++)
        while (rows.widest < WIDEST_FACTOR &&
               fabs(log(timing_factor(listed->row))) > log(rows.widest))
            rows.widest *= 2;
    return rows;
}

static double across(const Rows *rows, double factor)
{
    double share = log(fmax(factor, 1.0 / WIDEST_FACTOR)) / log(rows->widest);
    return WIDTH / 2.0 + CLAMP(share, -1, 1) * (WIDTH / 2.0 - MARGIN);
}

/* Where a change of the row's number stands, such as 0.2 for +20%. */
static double across_change(const Rows *rows, const Json *row, double change)
{
    double x = across(rows, 1 + change);
    return g_str_equal(json_get_text(row, "better"), "higher") ? WIDTH - x : x;
}

static void open_drawing(GString *html, const char *label)
{
    html_add(html,
             "<svg role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %u %u\" width=\"%u\" "
             "height=\"%u\" font-size=\"11\" fill=\"#475061\">",
             label, WIDTH, HEIGHT, WIDTH, HEIGHT);
}

static void add_axis(GString *html, const Rows *rows)
{
    html_add(html, "<tr><td><td><td>");
    open_drawing(html, "The scale of the ratios");
    html_add(
        html,
        "<text y=\"15\">%g× faster</text><text x=\"%u\" y=\"15\" text-anchor=\"middle\">"
        "baseline</text><text x=\"%u\" y=\"15\" text-anchor=\"end\">%g× slower</text></svg><td>",
        rows->widest, WIDTH / 2, WIDTH, rows->widest);
}

static void add_ratio(GString *html, const Rows *rows, const Json *row, Verdict tone)
{
    double x = across(rows, timing_factor(row));
    open_drawing(html, "Its ratio to the baseline");
    html_add(html,
             "<path class=\"band\" fill=\"#e4e7ed\" d=\"M%.1f 0V%uH%.1fV0z\"/>"
             "<path stroke=\"#8791a0\" d=\"M%u 0V%u\"/>"
             "<path class=\"ink %s\" fill=\"%s\" d=\"M%u 6H%.1fv10H%uz\"/>",
             across_change(rows, row, -rows->min_effect), HEIGHT,
             across_change(rows, row, rows->min_effect), WIDTH / 2, HEIGHT, verdict_name(tone),
             verdict_style(tone).colour, WIDTH / 2, x, WIDTH / 2);
    if (json_is_number(json_object_get(row, "low")))
        html_add(html,
                 "<path class=\"interval\" stroke=\"#1a2130\" d=\"M%.1f 3v16m0-8H%.1fm0-8v16\"/>",
                 across_change(rows, row, json_get_number(row, "low")),
                 across_change(rows, row, json_get_number(row, "high")));
    html_add(html, "</svg>");
}

static void add_row(GString *html, const Rows *rows, const ListedTiming *listed,
                    const Results *results)
{
    const Json *row = listed->row;
    Verdict tone = tones[timing_kind(row)];
    html_add(html, "<tr><th align=\"left\"><font class=\"verdict %s\" color=\"%s\">%s</font><th>",
             verdict_name(tone), verdict_style(tone).colour, timing_words(row));
    if (json_is_number(json_object_get(row, "change")))
        html_add(html, "%s%.1f%%", json_get_number(row, "change") > 0 ? "+" : "",
                 100 * json_get_number(row, "change"));
    html_add(html, "<td>");
    add_ratio(html, rows, row, tone);
    double old = json_get_number(row, "old"), new = json_get_number(row, "new");
    g_autofree char *numbers =
        g_strdup_printf("%.*g → %.*g", timing_digits(old), old, timing_digits(new), new);
    html_add(html, "<td>%s: %s %s in ", json_get_text(row, "metric"), numbers,
             json_get_text(row, "unit"));
    html_add_cell_link(html, results, listed->entry);
}

static void add_rows(GString *html, Rows rows, const Results *results)
{
    html_open_table(html, "pairs ratios");
    add_axis(html, &rows);
    for (const ListedTiming *listed = rows.first; listed < rows.end; listed++)
        add_row(html, &rows, listed, results);
    html_add(html, "</table>");
}

static void add_timings(GString *html, const TimingSummary *summary, const Results *results)
{
    const guint *counts = summary->counts;
    guint changed = counts[TIMING_SLOWER] + counts[TIMING_PERHAPS_SLOWER] + counts[TIMING_FASTER];
    guint others = counts[TIMING_TOO_FEW] + counts[TIMING_UNCHANGED];
    guint shown = MIN(changed, summary->listed_count);
    if (shown > 0)
        add_rows(html, rows_between(summary, 0, shown), results);
    if (changed > shown)
        html_add(html, "<p class=\"aside\">%u more have changed.</p>", changed - shown);
    guint end = MIN(summary->listed_count, shown + MOST_UNCHANGED);
    if (end == shown)
        return;
    html_add(html, "<details><summary>No change was found in %u timing%s", others,
             text_plural(others));
    if (end - shown < others)
        html_add(html, "; the %u that differ most", end - shown);
    html_add(html, "</summary>");
    add_rows(html, rows_between(summary, shown, end), results);
    html_add(html, "</details>");
}

void baseline_plot_add_totals(GString *html, const TimingSummary *summary)
{
    g_autofree char *totals = timing_summary_totals(summary);
    Verdict tone = timing_summary_is_red(summary)           ? VERDICT_FAIL
                   : summary->counts[TIMING_PERHAPS_SLOWER] ? VERDICT_FLAKY
                                                            : VERDICT_SKIP;
    if (totals)
        html_add(html,
                 "<p id=\"against\"><a href=\"#baseline\">%s</a>: "
                 "<font class=\"toned %s\" color=\"%s\">%s</font></p>",
                 timing_summary_heading(summary), verdict_name(tone), verdict_style(tone).colour,
                 totals);
}

static void add_heading(GString *html, const TimingSummary *summary)
{
    html_add(html, "<h2>%s <small>", timing_summary_heading(summary));
    g_autofree char *commit = g_utf8_substring(
        summary->commit, 0, MIN(g_utf8_strlen(summary->commit, -1), (glong)COMMIT_DIGITS));
    if (summary->has_several_runs)
        html_add(html, "each cell against an earlier run of its own");
    else
        html_add(html, "the run of %s%s%s", summary->started, *commit ? ", commit " : "", commit);
    html_add(html, "</small></h2>");
}

void baseline_plot_add(GString *html, const TimingSummary *summary, const Results *results)
{
    if (!summary->started)
        return;
    html_add(html, "<section class=\"card\" id=\"baseline\">");
    add_heading(html, summary);
    add_timings(html, summary, results);
    g_autofree char *thresholds = thresholds_describe(&summary->thresholds);
    html_add(html, "<p class=\"aside\">A change counts from %s, if it stands out from the noise.",
             thresholds);
    if (summary->counts[TIMING_NOT_COMPARED])
        html_add(html, " Timings that could not be compared: %u.",
                 summary->counts[TIMING_NOT_COMPARED]);
    html_add(html, "</p>");
    g_autofree char *changes =
        summary->comparison ? comparison_text(summary->comparison, &(Style){ 0 }) : NULL;
    if (changes)
        html_add(html, "<h4>All changes</h4><pre wrap>%s</pre>", changes);
    html_add(html, "</section>\n");
}
