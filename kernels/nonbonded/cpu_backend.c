/* Forces on the CPU: picks a kernel, and shares the rows of the lists among threads. */
#include "common/memory.h"
#include "nonbonded/backend.h"
#include "nonbonded/cpu_kernel.h"

#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#define ON_EACH_THREAD _Pragma("omp parallel for num_threads(cpu->threads)")
#else
#define ON_EACH_THREAD
#endif

typedef double Terms[TERM_COUNT];

typedef struct {
    Backend backend;
    const CpuKernel *kernel;
    int threads;
    CpuInput input;
    void **forces; /* each thread has its own, since both atoms of a pair are written */
    Terms *terms;
} Cpu;

static void cpu_load(Backend *backend, const Work *work)
{
    Cpu *cpu = (Cpu *)backend;
    size_t slots = (size_t)work->all_clusters * CLUSTER_SIZE;
    size_t real_size = cpu->kernel->real_size;
    cpu->input = (CpuInput){ .model = work->model,
                             .ewald = ewald_series_fit(work->model.alpha, work->model.cutoff),
                             .positions = memory_new(3 * slots, real_size),
                             .properties = memory_new(2 * slots, real_size) };
    cpu->kernel->set_properties(&cpu->input, work->types, (ClusterRange){ 0, work->all_clusters });
    cpu->terms = NEW(Terms, cpu->threads);
    cpu->forces = NEW(void *, cpu->threads);
    for (int thread = 0; thread < cpu->threads; thread++)
        cpu->forces[thread] = memory_new(3 * slots, real_size);
}

static void cpu_unload(Backend *backend)
{
    Cpu *cpu = (Cpu *)backend;
    for (int thread = 0; thread < cpu->threads; thread++)
        free(cpu->forces[thread]);
    free(cpu->forces);
    free(cpu->terms);
    free(cpu->input.positions);
    free(cpu->input.properties);
}

static ClusterRange share_of(const Cpu *cpu, int first, int end, int thread)
{
    long count = end - first;
    return (ClusterRange){ first + (int)(count * thread / cpu->threads),
                           first + (int)(count * (thread + 1) / cpu->threads) };
}

/* Threads get equal numbers of entries, not of rows: few rows have any in the non-local list. */
static int first_row_of(const Cpu *cpu, const PairList *list, int thread)
{
    int entry = share_of(cpu, 0, list->row_starts[list->row_count], thread).first;
    int low = 0;
    int high = list->row_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (list->row_starts[middle] < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void compute(Cpu *cpu, const Work *work, const PairList *list, int first, int end)
{
    ON_EACH_THREAD
    for (int thread = 0; thread < cpu->threads; thread++)
        cpu->kernel->set_positions(&cpu->input, work->positions, share_of(cpu, first, end, thread));
    ON_EACH_THREAD
    for (int thread = 0; thread < cpu->threads; thread++) {
        ClusterRange rows = { first_row_of(cpu, list, thread),
                              first_row_of(cpu, list, thread + 1) };
        /* On the stack, since the threads' totals share cache lines. */
        Terms terms = { 0 };
        cpu->kernel->add_rows(&cpu->input, list, rows, cpu->forces[thread], terms);
        for (int term = 0; term < TERM_COUNT; term++)
            cpu->terms[thread][term] += terms[term];
    }
}

static void take_forces(Cpu *cpu, Work *work, int first, int end)
{
    ON_EACH_THREAD
    for (int thread = 0; thread < cpu->threads; thread++)
        cpu->kernel->take_forces(cpu->forces, cpu->threads, work->forces,
                                 share_of(cpu, first, end, thread));
}

static void cpu_start_local(Backend *backend, const Work *work)
{
    Cpu *cpu = (Cpu *)backend;
    memset(cpu->terms, 0, (size_t)cpu->threads * sizeof(Terms));
    compute(cpu, work, &work->local, 0, work->home_clusters);
}

static void cpu_start_nonlocal(Backend *backend, const Work *work)
{
    compute((Cpu *)backend, work, &work->nonlocal, work->home_clusters, work->all_clusters);
}

static void cpu_finish_nonlocal(Backend *backend, Work *work)
{
    take_forces((Cpu *)backend, work, work->home_clusters, work->all_clusters);
}

static void cpu_finish_local(Backend *backend, Work *work)
{
    Cpu *cpu = (Cpu *)backend;
    take_forces(cpu, work, 0, work->home_clusters);
    memset(work->terms, 0, sizeof work->terms);
    for (int thread = 0; thread < cpu->threads; thread++)
        for (int term = 0; term < TERM_COUNT; term++)
            work->terms[term] += cpu->terms[thread][term];
}

/* NULL if this processor cannot run it. */
static const CpuKernel *avx2_kernel(bool in_double)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return in_double ? &cpu_avx2_double : &cpu_avx2_single;
#endif
    (void)in_double;
    return NULL;
}

Backend *cpu_backend_new(const Settings *settings, Problem *problem)
{
    bool in_double = settings->precision == PRECISION_DOUBLE;
    const CpuKernel *generic = in_double ? &cpu_generic_double : &cpu_generic_single;
    const CpuKernel *avx2 = settings->simd == SIMD_GENERIC ? NULL : avx2_kernel(in_double);
    if (settings->simd == SIMD_AVX2 && !avx2)
        problem_set(problem, STATUS_SKIP, "this processor has no AVX2 with FMA");
#ifndef _OPENMP
    if (settings->threads > 1)
        problem_set(problem, STATUS_SKIP, "built without OpenMP, so it cannot run %d threads",
                    settings->threads);
#endif
    if (problem->status != STATUS_PASS)
        return NULL;
    report_saw("device", "cpu, %s, %d thread%s", avx2 ? "avx2" : "generic", settings->threads,
               settings->threads == 1 ? "" : "s");
    Cpu *cpu = NEW(Cpu, 1);
    cpu->backend =
        (Backend){ cpu_load,         cpu_start_local, cpu_start_nonlocal, cpu_finish_nonlocal,
                   cpu_finish_local, cpu_unload };
    cpu->kernel = avx2 ? avx2 : generic;
    cpu->threads = settings->threads;
    return &cpu->backend;
}
