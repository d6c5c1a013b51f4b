#include "reports/page/timeline.h"

#include "base/text.h"
#include "reports/html.h"
#include "reports/page/cell.h"
#include "reports/page/scale.h"
#include "reports/style.h"

#include <string.h>

enum {
    MOST_LANES = 256,
    MOST_LINKED_BARS = 1500,
    LONGEST_PAUSE_SECONDS = 60,
    LEFT = 210,
    SPAN = 940,
    WIDTH = LEFT + SPAN + 30,
    LONGEST_LABEL = 32,
};

typedef struct {
    char *host, *resource;
    guint order; /* among the host's */
    guint row;
} Lane;

typedef struct {
    double start;
    float seconds;
    Verdict verdict;
    const Lane *lane;
    const Entry *entry;
} Bar;

struct Timeline {
    GPtrArray *lanes;
    GHashTable *by_key;
    GArray *bars;
    bool overflowed;
};

static void lane_free(void *data)
{
    Lane *lane = data;
    g_free(lane->host);
    g_free(lane->resource);
    g_free(lane);
}

Timeline *timeline_new(void)
{
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){ g_ptr_array_new_with_free_func(lane_free),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_array_new(FALSE, FALSE, sizeof(Bar)) };
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_array_unref(timeline->bars);
    g_hash_table_unref(timeline->by_key);
    g_ptr_array_unref(timeline->lanes);
    g_free(timeline);
}

static void occupy(Timeline *timeline, Bar bar, const char *host, const char *resource, guint order)
{
    g_autofree char *key = g_strconcat(host, "\n", resource, NULL);
    Lane *lane = g_hash_table_lookup(timeline->by_key, key);
    if (!lane && timeline->lanes->len < MOST_LANES) {
        lane = g_new(Lane, 1);
        *lane = (Lane){ g_strdup(host), g_strdup(resource), order };
        g_ptr_array_add(timeline->lanes, lane);
        g_hash_table_insert(timeline->by_key, g_steal_pointer(&key), lane);
    }
    bar.lane = lane;
    if (lane)
        g_array_append_val(timeline->bars, bar);
    timeline->overflowed |= !lane;
}

static void occupy_cpus(Timeline *timeline, Bar bar, const char *host, const char *list)
{
    g_autoptr(GArray) cpus = cpu_list_parse(list);
    for (guint i = 0; i < cpus->len; i++) {
        char resource[sizeof "CPU 4294967295"];
        g_snprintf(resource, sizeof resource, "CPU %u", g_array_index(cpus, guint, i));
        occupy(timeline, bar, host, resource, g_array_index(cpus, guint, i));
    }
}

static void note_attempt(Timeline *timeline, const Entry *entry, const CellResult *attempt)
{
    const double latest = 1e11;
    Bar bar = { attempt->started_at.value, (float)CLAMP(attempt->seconds, 0, latest),
                attempt->verdict, NULL, entry };
    if (bar.start <= 0 || bar.start > latest)
        return;
    const char *first = attempt->ranks.len > 0 ? text_or_empty(attempt->ranks.items[0].host) : "";
    const char *host = *first ? first : json_get_text(entry->run->header, "host");
    occupy_cpus(timeline, bar, host, attempt->cpus);
    FOR_EACH (rank, attempt->ranks)
        if (*text_or_empty(rank->host) && !g_str_equal(rank->host, host))
            occupy_cpus(timeline, bar, rank->host, rank->cpus);
    if (!attempt->gpu)
        return;
    FOR_EACH (device, attempt->gpu->devices) {
        g_autofree char *resource = g_strdup_printf("device %d: %s", device->index, device->name);
        occupy(timeline, bar, host, resource, G_MAXUINT);
    }
}

void timeline_note(Timeline *timeline, const Entry *entry, const CellResult *result)
{
    note_attempt(timeline, entry, result);
    FOR_EACH (attempt, result->history)
        note_attempt(timeline, entry, attempt);
    if (result->audit)
        note_attempt(timeline, entry, result->audit);
}

static int compare_lanes(const void *first, const void *second)
{
    const Lane *a = *(Lane *const *)first, *b = *(Lane *const *)second;
    int by_host = strcmp(a->host, b->host);
    if (by_host || a->order == b->order)
        return by_host ? by_host : strcmp(a->resource, b->resource);
    return a->order < b->order ? -1 : 1;
}

