"""Brings boxes of any type and layout to the kernels as plain rows, through scratch memory if need be."""

cimport numpy as cnp
from libc.stdlib cimport malloc
from libc.string cimport memset

from .real_api cimport CK_BFLOAT16, CK_BOOL, CK_CACHE_LINE, CK_FLOAT16, CK_FLOAT32, CK_FLOAT64, CK_INT8, ck_storage
from .strided cimport ck_copy_axis, ck_copy_strided, ck_swap_bytes
from .walk cimport MOST_OPERANDS, Dim

cnp.import_array()

cdef enum:
    # Shorter rows are gathered, and then converted in one go.
    SHORTEST_CONVERTED_RUN = 64

# Starts each worker's scratch memory, and tells which box of each operand it read last.
cdef struct Held:
    char *source[MOST_OPERANDS]
    Shape shape[MOST_OPERANDS]


cdef void begin_scratch(Scratch *scratch) noexcept nogil:
    scratch.each = 0
    reserve(scratch, sizeof(Held))


cdef Py_ssize_t reserve(Scratch *scratch, Py_ssize_t nbytes) noexcept nogil:
    """Returns the offset of so many bytes, on whole cache lines, in each worker's memory."""
    cdef Py_ssize_t offset = scratch.each
    scratch.each += (nbytes + CK_CACHE_LINE - 1) & -CK_CACHE_LINE
    return offset


cdef int allocate_scratch(Scratch *scratch, int workers) except -1:
    """The caller frees scratch.allocation."""
    cdef int worker
    scratch.allocation = malloc(scratch.each * workers + CK_CACHE_LINE)
    if not scratch.allocation:
        raise MemoryError(f"cykern could not allocate {scratch.each * workers} bytes of scratch memory")
    scratch.start = <char *>((<size_t>scratch.allocation + CK_CACHE_LINE) & <size_t>-CK_CACHE_LINE)
    for worker in range(workers):
        memset(scratch.start + worker * scratch.each, 0, sizeof(Held))
    return 0


cdef ck_storage storage_of(cnp.ndarray array) noexcept:
    cdef int number = cnp.PyArray_TYPE(array), size = cnp.PyArray_ITEMSIZE(array)
    if cnp.PyTypeNum_ISFLOAT(number):
        return CK_FLOAT32 if size == 4 else CK_FLOAT64 if size == 8 else CK_FLOAT16
    if cnp.PyTypeNum_ISINTEGER(number):
        return <ck_storage>(CK_INT8 + 2 * ((size > 1) + (size > 2) + (size > 4)) + cnp.PyTypeNum_ISUNSIGNED(number))
    return CK_BOOL if number == cnp.NPY_BOOL else CK_BFLOAT16  # the front lets nothing else through


cdef void describe(Route *route, cnp.ndarray array, int operand) noexcept:
    route.format = ck_format(storage=storage_of(array), zero=0, gain=1)
    route.operand = operand
    route.itemsize = cnp.PyArray_ITEMSIZE(array)
    route.swapped = route.itemsize > 1 and cnp.PyArray_ISBYTESWAPPED(array)
    route.direct, route.stays = cnp.PyArray_ISALIGNED(array), False


cdef bint is_even(const Route *route, int first, int end, Py_ssize_t *step, Py_ssize_t *count) noexcept nogil:
    """Whether some of the view's dimensions pass through memory with one step. Leaves `step` if they never move."""
    cdef const Dim *dim
    cdef bint even = True
    cdef int i
    count[0] = 1
    for i in range(end - 1, first - 1, -1):
        dim = &route.walk.dim[route.view.axis[i]]
        if count[0] == 1 and dim.extent > 1:
            step[0] = dim.stride[route.operand]
        even &= dim.extent == 1 or dim.stride[route.operand] == step[0] * count[0]
        count[0] *= dim.extent
    return even


