"""Runs a binary kernel over two arrays that broadcast, without expanding either."""

cimport cython
cimport numpy as cnp
from libc.stdlib cimport free
from libc.string cimport strcmp

from .real_api cimport ck_binary_kernel, ck_real_table
from .staging cimport (
    Route, Scratch, Shape, View, allocate_scratch, begin_scratch, describe, is_plain_floats, place_for, plan_route,
    read, reserve, shape_of, write,
)
from .targets cimport real_table
from .threads cimport Work, plan_work, run_tasks
from .walk cimport Box, Walk, add, allocate, begin_broadcast, clashes, cut, fold, locate, total_pieces

cnp.import_array()

cdef enum:
    TILE_BYTES = 8 << 10
    SMALLEST_WITHOUT_GIL = 1024  # elements

cdef struct Job:
    Walk walk
    View view
    const ck_binary_kernel *kernel
    Route routes[3]  # a, b and out
    Py_ssize_t dense[3]
    Scratch scratch


@cython.final
cdef class Kernel:
    """One of include/cykern/kernels/binary.h, by name."""

    cdef int index

    def __init__(self, str name):
        encoded = name.encode()
        while strcmp(real_table(False).binary_kernels[self.index].name, encoded):
            self.index += 1
            if not real_table(False).binary_kernels[self.index]:
                raise LookupError(f"no binary kernel is called {name!r}")

    def direct(self, a, b):
        """The result for two plain arrays of one type. None for all others."""
        if not (is_plain_floats(a) and is_plain_floats(b) and (<cnp.ndarray>a).descr is (<cnp.ndarray>b).descr):
            return None
        cdef cnp.dtype dtype = (<cnp.ndarray>a).descr
        return self.run(a, b, dtype, dtype.type_num == cnp.NPY_DOUBLE)

    cpdef run(self, cnp.ndarray a, cnp.ndarray b, cnp.dtype dtype, bint wide, cnp.ndarray out=None, int zero=0,
              int out_zero=0):
        """`wide` computes in float64. `zero` and `out_zero` are the zero points of a and of the result."""
        cdef Job job
        cdef const ck_real_table *table = real_table(wide)
        cdef cnp.ndarray result = out
        begin_broadcast(&job.walk, a, b)
        if out is not None:
            add(&job.walk, out)
        if out is None or (clashes(&job.walk, 2, dtype.itemsize, 0, cnp.PyArray_ITEMSIZE(a))
                           or clashes(&job.walk, 2, dtype.itemsize, 1, cnp.PyArray_ITEMSIZE(b))):
            job.walk.operands = 2
            result = allocate(&job.walk, dtype, False)
            add(&job.walk, result)
        describe(&job.routes[0], a, 0)
        describe(&job.routes[1], b, 1)
        describe(&job.routes[2], result, 2)
        job.routes[0].format.zero, job.routes[2].format.zero = zero, out_zero
        job.kernel = table.binary_kernels[self.index]
        if cnp.PyArray_SIZE(result):
            run_job(&job, table, cnp.PyArray_SIZE(result))
        if out is None:
            return result
        if result is not out:
            cnp.PyArray_CopyInto(out, result)
        return out


cdef int run_job(Job *job, const ck_real_table *table, Py_ssize_t size) except -1:
    cdef int i
    fold(&job.walk)
    cdef Py_ssize_t volume = cut(&job.walk, False, TILE_BYTES // table.itemsize, table.lanes)
    job.view.count, job.view.split = job.walk.ndim, 0
    for i in range(job.walk.ndim):
        job.view.axis[i] = i
    begin_scratch(&job.scratch)
    for i in range(3):
        plan_route(&job.routes[i], &job.walk, &job.view, table, &job.scratch)
        job.routes[i].stays = True
        job.dense[i] = reserve(&job.scratch, 0 if job.routes[i].direct else volume * table.itemsize)
    cdef Work work = plan_work(total_pieces(&job.walk, False), 1e-3 * size * job.kernel.picoseconds / table.lanes)
    allocate_scratch(&job.scratch, work.workers)
    if size < SMALLEST_WITHOUT_GIL:
        run_tasks(run_tile, job, &work)
    else:
        with nogil:
            run_tasks(run_tile, job, &work)
    free(job.scratch.allocation)
    return 0


cdef void run_tile(void *argument, Py_ssize_t tile, int worker) noexcept nogil:
    cdef const Job *job = <Job *>argument
    cdef char *scratch = job.scratch.start + worker * job.scratch.each
    cdef Box box
    locate(&job.walk, tile, 0, &box)
    cdef Shape shape = shape_of(&job.view, &box)
    cdef char *a = read(&job.routes[0], &box, shape, scratch, scratch + job.dense[0]).data
    cdef char *b = read(&job.routes[1], &box, shape, scratch, scratch + job.dense[1]).data
    job.kernel.apply(a, b, place_for(&job.routes[2], &box, shape, scratch + job.dense[2]).data, shape.run)
    write(&job.routes[2], &box, shape, scratch, scratch + job.dense[2])
