from libc.stdint cimport int64_t

from .history cimport History
from .real_api cimport ck_binary_kernel

# An Aho-Corasick automaton. State s has the edges from first_edge[s] to first_edge[s + 1], sorted by token.
cdef struct Hotwords:
    const int64_t *first_edge
    const int64_t *token
    const int64_t *next
    const int64_t *fallback
    const double *bonus  # of the hotwords that end in a state
    const double *advance  # on the bonus of one that has only begun
    double most_gain

# A sequence of tokens. Its paths end in a blank or in its last token, and the best of each kind gives the times.
cdef struct Prefix:
    double ends_blank, ends_token, total, bonus
    double best_blank, best_token
    Py_ssize_t text, blank_times, token_times, hotword_state
    Py_ssize_t first_child, sibling  # within the beam, during a frame

cdef struct Candidate:
    double rank
    Py_ssize_t source, token  # no token: the prefix itself

cdef struct Beam:
    const ck_binary_kernel *logaddexp
    Hotwords *hotwords
    Py_ssize_t width, count, blank, frame
    double log_cutoff
    History texts, times
    Prefix *prefixes
    Prefix *spare
    Candidate *candidates
    double *sums  # four arrays of `width`

cdef Py_ssize_t bytes_per_prefix() noexcept nogil
cdef bint begin(Beam *beam, char *memory) noexcept nogil
cdef bint advance(Beam *beam, const double *log_probabilities, Py_ssize_t classes, Py_ssize_t *likely) noexcept nogil


cdef inline Py_ssize_t likeliest_times(const Prefix *prefix) noexcept nogil:
    return prefix.blank_times if prefix.best_blank >= prefix.best_token else prefix.token_times
