from .ctc_api cimport ck_ctc_table
from .real_api cimport ck_real_table
from .text_api cimport ck_text_table


cdef const ck_real_table *real_table(bint wide) noexcept nogil
cdef const ck_text_table *text_table() noexcept nogil
cdef const ck_ctc_table *ctc_table() noexcept nogil