cdef void plan_route(Route *route, const Walk *walk, const View *view, const ck_real_table *table,
                     Scratch *scratch) noexcept nogil:
    """Clear route.direct beforehand if the values will be changed once they are read."""
    cdef Py_ssize_t step = route.itemsize, rows, run
    route.walk, route.view, route.table = walk, view, table
    cdef bint in_rows = is_even(route, view.split, view.count, &step, &run) and step == route.itemsize
    route.row_stride = run * route.itemsize
    in_rows &= is_even(route, 0, view.split, &route.row_stride, &rows) and not route.swapped
    route.converts = route.format.storage != table.storage
    route.direct &= in_rows and not route.converts
    route.gathers = not in_rows or (run < SHORTEST_CONVERTED_RUN and route.row_stride != run * route.itemsize)
    if route.gathers and route.converts:
        route.raw = reserve(scratch, rows * run * route.itemsize)


cdef Shape shape_of(const View *view, const Box *box) noexcept nogil:
    cdef Shape shape = Shape(rows=1, run=1)
    cdef int i
    for i in range(view.split):
        shape.rows *= box.extent[view.axis[i]]
    for i in range(view.split, view.count):
        shape.run *= box.extent[view.axis[i]]
    return shape


cdef void copy_box(const Route *route, const Box *box, char *items, bint inward) noexcept nogil:
    """Between the operand and densely packed `items`."""
    cdef ck_copy_axis axes[MOST_DIMS]
    cdef Py_ssize_t packed = route.itemsize, extent, stride
    cdef int i, first = MOST_DIMS
    for i in range(route.view.count - 1, -1, -1):
        extent = box.extent[route.view.axis[i]]
        stride = route.walk.dim[route.view.axis[i]].stride[route.operand]
        if extent > 1:
            first -= 1
            axes[first] = ck_copy_axis(extent, packed if inward else stride, stride if inward else packed)
            packed *= extent
    if inward:
        ck_copy_strided(items, box.data[route.operand], axes + first, MOST_DIMS - first, route.itemsize)
    if route.swapped:
        ck_swap_bytes(items, packed // route.itemsize, route.itemsize)
    if not inward:
        ck_copy_strided(box.data[route.operand], items, axes + first, MOST_DIMS - first, route.itemsize)


cdef inline ck_matrix stored_rows(const Route *route, const Box *box, Shape *shape, char *scratch) noexcept nogil:
    """The items to convert. Rows with no gap between them become one."""
    if route.gathers or route.row_stride == shape.run * route.itemsize:
        shape[0] = Shape(rows=1, run=shape.rows * shape.run)
    cdef char *data = scratch + route.raw if route.gathers else box.data[route.operand]
    return ck_matrix(data=data, stride=route.row_stride)


cdef ck_matrix read(const Route *route, const Box *box, Shape shape, char *scratch, char *dense) noexcept nogil:
    """The box's values. `dense` has room for them, in case they cannot be used where they are."""
    cdef ck_matrix values = place_for(route, box, shape, dense), stored
    cdef Held *held = <Held *>scratch
    if route.direct:
        return values
    # A broadcast operand offers the same box again and again.
    cdef int operand = route.operand
    cdef bint again = (held.source[operand] == box.data[operand] and held.shape[operand].rows == shape.rows
                       and held.shape[operand].run == shape.run)
    held.source[operand], held.shape[operand] = box.data[operand], shape
    if again and route.stays:
        return values
    if route.gathers and not route.converts:
        copy_box(route, box, dense, True)
        return values
    stored = stored_rows(route, box, &shape, scratch)
    if route.gathers and not again:
        copy_box(route, box, stored.data, True)
    route.table.decode(&route.format, stored, dense, shape.rows, shape.run)
    return values


cdef void write(const Route *route, const Box *box, Shape shape, char *scratch, char *dense) noexcept nogil:
    """Stores what the kernels put at place_for(), unless that was the operand itself."""
    cdef ck_matrix stored
    if route.direct:
        return
    if route.gathers and not route.converts:
        copy_box(route, box, dense, False)
        return
    stored = stored_rows(route, box, &shape, scratch)
    route.table.encode(&route.format, dense, stored, shape.rows, shape.run)
    if route.gathers:
        copy_box(route, box, stored.data, False)
