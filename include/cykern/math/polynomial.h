/* Evaluates the fitted polynomials. */
#ifndef CYKERN_POLYNOMIAL_H
#define CYKERN_POLYNOMIAL_H

#include "../simd.h"
#include "coefficients.h"

#define CK_LN2 0x1.62e42fefa39efp-1
#define CK_LN2_REMAINDER 0x1.abc9e3b39803fp-56

/* Horner's rule in the square, over pairs of terms. That halves the chain, and on Arm the copies of constants. */
CK_INLINE void polynomial(vec *sum, const vec *x, const vec *square, int count, const real *coefficients, int terms) {
#define PAIR(term) v_mul_add(x[i], v_splat(coefficients[term]), v_splat(coefficients[(term) + 1]))
    EACH(i) sum[i] = terms % 2 ? v_splat(coefficients[0]) : PAIR(0);
    CK_UNROLL for (int term = 2 - terms % 2; term < terms; term += 2) {
        EACH(i) sum[i] = v_mul_add(sum[i], square[i], PAIR(term));
    }
#undef PAIR
}

#define WITH_COUNT(coefficients) coefficients, sizeof(coefficients) / sizeof(real)

#endif
