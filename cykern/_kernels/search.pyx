"""Beam searches as Python objects, fed in parallel and a time slice at a time."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree
from libc.math cimport log
from libc.stdint cimport int64_t

from .beam cimport Beam, Hotwords, Prefix, advance, begin, bytes_per_prefix, likeliest_times
from .frames cimport Frames, aligned, apply_to_frames, check_memory, describe_frames, load_frames, workspace
from .history cimport Node, values_up_to
from .real_api cimport ck_format, ck_matrix
from .rows cimport find_axis_kernel
from .system cimport TIME_SLICE, wall_nanoseconds
from .targets cimport real_table
from .threads cimport Work, plan_work, run_tasks

cnp.import_array()

cdef int LOG_SOFTMAX = find_axis_kernel(real_table(False), "log_softmax")

cdef struct Task:
    Beam *beam
    Py_ssize_t done, length
    bint out_of_memory

cdef struct Job:
    Frames frames
    Task *tasks
    char *scratch
    Py_ssize_t scratch_bytes
    double deadline


@cython.final
cdef class Search:
    cdef Beam beam
    cdef Hotwords hotwords
    cdef object memory, automaton

    def __init__(self, width, double cutoff, automaton):
        """`automaton` is None, or the arrays of Hotwords in order."""
        cdef const int64_t[::1] first_edge, token, following, fallback
        cdef const double[::1] bonus, lent
        check_memory(float(width) * (bytes_per_prefix() + 16 * sizeof(Node)), f"a beam of width {width}")
        self.memory = workspace(width * bytes_per_prefix())
        self.beam.width, self.beam.log_cutoff, self.automaton = width, log(cutoff), automaton
        self.beam.logaddexp = real_table(True).binary_kernels[0]
        if automaton is not None:
            first_edge, token, following, fallback, bonus, lent = automaton
            self.hotwords = Hotwords(&first_edge[0], &token[0], &following[0], &fallback[0], &bonus[0], &lent[0],
                                     (automaton[4] + automaton[5]).max())
            self.beam.hotwords = &self.hotwords
        if not begin(&self.beam, aligned(self.memory)):
            raise MemoryError

    def __dealloc__(self):
        PyMem_RawFree(self.beam.texts.nodes)
        PyMem_RawFree(self.beam.times.nodes)

    @property
    def frames(self):
        return self.beam.frame

    def best(self, Py_ssize_t count):
        """The tokens, frames and score of the best prefixes, counting only hotwords that are complete."""
        cdef const Prefix *prefix
        cdef Py_ssize_t i
        prefix = self.beam.prefixes
        ranks = sorted([(-prefix[i].total - prefix[i].bonus, i) for i in range(self.beam.count)])
        found = []
        for _, i in ranks[:count]:
            prefix = &self.beam.prefixes[i]
            tokens = values_up_to(&self.beam.texts, prefix.text)
            found.append((tokens, values_up_to(&self.beam.times, likeliest_times(prefix)), min(prefix.total, 0.0)))
        return found


def feed(list searches, cnp.ndarray logits not None, bint wide, const int64_t[::1] lengths, Py_ssize_t blank, report):
    """Gives search i the first lengths[i] frames of logits[i]. `report` hears how many frames are done in all."""
    cdef Job job
    cdef Search search
    cdef Py_ssize_t i, done = 0, total = 0, count = len(searches)
    cdef double nanoseconds = 0
    tasks = workspace(count * sizeof(Task))
    job.tasks = <Task *>aligned(tasks)
    describe_frames(&job.frames, logits, wide)
    for i, search in enumerate(searches):
        search.beam.blank = search.beam.texts.nodes[0].value = blank
        job.tasks[i] = Task(beam=&search.beam, done=0, length=lengths[i], out_of_memory=False)
        total += lengths[i]
        nanoseconds += lengths[i] * (20.0 * search.beam.width + job.frames.classes)
    cdef Work work = plan_work(count, nanoseconds)
    job.scratch_bytes = (job.frames.scratch_bytes + 63) & -64
    scratch = workspace(job.scratch_bytes * work.workers)
    job.scratch = aligned(scratch)
    while done < total:
        job.deadline = wall_nanoseconds() + TIME_SLICE
        with nogil:
            run_tasks(search_until_deadline, &job, &work)
        done = 0
        for i in range(count):
            if job.tasks[i].out_of_memory:
                raise MemoryError("the beam's history does not fit in memory")
            done += job.tasks[i].done
        PyErr_CheckSignals()
        report(done)


cdef void search_until_deadline(void *argument, Py_ssize_t item, int worker) noexcept nogil:
    cdef const Job *job = <Job *>argument
    cdef Task *task = &job.tasks[item]
    cdef char *scratch = job.scratch + worker * job.scratch_bytes
    cdef double *logs = <double *>(scratch + job.frames.scratch_bytes // 2)
    cdef ck_format computed = ck_format(storage=job.frames.table.storage, zero=0, gain=1)
    cdef Py_ssize_t i, count, classes = job.frames.classes
    cdef ck_matrix rows
    while task.done < task.length and wall_nanoseconds() < job.deadline:
        count = min(task.length - task.done, job.frames.block if task.beam.width < 10_000 else 1)
        rows = load_frames(&job.frames, item, task.done, count, scratch)
        apply_to_frames(&job.frames, LOG_SOFTMAX, rows, rows, count, NULL)
        real_table(True).decode(&computed, rows, logs, 1, count * classes)
        for i in range(count):  # `rows` is done with, so its memory is lent
            task.out_of_memory = not advance(task.beam, logs + i * classes, classes, <Py_ssize_t *>scratch)
            if task.out_of_memory:
                return
            task.done += 1
