"""Softmax, log-softmax and L2 normalisation of quantized tensors, such as a LiteRT model's outputs.

A code `q` stands for ``(q - zero_point) * scale``. Any of int8, uint8 and int16 goes in, and any of
them or float32 comes out, in one pass.
"""

import sys
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arguments as check
from ._arguments import Axis, DType
from ._interop import Array, Result, is_instance, is_lazy, like, run_lazily
from ._kernels import elementwise
from ._kernels.axis import Options
from ._normalize import L2_NORMALIZE, LOG_SOFTMAX, SOFTMAX

__all__ = ["Quantized", "l2_normalize", "log_softmax", "quantize", "softmax"]

_CODE_RANGES = {"b": (-128, 127), "B": (0, 255), "h": (-32768, 32767)}
# TFLite's scale and zero point for each operation and output type.
_DEFAULT_OUTPUTS: dict[str, dict[str, tuple[float | None, int]]] = {
    "softmax": {"b": (1 / 256, -128), "B": (1 / 256, 0), "h": (1 / 32768, 0)},
    "log_softmax": {"b": (16 / 256, 127), "B": (16 / 256, 255), "h": (None, 0)},
    "l2_normalize": {"b": (1 / 128, 0), "B": (1 / 128, 128), "h": (1 / 32768, 0)},
}
_KERNELS = {"softmax": SOFTMAX, "log_softmax": LOG_SOFTMAX, "l2_normalize": L2_NORMALIZE}
_DIVIDE, _MULTIPLY = elementwise.Kernel("divide"), elementwise.Kernel("multiply")
_FLOAT32 = np.dtype(np.float32)
_new_tuple = tuple.__new__  # a named tuple's own constructor is a tenth of a small call


class Quantized(NamedTuple):
    """Codes, with the scale and zero point that give them their values."""

    values: Any
    scale: float
    zero_point: int

    def dequantize(self) -> Result:
        """Return ``(values - zero_point) * scale`` as float32."""
        if is_lazy(self.values):
            return self.values.map_blocks(lambda block: self._replace(values=block).dequantize(), dtype=_FLOAT32)
        codes = check.unmasked(self.values, "values")
        scale, zero = _encoding(self.scale, self.zero_point, _code_type(codes.dtype, "values"))
        return like(_MULTIPLY.run(codes, np.array(scale), _FLOAT32, _is_extreme(scale), zero=zero), self.values)


def softmax(
    q: ArrayLike,
    scale: float,
    zero_point: int,
    axis: Axis = -1,
    *,
    beta: float = 1.0,
    dtype: DTypeLike | None = None,
    out_scale: float | None = None,
    out_zero_point: int | None = None,
) -> Quantized | Any:
    """Compute the softmax of quantized logits.

    Parameters
    ----------
    q : array of int8, uint8 or int16
    scale : float
        Positive. One for the whole tensor; an array with one element will do.
    zero_point : int
        In the range of `q`'s type.
    axis, beta
        As for `cykern.softmax`.
    dtype : int8, uint8, int16 or float32, optional
        Of the result. The default is `q`'s.
    out_scale, out_zero_point : optional
        Of an integer result. The defaults are TFLite's.

    Returns
    -------
    Quantized or array
        A plain array for float32. Codes saturate, and are within 0.51 of the exact unrounded code.

    Examples
    --------
    >>> cykern.quantized.softmax(np.int8([-90, 110, -90]), 0.25, 0)
    Quantized(values=array([-128,  127, -128], dtype=int8), scale=0.00390625, zero_point=-128)
    """
    return _apply("softmax", q, scale, zero_point, axis, beta, (dtype, out_scale, out_zero_point))


