from .real_api cimport ck_axis_kernel, ck_phase, ck_real_table, ck_settings, ck_slices, ck_sweep, ck_tile
from .staging cimport Route, Scratch
from .tiling cimport Tiling
from .walk cimport Box, Walk

cdef enum:
    MOST_MASKS = 3

# Offsets into the scratch memory of each slot: a worker has one for each tile that it has under way.
cdef struct Places:
    Py_ssize_t slot, state, totals, block_totals, chunk_totals, result, sign, labels
    Py_ssize_t x, out, turned_x, weights, turned_weights, terms

cdef struct Job:
    # The caller fills these in, and describes each route that it uses.
    Walk walk
    const ck_real_table *table
    const ck_axis_kernel *kernel
    ck_settings settings
    double factor  # for the finite entries of x
    bint flush
    Route x, out, weights, labels, sign
    Route masks[MOST_MASKS]
    int mask_count
    bint has_weights, has_labels, has_sign

    Tiling tiling
    int depth
    Py_ssize_t tasks, blocks, to_next_x, to_next_out
    Py_ssize_t terms_stride  # 0 if the terms wait in the output
    Py_ssize_t tiles_in_line  # how many in a row differ only in their addresses, if the kernel uses those directly
    Scratch scratch
    Places at

    # While threads share one tile.
    Py_ssize_t shared_tile, partial_bytes
    char *partials

# A tile that is under way.
cdef struct Slot:
    ck_sweep sweep  # first, so that an array of slots is an array of sweeps
    char *scratch
    ck_phase phase
    ck_slices slices
    ck_tile tile
    Box box

cdef void plan_memory(Job *job) noexcept nogil
cdef void open_slices(const Job *job, Slot *slot, Py_ssize_t tile) noexcept nogil
cdef void close_slices(const Job *job, const Slot *slot) noexcept nogil
cdef void load(const Job *job, Slot *slot, ck_phase phase) noexcept nogil
cdef void store(const Job *job, const Slot *slot) noexcept nogil
cdef void prepare_slot(const Job *job, Slot *slot, char *scratch, char *shared) noexcept nogil


cdef inline void slide(const Job *job, Slot *slot) noexcept nogil:
    """Moves on by job.depth tiles in a line, which is far quicker than opening and loading."""
    cdef Py_ssize_t x_step = job.depth * job.to_next_x, out_step = job.depth * job.to_next_out
    slot.box.data[job.out.operand] += out_step
    slot.tile.x.data += x_step
    slot.tile.next_x += x_step
    if not job.kernel.reduces:
        slot.tile.out.data += out_step
        slot.tile.next_out += out_step
        if not job.terms_stride:
            slot.tile.terms.data += out_step
    slot.phase, slot.slices.general = job.kernel.first_phase, False
