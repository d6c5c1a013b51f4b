#include "nonbonded/verdict.h"

#include <math.h>

static const char *const term_names[TERM_COUNT] = { "dispersion energy", "real-space energy",
                                                    "virial" };

/* Above 1 is wrong. */
static double share_of_tolerance(double value, double expected, double tolerance)
{
    double error = fabs(value - expected);
    return isnan(error) ? INFINITY : error == 0 ? 0 : error / tolerance;
}

double verdict_on_atom(int atom, const Vec3 force, const Expected *expected, Tally *tally,
                       Problem *problem)
{
    double worst = 0;
    for (int axis = 0; axis < 3; axis++) {
        double share =
            share_of_tolerance(force[axis], expected->force[axis], expected->force_tolerance);
        if (share > 1)
            problem_set(problem, STATUS_FAIL,
                        "wrong force on atom %d: %c is %.12g, not %.12g within %.2g", atom + 1,
                        'x' + axis, force[axis], expected->force[axis], expected->force_tolerance);
        worst = share > worst ? share : worst;
        tally->force[axis] += force[axis];
    }
    tally->atoms++;
    tally->pairs += expected->neighbours / 2.0;
    tally->force_tolerance += expected->force_tolerance;
    for (int term = 0; term < TERM_COUNT; term++) {
        tally->expected_terms[term] += expected->terms[term];
        tally->term_tolerances[term] += expected->term_tolerances[term];
    }
    return worst;
}

double verdict_on_totals(const Tally *tally, int atom_count, Problem *problem)
{
    if (tally->atoms != atom_count)
        problem_set(problem, STATUS_FAIL, "the ranks hold %.0f atoms, not %d", tally->atoms,
                    atom_count);
    double worst = 0;
    for (int term = 0; term < TERM_COUNT; term++) {
        double share = share_of_tolerance(tally->terms[term], tally->expected_terms[term],
                                          tally->term_tolerances[term]);
        if (share > 1)
            problem_set(problem, STATUS_FAIL, "wrong %s: %.12g, not %.12g within %.2g",
                        term_names[term], tally->terms[term], tally->expected_terms[term],
                        tally->term_tolerances[term]);
        worst = fmax(worst, share);
    }
    for (int axis = 0; axis < 3; axis++)
        if (share_of_tolerance(tally->force[axis], 0, tally->force_tolerance) > 1)
            problem_set(problem, STATUS_FAIL, "the forces sum to %.6g in %c, not 0 within %.2g",
                        tally->force[axis], 'x' + axis, tally->force_tolerance);
    return worst;
}
