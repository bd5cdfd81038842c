"""Takes an axis kernel through its sweeps, tile by tile.

Tiles that fit the cache go through a pipeline, whose sweeps share one loop. Long slices are swept
a chunk at a time. Chunks are totalled into blocks and blocks into the slice, always in the same
order, so threads can share the blocks of one slice without changing a bit.
"""

from libc.stdlib cimport free

from .axis_slot cimport Slot, close_slices, load, open_slices, plan_memory, prepare_slot, slide, store
from .real_api cimport CK_DONE, CK_EMIT, CK_START, ck_sweep
from .staging cimport allocate_scratch
from .threads cimport Work, plan_work, run_tasks
from .tiling cimport plan_tiles
from .walk cimport fold, locate, total_size

cdef enum:
    DEEPEST = 3
    SMALLEST_WITHOUT_GIL = 2048  # elements
    TILES_PER_TASK = 24  # enough that filling and draining the pipeline costs little


cdef bint run_job(Job *job) except -1:
    """Returns whether a label was out of range. The walk must not be empty."""
    cdef unsigned char[::1] partials
    cdef bint bad_label = False
    cdef int slot
    fold(&job.walk)
    plan_tiles(&job.tiling, &job.walk, job.table, job.kernel, is_in_place(job))
    plan_memory(job)

    cdef Py_ssize_t tiles = job.tiling.tiles, size = total_size(&job.walk, True) * total_size(&job.walk, False)
    cdef double nanoseconds = 1e-3 * size * job.kernel.picoseconds / job.table.lanes
    cdef Work work = plan_work(tiles, nanoseconds), shared = work
    if job.blocks > 1:
        shared = plan_work(job.blocks, nanoseconds / tiles / 2)  # each sweep is a region of its own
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
        prepare_slot(job, slot_at(job, slot), job.scratch.start + slot * job.scratch.each,
                     job.scratch.start + (slot - slot % job.depth) * job.scratch.each)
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


cdef inline Slot *slot_at(const Job *job, int number) noexcept nogil:
    return <Slot *>(job.scratch.start + number * job.scratch.each + job.at.slot)


cdef inline void advance(const Job *job, Slot *slot) noexcept nogil:
    slot.phase = job.kernel.advance(slot.phase, &slot.slices, slot.sweep.totals)


cdef inline void take_step(const Job *job, Slot *slot) noexcept nogil:
    job.kernel.sweep(slot.phase, &slot.sweep)
    advance(job, slot)


cdef inline bint step_together(const Job *job, Slot **slots) noexcept nogil:
    """Declines unless the pipeline is full of ordinary tiles of one shape. The newest comes first."""
    cdef Slot *slot
    cdef int age
    for age in range(job.depth):
        slot = slots[age]
        if (not slot or slot.phase != job.kernel.first_phase + age or slot.slices.general
                or slot.slices.count != slots[0].slices.count):
            return False
    job.kernel.sweep_together(<const ck_sweep **>slots)
    for age in range(job.depth):
        advance(job, slots[age])
    return True


cdef void run_pipeline(const Job *job, Py_ssize_t first, Py_ssize_t end, int worker) noexcept nogil:
    cdef Slot *slots[DEEPEST]
    cdef Slot *oldest
    cdef Py_ssize_t tile, place = first % job.tiles_in_line
    cdef int age, turn = 0
    for age in range(DEEPEST):
        slots[age] = NULL
    for tile in range(first, end + job.depth - 1):
        slots[0], slots[1], slots[2] = NULL, slots[0], slots[1]
        if tile < end:
            slots[0] = slot_at(job, worker * job.depth + turn)
            turn = turn + 1 if turn + 1 < job.depth else 0
            # The last of a line may be smaller.
            if job.depth <= min(place, tile - first) and place < job.tiles_in_line - 1:
                slide(job, slots[0])
            else:
                open_slices(job, slots[0], tile)
                load(job, slots[0], CK_START)
            place = place + 1 if place + 1 < job.tiles_in_line else 0
        if job.depth == 1 or not step_together(job, slots):
            for age in range(job.depth - 1, -1, -1):
                if slots[age]:
                    take_step(job, slots[age])
        oldest = slots[job.depth - 1]
        if oldest:
            while oldest.phase != CK_DONE:
                take_step(job, oldest)
            if job.kernel.reduces:
                close_slices(job, oldest)
            elif job.tiles_in_line == 1:
                store(job, oldest)


cdef void sweep_block(const Job *job, Py_ssize_t tile, Py_ssize_t block, const Slot *owner, Slot *slot,
                      char *totals) noexcept nogil:
    """`owner` holds the slices, and `slot` lends its memory."""
    cdef Py_ssize_t chunk, first = <long long>block * job.tiling.chunks // job.blocks
    cdef char *more = slot.scratch + job.at.chunk_totals
    cdef ck_sweep sweep = ck_sweep(tile=&slot.tile, slices=&owner.slices, totals=totals)
    for chunk in range(first, <long long>(block + 1) * job.tiling.chunks // job.blocks):
        locate(&job.walk, tile, chunk, &slot.box)
        load(job, slot, owner.phase)
        sweep.totals = totals if chunk == first else more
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
