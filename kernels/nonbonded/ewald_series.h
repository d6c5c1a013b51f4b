/* Real-space Ewald without erfc or exp, which have no vector instructions.
 *
 * erfc(alpha r) / r is 1 / r less a function that is smooth in r squared, and so is its virial. The
 * two smooth parts are fitted as Chebyshev series in 2 r^2 / cutoff^2 - 1. */
#pragma once

/* Enough to reach the precision while alpha times the cutoff is at most 2.8, as it always is. */
enum { EWALD_TERMS_SINGLE = 14, EWALD_TERMS_DOUBLE = 22 };

typedef struct {
    double energy[EWALD_TERMS_DOUBLE];
    double virial[EWALD_TERMS_DOUBLE];
} EwaldSeries;

EwaldSeries ewald_series_fit(double alpha, double cutoff);
