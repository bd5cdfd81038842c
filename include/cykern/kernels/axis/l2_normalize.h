/* x / max(norm, epsilon). The squares are summed as they are; only if a sum overflowed or lost
 * digits to underflow is it taken again, with x scaled by a power of two (`held`) first. */
#include "../../math/log.h"
#include "../sweep.h"

/* Squares that underflow cannot disturb a sum of this size. */
#define SAFE_SUM CK_BY_TYPE(0x1p-60f, 0x1p-900)

VISITOR(visit_magnitude) {
    EACH(i) v->x[i] = v_abs(v->x[i]);
    v->main = combine_batch(v->x, count, PEAKS);
}

VISITOR(visit_square) {
    vec *x = v->x, pairs[CK_BATCH / 2];
    /* The cap keeps infinities from turning the compensated sum into NaN. */
    if (tune->general)
        EACH(i) x[i] = v_min(v_splat(8), v_abs(v_mul_subnormal(x[i], state->held)));
    EACH(i) pairs[i / 2] = i % 2 ? v_mul_add(x[i], x[i], pairs[i / 2]) : x[i] * x[i];
    v->main = combine_batch(pairs, (count + 1) / 2, SUMS);
}

VISITOR(visit_unit) {
    if (tune->general)
        EACH(i) v->x[i] = v_mul_subnormal(v->x[i], state->held);
    EACH(i) v->out[i] = v_mul_subnormal(v->x[i], state->scale);
}

static void choose_prescales(ck_slices *slices, const slice_totals *totals) {
    vec limit = v_splat(CK_EXPONENT_BIAS - 1);
    FOR_EACH_GROUP(group, slices) {
        slice_state *state = (slice_state *)slices->state + group;
        state->peak = totals[group].main.high;
        state->held = v_power_of_two(-v_max(-limit, v_min(limit, v_split_binary(state->peak).exponent)));
    }
}

/* Returns whether every sum could be trusted. */
static int invert_norms(ck_slices *slices, const slice_totals *totals) {
    double epsilon = slices->settings.epsilon;
    /* Under a large enough epsilon, it does not matter how small a small norm is. */
    vec least = v_splat(epsilon * epsilon >= 4 * (double)SAFE_SUM ? -1 : SAFE_SUM), untrusted = v_zero();
    FOR_EACH_GROUP(group, slices) {
        slice_state *state = (slice_state *)slices->state + group;
        vec sum = sum_value(totals[group].main), floor = v_splat((real)epsilon);
        if (slices->general) {
            floor = v_max(v_splat(CK_SMALLEST), floor * state->held);
            sum += v_keep_if(v_equal(state->peak, v_splat(CK_INFINITY)), state->peak);
        } else {
            vec live = live_lanes(sum, slices, group, 1);
            untrusted += v_select(v_less(least, live), live - live, v_splat(1));
        }
        state->scale = v_splat(1) / v_max(floor, v_sqrt(sum));
    }
    return !v_any(v_less(v_zero(), v_zero_if(v_equal(untrusted, v_zero()), v_splat(1))));
}

static ck_phase l2_normalize_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_START) return CK_SUM;
    if (finished == CK_PEAK) choose_prescales(slices, totals);
    if (finished == CK_SUM && !invert_norms(slices, totals)) {
        slices->general = 1;
        return CK_PEAK;
    }
    return finished + 1;
}

static void l2_normalize_sweep(ck_phase phase, const ck_sweep *request) {
    if (phase == CK_PEAK) sweep(request, visit_magnitude, PEAKS | PADS_ZERO);
    else if (phase == CK_SUM) sweep_either(request, visit_square, SUMS | PADS_ZERO);
    else sweep_either(request, visit_unit, WRITES | PADS_ZERO | FETCHES_X | FETCHES_OUT);
}

static void l2_normalize_sweep_together(const ck_sweep *const *requests) {
    sweep_passes(
        requests,
        (passes){.first = {visit_square, SUMS | PADS_ZERO | FETCHES_X}, {visit_unit, WRITES | PADS_ZERO | FETCHES_OUT}},
        0);
}

static const ck_axis_kernel l2_normalize_kernel = {
    "l2_normalize",
    l2_normalize_advance,
    l2_normalize_sweep,
    l2_normalize_sweep_together,
    CK_SUM,
    2,
    .short_row = CK_LANES == 1 ? 0 : CK_BY_TYPE(11, 5),
    .picoseconds = 2000,
};
