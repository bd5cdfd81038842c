from libc.stdint cimport int64_t

from .ctc_api cimport ck_ctc_table, ck_lattice, ck_trail
from .frames cimport Frames

cdef enum Goal:
    LOSS, GRADIENT, ALIGNMENT

cdef enum:
    MOST_LEVELS = 17

# What every item of a batch shares.
cdef struct Batch:
    Goal goal
    const ck_ctc_table *table
    Frames frames
    Py_ssize_t blank, total_frames
    char *out  # the gradient, in the compute type, or for each frame the state on the best path
    Py_ssize_t out_item_stride, out_frame_stride
    # For the largest item.
    Py_ssize_t pitch, most_columns, trail_size
    int levels

# Frames that are retraced as a whole, or else in parts with a checkpoint before each.
cdef struct Segment:
    Py_ssize_t start, end, part_length, parts_left
    Py_ssize_t first, last  # the pairs that matter at its end

cdef struct Item:
    Py_ssize_t number, length, labels
    double loss  # for an alignment: 0, or +inf if there is none
    Py_ssize_t frames_swept

    ck_lattice lattice
    Py_ssize_t columns, padded_columns
    Py_ssize_t *class_of_column
    Py_ssize_t *column_of_class
    char *staged
    double *logits
    double *emissions
    double *checkpoints
    double *trails

    Segment segments[MOST_LEVELS]
    int level
    Py_ssize_t frame
    ck_trail posterior
    Py_ssize_t first, last, state  # the pairs with any posterior, or the best path's pair and state

cdef double plan_memory(Batch *batch, Py_ssize_t longest, Py_ssize_t most_labels) noexcept nogil
cdef Py_ssize_t lay_out(const Batch *batch, Item *item, char *memory) noexcept nogil
cdef void begin(const Batch *batch, Item *item, Py_ssize_t number, Py_ssize_t length, const int64_t *target,
                Py_ssize_t labels) noexcept nogil
cdef bint step(const Batch *batch, Item *item) noexcept nogil
