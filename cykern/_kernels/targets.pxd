from .real_api cimport ck_real_table


cdef const ck_real_table *real_table(bint wide) noexcept nogil
