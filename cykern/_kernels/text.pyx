"""Compares two broadcast operands of strings, in batches."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t
from libc.string cimport memset

from .arrow cimport Chunk, Column
from .targets cimport text_table
from .text_api cimport (
    CK_BINARY, CK_CONSTANT, CK_EQUAL, CK_GREATER, CK_HAS_SLACK, CK_LESS, CK_MISSING, CK_NOT_A_STRING, CK_PADDED,
    CK_SPANS, CK_TEXT_BATCH, CK_TEXT_WITH_BYTES, CK_UCS4, CK_UCS4_BIG_ENDIAN, CK_UTF8, ck_span, ck_text_table,
    ck_texts, ck_texts_from,
)
from .threads cimport MOST_WORKERS, Work, plan_work, run_tasks
from .walk cimport MOST_OPERANDS, Box, Walk, add, allocate, begin_broadcast, cut, fold, locate, total_pieces

cdef extern from "python_text.h" nogil:
    ctypedef struct npy_string_allocator:
        pass
    ctypedef struct PyArray_Descr:
        pass
    enum: NPY_VSTRING, CK_PYTHON_BATCH
    void NpyString_acquire_allocators(size_t count, PyArray_Descr **types, npy_string_allocator **allocators)
    void NpyString_release_allocators(size_t count, npy_string_allocator **allocators)
    ck_span object_span(PyObject *value, PyObject *markers)
    void read_objects(const char *items, Py_ssize_t step, Py_ssize_t count, Py_ssize_t left, PyObject *markers,
                      ck_span *spans)
    void read_packed(const char *items, Py_ssize_t step, Py_ssize_t count, void *type, npy_string_allocator *allocator,
                     ck_span *spans)

cnp.import_array()

LESS, EQUAL, GREATER, MISSING = CK_LESS, CK_EQUAL, CK_GREATER, CK_MISSING
TEXT_WITH_BYTES, NOT_A_STRING = CK_TEXT_WITH_BYTES, CK_NOT_A_STRING

cdef enum:
    TILE = 16 * CK_TEXT_BATCH
    SMALL = 256
    OUT = 2  # its number in the walk, after a and b

cdef enum Holder:
    CONSTANT, PADDED, OBJECTS, PACKED, ARROW

cdef struct Source:
    Holder holder
    ck_texts texts
    const Chunk *chunks
    Py_ssize_t chunk_count
    const char *origin  # for Arrow, the walk's addresses count elements from here

cdef struct Job:
    Walk walk
    Source sources[2]
    PyArray_Descr *types[2]
    npy_string_allocator *allocators[2]
    const ck_text_table *table
    PyObject *markers
    int wanted
    bint ordering
    uint8_t seen[MOST_WORKERS]  # for each worker, all the bits of its outcomes


@cython.final
cdef class Operand:
    """`array` holds the strings. For a Column, or a constant of exactly str or bytes, it only gives the shape."""

    cdef cnp.ndarray array, mask
    cdef object strings
    cdef Source source

    def __init__(self, cnp.ndarray array not None, cnp.ndarray mask, strings=None, bint utf8=False):
        """With `utf8`, constant bytes are encoded text."""
        cdef ck_span span
        cdef int number = cnp.PyArray_TYPE(array)
        self.array, self.mask, self.strings = array, mask, strings
        if isinstance(strings, Column):
            self.source.holder, self.source.origin = ARROW, cnp.PyArray_BYTES(array)
            self.source.chunks, self.source.chunk_count = (<Column>strings).chunks, (<Column>strings).count
        elif strings is not None:
            span = object_span(<PyObject *>strings, <PyObject *>NO_MARKERS)
            self.source.holder, self.source.texts.form = CONSTANT, CK_CONSTANT
            self.source.texts.data, self.source.texts.width = span.data, span.size
            self.source.texts.encoding = CK_UTF8 if utf8 else span.encoding & ~CK_HAS_SLACK
        elif number == cnp.NPY_OBJECT or number == NPY_VSTRING:
            self.source.holder = OBJECTS if number == cnp.NPY_OBJECT else PACKED
            self.source.texts.form, self.source.texts.step = CK_SPANS, sizeof(ck_span)
        else:
            self.source.holder, self.source.texts.form = PADDED, CK_PADDED
            self.source.texts.width = cnp.PyArray_ITEMSIZE(array)
            self.source.texts.encoding = (CK_BINARY if number == cnp.NPY_STRING else
                                          CK_UCS4_BIG_ENDIAN if cnp.PyArray_ISBYTESWAPPED(array) else CK_UCS4)


cdef tuple NO_MARKERS = ()
cdef cnp.dtype BOOL = cnp.PyArray_DescrFromType(cnp.NPY_BOOL)
cdef cnp.ndarray NO_SHAPE = cnp.PyArray_EMPTY(0, NULL, cnp.NPY_BOOL, False)


cdef inline int kind_of_plain(value) noexcept:
    """1 for text and 2 for bytes, in a form that can neither fail nor needs converting. Otherwise 0."""
    if not cnp.PyArray_CheckExact(value):
        return 1 if type(value) is str else 2 if type(value) is bytes else 0
    cdef int number = cnp.PyArray_TYPE(value)
    return 1 if number == cnp.NPY_UNICODE or number == NPY_VSTRING else 2 if number == cnp.NPY_STRING else 0


def direct(a, b, int wanted):
    """The result for a small string array against another or a scalar. None for all else."""
    if not (cnp.PyArray_CheckExact(a) and kind_of_plain(a) and kind_of_plain(a) == kind_of_plain(b)
            and (<cnp.ndarray>a).ndim and cnp.PyArray_SIZE(a) <= SMALL):
        return None
    if cnp.PyArray_CheckExact(b) and cnp.PyArray_SIZE(b) > SMALL:
        return None
    second = Operand(b, None) if cnp.PyArray_CheckExact(b) else Operand(NO_SHAPE, None, b)
    return compare(Operand(a, None), second, wanted, NO_MARKERS, None)[0]


cpdef tuple compare(Operand a, Operand b, int wanted, tuple markers, cnp.ndarray out):
    """Returns whether each outcome is `wanted`, and all the outcomes' bits. `markers` are objects that mean missing."""
    cdef Job job
    cdef Operand operand
    cdef int i, d, bits = 0
    begin_broadcast(&job.walk, a.array, b.array)
    if out is None:
        out = allocate(&job.walk, BOOL, False)
    add(&job.walk, out)
    for i, operand in enumerate((a, b)):
        job.sources[i], job.types[i] = operand.source, <PyArray_Descr *>cnp.PyArray_DESCR(operand.array)
        if operand.mask is not None:
            add(&job.walk, operand.mask)
        for d in range(job.walk.ndim if operand.source.holder == ARROW else 0):
            job.walk.dim[d].stride[i] = job.walk.dim[d].source == job.walk.ndim - 1 and operand.array.shape[0] != 1
    if not cnp.PyArray_SIZE(out):
        return out, 0
    if a.source.holder == ARROW and b.source.holder == CONSTANT:
        (<Column>a.strings).tabulate(&b.source.texts)
    job.table, job.markers, job.wanted = text_table(), <PyObject *>markers, wanted
    job.ordering = bool(wanted & CK_LESS) != bool(wanted & CK_GREATER)
    fold(&job.walk)
    cut(&job.walk, False, TILE, CK_TEXT_BATCH)

    cdef double each = (0.5 if b.source.holder == CONSTANT and not job.ordering else 2) + a.source.texts.width / 16.0
    cdef Work work = plan_work(total_pieces(&job.walk, False), each * cnp.PyArray_SIZE(out))
    memset(job.seen, 0, work.workers)
    if a.source.holder == OBJECTS or b.source.holder == OBJECTS or cnp.PyArray_SIZE(out) <= SMALL:
        run(&job, &work)  # holding the GIL keeps the objects alive
    else:
        with nogil:
            run(&job, &work)
    for i in range(work.workers):
        bits |= job.seen[i]
    return out, bits


