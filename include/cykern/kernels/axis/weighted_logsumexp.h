/* log|sum(weight * exp(x))| and its sign. A first peak finds the largest x, which becomes the offset, so
 * that its weights add up unrounded. Unless the weights are tame, a second finds the largest term:
 * a weight's exponent joins x's, so no weight overflows or hides one. */
#include "../exponentials.h"

/* How far the slices have got, in `general`. Tame weights are 0, or positive and of moderate size. */
enum { TAME, WILD, WILD_WITH_OFFSETS };

CK_INLINE vec unless_weightless(vec x, vec weight) {
    return v_select(v_equal(v_mul_subnormal(weight, v_splat(0x1p64)), v_zero()), v_splat(-CK_INFINITY), x);
}

/* Replaces x by exp(x + low), in its window. */
CK_INLINE void exp_of_sums(vec *x, const vec *low, int count, exp_window window, const tuning *tune) {
    vec power[CK_BATCH];
    exp_reduce(x, power, count, window, &tune->base);
    EACH(i) x[i] += v_keep_if(v_less(v_abs(low[i]), v_splat(1)), low[i]);
    exp_finish(x, power, count);
}

/* Any other weight shows as an infinite peak. */
VISITOR(visit_tame_value) {
    EACH(i) {
        vec weight = v->weight[i], clamped = v_min(weight, v_splat(0x1p30));
        vmask tame = v_equal(weight, v_max(clamped, v_splat(0x1p-60)));
        v->x[i] = unless_weightless(v_select(tame, v->x[i], v_splat(CK_INFINITY)), weight);
    }
    v->main = combine_batch(v->x, count, PEAKS);
}

VISITOR(visit_tame_term) {
    vec terms[CK_BATCH], low[CK_BATCH], apart[CK_BATCH];
    EACH(i) {
        long_sum near = sum_of_two(unless_weightless(v->x[i], v->weight[i]), -state->offset);
        terms[i] = near.high, low[i] = near.low;
    }
    exp_of_sums(terms, low, count, state->window, tune);
    EACH(i) {
        vmask at_peak = v_equal(v->x[i], state->offset);
        terms[i] *= v->weight[i];
        apart[i] = v_keep_if(at_peak, terms[i]), terms[i] = v_zero_if(at_peak, terms[i]);
    }
    v->main = combine_batch(terms, count, SUMS);
    v->side = combine_batch(apart, count, SUMS);
}

/* An infinite or NaN weight moves into x, unless the term is left out. */
CK_INLINE vec kept_value(vec x, vec weight) {
    vec infinity = v_splat(CK_INFINITY), magnitude = v_abs(weight);
    x = v_select(v_equal(x, -infinity), x, x + v_zero_if(v_less(magnitude, infinity), magnitude));
    return unless_weightless(x, weight);
}

/* weight * exp(x - offset) = mantissa * 2^exponent * exp(near). `size` is about its logarithm. */
typedef struct {
    long_sum near;
    vec mantissa, exponent, size;
    vmask infinite;
} weighted_term;

CK_INLINE weighted_term weigh(vec x, vec weight, const slice_state *state) {
    x = kept_value(x, weight);
    vmask subnormal = v_less(v_abs(weight), v_splat(CK_SMALLEST));
    binary_parts parts = v_split_binary(v_select(subnormal, v_mul_subnormal(weight, v_splat(0x1p64)), weight));
    vec exponent = parts.exponent - v_keep_if(subnormal, v_splat(64));
    long_sum near = sum_of_two(x, -state->offset);
    return (weighted_term){near, parts.mantissa, exponent, v_mul_add(exponent, v_splat((real)CK_LN2), near.high),
                           v_equal(x, v_splat(CK_INFINITY))};
}

VISITOR(visit_kept_value) {
    EACH(i) v->x[i] = kept_value(v->x[i], v->weight[i]);
    v->main = combine_batch(v->x, count, PEAKS);
}

