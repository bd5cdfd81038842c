from .real_api cimport ck_axis_kernel, ck_real_table
from .staging cimport View
from .walk cimport Walk

cdef struct Tiling:
    View view  # of a box, as it is read
    View slice_view  # of its slices, in the order of the kernel's lanes
    bint transposed  # the kernel gets the view's transpose
    Py_ssize_t band  # as in ck_tile: 0 if it finds its slices in rows
    Py_ssize_t slices, length  # of a whole box
    Py_ssize_t tiles, chunks
    bint next_is_chunk
    int next_dim  # the one to step along to reach the box worth prefetching, or -1

cdef void plan_tiles(Tiling *tiling, Walk *walk, const ck_real_table *table, const ck_axis_kernel *kernel,
                     bint in_place) noexcept nogil


cdef inline bint transposes_rows(Py_ssize_t length, Py_ssize_t rows, int lanes, int short_row) noexcept nogil:
    return length <= short_row and rows > 1 and 2 * rows >= lanes
