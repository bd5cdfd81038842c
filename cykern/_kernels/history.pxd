cdef enum:
    ROOT = 0
    NOWHERE = -1

# One step of a sequence whose earlier steps are shared with others.
cdef struct Node:
    Py_ssize_t value, parent
    Py_ssize_t child, sibling
    Py_ssize_t mark  # the owner's to use, and NOWHERE when it does not

cdef struct History:
    Node *nodes
    Py_ssize_t count, capacity

cdef bint grow(History *history, Py_ssize_t capacity) noexcept nogil
cdef void keep(History *history, Py_ssize_t node) noexcept nogil
cdef void number_kept(History *history) noexcept nogil
cdef void discard_the_rest(History *history) noexcept nogil
cdef object values_up_to(const History *history, Py_ssize_t node)


cdef inline Py_ssize_t append(History *history, Py_ssize_t parent, Py_ssize_t value) noexcept nogil:
    """There must be room."""
    history.nodes[history.count] = Node(value=value, parent=parent, child=NOWHERE, sibling=NOWHERE, mark=NOWHERE)
    if parent != NOWHERE:
        history.nodes[history.count].sibling, history.nodes[parent].child = history.nodes[parent].child, history.count
    history.count += 1
    return history.count - 1


cdef inline Py_ssize_t find_or_append(History *history, Py_ssize_t parent, Py_ssize_t value) noexcept nogil:
    cdef Py_ssize_t node = history.nodes[parent].child
    while node != NOWHERE and history.nodes[node].value != value:
        node = history.nodes[node].sibling
    return append(history, parent, value) if node == NOWHERE else node