static int compare_bars(const void *first, const void *second)
{
    const Bar *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

typedef struct {
    Scale time;
    guint lane_height;
    bool paused;
} Layout;

/* Counts time from the first start, and takes out long pauses such as that before --resume. */
static Layout lay_out(Timeline *timeline)
{
    g_array_sort(timeline->bars, compare_bars);
    double origin = g_array_index(timeline->bars, Bar, 0).start, end = 0;
    bool paused = false;
    for (guint i = 0; i < timeline->bars->len; i++) {
        Bar *bar = &g_array_index(timeline->bars, Bar, i);
        if (bar->start - origin > end + LONGEST_PAUSE_SECONDS) {
            origin = bar->start - end;
            paused = true;
        }
        bar->start -= origin;
        end = MAX(end, bar->start + bar->seconds);
    }
    return (Layout){ scale_around(0, end), timeline->lanes->len > 32 ? 12 : 22, paused };
}

/* A cell that needs attention stands out by its height too. */
static void add_box(GString *html, const Layout *layout, guint row, Verdict verdict, double from,
                    double to)
{
    guint inset = verdict_needs_attention(verdict) ? 1 : layout->lane_height / 3;
    html_add(html,
             "<rect class=\"%s\" fill=\"%s\" x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%u\"/>",
             verdict_name(verdict), verdict_style(verdict).colour, LEFT + from,
             row * layout->lane_height + inset, MAX(to - from, 1), layout->lane_height - 2 * inset);
}

static double across(const Layout *layout, double seconds)
{
    return scale_share(&layout->time, seconds) * SPAN;
}

static void add_linked_bars(GString *html, const Timeline *timeline, const Layout *layout,
                            const Results *results)
{
    for (guint i = 0; i < timeline->bars->len; i++) {
        const Bar *bar = &g_array_index(timeline->bars, Bar, i);
        html_add(html, "<a tabindex=\"-1\" href=\"#");
        html_add_cell_anchor(html, results, bar->entry);
        html_add(html, "\"><title>%s: %s, %.3g s</title>", verdict_name(bar->verdict),
                 bar->entry->id, bar->seconds);
        add_box(html, layout, bar->lane->row, bar->verdict, across(layout, bar->start),
                across(layout, bar->start + bar->seconds) - 1);
        html_add(html, "</a>");
    }
}

/* With many bars, each pixel shows the worst verdict that touches it. */
static void add_merged_bars(GString *html, const Timeline *timeline, const Layout *layout)
{
    enum { IDLE = VERDICT_COUNT };
    g_autofree guint8 *pixels = g_malloc((gsize)timeline->lanes->len * (SPAN + 1));
    memset(pixels, IDLE, (gsize)timeline->lanes->len * (SPAN + 1));
    for (guint i = 0; i < timeline->bars->len; i++) {
        const Bar *bar = &g_array_index(timeline->bars, Bar, i);
        guint8 *row = pixels + (gsize)bar->lane->row * (SPAN + 1);
        guint last = (guint)across(layout, bar->start + bar->seconds);
        for (guint x = (guint)across(layout, bar->start); x <= last; x++)
            if (row[x] == IDLE || verdict_is_worse(bar->verdict, row[x]))
                row[x] = bar->verdict;
    }
    for (guint lane = 0; lane < timeline->lanes->len; lane++) {
        const guint8 *row = pixels + (gsize)lane * (SPAN + 1);
        for (guint from = 0, to = 0; from <= SPAN; from = to) {
            while (to <= SPAN && row[to] == row[from])
                to++;
            if (row[from] != IDLE)
                add_box(html, layout, lane, row[from], from, to);
        }
    }
}

static void add_grid(GString *html, const Timeline *timeline, const Layout *layout)
{
    const Lane *first = timeline->lanes->pdata[0];
    const Lane *last = timeline->lanes->pdata[timeline->lanes->len - 1];
    guint bottom = timeline->lanes->len * layout->lane_height;
    for (guint i = 0; i < timeline->lanes->len; i++) {
        Lane *lane = timeline->lanes->pdata[i];
        lane->row = i;
        g_autofree char *label = g_str_equal(first->host, last->host)
                                     ? g_strdup(lane->resource)
                                     : g_strconcat(lane->host, " ", lane->resource, NULL);
        g_autofree char *head =
            g_utf8_substring(label, 0, MIN(g_utf8_strlen(label, -1), LONGEST_LABEL));
        html_add(html, "<text x=\"%u\" y=\"%u\" text-anchor=\"end\">%s</text>", LEFT - 8,
                 i * layout->lane_height + layout->lane_height / 2 + 4, head);
    }
    for (guint i = 0; i < layout->time.tick_count; i++) {
        double x = LEFT + across(layout, layout->time.ticks[i]);
        html_add(html,
                 "<path class=\"rule\" stroke=\"#d9dde4\" d=\"M%.1f 0V%u\"/>"
                 "<text x=\"%.1f\" y=\"%u\" text-anchor=\"middle\">%.6g s</text>",
                 x, bottom + 4, x, bottom + 17, layout->time.ticks[i]);
    }
}

void timeline_add(GString *html, Timeline *timeline, const Results *results)
{
    if (timeline->bars->len == 0)
        return;
    g_ptr_array_sort(timeline->lanes, compare_lanes);
    Layout layout = lay_out(timeline);
    guint height = timeline->lanes->len * layout.lane_height + 22;
    html_add(html,
             "<section class=\"card\"><h2>Timeline</h2><div class=\"timeline\"><svg role=\"img\" "
             "aria-label=\"When each core and device was in use\" viewBox=\"0 0 %u %u\" "
             "width=\"%u\" height=\"%u\" font-size=\"11\" fill=\"#475061\">",
             WIDTH, height, WIDTH, height);
    add_grid(html, timeline, &layout);
    if (timeline->bars->len <= MOST_LINKED_BARS)
        add_linked_bars(html, timeline, &layout, results);
    else
        add_merged_bars(html, timeline, &layout);
    html_add(html, "</svg></div><p class=\"aside\">Tall bars are red or flaky.%s%s</p></section>\n",
             layout.paused ? " Pauses of over a minute are left out." : "",
             timeline->overflowed ? " Not every core and device is drawn." : "");
}
