# Runs an axis kernel on a few plain rows, with no planning. A row's result does not depend on the others.

from libc.math cimport NAN
from libc.string cimport memcpy, strcmp

from .real_api cimport (
    CK_CACHE_LINE, CK_DONE, CK_START, ck_axis_kernel, ck_matrix, ck_phase, ck_real_table, ck_settings, ck_slices,
    ck_sweep, ck_tile,
)

cdef enum:
    MOST_ROWS = 16

cdef struct Rows:
    const ck_real_table *table
    const ck_axis_kernel *kernel
    ck_settings settings
    ck_matrix x, out  # a reduction's results go to out.data, one after another
    Py_ssize_t count, length
    const double *labels


cdef inline ck_settings plain_settings() noexcept nogil:
    return ck_settings(before=1, after=1, rate=1, epsilon=0, classes=NAN, ignored_label=NAN)


cdef inline int find_axis_kernel(const ck_real_table *table, const char *name) noexcept nogil:
    """Its index in every table, or -1."""
    cdef int index = 0
    while table.axis_kernels[index] and strcmp(table.axis_kernels[index].name, name):
        index += 1
    return index if table.axis_kernels[index] else -1


cdef inline void sweep_rows(const Rows *rows) noexcept nogil:
    cdef char memory[2048]  # for the state, totals and results of MOST_ROWS
    cdef ck_slices slices
    cdef ck_tile tile
    tile.x, tile.out, tile.terms, tile.first, tile.length, tile.band = rows.x, rows.out, rows.out, 0, rows.length, 0
    tile.next_x, tile.next_out, tile.terms_stay = rows.x.data, rows.x.data, True
    slices.count, slices.general, slices.bad_label, slices.labels = rows.count, False, False, rows.labels
    slices.settings = rows.settings
    slices.state = <void *>((<size_t>&memory[0] + CK_CACHE_LINE) & <size_t>-CK_CACHE_LINE)
    cdef char *totals = <char *>slices.state + MOST_ROWS * rows.table.state_bytes
    slices.result, slices.sign = totals + MOST_ROWS * rows.table.totals_bytes, NULL
    cdef ck_sweep sweep = ck_sweep(tile=&tile, slices=&slices, totals=totals)
    cdef ck_phase phase = rows.kernel.advance(CK_START, &slices, NULL)
    while phase != CK_DONE:
        rows.kernel.sweep(phase, &sweep)
        phase = rows.kernel.advance(phase, &slices, totals)
    if rows.kernel.reduces:
        memcpy(rows.out.data, slices.result, rows.count * rows.table.itemsize)
