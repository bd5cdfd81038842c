cdef extern from "cykern/real_api.h" nogil:
    enum: CK_CACHE_LINE, CK_READ_AHEAD

    ctypedef enum ck_storage:
        CK_FLOAT32, CK_FLOAT64, CK_FLOAT16, CK_BFLOAT16, CK_INT8, CK_BOOL, CK_MASK_KEEPS, CK_MASK_DROPS

    ctypedef enum ck_phase:
        CK_START, CK_PEAK, CK_SUM, CK_EMIT, CK_DONE

    ctypedef struct ck_format:
        ck_storage storage
        int zero
        double gain

    ctypedef struct ck_matrix:
        char *data
        Py_ssize_t stride

    ctypedef struct ck_settings:
        double before, after, rate, epsilon, classes, ignored_label

    ctypedef struct ck_tile:
        ck_matrix x, weights, out, terms
        Py_ssize_t first, length, band
        bint terms_stay
        const char *next_x
        const char *next_out

    ctypedef struct ck_slices:
        Py_ssize_t count
        bint general, bad_label
        void *state
        void *result
        void *sign
        const double *labels
        ck_settings settings

    ctypedef struct ck_sweep:
        const ck_tile *tile
        const ck_slices *slices
        void *totals

    ctypedef struct ck_axis_kernel:
        const char *name
        ck_phase (*advance)(ck_phase, ck_slices *, const void *) noexcept nogil
        void (*sweep)(ck_phase, const ck_sweep *) noexcept nogil
        void (*sweep_together)(const ck_sweep **) noexcept nogil
        ck_phase first_phase
        int depth
        bint reduces, keeps_terms
        int short_row
        double picoseconds

    ctypedef struct ck_binary_kernel:
        const char *name
        void (*apply)(const void *, const void *, void *, Py_ssize_t) noexcept nogil
        double picoseconds

    ctypedef struct ck_real_table:
        ck_storage storage
        int itemsize, lanes, state_bytes, totals_bytes
        const ck_axis_kernel **axis_kernels
        const ck_binary_kernel **binary_kernels
        void (*merge_totals)(ck_phase, void *, const void *, Py_ssize_t) noexcept nogil
        void (*decode)(const ck_format *, ck_matrix, void *, Py_ssize_t, Py_ssize_t) noexcept nogil
        void (*encode)(const ck_format *, const void *, ck_matrix, Py_ssize_t, Py_ssize_t) noexcept nogil
        void (*scale_finite)(void *, Py_ssize_t, double) noexcept nogil
        void (*to_columns)(ck_matrix, void *, Py_ssize_t, Py_ssize_t) noexcept nogil
        void (*from_columns)(ck_matrix, void *, Py_ssize_t, Py_ssize_t) noexcept nogil
