/* Reads NumPy's object and StringDType arrays as spans. Nothing here needs the GIL, so worker
 * threads can do it while the caller holds the GIL, or the array's allocator. */
#include <Python.h>
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include "cykern/text_api.h"

/* Objects are scattered, so they are compared a few at a time while the next few are on their way. */
#define CK_PYTHON_BATCH 64

#if PY_VERSION_HEX < 0x030C0000
#define is_str(object) (PyUnicode_Check(object) && PyUnicode_IS_READY(object))
#else
#define is_str(object) PyUnicode_Check(object)
#endif

static int is_missing(PyObject *object, PyObject *markers) {
    if (PyFloat_Check(object)) return isnan(PyFloat_AS_DOUBLE(object));
    if (PyArray_IsScalar(object, Float)) return isnan(PyArrayScalar_VAL(object, Float));
    if (PyArray_IsScalar(object, Half)) return (PyArrayScalar_VAL(object, Half) & 0x7fff) > 0x7c00;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(markers); i++)
        if (object == PyTuple_GET_ITEM(markers, i)) return 1;
    return 0;
}

static inline PyObject *object_at(const char *item) {
    PyObject *object;
    memcpy(&object, item, sizeof object);
    return object ? object : Py_None;
}

/* `markers` is a tuple of the objects that stand for a missing value. An object's header is its slack. */
static inline ck_span object_span(PyObject *object, PyObject *markers) {
    if (is_str(object)) {
        Py_ssize_t length = PyUnicode_GET_LENGTH(object);
        if (PyUnicode_IS_COMPACT_ASCII(object))
            return (ck_span){(char *)((PyASCIIObject *)object + 1), length, CK_ASCII | CK_HAS_SLACK};
        int kind = PyUnicode_KIND(object);
        int encoding = kind == 1 ? CK_LATIN1 : kind == 2 ? CK_UCS2 : CK_UCS4;
        return (ck_span){PyUnicode_DATA(object), length * kind,
                         encoding | (PyUnicode_IS_COMPACT(object) ? CK_HAS_SLACK : 0)};
    }
    if (PyBytes_Check(object))
        return (ck_span){PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object), CK_BINARY | CK_HAS_SLACK};
    return (ck_span){NULL, 0, is_missing(object, markers) ? CK_ABSENT : CK_FOREIGN};
}

/* `left` items are there in all. */
static CK_NOINLINE void read_objects(const char *items, ptrdiff_t step, ptrdiff_t count, ptrdiff_t left,
                                     PyObject *markers, ck_span *spans) {
    ptrdiff_t ahead = ck_min(CK_PYTHON_BATCH, left - count) * step;
    for (ck_span *end = spans + count; spans < end; spans++, items += step) {
        PyObject *later;
        memcpy(&later, items + ahead, sizeof later);
        ck_prefetch(later, offsetof(PyObject, ob_type));
        ck_prefetch(later, sizeof(PyASCIIObject) + 16);
        *spans = object_span(object_at(items), markers);
    }
}

static CK_NOINLINE void read_packed(const char *items, ptrdiff_t step, ptrdiff_t count, PyArray_Descr *descr,
                                    npy_string_allocator *allocator, ck_span *spans) {
    const PyArray_StringDTypeObject *type = (PyArray_StringDTypeObject *)descr;
    /* A null is missing, unless the type has no marker for that or a string as its marker. */
    ck_span null = {type->default_string.buf, (ptrdiff_t)type->default_string.size,
                    type->na_object && !type->has_string_na ? CK_ABSENT : CK_UTF8};
    __auto_type load = &NpyString_load; /* looked up in NumPy's table once */
    for (ptrdiff_t i = 0; i < count; i++) {
        npy_static_string text = {0};
        const char *item = items + i * step;
        int status = load(allocator, (const npy_packed_static_string *)item, &text);
        /* A short string lies in its own item, and then the items before it are its slack. */
        int slack = (text.buf == item) & (i * step >= CK_SLACK);
        if (CK_UNLIKELY(status)) spans[i] = status > 0 ? null : (ck_span){NULL, 0, CK_FOREIGN};
        else spans[i] = (ck_span){text.buf, (ptrdiff_t)text.size, CK_UTF8 | slack * CK_HAS_SLACK};
        ck_prefetch(spans[i].data, CK_READ_AHEAD);
    }
}
