"""Python's entry to the axis kernels. The front has checked the arguments."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN, fabs, frexp, ldexp
from libc.string cimport memcmp

from .axis_job cimport run_job
from .axis_slot cimport Job
from .one_tile cimport is_one_small_tile, run_one_tile
from .real_api cimport CK_MASK_DROPS, CK_MASK_KEEPS, ck_settings
from .rows cimport find_axis_kernel
from .staging cimport Route, describe, is_plain_floats
from .targets cimport real_table
from .walk cimport add, add_per_slice, allocate, begin, clashes, sort

cnp.import_array()

cdef unsigned long long ALL_AXES = -1


class LabelOutOfRange(ValueError):
    pass


@cython.final
cdef class Options:
    """The scalar arguments of a call. `zero`, `out_zero` and `gain` describe quantized codes."""

    cdef ck_settings settings
    cdef double factor, gain
    cdef int zero, out_zero
    cdef bint wide, flush

    def __init__(self, double beta=1, double epsilon=0, *, bint wide=False, int zero=0, int out_zero=0, double gain=1,
                 double ignored_label=NAN):
        cdef int exponent
        self.factor = (beta > 0) - (beta < 0)
        self.settings.rate = 2 * frexp(fabs(beta) or 1, &exponent)
        self.settings.before, self.settings.after = ldexp(1, min(exponent - 1, 0)), ldexp(1, max(exponent - 1, 0))
        self.settings.epsilon, self.settings.ignored_label = epsilon, ignored_label
        self.zero, self.out_zero, self.gain = zero, out_zero, gain
        self.wide = wide or not (suits_float32(beta) and suits_float32(epsilon) and suits_float32(gain))
        # Such a beta makes even subnormal differences count.
        self.flush = exponent < 900


cdef inline bint suits_float32(double value) noexcept:
    return value == 0 or 1e-18 < fabs(value) < 1e18


@cython.final
cdef class Kernel:
    """One of include/cykern/kernels/axis, by name."""

    cdef int index
    cdef readonly bint reduces

    def __init__(self, str name):
        self.index = find_axis_kernel(real_table(False), name.encode())
        if self.index < 0:
            raise LookupError(f"no axis kernel is called {name!r}")
        self.reduces = real_table(False).axis_kernels[self.index].reduces

    def direct(self, x, axis, Options options not None, out):
        """The result for plain arguments that need no checks or conversion. None for all others."""
        if not is_plain_floats(x):
            return None
        cdef cnp.ndarray array = <cnp.ndarray>x
        cdef unsigned long long reduced = ALL_AXES
        if axis is not None:
            if type(axis) is not int or not -array.ndim <= axis < array.ndim:
                return None
            reduced = 1ULL << (<int>axis + array.ndim if <int>axis < 0 else <int>axis)
        if out is not None and (self.reduces or not is_plain_out(out, array)):
            return None
        result = self.run(array, reduced, array.descr, options, out)
        return result[()] if (<cnp.ndarray>result).ndim == 0 and self.reduces else result

    def direct_with_labels(self, x, labels, axis, Options options not None):
        """Like `direct`, along the last axis, with a label for each slice. None too if one is out of range."""
        if not (is_plain_floats(x) and cnp.PyArray_CheckExact(labels) and type(axis) is int):
            return None
        cdef cnp.ndarray array = <cnp.ndarray>x, chosen = <cnp.ndarray>labels
        cdef int last = array.ndim - 1
        if not ((axis == -1 or axis == last) and last > 0 and cnp.PyArray_ISINTEGER(chosen) and chosen.ndim == last
                and memcmp(array.shape, chosen.shape, last * sizeof(cnp.npy_intp)) == 0):
            return None
        try:
            return self.run(array, 1ULL << last, array.descr, options, None, (), None, chosen, array.shape[last])
        except LabelOutOfRange:
            return None

    cpdef run(self, cnp.ndarray x, unsigned long long reduced, cnp.dtype dtype, Options options, cnp.ndarray out=None,
              tuple masks=(), cnp.ndarray weights=None, cnp.ndarray labels=None, Py_ssize_t classes=0,
              cnp.ndarray sign=None):
        """`reduced` has a bit for each axis, none of them empty. Each mask comes with whether True keeps.

        `labels`, `sign` and the `out` of a reduction have just the kept axes. The rest broadcast to x.
        """
        cdef Job job
        cdef cnp.ndarray mask, result = out
        cdef bint wide = options.wide or dtype.type_num == cnp.NPY_DOUBLE
        cdef int i
        job.table = real_table(wide)
        job.kernel = job.table.axis_kernels[self.index]
        job.settings, job.factor, job.flush = options.settings, options.factor, options.flush
        job.settings.classes = classes
        if (out is None and not masks and weights is None and labels is None and sign is None and options.factor == 1
                and is_one_small_tile(x, reduced, job.table, job.kernel)):
            return run_one_tile(x, reduced, dtype, &job, options.zero, options.out_zero, options.gain)

        begin(&job.walk, x.ndim, x.shape, reduced)
        describe(&job.x, x, add(&job.walk, x))
        sort(&job.walk)
        job.mask_count = len(masks)
        for i, (mask, keeps) in enumerate(masks):
            describe(&job.masks[i], mask, add(&job.walk, mask))
            job.masks[i].format.storage = CK_MASK_KEEPS if keeps else CK_MASK_DROPS
        job.has_weights, job.has_labels, job.has_sign = weights is not None, labels is not None, sign is not None
        if job.has_weights:
            describe(&job.weights, weights, add(&job.walk, weights))
        if job.has_labels:
            describe(&job.labels, labels, add_per_slice(&job.walk, labels))
            job.labels.table = real_table(True)
        if job.has_sign:
            describe(&job.sign, sign, add_per_slice(&job.walk, sign))

        if out is not None:
            self.add_out(&job, out)
        if out is None or overwrites_input(&job):
            job.walk.operands -= out is not None
            result = allocate(&job.walk, dtype, self.reduces)
            self.add_out(&job, result)
        job.x.format.zero, job.out.format.zero, job.out.format.gain = options.zero, options.out_zero, options.gain

        if cnp.PyArray_SIZE(result) and run_job(&job):
            raise LabelOutOfRange
        if out is None:
            return result
        if result is not out:
            cnp.PyArray_CopyInto(out, result)
        return out

    cdef void add_out(self, Job *job, cnp.ndarray out) noexcept:
        describe(&job.out, out, add_per_slice(&job.walk, out) if self.reduces else add(&job.walk, out))


cdef inline bint is_plain_out(out, cnp.ndarray x) noexcept:
    return (cnp.PyArray_CheckExact(out) and (<cnp.ndarray>out).descr is x.descr and cnp.PyArray_ISONESEGMENT(out)
            and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out) and cnp.PyArray_SAMESHAPE(<cnp.ndarray>out, x))


cdef inline bint hits(const Job *job, const Route *source) noexcept:
    return clashes(&job.walk, job.out.operand, job.out.itemsize, source.operand, source.itemsize)


cdef bint overwrites_input(const Job *job) noexcept:
    cdef int i
    for i in range(job.mask_count):
        if hits(job, &job.masks[i]):
            return True
    return hits(job, &job.x) or (job.has_weights and hits(job, &job.weights))
