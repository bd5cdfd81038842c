/* beta * (x - peak) - log(sum(exp(beta * (x - peak)))). Neither part is positive, so nothing cancels. */
#include "../exponentials.h"

VISITOR(visit_log_probability) {
    EACH(i) v->out[i] = below_peak(v->x[i], state->peak, tune) - state->scale;
}

static ck_phase log_softmax_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_PEAK) place_windows(slices, totals);
    if (finished == CK_SUM) {
        slice_state *states = slices->state;
        take_logs(slices, totals);
        if (slices->general)
            FOR_EACH_GROUP(group, slices) states[group].scale = log_normalizer(&states[group]);
    }
    return finished + 1;
}

static void log_softmax_sweep(ck_phase phase, const ck_sweep *request) {
    if (phase != CK_EMIT) sweep_peak_or_rest(phase, request);
    else sweep_either(request, visit_log_probability, WRITES);
}

static void log_softmax_sweep_together(const ck_sweep *const *requests) {
    sweep_passes(requests,
                 (passes){{visit_value, PEAKS | FETCHES_X},
                          {visit_rest, SUMS | COUNTS_SIDE},
                          {visit_log_probability, WRITES | FETCHES_OUT}},
                 0);
}

static const ck_axis_kernel log_softmax_kernel = {
    "log_softmax",
    log_softmax_advance,
    log_softmax_sweep,
    log_softmax_sweep_together,
    CK_PEAK,
    3,
    .short_row = SHORT_ROW_FOR_EXP,
    .picoseconds = 4500,
};
