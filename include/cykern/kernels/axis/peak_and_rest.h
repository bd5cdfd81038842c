/* What a piece of a slice contributes to the whole: its peak (-inf if nothing is left), and as
 * the second output sum(exp(beta * (x - peak))) - 1, to full relative precision. */
#include "../exponentials.h"

static ck_phase peak_and_rest_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_PEAK) place_windows(slices, totals);
    if (finished != CK_SUM) return finished + 1;
    tuning tune = tuning_for(&slices->settings, 1);
    FOR_EACH_GROUP(group, slices) {
        const slice_state *state = (slice_state *)slices->state + group;
        const slice_totals *sums = (const slice_totals *)totals + group;
        vec scaled_rest;
        ((vec *)slices->result)[group] = true_peak(state, sums);
        relative_rests((vec *)slices->sign + group, &scaled_rest, state, sums, 1, &tune);
    }
    return CK_DONE;
}

static const ck_axis_kernel peak_and_rest_kernel = {
    "peak_and_rest", peak_and_rest_advance,          sweep_peak_or_rest,  sweep_peak_and_rest, CK_PEAK, 2,
    .reduces = 1,    .short_row = SHORT_ROW_FOR_EXP, .picoseconds = 4000,
};
