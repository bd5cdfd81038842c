cdef extern from "cykern/strided.h" nogil:
    ctypedef struct ck_copy_axis:
        Py_ssize_t count, to_step, from_step
    void ck_copy_strided(char *to, const char *source, const ck_copy_axis *axes, int count, int size)
    void ck_swap_bytes(void *items, Py_ssize_t count, int size)
