cimport numpy as cnp

from .real_api cimport ck_matrix, ck_real_table
from .staging cimport Route

# Logits of shape (batch, frames, classes), of any type and layout.
cdef struct Frames:
    const ck_real_table *table
    Route stored  # only its description of the items is used
    const char *data
    Py_ssize_t classes, item_stride, frame_stride, class_stride
    Py_ssize_t block  # how many frames to take at a time
    Py_ssize_t scratch_bytes

cdef void describe_frames(Frames *frames, cnp.ndarray logits, bint wide) noexcept
cdef ck_matrix load_frames(const Frames *frames, Py_ssize_t item, Py_ssize_t first, Py_ssize_t count,
                           char *scratch) noexcept nogil
cdef void apply_to_frames(const Frames *frames, int kernel, ck_matrix x, ck_matrix out, Py_ssize_t count,
                          const double *labels) noexcept nogil
cpdef int check_memory(double nbytes, str purpose) except -1
cdef cnp.ndarray workspace(cnp.npy_intp nbytes)
cdef char *aligned(cnp.ndarray memory) noexcept
