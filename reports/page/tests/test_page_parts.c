#include "reports/html.h"
#include "reports/page/cell.h"
#include "reports/page/heat_map.h"
#include "reports/page/scale.h"
#include "reports/page/spool.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static const struct {
    const char *text, *html;
} escapes[] = {
    { "a<b>&\"'", "a&lt;b&gt;&amp;&quot;&#39;" },
    { "%s -->", "%s --&gt;" },
    { "é\xff\x1b", "é\\xff\\x1b" },
    { "&#x3c;&apos;", "&amp;#x3c;&amp;apos;" },
    { "\x7f\xc2\x80\xc2\x85\r\n\t", "\\x7f\\xc2\\x80\\xc2\\x85\n\t" },
};

START_TEST(test_text_is_escaped)
{
    g_autoptr(GString) html = g_string_new(NULL);
    html_add(html, "<p>%s</p>%u %zu %.1f%% %.3g", escapes[_i].text, 7U, (size_t)8, 0.25 + 2, 1e6);
    g_autofree char *wanted = g_strconcat("<p>", escapes[_i].html, "</p>7 8 2.2% 1e+06", NULL);
    ck_assert_str_eq(html->str, wanted);
}
END_TEST

static const struct {
    double least, most;
    const char *ticks;
} scales[] = {
    { 3, 47, "0 10 20 30 40 50" },
    { 0.4, 9000, "0.1 1 10 100 1000 10000" },
    { -4351, -4350, "-5000 -4000 -3000 -2000 -1000 0" },
    { -3, 3, "-4 -2 0 2 4" },
    { 0, 0, "0 0.2 0.4 0.6 0.8 1" },
    { -1e308, 1e308, "-1e+100 -5e+99 0 5e+99 1e+100" },
};

START_TEST(test_a_scale_has_round_ticks)
{
    Scale scale = scale_around(scales[_i].least, scales[_i].most);
    g_autoptr(GString) ticks = g_string_new(NULL);
    for (guint i = 0; i < scale.tick_count; i++)
        g_string_append_printf(ticks, "%s%g", i ? " " : "", scale.ticks[i]);
    ck_assert_str_eq(ticks->str, scales[_i].ticks);
    ck_assert(scale_share(&scale, scale.low) == 0 && scale_share(&scale, scale.high) == 1);
}
END_TEST

static const struct {
    const char *text;
    guint count, last;
} cpu_lists[] = {
    { "5", 1, 5 },
    { "0-3,8", 5, 8 },
    { "1,x,2", 1, 1 },
    { "2,0-99999999999", 1, 2 },
};

START_TEST(test_cpu_lists)
{
    g_autoptr(GArray) cpus = cpu_list_parse(cpu_lists[_i].text);
    ck_assert_uint_eq(cpus->len, cpu_lists[_i].count);
    ck_assert_uint_eq(g_array_index(cpus, guint, cpus->len - 1), cpu_lists[_i].last);
}
END_TEST

/* The full product of the cases and the axes a, b and c. The cells with c=0 fail. */
static const struct {
    guint cases, a, b, c;
    const char *rows, *columns;
} matrices[] = {
    { 1, 1, 1, 1, "case", "" },    { 1, 2, 1, 2, "a", "c" },  { 1, 2, 2, 2, "a", "c b" },
    { 9, 2, 2, 2, "case", "c a" }, { 1, 2, 1, 50, "c", "a" }, { 1, 1, 1, 500, "case", "" },
    { 500, 1, 1, 2, "", "c" },
};

static char *names_of(const MapSide *side)
{
    return g_strjoin(" ", side->depth > 0 ? side->dimensions[0]->name : NULL,
                     side->depth > 1 ? side->dimensions[1]->name : NULL, NULL);
}

static Json *numeral(guint number)
{
    return json_sprintf("%u", number);
}

START_TEST(test_the_first_map_fits_and_shows_what_matters)
{
    g_autoptr(Pivot) pivot = pivot_new();
    guint a = matrices[_i].a, b = matrices[_i].b, c = matrices[_i].c;
    for (guint n = 0; n < matrices[_i].cases * a * b * c; n++) {
        g_autoptr(Json) json =
            json_pack("{so ss s{so so so}}", "case", numeral(n / (a * b * c)), "verdict",
                      n % c ? "pass" : "fail", "axes", "a", numeral(n / (b * c) % a), "b",
                      numeral(n / c % b), "c", numeral(n % c));
        g_autoptr(CellResult) result = cell_result_from_json(json);
        pivot_add(pivot, result);
    }
    MapSide rows, columns;
    pivot_choose(pivot, &rows, &columns);
    g_autofree char *row_names = names_of(&rows), *column_names = names_of(&columns);
    ck_assert_str_eq(row_names, matrices[_i].rows);
    ck_assert_str_eq(column_names, matrices[_i].columns);
}
END_TEST

/* Each config has its own value of `tool`, and all those of `crossed`. */
static const struct {
    guint cases, configs, crossed;
    const char *rows, *columns;
} config_matrices[] = {
    { 3, 8, 1, "config", "case" },
    { 3, 8, 2, "config", "case crossed" },
    { 60, 8, 1, "case", "config" },
    { 20, 40, 1, "config", "case" },
};

START_TEST(test_a_config_stands_for_its_values)
{
    g_autoptr(Pivot) pivot = pivot_new();
    guint configs = config_matrices[_i].configs, crossed = config_matrices[_i].crossed;
    for (guint n = 0; n < config_matrices[_i].cases * configs * crossed; n++) {
        guint config = n / crossed % configs;
        g_autoptr(Json) json =
            json_pack("{so ss s{so so so}}", "case", numeral(n / (configs * crossed)), "verdict",
                      config % 2 ? "pass" : "fail", "axes", "tool", numeral(config % 2), "crossed",
                      numeral(n % crossed), "config", numeral(config));
        g_autoptr(CellResult) result = cell_result_from_json(json);
        pivot_add(pivot, result);
    }
    MapSide rows, columns;
    pivot_choose(pivot, &rows, &columns);
    g_autofree char *row_names = names_of(&rows), *column_names = names_of(&columns);
    ck_assert_str_eq(row_names, config_matrices[_i].rows);
    ck_assert_str_eq(column_names, config_matrices[_i].columns);
}
END_TEST

START_TEST(test_a_spool_gives_back_what_it_took)
{
    Spool spool = spool_new();
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < 500000; i++) {
        g_string_append_printf(spool.text, "%u,", i);
        g_string_append_printf(all, "%u,", i);
        spool_settle(&spool);
    }
    ck_assert_uint_lt(spool.text->len, all->len / 2);
    g_autofree char *copy = NULL;
    size_t length;
    FILE *file = open_memstream(&copy, &length);
    spool_copy(&spool, file);
    fclose(file);
    spool_clear(&spool);
    ck_assert(g_str_equal(copy, all->str));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_text_is_escaped, escapes);
    ADD_TABLE_TEST(tests, test_a_scale_has_round_ticks, scales);
    ADD_TABLE_TEST(tests, test_cpu_lists, cpu_lists);
    ADD_TABLE_TEST(tests, test_the_first_map_fits_and_shows_what_matters, matrices);
    ADD_TABLE_TEST(tests, test_a_config_stands_for_its_values, config_matrices);
    tcase_add_test(tests, test_a_spool_gives_back_what_it_took);
}
