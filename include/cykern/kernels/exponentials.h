/* What softmax and its relatives share: each slice's peak, its terms exp(beta * x), and the
 * logarithm of their sum. The drivers fold masks and the sign of beta into x, so beta > 0 here. */
#ifndef CYKERN_EXPONENTIALS_H
#define CYKERN_EXPONENTIALS_H

#include "../math/log.h"
#include "sweep.h"

#define SHORT_ROW_FOR_EXP (CK_LANES == 1 ? 0 : CK_BY_TYPE(19, 12))

VISITOR(visit_value) { v->main = combine_batch(v->x, count, PEAKS); }

static void sweep_peak(const ck_sweep *request) { sweep(request, visit_value, PEAKS); }

CK_INLINE int beta_is_one(const ck_settings *settings) {
    return settings->before * settings->after * settings->rate == 1;
}

/* Beyond EXP_REACH the peak is subtracted, which is exact for every entry close enough to count.
 * Sets peak (0 for a slice with nothing left), offset and window. */
CK_INLINE void place_windows_with(ck_slices *slices, const slice_totals *totals, int general) {
    tuning tune = tuning_for(&slices->settings, general);
    slice_state *states = slices->state;
    vec any_far = v_zero();
    FOR_EACH_GROUP(group, slices) {
        vec peak = v_zero_if(v_equal(totals[group].main.high, v_splat(-CK_INFINITY)), totals[group].main.high);
        vec shrunk = general ? peak * tune.before : peak, scaled = general ? shrunk * tune.after : peak;
        vmask far = v_less(v_splat(EXP_REACH), v_abs(scaled * tune.base.rate));
        any_far += v_keep_if(far, v_splat(1));
        states[group].peak = peak;
        states[group].offset = v_keep_if(far, -shrunk);
        states[group].window = exp_window_for_peak(v_zero_if(far, scaled), &tune.base);
    }
    slices->general = general || v_any(v_less(v_zero(), any_far));
}

static void place_windows(ck_slices *slices, const slice_totals *totals) {
    if (beta_is_one(&slices->settings)) place_windows_with(slices, totals, 0);
    else place_windows_with(slices, totals, 1);
}

CK_INLINE vec shifted(vec x, const slice_state *state, const tuning *tune) {
    return tune->general ? v_mul_add(x, tune->before, state->offset) * tune->after : x;
}

CK_INLINE void terms_of(vec *terms, const vec *x, int count, const slice_state *state, const tuning *tune) {
    EACH(i) terms[i] = shifted(x[i], state, tune);
    exp_each(terms, count, state->window, &tune->base);
}

/* beta * (x - peak), without overflow in the difference. */
CK_INLINE vec below_peak(vec x, vec peak, const tuning *tune) {
    if (!tune->general) return x - peak;
    return v_mul_add(x, tune->before, -peak * tune->before) * (tune->after * tune->base.rate);
}

/* Entries at the peak are counted and not summed, or they would swamp the digits of the rest. */
VISITOR(visit_rest) {
    vec terms[CK_BATCH];
    terms_of(terms, v->x, count, state, tune);
    EACH(i) {
        vmask at_peak = v_equal(v->x[i], state->peak);
        terms[i] = v_zero_if(at_peak, terms[i]);
        v->side = v_count(v->side, at_peak);
    }
    v->main = combine_batch(terms, count, SUMS);
}

static void sweep_rest(const ck_sweep *request) {
    sweep_either(request, visit_rest, SUMS | COUNTS_SIDE | FETCHES_X | FETCHES_OUT);
}

static void sweep_peak_or_rest(ck_phase phase, const ck_sweep *request) {
    if (phase == CK_PEAK) sweep_peak(request);
    else sweep_rest(request);
}

static void sweep_peak_and_rest(const ck_sweep *const *requests) {
    sweep_passes(requests, (passes){.first = {visit_value, PEAKS | FETCHES_X}, {visit_rest, SUMS | COUNTS_SIDE}}, 0);
}

CK_INLINE vec true_peak(const slice_state *state, const slice_totals *totals) {
    return v_select(v_equal(totals->side.high, v_zero()), v_splat(-CK_INFINITY), state->peak);
}

/* rest = sum(exp(beta * (x - peak))) - 1, or 0 with nothing left. `scaled` is 2^64 times its part from below the peak.
 */
CK_INLINE void relative_rests(vec *rest, vec *scaled, const slice_state *states, const slice_totals *totals, int count,
                              const tuning *tune) {
    vec down = v_splat(0x1p-64), peak_term[CK_BATCH], power[CK_BATCH];
    EACH(i) {
        vec peak = states[i].peak;
        peak_term[i] =
            shifted(tune->general ? v_zero_if(v_equal(peak, v_splat(CK_INFINITY)), peak) : peak, &states[i], tune);
        exp_reduce(&peak_term[i], &power[i], 1, states[i].window, &tune->base);
    }
    /* It is about 2^64, except in a slice that holds +inf. */
    EACH(i) power[i] = v_max(v_splat(0.5), power[i] * down);
    exp_finish(peak_term, power, count);
    EACH(i) scaled[i] = sum_value(totals[i].main) / peak_term[i];
    EACH(i) rest[i] = v_mul_add(scaled[i], down, v_max(v_zero(), sum_value(totals[i].side) - v_splat(1)));
}

/* Sets scale to log(1 + rest). Where that is too small for the type, offset holds it times 2^64. */
CK_INLINE void take_batch_of_logs(slice_state *states, const slice_totals *totals, int count, const tuning *tune) {
    vec log[CK_BATCH], scaled[CK_BATCH];
    relative_rests(log, scaled, states, totals, count, tune);
    log1p_each(log, count);
    EACH(i) states[i].scale = log[i];
    EACH(i)
        states[i].offset =
            v_keep_if(v_less(log[i], v_splat(CK_SMALLEST)), v_mul_sub(log[i], v_splat(0x1p64), scaled[i]));
}

CK_INLINE void take_logs_with(ck_slices *slices, const slice_totals *totals, int general) {
    tuning tune = tuning_for(&slices->settings, general);
    slice_state *states = slices->state;
    ptrdiff_t group = 0, groups = (slices->count + CK_LANES - 1) / CK_LANES;
    for (; group + CK_BATCH <= groups; group += CK_BATCH)
        take_batch_of_logs(states + group, totals + group, CK_BATCH, &tune);
    for (; group < groups; group++) take_batch_of_logs(states + group, totals + group, 1, &tune);
}

static void take_logs(ck_slices *slices, const slice_totals *totals) {
    if (slices->general) take_logs_with(slices, totals, 1);
    else take_logs_with(slices, totals, 0);
}

/* The log of the sum where probabilities exist, and NaN in a slice that holds +inf. */
CK_INLINE vec log_normalizer(const slice_state *state) { return state->scale + (state->peak - state->peak); }

#endif
