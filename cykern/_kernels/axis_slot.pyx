"""Moves one tile of an axis job between its operands, its scratch memory and the kernel."""

from libc.string cimport memcpy

from .real_api cimport CK_CACHE_LINE, CK_EMIT, CK_READ_AHEAD, CK_START, ck_matrix
from .staging cimport Shape, begin_scratch, place_for, plan_route, read, reserve, shape_of, write
from .walk cimport locate

cdef enum:
    MOST_BLOCKS = 64
    MOST_TERM_BYTES = 16 << 10


cdef void plan_memory(Job *job) noexcept nogil:
    cdef const ck_real_table *table = job.table
    cdef const Tiling *tiling = &job.tiling
    cdef Scratch *scratch = &job.scratch
    cdef Py_ssize_t slices = (tiling.slices + table.lanes - 1) & -table.lanes
    cdef Py_ssize_t box_bytes = tiling.slices * tiling.length * table.itemsize
    cdef int i
    cdef bint in_rows = not tiling.band and not tiling.transposed
    # A load waits for a store of part of the same vector, so short rows are not overwritten where they are read.
    cdef bint apart = (in_rows and not (job.kernel.reduces or job.kernel.keeps_terms)
                       and tiling.length < 8 * table.lanes and tiling.length % table.lanes)
    job.x.direct &= not (apart and job.walk.data[job.x.operand] == job.walk.data[job.out.operand])
    begin_scratch(scratch)
    plan_route(&job.x, &job.walk, &tiling.view, table, scratch)
    plan_route(&job.out, &job.walk, &tiling.slice_view if job.kernel.reduces else &tiling.view, table, scratch)
    for i in range(job.mask_count):
        plan_route(&job.masks[i], &job.walk, &tiling.view, table, scratch)

    job.blocks, job.partial_bytes = min(tiling.chunks, MOST_BLOCKS), slices * table.totals_bytes
    job.at.slot = reserve(scratch, sizeof(Slot))
    job.at.state = reserve(scratch, slices * table.state_bytes)
    job.at.totals = reserve(scratch, job.partial_bytes)
    if tiling.chunks > 1:
        job.at.block_totals = reserve(scratch, job.partial_bytes)
        job.at.chunk_totals = reserve(scratch, job.partial_bytes)
    job.at.result = reserve(scratch, slices * table.itemsize * job.kernel.reduces)
    job.at.x = reserve(scratch, box_bytes * (not job.x.direct or not (job.out.direct or job.kernel.reduces)))
    job.at.out = reserve(scratch, box_bytes) if apart and not job.out.direct else job.at.x
    job.at.turned_x = reserve(scratch, box_bytes * tiling.transposed)
    if job.has_weights:
        plan_route(&job.weights, &job.walk, &tiling.view, table, scratch)
        job.weights.stays = True
        job.at.weights = reserve(scratch, box_bytes)
        job.at.turned_weights = reserve(scratch, box_bytes * tiling.transposed)
    if job.has_labels:
        plan_route(&job.labels, &job.walk, &tiling.slice_view, job.labels.table, scratch)
        job.at.labels = reserve(scratch, slices * sizeof(double))
    if job.has_sign:
        plan_route(&job.sign, &job.walk, &tiling.slice_view, table, scratch)
        job.at.sign = reserve(scratch, slices * table.itemsize)
    job.to_next_x, job.to_next_out = step_to_next(job, &job.x), step_to_next(job, &job.out)

    # Small rows keep their terms on whole cache lines, where a load does not have to wait for a neighbour's store.
    job.terms_stride = job.at.terms = 0
    if job.kernel.keeps_terms and in_rows and tiling.chunks == 1 and box_bytes <= MOST_TERM_BYTES:
        job.terms_stride = ((tiling.length + table.lanes - 1) & -table.lanes) * table.itemsize
        job.at.terms = reserve(scratch, tiling.slices * job.terms_stride)
    job.tiles_in_line = 1
    if (job.x.direct and job.out.direct and tiling.next_dim >= 0 and not tiling.next_is_chunk and not tiling.transposed
            and not (job.has_weights or job.has_labels or job.has_sign)):
        job.tiles_in_line = job.walk.dim[tiling.next_dim].pieces


cdef void prepare_slot(const Job *job, Slot *slot, char *scratch, char *shared) noexcept nogil:
    """`shared` is the scratch memory of the worker's first slot."""
    slot.scratch, slot.slices.bad_label = scratch, False
    slot.sweep.tile, slot.sweep.slices, slot.sweep.totals = &slot.tile, &slot.slices, scratch + job.at.totals
    slot.tile.terms.data, slot.tile.terms.stride = shared + job.at.terms, job.terms_stride


cdef inline Py_ssize_t step_to_next(const Job *job, const Route *route) noexcept nogil:
    cdef int d = job.tiling.next_dim
    return 0 if d < 0 else job.walk.dim[d].extent * job.walk.dim[d].stride[route.operand]


