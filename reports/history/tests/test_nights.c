#include "reports/history/nights.h"
#include "tests/support/unit.h"

#include <math.h>

#define FIVE "100 101 99 100 102"
#define TEN(value) value value value value value value value value value value

/* The recent values are the newest first. */
static const struct {
    const char *reference, *recent;
    size_t family;
    bool is_wall_time, is_open;
    Trend trend;
    size_t runs;
} decisions[] = {
    { FIVE, "104 100", 2, false, false, TREND_UNCHANGED, 1 },
    { FIVE, "120 100", 2, false, false, TREND_TOO_FEW, 1 },
    { FIVE, "120 121 119 100", 2, false, false, TREND_SLOWER, 3 },
    { FIVE, "120 121 119 100", 100, false, false, TREND_TOO_FEW, 3 },
    { FIVE, "120 300 180 100", 2, false, false, TREND_TOO_FEW, 3 },
    { "100", TEN("120 ") "100", 100, false, false, TREND_SLOWER, 10 },
    { "100", "120 124 116 122 118 120 123 117 121 119 100", 100, false, false, TREND_UNCHANGED,
      10 },
    { FIVE " 400", "120 121 119 120 121 120 122 120 100", 2, false, false, TREND_SLOWER, 8 },
    { FIVE, "120 121 119 100 120 100 100 100", 2, false, false, TREND_TOO_FEW, 3 },
    { "100 110 90 105 95", "120 121 119", 2, false, false, TREND_UNCHANGED, 1 },
    { "-100 -101 -99 -100 -102", "-80 -81 -79", 2, false, false, TREND_SLOWER, 3 },

    /* Nights that stood out join the reference, unless they were a slowdown. */
    { FIVE, "100 120 121 100", 2, false, false, TREND_UNCHANGED, 3 },
    { FIVE, "100 120 121 120", 2, false, true, TREND_UNCHANGED, 1 },
    { FIVE, "106 120 121 120", 2, false, true, TREND_SLOWER, 4 },
    { FIVE, TEN("80 ") "100", 2, false, false, TREND_FASTER, 10 },

    { FIVE, "140 141 139", 2, true, false, TREND_UNCHANGED, 1 },
    { FIVE, "160 161 159", 2, true, false, TREND_SLOWER, 3 },
    { "0.01 0.01 0.01 0.01 0.01", "0.04 0.04 0.04", 2, true, false, TREND_UNCHANGED, 1 },
};

static Reals reals_from(const char *line)
{
    Reals values = { 0 };
    for (char *end; *line; line = end)
        *LIST_ADD(values) = g_ascii_strtod(line, &end);
    return values;
}

START_TEST(test_a_timing)
{
    Nights nights = { reals_from(decisions[_i].reference), reals_from(decisions[_i].recent),
                      decisions[_i].is_wall_time, decisions[_i].is_open };
    NightsTrend told = nights_decide(&nights, decisions[_i].family, &sensitivity_default);
    ck_assert_int_eq(told.trend, decisions[_i].trend);
    ck_assert_uint_eq(told.runs, decisions[_i].runs);
    g_free(nights.reference.items);
    g_free(nights.recent.items);
}
END_TEST

/* Wall times with a long tail, of which one in ten is also doubled. */
START_TEST(test_noise_is_no_slowdown)
{
    enum { TIMINGS = 200, NIGHTS = 100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint timing = 0; timing < TIMINGS; timing++) {
        double values[NIGHTS];
        for (guint i = 0; i < NIGHTS; i++)
            values[i] =
                (1 - 0.3 * log(1 - g_rand_double(random))) * (g_rand_double(random) < 0.1 ? 2 : 1);
        Nights nights = { .is_wall_time = true };
        *LIST_ADD(nights.reference) = values[NIGHTS - 1];
        for (guint now = NIGHTS - 1; now-- > 0;) {
            nights.recent = (Reals){ values + now, MIN(NIGHTS - now, RECENT_RUNS) };
            NightsTrend told = nights_decide(&nights, TIMINGS, &sensitivity_default);
            ck_assert_int_ne(told.trend, TREND_SLOWER);
            if (told.trend == TREND_FASTER)
                nights.reference.len = 0;
            if (told.trend != TREND_TOO_FEW && nights.reference.len < REFERENCE_RUNS)
                for (size_t i = 0; i < told.runs; i++)
                    *LIST_ADD(nights.reference) = values[now + i];
        }
        g_free(nights.reference.items);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_a_timing, decisions);
    tcase_add_test(tests, test_noise_is_no_slowdown);
}
