#include "base/text.h"
#include "reports/compare/timing_table.h"
#include "reports/history/overview.h"

enum { MOST_CELLS = 40, MOST_TESTS = 10 };

typedef struct {
    const char *heading;
    Verdict colour;
    bool (*holds)(const Json *cell);
    void (*append)(GString *text, const Json *cell);
} Section;

static bool is_red(const Json *cell)
{
    return verdict_is_red(verdict_from_name(json_get_text(cell, "verdict")));
}

static double flake_rate(const Json *cell)
{
    return json_get_number(cell, "recent_flaky_runs") /
           MAX(json_get_number(cell, "recent_runs"), 1);
}

static bool is_flaky(const Json *cell)
{
    return flake_rate(cell) > 0;
}

static bool is_fixed(const Json *cell)
{
    return !is_red(cell) && g_str_has_prefix(json_get_text(cell, "summary"), "fixed");
}

static bool row_has_moved(const Json *row)
{
    const char *status = json_get_text(row, "status");
    return g_str_equal(status, "slower") || g_str_equal(status, "faster");
}

static bool has_moved(const Json *cell)
{
    const Json *rows = json_object_get(cell, "timings");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (row_has_moved(json_array_get(rows, i)))
            return true;
    return false;
}

G_GNUC_PRINTF(3, 4) static void add_line(GString *text, const char *indent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = text_one_line(line);
    g_string_append_printf(text, "%s%s\n", indent, printable);
}

static void append_told(GString *text, const Json *cell)
{
    add_line(text, "  ", "%s  [%s]", json_get_text(cell, "id"), json_get_text(cell, "verdicts"));
    add_line(text, "      ", "%s", json_get_text(cell, "summary"));
    const Json *tests = json_object_get(cell, "tests");
    for (size_t i = 0; i < MIN(json_array_size(tests), MOST_TESTS); i++)
        add_line(text, "      ", "test %s: %s", json_get_text(json_array_get(tests, i), "name"),
                 json_get_text(json_array_get(tests, i), "summary"));
    if (json_array_size(tests) > MOST_TESTS)
        add_line(text, "      ", "and %zu more tests", json_array_size(tests) - MOST_TESTS);
}

static void append_rate(GString *text, const Json *cell)
{
    add_line(text, "  ", "%3.0f%%  %s  [%s]  flaky in %.0f of the last %.0f runs",
             100 * flake_rate(cell), json_get_text(cell, "id"), json_get_text(cell, "verdicts"),
             json_get_number(cell, "recent_flaky_runs"), json_get_number(cell, "recent_runs"));
}

static void append_moves(GString *text, const Json *cell)
{
    size_t index;
    Json *row;
    json_array_foreach (json_object_get(cell, "timings"), index, row) {
        g_autofree char *description = row_has_moved(row) ? timing_describe(row) : NULL;
        if (description)
            add_line(text, "  ", "%s: %s", json_get_text(cell, "id"), description);
    }
}

static const Section sections[] = {
    { "Failing", VERDICT_FAIL, is_red, append_told },
    { "Flaky", VERDICT_FLAKY, is_flaky, append_rate },
    { "Fixed in their last run", VERDICT_PASS, is_fixed, append_told },
    { "Timings that moved", VERDICT_SKIP, has_moved, append_moves },
};

/* The flakiest first, and of the failures the newest. */
static int compare_cells(const void *one, const void *other, void *section)
{
    const Json *a = *(Json *const *)one, *b = *(Json *const *)other;
    if (((const Section *)section)->holds == is_flaky)
        return (flake_rate(a) < flake_rate(b)) - (flake_rate(a) > flake_rate(b));
    return g_str_has_prefix(json_get_text(b, "summary"), "new") -
           g_str_has_prefix(json_get_text(a, "summary"), "new");
}

/* Returns whether it has any cell. */
static bool append_section(GString *text, const Style *style, const Section *section,
                           const GPtrArray *cells)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    for (guint i = 0; i < cells->len; i++)
        if (section->holds(cells->pdata[i]))
            g_ptr_array_add(held, cells->pdata[i]);
    if (held->len == 0)
        return false;
    g_ptr_array_sort_with_data(held, compare_cells, (void *)section);
    g_string_append_c(text, '\n');
    style_append(style, text, section->colour, section->heading, 0);
    g_string_append_printf(text, " (%u)\n", held->len);
    for (guint i = 0; i < MIN(held->len, MOST_CELLS); i++)
        section->append(text, held->pdata[i]);
    if (held->len > MOST_CELLS)
        g_string_append_printf(text, "  and %u more, which -k or --json shows\n",
                               held->len - MOST_CELLS);
    return true;
}

static bool is_of(const Json *cell, const Json *series)
{
    return json_equal(json_object_get(cell, "suite"), json_object_get(series, "suite")) &&
           json_equal(json_object_get(cell, "agent"), json_object_get(series, "agent"));
}

static void append_series(GString *text, const Style *style, const Json *series, const Json *all)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    guint retired = 0, runs = (guint)json_get_number(series, "runs");
    size_t index;
    Json *cell;
    json_array_foreach (all, index, cell) {
        if (is_of(cell, series) && json_is_true(json_object_get(cell, "retired")))
            retired++;
        else if (is_of(cell, series))
            g_ptr_array_add(cells, cell);
    }
    const char *agent = json_get_text(series, "agent");
    add_line(text, text->len ? "\n" : "", "%s%s%s: %u run%s from %.10s to %.10s, %u cell%s",
             json_get_text(series, "suite"), *agent ? " on agent " : "", agent, runs,
             text_plural(runs), json_get_text(series, "first_run"),
             json_get_text(series, "last_run"), cells->len, text_plural(cells->len));
    if (retired > 0)
        g_string_append_printf(text,
                               "Left out: %u cell%s that the last whole run did not execute.\n",
                               retired, text_plural(retired));
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        any |= append_section(text, style, &sections[i], cells);
    g_string_append(text, any ? "" : "No cell is failing or flaky.\n");
}

char *overview_text(const Json *overview, const Style *style)
{
    GString *text = g_string_new(NULL);
    size_t index;
    Json *series;
    json_array_foreach (json_object_get(overview, "series"), index, series)
        append_series(text, style, series, json_object_get(overview, "cells"));
    g_string_append(text, text->len > 0 ? "" : "The history has no run yet.\n");
    return g_string_free(text, FALSE);
}
