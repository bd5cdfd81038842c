cimport numpy as cnp

cdef enum:
    MOST_DIMS = 66  # NumPy's 64, and two that the axis driver may add
    MOST_OPERANDS = 8

cdef struct Dim:
    Py_ssize_t size, extent, pieces  # it is cut into `pieces` of `extent`
    bint reduced
    int source  # its number among the arrays' own axes
    Py_ssize_t stride[MOST_OPERANDS]

# Arrays that broadcast together. Kept dimensions are cut into tiles, and reduced ones into chunks.
cdef struct Walk:
    int ndim, operands
    char *data[MOST_OPERANDS]
    Dim dim[MOST_DIMS]

# One chunk of one tile.
cdef struct Box:
    char *data[MOST_OPERANDS]
    Py_ssize_t slices, length  # the products of its kept and of its reduced extents
    Py_ssize_t first  # the index where it starts, if only one dimension is reduced
    Py_ssize_t extent[MOST_DIMS]

cdef void begin(Walk *walk, int ndim, const cnp.npy_intp *shape, unsigned long long reduced) noexcept nogil
cdef int begin_broadcast(Walk *walk, cnp.ndarray a, cnp.ndarray b) except -1
cdef int add(Walk *walk, cnp.ndarray array) noexcept
cdef int add_per_slice(Walk *walk, cnp.ndarray array) noexcept
cdef void sort(Walk *walk) noexcept nogil
cdef cnp.ndarray allocate(const Walk *walk, cnp.dtype dtype, bint per_slice)
cdef void fold(Walk *walk) noexcept nogil
cdef Py_ssize_t total_size(const Walk *walk, bint reduced) noexcept nogil
cdef Py_ssize_t cut(Walk *walk, bint reduced, Py_ssize_t budget, Py_ssize_t multiple) noexcept nogil
cdef Py_ssize_t total_pieces(const Walk *walk, bint reduced) noexcept nogil
cdef void locate(const Walk *walk, Py_ssize_t tile, Py_ssize_t chunk, Box *box) noexcept nogil
cdef bint clashes(const Walk *walk, int written, int written_size, int read, int read_size) noexcept nogil
