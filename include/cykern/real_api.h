/* What the drivers see of the floating-point kernels: one table for each target and type. */
#ifndef CYKERN_REAL_API_H
#define CYKERN_REAL_API_H

#include "common.h"

typedef enum {
    CK_FLOAT32,
    CK_FLOAT64,
    CK_FLOAT16,
    CK_BFLOAT16,
    CK_INT8,
    CK_UINT8,
    CK_INT16,
    CK_UINT16,
    CK_INT32,
    CK_UINT32,
    CK_INT64,
    CK_UINT64,
    CK_BOOL,
    /* Masks: decoding one sets the entries that it leaves out to -inf. */
    CK_MASK_KEEPS,
    CK_MASK_DROPS
} ck_storage;

/* How integers stand for numbers. Decoding gives code - zero; encoding rounds value * gain + zero. */
typedef struct {
    ck_storage storage;
    int zero;
    double gain;
} ck_format;

/* Rows with adjacent elements. The stride is in bytes. */
typedef struct {
    char *data;
    ptrdiff_t stride;
} ck_matrix;

/* An axis kernel asks for one sweep after another over its slices, until it is done. */
typedef enum { CK_START = -1, CK_PEAK, CK_SUM, CK_EMIT, CK_DONE } ck_phase;

typedef struct {
    /* |beta| = before * after * rate. The first two are powers of two, with before <= 1 <= after. */
    double before, after, rate;
    double epsilon;
    double classes, ignored_label;
} ck_settings;

/* A stretch of `length` elements, from index `first`, of each slice. */
typedef struct {
    ck_matrix x, weights, out;
    ck_matrix terms; /* room for a value per element. It may be `out`. */
    int terms_stay;  /* from one sweep to the next */
    ptrdiff_t first, length;
    ptrdiff_t band; /* 0 if each slice is a row of the matrices; for columns, the rows to take at a time */
    const char *next_x, *next_out; /* worth prefetching, in the pattern of the matrices */
} ck_tile;

/* The slices that are being worked on together. */
typedef struct {
    ptrdiff_t count;
    int general; /* some slice needs the kernel's slower variant */
    int bad_label;
    void *state;         /* the kernel's own */
    void *result, *sign; /* a value per slice, padded to whole vectors; `sign` may be NULL */
    const double *labels;
    ck_settings settings;
} ck_slices;

/* A sweep overwrites `totals` with those of its tile. */
typedef struct {
    const ck_tile *tile;
    const ck_slices *slices;
    void *totals;
} ck_sweep;

typedef struct {
    const char *name;
    /* Takes in the totals of the finished phase, and names the next one. */
    ck_phase (*advance)(ck_phase finished, ck_slices *, const void *totals);
    void (*sweep)(ck_phase, const ck_sweep *);
    /* Makes the sweeps of `depth` phases from `first_phase` in one loop, over as many tiles of one
     * shape, so that the traffic of some hides behind the arithmetic of another. It is only
     * for slices that are not `general`, and NULL if depth is 1. The last phase goes first, so the tiles may
     * share their `terms`. */
    void (*sweep_together)(const ck_sweep *const *);
    ck_phase first_phase;
    int depth;
    int reduces;        /* gives a value per slice, not per element */
    int keeps_terms;    /* CK_EMIT reads `terms` and not x, if they stay */
    int short_row;      /* rows up to this length are faster transposed */
    double picoseconds; /* rough cost per vector, to decide on threads */
} ck_axis_kernel;

typedef struct {
    const char *name;
    void (*apply)(const void *a, const void *b, void *out, ptrdiff_t count);
    double picoseconds;
} ck_binary_kernel;

typedef struct {
    ck_storage storage;
    int itemsize, lanes;
    int state_bytes, totals_bytes;                 /* per slice, for a whole number of vectors */
    const ck_axis_kernel *const *axis_kernels;     /* ends with NULL */
    const ck_binary_kernel *const *binary_kernels; /* ends with NULL */
    void (*merge_totals)(ck_phase, void *into, const void *from, ptrdiff_t slices);
    void (*decode)(const ck_format *, ck_matrix from, void *dense, ptrdiff_t rows, ptrdiff_t run);
    void (*encode)(const ck_format *, const void *dense, ck_matrix to, ptrdiff_t rows, ptrdiff_t run);
    void (*scale_finite)(void *values, ptrdiff_t count, double factor);
    /* Between a tall matrix and its dense transpose. */
    void (*to_columns)(ck_matrix tall, void *wide, ptrdiff_t rows, ptrdiff_t run);
    void (*from_columns)(ck_matrix tall, void *wide, ptrdiff_t rows, ptrdiff_t run);
} ck_real_table;

#endif
