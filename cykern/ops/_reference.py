"""The numeric operators in plain NumPy, computed in a wider type and rounded once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _arguments as check
from .._arguments import Axis, DType, unmasked
from .._interop import Array
from .._logspace import bad_labels, check_labels, label_error
from .._shapes import reduced_shape
from ..quantized import Quantized, make_plan, refuse_nan


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets infinities and NaNs pass quietly, and fills `out`."""

    @np.errstate(all="ignore")
    def quietly(*inputs: Any, out: Any = None, **attributes: Any) -> Any:
        result = function(*inputs, **attributes)
        first = np.asarray(result[0] if isinstance(result, tuple) else result)
        if (target := check.writable(out, first.shape, first.dtype)) is None:
            return result
        target[...] = first
        return (out, *result[1:]) if isinstance(result, tuple) else out

    return quietly


def _values(x: Any) -> Array:
    return check.split_mask(x, "x")[0]


def type_of(x: Any) -> DType:
    return check.float_type(_values(x), "x", x)


def _type_of_pair(a: Any, b: Any) -> DType:
    return check.promoted_type((_values(a), "a", a), (_values(b), "b", b))


def _widen(x: Any, result_type: DType) -> Array:
    return _values(x).astype(np.float64).astype(np.longdouble if result_type == np.float64 else np.float64)


def _kept(values: Array, where: Any, *sources: Any) -> Array:
    kept = values != -np.inf
    for mask, keeps in check.masks_for(values.shape, where, *(check.split_mask(x, "x")[1] for x in sources)):
        kept = kept & (mask == keeps)
    return np.asarray(kept)


def wide_log_softmax(x: Any, axis: Axis, beta: float = 1.0, where: Any = None) -> Array:
    values, beta = _widen(x, type_of(x)), check.number(beta, "beta")
    kept = _kept(values, where, x)
    signed = np.where(kept, np.sign(beta) * values, -np.inf)
    below = np.where(kept, abs(beta) * (signed - signed.max(axis, keepdims=True, initial=-np.inf)), -np.inf)
    # The largest term is exactly 1, so log1p of the others keeps the digits that adding it would lose.
    other_peaks = np.maximum(np.sum(below == 0, axis, keepdims=True) - 1, 0)
    others = np.sum(np.exp(below), axis, keepdims=True, where=below != 0) + other_peaks
    undefined = np.any(kept & ~np.isfinite(values), axis, keepdims=True)
    return np.where(undefined, np.nan, below - np.log1p(others))


def softmax(x: Any, *, axis: Axis, beta: float, where: Any = None) -> Array:
    return np.asarray(np.exp(wide_log_softmax(x, axis, beta, where)), type_of(x))


def log_softmax(x: Any, *, axis: Axis, beta: float, where: Any = None) -> Array:
    return wide_log_softmax(x, axis, beta, where).astype(type_of(x))


def cross_entropy(logits: Any, labels: Any, *, axis: int, beta: float, ignore_index: int | None) -> Any:
    array, labels = unmasked(logits, "logits"), unmasked(labels, "labels")
    check_labels(labels, reduced_shape(array.shape, check.reduced_axes(axis, array.ndim)))
    if len(bad_labels(labels, array.shape[axis], ignore_index)):
        raise label_error(labels, array.shape[axis], ignore_index)
    ignored = labels == ignore_index
    index = np.expand_dims(np.where(ignored, 0, labels), axis)
    picked = np.take_along_axis(wide_log_softmax(logits, axis, beta), index, axis).squeeze(axis)
    return np.where(ignored, 0, -picked).astype(type_of(logits))[()]


def l2_normalize(x: Any, *, axis: Axis, epsilon: float) -> Array:
    values, epsilon = _widen(unmasked(x, "x"), type_of(x)), check.number(epsilon, "epsilon", least=0)
    norm = np.maximum(np.sqrt(np.sum(values * values, axis, keepdims=True)), epsilon)
    return np.where(norm == 0, values, values / norm).astype(type_of(x))


def logsumexp(a: Any, *, axis: Axis, b: Any, keepdims: bool, return_sign: bool, where: Any) -> Any:
    dtype = type_of(a) if b is None else _type_of_pair(a, b)
    values, weights = np.broadcast_arrays(_widen(a, dtype), _widen(1 if b is None else b, dtype))
    kept = _kept(values, where, a, b) & (weights != 0)
    sizes = np.where(kept, values + np.log(abs(weights)), -np.inf)
    shift = np.max(np.where(kept & np.isfinite(values), values, -np.inf), axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(shift), shift, 0)
    terms = np.where(kept, np.where(sizes == np.inf, weights * np.inf, weights * np.exp(values - shift)), 0)
    largest = sizes == np.max(sizes, axis, keepdims=True, initial=-np.inf)
    top, rest = (np.sum(terms, axis, keepdims=True, where=part) for part in (largest, ~largest))
    total = top + rest
    result = shift + np.where(abs(rest) < abs(top), np.log(abs(top)) + np.log1p(rest / top), np.log(abs(total)))
    outputs: tuple[Any, ...] = (result, np.sign(total)) if return_sign else (np.where(total < 0, np.nan, result),)
    outputs = tuple(np.sum(output, axis, keepdims=keepdims).astype(dtype) for output in outputs)
    return outputs if return_sign else outputs[0]


def logaddexp(a: Any, b: Any) -> Any:
    dtype = _type_of_pair(a, b)
    return np.logaddexp(_widen(unmasked(a, "a"), dtype), _widen(unmasked(b, "b"), dtype)).astype(dtype)


def quantize(x: Any, scale: float, zero_point: int, *, dtype: Any) -> Quantized:
    values, limits = unmasked(x, "x").astype(np.float64), np.iinfo(dtype)
    refuse_nan(values)
    codes = np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)
    return Quantized(np.asarray(codes, dtype), scale, zero_point)


def quantized(operation: Callable[..., Array]) -> Callable[..., Any]:
    """Dequantizes, applies the operation, and quantizes."""

    def apply(
        q: Any, scale: float, zero_point: int, *, dtype: Any, out_scale: Any, out_zero_point: Any, **rest: Any
    ) -> Any:
        q = unmasked(q, "q")
        plan = make_plan(operation.__name__, q.dtype, scale, zero_point, 1.0, dtype, out_scale, out_zero_point)
        result = operation((q.astype(np.float64) - zero_point) * scale, **rest)
        if plan.dtype == np.float32:
            return result.astype(np.float32)
        return quantize(result, plan.scale, plan.zero_point, dtype=plan.dtype)

    return apply