def log_softmax(
    q: ArrayLike,
    scale: float,
    zero_point: int,
    axis: Axis = -1,
    *,
    beta: float = 1.0,
    dtype: DTypeLike | None = None,
    out_scale: float | None = None,
    out_zero_point: int | None = None,
) -> Quantized | Any:
    """Compute the log-softmax of quantized logits.

    The arguments and result are those of `softmax`. An int16 result needs `out_scale`.

    Examples
    --------
    >>> cykern.quantized.log_softmax(np.uint8([7, 7]), 0.5, 128, dtype="float32").round(4)
    array([-0.6931, -0.6931], dtype=float32)
    """
    return _apply("log_softmax", q, scale, zero_point, axis, beta, (dtype, out_scale, out_zero_point))


def l2_normalize(
    q: ArrayLike,
    scale: float,
    zero_point: int,
    axis: Axis = -1,
    *,
    epsilon: float = 1e-6,
    dtype: DTypeLike | None = None,
    out_scale: float | None = None,
    out_zero_point: int | None = None,
) -> Quantized | Any:
    """Scale each slice of a quantized tensor to unit length.

    The arguments and result are those of `softmax`, with `epsilon` as for `cykern.l2_normalize`.

    Examples
    --------
    >>> cykern.quantized.l2_normalize(np.int8([30, -40]), 0.1, 0).values
    array([  77, -102], dtype=int8)
    """
    return _apply("l2_normalize", q, scale, zero_point, axis, epsilon, (dtype, out_scale, out_zero_point))


def quantize(x: ArrayLike, scale: float, zero_point: int, dtype: DTypeLike) -> Quantized:
    """Encode numbers as ``round(x / scale) + zero_point``, saturating. Halves round to even.

    Parameters
    ----------
    x : array_like
        NaN is refused, since no code stands for it. Float32 and the halves are divided in float32, as in ONNX.
    scale, zero_point
        As for `softmax`.
    dtype : int8, uint8 or int16

    Returns
    -------
    Quantized

    Examples
    --------
    >>> cykern.quantized.quantize([-1.0, 0.26, 99.0], 0.25, 10, "uint8").dequantize()
    array([-1.  ,  0.25, 61.25], dtype=float32)
    """
    code_type = _code_type(dtype, "dtype")
    scale, zero_point = _encoding(scale, zero_point, code_type)
    if is_lazy(x):
        return Quantized(*run_lazily("quantized.quantize", x, scale, zero_point, dtype=code_type))
    array = check.unmasked(x, "x")
    wide = check.float_type(array, "x") == check.FLOAT64 or _is_extreme(scale)
    refuse_nan(array)
    codes = _DIVIDE.run(array, np.array(scale), code_type, wide, out_zero=zero_point)
    return Quantized(like(codes, x), scale, zero_point)


@np.errstate(invalid="ignore")
def refuse_nan(x: Array) -> None:
    if x.size and np.isnan(x.max()):
        raise ValueError("x must not hold NaN, which no code stands for")


class Plan(NamedTuple):
    """A call's scalar arguments, checked. The first scale and zero point are the result's."""

    options: Options
    dtype: DType
    scale: float
    zero_point: int
    in_zero_point: int
    beta: float
    epsilon: float


def _apply(
    name: str, q: Any, scale: Any, zero_point: Any, axis: Axis, parameter: float, output: tuple[Any, ...]
) -> Any:
    plain = type(q) is np.ndarray
    if not plain and is_lazy(q):
        keywords = ("axis", "epsilon" if name == "l2_normalize" else "beta", "dtype", "out_scale", "out_zero_point")
        attributes = dict(zip(keywords, (axis, parameter, *output), strict=True))
        return run_lazily(f"quantized.{name}", q, scale, zero_point, **attributes)
    codes = q if plain else check.unmasked(q, "q")
    try:
        if output[0] is output[1] is output[2] is None:  # a shorter key
            plan = _cached_plan(name, codes.dtype, scale, zero_point, parameter)
        else:
            plan = _cached_plan(name, codes.dtype, scale, zero_point, parameter, *output)
    except TypeError:  # an array among the arguments cannot be a key
        plan = make_plan(name, codes.dtype, scale, zero_point, parameter, *output)
    last = type(axis) is int and axis == -1 and codes.ndim
    bits = 1 << codes.ndim - 1 if last else check.axis_bits(check.reduced_axes(axis, codes.ndim))
    result = _KERNELS[name].run(codes, bits, plan.dtype, plan.options)
    if not plain:
        result = like(result, q)
    return result if plan.dtype is _FLOAT32 else _new_tuple(Quantized, (result, plan.scale, plan.zero_point))


