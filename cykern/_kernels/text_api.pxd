from libc.stdint cimport uint8_t, uint64_t


cdef extern from "cykern/text_api.h" nogil:
    enum: CK_UTF8, CK_LATIN1, CK_ASCII, CK_UCS2, CK_UCS4, CK_UCS4_BIG_ENDIAN, CK_BINARY, CK_ABSENT, CK_FOREIGN
    enum: CK_LESS, CK_EQUAL, CK_GREATER, CK_MISSING, CK_TEXT_WITH_BYTES, CK_NOT_A_STRING
    enum: CK_TEXT_BATCH, CK_HAS_SLACK

    ctypedef struct ck_span:
        const char *data
        Py_ssize_t size
        int encoding

    ctypedef enum ck_text_form:
        CK_CONSTANT, CK_PADDED, CK_SPANS, CK_OFFSETS32, CK_OFFSETS64, CK_VIEWS, CK_INDICES

    ctypedef struct ck_texts:
        ck_text_form form
        int encoding
        const char *items
        Py_ssize_t step, width
        const char *data
        const char **buffers
        const uint8_t *validity
        Py_ssize_t first_bit
        const ck_texts *dictionary
        uint64_t entries
        const uint8_t *outcomes

    ck_texts ck_texts_from(const ck_texts *texts, Py_ssize_t index, bint repeats)

    ctypedef struct ck_text_table:
        void (*compare)(const ck_texts *, const ck_texts *, Py_ssize_t, bint, uint8_t *) noexcept nogil
        int (*decide)(const uint8_t *, Py_ssize_t, int, char *, Py_ssize_t) noexcept nogil
