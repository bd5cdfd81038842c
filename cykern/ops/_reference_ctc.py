"""The CTC loss and gradient by the forward-backward algorithm, in log space."""

from typing import Any

import numpy as np

from .._interop import Array
from ..ctc._inputs import Frames, read_targets
from ._reference import wide_log_softmax


def _forward(emitted: Array, states: Array) -> Array:
    """The log-probability of all the ways into each state, before each frame's emission and after the last."""
    may_skip = states != np.r_[states[:2], states[:-2]][: len(states)]
    rows = [np.where(np.arange(len(states)) < 2, 0.0, -np.inf)]
    for frame in emitted:
        row = np.r_[-np.inf, -np.inf, rows[-1] + frame]
        rows.append(np.logaddexp(np.logaddexp(row[2:], row[1:-1]), np.where(may_skip, row[:-2], -np.inf)))
    return np.array(rows)


def _one_item(logits: Array, target: Array, blank: int) -> tuple[Any, Array]:
    logs = wide_log_softmax(logits, -1)
    states = np.full(2 * len(target) + 1, blank)
    states[1::2] = target
    emitted = logs[:, states]
    forward, backward = _forward(emitted, states), _forward(emitted[::-1, ::-1], states[::-1])[::-1, ::-1]
    total = forward[-1, -1] if len(logs) or not len(target) else -np.inf
    if np.isnan(logs).any() or total == -np.inf:
        return (np.nan, logs * np.nan) if np.isnan(logs).any() else (np.inf, np.zeros_like(logs))
    posterior = np.exp(forward[:-1] + emitted + backward[1:] - total)
    return max(-total, 0), np.exp(logs) - posterior @ (states[:, None] == np.arange(logs.shape[1]))


def loss_and_grad(
    logits: Any,
    targets: Any,
    input_lengths: Any = None,
    target_lengths: Any = None,
    *,
    blank: int,
    time_major: bool,
    reduction: str,
    zero_infinity: bool,
    progress: Any,
) -> tuple[Any, Array]:
    frames = Frames(logits, input_lengths, blank, time_major)
    labels = read_targets(targets, target_lengths, frames)
    losses, grad = np.zeros(frames.count), np.zeros(frames.given_shape, frames.dtype)
    for item, length in enumerate(frames.lengths):
        value, slope = _one_item(frames.logits[item, :length], labels.of(item), frames.blank)
        weight = 1 / (max(labels.counts[item], 1) * frames.count) if reduction == "mean" else 1
        losses[item] = 0 if zero_infinity and value == np.inf else weight * value
        frames.batch_first(grad)[item, :length] = weight * slope
    return (losses if frames.batched and reduction == "none" else losses.sum()).astype(frames.dtype), grad


def loss(*inputs: Any, **attributes: Any) -> Any:
    return loss_and_grad(*inputs, **attributes)[0]
