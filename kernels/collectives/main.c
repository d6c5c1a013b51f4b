/* collectives: MPI's collective calls, checked byte for byte and timed. */
#include "collectives/load.h"
#include "collectives/neighbor.h"
#include "collectives/series.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>

/* Each trial makes its buffers anew. If freed memory went back to the system, page faults would
 * take most of the run, and the timed calls would have to register their buffers again. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
}

/* Open MPI and MPICH both have this extension, but not in every version or in one header. */
static bool mpi_takes_cuda_buffers(void)
{
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query && query() == 1;
}

static void check_all(Bench *bench)
{
    const Settings *settings = bench->settings;
    for (int i = 0; i < OPERATION_COUNT; i++)
        for (Form form = 0; form < FORM_COUNT; form++)
            if (settings->operations >> i & settings->forms >> form & 1 &&
                (!form_is_in_place(form) || flow_can_be_in_place(operations[i].flow)))
                series_run(bench, &operations[i], form);
    for (int i = 0; i < SHAPE_COUNT && settings->neighbor_calls; i++)
        if (settings->shapes >> i & 1)
            neighbor_check_shape(bench, &shapes[i]);
}

static void run(Bench *bench, Problem *stop)
{
    const Settings *settings = bench->settings;
    const Job *job = bench->job;
    Load *load = load_start(settings->load_threads);
    check_all(bench);
    double load_seconds = load_stop(load);
    if (settings->load_threads && job->rank == 0)
        report_metric("load_cpu_s", load_seconds, "s");
    if (job->passes + job->failures == 0 && job->first_skip.status == STATUS_PASS)
        problem_set(stop, STATUS_USAGE, "none of those --calls has any of those --forms");
    if (settings->fault != NOT_GIVEN && !bench->fault_was_due)
        problem_set(stop, STATUS_USAGE, "nothing was injected: no call ran at %d bytes",
                    settings->fault_bytes);
}

int main(int argc, char **argv)
{
    Settings settings;
    Problem stop = { 0 };
    if (!settings_parse(argc, argv, &settings, &stop))
        return problem_print(&stop);
    keep_freed_memory();
    Job job = job_start(settings_fault_name(&settings));
    Bench bench = { &job, &settings };
    if (settings.memory == MEMORY_CUDA) {
        bench.device = cuda_open(settings.device, false, &stop);
        if (!mpi_takes_cuda_buffers())
            problem_set(&stop, STATUS_SKIP, "this MPI library is not CUDA-aware");
    }
    if (settings.memory == MEMORY_HOST || job_agree(&job, &stop))
        run(&bench, &stop);
    else
        job_record(&job, "device", &stop);
    if (bench.device)
        bench.device->calls->close(bench.device);
    return job_finish(&job, &stop);
}
