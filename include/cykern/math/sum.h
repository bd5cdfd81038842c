/* Sums that carry their own rounding error, so that they do not drift with length. */
#ifndef CYKERN_SUM_H
#define CYKERN_SUM_H

#include "../simd.h"

typedef struct {
    vec high, low;
} long_sum;

/* Exact unless the term exceeds the sum, which can happen only once each time the sum doubles. */
CK_INLINE long_sum sum_add(long_sum sum, vec term) {
    vec high = sum.high + term;
    return (long_sum){high, sum.low + (term - (high - sum.high))};
}

/* Exact, for operands of any size and sign. */
CK_INLINE long_sum sum_of_two(vec a, vec b) {
    vec high = a + b, from_b = high - a;
    return (long_sum){high, (a - (high - from_b)) + (b - from_b)};
}

CK_INLINE long_sum sum_merge(long_sum a, long_sum b) {
    long_sum sum = sum_of_two(a.high, b.high);
    return (long_sum){sum.high, (a.low + b.low) + sum.low};
}

CK_INLINE vec sum_value(long_sum sum) { return sum.high + sum.low; }

/* base + term * 2^-64, right even where the product alone would be flushed to zero. */
CK_INLINE vec add_scaled_down(vec base, vec term) {
    vec down = v_splat(0x1p-64), sum = v_mul_add(term, down, base);
#if !defined(CK_FUSES) || defined(CK_FLUSHES_INPUTS)
    sum = v_select(v_less(v_abs(base), v_splat(1)), (v_mul_subnormal(base, v_splat(0x1p64)) + term) * down, sum);
#endif
    return sum;
}

#endif
