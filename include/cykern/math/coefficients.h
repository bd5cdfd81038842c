/* Written by tools/fit_polynomials.py. Highest power first.
 *   exp(r) = 1 + r + r^2 * EXP_TAIL(r)            for |r| <= ln(2)/2
 *   2 atanh(s) = 2s + s^3 * ATANH_TAIL(s^2)       for |s| <= 1/3 */
#if CK_BITS == 32
/* Relative error 0.07 * 2^-24. */
static const real EXP_TAIL[] = {
    0x1.6a23520000000p-10,
    0x1.123a6c0000000p-7,
    0x1.5558f40000000p-5,
    0x1.5554900000000p-3,
    0x1.fffffc0000000p-2,
};
/* Relative error 0.08 * 2^-24. */
static const real ATANH_TAIL[] = {
    0x1.1ef8700000000p-2,
    0x1.1eb6120000000p-2,
    0x1.99d27c0000000p-2,
    0x1.5555000000000p-1,
};
#else
/* Relative error 0.09 * 2^-53. */
static const real EXP_TAIL[] = {
    0x1.ad7f03173d906p-26,
    0x1.28adce7edfc61p-22,
    0x1.71df262bdf2cap-19,
    0x1.a01999adbe0cep-16,
    0x1.a01a0129b4a21p-13,
    0x1.6c16c1844b06ap-10,
    0x1.1111111127e82p-7,
    0x1.55555555507f1p-5,
    0x1.55555555554f9p-3,
    0x1.000000000000ap-1,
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
