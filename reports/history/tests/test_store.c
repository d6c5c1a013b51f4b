#include "reports/history/series.h"
#include "reports/history/store.h"
#include "results/past.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/unit.h"

#include <glib/gstdio.h>
#include <utime.h>

#define ONE "aaaaaaaaaaaa"
#define OTHER "bbbbbbbbbbbb"

static void add(const char *series, int at, const char *suffix, const char *lines)
{
    g_autofree char *name = store_name(series, at, "", suffix);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "{\"format\": 1, \"at\": %d, \"first_at\": %d, \"commit\": \"%d\"}\n%s",
                    at, at, at, lines);
    ck_assert(store_write(scratch_folder(), name, text, NULL));
}

static bool has(const char *series, int at, const char *suffix)
{
    g_autofree char *name = store_name(series, at, "", suffix);
    return store_has(scratch_folder(), name);
}

START_TEST(test_a_busy_agent_leaves_the_others_their_runs)
{
    add(OTHER, 1, STORE_RUN, "");
    for (int at = 8; at <= 11; at++)
        add(ONE, at, STORE_RUN, "");
    add(ONE, 8, STORE_REFERENCE, "");
    store_prune(scratch_folder(), &(StoreBounds){ 2, G_MAXUINT64 });
    ck_assert(has(ONE, 11, STORE_RUN) && has(ONE, 10, STORE_RUN) && !has(ONE, 9, STORE_RUN));
    ck_assert(has(OTHER, 1, STORE_RUN) && has(ONE, 8, STORE_REFERENCE));
}
END_TEST

START_TEST(test_a_full_folder_loses_its_oldest)
{
    add(OTHER, 1, STORE_RUN, "");
    add(OTHER, 1, STORE_REFERENCE, "");
    add(ONE, 2, STORE_RUN, "");
    store_prune(scratch_folder(), &(StoreBounds){ 2, 1 });
    ck_assert(has(ONE, 2, STORE_RUN));
    ck_assert(!has(OTHER, 1, STORE_RUN) && !has(OTHER, 1, STORE_REFERENCE));
}
END_TEST

START_TEST(test_only_abandoned_drafts_are_removed)
{
    const char *const paths[] = { scratch_write("v1/" ONE "-1.part", ""),
                                  scratch_write("v1/notes.part", ""),
                                  scratch_write("v1/" ONE "-2.part", "") };
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(g_utime(paths[i], &(struct utimbuf){ 1, 1 }), 0);
    store_prune(scratch_folder(), &store_bounds);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        ck_assert_int_eq(g_file_test(paths[i], G_FILE_TEST_EXISTS), i > 0);
}
END_TEST

START_TEST(test_a_long_series_keeps_what_matters)
{
    for (int at = 1; at <= 200; at++) {
        g_autofree char *lines =
            g_strdup_printf("red\t%c\nsteady\t%c\t0\t\t\t1\t\ta later column\n\nbare\n",
                            at > 60 ? 'F' : 'p', at == 20 ? 'f' : 'p');
        add(ONE, at, STORE_RUN, lines);
    }
    g_autoptr(Series) series = series_new(ONE);
    ck_assert(series_read(series, scratch_folder(), G_MAXUINT, NULL));
    g_autoptr(Past) red = classify_past(&series_cell(series, "red")->past_results, NULL);
    g_autofree char *sentence = past_describe(red);
    ck_assert_str_eq(sentence, "failing since commit 61 (140 runs); last passed at commit 60");

    const CellSeries *steady = series_cell(series, "steady");
    guint flaky = 0;
    g_autoptr(Past) past = classify_past(&steady->past_results, &flaky);
    ck_assert(steady->runs == 200 && flaky == 1 && past->recent_runs == RECENT_RUNS);
    ck_assert_uint_lt(steady->past_results.len, RECENT_RUNS + 8);
    ck_assert_uint_eq(series_cell(series, "bare")->runs, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_test(tests, test_a_busy_agent_leaves_the_others_their_runs);
    tcase_add_test(tests, test_a_full_folder_loses_its_oldest);
    tcase_add_test(tests, test_only_abandoned_drafts_are_removed);
    tcase_add_test(tests, test_a_long_series_keeps_what_matters);
}
