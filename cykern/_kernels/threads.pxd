cdef enum:
    MOST_WORKERS = 256

# Runs task number `task` of a job. No two tasks run at once with the same `worker`.
ctypedef void (*task_function)(void *job, Py_ssize_t task, int worker) noexcept nogil

cdef struct Work:
    Py_ssize_t tasks
    double nanoseconds  # a rough estimate, on one thread
    int workers  # the most that may take part: each needs its own scratch memory
    bint flush  # subnormal results may become zero

cdef Work plan_work(Py_ssize_t tasks, double nanoseconds) noexcept nogil
cdef void run_tasks(task_function function, void *job, const Work *work) noexcept nogil
