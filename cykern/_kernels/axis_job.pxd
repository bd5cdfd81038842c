from .axis_slot cimport Job


cdef bint run_job(Job *job) except -1
