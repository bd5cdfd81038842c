/* A frame's logits as the lattice takes them. */
#include "../../ctc_api.h"
#include "../../math/exp.h"

CK_INLINE real across_lanes(vec v, int sums) {
    CK_UNROLL for (int width = CK_LANES; width > 1; width /= 2) v =
        sums ? v_evens(v, v) + v_odds(v, v) : v_max(v_evens(v, v), v_odds(v, v));
    real lanes[CK_LANES];
    v_store(lanes, v);
    return lanes[0];
}

static void center(double *logits, ptrdiff_t frames, ptrdiff_t columns, double *tops) {
    for (ptrdiff_t frame = 0; frame < frames; frame++, logits += columns) {
        vec peak = v_load(logits);
        for (ptrdiff_t at = CK_LANES; at < columns; at += CK_LANES) peak = v_max(peak, v_load(logits + at));
        real top = across_lanes(peak, 0);
        tops[frame] = top = top == -CK_INFINITY ? 0 : top;
        for (ptrdiff_t at = 0; at < columns; at += CK_LANES) v_store(logits + at, v_load(logits + at) - v_splat(top));
    }
}

/* 2^n for an integer n <= 0, and 0 once that is too small. */
CK_INLINE vec v_shrink_factor(vec n) {
    return v_from_bits(v_bits(v_max(v_splat(-CK_EXPONENT_BIAS), n) + v_splat(CK_ROUNDER + CK_EXPONENT_BIAS))
                       << CK_MANTISSA_BITS);
}

CK_INLINE vec exponentiate_batch(const double *logits, double *emissions, int count) {
    exp_base base = exp_base_for(1);
    vec r[CK_BATCH], n[CK_BATCH], sum = v_zero();
    EACH(i) {
        vec x = v_load(logits + i * CK_LANES);
        n[i] = v_mul_add(x, base.per_step, v_splat(CK_ROUNDER)) - v_splat(CK_ROUNDER);
        /* Beyond 2^50 the exponent alone has all the digits there are. */
        r[i] =
            v_zero_if(v_less(x, v_splat(-0x1p50)), v_mul_sub(n[i], base.step_low, v_mul_sub(n[i], base.step_high, x)));
        n[i] = v_select(v_less(x, v_splat(CK_NEVER * 1e-10)), v_splat(CK_NEVER), n[i]);
    }
    expm1_each(r, count, WITH_COUNT(EXP_TAIL));
    EACH(i) r[i] += v_splat(1);
    EACH(i) {
        real mantissas[CK_LANES], exponents[CK_LANES], *pairs = emissions + 2 * i * CK_LANES;
        v_store(mantissas, r[i]), v_store(exponents, n[i]);
        for (int lane = 0; lane < CK_LANES; lane++)
            pairs[2 * lane] = mantissas[lane], pairs[2 * lane + 1] = exponents[lane];
        sum = v_mul_add(r[i], v_shrink_factor(n[i]), sum);
    }
    return sum;
}

static void exponentiate(const double *logits, ptrdiff_t frames, ptrdiff_t columns, double *emissions, double *sums) {
    for (ptrdiff_t frame = 0; frame < frames; frame++, logits += columns, emissions += 2 * columns) {
        vec sum = v_zero();
        ptrdiff_t at = 0;
        for (; at + CK_BATCH * CK_LANES <= columns; at += CK_BATCH * CK_LANES)
            sum += exponentiate_batch(logits + at, emissions + 2 * at, CK_BATCH);
        for (; at < columns; at += CK_LANES) sum += exponentiate_batch(logits + at, emissions + 2 * at, 1);
        sums[frame] = across_lanes(sum, 1);
    }
}
