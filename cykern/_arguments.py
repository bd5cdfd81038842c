"""Checks of the arguments that several functions share, and the rules for result types."""

import math
import operator
import sys
from collections import deque
from typing import Any, TypeAlias

import numpy as np

from ._interop import Array, is_instance, is_lazy, to_numpy
from ._shapes import broadcasts_to, shape_of

Axis: TypeAlias = int | tuple[int, ...] | None
DType: TypeAlias = np.dtype[Any]
# A boolean array, and whether True keeps an entry.
Mask: TypeAlias = tuple[Array, bool]

FLOAT64 = np.dtype(np.float64)
_SEQUENCES = (list, tuple, deque)


def _holds_masked(values: Any) -> bool:
    if not isinstance(values, _SEQUENCES):
        return is_instance(values, "numpy.ma", "MaskedArray")
    kinds = tuple(set(map(type, values)))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    return any(issubclass(kind, _SEQUENCES) for kind in kinds) and any(map(_holds_masked, values))


def split_mask(value: Any, name: str, dtype: type | None = None) -> tuple[Array, Array | None]:
    """The values, and the mask of a numpy.ma array that has masked entries."""
    if type(value) is np.ndarray:
        return value, None
    if "numpy.ma" not in sys.modules or not _holds_masked(value):
        return to_numpy(value, name, dtype), None
    if isinstance(value, _SEQUENCES):
        parts = [split_mask(part, name, dtype) for part in value]
        value = np.ma.stack([np.ma.array(data, mask=False if mask is None else mask) for data, mask in parts])
    return np.asarray(value, dtype), np.asarray(value.mask) if value.mask.any() else None


def refuse_mask(mask: Array, name: str) -> None:
    if mask.any():
        raise ValueError(
            f"{name} has masked entries, which this function cannot leave out: fill them (logits with -inf)"
        )


def unmasked(value: Any, name: str) -> Array:
    array, mask = split_mask(value, name)
    if mask is not None:
        refuse_mask(mask, name)
    return array


def as_lazy(value: Any, name: str, dtype: type | None = None) -> Any:
    """As a Dask array, with its mask."""
    if is_lazy(value):
        return value
    array, mask = split_mask(value, name, dtype)
    if isinstance(value, (list, tuple)) and is_float(array.dtype):
        array = array.astype(FLOAT64)
    return sys.modules["dask.array"].from_array(
        array if mask is None else np.ma.array(array, mask=mask), -1, asarray=False
    )


def is_float(dtype: DType) -> bool:
    return dtype.char in "efd" if dtype.kind == "f" else dtype.type.__name__ == "bfloat16"


def float_type(array: Array, name: str, source: object = None) -> DType:
    """The result type for a real array that was made from `source`."""
    dtype = array.dtype
    if is_float(dtype):
        return FLOAT64 if isinstance(source, _SEQUENCES) else dtype if dtype.isnative else np.dtype(dtype.type)
    if dtype.kind not in "iub":
        raise TypeError(f"{name} must hold float16, bfloat16, float32, float64, integers or bools, not {dtype}")
    return FLOAT64


def promoted_type(*operands: tuple[Array, str, object]) -> DType:
    """NumPy's result type for two (array, name, source), except that integers alone give float64."""
    kinds: list[Any] = []
    for array, name, source in operands:
        alone = float_type(array, name, source)
        weak = type(source) in (int, float)
        kinds.append(type(source) if weak else alone if is_float(array.dtype) else array.dtype)
    if not any(isinstance(kind, np.dtype) and is_float(kind) for kind in kinds):
        return FLOAT64
    return np.logaddexp.resolve_dtypes((*kinds, None))[2]


def integer(value: Any, name: str, allowed: str = "an integer") -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or getattr(value, "ndim", 0) > 0:
        raise TypeError(f"{name} must be {allowed}, not {value!r}")
    return operator.index(value)


def reduced_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    """Sorted, and not negative."""
    if axis is None:
        return tuple(range(ndim))
    axes = []
    for item in axis if isinstance(axis, tuple) else (axis,):
        number = integer(item, "axis", "an integer, a tuple of integers or None")
        if not -max(ndim, 1) <= number < max(ndim, 1):
            raise np.exceptions.AxisError(number, ndim)
        axes.append(number % max(ndim, 1))
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis must name each axis once, not {axis}")
    return tuple(sorted(axes)) if ndim else ()


def axis_bits(axes: tuple[int, ...]) -> int:
    bits = 0
    for axis in axes:
        bits |= 1 << axis
    return bits


def number(value: Any, name: str, *, least: float = -math.inf, above: bool = False) -> float:
    """A finite float, at `least` or `above` it."""
    result = value
    if type(value) is not float:
        try:
            real = not isinstance(value, (str, bytes, np.complexfloating)) and not getattr(value, "ndim", 0)
            result = float(value) if real else math.nan
        except (TypeError, ValueError, OverflowError):
            result = math.nan
    if not math.isfinite(result) or result < least or (above and result == least):
        bound = "" if least == -math.inf else f" {'>' if above else '>='} {least:g}"
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}")
    return float(result)


def describe_type(dtype: DType) -> str:
    """For a message about integers or booleans, whose columns change type if they hold nulls."""
    return f"{dtype} (which is also how a column with nulls arrives)" if dtype.char in "dO" else str(dtype)


def check_where(where: Any, shape: tuple[int, ...]) -> None:
    if where.dtype != np.bool_:
        raise TypeError(f"where must be boolean, not {describe_type(where.dtype)}")
    if not broadcasts_to(shape_of(where), shape):
        raise ValueError(f"where must broadcast to the input's shape {shape}, but has shape {where.shape}")


def masks_for(shape: tuple[int, ...], where: Any, *dropped: Array | None) -> tuple[Mask, ...]:
    masks = [(mask, False) for mask in dropped if mask is not None]
    if where is not None:
        kept, unknown = split_mask(where, "where")
        check_where(kept, shape)
        masks.append((kept if unknown is None else kept & ~unknown, True))
    return tuple(masks)


def writable(out: Any, shape: tuple[int, ...], dtype: DType) -> Array | None:
    if out is None:
        return None
    if not (isinstance(out, np.ndarray) or (is_instance(out, "torch", "Tensor") and not out.is_neg())):
        raise TypeError(f"out must be a NumPy array or a torch tensor, not {type(out).__name__}")
    array, mask = split_mask(out, "out")
    if mask is not None:
        raise ValueError("out has masked entries, which would hide results: pass out.data")
    if array.shape != shape:
        raise ValueError(f"out must have the result's shape {shape}, not {array.shape}")
    if array.dtype.type is not dtype.type:
        raise TypeError(f"out must have the result's type {dtype}, not {array.dtype}")
    if not array.flags.writeable:
        raise ValueError("out must be writable, but is read-only")
    if (
        0 in array.strides
        and array.size
        and any(n > 1 for n, step in zip(shape, array.strides, strict=True) if not step)
    ):
        raise ValueError("out must have a place for each element, but is broadcast")
    return array
