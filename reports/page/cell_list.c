#include "reports/page/cell_list.h"

#include "base/text.h"
#include "reports/detail.h"
#include "reports/html.h"
#include "reports/page/cell.h"
#include "reports/page/spool.h"
#include "reports/page/strips.h"
#include "reports/style.h"

enum {
    /* For each of the two sections. */
    ELEMENT_BYTES = 1 << 20,
    ELEMENT_BYTES_IN_A_LARGE_RUN = 128 << 10,
    COMMENT_BYTES = 16 << 20,
    OUTPUT_BYTES = 4 << 20,
    LEAST_OUTPUT = 400,
    MOST_OUTPUT = 64 << 10,
    CELLS_IN_A_GROUP = 1000,
    LONGEST_MESSAGE_IN_A_LONG_LIST = 300,

    LARGE_RUN = 2000,
    MOST_CAUSES_IN_FULL = 100,
    MOST_CAUSES_OPEN = 10,
    MOST_COMMON_BLOCKS = 2000,
};

/* The cells that need attention, or the others. */
typedef struct {
    const char *heading;
    guint total, noted;
    size_t element_bytes, comment_bytes;
    guint lines_only;
    Spool spool;
} Section;

struct CellList {
    const Results *results;
    Section attention, others;
    GHashTable *signatures; /* that have been shown in full */
    GHashTable *common;     /* blocks that several cells share, to their numbers */
    GString *common_html;
};

CellList *cell_list_new(const Results *results)
{
    CellList *list = g_new(CellList, 1);
    *list = (CellList){ results,
                        { "Red or flaky", .spool = spool_new() },
                        { "Neither red nor flaky", .spool = spool_new() },
                        g_hash_table_new(g_str_hash, g_str_equal),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        g_string_new(NULL) };
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        (verdict_needs_attention(verdict) ? &list->attention : &list->others)->total +=
            results->tally.cells[verdict];
    return list;
}

void cell_list_free(CellList *list)
{
    spool_clear(&list->attention.spool);
    spool_clear(&list->others.spool);
    g_hash_table_unref(list->signatures);
    g_hash_table_unref(list->common);
    g_string_free(list->common_html, TRUE);
    g_free(list);
}

static bool is_large_run(const CellList *list)
{
    return list->results->entries->len > LARGE_RUN;
}

static void share_block(GString *html, size_t from, void *context)
{
    CellList *list = context;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(list->common, html->str + from));
    if (number == 0 && g_hash_table_size(list->common) < MOST_COMMON_BLOCKS) {
        number = g_hash_table_size(list->common) + 1;
        g_hash_table_insert(list->common, g_strdup(html->str + from), GUINT_TO_POINTER(number));
        g_string_append_printf(list->common_html, "<!--%s-->", html->str + from);
    }
    if (number == 0)
        return;
    g_string_truncate(html, from);
    html_add(html, "<i data-common=\"%u\"></i>", number - 1);
}

/* page.js splits it at the tabs. It is one piece of text where it can be, since in a large run the
 * number of nodes decides how soon the page opens. */
static void add_line(GString *html, const CellList *list, const Section *section,
                     const Entry *entry, const CellResult *result, bool coloured)
{
    g_autofree char *name = detail_cell_name(list->results, entry, "@");
    g_autofree char *duration = entry->seconds > 0 ? text_duration(entry->seconds) : g_strdup("");
    if (coloured)
        html_add_verdict(html, entry->verdict);
    else
        html_add(html, "%s %s", verdict_style(entry->verdict).sign, verdict_name(entry->verdict));
    html_add(html, "\t%s\t%s\t", name, duration);
    strips_add_signs(html, result);
    html_add(html, "\t");
    html_add_clipped(html, result->message,
                     section->total > CELLS_IN_A_GROUP ? LONGEST_MESSAGE_IN_A_LONG_LIST
                                                       : G_MAXSIZE);
}

