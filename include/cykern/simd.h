/* The vector layer for one target (CK_SIMD_HEADER) and one type (CK_BITS: 32 or 64).
 *
 * A target header defines CK_LANES, the types `vec` and `vmask`, and the primitives that
 * simd/scalar.h documents. The operators + - * / come from the compiler. */
#ifndef CYKERN_SIMD_H
#define CYKERN_SIMD_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "common.h"

#if CK_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define CK_BY_TYPE(for_float, for_double) for_float
#else
typedef double real;
typedef uint64_t real_bits;
#define CK_BY_TYPE(for_float, for_double) for_double
#endif

#define CK_MANTISSA_BITS CK_BY_TYPE(23, 52)
#define CK_EXPONENT_BIAS CK_BY_TYPE(127, 1023)
#define CK_SMALLEST CK_BY_TYPE(FLT_MIN, DBL_MIN)
#define CK_LARGEST CK_BY_TYPE(FLT_MAX, DBL_MAX)
#define CK_INFINITY ((real)INFINITY)
/* Adding this rounds a small number to an integer, and leaves that in the low bits. */
#define CK_ROUNDER CK_BY_TYPE(0x1.8p23f, 0x1.8p52)

#include CK_SIMD_HEADER

/* Long chains of arithmetic take up to CK_BATCH vectors through each step together. That keeps an
 * in-order core busy, and the chains from filling the scheduler of an out-of-order one. */
#define CK_BATCH 4
#define EACH(i) CK_UNROLL for (int i = 0; i < count; i++)

#if CK_LANES == 1
typedef real_bits vbits;
#else
typedef real_bits vbits __attribute__((vector_size(sizeof(vec))));
#endif

typedef union {
    vec value;
    vbits bits;
} vec_or_bits;

CK_INLINE vbits v_bits(vec v) { return (vec_or_bits){.value = v}.bits; }
CK_INLINE vec v_from_bits(vbits bits) { return (vec_or_bits){.bits = bits}.value; }
CK_INLINE vec v_zero(void) { return v_splat(0); }
CK_INLINE vec v_abs(vec v) { return v_from_bits(v_bits(v) & (~(real_bits)0 >> 1)); }

/* a * b, for the few places where a subnormal operand matters. */
CK_INLINE vec v_mul_subnormal(vec a, vec b) {
#ifdef CK_FLUSHES_INPUTS
    return v_mul_by_lane(a, b);
#else
    return a * b;
#endif
}

CK_INLINE int is_whole(ptrdiff_t count) {
#ifdef CK_HAS_BYTE_MASKS
    return __builtin_constant_p(count) && count >= CK_LANES; /* a mask costs less than a branch */
#else
    return count >= CK_LANES;
#endif
}

/* Like v_load_part and v_store_part, for any count from 1. */
CK_INLINE vec v_load_upto(const real *p, ptrdiff_t count, vec fill) {
    return is_whole(count) ? v_load(p) : v_load_part(p, (int)ck_min(count, CK_LANES), fill);
}

CK_INLINE void v_store_upto(real *p, ptrdiff_t count, vec v) {
    if (is_whole(count)) v_store(p, v);
    else v_store_part(p, (int)ck_min(count, CK_LANES), v);
}

#endif
