/* peak + log(sum(exp(x - peak))), and on request the sign of the sum. */
#include "../exponentials.h"

static ck_phase logsumexp_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_PEAK) place_windows(slices, totals);
    if (finished != CK_SUM) return finished + 1;
    take_logs(slices, totals);
    FOR_EACH_GROUP(group, slices) {
        const slice_state *state = (slice_state *)slices->state + group;
        vmask empty = v_equal(((const slice_totals *)totals)[group].side.high, v_zero());
        vec peak = v_select(empty, v_splat(-CK_INFINITY), state->peak);
        ((vec *)slices->result)[group] = add_scaled_down(peak + state->scale, state->offset);
        if (slices->sign) ((vec *)slices->sign)[group] = v_zero_if(empty, v_splat(1)) + (state->scale - state->scale);
    }
    return CK_DONE;
}

static void logsumexp_sweep(ck_phase phase, const ck_sweep *request) {
    if (phase == CK_PEAK) sweep_peak(request);
    else sweep_rest(request);
}

static const ck_axis_kernel logsumexp_kernel = {
    "logsumexp", logsumexp_advance, logsumexp_sweep, sweep_peak_and_rest, CK_PEAK, 2,
    .reduces = 1, .short_row = SHORT_ROW_FOR_EXP, .picoseconds = 4000,
};
