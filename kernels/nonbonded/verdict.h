/* Whether results are as near to the direct sum as rounding allows. NaN never is. */
#pragma once

#include "nonbonded/direct_sum.h"

/* Sums over atoms. It holds only doubles, so that MPI can add it up over ranks. */
typedef struct {
    double atoms, pairs;
    double terms[TERM_COUNT], expected_terms[TERM_COUNT], term_tolerances[TERM_COUNT];
    Vec3 force;
    double force_tolerance;
    double failed_ranks;
} Tally;

/* Judges the force on one atom, and adds the atom to the tally. This and the next return the
 * largest error as a share of its tolerance. */
double verdict_on_atom(int atom, const Vec3 force, const Expected *expected, Tally *tally,
                       Problem *problem);

/* Judges the tally of the whole system. */
double verdict_on_totals(const Tally *tally, int atom_count, Problem *problem);
