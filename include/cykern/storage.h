/* Halves, integers and masks to and from `real`, at any alignment. The loops have no branches,
 * so that the compiler vectorises them for each target. */
#ifndef CYKERN_STORAGE_H
#define CYKERN_STORAGE_H

#include "real_api.h"
#include "simd.h"

typedef union {
    float value;
    uint32_t bits;
} float_or_bits;

CK_INLINE uint32_t bits_of_float(float x) { return (float_or_bits){.value = x}.bits; }
CK_INLINE float float_of_bits(uint32_t bits) { return (float_or_bits){.bits = bits}.value; }

CK_INLINE float from_bfloat16(uint32_t half) { return float_of_bits(half << 16); }

/* Rounds to nearest even. Arithmetic only makes NaNs whose low bits are clear, and those survive. */
CK_INLINE uint16_t to_bfloat16(float x) {
    uint32_t bits = bits_of_float(x);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

CK_INLINE float from_float16(uint32_t half) {
    uint32_t magnitude = half & 0x7fff;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24f);
    return float_of_bits((magnitude < 0x400 ? subnormal : normal) | (half & 0x8000) << 16);
}

CK_INLINE uint16_t to_float16(float x) {
    uint32_t bits = bits_of_float(x), magnitude = bits & 0x7fffffff;
    uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* Next to 0.5, float32 has the spacing of float16's subnormals. */
    uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5f) - bits_of_float(0.5f);
    uint32_t beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    uint32_t half = magnitude < 113u << 23 ? subnormal : magnitude < 143u << 23 ? normal : beyond;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

/* Saturates, and rounds halves to even before adding the zero point, as ONNX does. */
CK_INLINE int32_t to_code(real scaled, int32_t zero, int32_t lowest, int32_t highest) {
    real low = (real)(lowest - zero), high = (real)(highest - zero);
    scaled = scaled > low ? scaled : low;
    scaled = scaled < high ? scaled : high;
    return (int32_t)((scaled + CK_ROUNDER) - CK_ROUNDER) + zero;
}

CK_INLINE real masked(real value, real flag, int keeps) { return (flag > 0) == keeps ? value : -CK_INFINITY; }

#define DECODE(type, expression)                            \
    for (ptrdiff_t i = done; i < count; i++) {              \
        typedef type __attribute__((aligned(1))) unaligned; \
        type stored = ((const unaligned *)from)[i];         \
        to[i] = (real)(expression);                         \
    }                                                       \
    break

static void decode_run(const ck_format *format, const char *restrict from, real *restrict to, ptrdiff_t count) {
    int32_t zero = format->zero;
    ptrdiff_t done = 0;
    switch (format->storage) {
    case CK_FLOAT16:
#ifdef CK_HAS_HALVES
        for (; count >= CK_LANES && done < count; done += CK_LANES) {
            ptrdiff_t at = ck_min(done, count - CK_LANES);
            v_store(to + at, v_load_halves(from + 2 * at));
        }
#endif
        DECODE(uint16_t, from_float16(stored));
    case CK_BFLOAT16: DECODE(uint16_t, from_bfloat16(stored));
    case CK_FLOAT32: DECODE(float, stored);
    case CK_FLOAT64: DECODE(double, stored);
    case CK_INT8: DECODE(int8_t, stored - zero);
    case CK_UINT8: DECODE(uint8_t, stored - zero);
    case CK_INT16: DECODE(int16_t, stored - zero);
    case CK_UINT16: DECODE(uint16_t, stored);
    case CK_INT32: DECODE(int32_t, stored);
    case CK_UINT32: DECODE(uint32_t, stored);
    case CK_INT64: DECODE(int64_t, stored);
    case CK_UINT64: DECODE(uint64_t, stored);
    case CK_BOOL: DECODE(uint8_t, stored != 0);
    /* Compilers widen bytes well, and the results of comparing bytes badly. */
    case CK_MASK_KEEPS: DECODE(uint8_t, masked(to[i], (real)stored, 1));
    case CK_MASK_DROPS: DECODE(uint8_t, masked(to[i], (real)stored, 0));
    }
}

#define ENCODE(type, expression)                            \
    for (ptrdiff_t i = done; i < count; i++) {              \
        typedef type __attribute__((aligned(1))) unaligned; \
        real value = from[i];                               \
        ((unaligned *)to)[i] = (type)(expression);          \
    }                                                       \
    break

static void encode_run(const ck_format *format, const real *restrict from, char *restrict to, ptrdiff_t count) {
    int32_t zero = format->zero;
    real gain = (real)format->gain;
    ptrdiff_t done = 0;
    switch (format->storage) {
    case CK_FLOAT16:
#ifdef CK_HAS_HALVES
        for (; count >= CK_LANES && done < count; done += CK_LANES) {
            ptrdiff_t at = ck_min(done, count - CK_LANES);
            v_store_halves(to + 2 * at, v_load(from + at));
        }
#endif
        ENCODE(uint16_t, to_float16((float)value));
    case CK_BFLOAT16: ENCODE(uint16_t, to_bfloat16((float)value));
    case CK_FLOAT32: ENCODE(float, value);
    case CK_FLOAT64: ENCODE(double, value);
    case CK_INT8: ENCODE(int8_t, to_code(value * gain, zero, INT8_MIN, INT8_MAX));
    case CK_UINT8: ENCODE(uint8_t, to_code(value * gain, zero, 0, UINT8_MAX));
    case CK_INT16: ENCODE(int16_t, to_code(value * gain, zero, INT16_MIN, INT16_MAX));
    default: break; /* no operation gives the other types */
    }
}

static void decode(const ck_format *format, ck_matrix from, void *dense, ptrdiff_t rows, ptrdiff_t run) {
    for (ptrdiff_t row = 0; row < rows; row++)
        decode_run(format, from.data + row * from.stride, (real *)dense + row * run, run);
}

static void encode(const ck_format *format, const void *dense, ck_matrix to, ptrdiff_t rows, ptrdiff_t run) {
    for (ptrdiff_t row = 0; row < rows; row++)
        encode_run(format, (const real *)dense + row * run, to.data + row * to.stride, run);
}

/* Folds a zero or negative beta into x. Infinities keep their meaning. */
static void scale_finite(void *values, ptrdiff_t count, double factor) {
    for (real *x = values; count > 0; count -= CK_LANES, x += CK_LANES) {
        vec v = v_load_upto(x, count, v_zero());
        v_store_upto(x, count, v_select(v_less(v_abs(v), v_splat(CK_INFINITY)), v * v_splat((real)factor), v));
    }
}

#endif
