/* Written by tools/fit_polynomials.py. Highest power first.
 *   exp(r) = 1 + r + r^2 * EXP_TAIL(r)            for |r| <= ln(2)/2
 *   exp(r) = 1 + r + r^2 * EXP_NARROW_TAIL(r)     for |r| <= ln(2)/32, where EXP_TABLE[j] = 2^(j/16)
 *   2 atanh(s) = 2s + s^3 * ATANH_TAIL(s^2)       for |s| <= 1/3 */
#if CK_BITS == 32
/* Relative error 0.06 * 2^-24. */
static const real EXP_TAIL[] = {
    0x1.6a24100000000p-10,
    0x1.1239f80000000p-7,
    0x1.5558f20000000p-5,
    0x1.5554920000000p-3,
    0x1.fffffc0000000p-2,
};
static const real EXP_TABLE[] = {
    0x1.0000000000000p+0,
    0x1.0b55860000000p+0,
    0x1.172b840000000p+0,
    0x1.2387a60000000p+0,
    0x1.306fe00000000p+0,
    0x1.3dea640000000p+0,
    0x1.4bfdae0000000p+0,
    0x1.5ab07e0000000p+0,
    0x1.6a09e60000000p+0,
    0x1.7a11480000000p+0,
    0x1.8ace540000000p+0,
    0x1.9c49180000000p+0,
    0x1.ae89fa0000000p+0,
    0x1.c199be0000000p+0,
    0x1.d5818e0000000p+0,
    0x1.ea4afa0000000p+0,
};
/* Relative error 0.03 * 2^-24. */
static const real EXP_NARROW_TAIL[] = {
    0x1.55559c0000000p-3,
    0x1.0002220000000p-1,
};
/* Relative error 0.08 * 2^-24. */
static const real ATANH_TAIL[] = {
    0x1.1ef8700000000p-2,
    0x1.1eb6120000000p-2,
    0x1.99d27c0000000p-2,
    0x1.5555000000000p-1,
};
#else
/* Relative error 0.10 * 2^-53. */
static const real EXP_TAIL[] = {
    0x1.ad7f7b9a125b9p-26,
    0x1.28ad68ab4e28dp-22,
    0x1.71df25398c5ecp-19,
    0x1.a0199a16d8120p-16,
    0x1.a01a012a6a1bcp-13,
    0x1.6c16c1842670cp-10,
    0x1.1111111127b9ap-7,
    0x1.555555555088cp-5,
    0x1.55555555554fap-3,
    0x1.000000000000ap-1,
};
static const real EXP_TABLE[] = {
    0x1.0000000000000p+0,
    0x1.0b5586cf9890fp+0,
    0x1.172b83c7d517bp+0,
    0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0,
    0x1.3dea64c123422p+0,
    0x1.4bfdad5362a27p+0,
    0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0,
    0x1.7a11473eb0187p+0,
    0x1.8ace5422aa0dbp+0,
    0x1.9c49182a3f090p+0,
    0x1.ae89f995ad3adp+0,
    0x1.c199bdd85529cp+0,
    0x1.d5818dcfba487p+0,
    0x1.ea4afa2a490dap+0,
};
/* Relative error 0.10 * 2^-53. */
static const real EXP_NARROW_TAIL[] = {
    0x1.6c14c6de9d474p-10,
    0x1.11123aae54cedp-7,
    0x1.55555558fcbaep-5,
    0x1.555555548f893p-3,
    0x1.fffffffffffb9p-2,
};
/* Relative error 0.03 * 2^-53. */
static const real ATANH_TAIL[] = {
    0x1.5c8a5c092f6bbp-3,
    0x1.559c4aa112486p-4,
    0x1.efdd8469b1f03p-4,
    0x1.1067688562734p-3,
    0x1.3b1de325b8bb9p-3,
    0x1.745cb39b58242p-3,
    0x1.c71c741f8cce5p-3,
    0x1.2492492085767p-2,
    0x1.99999999a0840p-2,
    0x1.5555555555535p-1,
};
#endif
