/* Copies between any strides, for operands that the kernels cannot read or write where they lie. */
#ifndef CYKERN_STRIDED_H
#define CYKERN_STRIDED_H

#include <string.h>

#include "common.h"

typedef struct {
    ptrdiff_t count, to_step, from_step;
} ck_copy_axis;

CK_INLINE void gather_run(char *restrict to, const char *restrict from, ptrdiff_t count, int step, ptrdiff_t size) {
    for (ptrdiff_t i = 0; i < count; i++) memcpy(to + i * size, from + i * step * size, (size_t)size);
}

/* Compilers vectorise the common steps, since they are constants. */
CK_INLINE void copy_plane(char *restrict to, const char *restrict from, ck_copy_axis outer, ck_copy_axis inner,
                          ptrdiff_t size) {
    int gathers = inner.to_step == size;
    for (ptrdiff_t row = 0; row < outer.count; row++, to += outer.to_step, from += outer.from_step) {
        if (gathers && inner.from_step == size) memcpy(to, from, (size_t)(inner.count * size));
        else if (gathers && inner.from_step == 0) gather_run(to, from, inner.count, 0, size);
        else if (gathers && inner.from_step == -size) gather_run(to, from, inner.count, -1, size);
        else if (gathers && inner.from_step == 2 * size) gather_run(to, from, inner.count, 2, size);
        else
            _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < inner.count; i++)
                memcpy(to + i * inner.to_step, from + i * inner.from_step, (size_t)size);
    }
}

/* Axes run from the outermost; `size` is 1, 2, 4 or 8. */
static inline void ck_copy_strided(char *to, const char *from, const ck_copy_axis *axes, int count, int size) {
    if (count > 2) {
        for (ptrdiff_t i = 0; i < axes->count; i++)
            ck_copy_strided(to + i * axes->to_step, from + i * axes->from_step, axes + 1, count - 1, size);
        return;
    }
    ck_copy_axis single = {1, 0, 0}, outer = count == 2 ? axes[0] : single, inner = count ? axes[count - 1] : single;
    if (inner.count < 8 && outer.count > inner.count) {
        outer = inner;
        inner = axes[0];
    }
    switch (size) {
    case 1: copy_plane(to, from, outer, inner, 1); break;
    case 2: copy_plane(to, from, outer, inner, 2); break;
    case 4: copy_plane(to, from, outer, inner, 4); break;
    default: copy_plane(to, from, outer, inner, 8);
    }
}

/* `items` is aligned; `size` is 2, 4 or 8. */
static inline void ck_swap_bytes(void *items, ptrdiff_t count, int size) {
    if (size == 2)
        for (uint16_t *p = items; count--; p++) *p = __builtin_bswap16(*p);
    else if (size == 4)
        for (uint32_t *p = items; count--; p++) *p = __builtin_bswap32(*p);
    else
        for (uint64_t *p = items; count--; p++) *p = __builtin_bswap64(*p);
}

#endif
