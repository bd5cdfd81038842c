"""One frame of CTC prefix beam search. Probabilities are logarithms, added a whole beam at a time."""

from libc.math cimport INFINITY

from .history cimport NOWHERE, ROOT, append, discard_the_rest, find_or_append, grow, keep, number_kept

cdef enum:
    CANDIDATES_PER_PREFIX = 3  # when there are more, the best are selected and the bar rises


cdef Py_ssize_t bytes_per_prefix() noexcept nogil:
    return 2 * sizeof(Prefix) + CANDIDATES_PER_PREFIX * sizeof(Candidate) + 4 * sizeof(double)


cdef bint begin(Beam *beam, char *memory) noexcept nogil:
    """`memory` has room for beam.width prefixes. Returns False if there is no more to be had."""
    beam.prefixes, beam.spare = <Prefix *>memory, <Prefix *>memory + beam.width
    beam.candidates = <Candidate *>(beam.spare + beam.width)
    beam.sums = <double *>(beam.candidates + CANDIDATES_PER_PREFIX * beam.width)
    if not (grow(&beam.texts, 256) and grow(&beam.times, 256)):
        return False
    append(&beam.texts, NOWHERE, beam.blank)
    append(&beam.times, NOWHERE, 0)
    beam.prefixes[0] = Prefix(ends_blank=0, ends_token=-INFINITY, total=0, bonus=0, best_blank=0, best_token=-INFINITY,
                              text=ROOT, blank_times=ROOT, token_times=ROOT, hotword_state=0, first_child=NOWHERE,
                              sibling=NOWHERE)
    beam.count, beam.frame = 1, 0
    return True


cdef bint make_room(Beam *beam, Py_ssize_t needed) noexcept nogil:
    """For so many more nodes in each history. Their size follows what is alive, not the frames gone by."""
    cdef Prefix *prefix
    cdef Py_ssize_t i
    if max(beam.texts.count - beam.texts.capacity, beam.times.count - beam.times.capacity) + needed <= 0:
        return True
    keep(&beam.texts, ROOT)
    keep(&beam.times, ROOT)
    for i in range(beam.count):
        keep(&beam.texts, beam.prefixes[i].text)
        keep(&beam.times, beam.prefixes[i].blank_times)
        keep(&beam.times, beam.prefixes[i].token_times)
    number_kept(&beam.texts)
    number_kept(&beam.times)
    for i in range(beam.count):
        prefix = &beam.prefixes[i]
        prefix.text = beam.texts.nodes[prefix.text].mark
        prefix.blank_times = beam.times.nodes[prefix.blank_times].mark
        prefix.token_times = beam.times.nodes[prefix.token_times].mark
    discard_the_rest(&beam.texts)
    discard_the_rest(&beam.times)
    return (grow(&beam.texts, 2 * beam.texts.count + 4 * needed)
            and grow(&beam.times, 2 * beam.times.count + 4 * needed))


cdef Py_ssize_t follow(const Hotwords *hotwords, Py_ssize_t state, Py_ssize_t token) noexcept nogil:
    cdef Py_ssize_t low, high, middle
    while True:
        low, high = hotwords.first_edge[state], hotwords.first_edge[state + 1]
        while low < high:
            middle = (low + high) // 2
            if hotwords.token[middle] == token:
                return hotwords.next[middle]
            if hotwords.token[middle] < token:
                low = middle + 1
            else:
                high = middle
        if state == 0:
            return 0
        state = hotwords.fallback[state]


