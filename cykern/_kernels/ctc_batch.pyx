"""The loss, gradient or alignment of a batch. Each worker takes items in turn, and stops for Python now and then."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from .ctc_item cimport ALIGNMENT, GRADIENT, LOSS, Batch, Goal, Item, begin, lay_out, plan_memory, step
from .frames cimport aligned, check_memory, describe_frames, workspace
from .system cimport TIME_SLICE, atomic_add, wall_nanoseconds
from .targets cimport ctc_table
from .threads cimport Work, plan_work, run_tasks

cnp.import_array()

cdef struct Worker:
    bint busy
    Py_ssize_t frames_done
    Item item

cdef struct Job:
    Batch batch
    Py_ssize_t count, next
    const int64_t *lengths
    const int64_t *labels
    const int64_t *starts
    const int64_t *counts
    double *losses
    char *workers
    Py_ssize_t worker_bytes
    double deadline

cdef Py_ssize_t WORKER_HEADER = (sizeof(Worker) + 63) & -64


def find_bad_label(const int64_t[::1] labels, const int64_t[::1] starts, const int64_t[::1] counts, int64_t classes,
                   int64_t blank):
    """The item and position of the first label that is blank or out of range, or None."""
    cdef Py_ssize_t item, position
    cdef int64_t label
    for item in range(starts.shape[0]):
        for position in range(counts[item]):
            label = labels[starts[item] + position]
            if label == blank or not 0 <= label < classes:
                return item, position
    return None


def run(cnp.ndarray logits not None, bint wide, const int64_t[::1] lengths, const int64_t[::1] labels,
        const int64_t[::1] starts, const int64_t[::1] counts, Py_ssize_t blank, double[::1] losses, cnp.ndarray out,
        progress):
    """Fills `losses`, and `out` if there is one: a gradient like `logits`, or the states (batch, frames) of best paths.

    Item i's target is labels[starts[i]:][:counts[i]]. The front has checked everything.
    """
    cdef Job job
    cdef Item sizing
    cdef Worker *worker
    cdef Py_ssize_t i, longest = 0, most_labels = 0
    cdef double nanoseconds = 0, total = 0, done
    cdef bint busy = True
    cdef Goal goal = LOSS if out is None else GRADIENT if out.ndim == 3 else ALIGNMENT
    job.count, job.next = lengths.shape[0], 0
    if not job.count:
        return
    job.batch.goal, job.batch.table, job.batch.blank, job.batch.total_frames = goal, ctc_table(), blank, logits.shape[1]
    describe_frames(&job.batch.frames, logits, wide)
    if out is not None:
        job.batch.out = cnp.PyArray_BYTES(out)
        job.batch.out_item_stride, job.batch.out_frame_stride = out.strides[0], out.strides[1]
    job.lengths, job.starts, job.counts, job.losses = &lengths[0], &starts[0], &counts[0], &losses[0]
    job.labels = &labels[0] if labels.shape[0] else NULL
    for i in range(job.count):
        longest, most_labels = max(longest, <Py_ssize_t>lengths[i]), max(most_labels, <Py_ssize_t>counts[i])
        nanoseconds += lengths[i] * (40 + counts[i] + 0.3 * logits.shape[2])
        total += lengths[i]

    cdef Work work = plan_work(job.count, nanoseconds)
    check_memory(plan_memory(&job.batch, longest, most_labels) * work.workers, "the lattice")
    job.worker_bytes = WORKER_HEADER + lay_out(&job.batch, &sizing, NULL)
    memory = workspace(job.worker_bytes * work.workers)
    job.workers, work.tasks = aligned(memory), work.workers
    for i in range(work.workers):
        worker = worker_at(&job, i)
        worker.busy, worker.frames_done = False, 0
        lay_out(&job.batch, &worker.item, <char *>worker + WORKER_HEADER)

    while busy:
        job.deadline = wall_nanoseconds() + TIME_SLICE
        with nogil:
            run_tasks(work_until_deadline, &job, &work)
        busy, done = job.next < job.count, 0
        for i in range(work.workers):
            worker = worker_at(&job, i)
            busy |= worker.busy
            done += worker.frames_done + (worker.item.frames_swept if worker.busy else 0)
        PyErr_CheckSignals()
        if busy and progress is not None:
            progress(min(done / total, 0.99))


cdef inline Worker *worker_at(const Job *job, Py_ssize_t number) noexcept nogil:
    return <Worker *>(job.workers + number * job.worker_bytes)


cdef void work_until_deadline(void *argument, Py_ssize_t number, int _thread) noexcept nogil:
    cdef Job *job = <Job *>argument
    cdef Worker *worker = worker_at(job, number)
    cdef Py_ssize_t i, steps = 0
    while True:
        if not worker.busy:
            i = atomic_add(&job.next, 1)
            if i >= job.count:
                return
            begin(&job.batch, &worker.item, i, job.lengths[i], job.labels + job.starts[i], job.counts[i])
        worker.busy = not step(&job.batch, &worker.item)
        if not worker.busy:
            job.losses[worker.item.number] = worker.item.loss
            worker.frames_done += worker.item.length
        steps += 1
        if steps % 4 == 0 and wall_nanoseconds() > job.deadline:
            return