VISITOR(visit_term_size) {
    EACH(i) v->x[i] = weigh(v->x[i], v->weight[i], state).size;
    v->main = combine_batch(v->x, count, PEAKS);
}

/* The largest terms are summed apart: if they cancel, those within the window are still there. Infinite
 * terms count 1 each, the positive ones in `side` and the negative ones in `main`. */
VISITOR(visit_weighted_term) {
    vec apart[CK_BATCH], rest[CK_BATCH];
    EACH(i) {
        weighted_term w = weigh(v->x[i], v->weight[i], state);
        exp_window window = {state->window.bias + w.exponent,
                             v_mul_sub(w.exponent, v_splat((real)CK_LN2), state->window.floor)};
        vec value = w.near.high;
        exp_of_sums(&value, &w.near.low, 1, window, tune);
        vec term = v_select(w.infinite, w.mantissa, w.mantissa * value);
        apart[i] = v_select(w.infinite, v_max(v_zero(), term), v_keep_if(v_equal(w.size, state->peak), term));
        rest[i] = term - apart[i];
    }
    v->main = combine_batch(rest, count, SUMS);
    v->side = combine_batch(apart, count, SUMS);
}

static ck_phase take_weighted_peaks(ck_slices *slices, const slice_totals *totals) {
    exp_base base = exp_base_for(1);
    int stage = slices->general, wild = 0;
    FOR_EACH_GROUP(group, slices) {
        slice_state *state = (slice_state *)slices->state + group;
        vec found = totals[group].main.high;
        /* On Arm, a NaN hides an infinity. */
        wild |= v_any(v_less(v_zero(), v_zero_if(v_less(found, v_splat(CK_INFINITY)), v_splat(1))));
        if (stage != WILD_WITH_OFFSETS) state->offset = v_keep_if(v_less(v_splat(-CK_INFINITY), found), found);
        state->peak = stage == TAME ? v_zero() : v_keep_if(v_less(v_abs(found), v_splat(CK_INFINITY)), found);
        state->window = exp_window_for_peak(state->peak, &base);
    }
    if (stage == WILD_WITH_OFFSETS || (stage == TAME && !wild)) return CK_SUM;
    slices->general++;
    return CK_PEAK;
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
        vec octaves = parts.exponent - exp_window_shift(state->window);
        vec result = v_mul_add(octaves, LN2_HIGH, state->offset) + v_mul_add(octaves, LN2_LOW, fraction);
        vmask zero = v_less(v_abs(total.high), v_splat(CK_SMALLEST)), negative = v_less(total.high, v_zero());
        if (slices->sign) ((vec *)slices->sign)[group] = v_zero_if(zero, v_select(negative, -one, one)) + poison;
        else result = v_select(negative, not_a_number, result);
        ((vec *)slices->result)[group] = v_select(zero, v_splat(-CK_INFINITY), result) + poison;
    }
}

static ck_phase weighted_logsumexp_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_START) return CK_PEAK;
    if (finished == CK_PEAK) return take_weighted_peaks(slices, totals);
    finish_weighted(slices, totals);
    return CK_DONE;
}

static void weighted_logsumexp_sweep(ck_phase phase, const ck_sweep *request) {
    enum { FINDS = PEAKS | WEIGHTED, ADDS = SUMS | SUMS_SIDE | WEIGHTED | FETCHES_X };
    int stage = request->slices->general;
    if (stage == TAME && phase == CK_PEAK) sweep(request, visit_tame_value, FINDS);
    else if (stage == TAME) sweep(request, visit_tame_term, ADDS);
    else if (stage == WILD) sweep(request, visit_kept_value, FINDS);
    else if (phase == CK_PEAK) sweep(request, visit_term_size, FINDS);
    else sweep(request, visit_weighted_term, ADDS);
}

static const ck_axis_kernel weighted_logsumexp_kernel = {
    "weighted_logsumexp", weighted_logsumexp_advance,     weighted_logsumexp_sweep, NULL, CK_PEAK, 1,
    .reduces = 1,         .short_row = SHORT_ROW_FOR_EXP, .picoseconds = 9000,
};
