"""The one parallel loop, and the rules that make it safe: docs/threads.md gives them in full."""

from cython.parallel cimport prange

from .system cimport atomic_add, atomic_read, atomic_swap, cpu_nanoseconds, wall_nanoseconds

cdef extern from "system.h" nogil:
    enum: OPENMP_VERSION
    int openmp_limit()
    void end_team()
    int allowed_cpus()
    bint is_first_thread()

    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_key_t:
        pass
    int pthread_create(pthread_t *, void *, void *(*)(void *) noexcept nogil, void *)
    int pthread_join(pthread_t, void **)
    int pthread_key_create(pthread_key_t *, void (*)(void *) noexcept nogil)
    void *pthread_getspecific(pthread_key_t)
    int pthread_setspecific(pthread_key_t, const void *)
    int pthread_atfork(void (*)() noexcept nogil, void (*)() noexcept nogil, void (*)() noexcept nogil)

cdef extern from "cykern/simd/fp_mode.h" nogil:
    ctypedef struct ck_fp_mode:
        pass
    ck_fp_mode ck_enter_fp_mode(bint flush)
    void ck_leave_fp_mode(ck_fp_mode saved)

cdef enum:
    # All in nanoseconds.
    LEAST_SHARE = 8_000  # of work for each thread
    LEAST_FOR_NEW_TEAM = 200_000  # for each thread that is started for just one call
    MOST_CREDIT = 2_000_000
    LONGEST_REST = 2_000_000_000
    REST_PER_LOSS = 32

cdef enum Role:
    NO_TEAM  # has never led a team of ours
    KEEPER  # the one thread whose team stays between calls
    ORPHAN  # came through a fork, and libgomp may believe that its team did too

# A worker's own tasks. Once they are done, it takes over what others have not reached.
cdef struct Share:
    Py_ssize_t next, end
    double cpu_time
    char padding[104]

cdef struct Region:
    task_function function
    void *job
    bint flush
    int workers, team
    Share *shares

OPENMP = OPENMP_VERSION
MAX_THREADS = MOST_WORKERS

cdef int chosen_threads = 0, default_threads = 0, quota = MOST_WORKERS
cdef Py_ssize_t busy_threads = 0, region_running = 0, keeper_exists = 0
cdef bint imported_after_fork = False
cdef pthread_key_t role_key
# Only the thread that holds region_running touches these.
cdef double credit = 0, resting_until = 0
cdef int kept_team = 0
cdef Py_ssize_t regions = 0


cdef int thread_limit() noexcept nogil:
    if not OPENMP_VERSION:
        return 1
    return chosen_threads or min(default_threads or openmp_limit(), allowed_cpus(), quota)


def get_limit() -> int:
    return thread_limit()


def set_limit(int threads) -> None:
    """Zero goes back to the default."""
    global chosen_threads, resting_until
    chosen_threads, resting_until = threads, 0


def count_regions() -> int:
    """How many times work has been shared among threads."""
    return regions


def configure(int default, int cpu_quota, bint forked) -> None:
    """Takes what the environment says. Zero for `default` defers to OpenMP."""
    global default_threads, quota, imported_after_fork
    default_threads, quota, imported_after_fork = default, cpu_quota, forked


cdef Work plan_work(Py_ssize_t tasks, double nanoseconds) noexcept nogil:
    cdef Work work = Work(tasks=tasks, nanoseconds=nanoseconds, workers=1, flush=True)
    if tasks > 1 and nanoseconds >= 2 * LEAST_SHARE:
        work.workers = <int>min(nanoseconds / LEAST_SHARE, <double>tasks, <double>thread_limit())
    return work


cdef void run_tasks(task_function function, void *job, const Work *work) noexcept nogil:
    cdef bint done = False
    if work.nanoseconds < 2 * LEAST_SHARE:
        run_serially(function, job, work)
        return
    cdef Py_ssize_t others = atomic_add(&busy_threads, 1)
    if work.workers > 1 and not atomic_swap(&region_running, 1):
        done = try_in_parallel(function, job, work, thread_limit() - others if others else MOST_WORKERS)
        atomic_swap(&region_running, 0)
    if not done:
        run_serially(function, job, work)
    atomic_add(&busy_threads, -1)


