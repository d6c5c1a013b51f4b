/* report.html. docs/report.md describes it. */
#include "reports/page/page.h"

#include "base/files.h"
#include "base/text.h"
#include "reports/explain/answer.h"
#include "reports/explain/audit.h"
#include "reports/explain/coverage.h"
#include "reports/format.h"
#include "reports/html.h"
#include "reports/page/baseline_plot.h"
#include "reports/page/causes.h"
#include "reports/page/cell_list.h"
#include "reports/page/heat_map.h"
#include "reports/page/held_back.h"
#include "reports/page/plots.h"
#include "reports/page/strips.h"
#include "reports/page/timeline.h"
#include "reports/style.h"
#include "results/output_folder.h"
#include "results/past.h"
#include "results/shard_merge.h"
#include "results/unchecked.h"

#include <string.h>

/* The headline */

enum { MOST_RUNS = 16, MOST_COMPLAINTS = 50, LONGEST_VALUE = 300 };

static void add_totals(GString *html, const Tally *tally)
{
    html_add(html, "<p id=\"totals\">");
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        Verdict verdict = verdicts_worst_first[i];
        VerdictStyle style = verdict_style(verdict);
        if (tally->cells[verdict])
            html_add(html,
                     "<font class=\"total %s\" color=\"%s\" data-verdict=\"%s\"><b>%s %u</b> %s"
                     "</font>&emsp;",
                     verdict_name(verdict), style.colour, verdict_name(verdict), style.sign,
                     tally->cells[verdict], style.meaning);
    }
    html_add(html, "</p>");
}

static void add_labels(GString *html, Json *labels)
{
    const char *key;
    Json *value;
    json_object_foreach (labels, key, value)
        html_add(html, " · %s=%s", key, json_get_text(labels, key));
}

/* A green part must not pass for the whole suite. */
static void add_selection(GString *html, const Run *run)
{
    const Json *selection = run_selection(run);
    if (json_array_size(json_object_get(selection, "only")) > 0) {
        html_add(html, " · only <code>");
        html_add_value(html, json_object_get(selection, "only"), LONGEST_VALUE);
        html_add(html, "</code>");
    }
    if (json_object_get(selection, "named"))
        html_add(html, " · only chosen cells");
    if (shard_index(run))
        html_add(html, " · shard %u of %u", shard_index(run), shard_count(run));
}

static void add_run(GString *html, const Run *run)
{
    const Json *header = run->header;
    g_autofree char *duration = text_duration(json_get_number(run->end, "seconds"));
    html_add(html, "<p class=\"aside\">%s on %s%s%s", json_get_text(header, "started"),
             json_get_text(header, "host"), run->end ? " · " : "", run->end ? duration : "");
    const char *hash = json_get_text(header, "commit");
    g_autofree char *commit = text_printable(hash, (gssize)strnlen(hash, COMMIT_DIGITS));
    const Json *dirty = json_object_get(header, "dirty");
    if (*commit)
        html_add(html, " · commit %s%s", commit,
                 json_is_true(dirty)   ? " with changes"
                 : json_is_null(dirty) ? ", perhaps with changes"
                                       : "");
    add_labels(html, json_object_get(header, "labels"));
    add_selection(html, run);
    if (*json_get_text(header, "job"))
        html_add(html, " · %s", json_get_text(header, "job"));
    if (*json_get_text(header, "build_url")) {
        html_add(html, " · ");
        html_add_ticket(html, json_get_text(header, "build_url"));
    }
    html_add(html, "</p>");
}

static void add_complaints(GString *html, const Results *results)
{
    g_autoptr(GPtrArray) complaints = results_complaints(results);
    for (guint i = 0; i < MIN(complaints->len, MOST_COMPLAINTS); i++)
        html_add(html, "<p class=\"complaint\"><b>! %s</b></p>", (char *)complaints->pdata[i]);
    if (complaints->len > MOST_COMPLAINTS)
        html_add(html, "<p>%u more problems are in results.json.</p>",
                 complaints->len - MOST_COMPLAINTS);
}

