/* AVX-512 F, DQ, BW and VL: 512 bits, with mask registers. The primitives are described in scalar.h. */
#include "x86_quad.h"

#define CK_LANES CK_BY_TYPE(16, 8)
#define X86(name) TYPED(_mm512_##name)
typedef real vec __attribute__((vector_size(64)));
typedef CK_BY_TYPE(__mmask16, __mmask8) vmask;

#define INSERT_QUAD CK_BY_TYPE(_mm512_insertf32x4, _mm512_insertf64x2)
#define EXTRACT_QUAD CK_BY_TYPE(_mm512_extractf32x4_ps, _mm512_extractf64x2_pd)

CK_INLINE vec load_quads(const real *p, ptrdiff_t stride) {
    vec v = CK_BY_TYPE(_mm512_castps128_ps512, _mm512_castpd128_pd512)(load_quad(p));
    v = INSERT_QUAD(v, load_quad(p + stride), 1);
    v = INSERT_QUAD(v, load_quad(p + 2 * stride), 2);
    return INSERT_QUAD(v, load_quad(p + 3 * stride), 3);
}

CK_INLINE void store_quads(real *p, ptrdiff_t stride, vec v) {
    store_quad(p, CK_BY_TYPE(_mm512_castps512_ps128, _mm512_castpd512_pd128)(v));
    store_quad(p + stride, EXTRACT_QUAD(v, 1));
    store_quad(p + 2 * stride, EXTRACT_QUAD(v, 2));
    store_quad(p + 3 * stride, EXTRACT_QUAD(v, 3));
}

#include "x86.h"

#define COMPARE CK_BY_TYPE(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)

CK_INLINE vmask first_lanes(int count) { return (vmask)((1u << count) - 1); }
CK_INLINE vec v_load_part(const real *p, int count, vec fill) { return X86(mask_loadu)(fill, first_lanes(count), p); }
CK_INLINE void v_store_part(real *p, int count, vec v) { X86(mask_storeu)(p, first_lanes(count), v); }
CK_INLINE vmask v_less(vec a, vec b) { return COMPARE(a, b, _CMP_LT_OQ); }
CK_INLINE vmask v_equal(vec a, vec b) { return COMPARE(a, b, _CMP_EQ_OQ); }
CK_INLINE int v_any(vmask m) { return m != 0; }
CK_INLINE vec v_select(vmask m, vec yes, vec no) { return X86(mask_mov)(no, m, yes); }
CK_INLINE vec v_keep_if(vmask m, vec v) { return X86(maskz_mov)(m, v); }
CK_INLINE vec v_zero_if(vmask m, vec v) { return X86(mask_mov)(v, m, X86(setzero)()); }

CK_INLINE vec v_count(vec count, vmask m) {
    __m512i bits = (__m512i)count;
    return (vec)CK_BY_TYPE(_mm512_mask_sub_epi32, _mm512_mask_sub_epi64)(bits, m, bits, _mm512_set1_epi32(-1));
}

CK_INLINE vec every_other(vec a, vec b, int first) {
    typedef real_bits indices __attribute__((vector_size(64)));
    indices even = {
        0,
        2,
        4,
        6,
        8,
        10,
        12,
        14,
#if CK_BITS == 32
        16,
        18,
        20,
        22,
        24,
        26,
        28,
        30
#endif
    };
    return X86(permutex2var)(a, (__m512i)(even + (real_bits)first), b);
}

CK_INLINE vec v_evens(vec a, vec b) { return every_other(a, b, 0); }
CK_INLINE vec v_odds(vec a, vec b) { return every_other(a, b, 1); }

#define CK_HAS_LOOKUP
CK_INLINE vec v_lookup(const real *table, vec index) {
    return CK_BY_TYPE(_mm512_permutexvar_ps((__m512i)index, v_load(table)),
                      _mm512_permutex2var_pd(v_load(table), (__m512i)index, v_load(table + CK_LANES)));
}
CK_INLINE vec v_scale(vec v, vec exponent) { return X86(scalef)(v, exponent); }

#if CK_BITS == 32
#define CK_HAS_HALVES
CK_INLINE vec v_load_halves(const void *p) { return _mm512_cvtph_ps(_mm256_loadu_si256(p)); }
CK_INLINE void v_store_halves(void *p, vec v) { _mm256_storeu_si256(p, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT)); }
#endif

#define CK_BYTES 64
#define CK_BITS_PER_BYTE 1
#define CK_HAS_BYTE_MASKS
CK_INLINE uint64_t b_differ(const void *a, const void *b) {
    return _mm512_cmpneq_epi8_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b));
}

CK_INLINE int64_t b_compare_part(const void *a, const void *b, ptrdiff_t count, int unit) {
    __mmask64 wanted = _bzhi_u64(~0ull, (unsigned)count);
    __m512i x = _mm512_maskz_loadu_epi8(wanted, a), y = _mm512_maskz_loadu_epi8(wanted, b);
    if (unit == 0) return (int64_t)_mm512_cmpneq_epi8_mask(x, y);
    uint64_t less = unit == 1 ? _mm512_cmplt_epu8_mask(x, y) : _mm512_cmplt_epu32_mask(x, y);
    uint64_t more = unit == 1 ? _mm512_cmplt_epu8_mask(y, x) : _mm512_cmplt_epu32_mask(y, x);
    return (int64_t)_tzcnt_u64(less) - (int64_t)_tzcnt_u64(more);
}