cdef void run_serially(task_function function, void *job, const Work *work) noexcept nogil:
    cdef ck_fp_mode mode = ck_enter_fp_mode(work.flush)
    cdef Py_ssize_t task
    for task in range(work.tasks):
        function(job, task, 0)
    ck_leave_fp_mode(mode)


cdef bint try_in_parallel(task_function function, void *job, const Work *work, int free_threads) noexcept nogil:
    global kept_team, regions
    cdef Share shares[MOST_WORKERS]
    cdef Region region
    cdef pthread_t leader
    cdef int worker, workers = min(work.workers, free_threads)
    cdef double start = wall_nanoseconds(), cpu_time = 0
    if workers < 2 or start < resting_until:
        return False
    cdef bint keeper = claim_team()
    if not keeper:
        workers = <int>min(<double>workers, work.nanoseconds / LEAST_FOR_NEW_TEAM)
        if workers < 2:
            return False
    for worker in range(workers):
        shares[worker].next = <long long>work.tasks * worker // workers
        shares[worker].end = <long long>work.tasks * (worker + 1) // workers
    region = Region(function=function, job=job, flush=work.flush, workers=workers, team=workers, shares=&shares[0])
    if keeper:
        # libgomp ends the threads that a region leaves out, so a team does not shrink for one small call.
        if workers < kept_team <= min(free_threads, thread_limit()):
            region.team = kept_team
        kept_team = region.team
        lead(&region)
    elif pthread_create(&leader, NULL, lead, &region) == 0:
        pthread_join(leader, NULL)  # its team ends with it
    else:
        return False
    for worker in range(workers):
        cpu_time += shares[worker].cpu_time
    settle(cpu_time, start)
    regions += 1
    return True


cdef void settle(double cpu_time, double start) noexcept nogil:
    """On busy cores a region can take far longer than one thread would. Each such loss buys a serial rest."""
    global credit, resting_until
    cdef double now = wall_nanoseconds()
    credit = min(credit + cpu_time - (now - start), <double>MOST_CREDIT)
    if credit < 0:
        resting_until = now + min(-credit * REST_PER_LOSS, <double>LONGEST_REST)
        credit = 0


cdef void *lead(void *argument) noexcept nogil:
    cdef Region *region = <Region *>argument
    cdef int worker
    for worker in prange(region.workers, num_threads=region.team, schedule="static", chunksize=1):
        take_tasks(region, worker)
    return NULL


cdef void take_tasks(Region *region, int worker) noexcept nogil:
    cdef double start = cpu_nanoseconds()
    cdef ck_fp_mode mode = ck_enter_fp_mode(region.flush)
    cdef Share *share
    cdef Py_ssize_t task
    cdef int turn
    for turn in range(region.workers):
        share = &region.shares[(worker + turn) % region.workers]
        while atomic_read(&share.next) < share.end:
            task = atomic_add(&share.next, 1)
            if task < share.end:
                region.function(region.job, task, worker)
    ck_leave_fp_mode(mode)
    region.shares[worker].cpu_time = cpu_nanoseconds() - start


cdef Role role() noexcept nogil:
    if imported_after_fork and is_first_thread():
        return ORPHAN
    return <Role><Py_ssize_t>pthread_getspecific(role_key)


cdef bint claim_team() noexcept nogil:
    if role() == NO_TEAM and not atomic_swap(&keeper_exists, 1):
        pthread_setspecific(role_key, <void *><Py_ssize_t>KEEPER)
    return role() == KEEPER


cdef void on_thread_exit(void *last_role) noexcept nogil:
    if <Py_ssize_t>last_role == KEEPER:
        atomic_swap(&keeper_exists, 0)


cdef void before_fork() noexcept nogil:
    if role() != ORPHAN:  # ending a team that is not there would hang
        end_team()


cdef void in_forked_child() noexcept nogil:
    global busy_threads, region_running, keeper_exists
    busy_threads = region_running = 0
    keeper_exists = role() == KEEPER


if pthread_key_create(&role_key, on_thread_exit) or pthread_atfork(before_fork, NULL, in_forked_child):
    raise MemoryError("cykern could not register its thread handlers")
