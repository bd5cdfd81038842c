/* Operations on two arrays, element by element. */
#include "../math/exp.h"
#include "../math/log.h"
#include "../math/sum.h"
#include "../real_api.h"

/* Each operation replaces a by its result. */
typedef void binary_operation(vec *a, const vec *b, int count);

CK_INLINE void logaddexp_each(vec *a, const vec *b, int count) {
    exp_base base = exp_base_for(1);
    exp_window window = exp_window_for_shift(v_splat(64), &base);
    vec term[CK_BATCH], lost[CK_BATCH], power[CK_BATCH], fraction[CK_BATCH];
    EACH(i) {
        /* The operands are in opposite orders, so a NaN in either reaches the gap. */
        vec large = v_max(a[i], b[i]), small = v_min(b[i], a[i]);
        /* Equal infinities are no distance apart. */
        term[i] = v_zero_if(v_equal(a[i], b[i]), small - large);
        /* What that subtraction lost matters where `large` is as tiny as the term that joins it.
         * Elsewhere this is harmless, but for the NaN that infinities give. */
        vec error = (small - term[i]) - large;
        lost[i] = v_keep_if(v_less(v_abs(error), v_splat(1)), error);
        a[i] = large;
    }
    exp_reduce(term, power, count, window, &base);
    EACH(i) term[i] += lost[i];
    exp_finish(term, power, count);
    EACH(i) fraction[i] = term[i] * v_splat(0x1p-64);
    EACH(i) a[i] = add_scaled_down(a[i], term[i]);
    add_log1p_excess(a, fraction, count);
}

CK_INLINE void divide_each(vec *a, const vec *b, int count) {
    EACH(i) a[i] /= b[i];
}
CK_INLINE void multiply_each(vec *a, const vec *b, int count) {
    EACH(i) a[i] *= b[i];
}

CK_INLINE void apply_batch(const real *a, const real *b, real *out, int count, ptrdiff_t lanes,
                           binary_operation *operate) {
    vec first[CK_BATCH], second[CK_BATCH];
    EACH(i) first[i] = v_load_upto(a + i * CK_LANES, lanes, v_splat(1));
    EACH(i) second[i] = v_load_upto(b + i * CK_LANES, lanes, v_splat(1));
    operate(first, second, count);
    EACH(i) v_store_upto(out + i * CK_LANES, lanes, first[i]);
}

CK_INLINE void apply_binary(const real *a, const real *b, real *out, ptrdiff_t size, binary_operation *operate) {
    ptrdiff_t i = 0;
    for (; i + CK_BATCH * CK_LANES <= size; i += CK_BATCH * CK_LANES) {
        CK_UNROLL for (size_t line = 0; line < CK_BATCH * sizeof(vec); line += CK_CACHE_LINE) {
            ck_prefetch(a + i, CK_READ_AHEAD + line);
            ck_prefetch(b + i, CK_READ_AHEAD + line);
            ck_prefetch(out + i, CK_READ_AHEAD + line);
        }
        apply_batch(a + i, b + i, out + i, CK_BATCH, CK_LANES, operate);
    }
    for (; i < size; i += CK_LANES) apply_batch(a + i, b + i, out + i, 1, size - i, operate);
}

#define BINARY_KERNEL(name, picoseconds)                                                 \
    static void name##_apply(const void *a, const void *b, void *out, ptrdiff_t count) { \
        apply_binary(a, b, out, count, name##_each);                                     \
    }                                                                                    \
    static const ck_binary_kernel name##_kernel = {#name, name##_apply, picoseconds}

BINARY_KERNEL(logaddexp, 7000);
BINARY_KERNEL(divide, 3000);
BINARY_KERNEL(multiply, 1500);

/* Beam search takes the first. */
static const ck_binary_kernel *const binary_kernels[] = {&logaddexp_kernel, &divide_kernel, &multiply_kernel, NULL};