cdef void run(Job *job, const Work *work) noexcept nogil:
    NpyString_acquire_allocators(2, job.types, job.allocators)
    run_tasks(run_tile, job, work)
    NpyString_release_allocators(2, job.allocators)


cdef void run_tile(void *argument, Py_ssize_t tile, int worker) noexcept nogil:
    cdef Job *job = <Job *>argument
    cdef char *data[MOST_OPERANDS]
    cdef Py_ssize_t steps[MOST_OPERANDS]
    cdef Py_ssize_t line, rest, count = 1
    cdef int d, operand, along = -1, seen = 0
    cdef Box box
    locate(&job.walk, tile, 0, &box)
    # The box is taken in lines along its longest side.
    for d in range(job.walk.ndim):
        if box.extent[d] >= count:
            along, count = d, box.extent[d]
    for line in range(box.slices // count):
        for operand in range(job.walk.operands):
            data[operand], rest = box.data[operand], line
            steps[operand] = job.walk.dim[along].stride[operand] if along >= 0 else 0
            for d in range(job.walk.ndim - 1, -1, -1):
                if d != along:
                    data[operand] += rest % box.extent[d] * job.walk.dim[d].stride[operand]
                    rest //= box.extent[d]
        seen |= run_line(job, data, steps, count)
    job.seen[worker] |= seen


cdef int run_line(const Job *job, char **data, const Py_ssize_t *steps, Py_ssize_t length) noexcept nogil:
    cdef ck_span spans[2][CK_TEXT_BATCH]
    cdef uint8_t outcomes[CK_TEXT_BATCH]
    cdef ck_texts texts[2]
    cdef Py_ssize_t i, count, done = 0
    cdef int operand, seen = 0
    while done < length:
        count = min(length - done, <Py_ssize_t>CK_TEXT_BATCH)
        for operand in range(2):
            count = limit(&job.sources[operand], data[operand] + done * steps[operand], steps[operand], count)
        for operand in range(2):
            find(job, operand, data[operand] + done * steps[operand], steps[operand], count, length - done,
                 &texts[operand], spans[operand])
        job.table.compare(&texts[0], &texts[1], count, job.ordering, outcomes)
        for operand in range(OUT + 1, job.walk.operands):
            for i in range(count):
                outcomes[i] = <uint8_t>CK_MISSING if data[operand][(done + i) * steps[operand]] else outcomes[i]
        seen |= job.table.decide(outcomes, count, job.wanted, data[OUT] + done * steps[OUT], steps[OUT])
        done += count
    return seen


cdef inline Py_ssize_t limit(const Source *source, const char *items, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    """How many of `count` strings to take in one go."""
    if step and source.holder == ARROW:
        return min(count, chunk_holding(source, items - source.origin).end - (items - source.origin))
    return min(count, <Py_ssize_t>CK_PYTHON_BATCH) if step and source.holder == OBJECTS else count


cdef inline void find(const Job *job, int operand, const char *items, Py_ssize_t step, Py_ssize_t count,
                      Py_ssize_t left, ck_texts *texts, ck_span *spans) noexcept nogil:
    """Describes `count` of the strings that are `left`."""
    cdef const Source *source = &job.sources[operand]
    cdef const Chunk *chunk
    if source.holder == ARROW:
        chunk = chunk_holding(source, items - source.origin)
        texts[0] = ck_texts_from(&chunk.texts, items - source.origin - chunk.start, step == 0)
        return
    texts[0] = source.texts
    if source.holder == PADDED:
        texts.items, texts.step = items, step
    elif source.holder != CONSTANT:
        texts.items, texts.step = <const char *>spans, texts.step if step else 0
        if source.holder == OBJECTS:
            read_objects(items, step, count if step else 1, left, job.markers, spans)
        else:
            read_packed(items, step, count if step else 1, job.types[operand], job.allocators[operand], spans)


cdef inline const Chunk *chunk_holding(const Source *source, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t low = 0, high = source.chunk_count - 1, middle
    while low < high:
        middle = (low + high) // 2
        if source.chunks[middle].end <= index:
            low = middle + 1
        else:
            high = middle
    return &source.chunks[low]
