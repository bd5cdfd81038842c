"""Chooses the loop shape of an axis operation. It never depends on the thread count, so neither do the results."""

from libc.string cimport memmove, memset

from .walk cimport Dim, cut, total_pieces, total_size

cdef enum:
    TILE_BYTES = 8 << 10  # input, output and their transposes all stay in the first-level cache
    ROW_BYTES = 12 << 10  # so do the four tiles of rows that a pipeline touches between two uses of one
    STRIP_BYTES = 256  # the narrowest strip of columns that still streams well
    CHUNK_BYTES = 64 << 10  # the most of a tile that goes through scratch memory at once
    CACHED_BYTES = 384 << 10  # a tile up to this size is still in the second-level cache for its next sweep
    MOST_SLICES = 1024
    LONGEST_RUN = 16384  # vectors; the compensation of a longer sum would itself drift
    SMALL_TILE = 512  # elements; below this, setting a tile up costs more than copying several together


cdef void plan_tiles(Tiling *tiling, Walk *walk, const ck_real_table *table, const ck_axis_kernel *kernel,
                     bint in_place) noexcept nogil:
    cdef int itemsize = table.itemsize, lanes = table.lanes
    ensure_dimension(walk, True)
    ensure_dimension(walk, False)
    cdef const Dim *last = &walk.dim[walk.ndim - 1]
    cdef Py_ssize_t length = total_size(walk, True), slices = total_size(walk, False), inner = last.size
    cdef int shift = 2 if itemsize == 4 else 3
    cdef Py_ssize_t tile = TILE_BYTES >> shift, chunk = CHUNK_BYTES >> shift, cached = CACHED_BYTES >> shift, wanted
    cdef bint kept_first = last.reduced, in_blocks = False
    in_place &= is_packed(walk, itemsize)
    tiling.transposed = False
    if last.reduced and transposes_rows(length, slices, lanes, kernel.short_row):
        # Short rows become columns.
        tiling.transposed = True
        wanted = max(min(tile // length, MOST_SLICES // 4), lanes)
    elif last.reduced:
        # Rows. If they come in short runs, enough of them are taken to use whole cache lines.
        wanted = max((ROW_BYTES << (kernel.reduces and in_place) >> shift) // length,
                     (STRIP_BYTES >> shift) // inner if inner < length else 1)
    elif (is_narrow(inner, length, lanes) and length * inner * lanes <= chunk and inner * lanes <= MOST_SLICES
          and 2 * slices >= inner * max(lanes, 4)):
        # Small blocks of narrow columns: each lane takes a block.
        tiling.transposed = kept_first = in_blocks = True
        wanted = inner * max(min(tile // length, MOST_SLICES) // inner, lanes)
    elif is_narrow(inner, SMALL_TILE, lanes) and length >= 4 * lanes:
        # Long, narrow columns become rows.
        tiling.transposed = True
        wanted = inner
    else:
        wanted = max(tile // length, STRIP_BYTES >> shift) if length <= CACHED_BYTES // STRIP_BYTES else MOST_SLICES
        if inner < 3 * wanted // 2 and inner * length >= SMALL_TILE:
            wanted = inner
    cdef bint columns = kept_first == tiling.transposed
    tiling.slices = cut(walk, False, min(wanted, MOST_SLICES), lanes if columns or wanted >= lanes else 1)
    tiling.tiles = total_pieces(walk, False)
    # With few tiles, chunks let threads share one.
    if (in_place and not tiling.transposed and tiling.tiles >= 4 and tiling.slices * length <= cached
            and length <= LONGEST_RUN * (1 if columns else lanes)):
        chunk = cached
    tiling.length = cut(walk, True, chunk if tiling.slices == 1 else chunk // tiling.slices, 4 * lanes)
    tiling.chunks = total_pieces(walk, True)
    cdef bint far_apart = in_place and not tiling.transposed and tiling.slices < inner and length > 32
    # Rows a whole number of pages apart compete for the same few places in the cache.
    tiling.band = 0 if not columns else 64 if not far_apart else 16 if inner * itemsize % 4096 else 4
    choose_views(tiling, walk, kept_first, in_blocks)
    tiling.next_is_chunk = tiling.tiles == 1 or tiling.slices * length > cached
    tiling.next_dim = cut_dimension(walk, tiling.next_is_chunk)


cdef inline bint is_packed(const Walk *walk, int itemsize) noexcept nogil:
    """Whether the first and last operands, x and out, are sure to offer each tile as a matrix."""
    cdef const Dim *last = &walk.dim[walk.ndim - 1]
    cdef int d, reduced = 0
    for d in range(walk.ndim):
        reduced += walk.dim[d].reduced
    return reduced == 1 and last.stride[0] == itemsize and 0 <= last.stride[walk.operands - 1] <= itemsize


cdef inline bint is_narrow(Py_ssize_t inner, Py_ssize_t length, int lanes) noexcept nogil:
    """Whether columns would leave many lanes idle, or make very small tiles."""
    cdef Py_ssize_t idle = -inner & (lanes - 1)
    return lanes > 1 and (2 * idle > inner or inner * length < SMALL_TILE)


cdef void ensure_dimension(Walk *walk, bint reduced) noexcept nogil:
    cdef int d
    for d in range(walk.ndim):
        if walk.dim[d].reduced == reduced:
            return
    memmove(&walk.dim[1], &walk.dim[0], walk.ndim * sizeof(Dim))
    memset(&walk.dim[0], 0, sizeof(Dim))
    walk.dim[0].size, walk.dim[0].reduced = 1, reduced
    walk.ndim += 1


cdef inline void append(View *view, const Walk *walk, bint reduced, int first, int end) noexcept nogil:
    cdef int d
    for d in range(first, end):
        if walk.dim[d].reduced == reduced:
            view.axis[view.count] = d
            view.count += 1


cdef void choose_views(Tiling *tiling, const Walk *walk, bint kept_first, bint in_blocks) noexcept nogil:
    """In blocks, the innermost dimension stays behind the reduced ones although it is kept."""
    cdef int end = walk.ndim - in_blocks
    tiling.view.count = tiling.slice_view.count = tiling.slice_view.split = 0
    append(&tiling.view, walk, not kept_first, 0, end)
    tiling.view.split = tiling.view.count
    append(&tiling.view, walk, kept_first, 0, end)
    append(&tiling.view, walk, False, end, walk.ndim)
    append(&tiling.slice_view, walk, False, end, walk.ndim)
    append(&tiling.slice_view, walk, False, 0, end)


cdef int cut_dimension(const Walk *walk, bint reduced) noexcept nogil:
    cdef int d
    for d in range(walk.ndim - 1, -1, -1):
        if walk.dim[d].reduced == reduced and walk.dim[d].pieces > 1:
            return d
    return -1
