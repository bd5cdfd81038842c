"""Shape inference for the built-in operators. None is an unknown size."""

from typing import Any

from .._arguments import Axis, reduced_axes
from ..ctc._inputs import check_rank
from ..ctc._loss import check_reduction
from ._registry import Shape


def same(x: Shape, *, axis: Axis, **_: Any) -> list[Shape]:
    reduced_axes(axis, len(x))
    return [x]


def broadcast(a: Shape, b: Shape, **_: Any) -> list[Shape]:
    sizes: list[int | None] = []
    for pair in zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True):
        known = set(pair) - {1, None}
        if len(known) > 1:
            raise ValueError(f"a and b must broadcast together, but have shapes {a} and {b}")
        sizes.append(known.pop() if known else None if None in pair else 1)
    return [tuple(sizes)]


def reduced(a: Shape, axis: Axis, keepdims: bool = False) -> Shape:
    axes = reduced_axes(axis, len(a))
    return tuple(1 if i in axes else size for i, size in enumerate(a) if keepdims or i not in axes)


def logsumexp(a: Shape, *, axis: Axis, b: Any, keepdims: bool, return_sign: bool, **_: Any) -> list[Shape]:
    """`b` may be the weights, or a tuple for their shape."""
    weights = b if isinstance(b, tuple) else (len(b),) if isinstance(b, list) else getattr(b, "shape", ())
    return [reduced(broadcast(a, tuple(weights))[0], axis, keepdims)] * (1 + return_sign)


def cross_entropy(logits: Shape, labels: Shape, *, axis: int, **_: Any) -> list[Shape]:
    slices = reduced(logits, axis)
    if len(slices) != len(labels) or any(len({m, n} - {None}) > 1 for m, n in zip(slices, labels, strict=True)):
        raise ValueError(f"labels must have the shape of logits without the class axis, {slices}, not {labels}")
    return [tuple(n if m is None else m for m, n in zip(slices, labels, strict=True))]


def quantized(q: Shape, scale: Shape = (), zero_point: Shape = (), *, axis: Axis = None, **_: Any) -> list[Shape]:
    return same(q, axis=axis)


def ctc_loss(
    logits: Shape,
    targets: Shape,
    input_lengths: Shape = (),
    target_lengths: Shape = (),
    *,
    time_major: bool,
    reduction: str,
    **_: Any,
) -> list[Shape]:
    check_rank(logits)
    check_reduction(reduction)
    return [(logits[time_major],) if len(logits) == 3 and reduction == "none" else ()]


def ctc_loss_and_grad(logits: Shape, targets: Shape, *lengths: Shape, **attributes: Any) -> list[Shape]:
    return [*ctc_loss(logits, targets, *lengths, **attributes), logits]
