#include "runner/run/schedule.h"
#include "testing/unit.h"

/* An item is a letter: W waits for cores, D for a device, and any other is ready. */
static Readiness by_letter(const void *item, void *context G_GNUC_UNUSED)
{
    char letter = *(const char *)item;
    return letter == 'W' ? NEEDS_CORES : letter == 'D' ? NEEDS_DEVICE : READY;
}

static Schedule schedule_of(const char *letters, unsigned most_passes)
{
    Schedule schedule = { G_QUEUE_INIT, most_passes };
    for (; *letters; letters++)
        g_queue_push_tail(&schedule.waiting, (char *)letters);
    return schedule;
}

static void check_starts(Schedule *schedule, const char *expected)
{
    g_autoptr(GString) started = g_string_new(NULL);
    for (const char *item; (item = schedule_take(schedule, by_letter, NULL));)
        g_string_append_c(started, *item);
    ck_assert_str_eq(started->str, expected);
}

static const struct {
    const char *waiting;
    unsigned most_passes;
    const char *started;
} queues[] = {
    { "", 2, "" },         { "abc", 0, "abc" },  { "aWbcde", 2, "abc" }, { "Wab", 0, "" },
    { "WaWbWc", 2, "ab" }, { "Dabc", 0, "abc" }, { "DWabc", 1, "a" },
};

START_TEST(test_order)
{
    Schedule schedule = schedule_of(queues[_i].waiting, queues[_i].most_passes);
    check_starts(&schedule, queues[_i].started);
    g_queue_clear(&schedule.waiting);
}
END_TEST

START_TEST(test_each_wide_cell_may_be_passed_afresh)
{
    char letters[] = "WWabcde";
    Schedule schedule = schedule_of(letters, 2);
    check_starts(&schedule, "ab");
    letters[0] = 'w';
    check_starts(&schedule, "wcd");
    letters[1] = 'x';
    check_starts(&schedule, "xe");
}
END_TEST

enum { CORES = 8, CELLS = 400, MOST_PASSES = 5 };

static Readiness by_width(const void *width, void *idle_cores)
{
    return *(const int *)width <= *(int *)idle_cores ? READY : NEEDS_CORES;
}

/* Cells of random widths end in random order. None waits at the front for more than its passes. */
START_TEST(test_no_cell_starves)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    int widths[CELLS], idle = CORES, passes = 0, most_passes = 0;
    Schedule schedule = { G_QUEUE_INIT, MOST_PASSES };
    for (int i = 0; i < CELLS; i++) {
        widths[i] = g_rand_int_range(random, 0, 8) ? 1 : g_rand_int_range(random, 2, CORES + 1);
        g_queue_push_tail(&schedule.waiting, &widths[i]);
    }
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    while (schedule.waiting.length > 0) {
        const int *front = g_queue_peek_head(&schedule.waiting);
        int *started = schedule_take(&schedule, by_width, &idle);
        if (started) {
            idle -= *started;
            g_ptr_array_add(running, started);
            passes = started == front ? 0 : passes + 1;
            most_passes = MAX(most_passes, passes);
        } else {
            ck_assert_msg(running->len > 0, "nothing runs, and nothing starts");
            guint ended = (guint)g_rand_int_range(random, 0, (int)running->len);
            idle += *(int *)g_ptr_array_remove_index(running, ended);
        }
    }
    ck_assert_int_eq(most_passes, MOST_PASSES);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_order, queues);
    tcase_add_test(tests, test_each_wide_cell_may_be_passed_afresh);
    tcase_add_loop_test(tests, test_no_cell_starves, 0, 10);
}
