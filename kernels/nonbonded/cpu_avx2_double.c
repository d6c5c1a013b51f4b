#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define KERNEL_NAME cpu_avx2_double
enum { LANES = 4 };
typedef double Real;
typedef Real Vector __attribute__((vector_size(LANES * sizeof(Real))));

static inline TARGET Vector spread(const Real *reals)
{
    return _mm256_load_pd(reals);
}

static inline TARGET void subtract(Real *reals, Vector vector)
{
    _mm256_store_pd(reals, _mm256_load_pd(reals) - vector);
}

#define square_root _mm256_sqrt_pd

#include "nonbonded/cpu_kernel_body.h"
#endif
