/* Vectors of four in the compiler's own terms, for any processor. Needs Real and KERNEL_NAME. */
#include <math.h>
#include <string.h>

#define TARGET
enum { LANES = 4 };
typedef Real Vector __attribute__((vector_size(LANES * sizeof(Real))));

static inline Vector spread(const Real *reals)
{
    Vector vector;
    memcpy(&vector, reals, sizeof vector);
    return vector;
}

static inline void subtract(Real *reals, Vector vector)
{
    vector = spread(reals) - vector;
    memcpy(reals, &vector, sizeof vector);
}

static inline Vector square_root(Vector vector)
{
    for (int lane = 0; lane < LANES; lane++)
        vector[lane] = (Real)sqrt((double)vector[lane]);
    return vector;
}

#include "nonbonded/cpu_kernel_body.h"
