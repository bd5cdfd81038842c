"""Slices that come in pieces: what each piece contributes, how contributions merge, and how a piece is finished.

Pieces are computed in float64, and the few numbers per slice in long double, so merging costs no accuracy.
"""

from typing import Any

import numpy as np

from .. import _arguments as check
from .._interop import Array
from .._kernels.axis import Kernel
from .._logspace import logsumexp
from .._normalize import LOG_SOFTMAX, SOFTMAX, beta_options
from .._shapes import reduced_shape

Axes = tuple[int, ...]

# As kernels/axis/peak_and_rest.h defines them. A negative beta negates the peak.
SUMMARY = np.dtype([("peak", np.longdouble), ("rest", np.longdouble)])
# A weighted sum: sign * exp(offset + log). The offset keeps a large value from taking the logarithm's digits.
SIGNED_SUM = np.dtype([("offset", np.float64), ("log", np.float64), ("sign", np.float64)])
_PEAK_AND_REST = Kernel("peak_and_rest")


def _run(kernel: Kernel, piece: Any, where: Any, axes: Axes, beta: float, sign: Array | None = None) -> Array:
    array, mask = check.split_mask(piece, "x")
    masks = check.masks_for(array.shape, where, mask)
    return kernel.run(array, check.axis_bits(axes), check.FLOAT64, beta_options(beta), None, masks, sign=sign)


def summarize(piece: Any, where: Any = None, *, axes: Axes, beta: float) -> Array:
    summary = np.zeros(reduced_shape(piece.shape, axes, True), SUMMARY)
    summary["peak"] = -np.inf
    if piece.size:
        rest = np.empty(summary.squeeze(axes).shape)
        summary["peak"] = _run(_PEAK_AND_REST, piece, where, axes, beta, rest).reshape(summary.shape)
        summary["rest"] = rest.reshape(summary.shape)
    return summary


@np.errstate(all="ignore")
def merge_summaries(pieces: Array, axis: Axes, keepdims: bool, *, beta: float) -> Array:
    peak = pieces["peak"].max(axis, keepdims=True)
    leads = (pieces["peak"] == peak) & (peak > -np.inf)
    behind = np.where(pieces["peak"] == -np.inf, -np.inf, (abs(beta) or 1) * (pieces["peak"] - peak))
    rests = np.where(leads, pieces["rest"], np.exp(behind) * (1 + pieces["rest"]))
    merged = np.empty(peak.shape, SUMMARY)
    merged["peak"] = peak
    merged["rest"] = rests.sum(axis, keepdims=True) + np.maximum(leads.sum(axis, keepdims=True) - 1, 0)
    return merged if keepdims else merged.squeeze(axis)


@np.errstate(all="ignore")
def logsumexp_of(whole: Array) -> Array:
    return np.asarray(whole["peak"] + np.log1p(whole["rest"]), np.float64)


@np.errstate(all="ignore")
def finish(
    piece: Any, whole: Array, where: Any = None, *, axes: Axes, beta: float, logs: bool, result_type: Any
) -> Array:
    """Normalises the piece by itself, and then moves its largest entry to where it belongs in the whole."""
    own = _run(LOG_SOFTMAX if logs else SOFTMAX, piece, where, axes, beta)
    peak = summarize(piece, where, axes=axes, beta=beta)["peak"]
    top = own.max(axes, keepdims=True, initial=-np.inf)
    wanted = (abs(beta) or 1) * (peak - whole["peak"]) - np.log1p(whole["rest"])
    change = np.where(peak == -np.inf, 0, wanted - top if logs else np.exp(wanted) / top)
    change = np.where(np.isnan(whole["rest"]) | ~(whole["peak"] < np.inf), np.nan, change).astype(np.float64)
    result = np.empty_like(own, result_type)
    (np.add if logs else np.multiply)(own, change, out=result, casting="unsafe")
    return result


@np.errstate(all="ignore")
def signed_sum(a: Any, b: Any, where: Any = None, *, axes: Axes, fine: Array | float = 0) -> Array:
    """Of b * exp(a + fine)."""
    a = a.astype(np.float64)
    size = logsumexp(a, axes, abs(b.astype(np.float64)), True, where=where)
    whole = np.empty(size.shape, SIGNED_SUM)
    whole["offset"] = np.where((abs(size) > 1000) & np.isfinite(size), size, 0)
    whole["log"], whole["sign"] = logsumexp(a - whole["offset"] + fine, axes, b, True, True, where=where)
    return whole


def merge_signed_sums(pieces: Array, axis: Axes, keepdims: bool) -> Array:
    merged = signed_sum(pieces["offset"], pieces["sign"], axes=axis, fine=pieces["log"])
    return merged if keepdims else merged.squeeze(axis)


def _widened(piece: Any) -> Array:
    array = check.unmasked(piece, "x")
    return array.astype(np.longdouble if array.dtype.itemsize == 8 else np.float64)


@np.errstate(all="ignore")
def norm(piece: Any, axis: Axes, keepdims: bool) -> Array:
    """It serves for merging norms too."""
    values = piece if piece.dtype == np.longdouble else _widened(piece)
    exponent = np.frexp(np.abs(values).max(axis, keepdims=True, initial=0))[1]
    squares = np.square(np.ldexp(values, -exponent)).sum(axis, keepdims=True)
    result: Array = np.ldexp(np.sqrt(squares.astype(np.longdouble)), exponent)
    return result if keepdims else result.squeeze(axis)


@np.errstate(all="ignore")
def divide_by_norm(piece: Any, whole: Array, *, epsilon: float, result_type: Any) -> Array:
    values, divisor = _widened(piece), np.maximum(whole, epsilon)
    return np.asarray(values / np.where(divisor == 0, 1, divisor).astype(values.dtype), np.float64).astype(result_type)
