/* Compares runs of strings. One loop is compiled for each pair of forms that is common. */
#include "readers.h"

#define PADDED_AHEAD 16 /* elements */
#ifdef CK_HAS_BYTE_MASKS
#define NEEDS_SLACK 0
#else
#define NEEDS_SLACK 1
#endif

/* The longer string is the greater, unless all that it has more is padding. */
CK_INLINE int64_t padded_verdict(ck_span a, ck_span b, question asked) {
    ptrdiff_t common = ck_min(a.size, b.size);
    int64_t verdict = difference(a.data, b.data, common, asked, 0);
    int64_t more = !is_all_zeros((a.size > b.size ? a.data : b.data) + common, ck_max(a.size, b.size) - common);
    return asked ? 2 * verdict + (a.size > b.size ? more : -more) : verdict | more;
}

/* Variations on a form. */
enum {
    EVEN = 1 /* equal widths */,
    WIDE = 2 /* more than a cache line */,
    SLACK = 4 /* of every string */,
    ANY_FORM = 8,
    RARELY_EQUAL = 16
};

CK_INLINE void compare_run(ck_texts a, ck_texts b, ptrdiff_t count, int64_t *restrict verdicts, ck_text_form a_form,
                           ck_text_form b_form, int traits, question asked) {
    for (ptrdiff_t i = 0; i < count; i++) {
        ck_span x = traits & ANY_FORM ? read_any(&a, i) : read_text(&a, i, a_form);
        ck_span y = traits & ANY_FORM ? read_any(&b, i) : read_text(&b, i, b_form);
        if (traits & WIDE) {
            CK_UNROLL for (ptrdiff_t line = 0; line < 4 * CK_CACHE_LINE; line += CK_CACHE_LINE) {
                ck_prefetch(x.data, PADDED_AHEAD * a.step + line);
                ck_prefetch(y.data, PADDED_AHEAD * b.step + line);
            }
        } else if (a_form != CK_SPANS) {
            ck_prefetch(x.data, CK_READ_AHEAD);
            if (b_form != CK_CONSTANT) ck_prefetch(y.data, CK_READ_AHEAD);
        }
        if (traits & ANY_FORM) verdicts[i] = span_verdict(&x, &y, asked);
        else if (traits & RARELY_EQUAL && x.size != y.size &&
                 x.encoding & y.encoding & ~(CK_ABSENT | CK_FOREIGN | CK_HAS_SLACK))
            verdicts[i] = 1;
        else if (a_form == CK_SPANS)
            verdicts[i] =
                span_verdict((const void *)(a.items + i * a.step), (const void *)(b.items + i * b.step), asked);
        else if (traits & EVEN) verdicts[i] = difference(x.data, y.data, a.width, asked, traits & SLACK);
        else if (a_form == CK_PADDED) verdicts[i] = padded_verdict(x, y, asked);
        else verdicts[i] = verdict_of(x, y, asked, traits & SLACK || x.encoding & y.encoding & CK_HAS_SLACK);
    }
}

CK_INLINE void compare_forms(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering,
                             uint8_t *restrict outcomes, ck_text_form a_form, ck_text_form b_form, int traits) {
    int64_t verdicts[CK_TEXT_BATCH];
    if (!ordering) compare_run(*a, *b, count, verdicts, a_form, b_form, traits, ANY_DIFFERENCE);
    else if (a_form == CK_PADDED && a->encoding == CK_UCS4)
        compare_run(*a, *b, count, verdicts, a_form, b_form, traits, ORDER_OF_UCS4);
    else compare_run(*a, *b, count, verdicts, a_form, b_form, traits, ORDER_OF_BYTES);
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t verdict = verdicts[i], outcome = verdict < 0 ? CK_LESS : verdict ? CK_GREATER : CK_EQUAL;
        outcomes[i] = (uint8_t)(a_form == CK_SPANS && verdict >= NO_ORDER ? verdict : outcome);
    }
}

/* Few strings equal a given one, so a cheap test of all of them comes first: of the size, or for
 * padded strings, of the bytes where the given one ends. Only those that pass are compared. */
