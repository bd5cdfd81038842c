/* The loops of every axis kernel: a visitor is applied to the vectors of a tile, along rows or
 * down columns, and what it yields is totalled per slice. Up to three such passes, each over a tile
 * of its own, can share one loop. */
#ifndef CYKERN_SWEEP_H
#define CYKERN_SWEEP_H

#include "pass.h"

typedef struct {
    pass first, second, third;
} passes;

#define EACH_PASS(step, ...)                                  \
    do {                                                      \
        if (p.third.flags) step(at3, p.third, __VA_ARGS__);   \
        if (p.second.flags) step(at2, p.second, __VA_ARGS__); \
        if (p.first.flags) step(at, p.first, __VA_ARGS__);    \
    } while (0)
#define CURSORS cursor *at, cursor *at2, cursor *at3

/* Visits `rest` vectors and `batches` whole batches, and goes to the start of the next run. The
 * odd vectors go first: they open the totals, and their latency hides behind the batches. */
CK_INLINE void visit_run(CURSORS, passes p, ptrdiff_t batches, int rest, int last_lanes, int columns,
                         const tuning *tune) {
    EACH_PASS(visit_batch, 0, rest, CK_LANES, last_lanes, 1, columns, tune);
    if (!batches) {
        EACH_PASS(move_on, 0, 0, 1, columns);
        return;
    }
    EACH_PASS(move_on, rest, CK_LANES - last_lanes, 0, columns);
    for (ptrdiff_t left = batches; left; left--) {
        EACH_PASS(visit_batch, 0, CK_BATCH, CK_LANES, CK_LANES, 0, columns, tune);
        EACH_PASS(move_on, CK_BATCH, 0, 0, columns);
    }
    EACH_PASS(move_on, -(batches * CK_BATCH + rest), last_lanes - CK_LANES, 1, columns);
}

/* Calls loop(..., batches, rest) with a constant `rest`, so that each case is a tight loop of its own. */
#define SPLIT_INTO_BATCHES(vectors, loop, ...)                           \
    do {                                                                 \
        ptrdiff_t whole = (ptrdiff_t)(((size_t)(vectors)-1) / CK_BATCH); \
        switch ((ptrdiff_t)(vectors)-whole * CK_BATCH) {                 \
        case 1: loop(__VA_ARGS__, whole, 1); break;                      \
        case 2: loop(__VA_ARGS__, whole, 2); break;                      \
        case 3: loop(__VA_ARGS__, whole, 3); break;                      \
        default: loop(__VA_ARGS__, whole, 4);                            \
        }                                                                \
    } while (0)

CK_INLINE void begin_row(cursor *at, pass p CK_UNUSED, ptrdiff_t group, ptrdiff_t lane) {
#define SPREAD(field) v_splat(((const real *)&at->states[group].field)[lane])
    at->state = (slice_state){
        SPREAD(peak), SPREAD(offset), SPREAD(scale), SPREAD(held), {SPREAD(window.bias), SPREAD(window.floor)}};
#undef SPREAD
}

CK_INLINE vec count_as_real(vec count) { return count - v_splat(CK_ROUNDER); }

CK_INLINE void end_row(cursor *at, pass p, ptrdiff_t lane) {
    if (p.flags & PEAKS) at->rows->main[lane] = at->running.main.high;
    if (p.flags & SUMS) at->rows->main[lane] = sum_value(at->running.main);
    if (p.flags & COUNTS_SIDE) at->rows->side[lane] = count_as_real(at->running.side.high);
    if (p.flags & SUMS_SIDE) at->rows->side[lane] = sum_value(at->running.side);
}

CK_INLINE void end_rows(cursor *at, pass p, ptrdiff_t group, int count) {
    if (p.flags & PEAKS) fold_peaks(&at->totals[group].main, at->rows->main, count);
    if (p.flags & SUMS) fold_sums(&at->totals[group].main, at->rows->main, count);
    if (p.flags & COUNTS_SIDE) fold_counts(&at->totals[group].side, at->rows->side, count);
    if (p.flags & SUMS_SIDE) fold_sums(&at->totals[group].side, at->rows->side, count);
}

CK_INLINE void visit_rows(CURSORS, passes p, ptrdiff_t group, int rows, int last_lanes, const tuning *tune,
                          ptrdiff_t batches, int rest) {
    for (ptrdiff_t lane = 0; lane < rows; lane++) {
        EACH_PASS(begin_row, group, lane);
        visit_run(at, at2, at3, p, batches, rest, last_lanes, 0, tune);
        EACH_PASS(end_row, lane);
    }
}

CK_INLINE void sweep_rows(CURSORS, passes p, ptrdiff_t count, const tuning *tune) {
    size_t last = (size_t)at->tile.length - 1;
    EACH_PASS(move_to, 0, 0, 0);
    for (ptrdiff_t group = 0; group * CK_LANES < count; group++) {
        int rows = (int)ck_min(count - group * CK_LANES, CK_LANES);
        SPLIT_INTO_BATCHES(last / CK_LANES + 1, visit_rows, at, at2, at3, p, group, rows, (int)(last % CK_LANES) + 1,
                           tune);
        EACH_PASS(end_rows, group, rows);
    }
}

