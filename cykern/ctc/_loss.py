"""The CTC loss and its gradient."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._interop import Array, Result, is_lazy, like, run_lazily
from .._kernels import ctc_batch
from .._kernels.frames import check_memory
from ._inputs import Frames, Progress, check_progress, read_targets

Reduction: TypeAlias = Literal["none", "sum", "mean"]


def loss(
    logits: ArrayLike,
    targets: Any,
    input_lengths: ArrayLike | None = None,
    target_lengths: ArrayLike | None = None,
    *,
    blank: int = 0,
    time_major: bool = False,
    reduction: Reduction = "none",
    zero_infinity: bool = False,
    progress: Progress = None,
) -> Result:
    """Compute the negative log-probability of each target, summed over all its alignments.

    Parameters
    ----------
    logits : array_like
        (frames, classes) or (batch, frames, classes).
    targets : array_like of int, or list of sequences
        Padded to (batch, labels) or concatenated, with `target_lengths`; or one sequence per item.
    input_lengths, target_lengths : array_like of int, optional
        The frames and labels of each item. By default, all.
    blank : int
        The blank's class. -1 is the last.
    time_major : bool
        A batch is (frames, batch, classes).
    reduction : {"none", "sum", "mean"}
        "mean" divides each loss by its target's length and then averages, as torch does.
    zero_infinity : bool
        Give 0, not +inf, for an impossible target.
    progress : callable, optional
        Gets the fraction done, about ten times a second, and 1.0 at the end.

    Returns
    -------
    array or scalar
        In nats: float64 for float64 logits, and float32 for narrower floats. NaN for an item with a NaN or +inf.

    Examples
    --------
    >>> logits = np.log([[0.5, 0.3, 0.2], [0.4, 0.4, 0.2]])
    >>> np.exp(-cykern.ctc.loss([logits, logits], [[1], [1, 1]])).round(2)
    array([0.44, 0.  ])
    """
    if is_lazy(logits):
        return run_lazily(
            "ctc.loss",
            logits,
            targets,
            input_lengths,
            target_lengths,
            blank=blank,
            time_major=time_major,
            reduction=reduction,
            zero_infinity=zero_infinity,
            progress=progress,
        )
    frames = Frames(logits, input_lengths, blank, time_major)
    return like(_run(frames, targets, target_lengths, None, reduction, zero_infinity, progress), logits)


def loss_and_grad(
    logits: ArrayLike,
    targets: Any,
    input_lengths: ArrayLike | None = None,
    target_lengths: ArrayLike | None = None,
    *,
    blank: int = 0,
    time_major: bool = False,
    reduction: Reduction = "none",
    zero_infinity: bool = False,
    progress: Progress = None,
) -> tuple[Result, Result]:
    """Compute the CTC loss and its gradient for the logits.

    The arguments are those of `loss`.

    Returns
    -------
    loss : array or scalar
    grad : array
        In the shape of `logits` and the type of the loss. With reduction "none", it is that of the
        sum. It is 0 past an item's length, and for an impossible target.

    Examples
    --------
    >>> cykern.ctc.loss_and_grad(np.zeros((1, 2)), [1])[1]
    array([[ 0.5, -0.5]])
    """
    if is_lazy(logits):
        return tuple(
            run_lazily(
                "ctc.loss_and_grad",
                logits,
                targets,
                input_lengths,
                target_lengths,
                blank=blank,
                time_major=time_major,
                reduction=reduction,
                zero_infinity=zero_infinity,
                progress=progress,
            )
        )
    frames = Frames(logits, input_lengths, blank, time_major)
    check_memory(frames.logits.size * frames.dtype.itemsize, "the gradient")
    grad = np.empty(frames.given_shape, frames.dtype)
    value = _run(frames, targets, target_lengths, frames.batch_first(grad), reduction, zero_infinity, progress)
    return like(value, logits), like(grad, logits)


def check_reduction(reduction: object) -> None:
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(f'reduction must be "none", "sum" or "mean", not {reduction!r}')


def mean_weights(label_counts: Any) -> Any:
    return 1 / (np.maximum(label_counts, 1) * len(label_counts))


def _run(
    frames: Frames,
    targets: Any,
    target_lengths: Any,
    grad: Array | None,
    reduction: Reduction,
    zero_infinity: bool,
    progress: Progress,
) -> Any:
    check_reduction(reduction)
    report = check_progress(progress)
    labels = read_targets(targets, target_lengths, frames)
    losses = np.empty(frames.count)
    ctc_batch.run(frames.logits, frames.wide, frames.lengths, *labels, frames.blank, losses, grad, progress)
    report(1.0)
    if zero_infinity:
        losses[losses == np.inf] = 0
    if reduction == "mean":
        weights = mean_weights(labels.counts)
        losses = losses * weights if frames.count else np.array([np.nan])
        if grad is not None:
            grad *= weights.astype(grad.dtype)[:, None, None]
    with np.errstate(over="ignore"):
        return (
            losses.astype(frames.dtype) if frames.batched and reduction == "none" else frames.dtype.type(losses.sum())
        )
