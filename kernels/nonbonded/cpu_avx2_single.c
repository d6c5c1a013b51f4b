#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define KERNEL_NAME cpu_avx2_single
enum { LANES = 8 };
typedef float Real;
typedef Real Vector __attribute__((vector_size(LANES * sizeof(Real))));

static inline TARGET Vector spread(const Real *reals)
{
    return _mm256_broadcast_ps((const __m128 *)reals);
}

static inline TARGET void subtract(Real *reals, Vector vector)
{
    __m128 halves = _mm256_castps256_ps128(vector) + _mm256_extractf128_ps(vector, 1);
    _mm_store_ps(reals, _mm_load_ps(reals) - halves);
}

#define square_root _mm256_sqrt_ps

#include "nonbonded/cpu_kernel_body.h"
#endif
