#include "collectives/series.h"

#include "common/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TAG_LEFT_BARRIER = 2, LARGEST_BUFFER = 1 << 30 };
static const double seconds_late_for_barrier = 0.005;

typedef struct {
    int bytes, repetitions;
    double least, most, mean; /* microseconds for one call, over the ranks */
} Row;

typedef struct {
    Bench *bench;
    const Operation *operation;
    Form form;
    char name[40];
    MPI_Request request;
    Problem problem;
    Row rows[MOST_SIZES];
    int row_count;
} Series;

/* Ranks have no common clock, so the root comes late and listens for ranks that have gone on. */
static void check_barrier_holds(const Operation *barrier, const Arguments *a, Problem *problem)
{
    if (a->rank != a->root) {
        barrier->call(a);
        MPI_CHECK(MPI_Send, NULL, 0, MPI_BYTE, a->root, TAG_LEFT_BARRIER, a->comm);
        return;
    }
    int left = 0;
    MPI_Status status;
    for (double start = MPI_Wtime(); !left && MPI_Wtime() - start < seconds_late_for_barrier;)
        MPI_CHECK(MPI_Iprobe, MPI_ANY_SOURCE, TAG_LEFT_BARRIER, a->comm, &left, &status);
    if (left)
        problem_set(problem, STATUS_FAIL, "rank %d left the barrier before this one entered it",
                    status.MPI_SOURCE);
    barrier->call(a);
    for (int other = 1; other < a->size; other++)
        MPI_CHECK(MPI_Recv, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_LEFT_BARRIER, a->comm, &status);
}

static Arguments arguments_of(Series *series, const Case *c, const Buffers *buffers)
{
    Arguments arguments = arguments_for(buffers->plan, buffers->send, buffers->receive);
    arguments.rank = c->rank;
    arguments.size = c->size;
    arguments.root = c->root;
    arguments.request = form_is_nonblocking(series->form) ? &series->request : NULL;
    if (buffers->plan->in_place && c->flow == FLOW_SCATTER)
        arguments.receive = MPI_IN_PLACE;
    else if (buffers->plan->in_place)
        arguments.send = MPI_IN_PLACE;
    return arguments;
}

static double time_calls(const Series *series, const Arguments *arguments, Buffers *buffers,
                         int repetitions)
{
    double start = MPI_Wtime();
    double restoring = 0;
    for (int i = 0; i < repetitions; i++) {
        if (i > 0 && buffers->plan->in_place)
            TIMED(restoring, buffers_restore(buffers));
        series->operation->call(arguments);
    }
    return (MPI_Wtime() - start - restoring) / repetitions;
}

/* Returns the seconds for one call. A trial that is not `timed` makes just one. */
static double run_trial(Series *series, int bytes, int root, bool timed, int repetitions)
{
    const Job *job = series->bench->job;
    const Operation *operation = series->operation;
    Case c = { operation->flow,
               operation->varying,
               form_is_in_place(series->form),
               job->rank,
               job->size,
               root,
               bytes,
               series->bench->trials++ };
    c.packed = c.flow == FLOW_ALLGATHER && c.size == 1 && !series->bench->settings->strict;
    Plan plan = plan_new(&c);
    Buffers buffers = buffers_new(series->bench, &plan, bytes);
    Arguments arguments = arguments_of(series, &c, &buffers);
    Problem problem = { 0 };
    if (timed)
        MPI_CHECK(MPI_Barrier, MPI_COMM_WORLD);
    else if (c.flow == FLOW_NONE)
        check_barrier_holds(operation, &arguments, &problem);
    double seconds = time_calls(series, &arguments, &buffers, repetitions);

    buffers_verify(&buffers, &problem);
    char root_text[24] = "";
    if (flow_has_root(c.flow))
        snprintf(root_text, sizeof root_text, ", root %d", root);
    if (problem.status != STATUS_PASS)
        problem_set(&series->problem, STATUS_FAIL, "%d bytes%s, rank %d: %s", bytes, root_text,
                    job->rank, problem.text);
    buffers_free(&buffers);
    plan_free(&plan);
    return seconds;
}

