/* AVX2 with FMA and F16C: 256 bits. The primitives are described in scalar.h. */
#include "x86_quad.h"

#define CK_LANES CK_BY_TYPE(8, 4)
#define X86(name) TYPED(_mm256_##name)
typedef real vec __attribute__((vector_size(32)));
typedef vec vmask;

CK_INLINE quad low_quad(vec v) { return CK_BY_TYPE(_mm256_castps256_ps128, _mm256_castpd256_pd128)(v); }
CK_INLINE quad high_quad(vec v) { return X86(extractf128)(v, 1); }

CK_INLINE vec load_quads(const real *p, ptrdiff_t stride) {
    return CK_BY_TYPE(_mm256_loadu2_m128, _mm256_loadu2_m128d)(p + stride, p);
}

CK_INLINE void store_quads(real *p, ptrdiff_t stride, vec v) {
    store_quad(p, low_quad(v));
    store_quad(p + stride, high_quad(v));
}

#include "x86.h"

CK_INLINE vmask v_less(vec a, vec b) { return X86(cmp)(a, b, _CMP_LT_OQ); }
CK_INLINE vmask v_equal(vec a, vec b) { return X86(cmp)(a, b, _CMP_EQ_OQ); }
CK_INLINE int v_any(vmask m) { return X86(movemask)(m) != 0; }
CK_INLINE vec v_select(vmask m, vec yes, vec no) { return X86(blendv)(no, yes, m); }
CK_INLINE vec v_keep_if(vmask m, vec v) { return X86(and)(m, v); }
CK_INLINE vec v_zero_if(vmask m, vec v) { return X86(andnot)(m, v); }

CK_INLINE vec v_load_part(const real *p, int count, vec fill) {
    __m256i lane = CK_BY_TYPE(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
    __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count), lane);
    return v_select((vmask)wanted, X86(maskload)(p, wanted), fill);
}

/* In pieces, because AMD runs a masked store in microcode. */
CK_INLINE void v_store_part(real *p, int count, vec v) {
    if (count < CK_COLUMNS) {
        store_quad_part(p, count, low_quad(v));
    } else {
        store_quad(p, low_quad(v));
        store_quad_part(p + CK_COLUMNS, count - CK_COLUMNS, high_quad(v));
    }
}

CK_INLINE vec v_count(vec count, vmask m) {
    return (vec)CK_BY_TYPE(_mm256_sub_epi32, _mm256_sub_epi64)((__m256i)count, (__m256i)m);
}

CK_INLINE vec halves_in_order(vec v) { return (vec)_mm256_permute4x64_pd((__m256d)v, 0xd8); }
CK_INLINE vec v_evens(vec a, vec b) { return halves_in_order(X86(shuffle)(a, b, CK_BY_TYPE(0x88, 0))); }
CK_INLINE vec v_odds(vec a, vec b) { return halves_in_order(X86(shuffle)(a, b, CK_BY_TYPE(0xdd, 15))); }

#if CK_BITS == 32
#define CK_HAS_HALVES
CK_INLINE vec v_load_halves(const void *p) { return _mm256_cvtph_ps(_mm_loadu_si128(p)); }
CK_INLINE void v_store_halves(void *p, vec v) { _mm_storeu_si128(p, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT)); }
#endif

/* Most strings are too short to fill 32 bytes. */
#define CK_BYTES 16
#define CK_BITS_PER_BYTE 1
CK_INLINE uint64_t b_differ(const void *a, const void *b) { return quads_differ(a, b); }
