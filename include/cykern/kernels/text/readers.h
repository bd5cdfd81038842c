/* Finds element i of a run of strings, in each form. */
#ifndef CYKERN_READERS_H
#define CYKERN_READERS_H

#include "difference.h"

#define INLINE_VIEW 12 /* a view holds a string of up to so many bytes itself */

/* Arrow only recommends alignment, so its integers are read without it. */
CK_INLINE int64_t read_offset(const char *p, int size) {
    int32_t narrow;
    int64_t wide;
    return size == 4 ? (memcpy(&narrow, p, 4), narrow) : (memcpy(&wide, p, 8), wide);
}

CK_INLINE int is_present(const ck_texts *texts, ptrdiff_t i) {
    size_t bit = (size_t)(texts->first_bit + (texts->step ? i : 0));
    return !texts->validity || texts->validity[bit / 8] >> bit % 8 & 1;
}

CK_INLINE uint64_t read_index(const char *item, ptrdiff_t width) {
    return width == 1   ? read_unit(item, 1)
           : width == 2 ? read_unit(item, 2)
           : width == 4 ? read_unit(item, 4)
                        : (uint64_t)read_offset(item, 8);
}

/* A padded string comes with its padding. A missing one comes as some string that is safe to read. */
CK_INLINE ck_span read_text(const ck_texts *texts, ptrdiff_t i, ck_text_form form) {
    if (form == CK_CONSTANT) return (ck_span){texts->data, texts->width, texts->encoding | CK_HAS_SLACK};
    const char *item = texts->items + i * texts->step;
    if (form == CK_PADDED) return (ck_span){item, texts->width, texts->encoding};
    if (form == CK_SPANS) return *(const ck_span *)item;
    if (form == CK_VIEWS) {
        ptrdiff_t size = pick(is_present(texts, i), (ptrdiff_t)read_offset(item, 4), 0);
        int apart = size > INLINE_VIEW;
        /* With no data buffers, buffers[0] is still there: it lists their sizes. */
        uintptr_t far =
            (uintptr_t)texts->buffers[pick(apart, (ptrdiff_t)read_offset(item + 8, 4), 0)] + read_unit(item + 12, 4);
        int slack = (int)pick(apart, read_unit(item + 12, 4) >= CK_SLACK, texts->first_bit + i * !!texts->step > 0);
        return (ck_span){(const char *)pick(apart, (ptrdiff_t)far, (ptrdiff_t)(item + 4)), size,
                         texts->encoding | slack * CK_HAS_SLACK};
    }
    int size = form == CK_OFFSETS32 ? 4 : 8;
    int64_t start = read_offset(item, size);
    return (ck_span){texts->data + start, (ptrdiff_t)(read_offset(item + size, size) - start),
                     texts->encoding | (start >= CK_SLACK) * CK_HAS_SLACK};
}

CK_INLINE int is_all_zeros(const char *data, ptrdiff_t size) {
    for (; size > 0; data += sizeof ZEROS, size -= (ptrdiff_t)sizeof ZEROS) {
        ptrdiff_t part = ck_min(size, sizeof ZEROS);
        if (difference(data, ZEROS, part, ANY_DIFFERENCE, 0)) return 0;
    }
    return 1;
}

CK_INLINE ck_span without_padding(ck_span text) {
    while (text.size >= 16 && is_all_zeros(text.data + text.size - 16, 16)) text.size -= 16;
    if (text.encoding == CK_BINARY)
        while (text.size && !text.data[text.size - 1]) text.size--;
    else
        while (text.size && !read_unit(text.data + text.size - 4, 4)) text.size -= 4;
    return text;
}

/* For any form. Missing entries of a dictionary are marked; other missing strings are not. */
static inline ck_span read_any(const ck_texts *texts, ptrdiff_t i) {
    if (texts->form == CK_INDICES) {
        uint64_t index = read_index(texts->items + i * texts->step, texts->width);
        if (index >= texts->entries || !is_present(texts->dictionary, (ptrdiff_t)index))
            return (ck_span){NULL, 0, CK_ABSENT};
        texts = texts->dictionary;
        i = (ptrdiff_t)index;
    }
    switch (texts->form) {
    case CK_CONSTANT: return read_text(texts, i, CK_CONSTANT);
    case CK_PADDED: return without_padding(read_text(texts, i, CK_PADDED));
    case CK_OFFSETS32: return read_text(texts, i, CK_OFFSETS32);
    case CK_OFFSETS64: return read_text(texts, i, CK_OFFSETS64);
    case CK_VIEWS: return read_text(texts, i, CK_VIEWS);
    default: return read_text(texts, i, CK_SPANS);
    }
}

#endif
