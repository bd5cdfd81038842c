/* What the drivers see of the string kernels. */
#ifndef CYKERN_TEXT_API_H
#define CYKERN_TEXT_API_H

#include "common.h"

/* Two strings whose encodings share a bit can be compared as they are stored. */
enum {
    CK_UTF8 = 1,
    CK_LATIN1 = 2,
    CK_ASCII = CK_UTF8 | CK_LATIN1,
    CK_UCS2 = 4,
    CK_UCS4 = 8,
    CK_UCS4_BIG_ENDIAN = 16,
    CK_BINARY = 32,
    /* Elements that are not strings. */
    CK_ABSENT = 64,
    CK_FOREIGN = 128,
    /* Added to a span's encoding if the CK_SLACK bytes before it are part of the same buffer. */
    CK_HAS_SLACK = 256,
};

/* How one element compares with another. Without ordering, a difference may count as less or as greater. */
enum { CK_LESS = 1, CK_EQUAL = 2, CK_GREATER = 4, CK_MISSING = 8, CK_TEXT_WITH_BYTES = 16, CK_NOT_A_STRING = 32 };

enum { CK_TEXT_BATCH = 512, CK_SLACK = 16 };

typedef struct {
    const char *data;
    ptrdiff_t size; /* in bytes */
    int encoding;
} ck_span;

typedef enum {
    CK_CONSTANT, /* `data`, of `width` bytes, with slack */
    CK_PADDED,   /* items of `width` bytes, padded with NULs: NumPy's U and S */
    CK_SPANS,
    CK_OFFSETS32, /* into `data`: Arrow's string and large_string */
    CK_OFFSETS64,
    CK_VIEWS,   /* into `buffers`: Arrow's string_view */
    CK_INDICES, /* unsigned integers of `width` bytes, into `dictionary` */
} ck_text_form;

/* A run of strings. */
typedef struct ck_texts {
    ck_text_form form;
    int encoding;
    const char *items;
    ptrdiff_t step, width;
    const char *data;
    const char *const *buffers;
    const uint8_t *validity; /* Arrow's bitmap, or NULL if nothing is missing */
    ptrdiff_t first_bit;
    const struct ck_texts *dictionary;
    uint64_t entries;
    const uint8_t *outcomes; /* of each entry against the constant that it will meet, or NULL */
} ck_texts;

/* The strings from number `index` on, or with `repeats`, that one again and again. */
CK_INLINE ck_texts ck_texts_from(const ck_texts *texts, ptrdiff_t index, int repeats) {
    ck_texts rest = *texts;
    rest.items += index * texts->step;
    rest.first_bit += index;
    rest.step = repeats ? 0 : texts->step;
    return rest;
}

typedef struct {
    /* For up to CK_TEXT_BATCH pairs. `outcomes` has room for a whole batch. */
    void (*compare)(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering, uint8_t *outcomes);
    /* Writes whether each outcome is `wanted`, and returns all the outcomes' bits. */
    int (*decide)(const uint8_t *outcomes, ptrdiff_t count, int wanted, char *out, ptrdiff_t step);
} ck_text_table;

#endif