cdef void open_slices(const Job *job, Slot *slot, Py_ssize_t tile) noexcept nogil:
    cdef ck_slices *slices = &slot.slices
    locate(&job.walk, tile, 0, &slot.box)
    slices.count, slices.general, slices.settings = slot.box.slices, False, job.settings
    slices.state, slices.result = slot.scratch + job.at.state, slot.scratch + job.at.result
    slices.sign = slot.scratch + job.at.sign if job.has_sign else NULL
    cdef Shape shape = Shape(rows=1, run=slices.count)
    if job.has_labels:
        slices.labels = <double *>read(&job.labels, &slot.box, shape, slot.scratch, slot.scratch + job.at.labels).data
    slot.phase = job.kernel.advance(CK_START, slices, NULL)


cdef inline void write_per_slice(const Route *route, const Slot *slot, void *values) noexcept nogil:
    cdef Shape shape = Shape(rows=1, run=slot.slices.count)
    if route.direct:
        memcpy(slot.box.data[route.operand], values, shape.run * route.itemsize)
    else:
        write(route, &slot.box, shape, slot.scratch, <char *>values)


cdef void close_slices(const Job *job, const Slot *slot) noexcept nogil:
    if job.kernel.reduces:
        write_per_slice(&job.out, slot, slot.slices.result)
    if job.has_sign:
        write_per_slice(&job.sign, slot, slot.slices.sign)


cdef inline ck_matrix fetch(const Job *job, const Route *route, const Slot *slot, Shape shape, Py_ssize_t dense_at,
                            Py_ssize_t turned_at) noexcept nogil:
    cdef char *dense = slot.scratch + dense_at
    cdef ck_matrix values = read(route, &slot.box, shape, slot.scratch, dense)
    cdef int i
    if route == &job.x:
        if job.factor != 1:
            job.table.scale_finite(dense, shape.rows * shape.run, job.factor)
        for i in range(job.mask_count):
            read(&job.masks[i], &slot.box, shape, slot.scratch, dense)
    if job.tiling.transposed:
        job.table.to_columns(values, slot.scratch + turned_at, shape.rows, shape.run)
        values.data = slot.scratch + turned_at
        values.stride = (slot.box.slices if job.tiling.band else shape.rows) * job.table.itemsize
    return values


cdef void load(const Job *job, Slot *slot, ck_phase phase) noexcept nogil:
    """Fills in slot.tile from slot.box."""
    cdef Shape shape = shape_of(&job.tiling.view, &slot.box)
    cdef ck_tile *tile = &slot.tile
    tile.first, tile.length, tile.band = slot.box.first, slot.box.length, job.tiling.band
    tile.terms_stay = job.tiling.chunks == 1 or (job.out.direct and not job.tiling.transposed)
    if not (phase == CK_EMIT and job.kernel.keeps_terms and tile.terms_stay):
        tile.x = fetch(job, &job.x, slot, shape, job.at.x, job.at.turned_x)
    if job.has_weights:
        tile.weights = fetch(job, &job.weights, slot, shape, job.at.weights, job.at.turned_weights)
    if job.tiling.transposed:
        tile.out = tile.x
    elif not job.kernel.reduces:
        tile.out = place_for(&job.out, &slot.box, shape, slot.scratch + job.at.out)
    if not job.terms_stride:
        tile.terms = tile.out
    tile.next_x = tile.next_out = worth_fetching(job, slot, &job.x, job.to_next_x)
    if not job.kernel.reduces:
        tile.next_out = worth_fetching(job, slot, &job.out, job.to_next_out)
    if job.depth > 1 and job.kernel.keeps_terms and not job.terms_stride:
        tile.next_out += job.to_next_out  # the next tile's terms get there before this tile's results


cdef void store(const Job *job, const Slot *slot) noexcept nogil:
    if job.out.direct and not job.tiling.transposed:
        return
    cdef Shape shape = shape_of(&job.tiling.view, &slot.box)
    cdef char *dense = slot.scratch + job.at.out
    if job.tiling.transposed:
        job.table.from_columns(place_for(&job.out, &slot.box, shape, dense), slot.tile.out.data, shape.rows, shape.run)
    write(&job.out, &slot.box, shape, slot.scratch, dense)


cdef inline const char *worth_fetching(const Job *job, const Slot *slot, const Route *route,
                                       Py_ssize_t to_next) noexcept nogil:
    """The next tile, unless this sweep is itself what streams through memory."""
    cdef Py_ssize_t band = job.tiling.band
    cdef bint streams = job.depth > 1 or job.tiling.next_is_chunk
    if streams and route.direct and not job.tiling.transposed and band < slot.box.length:
        to_next = band * route.row_stride if band else CK_READ_AHEAD
    # The line where a vector ends: its neighbour has brought in the one where it starts.
    return <char *>(<size_t>slot.box.data[route.operand] + to_next + CK_CACHE_LINE - 1)