/* The verdict, the totals, where and when it ran, and what is wrong with the run as a whole. */
static void add_headline(GString *html, const Results *results, const TimingSummary *timings)
{
    int status = tally_exit_status(&results->tally);
    Verdict tone = status == STATUS_OK    ? VERDICT_PASS
                   : status == STATUS_RED ? VERDICT_FAIL
                                          : VERDICT_ERROR;
    html_add(html, "<h1><font class=\"outcome %s\" color=\"%s\">%s %s</font> %s</h1>",
             verdict_name(tone), verdict_style(tone).colour, verdict_style(tone).sign,
             style_headline(&results->tally), json_get_text(results_header(results), "suite"));
    add_totals(html, &results->tally);
    html_add(html, "<div class=\"runs\">");
    for (guint i = 0; i < MIN(results->runs->len, MOST_RUNS); i++)
        add_run(html, results->runs->pdata[i]);
    if (results->runs->len > MOST_RUNS)
        html_add(html, "<p class=\"aside\">and %u more runs</p>", results->runs->len - MOST_RUNS);
    g_autoptr(Json) coverage = coverage_achieved(results);
    g_autofree char *covered = coverage ? coverage_describe(coverage) : NULL;
    if (covered)
        html_add(html, "<p class=\"aside\">%s</p>", covered);
    g_autofree char *kinds = past_count_kinds(results);
    if (kinds)
        html_add(html, "<p id=\"kinds\"><a href=\"#history\">History</a>: %s</p>", kinds);
    baseline_plot_add_totals(html, timings);
    g_autoptr(GPtrArray) unchecked = unchecked_summarise(results, 0, results->entries->len);
    for (guint i = 0; i < unchecked->len; i++)
        html_add(html, "<p class=\"unchecked\"><b>Not proven:</b> %s</p>",
                 (const char *)unchecked->pdata[i]);
    html_add(html, "</div>");
    add_complaints(html, results);
}

/* The page */

/* The files of these names, which embed.sh turns into strings at build time. */
extern const char page_html[], page_css[], page_js[];

typedef struct {
    const Report *report;
    FILE *file;
    GString *html; /* of the slot that is being filled */

    Pivot *pivot;
    HeldBack held;
    ChartSet *ratios, *sizes, *scaling, *past;
    GPtrArray *run_names;
    TimingSummary *timings;
    Timeline *timeline;
    CellList *cells;
} Page;

static void *begin(const Report *report, FILE *file)
{
    Page *page = g_new(Page, 1);
    *page = (Page){ .report = report,
                    .file = file,
                    .html = g_string_new(NULL),
                    .pivot = pivot_new(),
                    .held = held_back_new(),
                    .ratios = chart_set_new("size", NULL),
                    .sizes = chart_set_new("size", NULL),
                    .scaling = chart_set_new("ranks", NULL),
                    .run_names = plots_name_runs(),
                    .timings = timing_summary_new(report->results, report->comparison),
                    .timeline = timeline_new(),
                    .cells = cell_list_new(report->results) };
    page->past = chart_set_new("runs ago", page->run_names);
    return page;
}

static void page_free(Page *page)
{
    cell_list_free(page->cells);
    timeline_free(page->timeline);
    timing_summary_free(page->timings);
    chart_set_free(page->ratios);
    chart_set_free(page->past);
    g_ptr_array_unref(page->run_names);
    chart_set_free(page->scaling);
    chart_set_free(page->sizes);
    held_back_clear(&page->held);
    pivot_free(page->pivot);
    g_string_free(page->html, TRUE);
    g_free(page);
}

static void add(void *writer, guint number, const CellResult *result)
{
    Page *page = writer;
    const Entry *entry = page->report->results->entries->pdata[number];
    pivot_add(page->pivot, result);
    held_back_note(&page->held, entry, result);
    const Json *timings = timing_summary_note(page->timings, entry, result);
    plots_note_ratios(page->ratios, result, timings);
    plots_note_past(page->past, result, timings);
    plots_note_sizes(page->sizes, result, timings);
    plots_note_ranks(page->scaling, result, timings);
    timeline_note(page->timeline, entry, result);
    cell_list_note(page->cells, number, result);
}