CK_INLINE void find_equal(ck_texts a, ck_span wanted, ptrdiff_t count, uint8_t *restrict outcomes, ck_text_form form) {
    uint8_t suspects[CK_TEXT_BATCH + CK_BYTES];
    if (form == CK_PADDED) {
        ptrdiff_t probe = ck_max(without_padding(wanted).size - 8, 0);
        int64_t ending = read_offset(wanted.data + probe, 8);
        for (ptrdiff_t i = 0; i < count; i++) {
            ck_prefetch(a.items + i * a.step + probe, 4 * PADDED_AHEAD * a.step);
            suspects[i] = read_offset(a.items + i * a.step + probe, 8) == ending;
        }
    } else if (form == CK_VIEWS) {
        uint32_t prefix = 0;
        memcpy(&prefix, wanted.data, (size_t)ck_min(wanted.size, 4));
        int64_t head = (int64_t)((uint64_t)prefix << 32 | (uint32_t)wanted.size);
        for (ptrdiff_t i = 0; i < count; i++) suspects[i] = read_offset(a.items + 16 * i, 8) == head;
    } else {
        int size = form == CK_OFFSETS32 ? 4 : 8;
        for (ptrdiff_t i = 0; i < count; i++) {
            uint32_t start = (uint32_t)read_offset(a.items + size * i, size),
                     end = (uint32_t)read_offset(a.items + size * (i + 1), size);
            suspects[i] = end - start == (uint32_t)wanted.size;
        }
    }
    memset(suspects + count, 0, CK_BYTES);
    memset(outcomes, CK_LESS, CK_TEXT_BATCH);
    int16_t places[CK_TEXT_BATCH + 1];
    int found = 0;
    for (int at = 0; at < count; at += CK_BYTES) {
        uint64_t bits = b_differ(suspects + at, ZEROS) & ~0ull / ((1u << CK_BITS_PER_BYTE) - 1);
        for (; bits; bits &= bits - 1) places[found++] = (int16_t)(at + __builtin_ctzll(bits) / CK_BITS_PER_BYTE);
    }
    for (int k = 0; k < found; k++) {
        ck_span text = read_text(&a, places[k], form);
        ck_prefetch(text.data, 2 * CK_READ_AHEAD);
        int slack = text.encoding & wanted.encoding & CK_HAS_SLACK;
        int same = text.size == wanted.size && !difference(text.data, wanted.data, wanted.size, ANY_DIFFERENCE, slack);
        outcomes[places[k]] = (uint8_t)(CK_LESS + same);
    }
}

CK_INLINE void compare_arrow(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering, uint8_t *outcomes,
                             ck_text_form form) {
    if (b->form != form) {
        if (ordering || !a->step) compare_forms(a, b, count, 1, outcomes, form, CK_CONSTANT, 0);
        else find_equal(*a, read_text(b, 0, CK_CONSTANT), count, outcomes, form);
        return;
    }
    /* Offsets only grow. */
    if (NEEDS_SLACK && form != CK_VIEWS &&
        read_text(a, 0, form).encoding & read_text(b, 0, form).encoding & CK_HAS_SLACK)
        compare_forms(a, b, count, ordering, outcomes, form, form, SLACK);
    else compare_forms(a, b, count, ordering, outcomes, form, form, 0);
}

/* Narrow items are each other's slack, after the first few. A repeated one is copied to get some. */
CK_INLINE void compare_narrow(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering, uint8_t *outcomes) {
    char copy[2 * CK_SLACK] = {0};
    ck_texts a_rest = ck_texts_from(a, CK_SLACK, 0), b_rest = ck_texts_from(b, CK_SLACK, 0);
    if (!b->step) b_rest.items = memcpy(copy + CK_SLACK, b->items, (size_t)b->width);
    compare_forms(&a_rest, &b_rest, count - CK_SLACK, ordering, outcomes + CK_SLACK, CK_PADDED, CK_PADDED,
                  EVEN | SLACK);
}

CK_INLINE void compare_padded(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering, uint8_t *outcomes) {
    if (a->width != b->width) {
        compare_forms(a, b, count, ordering, outcomes, CK_PADDED, CK_PADDED, 0);
    } else if (!ordering && !b->step && a->width >= 8) {
        find_equal(*a, read_text(b, 0, CK_PADDED), count, outcomes, CK_PADDED);
    } else if (a->width > CK_CACHE_LINE) {
        compare_forms(a, b, count, ordering, outcomes, CK_PADDED, CK_PADDED, EVEN | WIDE);
    } else {
        int narrow = NEEDS_SLACK && a->width < CK_BYTES && count > CK_SLACK && a->step > 0 && b->step >= 0;
        compare_forms(a, b, narrow ? CK_SLACK : count, ordering, outcomes, CK_PADDED, CK_PADDED, EVEN);
        if (narrow) compare_narrow(a, b, count, ordering, outcomes);
    }
}

