cdef extern from "cykern/ctc_api.h" nogil:
    enum: CK_CTC_PAD
    const double CK_NEVER

    ctypedef struct ck_lattice:
        double *blank
        double *label
        double *blank_exponent
        double *label_exponent
        Py_ssize_t *column
        double *barrier
        Py_ssize_t blank_column
        double *spread

    ctypedef struct ck_trail:
        double *blank
        double *label

    ctypedef struct ck_ctc_table:
        void (*center)(double *, Py_ssize_t, Py_ssize_t, double *) noexcept nogil
        void (*exponentiate)(const double *, Py_ssize_t, Py_ssize_t, double *, double *) noexcept nogil
        void (*sum_paths)(const ck_lattice *, const double *, Py_ssize_t, Py_ssize_t, ck_trail) noexcept nogil
        void (*renormalize)(const ck_lattice *, Py_ssize_t, Py_ssize_t) noexcept nogil
        void (*retrace_sums)(const ck_lattice *, ck_trail, Py_ssize_t, Py_ssize_t, ck_trail) noexcept nogil
        void (*best_path)(const ck_lattice *, const double *, Py_ssize_t, Py_ssize_t, ck_trail) noexcept nogil
