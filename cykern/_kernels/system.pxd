cdef extern from "system.h" nogil:
    Py_ssize_t atomic_add(Py_ssize_t *counter, Py_ssize_t amount)
    Py_ssize_t atomic_read(Py_ssize_t *counter)
    Py_ssize_t atomic_swap(Py_ssize_t *counter, Py_ssize_t value)
    double wall_nanoseconds()
    double cpu_nanoseconds()

cdef enum:
    # Long jobs come back to Python this often, in nanoseconds, for Ctrl-C and progress.
    TIME_SLICE = 100_000_000
