"""Broadcasting and memory order: any arrays become a few dimensions, cut into boxes."""

cimport numpy as cnp
from libc.stdlib cimport labs
from libc.string cimport memcpy

from .results cimport new_array

cnp.import_array()


cdef void begin(Walk *walk, int ndim, const cnp.npy_intp *shape, unsigned long long reduced) noexcept nogil:
    """`reduced` has a bit for each axis."""
    cdef int d
    walk.ndim, walk.operands = ndim, 0
    for d in range(ndim):
        walk.dim[d].size = shape[d]
        walk.dim[d].reduced = reduced >> d & 1
        walk.dim[d].source = d


cdef inline Py_ssize_t size_from_end(cnp.ndarray array, int back) noexcept:
    return array.shape[array.ndim - back] if back <= array.ndim else 1


cdef int begin_broadcast(Walk *walk, cnp.ndarray a, cnp.ndarray b) except -1:
    """Adds a and b as operands 0 and 1, and sorts."""
    cdef cnp.npy_intp shape[MOST_DIMS]
    cdef int d, ndim = max(a.ndim, b.ndim)
    cdef Py_ssize_t in_a, in_b
    for d in range(ndim):
        in_a, in_b = size_from_end(a, ndim - d), size_from_end(b, ndim - d)
        if in_a != in_b and in_a != 1 and in_b != 1:
            raise ValueError(f"a and b must broadcast together, but have shapes {(<object>a).shape} "
                             f"and {(<object>b).shape}")
        shape[d] = in_b if in_a == 1 else in_a
    begin(walk, ndim, shape, 0)
    add(walk, a)
    add(walk, b)
    sort(walk)
    return 0


cdef int add(Walk *walk, cnp.ndarray array) noexcept:
    """Returns the operand's number. Its shape must broadcast to the walk's."""
    cdef int d, axis, operand = walk.operands
    for d in range(walk.ndim):
        axis = walk.dim[d].source - (walk.ndim - array.ndim)
        walk.dim[d].stride[operand] = array.strides[axis] if axis >= 0 and array.shape[axis] != 1 else 0
    walk.data[operand] = cnp.PyArray_BYTES(array)
    walk.operands += 1
    return operand


cdef inline int kept_axis(const Walk *walk, int d) noexcept nogil:
    """Where a kept dimension is, in an array that lacks the reduced ones."""
    cdef int other, axis = 0
    for other in range(walk.ndim):
        axis += not walk.dim[other].reduced and walk.dim[other].source < walk.dim[d].source
    return axis


cdef int add_per_slice(Walk *walk, cnp.ndarray array) noexcept:
    """Like add, for an array that has exactly the kept dimensions."""
    cdef int d, operand = walk.operands
    for d in range(walk.ndim):
        walk.dim[d].stride[operand] = 0 if walk.dim[d].reduced else array.strides[kept_axis(walk, d)]
    walk.data[operand] = cnp.PyArray_BYTES(array)
    walk.operands += 1
    return operand


cdef inline int compare(const Walk *walk, const Dim *a, const Dim *b) noexcept nogil:
    """Positive if a lies outside b. The first operand that steps along both decides, or nobody does."""
    cdef int operand
    for operand in range(walk.operands):
        if a.stride[operand] and b.stride[operand]:
            return 1 if labs(a.stride[operand]) > labs(b.stride[operand]) else -1
    return 0


cdef void sort(Walk *walk) noexcept nogil:
    """Puts the dimensions in the operands' memory order, outermost first."""
    cdef int d, other, place, order
    cdef Dim moving
    for d in range(1, walk.ndim):
        place = d
        for other in range(d - 1, -1, -1):
            order = compare(walk, &walk.dim[d], &walk.dim[other])
            if order < 0:
                break
            if order > 0:
                place = other
        if place < d:
            moving = walk.dim[d]
            for other in range(d, place, -1):
                walk.dim[other] = walk.dim[other - 1]
            walk.dim[place] = moving


cdef cnp.ndarray allocate(const Walk *walk, cnp.dtype dtype, bint per_slice):
    """A new array in the walk's order: of its whole shape, or of the kept dimensions."""
    cdef cnp.npy_intp shape[MOST_DIMS]
    cdef cnp.npy_intp strides[MOST_DIMS]
    cdef size_t step = dtype.itemsize
    cdef int d, axis, ndim = 0
    for d in range(walk.ndim - 1, -1, -1):
        if not (per_slice and walk.dim[d].reduced):
            axis = kept_axis(walk, d) if per_slice else walk.dim[d].source
            shape[axis], strides[axis] = walk.dim[d].size, step
            step *= max(walk.dim[d].size, 1)
            ndim += 1
    return new_array(dtype, ndim, shape, strides, step)


