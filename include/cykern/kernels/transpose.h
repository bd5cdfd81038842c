/* Turns short rows into columns and back, so that each lane works on a slice of its own. */
#include "../real_api.h"
#include "../simd.h"

CK_INLINE void move_one(real *tall, real *wide, int to_columns) {
    if (to_columns) *wide = *tall;
    else *tall = *wide;
}

/* With a constant run, compilers turn this into the target's interleaving loads and stores. */
CK_INLINE void move_interleaved(real *restrict tall, real *restrict first, real *restrict second, real *restrict third,
                                ptrdiff_t rows, int run, int to_columns) {
    for (ptrdiff_t row = 0; row < rows; row++) {
        move_one(tall + row * run, first + row, to_columns);
        move_one(tall + row * run + 1, second + row, to_columns);
        if (run == 3) move_one(tall + row * run + 2, third + row, to_columns);
    }
}

CK_INLINE void move_block(real *tall, ptrdiff_t stride, real *wide, ptrdiff_t rows, int to_columns) {
    vec columns[CK_COLUMNS];
    if (to_columns) {
        v_load_columns(tall, stride, columns);
        CK_UNROLL for (int c = 0; c < CK_COLUMNS; c++) v_store(wide + c * rows, columns[c]);
    } else {
        CK_UNROLL for (int c = 0; c < CK_COLUMNS; c++) columns[c] = v_load(wide + c * rows);
        v_store_columns(tall, stride, columns);
    }
}

CK_INLINE void transpose(ck_matrix matrix, real *wide, ptrdiff_t rows, ptrdiff_t run, int to_columns) {
    real *tall = (real *)matrix.data;
    ptrdiff_t stride = matrix.stride / (ptrdiff_t)sizeof(real);
    if (run == 2 && stride == 2) {
        move_interleaved(tall, wide, wide + rows, NULL, rows, 2, to_columns);
    } else if (run == 3 && stride == 3) {
        move_interleaved(tall, wide, wide + rows, wide + 2 * rows, rows, 3, to_columns);
    } else if (rows < CK_LANES || run < CK_COLUMNS) {
        for (ptrdiff_t column = 0; column < run; column++)
            for (ptrdiff_t row = 0; row < rows; row++)
                move_one(tall + row * stride + column, wide + column * rows + row, to_columns);
    } else {
        /* The last block in each direction steps back to overlap its neighbour. */
        for (ptrdiff_t next = 0; next < run; next += CK_COLUMNS) {
            ptrdiff_t column = ck_min(next, run - CK_COLUMNS), last = rows - CK_LANES;
            real *from = tall + column, *to = wide + column * rows;
            for (ptrdiff_t row = 0; row < last; row += CK_LANES)
                move_block(from + row * stride, stride, to + row, rows, to_columns);
            move_block(from + last * stride, stride, to + last, rows, to_columns);
        }
    }
}

static void to_columns(ck_matrix tall, void *wide, ptrdiff_t rows, ptrdiff_t run) {
    transpose(tall, wide, rows, run, 1);
}
static void from_columns(ck_matrix tall, void *wide, ptrdiff_t rows, ptrdiff_t run) {
    transpose(tall, wide, rows, run, 0);
}
