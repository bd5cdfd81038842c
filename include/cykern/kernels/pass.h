/* One pass over a tile: its visitor, and the cursor that feeds it a batch of vectors at a time. */
#ifndef CYKERN_PASS_H
#define CYKERN_PASS_H

#include "fold.h"

/* A visitor reads x and weight, and sets whichever of the others its pass uses. `main` and `side`
 * are the batch's totals, except that a count goes on from the `side` that it finds. */
typedef struct {
    vec x[CK_BATCH], weight[CK_BATCH], out[CK_BATCH], main, side;
} batch;

/* The settings, as a visitor needs them. The plain variant ignores `before` and `after`. */
typedef struct {
    int general;
    vec before, after;
    exp_base base;
} tuning;

typedef void visitor(batch *, int count, const slice_state *, const tuning *);
#define VISITOR(name) \
    CK_INLINE void name(batch *v, int count, const slice_state *state CK_UNUSED, const tuning *tune CK_UNUSED)

/* What a pass does, besides PEAKS, SUMS and COUNTS_SIDE. */
enum {
    SUMS_SIDE = 8,
    WRITES = 16,
    WEIGHTED = 32,
    PADS_ZERO = 64,    /* missing lanes read as 0, not -inf */
    READS_TERMS = 128, /* in place of x */
    FETCHES_X = 256,
    FETCHES_OUT = 512,
    GENERAL = 1024,
    INTO_TERMS = 2048, /* in place of out */
};

/* A constant, so that each use compiles to a loop of its own. A pass with no flags is absent. */
typedef struct {
    visitor *visit;
    int flags;
} pass;

CK_INLINE tuning tuning_for(const ck_settings *settings, int general) {
    return (tuning){general, v_splat((real)settings->before), v_splat((real)settings->after),
                    exp_base_for(general ? settings->rate : 1)};
}

/* The totals of up to CK_LANES rows, while each is still spread over the lanes of a vector. */
typedef struct {
    vec main[CK_LANES], side[CK_LANES];
} row_totals;

/* A pass on its way along a row or down a column. Its matrices' strides lead to the next vector. */
typedef struct {
    ck_tile tile;
    ck_matrix x, weights, out;
    const slice_state *states;
    slice_state state;
    slice_totals *totals, running;
    row_totals *rows;
    int padded_terms; /* rows of terms in memory of their own have room for the idle lanes */
} cursor;

CK_INLINE real *nth(ck_matrix run, ptrdiff_t n) { return (real *)(run.data + n * run.stride); }

CK_INLINE ck_matrix run_from(ck_matrix matrix, ptrdiff_t row, ptrdiff_t column, int columns) {
    return (ck_matrix){ck_opaque((char *)(nth(matrix, row) + column)),
                       columns ? matrix.stride : (ptrdiff_t)sizeof(vec)};
}

CK_INLINE ck_matrix source(const cursor *at, int flags) { return flags & READS_TERMS ? at->tile.terms : at->tile.x; }
CK_INLINE ck_matrix target(const cursor *at, int flags) { return flags & INTO_TERMS ? at->tile.terms : at->tile.out; }

CK_INLINE void move_to(cursor *at, pass p, ptrdiff_t row, ptrdiff_t column, int columns) {
    at->x = run_from(source(at, p.flags), row, column, columns);
    if (p.flags & WEIGHTED) at->weights = run_from(at->tile.weights, row, column, columns);
    if (p.flags & WRITES) at->out = run_from(target(at, p.flags), row, column, columns);
}

CK_INLINE ptrdiff_t distance(const char *from, const char *to) { return (ptrdiff_t)((uintptr_t)to - (uintptr_t)from); }

CK_INLINE void prefetch_batch(const cursor *at, int flags, ptrdiff_t first, int count, int columns) {
    int writes_out = (flags & (WRITES | INTO_TERMS)) == WRITES;
    EACH(i) {
        if (columns ? 2 * sizeof(vec) < CK_CACHE_LINE : i * sizeof(vec) % CK_CACHE_LINE != 0) continue;
        if (flags & FETCHES_X) ck_prefetch(nth(at->x, first + i), distance(at->tile.x.data, at->tile.next_x));
        if (flags & FETCHES_OUT)
            ck_prefetch(nth(writes_out ? at->out : at->x, first + i),
                        distance(writes_out ? at->tile.out.data : at->tile.x.data, at->tile.next_out));
    }
}

CK_INLINE void add_part(long_sum *total, vec part, int kind, int opens) {
    if (opens) *total = (long_sum){part, v_zero()};
    else if (kind == SUMS) *total = sum_add(*total, part);
    else total->high = v_max(total->high, part);
}

/* Visits `count` vectors from number `first`. They have `lanes` lanes, but for the last. */
CK_INLINE void visit_batch(cursor *at, pass p, ptrdiff_t first, int count, int lanes, int last_lanes, int opens,
                           int columns, const tuning *tune) {
    vec fill = v_splat(p.flags & PADS_ZERO ? 0 : -CK_INFINITY);
    batch v;
    EACH(i) v.x[i] = v_load_upto(nth(at->x, first + i), i == count - 1 ? last_lanes : lanes, fill);
    if (p.flags & WEIGHTED)
        EACH(i) v.weight[i] = v_load_upto(nth(at->weights, first + i), i == count - 1 ? last_lanes : lanes, v_zero());
    prefetch_batch(at, p.flags, first, count, columns);
    if (p.flags & COUNTS_SIDE) v.side = opens ? v_splat(CK_ROUNDER) : at->running.side.high;
    p.visit(&v, count, &at->state, tune);
    if (p.flags & WRITES)
        EACH(i) v_store_upto(nth(at->out, first + i), i == count - 1 ? last_lanes : lanes, v.out[i]);
    if (p.flags & (PEAKS | SUMS)) add_part(&at->running.main, v.main, p.flags & (PEAKS | SUMS), opens);
    if (p.flags & COUNTS_SIDE) at->running.side.high = v.side;
    if (p.flags & SUMS_SIDE) add_part(&at->running.side, v.side, SUMS, opens);
}

CK_INLINE void move_by(ck_matrix *run, ptrdiff_t vectors, ptrdiff_t bytes) {
    bytes += vectors * run->stride;
    run->data += bytes;
    if (!__builtin_constant_p(bytes)) run->data = ck_opaque(run->data);
}

/* Moves on by `vectors`, less `idle` lanes, and then `across` rows or groups of columns. */
CK_INLINE void move_on(cursor *at, pass p, ptrdiff_t vectors, ptrdiff_t idle, int across, int columns) {
    ptrdiff_t back = idle * (ptrdiff_t)sizeof(real), terms_back = at->padded_terms ? 0 : back;
#define ACROSS(matrix) (across * (columns ? (ptrdiff_t)sizeof(vec) : (matrix).stride))
    move_by(&at->x, vectors, ACROSS(source(at, p.flags)) - (p.flags & READS_TERMS ? terms_back : back));
    if (p.flags & WEIGHTED) move_by(&at->weights, vectors, ACROSS(at->tile.weights) - back);
    if (p.flags & WRITES)
        move_by(&at->out, vectors, ACROSS(target(at, p.flags)) - (p.flags & INTO_TERMS ? terms_back : back));
#undef ACROSS
}

#endif