CK_INLINE void look_up(ck_texts a, ptrdiff_t count, uint8_t *restrict outcomes, int width) {
    /* The entry after the last says "missing". */
    for (ptrdiff_t i = 0; i < count; i++) {
        uint64_t index = read_index(a.items + i * a.step, width);
        outcomes[i] = a.outcomes[index < a.entries ? index : a.entries];
    }
}

static void mark_missing(const ck_texts *texts, ptrdiff_t count, uint8_t *outcomes) {
    for (ptrdiff_t i = 0; i < count;) {
        size_t bit = (size_t)(texts->first_bit + i);
        if (texts->step && bit % 8 == 0 && i + 8 <= count) {
            /* Spreads eight bits over eight bytes. */
            uint64_t absent = ((uint8_t)~texts->validity[bit / 8] * 0x0101010101010101u) & 0x8040201008040201u, eight;
            absent = (absent + 0x7f7f7f7f7f7f7f7fu) >> 7 & 0x0101010101010101u;
            memcpy(&eight, outcomes + i, 8);
            eight = (eight & ~(absent * (0xff ^ CK_NOT_A_STRING))) | absent * CK_MISSING;
            memcpy(outcomes + i, &eight, 8);
            i += 8;
        } else {
            if (!is_present(texts, i)) outcomes[i] = (outcomes[i] & CK_NOT_A_STRING) | CK_MISSING;
            i++;
        }
    }
}

static void compare(const ck_texts *a, const ck_texts *b, ptrdiff_t count, int ordering, uint8_t *outcomes) {
    int alike = a->encoding & b->encoding && (a->form == b->form || (b->form == CK_CONSTANT && a->form != CK_PADDED));
    if (a->outcomes) {
        if (a->width == 1) look_up(*a, count, outcomes, 1);
        else if (a->width == 4) look_up(*a, count, outcomes, 4);
        else look_up(*a, count, outcomes, (int)a->width);
    } else if (a->form == CK_SPANS && (b->form == CK_SPANS || b->form == CK_CONSTANT)) {
        ck_span constant = read_text(b, 0, CK_CONSTANT);
        ck_texts repeated = {.form = CK_SPANS, .items = (const char *)&constant};
        if (b->form == CK_CONSTANT && !ordering && b->width >= CK_BYTES)
            compare_forms(a, &repeated, count, 0, outcomes, CK_SPANS, CK_SPANS, RARELY_EQUAL);
        else compare_forms(a, b->form == CK_SPANS ? b : &repeated, count, ordering, outcomes, CK_SPANS, CK_SPANS, 0);
    } else if (alike && a->form == CK_PADDED) {
        compare_padded(a, b, count, ordering, outcomes);
    } else if (alike && a->form == CK_OFFSETS32) {
        compare_arrow(a, b, count, ordering, outcomes, CK_OFFSETS32);
    } else if (alike && a->form == CK_OFFSETS64) {
        compare_arrow(a, b, count, ordering, outcomes, CK_OFFSETS64);
    } else if (alike && a->form == CK_VIEWS) {
        compare_arrow(a, b, count, ordering, outcomes, CK_VIEWS);
    } else {
        compare_forms(a, b, count, 1, outcomes, CK_SPANS, CK_SPANS, ANY_FORM);
    }
    if (a->validity) mark_missing(a, count, outcomes);
    if (b->validity) mark_missing(b, count, outcomes);
}

static int decide(const uint8_t *restrict outcomes, ptrdiff_t count, int wanted, char *restrict out, ptrdiff_t step) {
    uint8_t seen = 0, mask = (uint8_t)wanted;
    for (ptrdiff_t i = 0; i < count; i++) seen |= outcomes[i];
    if (step == 1)
        for (ptrdiff_t i = 0; i < count; i++) out[i] = (outcomes[i] & mask) != 0;
    else
        for (ptrdiff_t i = 0; i < count; i++) out[i * step] = (outcomes[i] & mask) != 0;
    return seen;
}
