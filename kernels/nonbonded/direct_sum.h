/* The right answer, by a plain sum over all atoms that shares no code with the back ends, and how
 * far from it rounding alone can take a result. */
#pragma once

#include "nonbonded/system.h"

typedef struct {
    double arithmetic; /* relative error of a pair's terms, given its distance, and of their sum */
    double distance;   /* absolute error of a distance */
} Rounding;

/* What one atom feels. Each pair gives it half of its terms. */
typedef struct {
    Vec3 force;
    double force_tolerance;
    double terms[TERM_COUNT];
    double term_tolerances[TERM_COUNT];
    int neighbours; /* within the cutoff and not excluded */
    int overlap;    /* an atom so near that the force may overflow, or -1 */
} Expected;

/* For a back end with the given machine epsilon, whose coordinates stay within `extent` of zero. */
Rounding rounding_for(const System *system, double epsilon, double extent);

Expected direct_sum(const System *system, const Model *model, Rounding rounding, int atom);
