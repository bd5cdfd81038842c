/* Horner's rule over the fitted coefficients. */
#ifndef CYKERN_POLYNOMIAL_H
#define CYKERN_POLYNOMIAL_H

#include "../simd.h"
#include "coefficients.h"

#define CK_LN2 0x1.62e42fefa39efp-1
#define CK_LN2_REMAINDER 0x1.abc9e3b39803fp-56

CK_INLINE void horner(vec *sum, const vec *x, int count, const real *coefficients, int terms) {
    EACH(i) sum[i] = v_splat(coefficients[0]);
    CK_UNROLL for (int term = 1; term < terms; term++) EACH(i) sum[i] =
        v_mul_add(sum[i], x[i], v_splat(coefficients[term]));
}

#define POLYNOMIAL(sum, x, count, coefficients) horner(sum, x, count, coefficients, sizeof(coefficients) / sizeof(real))

#endif
