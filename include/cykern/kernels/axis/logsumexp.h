/* peak + log(sum(exp(x - peak))), and on request the sign of the sum. */
#include "../exponentials.h"

static ck_phase logsumexp_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_PEAK) place_windows(slices, totals);
    if (finished != CK_SUM) return finished + 1;
    take_logs(slices, totals);
    FOR_EACH_GROUP(group, slices) {
        const slice_state *state = (slice_state *)slices->state + group;
        vec peak = true_peak(state, (const slice_totals *)totals + group);
        ((vec *)slices->result)[group] = add_scaled_down(peak, v_mul_add(state->scale, v_splat(0x1p64), state->offset));
        vec sign = v_zero_if(v_equal(peak, v_splat(-CK_INFINITY)), v_splat(1));
        if (slices->sign) ((vec *)slices->sign)[group] = sign + (state->scale - state->scale);
    }
    return CK_DONE;
}

static const ck_axis_kernel logsumexp_kernel = {
    "logsumexp",
    logsumexp_advance,
    sweep_peak_or_rest,
    sweep_peak_and_rest,
    CK_PEAK,
    2,
    .reduces = 1,
    .short_row = SHORT_ROW_FOR_EXP,
    .picoseconds = 4000,
};