static void begin_group(Section *section)
{
    GString *html = section->spool.text;
    guint first = section->noted + 1, last = MIN(section->noted + CELLS_IN_A_GROUP, section->total);
    g_string_append(html, first == 1 ? "<details open>" : "</details><details>");
    html_add(html, "<summary><b>%s</b>: ", section->heading);
    if (section->total > CELLS_IN_A_GROUP)
        html_add(html, "%u to %u of ", first, last);
    html_add(html, "%u</summary>\n", section->total);
}

static bool is_first_of_its_cause(CellList *list, const Entry *entry)
{
    return verdict_is_red(entry->verdict) &&
           g_hash_table_size(list->signatures) < MOST_CAUSES_IN_FULL &&
           g_hash_table_add(list->signatures, (char *)entry->signature);
}

static void add_as_elements(CellList *list, Section *section, guint number,
                            const CellResult *result, const CellView *view, bool open)
{
    const Entry *entry = list->results->entries->pdata[number];
    GString *html = section->spool.text;
    size_t from = html->len;
    html_add(html, "<details data-cell=\"%u\"%s><summary>", number, open ? " open" : "");
    add_line(html, list, section, entry, result, true);
    html_add(html, "</summary><blockquote id=\"");
    html_add_cell_anchor(html, list->results, entry);
    html_add(html, "\">");
    cell_add(html, view, result);
    html_add(html, "</blockquote></details>\n");
    section->element_bytes += html->len - from;
}

static void add_as_line(CellList *list, Section *section, guint number, const CellResult *result,
                        const CellView *view)
{
    const Entry *entry = list->results->entries->pdata[number];
    GString *html = section->spool.text;
    html_add(html, "<div\ndata-cell=\"%u\" id=\"", number);
    html_add_cell_anchor(html, list->results, entry);
    html_add(html, "\">");
    add_line(html, list, section, entry, result, false);
    if (section->comment_bytes < COMMENT_BYTES) {
        size_t from = html->len;
        /* Escaped text has no ">", so it cannot end the comment. */
        html_add(html, "<!--");
        cell_add(html, view, result);
        html_add(html, "-->");
        section->comment_bytes += html->len - from;
    }
    section->lines_only++;
    html_add(html, "</div>");
}

void cell_list_note(CellList *list, guint number, const CellResult *result)
{
    const Entry *entry = list->results->entries->pdata[number];
    Section *section = verdict_needs_attention(entry->verdict) ? &list->attention : &list->others;
    if (section->noted % CELLS_IN_A_GROUP == 0)
        begin_group(section);
    section->noted++;
    CellView view = { list->results->dir,
                      CLAMP(OUTPUT_BYTES / section->total, LEAST_OUTPUT, MOST_OUTPUT) };
    if (is_first_of_its_cause(list, entry)) {
        view.output_bytes = MAX(view.output_bytes, OUTPUT_BYTES / MOST_CAUSES_IN_FULL);
        add_as_elements(list, section, number, result, &view,
                        g_hash_table_size(list->signatures) <= MOST_CAUSES_OPEN);
    } else if (section->element_bytes <
               (is_large_run(list) ? ELEMENT_BYTES_IN_A_LARGE_RUN : ELEMENT_BYTES)) {
        add_as_elements(list, section, number, result, &view, false);
    } else {
        view.common_block = share_block;
        view.context = list;
        add_as_line(list, section, number, result, &view);
    }
    spool_settle(&section->spool);
}

static void write_section(const Section *section, FILE *file)
{
    spool_copy(&section->spool, file);
    fputs(section->noted ? "</details>\n" : "", file);
}

void cell_list_write(CellList *list, FILE *file)
{
    guint lines_only = list->attention.lines_only + list->others.lines_only;
    if (lines_only)
        fprintf(file, "<p>To keep this view quick, %u cells have only their line here.</p>\n",
                lines_only);
    write_section(&list->attention, file);
    write_section(&list->others, file);
    fprintf(file, "<div id=\"common\">%s</div>", list->common_html->str);
}
