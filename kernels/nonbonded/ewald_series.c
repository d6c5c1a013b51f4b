#include "nonbonded/ewald_series.h"

#include <math.h>

enum { NODES = 32 };

/* Extended precision keeps the fit's own rounding below that of the kernel. */
EwaldSeries ewald_series_fit(double alpha, double cutoff)
{
    EwaldSeries series;
    for (int term = 0; term < EWALD_TERMS_DOUBLE; term++) {
        long double energy = 0;
        long double virial = 0;
        for (int node = 0; node < NODES; node++) {
            long double angle = acosl(-1) * (node + 0.5L) / NODES;
            long double r = cutoff * cosl(angle / 2);
            long double x = alpha * r;
            long double weight = cosl(term * angle) * (term == 0 ? 1 : 2) / NODES;
            energy += weight * erfl(x) / r;
            virial += weight * (erfl(x) - M_2_SQRTPI * x * expl(-x * x)) / r;
        }
        series.energy[term] = (double)energy;
        series.virial[term] = (double)virial;
    }
    return series;
}