CK_INLINE void begin_band(cursor *at, pass p CK_UNUSED, ptrdiff_t group) { at->state = at->states[group]; }

CK_INLINE void end_band(cursor *at, pass p, ptrdiff_t row, ptrdiff_t group) {
    slice_totals *totals = &at->totals[group], band = at->running;
    if (p.flags & PEAKS) totals->main.high = row ? v_max(totals->main.high, band.main.high) : band.main.high;
    if (p.flags & SUMS) totals->main = row ? sum_merge(totals->main, band.main) : band.main;
    if (p.flags & COUNTS_SIDE)
        totals->side = (long_sum){count_as_real(band.side.high) + (row ? totals->side.high : v_zero()), v_zero()};
    if (p.flags & SUMS_SIDE) totals->side = row ? sum_merge(totals->side, band.side) : band.side;
}

CK_INLINE void visit_band(CURSORS, passes p, ptrdiff_t row, ptrdiff_t groups, const tuning *tune, ptrdiff_t batches,
                          int rest) {
    for (ptrdiff_t group = 0; group < groups; group++) {
        EACH_PASS(begin_band, group);
        visit_run(at, at2, at3, p, batches, rest, CK_LANES, 1, tune);
        EACH_PASS(end_band, row, group);
    }
}

CK_INLINE void visit_last_columns(CURSORS, passes p, ptrdiff_t row, ptrdiff_t rows, ptrdiff_t group, int lanes,
                                  const tuning *tune) {
    EACH_PASS(begin_band, group);
    EACH_PASS(visit_batch, 0, 1, lanes, lanes, 1, 1, tune);
    for (; rows > 1 && (rows - 1) % CK_BATCH; rows--) EACH_PASS(visit_batch, rows - 1, 1, lanes, lanes, 0, 1, tune);
    for (; rows > 1; rows -= CK_BATCH) EACH_PASS(visit_batch, rows - CK_BATCH, CK_BATCH, lanes, lanes, 0, 1, tune);
    EACH_PASS(end_band, row, group);
}

/* Rows that lie far apart are taken a band at a time, so that each cache line is used whole. */
CK_INLINE void sweep_columns(CURSORS, passes p, ptrdiff_t count, const tuning *tune) {
    ptrdiff_t length = at->tile.length, band = at->tile.band, groups = (ptrdiff_t)((size_t)count / CK_LANES);
    int last_lanes = (int)((size_t)count % CK_LANES);
    for (ptrdiff_t row = 0; row < length; row += band) {
        ptrdiff_t rows = ck_min(band, length - row);
        EACH_PASS(move_to, row, 0, 1);
        SPLIT_INTO_BATCHES(rows, visit_band, at, at2, at3, p, row, groups, tune);
        if (last_lanes) visit_last_columns(at, at2, at3, p, row, rows, groups, last_lanes, tune);
    }
}

/* Tiles of one shape have the same strides, and saying so saves registers. */
CK_INLINE cursor cursor_for(const ck_sweep *request, const ck_tile *model, row_totals *rows) {
    ck_tile tile = *request->tile;
    tile.x.stride = model->x.stride, tile.out.stride = model->out.stride, tile.terms.stride = model->terms.stride;
    return (cursor){.tile = tile,
                    .states = request->slices->state,
                    .totals = request->totals,
                    .rows = rows,
                    .padded_terms = model->terms.data != model->out.data};
}

/* `requests` has one entry for each pass. */
CK_INLINE void sweep_passes(const ck_sweep *const *requests, passes p, int general) {
    tuning tune = tuning_for(&requests[0]->slices->settings, general);
    const ck_tile *model = requests[0]->tile;
    row_totals rows[2]; /* a third pass totals nothing */
    cursor first = cursor_for(requests[0], model, &rows[0]),
           second = cursor_for(requests[!!p.second.flags], model, &rows[1]);
    cursor third = cursor_for(requests[2 * !!p.third.flags], model, NULL);
    if (first.tile.band) sweep_columns(&first, &second, &third, p, requests[0]->slices->count, &tune);
    else sweep_rows(&first, &second, &third, p, requests[0]->slices->count, &tune);
}

CK_INLINE void sweep(const ck_sweep *request, visitor *visit, int flags) {
    sweep_passes(&request, (passes){.first = {visit, flags}}, flags & GENERAL);
}

/* Compiles the sweep twice, and runs the variant that the slices need. */
CK_INLINE void sweep_either(const ck_sweep *request, visitor *visit, int flags) {
    if (request->slices->general) sweep(request, visit, flags | GENERAL);
    else sweep(request, visit, flags);
}

#endif
