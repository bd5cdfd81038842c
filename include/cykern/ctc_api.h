/* What the drivers see of the CTC lattice kernels. Everything is float64.
 *
 * State pair i is the blank before label i, and label i. A target of n labels has n + 1 pairs, and
 * the last one's label is never emitted. Each function works on the pairs from `first` to `last`,
 * rounded outwards to whole vectors, so each array is padded by CK_CTC_PAD at both ends. */
#ifndef CYKERN_CTC_API_H
#define CYKERN_CTC_API_H

#include "common.h"

enum { CK_CTC_PAD = 8 };

/* A probability is mantissa * 2^exponent, so none underflows however far it is below the best.
 * This exponent stands for probability 0. */
#define CK_NEVER (-1e300)

typedef struct {
    /* Sums over paths use all four. The best path uses the first two, for log-probabilities. */
    double *blank, *label, *blank_exponent, *label_exponent;
    const ptrdiff_t *column; /* of each label, in a frame's emissions */
    const double *barrier;   /* -inf where a label repeats and needs the blank before it, else 0 */
    ptrdiff_t blank_column;
    double *spread; /* scratch: two for each pair */
} ck_lattice;

/* Two values for each pair, or NULL: what the way back needs to know of one frame. */
typedef struct {
    double *blank, *label;
} ck_trail;

typedef struct {
    /* Subtracts each frame's largest entry, which goes into `tops`. `columns` is padded with -inf. */
    void (*center)(double *logits, ptrdiff_t frames, ptrdiff_t columns, double *tops);
    /* Writes exp(logit) as (mantissa, exponent), and each frame's sum. */
    void (*exponentiate)(const double *logits, ptrdiff_t frames, ptrdiff_t columns, double *emissions, double *sums);
    void (*sum_paths)(const ck_lattice *, const double *emissions, ptrdiff_t first, ptrdiff_t last, ck_trail);
    /* Needed every few dozen frames, before the mantissas drift too far. */
    void (*renormalize)(const ck_lattice *, ptrdiff_t first, ptrdiff_t last);
    /* Takes the states' posterior probabilities back by one frame. */
    void (*retrace_sums)(const ck_lattice *, ck_trail posterior, ptrdiff_t first, ptrdiff_t last, ck_trail);
    void (*best_path)(const ck_lattice *, const double *logits, ptrdiff_t first, ptrdiff_t last, ck_trail);
} ck_ctc_table;

#endif
