cimport numpy as cnp


cdef cnp.ndarray new_array(cnp.dtype dtype, int ndim, cnp.npy_intp *shape, cnp.npy_intp *strides, size_t nbytes)
