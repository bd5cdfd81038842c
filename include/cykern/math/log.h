/* Logarithms. Each is within 2 ULP on its domain (tests/test_primitives.py). */
#ifndef CYKERN_LOG_H
#define CYKERN_LOG_H

#include "polynomial.h"

/* x = mantissa * 2^exponent, with |mantissa| in [0.75, 1.5). Domain: normal numbers. */
typedef struct {
    vec mantissa, exponent;
} binary_parts;

CK_INLINE binary_parts v_split_binary(vec x) {
    vbits field = (v_bits(v_abs(x)) + ((real_bits)1 << (CK_MANTISSA_BITS - 1))) >> CK_MANTISSA_BITS;
    vec mantissa = v_from_bits(v_bits(x) - ((field - CK_EXPONENT_BIAS) << CK_MANTISSA_BITS));
    vec exponent = v_from_bits(field | v_bits(v_splat(CK_ROUNDER))) - v_splat(CK_ROUNDER + CK_EXPONENT_BIAS);
    return (binary_parts){mantissa, exponent};
}

/* 2^n for an integer n in the range of normal exponents; 0 for the one below it. */
CK_INLINE vec v_power_of_two(vec n) {
    return v_from_bits(v_bits(n + v_splat(CK_ROUNDER + CK_EXPONENT_BIAS)) << CK_MANTISSA_BITS);
}

/* Adds log(1 + f) - f to sum, for f in [-0.5, 1] or NaN. The logarithm is 2 atanh(s), and 2s = f - s*f. */
CK_INLINE void add_log1p_excess(vec *sum, const vec *f, int count) {
    vec s[CK_BATCH], square[CK_BATCH], fourth[CK_BATCH], tail[CK_BATCH];
    EACH(i) s[i] = f[i] / (f[i] + v_splat(2));
    EACH(i) square[i] = s[i] * s[i];
    EACH(i) fourth[i] = square[i] * square[i];
    polynomial(tail, square, fourth, count, WITH_COUNT(ATANH_TAIL));
    EACH(i) tail[i] = v_mul_sub(square[i], tail[i], f[i]);
    EACH(i) sum[i] = v_mul_sub(s[i], tail[i], sum[i]);
}

/* ln(2) in two parts. The first is short enough that its product with any exponent is exact. */
#define LN2_HIGH v_splat((real)0x1.63p-1)
#define LN2_LOW v_splat((real)((CK_LN2 - 0x1.63p-1) + CK_LN2_REMAINDER))

/* Replaces z by log(1 + z), for z in [0, 2^100] or NaN. */
CK_INLINE void log1p_each(vec *z, int count) {
    vec one = v_splat(1), exponent[CK_BATCH], f[CK_BATCH];
    EACH(i) exponent[i] = v_split_binary(z[i] + one).exponent;
    EACH(i) f[i] = v_power_of_two(-exponent[i]);
    EACH(i) z[i] = f[i] = v_mul_add(z[i], f[i], f[i] - one);
    add_log1p_excess(z, f, count);
    EACH(i) z[i] = v_mul_add(exponent[i], LN2_HIGH, v_mul_add(exponent[i], LN2_LOW, z[i]));
}

#endif
