"""Memory for large results: on a cache line's boundary, and reused.

Clearing fresh pages costs as much as a kernel does, so one freed block is kept for the next result.
"""

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy, memset
from posix.mman cimport MADV_FREE, madvise
from posix.unistd cimport _SC_PAGESIZE, sysconf

from .._system import memory_limit

from .real_api cimport CK_CACHE_LINE
from .system cimport atomic_swap

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void *ctx
        void *(*malloc)(void *, size_t) noexcept nogil
        void *(*calloc)(void *, size_t, size_t) noexcept nogil
        void *(*realloc)(void *, void *, size_t) noexcept nogil
        void (*free)(void *, void *, size_t) noexcept nogil

    ctypedef struct PyDataMem_Handler:
        char name[127]
        PyDataMemAllocator allocator

    PyObject *PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object)
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(PyTypeObject *, cnp.dtype, int, cnp.npy_intp *, cnp.npy_intp *, void *, int, void *)

cnp.import_array()

cdef size_t PAGE = sysconf(_SC_PAGESIZE)
cdef size_t SMALLEST_ALIGNED = 32 << 10
# Under this size, malloc reuses memory by itself.
cdef size_t SMALLEST_KEPT = 30 << 20
cdef size_t LARGEST_KEPT = min(256 << 20, memory_limit() // 16)

# Lies just before the data.
cdef struct Header:
    void *allocation
    size_t size

cdef size_t EXTRA = sizeof(Header) + CK_CACHE_LINE
cdef PyDataMem_Handler *plain = <PyDataMem_Handler *>PyCapsule_GetPointer(
    <object>PyDataMem_DefaultHandler, "mem_handler")
cdef Py_ssize_t kept_data = 0  # an address


cdef inline Header *header(void *data) noexcept nogil:
    return <Header *>data - 1


cdef void release(void *context, void *data) noexcept nogil:
    if data:
        plain.allocator.free(context, header(data).allocation, header(data).size + EXTRA)


cdef void *allocate(void *context, size_t size) noexcept nogil:
    cdef void *data = <void *>atomic_swap(&kept_data, 0) if size >= SMALLEST_KEPT else NULL
    if data and size <= header(data).size <= size + size // 8:
        return data
    release(context, data)
    cdef void *allocation = plain.allocator.malloc(context, size + EXTRA)
    if not allocation:
        return NULL
    data = <void *>((<size_t>allocation + EXTRA) & <size_t>-CK_CACHE_LINE)
    header(data)[0] = Header(allocation=allocation, size=size)
    return data


cdef void *allocate_zeros(void *context, size_t count, size_t size) noexcept nogil:
    cdef void *data = allocate(context, count * size)
    return memset(data, 0, count * size) if data else NULL


cdef void *reallocate(void *context, void *old, size_t size) noexcept nogil:
    cdef void *data = allocate(context, size)
    if data and old:
        memcpy(data, old, min(size, header(old).size))
        release(context, old)
    return data


cdef void keep_or_release(void *context, void *data, size_t _size) noexcept nogil:
    if data and SMALLEST_KEPT <= header(data).size <= LARGEST_KEPT:
        # The system may take the pages back whenever it is short of memory.
        madvise(<void *>((<size_t>data // PAGE + 1) * PAGE), (header(data).size // PAGE - 1) * PAGE, MADV_FREE)
        data = <void *>atomic_swap(&kept_data, <Py_ssize_t>data)
    release(context, data)


cdef PyDataMem_Handler handler
handler = plain[0]
memcpy(handler.name, b"cykern", 7)
handler.allocator.malloc, handler.allocator.calloc = allocate, allocate_zeros
handler.allocator.realloc, handler.allocator.free = reallocate, keep_or_release
cdef object handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL)


cdef cnp.ndarray new_array(cnp.dtype dtype, int ndim, cnp.npy_intp *shape, cnp.npy_intp *strides, size_t nbytes):
    cdef bint ours = nbytes >= SMALLEST_ALIGNED and PyDataMem_GetHandler() is <object>PyDataMem_DefaultHandler
    if ours:
        PyDataMem_SetHandler(handler_capsule)
    try:
        Py_INCREF(dtype)  # the call steals it
        return PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, NULL, 0, NULL)
    finally:
        if ours:
            PyDataMem_SetHandler(<object>PyDataMem_DefaultHandler)
