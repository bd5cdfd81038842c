/* What an axis kernel knows of its slices. Each lane holds one, so the work per slice is vectorised too. */
#ifndef CYKERN_SLICES_H
#define CYKERN_SLICES_H

#include "../math/exp.h"
#include "../math/sum.h"
#include "../real_api.h"

typedef struct {
    vec peak, offset, scale, held;
    exp_window window;
} slice_state;

/* `main` and `side` are two independent totals. CK_PEAK keeps maxima in their high parts. */
typedef struct {
    long_sum main, side;
} slice_totals;

#define FOR_EACH_GROUP(group, slices) for (ptrdiff_t group = 0; group * CK_LANES < (slices)->count; group++)

/* `field` is a member of the first group in an array of groups of `size` bytes. */
CK_INLINE real *lane_address(const vec *field, size_t size, ptrdiff_t slice) {
    return (real *)((char *)field + (size_t)slice / CK_LANES * size) + (size_t)slice % CK_LANES;
}
#define LANE(groups, field, slice) (*lane_address(&(groups)->field, sizeof *(groups), slice))

/* v, with `fill` in the lanes that lie past the last slice. */
CK_INLINE vec live_lanes(vec v, const ck_slices *slices, ptrdiff_t group, real fill) {
    static const real index[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ptrdiff_t live = slices->count - group * CK_LANES;
    return live >= CK_LANES ? v : v_select(v_less(v_load(index), v_splat((real)live)), v, v_splat(fill));
}

static void merge_totals(ck_phase phase, void *into, const void *from, ptrdiff_t slices) {
    slice_totals *a = into;
    const slice_totals *b = from;
    for (; slices > 0; slices -= CK_LANES, a++, b++) {
        if (phase == CK_PEAK) {
            a->main.high = v_max(a->main.high, b->main.high);
            a->side.high = v_max(a->side.high, b->side.high);
        } else {
            *a = (slice_totals){sum_merge(a->main, b->main), sum_merge(a->side, b->side)};
        }
    }
}

#endif
