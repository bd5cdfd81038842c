cimport numpy as cnp

from .real_api cimport ck_format, ck_matrix, ck_real_table, ck_storage
from .walk cimport MOST_DIMS, Box, Walk

# Sees a box as a matrix: the dimensions axis[:split] number its rows, and the others run along them.
cdef struct View:
    int count, split
    signed char axis[MOST_DIMS]

# The way from an operand to plain rows of the compute type, or back.
cdef struct Route:
    const Walk *walk
    const View *view
    const ck_real_table *table
    ck_format format
    int operand, itemsize
    bint swapped
    bint direct  # the kernels use the operand's own memory
    bint converts, gathers
    bint stays  # nothing overwrites what was read, so the same box need not be read again
    Py_ssize_t row_stride
    Py_ssize_t raw  # where in a worker's scratch memory the gathered items go

cdef struct Shape:
    Py_ssize_t rows, run

# One allocation for all workers.
cdef struct Scratch:
    Py_ssize_t each
    void *allocation
    char *start

cdef void begin_scratch(Scratch *scratch) noexcept nogil
cdef Py_ssize_t reserve(Scratch *scratch, Py_ssize_t nbytes) noexcept nogil
cdef int allocate_scratch(Scratch *scratch, int workers) except -1
cdef ck_storage storage_of(cnp.ndarray array) noexcept
cdef void describe(Route *route, cnp.ndarray array, int operand) noexcept
cdef void plan_route(Route *route, const Walk *walk, const View *view, const ck_real_table *table,
                     Scratch *scratch) noexcept nogil
cdef Shape shape_of(const View *view, const Box *box) noexcept nogil
cdef ck_matrix read(const Route *route, const Box *box, Shape shape, char *scratch, char *dense) noexcept nogil
cdef void write(const Route *route, const Box *box, Shape shape, char *scratch, char *dense) noexcept nogil


cdef inline ck_matrix place_for(const Route *route, const Box *box, Shape shape, char *dense) noexcept nogil:
    """Where the kernels find or put this box of the operand."""
    if route.direct:
        return ck_matrix(data=box.data[route.operand], stride=route.row_stride)
    return ck_matrix(data=dense, stride=shape.run * route.table.itemsize)


cdef inline bint is_plain_floats(value) noexcept:
    """Whether this is an ordinary array of native floats, neither empty nor 0-d, which needs no checks."""
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef int number = cnp.PyArray_TYPE(array)
    return (cnp.PyTypeNum_ISFLOAT(number) and number != cnp.NPY_LONGDOUBLE and cnp.PyArray_ISNOTSWAPPED(array)
            and array.ndim > 0 and cnp.PyArray_SIZE(array) > 0)
