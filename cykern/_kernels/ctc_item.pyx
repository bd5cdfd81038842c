"""Takes one item through the CTC lattice, a block of frames at a time.

The way back needs a trail for every frame. Where that would be large, the frames are cut into parts,
and each is swept again from a checkpoint, last part first. By then only the narrow band of states
behind those already reached matters, so the second sweep costs little.
"""

from libc.math cimport INFINITY, M_LN2, NAN, exp, exp2, isnan, log
from libc.string cimport memcpy, memset

from .ctc_api cimport CK_CTC_PAD, CK_NEVER
from .frames cimport apply_to_frames, load_frames
from .real_api cimport CK_FLOAT32, CK_FLOAT64, ck_format, ck_matrix
from .rows cimport MOST_ROWS, find_axis_kernel
from .targets cimport real_table

ctypedef fused real:
    float
    double

cdef enum:
    PARTS = 16
    TRAIL_SIZE = 64 << 10  # doubles, unless one block of frames needs more
    FEW_CLASSES = 48  # up to here it is quicker to take them all than to pick the target's

cdef double NEGLIGIBLE = 1e-18  # of a posterior
cdef int SOFTMAX = find_axis_kernel(real_table(False), "softmax")
cdef int CROSS_ENTROPY = find_axis_kernel(real_table(False), "cross_entropy")


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + CK_CTC_PAD - 1) & -CK_CTC_PAD


cdef inline int planes(const Batch *batch) noexcept nogil:
    return 2 if batch.goal == ALIGNMENT else 4


cdef double plan_memory(Batch *batch, Py_ssize_t longest, Py_ssize_t most_labels) noexcept nogil:
    """Returns a bound on the bytes of one item, which cannot overflow."""
    cdef Py_ssize_t classes = batch.frames.classes
    batch.pitch = padded(most_labels + 1) + 2 * CK_CTC_PAD
    batch.most_columns = padded(classes if classes <= FEW_CLASSES else min(classes, most_labels + 1))
    batch.trail_size = batch.levels = 0
    cdef double per_frame = 2.0 * batch.pitch
    if batch.goal != LOSS:
        batch.trail_size = <Py_ssize_t>min(per_frame * longest, max(<double>TRAIL_SIZE, per_frame * MOST_ROWS))
        while per_frame * longest > batch.trail_size:
            batch.levels, longest = batch.levels + 1, (longest - 1) // PARTS + 1
    return 8.0 * batch.pitch * (42.0 + batch.levels * PARTS * planes(batch)) + 64.0 * classes + 2.0 * (1 << 20)


cdef inline void *take(char *memory, Py_ssize_t *used, Py_ssize_t doubles) noexcept nogil:
    used[0] += 8 * padded(doubles)
    return memory + used[0] - 8 * padded(doubles) if memory else NULL