def make_plan(
    name: str,
    stored: DType,
    scale: Any,
    zero_point: Any,
    parameter: Any,
    dtype: Any = None,
    out_scale: Any = None,
    out_zero_point: Any = None,
) -> Plan:
    scale, zero_point = _encoding(scale, zero_point, _code_type(stored, "q"))
    out_type = _code_type(stored if dtype is None else dtype, "dtype", or_float=True)
    if out_type is _FLOAT32:
        if out_scale is not None or out_zero_point is not None:
            raise ValueError("out_scale and out_zero_point describe integer codes, so dtype must not be float32")
        out_scale, out_zero_point = 1.0, 0
    else:
        usual_scale, usual_zero = _DEFAULT_OUTPUTS[name][out_type.char]
        if out_scale is None and usual_scale is None:
            raise ValueError(f"out_scale must be given: {name} has no default for {out_type}")
        out_scale, out_zero_point = _encoding(
            usual_scale if out_scale is None else out_scale,
            usual_zero if out_zero_point is None else out_zero_point,
            out_type,
            "out_",
        )
    # The kernels work on the codes themselves, so the scale moves into beta or epsilon.
    if name == "l2_normalize":
        beta, epsilon = 1.0, _finite(check.number(parameter, "epsilon", least=0) / scale)
    else:
        beta, epsilon = _finite(check.number(parameter, "beta") * scale), 0.0
    wide = out_type.char == "h"  # float32 does not resolve a hundredth of a 16-bit code
    options = Options(beta, epsilon, wide=wide, zero=zero_point, out_zero=out_zero_point, gain=_finite(1 / out_scale))
    return Plan(options, out_type, out_scale, out_zero_point, zero_point, beta, epsilon)


_cached_plan = lru_cache(64, typed=True)(make_plan)


def _finite(value: float) -> float:
    return max(-sys.float_info.max, min(value, sys.float_info.max))


def _is_extreme(scale: float) -> bool:
    return not 1e-30 < scale < 1e30


def _code_type(dtype: Any, name: str, *, or_float: bool = False) -> DType:
    found = np.dtype(str(dtype).removeprefix("torch.") if is_instance(dtype, "torch", "dtype") else dtype)
    if or_float and found.char == "f":
        return _FLOAT32
    if found.char not in _CODE_RANGES:
        raise TypeError(f"{name} must be int8, uint8{', int16 or float32' if or_float else ' or int16'}, not {found}")
    native: DType = np.dtype(found.char)
    return native


def _encoding(scale: Any, zero_point: Any, dtype: DType, prefix: str = "") -> tuple[float, int]:
    scale = check.number(_only(scale, f"{prefix}scale"), f"{prefix}scale", least=0, above=True)
    zero_point = check.integer(_only(zero_point, f"{prefix}zero_point"), f"{prefix}zero_point")
    lowest, highest = _CODE_RANGES[dtype.char]
    if not lowest <= zero_point <= highest:
        raise ValueError(f"{prefix}zero_point must be in [{lowest}, {highest}] for {dtype}, not {zero_point}")
    return scale, zero_point


def _only(value: Any, name: str) -> Any:
    """LiteRT's tensor details hold the scale and zero point as arrays of one element."""
    if not (isinstance(value, (list, tuple)) or hasattr(value, "shape")):
        return value
    array = check.unmasked(value, name)
    if array.size != 1:
        raise ValueError(f"{name} must be one number for the whole tensor, not {array.size}")
    return array.item()
