/* What the thread driver needs of the compiler and the operating system. */
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#define OPENMP_VERSION _OPENMP
#define openmp_limit omp_get_max_threads
/* libgomp ends the threads either way. LLVM's runtime looks after a fork by itself. */
#define end_team() omp_pause_resource_all(omp_pause_soft)
#else
#define OPENMP_VERSION 0
#define openmp_limit() 1
#define end_team() ((void)0)
#endif

#define atomic_add(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL)
#define atomic_read(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#define atomic_swap(counter, value) __atomic_exchange_n(counter, value, __ATOMIC_ACQ_REL)

static inline double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define wall_nanoseconds() read_clock(CLOCK_MONOTONIC)
#define cpu_nanoseconds() read_clock(CLOCK_THREAD_CPUTIME_ID)

#ifdef __linux__
#include <sys/syscall.h>
#define is_first_thread() (syscall(SYS_gettid) == getpid())
#else
#define is_first_thread() 0
#endif

static inline int allowed_cpus(void) {
#ifdef __linux__
    cpu_set_t set;
    /* OMP_PROC_BIND pins the calling thread to one place, which says nothing of the process. */
#ifdef _OPENMP
    if (omp_get_proc_bind() != omp_proc_bind_false) return omp_get_num_procs();
#endif
    if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
