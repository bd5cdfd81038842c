/* exp(beta * x) / sum(exp(beta * x)). The terms wait for their scale where the tile has room for them. */
#include "../exponentials.h"

VISITOR(visit_term) {
    terms_of(v->out, v->x, count, state, tune);
    v->main = combine_batch(v->out, count, SUMS);
}

VISITOR(visit_stored_term) {
    EACH(i) v->out[i] = v->x[i] * state->scale;
}

VISITOR(visit_probability) {
    terms_of(v->out, v->x, count, state, tune);
    EACH(i) v->out[i] *= state->scale;
}

static ck_phase softmax_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    if (finished == CK_PEAK) place_windows(slices, totals);
    if (finished == CK_SUM) {
        slice_state *states = slices->state;
        /* Only a slice with nothing left sums to less than 1. */
        FOR_EACH_GROUP(group, slices)
            states[group].scale = v_splat(1) / v_max(v_splat(1), sum_value(((const slice_totals *)totals)[group].main));
    }
    return finished + 1;
}

static void softmax_sweep(ck_phase phase, const ck_sweep *request) {
    if (phase == CK_PEAK) sweep_peak(request);
    else if (phase == CK_SUM) sweep_either(request, visit_term, SUMS | WRITES | INTO_TERMS | FETCHES_X | FETCHES_OUT);
    else if (request->tile->terms_stay) sweep(request, visit_stored_term, READS_TERMS | WRITES);
    else sweep(request, visit_probability, WRITES | GENERAL);
}

static void softmax_sweep_together(const ck_sweep *const *requests) {
    sweep_passes(requests,
                 (passes){{visit_value, PEAKS | FETCHES_X},
                          {visit_term, SUMS | WRITES | INTO_TERMS},
                          {visit_stored_term, READS_TERMS | WRITES | FETCHES_OUT}},
                 0);
}

static const ck_axis_kernel softmax_kernel = {
    "softmax",
    softmax_advance,
    softmax_sweep,
    softmax_sweep_together,
    CK_PEAK,
    3,
    .keeps_terms = 1,
    .short_row = SHORT_ROW_FOR_EXP,
    .picoseconds = 4000,
};
