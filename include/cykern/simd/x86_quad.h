/* Operations on 128 bits, which every x86 target uses for tails and transposes. */
#include <immintrin.h>

#define TYPED(name) CK_BY_TYPE(name##_ps, name##_pd)
typedef real quad __attribute__((vector_size(16)));

CK_INLINE quad load_quad(const real *p) { return TYPED(_mm_loadu)(p); }
CK_INLINE void store_quad(real *p, quad q) { TYPED(_mm_storeu)(p, q); }

CK_INLINE void store_quad_part(real *p, int count, quad q) {
    CK_UNROLL for (int lane = 0; lane < CK_BY_TYPE(3, 1); lane++) if (lane < count) p[lane] = q[lane];
}

CK_INLINE uint64_t quads_differ(const void *a, const void *b) {
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(a), _mm_loadu_si128(b))) ^ 0xffff;
}
