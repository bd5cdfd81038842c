/* log|sum(weight * exp(x))| and its sign. A weight's exponent joins x's, so the peak is that of
 * the terms themselves and no weight overflows or hides one. */
#include "../exponentials.h"

/* weight * exp(x) = mantissa * 2^exponent * exp(x). `size` is about its logarithm, less the offset. */
typedef struct {
    vec x, mantissa, exponent, size;
    vmask infinite;
} weighted_term;

CK_INLINE weighted_term weigh(vec x, vec weight, const slice_state *state) {
    vec infinity = v_splat(CK_INFINITY), magnitude = v_abs(weight);
    /* An infinite or NaN weight moves into x, unless the term is left out. */
    x = v_select(v_equal(x, -infinity), x, x + v_zero_if(v_less(magnitude, infinity), magnitude));
    vmask subnormal = v_less(magnitude, v_splat(CK_SMALLEST));
    weight = v_select(subnormal, v_mul_subnormal(weight, v_splat(0x1p64f)), weight);
    x = v_select(v_equal(weight, v_zero()), -infinity, x);
    binary_parts parts = v_split_binary(weight);
    vec exponent = parts.exponent - v_keep_if(subnormal, v_splat(64)), near = x - state->offset;
    return (weighted_term){near, parts.mantissa, exponent, v_mul_add(exponent, v_splat((real)CK_LN2), near),
                           v_equal(x, infinity)};
}

VISITOR(visit_term_size) {
    EACH(i) v->x[i] = weigh(v->x[i], v->weight[i], state).size;
    v->main = combine_batch(v->x, count, PEAKS);
}

/* The largest terms are summed apart: if they cancel, the rest is still there. Infinite terms
 * count 1 each, the positive ones in `side` and the negative ones in `main`. */
VISITOR(visit_weighted_term) {
    vec apart[CK_BATCH], rest[CK_BATCH];
    EACH(i) {
        weighted_term w = weigh(v->x[i], v->weight[i], state);
        exp_window window = {state->window.bias + w.exponent,
                             v_mul_sub(w.exponent, v_splat((real)CK_LN2), state->window.floor)};
        exp_each(&w.x, 1, window, &tune->base);
        vec term = v_select(w.infinite, w.mantissa, w.mantissa * w.x);
        apart[i] = v_select(w.infinite, v_max(v_zero(), term), v_keep_if(v_equal(w.size, state->peak), term));
        rest[i] = term - apart[i];
    }
    v->main = combine_batch(rest, count, SUMS);
    v->side = combine_batch(apart, count, SUMS);
}

/* A far peak becomes the offset, and is then sought again with the digits that this frees. */
static ck_phase place_weighted_windows(ck_slices *slices, const slice_totals *totals) {
    slice_state *states = slices->state;
    exp_base base = exp_base_for(1);
    int any_far = 0;
    FOR_EACH_GROUP(group, slices) {
        vec found = totals[group].main.high, peak = v_keep_if(v_less(v_abs(found), v_splat(CK_INFINITY)), found);
        if (!slices->general) {
            found = v_zero_if(v_equal(found, v_splat(-CK_INFINITY)), found);
            vmask far = v_less(v_splat(EXP_REACH), v_abs(found));
            states[group].offset = v_keep_if(far, found);
            any_far |= v_any(far);
        }
        states[group].peak = peak;
        states[group].window = exp_window_for_peak(peak, &base);
    }
    slices->general |= any_far;
    return any_far ? CK_PEAK : CK_SUM;
}

static void finish_weighted(ck_slices *slices, const slice_totals *totals) {
    vec one = v_splat(1), not_a_number = v_splat((real)NAN);
    FOR_EACH_GROUP(group, slices) {
        const slice_state *state = (slice_state *)slices->state + group;
        long_sum total = sum_merge(totals[group].main, totals[group].side);
        total = sum_of_two(total.high, total.low);
        vec clash = v_keep_if(v_less(totals[group].main.high * totals[group].side.high, v_zero()), not_a_number);
        vec poison = (total.high - total.high) + v_keep_if(v_equal(state->offset, v_splat(CK_INFINITY)), clash);

        binary_parts parts = v_split_binary(v_abs(total.high));
        vec f = parts.mantissa - one, fraction = f + total.low / total.high;
        add_log1p_excess(&fraction, &f, 1);
        vec result = state->offset + v_add_octaves(parts.exponent - exp_window_shift(state->window), fraction);
        vmask zero = v_less(v_abs(total.high), v_splat(CK_SMALLEST)), negative = v_less(total.high, v_zero());
        if (slices->sign) ((vec *)slices->sign)[group] = v_zero_if(zero, v_select(negative, -one, one)) + poison;
        else result = v_select(negative, not_a_number, result);
        ((vec *)slices->result)[group] = v_select(zero, v_splat(-CK_INFINITY), result) + poison;
    }
}

static ck_phase weighted_logsumexp_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_START) {
        FOR_EACH_GROUP(group, slices) ((slice_state *)slices->state)[group].offset = v_zero();
        return CK_PEAK;
    }
    if (finished == CK_PEAK) return place_weighted_windows(slices, totals);
    finish_weighted(slices, totals);
    return CK_DONE;
}

static void weighted_logsumexp_sweep(ck_phase phase, const ck_sweep *request) {
    if (phase == CK_PEAK) sweep(request, visit_term_size, PEAKS | WEIGHTED);
    else sweep(request, visit_weighted_term, SUMS | SUMS_SIDE | WEIGHTED | FETCHES_X);
}

static const ck_axis_kernel weighted_logsumexp_kernel = {
    "weighted_logsumexp", weighted_logsumexp_advance,     weighted_logsumexp_sweep, NULL, CK_PEAK, 1,
    .reduces = 1,         .short_row = SHORT_ROW_FOR_EXP, .picoseconds = 12000,
};
