#include "reports/page/chart.h"

#include "base/text.h"
#include "reports/html.h"
#include "reports/page/scale.h"

#include <math.h>
#include <string.h>

/* "4K" for 4096, and otherwise the number. */
static char *scale_size_text(double size)
{
    const char *unit = "";
    for (const char *next = "KMGT"; *next && size >= 1024 && fmod(size, 1024) == 0; next++) {
        size /= 1024;
        unit = next;
    }
    return g_strdup_printf("%.7g%.1s", size, unit);
}

/* One chart */

enum {
    WIDTH = 440,
    LEFT = 52,
    RIGHT = WIDTH - 24,
    TOP = 24,
    BOTTOM = 190,
    LEGEND = BOTTOM + 54,
    LEGEND_LINE = 17,
    LETTER_WIDTH = 7,
    GEOMETRIC_RATIO = 8,
    MOST_SERIES = 8,
};

typedef struct {
    char *label;
    GArray *points;
} Series;

typedef struct {
    char *title, *subtitle, *unit;
    const char *x_title;
    const GPtrArray *x_names;
    Series series[MOST_SERIES];
    guint series_count;
} Chart;

/* Each differs from the others in its marker and its dashes as well as its colour. */
static const struct {
    const char *colour, *dashes, *marker;
} series_styles[MOST_SERIES] = {
    { "#1f6fc5", "none", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0" },
    { "#c9560a", "7 3", "m-3 -3h6v6h-6z" },
    { "#12866b", "2 3", "m0 -4.5l4 7.5h-8z" },
    { "#a8409a", "9 3 2 3", "m0 -4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z" },
    { "#8a6d00", "none", "m0 4.5l4-7.5h-8z" },
    { "#5b55c9", "7 3", "m-4 0l7.5-4v8z" },
    { "#c2334d", "2 3", "m4 0l-7.5-4v8z" },
    { "#5f6b7a", "9 3 2 3", "m-1.5 -4.5h3v9h-3z" },
};

typedef struct {
    const Chart *chart;
    GArray *xs; /* double: those that occur, ascending */
    Scale x, y;
    bool doubtful;
} Plot;

static int compare_numbers(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static void drop_repeats(GArray *numbers)
{
    guint kept = 0;
    for (guint i = 0; i < numbers->len; i++)
        if (kept == 0 ||
            g_array_index(numbers, double, i) > g_array_index(numbers, double, kept - 1))
            g_array_index(numbers, double, kept++) = g_array_index(numbers, double, i);
    g_array_set_size(numbers, kept);
}

/* On a logarithmic scale a size of zero stands a step before the smallest other. */
static Scale scale_along(const Plot *plot)
{
    const double *xs = &g_array_index(plot->xs, double, 0);
    double first = xs[0], last = xs[plot->xs->len - 1];
    double positive = first == 0 && plot->xs->len > 1 ? xs[1] : first;
    if (plot->chart->x_names || positive <= 0 || last / positive < GEOMETRIC_RATIO)
        return (Scale){ false, first, last };
    return (Scale){ true, first == 0 ? positive / 4 : first, last };
}

static Plot plot_new(Chart *chart)
{
    Plot plot = { chart, g_array_new(FALSE, FALSE, sizeof(double)) };
    double least = INFINITY, most = -INFINITY;
    for (guint i = 0; i < chart->series_count; i++) {
        GArray *points = chart->series[i].points;
        /* A point begins with its x. */
        g_array_sort(points, compare_numbers);
        for (guint j = 0; j < points->len; j++) {
            const Point *point = &g_array_index(points, Point, j);
            g_array_append_val(plot.xs, point->x);
            least = MIN(least, point->y);
            most = MAX(most, point->y);
            plot.doubtful |= point->doubtful;
        }
    }
    g_array_sort(plot.xs, compare_numbers);
    drop_repeats(plot.xs);
    plot.x = scale_along(&plot);
    plot.y = scale_around(least, most);
    return plot;
}

static double across(const Plot *plot, double x)
{
    return LEFT + 8 + scale_share(&plot->x, x) * (RIGHT - LEFT - 16);
}

static double down(const Plot *plot, double y)
{
    return BOTTOM - scale_share(&plot->y, y) * (BOTTOM - TOP);
}

static char *name_of(const Chart *chart, double x)
{
    return chart->x_names ? g_strdup(chart->x_names->pdata[(guint)x]) : scale_size_text(x);
}

static void add_axes(GString *html, const Plot *plot)
{
    for (guint i = 0; i < plot->y.tick_count; i++) {
        double y = down(plot, plot->y.ticks[i]);
        html_add(html,
                 "<path class=\"rule\" stroke=\"#d9dde4\" d=\"M%u %.1fH%u\"/>"
                 "<text x=\"%u\" y=\"%.1f\" text-anchor=\"end\">%.6g</text>",
                 LEFT, y, RIGHT, LEFT - 5, y + 4, plot->y.ticks[i]);
    }
    double free_from = 0;
    for (guint i = 0; i < plot->xs->len; i++) {
        double x = across(plot, g_array_index(plot->xs, double, i));
        g_autofree char *name = name_of(plot->chart, g_array_index(plot->xs, double, i));
        double half = (double)(strlen(name) + 1) * LETTER_WIDTH / 2;
        x = MIN(x, WIDTH - half);
        if (x - half < free_from)
            continue;
        html_add(html, "<text x=\"%.1f\" y=\"%u\" text-anchor=\"middle\">%s</text>", x, BOTTOM + 16,
                 name);
        free_from = x + half;
    }
    html_add(html,
             "<text x=\"%u\" y=\"%u\" text-anchor=\"middle\">%s</text><text x=\"%u\" "
             "y=\"12\">%s%s</text>",
             (LEFT + RIGHT) / 2, BOTTOM + 33, plot->chart->x_title, LEFT, plot->chart->unit,
             plot->y.logarithmic ? " (log scale)" : "");
}

static void add_markers(GString *html, const Plot *plot, guint number, bool doubtful)
{
    const GArray *points = plot->chart->series[number].points;
    g_string_append(html, doubtful ? "<path class=\"hollow\" fill=\"#fff\" d=\""
                                   : "<path fill=\"currentColor\" d=\"");
    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        if (point->doubtful == doubtful)
            html_add(html, "M%.1f %.1f%s", across(plot, point->x), down(plot, point->y),
                     series_styles[number].marker);
    }
    html_add(html, "\"/>");
}

static void add_series(GString *html, const Plot *plot, guint number)
{
    const Series *series = &plot->chart->series[number];
    guint legend = LEGEND + number * LEGEND_LINE;
    html_add(html,
             "<g class=\"pen%u\" color=\"%s\" stroke=\"currentColor\"><path fill=\"none\" "
             "stroke-width=\"1.8\" stroke-dasharray=\"%s\" d=\"M%u %uh32",
             number, series_styles[number].colour, series_styles[number].dashes, LEFT, legend - 4);
    for (guint i = 0; i < series->points->len; i++) {
        const Point *point = &g_array_index(series->points, Point, i);
        html_add(html, "%s%.1f %.1f", i ? "L" : "M", across(plot, point->x), down(plot, point->y));
    }
    html_add(html, "\"/><path fill=\"currentColor\" d=\"M%u %u%s\"/>", LEFT + 16, legend - 4,
             series_styles[number].marker);
    add_markers(html, plot, number, false);
    if (plot->doubtful)
        add_markers(html, plot, number, true);
    html_add(html, "</g><text x=\"%u\" y=\"%u\">%s</text>", LEFT + 40, legend, series->label);
}

static void add_numbers(GString *html, const Plot *plot)
{
    const Chart *chart = plot->chart;
    guint next[MOST_SERIES] = { 0 };
    html_add(html, "<details><summary>Numbers</summary>");
    html_open_table(html, "numbers");
    html_add(html, "<tr><th>%s", chart->x_title);
    for (guint i = 0; i < chart->series_count; i++)
        html_add(html, "<th>%s", chart->series[i].label);
    for (guint row = 0; row < plot->xs->len; row++) {
        double x = g_array_index(plot->xs, double, row);
        g_autofree char *name = name_of(chart, x);
        html_add(html, "<tr><th>%s", name);
        for (guint i = 0; i < chart->series_count; i++) {
            const GArray *points = chart->series[i].points;
            html_add(html, "<td>");
            for (; next[i] < points->len && g_array_index(points, Point, next[i]).x <= x; next[i]++)
                html_add(html, "%.4g%s ", g_array_index(points, Point, next[i]).y,
                         g_array_index(points, Point, next[i]).doubtful ? "*" : "");
        }
    }
    html_add(html, "</table></details>");
}

/* Sorts each series. */
static void chart_add(GString *html, Chart *chart)
{
    Plot plot = plot_new(chart);
    guint height = LEGEND + chart->series_count * LEGEND_LINE - 8;
    html_add(html,
             "<figure><figcaption><b>%s</b> <small>%s</small></figcaption><svg role=\"img\" "
             "aria-label=\"%s against %s\" viewBox=\"0 0 %u %u\" width=\"%u\" height=\"%u\" "
             "font-size=\"11\" fill=\"#475061\">",
             chart->title, chart->subtitle, chart->title, chart->x_title, WIDTH, height, WIDTH,
             height);
    add_axes(html, &plot);
    for (guint i = 0; i < chart->series_count; i++)
        add_series(html, &plot, i);
    html_add(html, "</svg>");
    if (plot.doubtful)
        html_add(html, "<p class=\"aside\">Hollow or starred: oversubscribed or instrumented.</p>");
    add_numbers(html, &plot);
    html_add(html, "</figure>\n");
    g_array_unref(plot.xs);
}

/* A set of charts */

enum { MOST_CHARTS = 120, MOST_FOR_A_CASE = 24, MOST_POINTS = 100, CHARTS_IN_VIEW = 3 };

struct ChartSet {
    const char *x_title;
    const GPtrArray *x_names;
    GPtrArray *charts;
    GHashTable *latest;   /* what a chart shows, to the latest such chart */
    GHashTable *series;   /* that and a label, to the Line */
    GHashTable *per_case; /* to its number of charts */
    bool overflowed;
};

static void chart_free(void *data)
{
    Chart *chart = data;
    for (guint i = 0; i < chart->series_count; i++) {
        g_free(chart->series[i].label);
        g_array_unref(chart->series[i].points);
    }
    g_free(chart->title);
    g_free(chart->subtitle);
    g_free(chart->unit);
    g_free(chart);
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

ChartSet *chart_set_new(const char *x_title, const GPtrArray *x_names)
{
    ChartSet *set = g_new(ChartSet, 1);
    *set = (ChartSet){ x_title,     x_names,     g_ptr_array_new_with_free_func(chart_free),
                       table_new(), table_new(), table_new() };
    return set;
}

void chart_set_free(ChartSet *set)
{
    g_hash_table_unref(set->per_case);
    g_hash_table_unref(set->series);
    g_hash_table_unref(set->latest);
    g_ptr_array_unref(set->charts);
    g_free(set);
}

static Chart *chart_with_room(ChartSet *set, const ChartPlace *place, const char *key)
{
    Chart *chart = g_hash_table_lookup(set->latest, key);
    if (chart && chart->series_count < MOST_SERIES)
        return chart;
    guint used = GPOINTER_TO_UINT(g_hash_table_lookup(set->per_case, place->case_name));
    if (used == MOST_FOR_A_CASE || set->charts->len == MOST_CHARTS)
        return NULL;
    g_hash_table_insert(set->per_case, g_strdup(place->case_name), GUINT_TO_POINTER(used + 1));
    chart = g_new(Chart, 1);
    *chart =
        (Chart){ g_strconcat(place->case_name, *place->case_name ? ": " : "", place->quantity,
                             NULL),
                 g_strdup(place->conditions), g_strdup(place->unit), set->x_title, set->x_names };
    g_ptr_array_add(set->charts, chart);
    g_hash_table_insert(set->latest, g_strdup(key), chart);
    return chart;
}

static Series *series_for(ChartSet *set, const ChartPlace *place)
{
    g_autofree char *chart_key =
        g_strjoin("\n", place->case_name, place->quantity, place->unit, place->conditions, NULL);
    g_autofree char *key = g_strjoin("\n", chart_key, place->series, NULL);
    Series *series = g_hash_table_lookup(set->series, key);
    Chart *chart = series ? NULL : chart_with_room(set, place, chart_key);
    if (chart) {
        series = &chart->series[chart->series_count++];
        *series = (Series){ g_strdup(place->series), g_array_new(FALSE, FALSE, sizeof(Point)) };
        g_hash_table_insert(set->series, g_steal_pointer(&key), series);
    }
    return series;
}

void chart_set_plot(ChartSet *set, const ChartPlace *place, Point point)
{
    Series *series = series_for(set, place);
    if (series && series->points->len < MOST_POINTS)
        g_array_append_val(series->points, point);
    else
        set->overflowed = true;
}

static bool has_line(const Chart *chart)
{
    for (guint i = 0; i < chart->series_count; i++)
        if (chart->series[i].points->len > 1)
            return true;
    return false;
}

static double weigh(const Chart *chart)
{
    double most = 0;
    for (guint i = 0; i < chart->series_count; i++)
        for (guint j = 0; j < chart->series[i].points->len; j++)
            most = fmax(most, g_array_index(chart->series[i].points, Point, j).weight);
    return most;
}

static int heavier_first(const void *one, const void *other)
{
    return compare_numbers(&(double){ weigh(*(Chart *const *)other) },
                           &(double){ weigh(*(Chart *const *)one) });
}

void chart_set_add(GString *html, const ChartSet *set, const char *heading)
{
    g_autoptr(GPtrArray) charts = g_ptr_array_new();
    for (guint i = 0; i < set->charts->len; i++)
        if (has_line(set->charts->pdata[i]))
            g_ptr_array_add(charts, set->charts->pdata[i]);
    if (charts->len == 0)
        return;
    g_ptr_array_sort(charts, heavier_first);
    html_add(html, "<section class=\"card\"><h2>%s</h2><div class=\"gallery\">", heading);
    for (guint i = 0; i < charts->len; i++) {
        if (i == CHARTS_IN_VIEW)
            html_add(html,
                     "</div><details><summary>%u more plot%s</summary><div class=\"gallery\">",
                     charts->len - i, text_plural(charts->len - i));
        chart_add(html, charts->pdata[i]);
    }
    g_string_append(html, charts->len > CHARTS_IN_VIEW ? "</div></details>" : "</div>");
    if (set->overflowed)
        html_add(html,
                 "<p class=\"aside\">Not everything is drawn. results.json has every number.</p>");
    html_add(html, "</section>\n");
}
