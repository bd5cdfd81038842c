"""Rules for shapes, which the front, shape inference and Dask share. None is an unknown size."""

from collections.abc import Iterable
from typing import Any, TypeAlias

Shape: TypeAlias = tuple[Any, ...]


def shape_of(array: Any) -> Shape:
    """Dask writes an unknown size as NaN."""
    return tuple([size if size == size else None for size in array.shape])


def agree(a: Shape, b: Shape) -> bool:
    return a == b or (len(a) == len(b) and all(m == n or None in (m, n) for m, n in zip(a, b, strict=True)))


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(m in (1, n, None) or n is None for m, n in pairs)


def joint_shape(a: Shape, b: Shape) -> Shape:
    """Like numpy.broadcast_shapes, which stops at 32 dimensions."""
    if a == b:
        return a
    left, right = (1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b
    shape = tuple([n if m == 1 or (m is None and n != 1) else m for m, n in zip(left, right, strict=True)])
    if not broadcasts_to(b, shape):
        raise ValueError(f"a and b must broadcast together, but have shapes {a} and {b}")
    return shape


def reduced_shape(shape: Iterable[Any], axes: tuple[int, ...], keepdims: bool = False) -> Shape:
    return tuple([1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis not in axes])


def check_label_shape(labels: Shape, slices: Shape) -> None:
    if not agree(labels, slices):
        raise ValueError(f"labels must have the shape of logits without the class axis, {slices}, not {labels}")
