"""The CTC loss and gradient on Dask arrays. Each task takes whole items."""

import re
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .. import ctc
from .._arguments import as_lazy
from .._interop import Array, is_lazy
from .._shapes import shape_of
from ..ctc._inputs import Frames, read_targets
from ..ctc._loss import mean_weights
from ._inference import ctc_loss
from ._registry import Operator


def _block(items: Array, *inputs: Any, gradient: bool, **options: Any) -> Any:
    try:
        return ctc.loss_and_grad(*inputs, **options)[1] if gradient else ctc.loss(*inputs, **options)
    except ValueError as error:  # it counts items from the start of the chunk
        raise ValueError(re.sub(r"item (\d+)", lambda found: f"item {items[int(found[1])]}", str(error))) from None


def _padded_targets(targets: Any, target_lengths: Any, frames: Frames) -> tuple[Any, Any]:
    if is_lazy(targets) and targets.ndim == 1 + frames.batched:
        padded = targets if frames.batched else targets[None]
        return padded, np.full(frames.count, padded.shape[1]) if target_lengths is None else target_lengths
    labels = read_targets(targets, target_lengths, frames)
    padded = np.zeros((frames.count, labels.counts.max(initial=1)), np.int64)
    for item in range(frames.count):
        padded[item, : labels.counts[item]] = labels.of(item)
    return padded, labels.counts


def lazy_ctc(
    operator: Operator,
    logits: Any,
    targets: Any,
    input_lengths: Any = None,
    target_lengths: Any = None,
    *,
    time_major: bool,
    reduction: str,
    **options: Any,
) -> Any:
    logits = as_lazy(logits, "logits")
    shapes = [shape_of(x) if is_lazy(x) else () for x in (logits, targets, input_lengths)]
    ctc_loss(*shapes, np.shape(target_lengths), time_major=time_major, reduction=reduction)
    if None in shapes[0]:
        raise ValueError("logits must have a known shape: call its compute_chunk_sizes() first")
    stand_in = np.broadcast_to(np.zeros((), logits.dtype), logits.shape)
    frames = Frames(stand_in, None if is_lazy(input_lengths) else input_lengths, options["blank"], time_major)
    batch = frames.batch_first(logits)
    batch = batch.rechunk(
        {0: "auto" if batch.size and batch.numblocks[1:] != (1, 1) else batch.chunks[0], 1: -1, 2: -1}
    )
    padded, counts = _padded_targets(targets, target_lengths, frames)
    items, lengths, counts = (
        da.asarray(v).reshape(-1).rechunk(batch.chunks[:1])
        for v in (np.arange(frames.count), input_lengths if is_lazy(input_lengths) else frames.lengths, counts)
    )
    padded = da.asarray(padded).rechunk((batch.chunks[0], -1))
    indexed = (items, "b", batch, "btc", padded, "bl", lengths, "b", counts, "b")

    def output(index: str) -> Any:
        block, meta = partial(_block, gradient=len(index) == 3, **options), np.empty((0,) * len(index), frames.dtype)
        return da.blockwise(block, index, *indexed, concatenate=True, dtype=frames.dtype, meta=meta)

    loss, grad = output("b"), output("btc")
    if reduction == "mean":
        weights = mean_weights(counts).astype(frames.dtype)
        loss, grad = loss * weights if frames.count else da.full(1, np.nan), grad * weights[:, None, None]
    loss = loss if frames.batched and reduction == "none" else loss.sum(dtype=np.float64).astype(frames.dtype)
    return loss if operator.name == "ctc.loss" else (loss, frames.batch_first(grad) if frames.batched else grad[0])
