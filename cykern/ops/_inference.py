"""Shape inference for the built-in operators. None is an unknown size."""

from typing import Any

import numpy as np

from .._arguments import Axis, reduced_axes
from .._shapes import Shape, agree, check_label_shape, joint_shape, reduced_shape, shape_of
from ..ctc._inputs import check_rank
from ..ctc._loss import check_reduction


def same(x: Shape, *, axis: Axis, **_: Any) -> list[Shape]:
    reduced_axes(axis, len(x))
    return [x]


def broadcast(a: Shape, b: Shape, **_: Any) -> list[Shape]:
    return [joint_shape(a, b)]


def logsumexp(a: Shape, *, axis: Axis, b: Any, keepdims: bool, return_sign: bool, **_: Any) -> list[Shape]:
    shape = joint_shape(a, shape_of(b) if hasattr(b, "shape") else np.shape(b))
    return [reduced_shape(shape, reduced_axes(axis, len(shape)), keepdims)] * (2 if return_sign else 1)


def cross_entropy(logits: Shape, labels: Shape, *, axis: int, **_: Any) -> list[Shape]:
    slices = reduced_shape(logits, reduced_axes(axis, len(logits)))
    check_label_shape(labels, slices)
    return [tuple(n if m is None else m for m, n in zip(slices, labels, strict=True))]


def quantized(q: Shape, scale: Shape = (), zero_point: Shape = (), *, axis: Axis = None, **_: Any) -> list[Shape]:
    return same(q, axis=axis)


def ctc_loss(logits: Shape, targets: Shape, *lengths: Shape, time_major: bool, reduction: str, **_: Any) -> list[Shape]:
    check_rank(logits)
    check_reduction(reduction)
    batched = len(logits) == 3
    count = logits[1 if time_major else 0] if batched else 1
    if len(targets) > 1 + batched:
        raise ValueError(f"targets of shape {targets} have too many dimensions for logits of shape {logits}")
    per_item = [("targets", targets[:1] if len(targets) == 2 else ())]
    for name, shape in [*per_item, *zip(("input_lengths", "target_lengths"), lengths, strict=False)]:
        if shape and not agree(shape, (count,)):
            raise ValueError(f"{name} must have one entry for each of the {count} items, not {shape}")
        count = shape[0] if shape and count is None else count
    return [(count,) if batched and reduction == "none" else ()]


def ctc_loss_and_grad(logits: Shape, targets: Shape, *lengths: Shape, **attributes: Any) -> list[Shape]:
    return [*ctc_loss(logits, targets, *lengths, **attributes), logits]
