"""Forced alignment."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._interop import Array
from .._kernels import ctc_batch
from .._kernels.frames import check_memory
from ._inputs import Frames, Progress, check_progress, read_targets
from ._results import Alignment


def align(
    logits: ArrayLike,
    targets: Any,
    input_lengths: ArrayLike | None = None,
    target_lengths: ArrayLike | None = None,
    *,
    blank: int = 0,
    time_major: bool = False,
    progress: Progress = None,
) -> Alignment | Any:
    """Find the likeliest path that spells each target.

    The search is exact. Its time grows with frames times labels, and its memory with their sum.
    The arguments are those of `loss`.

    Returns
    -------
    Alignment, or for a batch a list of them

    Raises
    ------
    ValueError
        If a target is impossible, or a logit is NaN or +inf.

    Examples
    --------
    >>> found = cykern.ctc.align(np.log([[0.1, 0.9], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]), [1, 1])
    >>> found.path.tolist(), found.spans.tolist()
    ([1, 1, 0, 1], [[0, 2], [3, 4]])
    """
    frames = Frames(logits, input_lengths, blank, time_major)
    report = check_progress(progress)
    labels = read_targets(targets, target_lengths, frames)
    shape = (frames.count, int(frames.lengths.max(initial=0)))
    check_memory(shape[1] * (16.0 * shape[0] + 32), "the path")
    for item, length in enumerate(frames.lengths):
        target = labels.of(item)
        if (needed := len(target) + np.count_nonzero(target[1:] == target[:-1])) > length:
            raise ValueError(f"item {item} cannot be aligned: its target needs {needed} frames, and it has {length}")
    frames.refuse_nan()
    states, losses = np.empty(shape, np.int64), np.empty(frames.count)
    ctc_batch.run(frames.logits, frames.wide, frames.lengths, *labels, frames.blank, losses, states, progress)
    if losses.any():
        raise ValueError(f"item {losses.argmax()} cannot be aligned: every path to its target has probability 0")
    found = [
        _describe(frames, item, states[item, :length], labels.of(item)) for item, length in enumerate(frames.lengths)
    ]
    report(1.0)
    return found if frames.batched else found[0]


def _describe(frames: Frames, item: int, states: Array, target: Array) -> Alignment:
    """State 2i + 1 is label i, and the even ones are blanks."""
    classes = np.full(2 * len(target) + 1, frames.blank, np.int64)
    classes[1::2] = target
    path = classes[states]
    logs = frames.path_log_probabilities(item, path)
    edges = states.searchsorted(np.arange(1, len(classes))).astype(np.int64, copy=False)
    spans = edges.reshape(-1, 2)
    totals = np.bincount(states, np.exp(logs), len(classes))[1::2]
    return Alignment(path, float(logs.sum()), spans, totals / (spans[:, 1] - spans[:, 0]))
