"""What the CTC drivers share: blocks of frames in the compute type, and their working memory."""

cimport numpy as cnp

from .._system import memory_limit

from .real_api cimport CK_CACHE_LINE
from .rows cimport MOST_ROWS, Rows, plain_settings, sweep_rows
from .staging cimport describe
from .strided cimport ck_copy_axis, ck_copy_strided, ck_swap_bytes
from .targets cimport real_table

cnp.import_array()

cdef enum:
    BLOCK_ELEMENTS = 8192

cdef double MEMORY_LIMIT = min(memory_limit(), <size_t>-1 // 4)


cdef void describe_frames(Frames *frames, cnp.ndarray logits, bint wide) noexcept:
    describe(&frames.stored, logits, 0)
    frames.table, frames.data, frames.classes = real_table(wide), cnp.PyArray_BYTES(logits), logits.shape[2]
    frames.item_stride, frames.frame_stride = logits.strides[0], logits.strides[1]
    frames.class_stride = logits.strides[2]
    frames.block = max(1, min(BLOCK_ELEMENTS // frames.classes, <Py_ssize_t>MOST_ROWS))
    frames.scratch_bytes = 2 * 8 * frames.block * frames.classes


cdef ck_matrix load_frames(const Frames *frames, Py_ssize_t item, Py_ssize_t first, Py_ssize_t count,
                           char *scratch) noexcept nogil:
    """A dense copy, at the start of `scratch`."""
    cdef ck_copy_axis axes[2]
    cdef int size = frames.stored.itemsize
    cdef char *gathered = scratch + frames.scratch_bytes // 2
    cdef char *start = <char *>frames.data + item * frames.item_stride + first * frames.frame_stride
    cdef ck_matrix source = ck_matrix(data=start, stride=frames.frame_stride)
    if frames.class_stride != size or frames.stored.swapped:
        axes[0] = ck_copy_axis(count, frames.classes * size, frames.frame_stride)
        axes[1] = ck_copy_axis(frames.classes, size, frames.class_stride)
        ck_copy_strided(gathered, source.data, axes, 2, size)
        if frames.stored.swapped:
            ck_swap_bytes(gathered, count * frames.classes, size)
        source = ck_matrix(data=gathered, stride=frames.classes * size)
    if source.stride == frames.classes * size:
        frames.table.decode(&frames.stored.format, source, scratch, 1, count * frames.classes)
    else:
        frames.table.decode(&frames.stored.format, source, scratch, count, frames.classes)
    return ck_matrix(data=scratch, stride=frames.classes * frames.table.itemsize)


cdef void apply_to_frames(const Frames *frames, int kernel, ck_matrix x, ck_matrix out, Py_ssize_t count,
                          const double *labels) noexcept nogil:
    cdef Rows rows
    rows.table, rows.kernel, rows.settings = frames.table, frames.table.axis_kernels[kernel], plain_settings()
    rows.x, rows.out, rows.count, rows.length, rows.labels = x, out, count, frames.classes, labels
    sweep_rows(&rows)


cpdef int check_memory(double nbytes, str purpose) except -1:
    """Linux lends more than it has, and kills the process that comes to use it."""
    if nbytes > MEMORY_LIMIT:
        raise MemoryError(f"{purpose} needs {nbytes / 2**30:.3g} GiB, "
                          f"and this process may use {MEMORY_LIMIT / 2**30:.3g}")
    return 0


cdef cnp.ndarray workspace(cnp.npy_intp nbytes):
    """So many bytes start at aligned()."""
    nbytes += CK_CACHE_LINE
    return cnp.PyArray_EMPTY(1, &nbytes, cnp.NPY_UINT8, False)


cdef char *aligned(cnp.ndarray memory) noexcept:
    return <char *>((<size_t>cnp.PyArray_BYTES(memory) + CK_CACHE_LINE) & <size_t>-CK_CACHE_LINE)
