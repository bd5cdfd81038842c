/* exp(rate * x) * 2^shift, for a rate in [1, 2).
 *
 * Shifting by a power of two is exact, where subtracting the maximum from x would round.
 * Domain: the result does not overflow, and rate * x is -inf, NaN, under the window's floor or
 * within 1.38 * EXP_REACH of zero. Error: under 1.5 ULP at rate 1 (tests/test_primitives.py). */
#ifndef CYKERN_EXP_H
#define CYKERN_EXP_H

#include "polynomial.h"

#define EXP_REACH CK_BY_TYPE(1024, 8192)
/* Leaves room for the bits of n, so that n * step_high is exact without a fused multiply-add. */
#define EXP_STEP_ROUNDER CK_BY_TYPE(0x1.8p39, 0x1.8p13)

/* With a table of 2^(j / 16), n has a fraction, and the polynomial is far shorter. */
#ifdef CK_HAS_LOOKUP
#define EXP_ROUNDER (CK_ROUNDER / 16 + CK_EXPONENT_BIAS)
#define EXP_ZERO_STEPS (CK_EXPONENT_BIAS + 64)
#define EXP_REDUCED_TAIL EXP_NARROW_TAIL
CK_INLINE vec exp_power(vec rounded) { return v_scale(v_lookup(EXP_TABLE, rounded), rounded - v_splat(EXP_ROUNDER)); }
#else
#define EXP_ROUNDER (CK_ROUNDER + CK_EXPONENT_BIAS)
#define EXP_ZERO_STEPS CK_EXPONENT_BIAS
#define EXP_REDUCED_TAIL EXP_TAIL
CK_INLINE vec exp_power(vec rounded) { return v_from_bits(v_bits(rounded) << CK_MANTISSA_BITS); }
#endif

/* x = n * step + r, where step = ln(2) / rate = step_high + step_low. */
typedef struct {
    vec rate, per_step, step_high, step_low;
} exp_base;

CK_INLINE exp_base exp_base_for(double rate) {
    double high = (CK_LN2 / rate + EXP_STEP_ROUNDER) - EXP_STEP_ROUNDER;
    double low = (fma(-high, rate, CK_LN2) + CK_LN2_REMAINDER) / rate;
    return (exp_base){v_splat((real)rate), v_splat((real)(rate / CK_LN2)), v_splat((real)high), v_splat((real)low)};
}

/* `bias` holds the shift, ready to become an exponent field. At and under `floor` the result is 0. */
typedef struct {
    vec bias, floor;
} exp_window;

CK_INLINE exp_window exp_window_for_shift(vec shift, const exp_base *base) {
    vec steps_at_zero = v_splat(-EXP_ZERO_STEPS) - shift;
    return (exp_window){shift + v_splat(EXP_ROUNDER), steps_at_zero * (base->step_high + base->step_low)};
}

CK_INLINE vec exp_window_shift(exp_window window) { return window.bias - v_splat(EXP_ROUNDER); }

/* The window that takes `peak` to about 2^64, so that terms far too small to count alone still add up. */
CK_INLINE exp_window exp_window_for_peak(vec peak, const exp_base *base) {
    vec rounded = v_mul_add(peak, base->per_step, v_splat(CK_ROUNDER));
    return exp_window_for_shift(v_splat(CK_ROUNDER + 64) - rounded, base);
}

/* Replaces x by r, where x = n * step + r / rate, and sets power to 2^(n + shift). */
CK_INLINE void exp_reduce(vec *x, vec *power, int count, exp_window window, const exp_base *base) {
    vec n[CK_BATCH];
    EACH(i) x[i] = v_max(window.floor, x[i]);
    EACH(i) power[i] = v_mul_add(x[i], base->per_step, window.bias);
    EACH(i) n[i] = power[i] - window.bias;
    EACH(i) x[i] = v_mul_sub(n[i], base->step_high, x[i]);
    EACH(i) x[i] = v_mul_sub(n[i], base->step_low, x[i]) * base->rate;
    EACH(i) power[i] = exp_power(power[i]);
}

/* Replaces a small r by exp(r) - 1. */
CK_INLINE void expm1_each(vec *r, int count, const real *tail, int terms) {
    vec square[CK_BATCH], sum[CK_BATCH];
    EACH(i) square[i] = r[i] * r[i];
    polynomial(sum, r, square, count, tail, terms);
    EACH(i) r[i] = v_mul_add(sum[i], square[i], r[i]);
}

/* Replaces r by exp(r) * power. */
CK_INLINE void exp_finish(vec *r, const vec *power, int count) {
    expm1_each(r, count, WITH_COUNT(EXP_REDUCED_TAIL));
    EACH(i) r[i] = v_mul_add(r[i], power[i], power[i]);
}

CK_INLINE void exp_each(vec *x, int count, exp_window window, const exp_base *base) {
    vec power[CK_BATCH];
    exp_reduce(x, power, count, window, base);
    exp_finish(x, power, count);
}

#endif
