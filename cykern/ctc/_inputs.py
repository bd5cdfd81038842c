"""Checks the logits, lengths and targets, and brings them to one form."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _arguments as check
from .._interop import Array
from .._kernels.ctc_batch import find_bad_label
from .._logspace import CROSS_ENTROPY
from .._normalize import PLAIN

Progress: TypeAlias = Callable[[float], object] | None

_FLOAT32 = np.dtype(np.float32)
_STRETCH = 1 << 22  # logits that NumPy is given at a time, so that Ctrl-C gets through


class Frames:
    """Logits as (batch, frames, classes). `dtype` is the type that they are computed in."""

    def __init__(self, logits: Any, input_lengths: Any, blank: int, time_major: bool) -> None:
        array, mask = check.split_mask(logits, "logits")
        self.dtype = check.FLOAT64 if check.float_type(array, "logits", logits) == check.FLOAT64 else _FLOAT32
        self.wide = self.dtype is check.FLOAT64
        check_rank(array.shape)
        self.given_shape, self.batched, self._time_major = array.shape, array.ndim == 3, time_major
        self.logits = self.batch_first(array)
        self.count, longest, self.classes = self.logits.shape
        self.blank = check_blank(blank, self.classes)
        self.lengths = _lengths(input_lengths, "input_lengths", self.count, longest)
        if mask is not None:
            check.refuse_mask(self.batch_first(mask.any(-1)) & (np.arange(longest) < self.lengths[:, None]), "logits")

    def batch_first(self, array: Any) -> Any:
        return array[None] if not self.batched else array.swapaxes(0, 1) if self._time_major else array

    def stretches(self, item: int) -> Iterator[tuple[slice, Array]]:
        length, step = int(self.lengths[item]), max(_STRETCH // self.classes, 1)
        for start in range(0, length, step):
            frames = slice(start, min(start + step, length))
            yield frames, self.logits[item, frames]

    def refuse_nan(self) -> None:
        with np.errstate(invalid="ignore"):
            for item in range(self.count):
                for frames, logits in self.stretches(item):
                    if not logits.max() < np.inf:
                        frame = frames.start + int(np.argmin(logits.max(1) < np.inf))
                        raise ValueError(f"logits must not be NaN or +inf, but item {item} has one in frame {frame}")

    def path_log_probabilities(self, item: int, path: Array) -> Array:
        losses = np.empty(len(path), self.dtype)
        for frames, logits in self.stretches(item):
            CROSS_ENTROPY.run(logits, 0b10, self.dtype, PLAIN, losses[frames], (), None, path[frames], self.classes)
        return np.subtract(0, losses, dtype=np.float64)


class Targets(NamedTuple):
    """Item i's target is ``labels[starts[i]:][:counts[i]]``."""

    labels: Array
    starts: Array
    counts: Array

    def of(self, item: int) -> Array:
        return self.labels[self.starts[item] :][: self.counts[item]]


def check_rank(shape: tuple[int | None, ...]) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(f"logits must have the shape (frames, classes) or (batch, frames, classes), not {shape}")


def check_blank(blank: Any, classes: int) -> int:
    number = check.integer(blank, "blank")
    if not -classes <= number < classes:
        raise ValueError(f"blank must be one of the {classes} classes, not {blank}")
    return number % classes


def check_progress(progress: Any) -> Callable[[float], object]:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of the fraction done, not {progress!r}")
    return progress or (lambda _: None)


def integers(values: Any, name: str) -> Array:
    array = check.unmasked(values, name)
    if array.dtype.kind not in "iu" and (array.size or array.dtype.kind != "f"):
        raise TypeError(f"{name} must be integers, not {check.describe_type(array.dtype)}")
    return np.require(array, np.int64, ["C", "A"])


def _lengths(lengths: Any, name: str, count: int, limits: Any) -> Array:
    """They default to their `limits`."""
    if lengths is None:
        return np.full(count, limits, np.int64)
    array = integers(lengths, name)
    if array.size != count or array.ndim > 1:
        raise ValueError(f"{name} must have one entry for each of the {count} items, not the shape {array.shape}")
    array = array.reshape(count)
    wrong = array.view(np.uint64) > limits
    if np.count_nonzero(wrong):
        item = int(wrong.argmax())
        limit = np.broadcast_to(limits, count)[item]
        raise ValueError(f"{name} must be from 0 to {limit} for item {item}, not {array[item]}")
    return array


def _is_ragged(targets: Any) -> bool:
    if isinstance(targets, np.ndarray):
        return targets.dtype == object and targets.ndim == 1
    return isinstance(targets, (list, tuple)) and (not targets or np.ndim(targets[0]) > 0)


def read_targets(targets: Any, target_lengths: Any, frames: Frames) -> Targets:
    count = frames.count
    if not isinstance(targets, (list, tuple)):
        targets, mask = check.split_mask(targets, "targets")
        if mask is not None:  # it may cover the padding
            padded = (
                target_lengths is not None and mask.ndim == 1 + frames.batched and mask.size == count * mask.shape[-1]
            )
            counts = _lengths(target_lengths, "target_lengths", count, mask.shape[-1]) if padded else None
            check.refuse_mask(
                mask if counts is None else mask & (np.arange(mask.shape[-1]) < counts[:, None]), "targets"
            )
    if frames.batched and _is_ragged(targets) and (len(targets) or target_lengths is None):
        rows = [integers(row, f"the target of item {item}") for item, row in enumerate(targets)]
        if len(rows) != count or any(row.ndim != 1 for row in rows):
            raise ValueError(f"targets must hold one sequence of labels for each of the {count} items")
        room = np.array([len(row) for row in rows], np.int64)
        labels, starts = np.concatenate(rows or [room]), room.cumsum() - room
        counts = _lengths(target_lengths, "target_lengths", count, room)
    else:
        labels = integers(targets, "targets")
        if labels.ndim == 1 + frames.batched and (not frames.batched or len(labels) == count):
            counts = _lengths(target_lengths, "target_lengths", count, labels.shape[-1])
            labels, starts = labels.reshape(-1), np.arange(count, dtype=np.int64) * labels.shape[-1]
        elif labels.ndim == 1 and (target_lengths is not None or count == 1):
            counts = _lengths(target_lengths, "target_lengths", count, len(labels))
            starts = counts.cumsum() - counts
            if counts.sum() != len(labels):
                raise ValueError(
                    f"target_lengths must add up to the {len(labels)} concatenated labels, not {counts.sum()}"
                )
        else:
            forms = f"padded to ({count}, labels), concatenated with target_lengths, or a list of {count} sequences"
            raise ValueError(
                f"targets must be {forms if frames.batched else 'one sequence'}, not of shape {labels.shape}"
            )
    if bad := find_bad_label(labels, starts, counts, frames.classes, frames.blank):
        item, position = bad
        raise ValueError(
            f"targets must hold classes in [0, {frames.classes}) other than the blank ({frames.blank}), "
            f"but item {item} has {labels[starts[item] + position]} at position {position}"
            + " (padding needs target_lengths)"
            * (target_lengths is None)
        )
    return Targets(labels, starts, counts)
