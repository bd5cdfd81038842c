from .real_api cimport ck_axis_kernel, ck_real_table, ck_settings
from .staging cimport Route, Scratch
from .tiling cimport Tiling
from .walk cimport Walk

cdef enum:
    MOST_MASKS = 3

# Offsets into the scratch memory of each slot: a worker has one for each tile that it has under way.
cdef struct Places:
    Py_ssize_t slot, state, totals, block_totals, chunk_totals, result, sign, labels
    Py_ssize_t x, turned_x, weights, turned_weights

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
    Scratch scratch
    Places at

    # While threads share one tile.
    Py_ssize_t shared_tile, partial_bytes
    char *partials

cdef bint run(Job *job) except -1