cdef void select_best(Candidate *candidates, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Quickselect: moves the `wanted` best to the front. It partitions without branching on ranks."""
    cdef Py_ssize_t i, split, low = 0, high = count
    cdef double pivot, a, b, c
    cdef bint ties = False
    cdef Candidate moved
    while low < wanted < high:
        a, b, c = candidates[low].rank, candidates[(low + high) // 2].rank, candidates[high - 1].rank
        pivot, split = max(min(a, b), min(max(a, b), c)), low
        for i in range(low, high):
            moved = candidates[i]
            candidates[i], candidates[split] = candidates[split], moved
            split += moved.rank >= pivot if ties else moved.rank > pivot
        if ties and split >= wanted:
            return
        # If nothing beats the pivot, the next pass moves its equals to the front.
        ties = split == low
        if split <= wanted:
            low = split
        else:
            high = split


cdef double lowest_rank(const Candidate *candidates, Py_ssize_t count) noexcept nogil:
    cdef double lowest = INFINITY
    cdef Py_ssize_t i
    for i in range(count):
        lowest = min(lowest, candidates[i].rank)
    return lowest


cdef inline Py_ssize_t last_token(const Beam *beam, const Prefix *prefix) noexcept nogil:
    return beam.texts.nodes[prefix.text].value


cdef inline double before(const Beam *beam, const Prefix *prefix, Py_ssize_t token) noexcept nogil:
    """The paths that `token` may extend: a repeat needs a blank in between."""
    return prefix.ends_blank if token == last_token(beam, prefix) else prefix.total


cdef inline double best_before(const Beam *beam, const Prefix *prefix, Py_ssize_t token) noexcept nogil:
    return prefix.best_blank if token == last_token(beam, prefix) else max(prefix.best_blank, prefix.best_token)


cdef inline void end_in_blank(Prefix *prefix, double blank) noexcept nogil:
    prefix.blank_times = likeliest_times(prefix)
    prefix.best_blank, prefix.best_token = max(prefix.best_blank, prefix.best_token) + blank, -INFINITY


cdef inline Py_ssize_t start_token(Beam *beam, const Prefix *prefix, Py_ssize_t token) noexcept nogil:
    cdef Py_ssize_t times = prefix.blank_times if token == last_token(beam, prefix) else likeliest_times(prefix)
    return append(&beam.times, times, beam.frame)


cdef inline double incentive(const Beam *beam, double bonus, Py_ssize_t state) noexcept nogil:
    return bonus + beam.hotwords.advance[state] if beam.hotwords else 0


cdef void continue_prefixes(Beam *beam, const double *logs, double least) noexcept nogil:
    """Writes each prefix's next state to beam.spare, with what its parent in the beam adds to it."""
    cdef double *ends_blank = beam.sums
    cdef double *ends_token = ends_blank + beam.width
    cdef double *entering = ends_token + beam.width
    cdef double *total = entering + beam.width
    cdef double blank = logs[beam.blank] if logs[beam.blank] >= least else -INFINITY, emitted, best_entering
    cdef Py_ssize_t i, parent, token
    cdef bint any_enters = False
    cdef Prefix *prefix
    for i in range(beam.count):
        beam.texts.nodes[beam.prefixes[i].text].mark, beam.prefixes[i].first_child = i, NOWHERE
    for i in range(beam.count):
        prefix = &beam.prefixes[i]
        token, beam.spare[i] = last_token(beam, prefix), prefix[0]
        ends_blank[i], ends_token[i], entering[i] = prefix.total + blank, -INFINITY, -INFINITY
        end_in_blank(&beam.spare[i], blank)
        emitted = logs[token]
        if emitted < least or prefix.text == ROOT:
            continue
        ends_token[i], beam.spare[i].best_token = prefix.ends_token + emitted, prefix.best_token + emitted
        parent = beam.texts.nodes[beam.texts.nodes[prefix.text].parent].mark
        if parent != NOWHERE:
            prefix.sibling, beam.prefixes[parent].first_child = beam.prefixes[parent].first_child, i
            entering[i], any_enters = before(beam, &beam.prefixes[parent], token) + emitted, True
            best_entering = best_before(beam, &beam.prefixes[parent], token) + emitted
            if best_entering > beam.spare[i].best_token:
                beam.spare[i].best_token = best_entering
                beam.spare[i].token_times = start_token(beam, &beam.prefixes[parent], token)
    if any_enters:
        beam.logaddexp.apply(ends_token, entering, ends_token, beam.count)
    if blank > -INFINITY:
        beam.logaddexp.apply(ends_blank, ends_token, total, beam.count)
    else:
        total = ends_token
    for i in range(beam.count):
        beam.texts.nodes[beam.prefixes[i].text].mark = NOWHERE
        prefix = &beam.spare[i]
        prefix.ends_blank, prefix.ends_token, prefix.total = ends_blank[i], ends_token[i], total[i]


cdef inline bint has_child(const Beam *beam, const Prefix *prefix, Py_ssize_t token) noexcept nogil:
    cdef Py_ssize_t child = prefix.first_child
    while child != NOWHERE and last_token(beam, &beam.prefixes[child]) != token:
        child = beam.prefixes[child].sibling
    return child != NOWHERE


cdef Py_ssize_t choose(Beam *beam, const double *logs, const Py_ssize_t *likely, Py_ssize_t listed) noexcept nogil:
    """Puts the best of the prefixes and their new extensions in beam.candidates, and returns how many."""
    cdef Candidate *candidates = beam.candidates
    cdef const Prefix *prefix
    cdef Py_ssize_t i, token, state, count = 0
    cdef double rank, best = -INFINITY
    for i in range(beam.count):
        prefix = &beam.spare[i]
        candidates[count] = Candidate(prefix.total + incentive(beam, prefix.bonus, prefix.hotword_state), i, NOWHERE)
        count += prefix.total > -INFINITY
        best = max(best, beam.prefixes[i].total + prefix.bonus)
    best += beam.hotwords.most_gain if beam.hotwords else 0
    cdef double bar = lowest_rank(candidates, count) if count == beam.width else -INFINITY
    for token in likely[:listed]:
        if token == beam.blank or best + logs[token] <= bar:
            continue
        for i in range(beam.count):
            prefix = &beam.prefixes[i]
            rank = before(beam, prefix, token) + logs[token]
            if beam.hotwords:
                state = follow(beam.hotwords, prefix.hotword_state, token)
                rank += incentive(beam, prefix.bonus + beam.hotwords.bonus[state], state)
            if rank > bar and not has_child(beam, prefix, token):
                candidates[count], count = Candidate(rank, i, token), count + 1
                if count == CANDIDATES_PER_PREFIX * beam.width:
                    select_best(candidates, count, beam.width)
                    count, bar = beam.width, lowest_rank(candidates, beam.width)
    select_best(candidates, count, beam.width)
    return min(count, beam.width)


cdef void pass_silence(Beam *beam, double blank) noexcept nogil:
    """A frame in which only the blank counts, as many are, changes no text and no order."""
    cdef Prefix *prefix
    cdef Py_ssize_t i
    for i in range(beam.count):
        prefix = &beam.prefixes[i]
        end_in_blank(prefix, blank)
        prefix.total = prefix.ends_blank = prefix.total + blank
        prefix.ends_token = -INFINITY
    beam.frame += 1


cdef inline Py_ssize_t list_likely(const double *logs, Py_ssize_t classes, double least,
                                   Py_ssize_t *likely) noexcept nogil:
    cdef Py_ssize_t token, listed = 0
    for token in range(classes):
        likely[listed] = token
        listed += logs[token] >= least
    return listed


cdef bint advance(Beam *beam, const double *log_probabilities, Py_ssize_t classes, Py_ssize_t *likely) noexcept nogil:
    """`likely` has room for every class. Returns False, with the beam as it was, if there is no memory."""
    cdef Py_ssize_t i, count, listed, kept = 0, born = 0
    cdef const Candidate *candidate
    cdef Prefix *prefix
    cdef double least = beam.log_cutoff
    listed = list_likely(log_probabilities, classes, least, likely)
    if not listed:
        least = -INFINITY
        for i in range(classes):
            least = max(least, log_probabilities[i])
        listed = list_likely(log_probabilities, classes, least, likely)
    if listed == 1 and likely[0] == beam.blank and log_probabilities[beam.blank] > -INFINITY:
        pass_silence(beam, log_probabilities[beam.blank])
        return True
    if not make_room(beam, beam.count + <Py_ssize_t>min(<double>beam.width, <double>beam.count * listed)):
        return False
    continue_prefixes(beam, log_probabilities, least)
    count = choose(beam, log_probabilities, likely, listed)

    # New prefixes take the places in beam.spare that no survivor holds.
    cdef double *held = beam.sums
    for i in range(beam.count):
        held[i] = False
    for i in range(count):
        if beam.candidates[i].token == NOWHERE:
            held[beam.candidates[i].source] = True
        else:
            beam.candidates[born], born = beam.candidates[i], born + 1
    for i in range(beam.count):
        if held[i]:
            if kept != i:
                beam.spare[kept] = beam.spare[i]
            kept += 1
    for i in range(born):
        candidate, prefix = &beam.candidates[i], &beam.spare[kept + i]
        prefix[0] = beam.prefixes[candidate.source]
        prefix.token_times = prefix.blank_times = start_token(beam, prefix, candidate.token)
        prefix.total = prefix.ends_token = before(beam, prefix, candidate.token) + log_probabilities[candidate.token]
        prefix.best_token = best_before(beam, prefix, candidate.token) + log_probabilities[candidate.token]
        prefix.ends_blank = prefix.best_blank = -INFINITY
        prefix.text = find_or_append(&beam.texts, prefix.text, candidate.token)
        if beam.hotwords:
            prefix.hotword_state = follow(beam.hotwords, prefix.hotword_state, candidate.token)
            prefix.bonus += beam.hotwords.bonus[prefix.hotword_state]
    beam.prefixes, beam.spare, beam.count, beam.frame = beam.spare, beam.prefixes, count, beam.frame + 1
    return True