/* Gives every rank the times of all ranks; false if any rank has found a fault. */
static bool share_times(Series *series, double seconds, Row *row)
{
    const Job *job = series->bench->job;
    double mine = series->problem.status == STATUS_PASS ? 1e6 * fmax(seconds, 0) : -1;
    double *all = NEW(double, job->size);
    MPI_CHECK(MPI_Allgather, &mine, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    /* Ping-pong is timed between ranks 0 and 1, and given as half the round trip. */
    bool pingpong = series->operation->flow == FLOW_PINGPONG;
    int timed_ranks = pingpong ? 2 : job->size;
    bool right = true;
    *row = (Row){ row->bytes, row->repetitions, .least = INFINITY };
    for (int rank = 0; rank < job->size; rank++) {
        right = right && all[rank] >= 0;
        double time = pingpong ? all[rank] / 2 : all[rank];
        if (rank < timed_ranks) {
            row->least = fmin(row->least, time);
            row->most = fmax(row->most, time);
            row->mean += time / timed_ranks;
        }
    }
    free(all);
    return right;
}

/* The timed root is always 0, so that sizes compare; the other roots take turns. */
static double check_roots(Series *series, int bytes)
{
    const Bench *bench = series->bench;
    int others = bench->job->size - 1;
    Flow flow = series->operation->flow;
    bool only_if_strict = flow == FLOW_REDUCE && series->form == FORM_IN_PLACE;
    if (others == 0 || !flow_has_root(flow) || (only_if_strict && !bench->settings->strict))
        return run_trial(series, bytes, 0, false, 1);
    if (!bench->settings->all_roots)
        return run_trial(series, bytes, others - series->row_count % others, false, 1);
    double seconds = 0;
    for (int root = others; root >= 0; root--)
        seconds = run_trial(series, bytes, root, false, 1);
    return seconds;
}

static bool run_size(Series *series, int bytes)
{
    const Settings *settings = series->bench->settings;
    bool reports = series->bench->job->rank == 0;
    if (reports)
        report_progress("%s %d bytes", series->name, bytes);
    Row row = { .bytes = bytes };
    if (!share_times(series, check_roots(series, bytes), &row))
        return false;
    row.repetitions =
        (int)fmin(fmax(1e3 * settings->milliseconds / row.most, 1), settings->most_repetitions);
    /* A root that runs ahead makes the library grow its queues, which is not to be timed. */
    if (row.repetitions > 1 && flow_has_root(series->operation->flow))
        run_trial(series, bytes, 0, true, row.repetitions);
    if (!share_times(series, run_trial(series, bytes, 0, true, row.repetitions), &row))
        return false;
    series->rows[series->row_count++] = row;
    char metric[80];
    snprintf(metric, sizeof metric, "%s_us[%d]", series->name, bytes);
    if (reports)
        report_metric(metric, round(1e3 * row.most) / 1e3, "us");
    return true;
}

static void print_table(const Series *series)
{
    printf("\n# Benchmarking %s\n# #processes = %d\n", series->name, series->bench->job->size);
    printf("%13s%13s%13s%13s%13s\n", "#bytes", "#repetitions", "t_min[usec]", "t_max[usec]",
           "t_avg[usec]");
    for (const Row *row = series->rows; row < series->rows + series->row_count; row++)
        printf("%13d%13d%13.2f%13.2f%13.2f\n", row->bytes, row->repetitions, row->least, row->most,
               row->mean);
    putchar('\n');
}

/* Returns why a size was left out, if that is worth a skip. */
static Problem run_sizes(Series *series)
{
    const Settings *settings = series->bench->settings;
    Flow flow = series->operation->flow;
    int ranks = series->bench->job->size;
    Problem left_out = { 0 };
    if (flow == FLOW_PINGPONG && ranks < 2) {
        problem_set(&left_out, STATUS_SKIP, "ping-pong needs two ranks");
        return left_out;
    }
    for (int i = 0; i < (flow == FLOW_NONE ? 1 : settings->size_count); i++) {
        int bytes = flow == FLOW_NONE ? 0 : settings->sizes[i];
        if (flow_grows_with_ranks(flow) && (double)bytes * ranks > LARGEST_BUFFER)
            problem_set(&left_out, STATUS_SKIP,
                        "%d bytes for each of %d ranks would need a buffer of more than 1 GiB",
                        bytes, ranks);
        else if (bytes % (int)flow_item_size(flow) == 0 && !run_size(series, bytes))
            return left_out;
    }
    if (series->row_count == 0)
        problem_set(&left_out, STATUS_SKIP, "sums need a size that is a multiple of 4 bytes");
    return left_out;
}

void series_run(Bench *bench, const Operation *operation, Form form)
{
    Series series = { bench, operation, form };
    snprintf(series.name, sizeof series.name, "%s%s%s", form_is_nonblocking(form) ? "i" : "",
             operation->name, form_is_in_place(form) ? "_in_place" : "");
    Problem left_out = run_sizes(&series);
    if (bench->job->rank == 0 && series.row_count > 0)
        print_table(&series);
    bool right = job_agree(bench->job, &series.problem);
    job_record(bench->job, series.name, right ? &left_out : &series.problem);
}
