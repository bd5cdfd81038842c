"""Takes an axis kernel through its sweeps, tile by tile.

Tiles that fit the cache go through a pipeline, whose sweeps share one loop. Long slices are swept
a chunk at a time. Chunks are totalled into blocks and blocks into the slice, always in the same
order, so threads can share the blocks of one slice without changing a bit.
"""

from libc.stdlib cimport free
from libc.string cimport memcpy

from .real_api cimport (
    CK_CACHE_LINE, CK_DONE, CK_EMIT, CK_READ_AHEAD, CK_START, ck_matrix, ck_phase, ck_slices, ck_sweep, ck_tile,
)
from .staging cimport Shape, allocate_scratch, begin_scratch, place_for, plan_route, read, reserve, shape_of, write
from .threads cimport Work, plan_work, run_tasks
from .tiling cimport plan_tiles
from .walk cimport Box, fold, locate, total_size

cdef enum:
    MOST_BLOCKS = 64
    DEEPEST = 3
    SMALLEST_WITHOUT_GIL = 2048  # elements
    TILES_PER_TASK = 24  # enough that filling and draining the pipeline costs little

# A tile that is under way.
cdef struct Slot:
    char *scratch
    ck_phase phase
    ck_slices slices
    ck_tile tile
    Box box


cdef bint run(Job *job) except -1:
    """Returns whether a label was out of range. The walk must not be empty."""
    cdef unsigned char[::1] partials
    cdef bint bad_label = False
    cdef int slot
    fold(&job.walk)
    plan_tiles(&job.tiling, &job.walk, job.table.itemsize, job.table.lanes, job.kernel.short_row, is_in_place(job))
    plan_memory(job)

    cdef Py_ssize_t tiles = job.tiling.tiles, size = total_size(&job.walk, True) * total_size(&job.walk, False)
    cdef double nanoseconds = 1e-3 * size * job.kernel.picoseconds / job.table.lanes
    cdef Work work = plan_work(tiles, nanoseconds), shared = work
    if job.blocks > 1:
        shared = plan_work(job.blocks, nanoseconds / tiles)
    cdef bint shares_tiles = job.blocks > 1 and tiles < 4 * shared.workers and tiles % shared.workers
    # Transposed tiles are in the first-level cache already, and three of them would crowd it.
    cdef bint pipelined = job.blocks == 1 and not job.tiling.transposed and tiles >= job.kernel.depth * work.workers
    job.depth = job.kernel.depth if pipelined else 1
    if shares_tiles:
        work = shared
        partials = bytearray(job.blocks * job.partial_bytes + 64)
        job.partials = <char *>&partials[-<size_t>&partials[0] & 63]
    elif work.workers == 1:
        work.tasks = 1
    elif job.blocks == 1:
        work.tasks = work.workers * min(max(tiles // (work.workers * TILES_PER_TASK), 1), 16)
    job.tasks, work.flush = work.tasks, job.flush

    allocate_scratch(&job.scratch, work.workers * job.depth)
    for slot in range(work.workers * job.depth):
        slot_at(job, slot).scratch = job.scratch.start + slot * job.scratch.each
        slot_at(job, slot).slices.bad_label = False
    if size < SMALLEST_WITHOUT_GIL:
        run_tasks(run_tiles, job, &work)
    else:
        with nogil:
            if shares_tiles:
                run_shared_tiles(job, &work)
            else:
                run_tasks(run_tiles, job, &work)
    for slot in range(work.workers * job.depth):
        bad_label |= slot_at(job, slot).slices.bad_label
    free(job.scratch.allocation)
    return bad_label


cdef bint is_in_place(Job *job) noexcept nogil:
    """Whether no operand needs scratch memory, as far as the types tell."""
    job.x.direct &= job.mask_count == 0 and job.factor == 1
    return (job.x.direct and job.out.direct and job.x.format.storage == job.out.format.storage == job.table.storage
            and not (job.x.swapped or job.out.swapped or job.has_weights))


cdef void plan_memory(Job *job) noexcept nogil:
    cdef const ck_real_table *table = job.table
    cdef const Tiling *tiling = &job.tiling
    cdef Scratch *scratch = &job.scratch
    cdef Py_ssize_t slices = (tiling.slices + table.lanes - 1) & -table.lanes
    cdef Py_ssize_t box_bytes = tiling.slices * tiling.length * table.itemsize
    cdef int i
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


cdef inline Py_ssize_t step_to_next(const Job *job, const Route *route) noexcept nogil:
    cdef int d = job.tiling.next_dim
    return 0 if d < 0 else job.walk.dim[d].extent * job.walk.dim[d].stride[route.operand]


cdef inline Slot *slot_at(const Job *job, int number) noexcept nogil:
    return <Slot *>(job.scratch.start + number * job.scratch.each + job.at.slot)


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


cdef inline void close_slices(const Job *job, const Slot *slot) noexcept nogil:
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
    tile.out_stays = job.tiling.chunks == 1 or (job.out.direct and not job.tiling.transposed)
    if not (phase == CK_EMIT and job.kernel.emits_from_out and tile.out_stays):
        tile.x = fetch(job, &job.x, slot, shape, job.at.x, job.at.turned_x)
    if job.has_weights:
        tile.weights = fetch(job, &job.weights, slot, shape, job.at.weights, job.at.turned_weights)
    if job.tiling.transposed:
        tile.out = tile.x
    elif not job.kernel.reduces:
        tile.out = place_for(&job.out, &slot.box, shape, slot.scratch + job.at.x)


cdef void store(const Job *job, const Slot *slot) noexcept nogil:
    if job.out.direct and not job.tiling.transposed:
        return
    cdef Shape shape = shape_of(&job.tiling.view, &slot.box)
    cdef char *dense = slot.scratch + job.at.x
    if job.tiling.transposed:
        job.table.from_columns(place_for(&job.out, &slot.box, shape, dense), slot.tile.out.data, shape.rows, shape.run)
    write(&job.out, &slot.box, shape, slot.scratch, dense)


cdef inline const char *worth_fetching(const Job *job, const Slot *slot, const Route *route, Py_ssize_t to_next,
                                       bint together) noexcept nogil:
    """The next tile, unless this sweep is itself what streams through memory."""
    cdef Py_ssize_t band = job.tiling.band
    if route.direct and not job.tiling.transposed and (together or job.tiling.next_is_chunk) and band < slot.box.length:
        to_next = band * route.row_stride if band else CK_READ_AHEAD
    # The line where a vector ends: its neighbour has brought in the one where it starts.
    return <char *>(<size_t>slot.box.data[route.operand] + to_next + CK_CACHE_LINE - 1)


cdef inline ck_sweep request(const Job *job, Slot *slot, const ck_slices *slices, char *totals,
                             bint together) noexcept nogil:
    slot.tile.next_x = slot.tile.next_out = worth_fetching(job, slot, &job.x, job.to_next_x, together)
    if not job.kernel.reduces:
        slot.tile.next_out = worth_fetching(job, slot, &job.out, job.to_next_out, together)
    return ck_sweep(tile=&slot.tile, slices=slices, totals=totals)


cdef inline void take_step(const Job *job, Slot *slot) noexcept nogil:
    cdef ck_sweep sweep = request(job, slot, &slot.slices, slot.scratch + job.at.totals, False)
    job.kernel.sweep(slot.phase, &sweep)
    slot.phase = job.kernel.advance(slot.phase, &slot.slices, sweep.totals)


cdef bint step_together(const Job *job, Slot **slots) noexcept nogil:
    """Declines unless the pipeline is full of ordinary tiles of one shape. The newest comes first."""
    cdef ck_sweep sweeps[DEEPEST]
    cdef Slot *slot
    cdef int age
    for age in range(job.depth):
        slot = slots[age]
        if (not slot or slot.phase != job.kernel.first_phase + age or slot.slices.general
                or slot.slices.count != slots[0].slices.count):
            return False
        sweeps[age] = request(job, slot, &slot.slices, slot.scratch + job.at.totals, True)
    job.kernel.sweep_together(sweeps)
    for age in range(job.depth):
        slots[age].phase = job.kernel.advance(slots[age].phase, &slots[age].slices, sweeps[age].totals)
    return True


cdef void run_pipeline(const Job *job, Py_ssize_t first, Py_ssize_t end, int worker) noexcept nogil:
    cdef Slot *slots[DEEPEST]
    cdef Slot *oldest
    cdef Py_ssize_t tile
    cdef int age, turn = 0
    for age in range(DEEPEST):
        slots[age] = NULL
    for tile in range(first, end + job.depth - 1):
        slots[0], slots[1], slots[2] = NULL, slots[0], slots[1]
        if tile < end:
            slots[0] = slot_at(job, worker * job.depth + turn)
            turn = turn + 1 if turn + 1 < job.depth else 0
            open_slices(job, slots[0], tile)
            load(job, slots[0], CK_START)
        if job.depth == 1 or not step_together(job, slots):
            for age in range(job.depth):
                if slots[age]:
                    take_step(job, slots[age])
        oldest = slots[job.depth - 1]
        if oldest:
            while oldest.phase != CK_DONE:
                take_step(job, oldest)
            if not job.kernel.reduces:
                store(job, oldest)
            close_slices(job, oldest)


cdef void sweep_block(const Job *job, Py_ssize_t tile, Py_ssize_t block, const Slot *owner, Slot *slot,
                      char *totals) noexcept nogil:
    """`owner` holds the slices, and `slot` lends its memory."""
    cdef Py_ssize_t chunk, first = <long long>block * job.tiling.chunks // job.blocks
    cdef ck_sweep sweep
    for chunk in range(first, <long long>(block + 1) * job.tiling.chunks // job.blocks):
        locate(&job.walk, tile, chunk, &slot.box)
        load(job, slot, owner.phase)
        sweep = request(job, slot, &owner.slices, totals if chunk == first else slot.scratch + job.at.chunk_totals, False)
        job.kernel.sweep(owner.phase, &sweep)
        if owner.phase == CK_EMIT:
            store(job, slot)
        elif chunk > first:
            job.table.merge_totals(owner.phase, totals, sweep.totals, owner.slices.count)


cdef void run_chunks(const Job *job, Py_ssize_t tile, Slot *slot) noexcept nogil:
    cdef char *totals = slot.scratch + job.at.totals
    cdef char *more = slot.scratch + job.at.block_totals
    cdef Py_ssize_t block
    open_slices(job, slot, tile)
    while slot.phase != CK_DONE:
        for block in range(job.blocks):
            sweep_block(job, tile, block, slot, slot, more if block else totals)
            if block and slot.phase != CK_EMIT:
                job.table.merge_totals(slot.phase, totals, more, slot.slices.count)
        slot.phase = job.kernel.advance(slot.phase, &slot.slices, totals)
    close_slices(job, slot)


cdef void run_tiles(void *argument, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job *job = <Job *>argument
    cdef Py_ssize_t tile, first = 0, end = job.tiling.tiles
    if job.tasks == end:
        first, end = task, task + 1
    elif job.tasks > 1:
        first, end = <long long>task * end // job.tasks, <long long>(task + 1) * end // job.tasks
    if job.blocks == 1:
        run_pipeline(job, first, end, worker)
    else:
        for tile in range(first, end):
            run_chunks(job, tile, slot_at(job, worker))


cdef void sweep_shared_block(void *argument, Py_ssize_t block, int worker) noexcept nogil:
    cdef const Job *job = <Job *>argument
    sweep_block(job, job.shared_tile, block, slot_at(job, 0), slot_at(job, worker),
                job.partials + block * job.partial_bytes)


cdef void advance_shared_tile(void *argument, Py_ssize_t _task, int _worker) noexcept nogil:
    cdef const Job *job = <Job *>argument
    cdef Slot *slot = slot_at(job, 0)
    cdef Py_ssize_t block
    if slot.phase == CK_START:
        open_slices(job, slot, job.shared_tile)
        return
    for block in range(1, job.blocks if slot.phase != CK_EMIT else 0):
        job.table.merge_totals(slot.phase, job.partials, job.partials + block * job.partial_bytes, slot.slices.count)
    slot.phase = job.kernel.advance(slot.phase, &slot.slices, job.partials)
    if slot.phase == CK_DONE:
        close_slices(job, slot)


cdef void run_shared_tiles(Job *job, const Work *blocks) noexcept nogil:
    # The steps between sweeps are tasks too, so that they run in the kernels' floating-point mode.
    cdef Work between = Work(tasks=1, nanoseconds=0, workers=1, flush=job.flush)
    cdef Slot *slot = slot_at(job, 0)
    cdef Py_ssize_t tile
    for tile in range(job.tiling.tiles):
        job.shared_tile, slot.phase = tile, CK_START
        run_tasks(advance_shared_tile, job, &between)
        while slot.phase != CK_DONE:
            run_tasks(sweep_shared_block, job, blocks)
            run_tasks(advance_shared_tile, job, &between)
