/* What the x86 targets share. Each names its intrinsics through X86(), and supplies
 * load_quads and store_quads, which move 128 bits of every CK_COLUMNS-th row. */
#define CK_COLUMNS CK_BY_TYPE(4, 2)

CK_INLINE vec v_splat(real x) { return X86(set1)(x); }
CK_INLINE vec v_load(const real *p) { return X86(loadu)(p); }
CK_INLINE void v_store(real *p, vec v) { X86(storeu)(p, v); }
CK_INLINE vec v_sqrt(vec v) { return X86(sqrt)(v); }
CK_INLINE vec v_max(vec a, vec b) { return X86(max)(a, b); }
CK_INLINE vec v_min(vec a, vec b) { return X86(min)(a, b); }

#ifdef __FMA__
#define CK_FUSES
CK_INLINE vec v_mul_add(vec a, vec b, vec c) { return X86(fmadd)(a, b, c); }
CK_INLINE vec v_mul_sub(vec a, vec b, vec c) { return X86(fnmadd)(a, b, c); }
#else
CK_INLINE vec v_mul_add(vec a, vec b, vec c) { return a * b + c; }
CK_INLINE vec v_mul_sub(vec a, vec b, vec c) { return c - a * b; }
#endif

CK_INLINE void transpose_quads(const vec *in, vec *out) {
#if CK_BITS == 32
    vec low01 = X86(unpacklo)(in[0], in[1]), high01 = X86(unpackhi)(in[0], in[1]);
    vec low23 = X86(unpacklo)(in[2], in[3]), high23 = X86(unpackhi)(in[2], in[3]);
    out[0] = X86(shuffle)(low01, low23, 0x44);
    out[1] = X86(shuffle)(low01, low23, 0xee);
    out[2] = X86(shuffle)(high01, high23, 0x44);
    out[3] = X86(shuffle)(high01, high23, 0xee);
#else
    out[0] = X86(unpacklo)(in[0], in[1]);
    out[1] = X86(unpackhi)(in[0], in[1]);
#endif
}

CK_INLINE void v_load_columns(const real *p, ptrdiff_t stride, vec *columns) {
    vec rows[CK_COLUMNS];
    CK_UNROLL for (int r = 0; r < CK_COLUMNS; r++) rows[r] = load_quads(p + r * stride, CK_COLUMNS * stride);
    transpose_quads(rows, columns);
}

CK_INLINE void v_store_columns(real *p, ptrdiff_t stride, const vec *columns) {
    vec rows[CK_COLUMNS];
    transpose_quads(columns, rows);
    CK_UNROLL for (int r = 0; r < CK_COLUMNS; r++) store_quads(p + r * stride, CK_COLUMNS * stride, rows[r]);
}