static void fill_title(Page *page)
{
    const Results *results = page->report->results;
    html_add(page->html, "%s: %s", style_headline(&results->tally),
             json_get_text(results_header(results), "suite"));
}

static void fill_style(Page *page)
{
    fputs(page_css, page->file);
}

static void fill_script(Page *page)
{
    fputs(page_js, page->file);
}

static void fill_headline(Page *page)
{
    add_headline(page->html, page->report->results, page->timings);
}

static void fill_causes(Page *page)
{
    causes_add(page->html, page->report->results);
}

static void fill_map(Page *page)
{
    heat_map_add(page->html, page->report->results, page->pivot);
}

static void fill_history(Page *page)
{
    strips_add_section(page->html, page->report->results);
}

static void fill_held(Page *page)
{
    held_back_add(page->html, &page->held, page->report->results);
    g_autoptr(Json) audit = audit_describe(page->report->results);
    if (!audit)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    audit_append_text(audit, text);
    html_add(page->html,
             "<section class=\"card\" id=\"audit\"><h2>Gates</h2><pre wrap>%s</pre></section>",
             g_strchomp(text->str));
}

static void fill_plots(Page *page)
{
    baseline_plot_add(page->html, page->timings, page->report->results);
    chart_set_add(page->html, page->ratios, "Curves that changed");
    chart_set_add(page->html, page->past, "Timings over the last runs");
    trend_add(page->html, page->report->history, page->report->results);
    chart_set_add(page->html, page->sizes, "Against message size");
    chart_set_add(page->html, page->scaling, "Scaling with ranks");
    timeline_add(page->html, page->timeline, page->report->results);
}

static void fill_cells(Page *page)
{
    cell_list_write(page->cells, page->file);
}

static void fill_data(Page *page)
{
    heat_map_add_data(page->html, page->report->results, page->pivot);
}

static const struct {
    const char *mark; /* in page.html */
    void (*fill)(Page *page);
} slots[] = {
    { "{{title}}", fill_title },     { "{{style}}", fill_style },
    { "{{script}}", fill_script },   { "{{headline}}", fill_headline },
    { "{{causes}}", fill_causes },   { "{{map}}", fill_map },
    { "{{held}}", fill_held },       { "{{plots}}", fill_plots },
    { "{{cells}}", fill_cells },     { "{{data}}", fill_data },
    { "{{history}}", fill_history },
};

static void fill_template(Page *page)
{
    const char *rest = page_html;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        fwrite(rest, 1, (size_t)(mark - rest), page->file);
        for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
            if (g_str_has_prefix(mark, slots[i].mark))
                slots[i].fill(page);
        fwrite(page->html->str, 1, page->html->len, page->file);
        g_string_truncate(page->html, 0);
    }
    fputs(rest, page->file);
}

static void end(void *writer)
{
    Page *page = writer;
    pivot_finish(page->pivot);
    fill_template(page);
    page_free(page);
}

const Format page_format = { begin, add, end };

/* The answer of `rankgrid explain` */

/* No text of a test's can hold these marks, since its "<" is escaped. */
static bool replace_causes(const Results *results, const char *page, GError **error)
{
    const char *from = strstr(page, "<section class=\"card\" id=\"causes\">");
    const char *to = from ? strstr(from, "\n<section class=\"card\" id=\"matrix\">") : NULL;
    if (!to)
        return true;
    g_autoptr(GString) causes = g_string_new(NULL);
    causes_add(causes, results);
    Draft draft;
    if (!files_draft(&draft, results->dir, PAGE_FILE, error))
        return false;
    fwrite(page, 1, (size_t)(from - page), draft.file);
    fputs(causes->str, draft.file);
    fputs(to, draft.file);
    return files_commit(&draft, error);
}

bool page_take_answer(const Results *results, const Json *explanation, GError **error)
{
    g_autoptr(Journal) lock = output_folder_open(results->dir, error);
    if (!lock || !answer_save(results, explanation, error))
        return false;
    g_autofree char *path = files_resolve(results->dir, PAGE_FILE), *page = NULL;
    return !path ||
           (g_file_get_contents(path, &page, NULL, error) && replace_causes(results, page, error));
}
