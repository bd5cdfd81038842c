/* SSE4.2: 128 bits, no fused multiply-add. The primitives are described in scalar.h. */
#include "x86_quad.h"

#define CK_LANES CK_BY_TYPE(4, 2)
#define X86(name) TYPED(_mm_##name)
typedef quad vec;
typedef vec vmask;

CK_INLINE vec load_quads(const real *p, ptrdiff_t stride CK_UNUSED) { return load_quad(p); }
CK_INLINE void store_quads(real *p, ptrdiff_t stride CK_UNUSED, vec v) { store_quad(p, v); }

#include "x86.h"

CK_INLINE vec v_load_part(const real *p, int count, vec fill) {
    CK_UNROLL for (int lane = 0; lane < CK_LANES - 1; lane++) if (lane < count) fill[lane] = p[lane];
    return fill;
}

CK_INLINE void v_store_part(real *p, int count, vec v) { store_quad_part(p, count, v); }
CK_INLINE vmask v_less(vec a, vec b) { return X86(cmplt)(a, b); }
CK_INLINE vmask v_equal(vec a, vec b) { return X86(cmpeq)(a, b); }
CK_INLINE int v_any(vmask m) { return X86(movemask)(m) != 0; }
CK_INLINE vec v_select(vmask m, vec yes, vec no) { return X86(blendv)(no, yes, m); }
CK_INLINE vec v_keep_if(vmask m, vec v) { return X86(and)(m, v); }
CK_INLINE vec v_zero_if(vmask m, vec v) { return X86(andnot)(m, v); }
CK_INLINE vec v_count(vec count, vmask m) {
    return (vec)CK_BY_TYPE(_mm_sub_epi32, _mm_sub_epi64)((__m128i)count, (__m128i)m);
}
CK_INLINE vec v_evens(vec a, vec b) { return X86(shuffle)(a, b, CK_BY_TYPE(0x88, 0)); }
CK_INLINE vec v_odds(vec a, vec b) { return X86(shuffle)(a, b, CK_BY_TYPE(0xdd, 3)); }

#define CK_BYTES 16
#define CK_BITS_PER_BYTE 1
CK_INLINE uint64_t b_differ(const void *a, const void *b) { return quads_differ(a, b); }