cdef Py_ssize_t lay_out(const Batch *batch, Item *item, char *memory) noexcept nogil:
    """Shares out `memory` and returns how much it took. With NULL, it only counts."""
    cdef Py_ssize_t used = 0, pitch = batch.pitch, block = batch.frames.block * batch.most_columns
    cdef double *rows = <double *>take(memory, &used, 7 * pitch)
    item.lattice.column = <Py_ssize_t *>take(memory, &used, pitch)
    item.lattice.spread = <double *>take(memory, &used, 2 * pitch)
    item.class_of_column = <Py_ssize_t *>take(memory, &used, batch.most_columns)
    item.column_of_class = <Py_ssize_t *>take(memory, &used, batch.frames.classes)
    item.staged = <char *>take(memory, &used, batch.frames.scratch_bytes // 8)
    item.logits = <double *>take(memory, &used, block)
    item.emissions = <double *>take(memory, &used, 2 * block)
    item.checkpoints = <double *>take(memory, &used, batch.levels * PARTS * planes(batch) * pitch)
    item.trails = <double *>take(memory, &used, batch.trail_size)
    if memory:
        rows += CK_CTC_PAD
        item.lattice.blank, item.lattice.label = rows, rows + pitch
        item.lattice.blank_exponent, item.lattice.label_exponent = rows + 2 * pitch, rows + 3 * pitch
        item.lattice.barrier = rows + 4 * pitch
        item.posterior = ck_trail(blank=rows + 5 * pitch, label=rows + 6 * pitch)
        memset(item.column_of_class, -1, batch.frames.classes * sizeof(Py_ssize_t))
        item.columns = 0
    return used


cdef inline Py_ssize_t column_for(Item *item, Py_ssize_t label) noexcept nogil:
    if item.column_of_class[label] < 0:
        item.column_of_class[label], item.class_of_column[item.columns] = item.columns, label
        item.columns += 1
    return item.column_of_class[label]


cdef void begin(const Batch *batch, Item *item, Py_ssize_t number, Py_ssize_t length, const int64_t *target,
                Py_ssize_t labels) noexcept nogil:
    cdef ck_lattice *lattice = &item.lattice
    cdef Py_ssize_t *column = <Py_ssize_t *>lattice.column
    cdef double *barrier = <double *>lattice.barrier
    cdef Py_ssize_t i
    item.number, item.length, item.labels, item.loss, item.frames_swept = number, length, labels, 0, 0
    if batch.frames.classes <= FEW_CLASSES:
        for i in range(batch.frames.classes):
            column_for(item, i)
    else:
        for i in range(item.columns):
            item.column_of_class[item.class_of_column[i]] = -1
        item.columns = 0
    lattice.blank_column = column_for(item, batch.blank)
    for i in range(padded(labels + 1)):
        column[i] = column_for(item, target[i]) if i < labels else 0
        barrier[i] = -INFINITY if 0 < i < labels and target[i] == target[i - 1] else 0
    item.padded_columns = padded(item.columns)
    for i in range(-1, padded(labels + 1)):
        lattice.blank[i] = lattice.label[i] = -INFINITY if batch.goal == ALIGNMENT else 1
        lattice.blank_exponent[i] = lattice.label_exponent[i] = CK_NEVER
        item.posterior.blank[i] = item.posterior.label[i] = 0
    lattice.blank[0], lattice.blank_exponent[0] = 0 if batch.goal == ALIGNMENT else 1, 0
    item.level, item.first, item.last = -1, max(labels - 1, 0), labels
    enter(batch, item, 0, length)


cdef inline Py_ssize_t lowest_pair(const Segment *segment, Py_ssize_t frame) noexcept nogil:
    """After `frame`, a lower one can no longer reach the pairs that matter."""
    return max(segment.first - (segment.end - 1 - frame), 0)


cdef inline Py_ssize_t trail_base(const Segment *segment) noexcept nogil:
    return lowest_pair(segment, segment.start) & -CK_CTC_PAD


cdef inline Py_ssize_t trail_width(const Segment *segment) noexcept nogil:
    return padded(segment.last + 1) - trail_base(segment)


cdef inline ck_trail trail_of(const Item *item, const Segment *segment, Py_ssize_t frame) noexcept nogil:
    cdef double *row = item.trails + 2 * trail_width(segment) * (frame - segment.start) - trail_base(segment)
    return ck_trail(blank=row, label=row + trail_width(segment))


cdef void enter(const Batch *batch, Item *item, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    item.level, item.frame = item.level + 1, start
    cdef Segment *segment = &item.segments[item.level]
    segment[0] = Segment(start=start, end=end, part_length=0, parts_left=0, first=item.first, last=item.last)
    if batch.goal != LOSS and 2.0 * trail_width(segment) * (end - start) > batch.trail_size:
        segment.part_length = (end - start - 1) // PARTS + 1
        segment.parts_left = (end - start - 1) // segment.part_length + 1


cdef void exchange_checkpoint(const Batch *batch, Item *item, Py_ssize_t part, bint restore) noexcept nogil:
    cdef const Segment *segment = &item.segments[item.level]
    cdef Py_ssize_t first = max(trail_base(segment) - CK_CTC_PAD, 0), count = padded(segment.last + 1) - first
    cdef double *saved = item.checkpoints + (item.level * PARTS * batch.pitch + part * count) * planes(batch)
    cdef double *live
    cdef int plane
    for plane in range(planes(batch)):
        live = item.lattice.blank + plane * batch.pitch + first
        memcpy(live if restore else saved, saved if restore else live, count * sizeof(double))
        saved += count


cdef bint step(const Batch *batch, Item *item) noexcept nogil:
    """Does a little more, and returns whether the item is finished."""
    cdef Segment *segment = &item.segments[item.level]
    cdef Py_ssize_t end = segment.end, part, start
    if segment.part_length and item.frame < end:
        part = (item.frame - segment.start) // segment.part_length
        start = segment.start + part * segment.part_length
        if item.frame == start:
            exchange_checkpoint(batch, item, part, False)
        end = min(start + segment.part_length, end)
    if item.frame < end:
        sweep(batch, item, min(end - item.frame, batch.frames.block))
        return False
    if item.level == 0 and not reach_the_end(batch, item):
        return True
    if not segment.part_length:
        if batch.goal == ALIGNMENT:
            retrace_path(batch, item)
        elif batch.frames.table.itemsize == 4:
            retrace_sums(batch, item, <float *>NULL)
        else:
            retrace_sums(batch, item, <double *>NULL)
    while not segment.parts_left:
        if item.level == 0:
            return True
        item.level, segment = item.level - 1, segment - 1
    segment.parts_left -= 1
    exchange_checkpoint(batch, item, segment.parts_left, True)
    start = segment.start + segment.parts_left * segment.part_length
    enter(batch, item, start, min(start + segment.part_length, segment.end))
    return False


cdef void sweep(const Batch *batch, Item *item, Py_ssize_t count) noexcept nogil:
    cdef const Segment *segment = &item.segments[item.level]
    cdef const ck_ctc_table *table = batch.table
    cdef Py_ssize_t i, first = 0, last = -1, width = item.padded_columns
    cdef ck_trail trail = ck_trail(blank=NULL, label=NULL)
    if batch.frames.table.itemsize == 4:
        emit(batch, item, count, <float *>item.staged)
    else:
        emit(batch, item, count, <double *>item.staged)
    for i in range(count):
        first, last = lowest_pair(segment, item.frame + i), min(segment.last, item.frame + i)
        if batch.goal != LOSS and not segment.part_length:
            trail = trail_of(item, segment, item.frame + i)
        if batch.goal == ALIGNMENT:
            table.best_path(&item.lattice, item.logits + i * width, first, last, trail)
        else:
            table.sum_paths(&item.lattice, item.emissions + 2 * i * width, first, last, trail)
    if batch.goal != ALIGNMENT:
        table.renormalize(&item.lattice, first, last)
    item.frame += count
    if item.level == 0:
        item.frames_swept = item.frame


cdef inline char *out_row(const Batch *batch, const Item *item, Py_ssize_t frame) noexcept nogil:
    return batch.out + item.number * batch.out_item_stride + frame * batch.out_frame_stride


cdef void emit(const Batch *batch, Item *item, Py_ssize_t count, real *staged) noexcept nogil:
    """Prepares the next frames' emissions. On the first sweep, it also adds their normalisers to the loss.

    The target's classes are summed in float64. The others may be summed in float32, because any
    probability that they hold adds at least as much to the loss.
    """
    cdef double tops[MOST_ROWS]
    cdef double sums[MOST_ROWS]
    cdef double blanks[MOST_ROWS]
    cdef real others[MOST_ROWS]
    cdef Py_ssize_t i, column, classes = batch.frames.classes, width = item.padded_columns
    cdef ck_matrix rows = load_frames(&batch.frames, item.number, item.frame, count, <char *>staged)
    cdef ck_format format = ck_format(storage=CK_FLOAT32 if real is float else CK_FLOAT64, zero=0, gain=1)
    cdef bint first_sweep = item.level == 0 and batch.goal != ALIGNMENT
    cdef double *logits
    cdef real *row
    if first_sweep and batch.goal == GRADIENT:
        apply_to_frames(&batch.frames, SOFTMAX, rows,
                        ck_matrix(data=out_row(batch, item, item.frame), stride=batch.out_frame_stride), count, NULL)
    if classes <= FEW_CLASSES and classes == width:
        real_table(True).decode(&format, rows, item.logits, 1, count * classes)
    else:
        for i in range(count):
            row, logits = staged + i * classes, item.logits + i * width
            for column in range(item.columns):
                logits[column], row[item.class_of_column[column]] = row[item.class_of_column[column]], -INFINITY
            for column in range(item.columns, width):
                logits[column] = -INFINITY
    batch.table.center(item.logits, count, width, tops)
    if batch.goal != ALIGNMENT:
        batch.table.exponentiate(item.logits, count, width, item.emissions, sums)
    if not first_sweep:
        return
    for i in range(count):
        staged[i * classes + batch.blank], blanks[i], others[i] = <real>tops[i], batch.blank, 0
    if item.columns < classes:
        # With the top in the blank's place, this is log(1 + the others' sum), to full relative precision.
        apply_to_frames(&batch.frames, CROSS_ENTROPY, rows, ck_matrix(data=<char *>&others[0], stride=0), count, blanks)
    cdef double product = 1
    for i in range(count):
        if others[i] < 30:
            product *= sums[i] + (exp(others[i]) - 1 if others[i] else 0)
        else:
            item.loss += others[i] + 0 * sums[i]
    item.loss += log(product)


cdef bint reach_the_end(const Batch *batch, Item *item) noexcept nogil:
    """Settles the loss, and returns whether there is a way back to take."""
    cdef const ck_lattice *lattice = &item.lattice
    cdef Py_ssize_t end = item.labels
    cdef double blank = lattice.blank[end], label = lattice.label[end - 1]
    if batch.goal == ALIGNMENT:
        item.state = 2 * end - (label > blank)
        item.first = item.last = item.state // 2
        item.loss = 0 if max(blank, label) > -INFINITY else INFINITY
        return item.loss == 0
    cdef double exponent = max(lattice.blank_exponent[end], lattice.label_exponent[end - 1])
    blank *= exp2(lattice.blank_exponent[end] - exponent)
    label *= exp2(lattice.label_exponent[end - 1] - exponent)
    if not isnan(item.loss):
        item.loss = INFINITY if exponent < CK_NEVER / 2 else max(item.loss - exponent * M_LN2 - log(blank + label), 0.0)
    if batch.goal == LOSS:
        return False
    fill_gradient(batch, item, item.length, batch.total_frames, 0)
    if not item.loss < INFINITY:
        fill_gradient(batch, item, 0, item.length, NAN if isnan(item.loss) else 0)
        return False
    item.posterior.blank[end], item.posterior.label[end - 1] = blank / (blank + label), label / (blank + label)
    return True


cdef void fill_gradient(const Batch *batch, const Item *item, Py_ssize_t start, Py_ssize_t end,
                        double value) noexcept nogil:
    """`value` is 0, or NaN, which is all ones in either type."""
    cdef Py_ssize_t frame, nbytes = batch.frames.classes * batch.frames.table.itemsize
    for frame in range(start, end):
        memset(out_row(batch, item, frame), -1 if isnan(value) else 0, nbytes)


cdef void retrace_sums(const Batch *batch, Item *item, real *gradient) noexcept nogil:
    """Subtracts each class's posterior from the softmax that is in the gradient. `gradient` only picks the type."""
    cdef const Segment *segment = &item.segments[item.level]
    cdef ck_trail posterior = item.posterior
    cdef double *by_column = item.logits
    cdef double blanks
    cdef Py_ssize_t frame, i
    for frame in range(segment.end - 1, segment.start - 1, -1):
        while item.last > item.first and (item.last > frame or forget(posterior, item.last)):
            item.last -= 1
        while item.first < item.last and forget(posterior, item.first):
            item.first += 1
        memset(by_column, 0, item.columns * sizeof(double))
        blanks = 0
        for i in range(item.first, item.last + 1):
            blanks += posterior.blank[i]
            by_column[item.lattice.column[i]] += posterior.label[i]
        by_column[item.lattice.blank_column] += blanks
        gradient = <real *>out_row(batch, item, frame)
        for i in range(item.columns):
            gradient[item.class_of_column[i]] -= <real>by_column[i]
        batch.table.retrace_sums(&item.lattice, posterior, item.first, item.last, trail_of(item, segment, frame))
        item.first = max(item.first - 1, 0)


cdef inline bint forget(ck_trail posterior, Py_ssize_t pair) noexcept nogil:
    """Clears a pair that no longer matters, and returns whether it did."""
    if posterior.blank[pair] + posterior.label[pair] > NEGLIGIBLE:
        return False
    posterior.blank[pair] = posterior.label[pair] = 0
    return True


cdef void retrace_path(const Batch *batch, Item *item) noexcept nogil:
    cdef const Segment *segment = &item.segments[item.level]
    cdef ck_trail trail
    cdef Py_ssize_t frame
    for frame in range(segment.end - 1, segment.start - 1, -1):
        (<int64_t *>out_row(batch, item, frame))[0] = item.state
        trail = trail_of(item, segment, frame)
        item.state -= <Py_ssize_t>(trail.label if item.state % 2 else trail.blank)[item.state // 2]
    item.first = item.last = item.state // 2
