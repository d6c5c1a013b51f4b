/* The real dispatcher, with a real pool of cores and real leases on one declared device. Only the
 * cells are never started. */
#include "runner/run/dispatcher.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/suite_text.h"

#include <string.h>

enum { CORES = 8, MOST_PASSES = 8 * CORES };

typedef struct {
    Suite *suite;
    Stacks stacks;
    RunContext context;
    Topology *topology;
    CorePool *cores;
    Dispatcher *dispatcher;
    GError *failure;
    GPtrArray *runs;    /* CellRun, as the suite has them */
    GPtrArray *started; /* the same, as they were started */
} Machine;

static void on_start(CellRun *run, void *data)
{
    g_ptr_array_add(((Machine *)data)->started, run);
}

static void on_refusal(CellRun *run, const char *why, bool host_lost G_GNUC_UNUSED,
                       void *data G_GNUC_UNUSED)
{
    ck_abort_msg("%s was refused: %s", run->id, why);
}

static void on_wait(const CellRun *run, const char *who, void *data G_GNUC_UNUSED)
{
    ck_abort_msg("%s waits for a stranger: %s", run->id, who);
}

/* `cases` has a line for each. */
static void machine_open(Machine *machine, const char *cases)
{
    g_setenv("RANKGRID_LOCK_DIR", scratch_folder(), TRUE);
    g_autofree char *text = g_strconcat("axes: {gpu: [shared]}\ncases:\n", cases, NULL);
    Suite *suite = suite_from_text(text);
    *machine = (Machine){ suite,
                          { g_hash_table_new(NULL, NULL),
                            .devices = device_pool_declare(NULL, 1, (char *[]){ NULL }) },
                          { NULL, suite, &machine->stacks },
                          topology_load_described("package:2 core:4 pu:1", NULL),
                          .runs = g_ptr_array_new_with_free_func((GDestroyNotify)cell_run_free),
                          .started = g_ptr_array_new() };
    machine->cores = core_pool_new(machine->topology, &(CorePoolOptions){ CORES });
    machine->dispatcher = dispatcher_new(
        &machine->context, machine->cores,
        &(DispatchHandlers){ on_start, on_refusal, on_wait, machine, &machine->failure });
    const Axis *gpu = suite->axes->pdata[0];
    for (guint i = 0; i < suite->cases->len; i++) {
        const Case *test = suite->cases->pdata[i];
        g_autoptr(Cell) cell = cell_new(suite, test);
        cell->values[0] = test->over[0] ? gpu->values->pdata[0] : NULL;
        g_ptr_array_add(machine->runs, cell_run_keep(&(CellRun){ &machine->context, cell }));
        dispatcher_add(machine->dispatcher, machine->runs->pdata[i]);
    }
}

static void machine_close(Machine *machine)
{
    for (const GPtrArray *running = dispatcher_running(machine->dispatcher); running->len > 0;)
        dispatcher_release(machine->dispatcher, running->pdata[0]);
    dispatcher_free(machine->dispatcher);
    g_ptr_array_unref(machine->started);
    g_ptr_array_unref(machine->runs);
    core_pool_free(machine->cores);
    topology_free(machine->topology);
    g_ptr_array_unref(machine->stacks.devices);
    g_hash_table_unref(machine->stacks.by_value);
    suite_free(machine->suite);
}

static void add_case(GString *cases, int number, int cores, bool alone, bool needs_device)
{
    g_string_append_printf(cases, "  c%d: {command: x, cores: %d, alone: %s, over: [%s]}\n", number,
                           cores, alone ? "true" : "false", needs_device ? "gpu" : "");
}

/* A cell is a letter. K keeps one core, and D a core and the device, for as long as the test lets
 * them. W wants all the cores, and n is a narrow one that ends at once. */
static char *start_letters(Machine *machine, const char *letters)
{
    GString *started = g_string_new(NULL);
    for (guint index = 0; dispatcher_advance(machine->dispatcher) && machine->started->len > 0;) {
        for (guint i = 0; i < machine->started->len; i++) {
            g_ptr_array_find(machine->runs, machine->started->pdata[i], &index);
            g_string_append_c(started, letters[index]);
            if (g_ascii_islower(letters[index]))
                dispatcher_release(machine->dispatcher, machine->started->pdata[i]);
        }
        g_ptr_array_set_size(machine->started, 0);
    }
    return g_string_free(started, FALSE);
}

static void open_letters(Machine *machine, const char *letters)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    for (int i = 0; letters[i]; i++)
        add_case(cases, i, letters[i] == 'W' ? CORES : 1, false, letters[i] == 'D');
    machine_open(machine, cases->str);
}

#define SIXTEEN "nnnnnnnnnnnnnnnn"
#define PASSES SIXTEEN SIXTEEN SIXTEEN SIXTEEN

static const struct {
    const char *waiting, *started;
} queues[] = {
    { "nKn", "nKn" },
    { "Wnn", "W" },
    { "KW" PASSES "nn", "K" PASSES },
    { "KWnWnW" PASSES, "K" PASSES },
    /* Idle cores would not help those that wait for the device, so they hold nobody up. */
    { "DDD" PASSES "nn", "D" PASSES "nn" },
    { "DDDW" PASSES "nn", "D" PASSES },
};

