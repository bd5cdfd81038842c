/* -log_softmax at each slice's label. */
#include "../exponentials.h"

/* The labelled entry travels as a second maximum: it is -inf in every tile but its own. */
static void pick_labelled(const ck_sweep *request) {
    const ck_tile *tile = request->tile;
    const ck_slices *slices = request->slices;
    slice_totals *totals = request->totals;
    double first = (double)tile->first, end = (double)(tile->first + tile->length);
    ptrdiff_t slice_step = tile->band ? (ptrdiff_t)sizeof(real) : tile->x.stride;
    ptrdiff_t class_step = tile->band ? tile->x.stride : (ptrdiff_t)sizeof(real);
    for (ptrdiff_t slice = 0; slice < slices->count; slice++) {
        double label = slices->labels[slice];
        real picked = -CK_INFINITY;
        if (label >= first && label < end)
            picked = *(real *)(tile->x.data + slice * slice_step + (ptrdiff_t)(label - first) * class_step);
        LANE(totals, side.high, slice) = picked;
    }
}

static void check_labels(ck_slices *slices) {
    real *loss = slices->result;
    double ignored = slices->settings.ignored_label, classes = slices->settings.classes;
    int bad = 0;
    for (ptrdiff_t slice = 0; slice < slices->count; slice++) {
        double label = slices->labels[slice];
        loss[slice] = label == ignored ? 0 : loss[slice];
        bad |= (label != ignored) & ((label < 0) | (label >= classes));
    }
    slices->bad_label |= bad;
}

static ck_phase cross_entropy_advance(ck_phase finished, ck_slices *slices, const void *totals) {
    slice_state *states = slices->state;
    if (finished == CK_PEAK) {
        place_windows(slices, totals);
        FOR_EACH_GROUP(group, slices) states[group].held = ((const slice_totals *)totals)[group].side.high;
    }
    if (finished != CK_SUM) return finished + 1;
    take_logs(slices, totals);
    tuning tune = tuning_for(&slices->settings, 1);
    FOR_EACH_GROUP(group, slices) {
        const slice_state *state = &states[group];
        ((vec *)slices->result)[group] = log_normalizer(state) - below_peak(state->held, state->peak, &tune);
    }
    check_labels(slices);
    return CK_DONE;
}

static void cross_entropy_sweep(ck_phase phase, const ck_sweep *request) {
    sweep_peak_or_rest(phase, request);
    if (phase == CK_PEAK) pick_labelled(request);
}

static void cross_entropy_sweep_together(const ck_sweep *const *requests) {
    sweep_peak_and_rest(requests);
    pick_labelled(requests[0]);
}

static const ck_axis_kernel cross_entropy_kernel = {
    "cross_entropy", cross_entropy_advance,          cross_entropy_sweep, cross_entropy_sweep_together, CK_PEAK, 2,
    .reduces = 1,    .short_row = SHORT_ROW_FOR_EXP, .picoseconds = 4000,
};
