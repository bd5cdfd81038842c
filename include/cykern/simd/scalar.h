/* One lane in plain C: the portable target, and the definition of every primitive. */
#define CK_LANES 1
typedef real vec;
typedef int vmask;

CK_INLINE vec v_splat(real x) { return x; }

/* Addresses need only the alignment of `real`. */
CK_INLINE vec v_load(const real *p) { return *p; }
CK_INLINE void v_store(real *p, vec v) { *p = v; }

/* Only the first `count` lanes touch memory, 0 < count < CK_LANES. The others load as `fill`. */
CK_INLINE vec v_load_part(const real *p, int count, vec fill) { return count ? *p : fill; }
CK_INLINE void v_store_part(real *p, int count, vec v) {
    if (count) *p = v;
}

/* a*b + c and c - a*b. A target that rounds them only once defines CK_FUSES. */
CK_INLINE vec v_mul_add(vec a, vec b, vec c) { return a * b + c; }
CK_INLINE vec v_mul_sub(vec a, vec b, vec c) { return c - a * b; }
CK_INLINE vec v_sqrt(vec v) { return CK_BY_TYPE(sqrtf, sqrt)(v); }

/* A NaN in b comes through. A NaN in a may be dropped. */
CK_INLINE vec v_max(vec a, vec b) { return a > b ? a : b; }
CK_INLINE vec v_min(vec a, vec b) { return a < b ? a : b; }

/* False for NaN. */
CK_INLINE vmask v_less(vec a, vec b) { return a < b; }
CK_INLINE vmask v_equal(vec a, vec b) { return a == b; }

CK_INLINE int v_any(vmask m) { return m; }
CK_INLINE vec v_select(vmask m, vec yes, vec no) { return m ? yes : no; }
CK_INLINE vec v_keep_if(vmask m, vec v) { return m ? v : 0; }
CK_INLINE vec v_zero_if(vmask m, vec v) { return m ? 0 : v; }

/* Adds 1 where the mask is set, to a count that started at CK_ROUNDER. There, 1 is also the lowest bit. */
CK_INLINE vec v_count(vec count, vmask m) { return count + (real)m; }

/* The even-numbered and the odd-numbered lanes of a, followed by those of b. */
CK_INLINE vec v_evens(vec a, vec b CK_UNUSED) { return a; }
CK_INLINE vec v_odds(vec a CK_UNUSED, vec b) { return b; }

/* Moves a block of CK_LANES rows by CK_COLUMNS columns: lane r of columns[c] is p[r*stride + c]. */
#define CK_COLUMNS 1
CK_INLINE void v_load_columns(const real *p, ptrdiff_t stride CK_UNUSED, vec *columns) { *columns = *p; }
CK_INLINE void v_store_columns(real *p, ptrdiff_t stride CK_UNUSED, const vec *columns) { *p = *columns; }

/* A target that holds a table of 16 numbers in registers also defines CK_HAS_LOOKUP, v_lookup(table, v), which
 * indexes it by the lowest bits of v, and v_scale(v, e), which is v * 2^floor(e). */

/* A target that converts float16 in hardware also defines CK_HAS_HALVES, v_load_halves and
 * v_store_halves. */

/* Compares CK_BYTES bytes at any alignment. Each has CK_BITS_PER_BYTE bits of the answer, from the
 * lowest, and some of them are set if it differs. A target that can leave bytes unread also defines
 * CK_HAS_BYTE_MASKS and b_compare_part: `difference` of kernels/text, for up to CK_BYTES bytes. */
#define CK_BYTES 8
#define CK_BITS_PER_BYTE 8
CK_INLINE uint64_t b_differ(const void *a, const void *b) {
    uint64_t x, y;
    memcpy(&x, a, sizeof x);
    memcpy(&y, b, sizeof y);
    return x ^ y;
}