START_TEST(test_order)
{
    Machine machine;
    open_letters(&machine, queues[_i].waiting);
    g_autofree char *started = start_letters(&machine, queues[_i].waiting);
    ck_assert_str_eq(started, queues[_i].started);
    machine_close(&machine);
}
END_TEST

START_TEST(test_each_wide_cell_may_be_passed_afresh)
{
    static const char letters[] = "KWKW" PASSES PASSES "nn";
    Machine machine;
    open_letters(&machine, letters);
    g_autofree char *before = start_letters(&machine, letters);
    ck_assert_uint_eq(strlen(before), 1 + MOST_PASSES);
    dispatcher_release(machine.dispatcher, machine.runs->pdata[0]);
    dispatcher_release(machine.dispatcher, machine.runs->pdata[2]);
    g_autofree char *first = start_letters(&machine, letters);
    ck_assert_str_eq(first, "W");

    /* Another that keeps a core gets in before the second wide one. */
    dispatcher_release(machine.dispatcher, machine.runs->pdata[1]);
    CoreShare *kept = core_pool_take(machine.cores, &(CoreRequest){ .cores = 1 });
    g_autofree char *after = start_letters(&machine, letters);
    ck_assert_str_eq(after, PASSES);
    core_pool_give_back(machine.cores, kept);
    machine_close(&machine);
}
END_TEST

enum { CELLS = 400 };

typedef struct {
    int tries_left[CELLS];
    GQueue waiting;          /* CellRun, as the dispatcher should have them */
    int passes, most_passes; /* of the one at the front, unless it needs the device */
} Progression;

static void check_resources(const Machine *machine)
{
    const GPtrArray *running = dispatcher_running(machine->dispatcher);
    g_autoptr(CpuSet) taken = hwloc_bitmap_alloc();
    unsigned on_device = 0;
    ck_assert_msg(running->len > 0, "nothing runs, and nothing starts");
    for (guint i = 0; i < running->len; i++) {
        const CellRun *run = running->pdata[i];
        const Case *test = run->cell->test;
        const CoreShare *cores = run->resources.cores;
        if (hwloc_bitmap_intersects(taken, cores->cpus) ||
            cores->cores != (unsigned)(test->alone ? CORES : MIN(test->cores, CORES)))
            ck_abort_msg("%s has the cores %s", run->id, cores->list);
        hwloc_bitmap_or(taken, taken, cores->cpus);
        if ((run->resources.lease_fd >= 0) != test->over[0] || (on_device += test->over[0]) > 1)
            ck_abort_msg("%s is wrong about the device", run->id);
    }
}

static void note_starts(Machine *machine, Progression *progression)
{
    for (guint i = 0; i < machine->started->len; i++) {
        const CellRun *run = machine->started->pdata[i];
        const CellRun *front = g_queue_peek_head(&progression->waiting);
        /* One that needs the device left the queue earlier, when it asked for that. */
        progression->passes = run == front ? 0
                                           : progression->passes + (!front->cell->test->over[0] &&
                                                                    !run->cell->test->over[0]);
        progression->most_passes = MAX(progression->most_passes, progression->passes);
        if (!g_queue_remove(&progression->waiting, run))
            ck_abort_msg("%s was started without having waited", run->id);
    }
    g_ptr_array_set_size(machine->started, 0);
}

/* Cells of random widths end in random order. Returns how often one was passed at most. */
static int run_random_cells(guint32 seed, bool with_device)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) cases = g_string_new(NULL);
    Progression progression = { 0 };
    for (int i = 0; i < CELLS; i++) {
        int cores = g_rand_int_range(random, 0, 12) ? 1 : g_rand_int_range(random, 2, CORES + 3);
        bool alone = g_rand_int_range(random, 0, 40) == 0;
        add_case(cases, i, cores, alone, with_device && g_rand_int_range(random, 0, 4) > 0);
        progression.tries_left[i] = g_rand_int_range(random, 1, 3);
    }
    Machine machine;
    machine_open(&machine, cases->str);
    for (guint i = 0; i < CELLS; i++)
        g_queue_push_tail(&progression.waiting, machine.runs->pdata[i]);
    for (guint index = 0; dispatcher_advance(machine.dispatcher);) {
        note_starts(&machine, &progression);
        check_resources(&machine);
        const GPtrArray *running = dispatcher_running(machine.dispatcher);
        CellRun *ended = running->pdata[g_rand_int_range(random, 0, (int)running->len)];
        dispatcher_release(machine.dispatcher, ended);
        g_ptr_array_find(machine.runs, ended, &index);
        if (--progression.tries_left[index] > 0) {
            dispatcher_add(machine.dispatcher, ended);
            g_queue_push_tail(&progression.waiting, ended);
        }
    }
    for (int i = 0; i < CELLS; i++)
        ck_assert_int_eq(progression.tries_left[i], 0);
    machine_close(&machine);
    return progression.most_passes;
}

START_TEST(test_each_try_runs_once_on_its_own_cores_and_none_starves)
{
    ck_assert_int_eq(run_random_cells((guint32)_i, false), MOST_PASSES);
    ck_assert_int_le(run_random_cells((guint32)_i, true), MOST_PASSES);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    ADD_TABLE_TEST(tests, test_order, queues);
    tcase_add_test(tests, test_each_wide_cell_may_be_passed_afresh);
    tcase_add_loop_test(tests, test_each_try_runs_once_on_its_own_cores_and_none_starves, 0, 10);
}
