/* NEON: Armv8.0, or Armv7 with VFPv4. The primitives are described in scalar.h. */
#if CK_BITS == 64 && !defined(__aarch64__)
#include "scalar.h" /* 32-bit NEON has no float64 */
#else
#include <arm_neon.h>

#define CK_LANES CK_BY_TYPE(4, 2)
#define CK_COLUMNS CK_LANES
#define NEON(name) CK_BY_TYPE(name##_f32, name##_f64)
typedef CK_BY_TYPE(float32x4_t, float64x2_t) vec;
typedef CK_BY_TYPE(uint32x4_t, uint64x2_t) vmask;

CK_INLINE vec v_splat(real x) { return NEON(vdupq_n)(x); }
CK_INLINE vec v_load(const real *p) { return NEON(vld1q)(p); }
CK_INLINE void v_store(real *p, vec v) { NEON(vst1q)(p, v); }

CK_INLINE vec v_load_part(const real *p, int count CK_UNUSED, vec fill) {
    vec v = NEON(vld1q_lane)(p, fill, 0);
#if CK_BITS == 32
    if (count > 1) v = vld1q_lane_f32(p + 1, v, 1);
    if (count > 2) v = vld1q_lane_f32(p + 2, v, 2);
#endif
    return v;
}

CK_INLINE void v_store_part(real *p, int count CK_UNUSED, vec v) {
    NEON(vst1q_lane)(p, v, 0);
#if CK_BITS == 32
    if (count > 1) vst1q_lane_f32(p + 1, v, 1);
    if (count > 2) vst1q_lane_f32(p + 2, v, 2);
#endif
}

#define CK_FUSES
CK_INLINE vec v_mul_add(vec a, vec b, vec c) { return NEON(vfmaq)(c, a, b); }
CK_INLINE vec v_mul_sub(vec a, vec b, vec c) { return NEON(vfmsq)(c, a, b); }
CK_INLINE vec v_min(vec a, vec b) { return NEON(vminq)(a, b); }
CK_INLINE vmask v_less(vec a, vec b) { return NEON(vcltq)(a, b); }
CK_INLINE vmask v_equal(vec a, vec b) { return NEON(vceqq)(a, b); }
CK_INLINE vec v_select(vmask m, vec yes, vec no) { return NEON(vbslq)(m, yes, no); }
CK_INLINE vec v_keep_if(vmask m, vec v) { return (vec)((vmask)v & m); }
CK_INLINE vec v_zero_if(vmask m, vec v) { return (vec)((vmask)v & ~m); }
CK_INLINE vec v_count(vec count, vmask m) { return (vec)((vmask)count - m); }

#ifdef __aarch64__
CK_INLINE vec v_max(vec a, vec b) { return NEON(vmaxq)(a, b); }
CK_INLINE vec v_sqrt(vec v) { return NEON(vsqrtq)(v); }
CK_INLINE int v_any(vmask m) { return vmaxvq_u32((uint32x4_t)m) != 0; }
CK_INLINE vec v_evens(vec a, vec b) { return NEON(vuzp1q)(a, b); }
CK_INLINE vec v_odds(vec a, vec b) { return NEON(vuzp2q)(a, b); }
#else
/* 32-bit NEON reads subnormals as zero, which the scalar unit does not. */
#define CK_FLUSHES_INPUTS
CK_INLINE vec v_max(vec a, vec b) { return v_select(v_less(b, a), a, b); }

CK_INLINE vec v_mul_by_lane(vec a, vec b) {
    CK_UNROLL for (int lane = 0; lane < CK_LANES; lane++) {
        float product;
        __asm__("vmul.f32 %0, %1, %2" : "=t"(product) : "t"(a[lane]), "t"(b[lane]));
        a[lane] = product;
    }
    return a;
}

CK_INLINE vec v_sqrt(vec v) { return (vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])}; }
CK_INLINE int v_any(vmask m) { return (m[0] | m[1] | m[2] | m[3]) != 0; }
CK_INLINE vec v_evens(vec a, vec b) { return vuzpq_f32(a, b).val[0]; }
CK_INLINE vec v_odds(vec a, vec b) { return vuzpq_f32(a, b).val[1]; }
#endif

CK_INLINE void transpose_square(const vec *in, vec *out) {
#if CK_BITS == 32
    float32x4x2_t even = vzipq_f32(in[0], in[2]), odd = vzipq_f32(in[1], in[3]);
    float32x4x2_t low = vzipq_f32(even.val[0], odd.val[0]), high = vzipq_f32(even.val[1], odd.val[1]);
    out[0] = low.val[0], out[1] = low.val[1], out[2] = high.val[0], out[3] = high.val[1];
#else
    out[0] = vzip1q_f64(in[0], in[1]), out[1] = vzip2q_f64(in[0], in[1]);
#endif
}

CK_INLINE void v_load_columns(const real *p, ptrdiff_t stride, vec *columns) {
    vec rows[CK_LANES];
    CK_UNROLL for (int r = 0; r < CK_LANES; r++) rows[r] = v_load(p + r * stride);
    transpose_square(rows, columns);
}

CK_INLINE void v_store_columns(real *p, ptrdiff_t stride, const vec *columns) {
    vec rows[CK_LANES];
    transpose_square(columns, rows);
    CK_UNROLL for (int r = 0; r < CK_LANES; r++) v_store(p + r * stride, rows[r]);
}

#if CK_BITS == 32
#define CK_HAS_HALVES
CK_INLINE vec v_load_halves(const void *p) { return vcvt_f32_f16((float16x4_t)vld1_u8(p)); }
CK_INLINE void v_store_halves(void *p, vec v) { vst1_u8(p, (uint8x8_t)vcvt_f16_f32(v)); }
#endif

#define CK_BYTES 16
#define CK_BITS_PER_BYTE 4
CK_INLINE uint64_t b_differ(const void *a, const void *b) {
    uint8x16_t same = vceqq_u8(vld1q_u8(a), vld1q_u8(b));
    return ~vget_lane_u64((uint64x1_t)vshrn_n_u16((uint16x8_t)same, 4), 0);
}
#endif
