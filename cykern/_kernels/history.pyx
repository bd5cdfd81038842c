"""Trees of sequences that share their beginnings, for the beam's tokens and times.

To free dead branches: keep() each live node, number_kept(), read the new numbers from the marks,
and discard_the_rest().
"""

import numpy as np

from cpython.mem cimport PyMem_RawRealloc
from libc.stdint cimport int64_t


cdef bint grow(History *history, Py_ssize_t capacity) noexcept nogil:
    """Returns False if there is no memory."""
    if capacity <= history.capacity:
        return True
    cdef Node *nodes = <Node *>PyMem_RawRealloc(history.nodes, capacity * sizeof(Node))
    if nodes:
        history.nodes, history.capacity = nodes, capacity
    return nodes != NULL


cdef void keep(History *history, Py_ssize_t node) noexcept nogil:
    while node != NOWHERE and history.nodes[node].mark == NOWHERE:
        history.nodes[node].mark, node = 0, history.nodes[node].parent


cdef void number_kept(History *history) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    cdef Node *node
    for i in range(history.count):
        node = &history.nodes[i]
        if node.mark != NOWHERE:
            node.mark, count = count, count + 1
            if node.parent != NOWHERE:
                node.parent = history.nodes[node.parent].mark


cdef void discard_the_rest(History *history) noexcept nogil:
    cdef Py_ssize_t i, count = history.count
    history.count = 0
    for i in range(count):
        if history.nodes[i].mark != NOWHERE:
            append(history, history.nodes[i].parent, history.nodes[i].value)


cdef object values_up_to(const History *history, Py_ssize_t node):
    cdef Py_ssize_t length = 0, at = node
    while at != ROOT:
        length, at = length + 1, history.nodes[at].parent
    result = np.empty(length, np.int64)
    cdef int64_t[::1] values = result
    for at in range(length - 1, -1, -1):
        values[at], node = history.nodes[node].value, history.nodes[node].parent
    return result
