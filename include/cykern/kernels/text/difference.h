/* Compares two strings. Up to 64 bytes, no branch depends on their contents,
 * since equal and unequal pairs come at random. */
#ifndef CYKERN_DIFFERENCE_H
#define CYKERN_DIFFERENCE_H

#include "../../simd.h"
#include "../../text_api.h"

static const char ZEROS[64];

/* What a comparison has to find out: only whether there is a difference, or the order by bytes or by 4-byte units. */
typedef enum { ANY_DIFFERENCE = 0, ORDER_OF_BYTES = 1, ORDER_OF_UCS4 = 4 } question;

CK_INLINE uint32_t read_unit(const char *p, int size) {
    uint32_t unit = 0;
    memcpy(&unit, p, (size_t)size);
    return unit;
}

/* A choice that compilers will not turn into a branch. */
CK_INLINE ptrdiff_t pick(int condition, ptrdiff_t yes, ptrdiff_t no) {
    return no ^ ((yes ^ no) & -(ptrdiff_t)condition);
}

CK_INLINE int64_t sign_of_difference(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

CK_INLINE int64_t difference_at(const char *a, const char *b, ptrdiff_t at, question asked) {
    if (asked == ORDER_OF_BYTES) return (int64_t)read_unit(a + at, 1) - read_unit(b + at, 1);
    return sign_of_difference(read_unit(a + (at & -4), 4), read_unit(b + (at & -4), 4));
}

/* Four vectors from `at`, which overlap rather than pass `size`. */
CK_INLINE int64_t difference_in_vectors(const char *a, const char *b, ptrdiff_t at, ptrdiff_t size, question asked) {
    ptrdiff_t last = size - CK_BYTES, base = ck_min(at, last);
    uint64_t found = 0;
    CK_UNROLL for (int k = 3; k >= 0; k--) {
        ptrdiff_t start = ck_min(at + k * CK_BYTES, last);
        uint64_t bits = b_differ(a + start, b + start);
        if (asked == ANY_DIFFERENCE) found |= bits;
        else if (CK_BITS_PER_BYTE == 1) found |= bits << (start - base);
        else base = bits ? start : base, found = bits ? bits : found;
    }
    if (asked == ANY_DIFFERENCE) return (int64_t)found;
    /* If nothing differs, any unit will do. */
    return difference_at(a, b, base + __builtin_ctzll(found | !found) / CK_BITS_PER_BYTE, asked);
}

/* Two 4-byte words, as one number that orders as they do. */
CK_INLINE uint64_t read_words(const char *p, ptrdiff_t first, ptrdiff_t second, question asked) {
    uint64_t x = read_unit(p + first, 4), y = read_unit(p + second, 4);
    return asked == ORDER_OF_BYTES ? __builtin_bswap64(y << 32 | x) : x << 32 | y;
}

CK_INLINE uint32_t read_three(const char *p, ptrdiff_t size) {
    return read_unit(p, 1) << 16 | read_unit(p + (size >> 1), 1) << 8 | read_unit(p + size - 1, 1);
}

/* From 1 to 15 bytes: as four overlapping words, or if there are too few for a word, as three bytes. */
CK_INLINE int64_t difference_in_words(const char *a, const char *b, ptrdiff_t size, question asked) {
    int tiny = size < 4;
    int64_t bytes = asked == ORDER_OF_UCS4 ? 0 : (int64_t)read_three(a, size) - read_three(b, size);
    ptrdiff_t last = ck_max(size - 4, 0), second = ck_min(4, last), third = ck_min(8, last);
    a = (const char *)pick(tiny, (ptrdiff_t)ZEROS, (ptrdiff_t)a),
    b = (const char *)pick(tiny, (ptrdiff_t)ZEROS, (ptrdiff_t)b);
    uint64_t a_front = read_words(a, 0, second, asked), a_back = read_words(a, third, last, asked);
    uint64_t b_front = read_words(b, 0, second, asked), b_back = read_words(b, third, last, asked);
    if (asked == ANY_DIFFERENCE) return (int64_t)((a_front ^ b_front) | (a_back ^ b_back)) | bytes;
    return 2 * sign_of_difference(a_front, b_front) + sign_of_difference(a_back, b_back) +
           (bytes >> 63 | (bytes != 0)) * tiny;
}

/* Like memcmp, within 256 either way; or for ANY_DIFFERENCE, any number but 0. With `slack`, the
 * CK_SLACK bytes before each string may be read too. */
CK_INLINE int64_t difference(const char *a, const char *b, ptrdiff_t size, question asked, int slack CK_UNUSED) {
    ptrdiff_t at = 0;
#ifdef CK_HAS_BYTE_MASKS
    for (uint64_t bits; CK_UNLIKELY(size - at > CK_BYTES); at += CK_BYTES)
        if ((bits = b_differ(a + at, b + at)))
            return asked ? difference_at(a, b, at + __builtin_ctzll(bits), asked) : 1;
    return b_compare_part(a + at, b + at, size - at, (int)asked);
#else
    if (size < CK_BYTES) {
        if (CK_UNLIKELY(!size)) return 0;
        if (CK_UNLIKELY(!slack)) return difference_in_words(a, b, size, asked);
        uint64_t bits = b_differ(a + size - CK_BYTES, b + size - CK_BYTES) >> (CK_BYTES - size) * CK_BITS_PER_BYTE;
        return asked ? difference_at(a, b, __builtin_ctzll(bits | !bits) / CK_BITS_PER_BYTE, asked) : (int64_t)bits;
    }
    for (int64_t found; CK_UNLIKELY(size - at > 4 * CK_BYTES); at += 4 * CK_BYTES)
        if ((found = difference_in_vectors(a, b, at, size, asked))) return found;
    return difference_in_vectors(a, b, at, size, asked);
#endif
}

/* A verdict is 0 for equal strings, and has the sign of their order if that was asked. */
CK_INLINE int64_t verdict_of(ck_span a, ck_span b, question asked, int slack) {
    int64_t common = difference(a.data, b.data, ck_min(a.size, b.size), asked, slack);
    return asked == ANY_DIFFERENCE ? common | (a.size - b.size) : common * ((int64_t)1 << 48) + (a.size - b.size);
}

/* Verdicts from here up are not orders: their low bits hold the outcome. */
#define NO_ORDER ((int64_t)1 << 62)

/* Takes a code point off the front of a span that is not empty. */
CK_INLINE uint32_t take_code_point(ck_span *text) {
    int size = text->encoding & (CK_UCS4 | CK_UCS4_BIG_ENDIAN) ? 4 : text->encoding == CK_UCS2 ? 2 : 1;
    uint32_t point = size == 1   ? read_unit(text->data, 1)
                     : size == 2 ? read_unit(text->data, 2)
                                 : read_unit(text->data, 4);
    if (text->encoding == CK_UCS4_BIG_ENDIAN) point = __builtin_bswap32(point);
    if (text->encoding == CK_UTF8 && point >= 0xc0) {
        size = (int)ck_min(2 + (point >= 0xe0) + (point >= 0xf0), text->size);
        point &= 0x7fu >> size;
        for (int i = 1; i < size; i++) point = point << 6 | (text->data[i] & 0x3f);
    }
    text->data += size;
    text->size -= size;
    return point;
}

static CK_NOINLINE int64_t unusual_verdict(const ck_span *first, const ck_span *second) {
    ck_span a = *first, b = *second;
    a.encoding &= ~CK_HAS_SLACK, b.encoding &= ~CK_HAS_SLACK;
    int both = a.encoding | b.encoding;
    if (both & (CK_FOREIGN | CK_ABSENT)) return NO_ORDER + (both & CK_FOREIGN ? CK_NOT_A_STRING : CK_MISSING);
    if (both & CK_BINARY) return NO_ORDER + CK_TEXT_WITH_BYTES;
    while (a.size && b.size) {
        int64_t order = (int64_t)take_code_point(&a) - take_code_point(&b);
        if (order) return order;
    }
    return a.size - b.size;
}

/* For any encodings. Big-endian units order byte by byte, as UTF-8 does. */
CK_INLINE int64_t span_verdict(const ck_span *a, const ck_span *b, question asked) {
    int bytewise = CK_ASCII | CK_BINARY | CK_UCS4_BIG_ENDIAN | (asked ? 0 : CK_UCS2 | CK_UCS4);
    if (CK_UNLIKELY(!(a->encoding & b->encoding & bytewise))) return unusual_verdict(a, b);
    int64_t verdict = verdict_of(*a, *b, asked, a->encoding & b->encoding & CK_HAS_SLACK);
    return asked ? verdict : verdict != 0;
}

#endif
