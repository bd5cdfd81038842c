from libc.stdint cimport int64_t

from .text_api cimport ck_texts

# The layout is that of Arrow's C data interface.
cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const char **buffers
    ArrowArray **children
    ArrowArray *dictionary
    void (*release)(ArrowArray *) noexcept
    void *private_data

cdef struct Chunk:
    ArrowArray array
    Py_ssize_t start, end  # its place in the column
    ck_texts texts, dictionary


cdef class Column:
    cdef Chunk *chunks
    cdef Py_ssize_t count, capacity
    cdef readonly Py_ssize_t length
    cdef readonly str format, index_format
    cdef list tables

    cdef int take(self, ArrowArray *array) except -1
    cdef int read_stream(self, capsule) except -1
    cdef int read_schema(self, void *schema) except -1
    cdef void describe(self, Chunk *chunk) except *
    cdef int tabulate(self, const ck_texts *constant) except -1
