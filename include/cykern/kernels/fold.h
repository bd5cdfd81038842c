/* Totals of several vectors, and across the lanes of several rows. */
#ifndef CYKERN_FOLD_H
#define CYKERN_FOLD_H

#include "slices.h"

/* The kinds of total: a maximum, a compensated sum, and a count, which needs no compensation. */
enum { PEAKS = 1, SUMS = 2, COUNTS_SIDE = 4 };

CK_INLINE vec combine(vec a, vec b, int flags) { return flags & PEAKS ? v_max(a, b) : a + b; }

/* A whole batch is summed as a tree, which spreads the cost of compensation. */
CK_INLINE vec combine_batch(const vec *v, int count, int flags) {
    vec pair = count > 1 ? combine(v[0], v[1], flags) : v[0];
    if (count < 3) return pair;
    return combine(pair, count > 3 ? combine(v[2], v[3], flags) : v[2], flags);
}

/* Folds rows in pairs until lane r holds the total of rows[r]. One row at a time, each fold would
 * wait for the last. The lanes past `count` repeat others. */
CK_INLINE long_sum fold_rows(const vec *rows, int count, int kind) {
    long_sum level[CK_LANES];
    level[0] = (long_sum){rows[0], v_zero()};
    CK_UNROLL for (int width = CK_LANES; width > 1; width /= 2, count = (count + 1) / 2) {
        CK_UNROLL for (int i = 0; i < width / 2; i++) {
            if (i && 2 * i >= count) break;
            int other = 2 * i + (2 * i + 1 < count);
            long_sum a = width == CK_LANES ? (long_sum){rows[2 * i], v_zero()} : level[2 * i];
            long_sum b = width == CK_LANES ? (long_sum){rows[other], v_zero()} : level[other];
            long_sum evens = {v_evens(a.high, b.high), v_evens(a.low, b.low)};
            long_sum odds = {v_odds(a.high, b.high), v_odds(a.low, b.low)};
            /* The error budget allows for one rounding, and the first level has half of the folds. */
            if (kind != SUMS || width == CK_LANES)
                level[i] = (long_sum){combine(evens.high, odds.high, kind), v_zero()};
            else if (width == CK_LANES / 2) level[i] = sum_of_two(evens.high, odds.high);
            else level[i] = sum_merge(evens, odds);
        }
    }
    return level[0];
}

#define FOLD(name, kind)                                                                 \
    static CK_NOINLINE void name(long_sum *to, const vec *rows, int count) {             \
        if (count == CK_LANES) *to = fold_rows(rows, CK_LANES, kind);                    \
        else *to = count == 1 ? fold_rows(rows, 1, kind) : fold_rows(rows, count, kind); \
    }
FOLD(fold_peaks, PEAKS)
FOLD(fold_sums, SUMS)
FOLD(fold_counts, COUNTS_SIDE)

#endif