cdef inline bint continues(const Walk *walk, const Dim *outer, const Dim *inner) noexcept nogil:
    cdef int operand
    for operand in range(walk.operands):
        if outer.stride[operand] != inner.stride[operand] * inner.size:
            return False
    return outer.reduced == inner.reduced


cdef void fold(Walk *walk) noexcept nogil:
    """Drops dimensions of size 1 and merges neighbours. No operand can be added afterwards."""
    cdef const Dim *previous = NULL
    cdef int d, count = 0
    for d in range(walk.ndim):
        if walk.dim[d].size == 1:
            continue
        if previous and continues(walk, previous, &walk.dim[d]):
            walk.dim[d].size *= previous.size
            count -= 1
        if count != d:
            walk.dim[count] = walk.dim[d]
        previous = &walk.dim[count]
        count += 1
    walk.ndim = count


cdef Py_ssize_t total_size(const Walk *walk, bint reduced) noexcept nogil:
    cdef Py_ssize_t total = 1
    cdef int d
    for d in range(walk.ndim):
        if walk.dim[d].reduced == reduced:
            total *= walk.dim[d].size
    return total


cdef Py_ssize_t total_pieces(const Walk *walk, bint reduced) noexcept nogil:
    cdef Py_ssize_t total = 1
    cdef int d
    for d in range(walk.ndim):
        if walk.dim[d].reduced == reduced:
            total *= walk.dim[d].pieces
    return total


cdef Py_ssize_t cut(Walk *walk, bint reduced, Py_ssize_t budget, Py_ssize_t multiple) noexcept nogil:
    """Cuts the kept or the reduced dimensions into boxes of at most `budget` elements, and returns their size.

    Inner dimensions stay whole while they fit. The one that is cut gets even pieces, of a `multiple` if it can.
    """
    cdef Py_ssize_t volume = 1, room, unit
    cdef Dim *dim
    cdef int d
    for d in range(walk.ndim - 1, -1, -1):
        dim = &walk.dim[d]
        if dim.reduced != reduced:
            continue
        if dim.size <= budget and dim.size * volume <= budget:
            dim.extent, dim.pieces = dim.size, 1
        else:
            room = max(budget // volume, 1)
            unit = multiple if room >= multiple else 1
            dim.pieces = ceil_div(dim.size, room // unit * unit)
            dim.extent = ceil_div(ceil_div(dim.size, dim.pieces), unit) * unit
            budget = 0
        volume *= dim.extent
    return volume


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a - 1) // b + 1


cdef void locate(const Walk *walk, Py_ssize_t tile, Py_ssize_t chunk, Box *box) noexcept nogil:
    cdef const Dim *dim
    cdef Py_ssize_t start, extent
    cdef Py_ssize_t *number
    cdef int d, operand
    memcpy(box.data, walk.data, sizeof(walk.data))
    box.first, box.slices, box.length = 0, 1, 1
    for d in range(walk.ndim - 1, -1, -1):
        dim = &walk.dim[d]
        extent = dim.extent
        if dim.pieces > 1:
            number = &chunk if dim.reduced else &tile
            if number[0] < dim.pieces:
                start, number[0] = number[0] * extent, 0
            else:
                start, number[0] = number[0] % dim.pieces * extent, number[0] // dim.pieces
            extent = min(extent, dim.size - start)
            if dim.reduced:
                box.first = start
            for operand in range(walk.operands):
                box.data[operand] += start * dim.stride[operand]
        box.extent[d] = extent
        if dim.reduced:
            box.length *= extent
        else:
            box.slices *= extent


cdef bint clashes(const Walk *walk, int written, int written_size, int read, int read_size) noexcept nogil:
    """Whether writing one operand may change the other anywhere but at the same index. The sizes are of items."""
    cdef Py_ssize_t gap = walk.data[written] - walk.data[read]
    cdef Py_ssize_t lowest = gap, highest = gap
    cdef bint same = gap == 0 and written_size == read_size
    cdef const Dim *dim
    cdef int d
    for d in range(walk.ndim):
        dim = &walk.dim[d]
        if dim.size > 1:
            same &= dim.stride[written] == dim.stride[read] != 0
            lowest += (min(dim.stride[written], 0) - max(dim.stride[read], 0)) * (dim.size - 1)
            highest += (max(dim.stride[written], 0) - min(dim.stride[read], 0)) * (dim.size - 1)
    return not same and lowest < read_size and highest > -written_size
