#include "nonbonded/trial.h"

#include "common/memory.h"
#include "nonbonded/forces_file.h"
#include "nonbonded/step.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const double seconds_between_progress = 1;

typedef struct {
    const Job *job;
    const Settings *settings;
    const char *name;
    const System *original;
    System tiled;
    Share share;
    Expected *expected; /* for each atom of the original that has a copy here */
    double last_progress;
    Trial trial;
} Run;

static bool progress_is_due(Run *run)
{
    double now = MPI_Wtime();
    if (run->job->rank != 0 || now - run->last_progress < seconds_between_progress)
        return false;
    run->last_progress = now;
    return true;
}

static Expected *expected_at(const Run *run, int home_index)
{
    return &run->expected[run->share.home_atoms[home_index] % run->original->atom_count];
}

/* Copies of an atom feel the same, so a replicated system costs no more than its original. */
static void find_expected(Run *run)
{
    double epsilon = run->settings->precision == PRECISION_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
    Rounding rounding = rounding_for(&run->tiled, epsilon, run->share.extent);
    rounding.distance =
        fmax(rounding.distance, rounding_for(run->original, epsilon, run->share.extent).distance);
    run->expected = NEW(Expected, run->original->atom_count);
    bool *known = NEW(bool, run->original->atom_count);
    for (int i = 0; i < run->share.home_count; i++) {
        int atom = run->share.home_atoms[i] % run->original->atom_count;
        if (known[atom])
            continue;
        known[atom] = true;
        run->expected[atom] = direct_sum(run->original, &run->share.work.model, rounding, atom);
        if (run->expected[atom].overlap >= 0)
            problem_set(&run->trial.problem, STATUS_USAGE, "atoms %d and %d overlap", atom + 1,
                        run->expected[atom].overlap + 1);
        if (progress_is_due(run))
            report_progress("%s: direct sum, atom %d", run->name, atom + 1);
    }
    free(known);
}

static void inject_wrong_force(Share *share)
{
    double *largest = NULL;
    for (int i = 0; i < share->home_count; i++) {
        double *force = share->work.forces[share->home_slots[i]];
        if (!largest || fabs(*force) > fabs(*largest))
            largest = force;
    }
    if (largest)
        *largest = *largest == 0 ? 1 : *largest * 1.01;
}

static void judge_step(Run *run, int step)
{
    const Share *share = &run->share;
    Trial *trial = &run->trial;
    Problem problem = { 0 };
    Tally mine = { 0 };
    for (int i = 0; i < share->home_count; i++) {
        double error =
            verdict_on_atom(share->home_atoms[i], share->work.forces[share->home_slots[i]],
                            expected_at(run, i), &mine, &problem);
        trial->error_share = error > trial->error_share ? error : trial->error_share;
    }
    for (int term = 0; term < TERM_COUNT; term++)
        mine.terms[term] = share->work.terms[term];
    mine.failed_ranks = problem.status != STATUS_PASS;
    MPI_CHECK(MPI_Allreduce, &mine, &trial->tally, (int)(sizeof mine / sizeof(double)), MPI_DOUBLE,
              MPI_SUM, MPI_COMM_WORLD);

    /* A wrong force says more than the wrong totals that follow from it. */
    if (problem.status != STATUS_PASS)
        problem_set(&trial->problem, STATUS_FAIL, "%s (rank %d, step %d)", problem.text,
                    run->job->rank, step + 1);
    if (trial->tally.failed_ranks != 0)
        return;
    double error = verdict_on_totals(&trial->tally, run->tiled.atom_count, &problem);
    trial->error_share = fmax(trial->error_share, error);
    if (problem.status != STATUS_PASS)
        problem_set(&trial->problem, STATUS_FAIL, "%s (step %d)", problem.text, step + 1);
}

static void take_steps(Run *run, Backend *backend)
{
    Trial *trial = &run->trial;
    trial->force_seconds = trial->step_seconds = INFINITY;
    backend->load(backend, &run->share.work);
    /* Every rank goes on after a wrong total, which the others may not have been given. */
    for (int step = 0; step < run->settings->steps && trial->tally.failed_ranks == 0; step++) {
        if (progress_is_due(run))
            report_progress("%s: step %d of %d", run->name, step + 1, run->settings->steps);
        double start = MPI_Wtime();
        double seconds = step_compute(&run->share, backend, step);
        trial->force_seconds = fmin(trial->force_seconds, seconds);
        trial->mean_force_seconds += seconds / run->settings->steps;
        trial->step_seconds = fmin(trial->step_seconds, MPI_Wtime() - start);
        if (run->settings->fault == FAULT_WRONG_FORCE)
            inject_wrong_force(&run->share);
        judge_step(run, step);
    }
    backend->unload(backend);
}

static void take_largest_over_ranks(Trial *trial)
{
    double *figures[] = { &trial->error_share, &trial->setup_seconds, &trial->force_seconds,
                          &trial->step_seconds, &trial->mean_force_seconds };
    double values[COUNT_OF(figures)];
    for (int i = 0; i < COUNT_OF(figures); i++)
        values[i] = *figures[i];
    MPI_CHECK(MPI_Allreduce, MPI_IN_PLACE, values, COUNT_OF(values), MPI_DOUBLE, MPI_MAX,
              MPI_COMM_WORLD);
    for (int i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = values[i];
}

static bool fits(const Settings *settings, const System *system, double cutoff, Problem *problem)
{
    const int *copies = settings->copies;
    if ((double)system->atom_count * copies[0] * copies[1] * copies[2] > MOST_ATOMS)
        problem_set(problem, STATUS_USAGE, "--replicate makes more than %d atoms", MOST_ATOMS);
    if (settings->skin > cutoff)
        problem_set(problem, STATUS_USAGE, "the skin %g is more than the cutoff %g; give --skin",
                    settings->skin, cutoff);
    return problem->status == STATUS_PASS;
}

Trial trial_run(const Job *job, const Settings *settings, Backend *backend, const char *name,
                const System *system, double cutoff)
{
    Run run = { job, settings, name, system, .last_progress = MPI_Wtime() };
    Problem *problem = &run.trial.problem;
    Model model;
    if (!model_for_system(system, cutoff, &model, problem) ||
        !fits(settings, system, cutoff, problem))
        return run.trial;
    run.tiled = system_replicate(system, settings->copies);
    TIMED(run.trial.setup_seconds,
          run.share = share_new(job, &run.tiled, &model, cutoff + settings->skin));
    for (int axis = 0; axis < 3; axis++)
        run.trial.domain_counts[axis] = run.share.domains.counts[axis];

    find_expected(&run);
    if (job_agree(job, problem)) {
        take_steps(&run, backend);
        take_largest_over_ranks(&run.trial);
        if (settings->forces_path)
            forces_file_write(job, &run.share, run.tiled.atom_count, settings->forces_path,
                              problem);
        job_agree(job, problem);
    }
    free(run.expected);
    share_free(&run.share);
    system_free(&run.tiled);
    return run.trial;
}
