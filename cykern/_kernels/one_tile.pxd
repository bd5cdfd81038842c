# Runs an axis kernel on a small contiguous array, for which planning would take longer than the work.

cimport numpy as cnp

from .axis_slot cimport Job
from .real_api cimport CK_CACHE_LINE, ck_axis_kernel, ck_format, ck_matrix, ck_real_table
from .results cimport new_array
from .rows cimport MOST_ROWS, Rows, sweep_rows
from .staging cimport storage_of
from .threads cimport Work, run_tasks
from .tiling cimport transposes_rows

cdef enum:
    SMALL_BYTES = 16 << 10

cdef struct OneTile:
    Rows rows
    char *x
    char *out
    ck_format x_format, out_format


cdef inline Py_ssize_t row_length(cnp.ndarray x, unsigned long long reduced) noexcept:
    return cnp.PyArray_SIZE(x) if reduced & 1 else x.shape[x.ndim - 1]


cdef inline bint is_one_small_tile(cnp.ndarray x, unsigned long long reduced, const ck_real_table *table,
                                   const ck_axis_kernel *kernel) noexcept:
    """And one that the planner would take as rows too, so that the bits are the same."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(x)
    if not (0 < size <= SMALL_BYTES // table.itemsize and x.ndim and cnp.PyArray_ISCARRAY_RO(x)
            and (~reduced == 0 or reduced == 1ULL << (x.ndim - 1))):
        return False
    cdef Py_ssize_t length = row_length(x, reduced)
    return size <= MOST_ROWS * length and not transposes_rows(length, <int>size // <int>length, table.lanes,
                                                              kernel.short_row)


cdef inline cnp.ndarray run_one_tile(cnp.ndarray x, unsigned long long reduced, cnp.dtype dtype, const Job *job,
                                     int zero, int out_zero, double gain):
    """Of the job, it needs only the table, kernel, settings and flush."""
    cdef OneTile tile
    cdef int ndim = x.ndim if not job.kernel.reduces else 0 if reduced & 1 else x.ndim - 1
    cdef cnp.ndarray result = new_array(dtype, ndim, x.shape, NULL, 0)
    tile.rows.table, tile.rows.kernel, tile.rows.settings, tile.rows.labels = job.table, job.kernel, job.settings, NULL
    tile.rows.length = row_length(x, reduced)
    tile.rows.count = <int>cnp.PyArray_SIZE(x) // <int>tile.rows.length
    tile.x, tile.out = cnp.PyArray_BYTES(x), cnp.PyArray_BYTES(result)
    tile.x_format = ck_format(storage=storage_of(x), zero=zero, gain=1)
    tile.out_format = ck_format(storage=storage_of(result), zero=out_zero, gain=gain)
    cdef Work work = Work(tasks=1, nanoseconds=0, workers=1, flush=job.flush)
    run_tasks(sweep_one_tile, &tile, &work)
    return result


cdef inline void sweep_one_tile(void *argument, Py_ssize_t _task, int _worker) noexcept nogil:
    cdef OneTile *tile = <OneTile *>argument
    cdef Rows *rows = &tile.rows
    cdef char memory[SMALL_BYTES + CK_CACHE_LINE]
    cdef char *dense = <char *>((<size_t>&memory[0] + CK_CACHE_LINE) & <size_t>-CK_CACHE_LINE)
    cdef bint decodes = tile.x_format.storage != rows.table.storage
    cdef bint encodes = tile.out_format.storage != rows.table.storage
    rows.x.data, rows.out.data = dense if decodes else tile.x, dense if encodes else tile.out
    rows.x.stride = rows.out.stride = rows.length * rows.table.itemsize
    if decodes:
        rows.table.decode(&tile.x_format, ck_matrix(data=tile.x, stride=0), dense, 1, rows.count * rows.length)
    sweep_rows(rows)
    if encodes:
        rows.table.encode(&tile.out_format, dense, ck_matrix(data=tile.out, stride=0), 1,
                          rows.count * (1 if rows.kernel.reduces else rows.length))
