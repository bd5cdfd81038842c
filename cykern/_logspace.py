"""Sums of probabilities that are held as logarithms."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments as check
from ._arguments import Axis
from ._interop import Array, Result, is_lazy, like, run_lazily
from ._kernels import elementwise
from ._kernels.axis import Kernel, LabelOutOfRange, Options
from ._normalize import PLAIN, beta_options
from ._shapes import Shape, check_label_shape, joint_shape, reduced_shape, shape_of

LOGSUMEXP, WEIGHTED_LOGSUMEXP = Kernel("logsumexp"), Kernel("weighted_logsumexp")
CROSS_ENTROPY = Kernel("cross_entropy")
LOGADDEXP = elementwise.Kernel("logaddexp")
_WIDE = Options(wide=True)


def logsumexp(
    a: ArrayLike,
    axis: Axis = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    *,
    where: ArrayLike | None = None,
    out: Any = None,
) -> Result:
    """Compute ``log(sum(b * exp(a)))``, as `scipy.special.logsumexp` does.

    Parameters
    ----------
    a : array_like
        Entries that are -inf, or masked in a `numpy.ma` array, are left out.
    axis : int, tuple of int or None
        The axes to sum over. None means all.
    b : array_like, optional
        Weights of any sign and size, which broadcast with `a`. Weight 0 leaves a term out.
    keepdims : bool
        Keep the summed axes, with size 1.
    return_sign : bool
        Return the logarithm of the sum's magnitude, and its sign. Otherwise a negative sum gives NaN.
    where : array_like of bool, optional
        False leaves a term out.
    out : array, optional
        Of the result's shape and type.

    Returns
    -------
    result : array or scalar
        -inf for a slice with nothing left.
    sign : array or scalar
        1, 0 or -1. Only with `return_sign`.

    Examples
    --------
    >>> cykern.logsumexp([[1000.0, 1000.0], [0.0, -np.inf]], axis=1).round(3)
    array([1000.693,    0.   ])
    >>> cykern.logsumexp([0.0, 0.0], b=[1, -2], return_sign=True)
    (np.float64(0.0), np.float64(-1.0))
    """
    plain = b is None and where is None and not keepdims and not return_sign
    if plain and (result := LOGSUMEXP.direct(a, axis, PLAIN, out)) is not None:
        return result
    if is_lazy(a, b, where):
        return run_lazily(
            "logsumexp", a, axis=axis, b=b, keepdims=keepdims, return_sign=return_sign, where=where, out=out
        )

    array, mask = check.split_mask(a, "a")
    kernel, options, weights, weight_mask = LOGSUMEXP, PLAIN, None, None
    if b is None:
        dtype = check.float_type(array, "a", a)
    else:
        weights, weight_mask = check.split_mask(b, "b")
        dtype = check.promoted_type((array, "a", a), (weights, "b", b))
        # A Python number does not widen the result's type, but may not fit it.
        if any(isinstance(value, (int, float)) and not 1e-30 < abs(value) < 1e30 for value in (a, b)):
            options = _WIDE
        kernel, shape = WEIGHTED_LOGSUMEXP, joint_shape(array.shape, weights.shape)
        array = array if shape == array.shape else np.broadcast_to(array, shape)
    axes = check.reduced_axes(axis, array.ndim)
    masks = check.masks_for(array.shape, where, mask, weight_mask)
    shape = reduced_shape(array.shape, axes, keepdims)
    target = check.writable(out, shape, dtype)
    if keepdims and target is not None:
        target = target.squeeze(axes)
    if array.size == 0:
        array, kernel, masks, weights = _nothing(array, axes), LOGSUMEXP, (), None

    sign = np.empty(reduced_shape(array.shape, axes), dtype) if return_sign else None
    result = kernel.run(array, check.axis_bits(axes), dtype, options, target, masks, weights, sign=sign)
    result = like(result.reshape(shape)[()], a, b) if out is None else out
    return result if sign is None else (result, like(sign.reshape(shape)[()], a, b))


def logaddexp(a: ArrayLike, b: ArrayLike, *, out: Any = None) -> Result:
    """Compute ``log(exp(a) + exp(b))``, as `numpy.logaddexp` does.

    Parameters
    ----------
    a, b : array_like
        They broadcast, and their types promote as in NumPy. Integers alone give float64.
    out : array, optional
        Of the result's shape and type. It may overlap `a` or `b`.

    Returns
    -------
    array or scalar

    Examples
    --------
    >>> cykern.logaddexp(np.log([0.25, 0.5]), np.log(0.5)).round(4)
    array([-0.2877,  0.    ])
    """
    if out is None and (result := LOGADDEXP.direct(a, b)) is not None:
        return result
    if is_lazy(a, b):
        return run_lazily("logaddexp", a, b, out=out)
    first, second = check.unmasked(a, "a"), check.unmasked(b, "b")
    dtype = check.promoted_type((first, "a", a), (second, "b", b))
    target = None if out is None else check.writable(out, joint_shape(first.shape, second.shape), dtype)
    result = LOGADDEXP.run(first, second, dtype, dtype == check.FLOAT64, target)
    return like(result if result.ndim else result[()], a, b) if out is None else out


def cross_entropy(
    logits: ArrayLike, labels: ArrayLike, axis: int = -1, *, beta: float = 1.0, ignore_index: int | None = None
) -> Result:
    """Compute ``-log_softmax(logits)`` at each label, without the array of log-probabilities.

    Parameters
    ----------
    logits : array_like
        An entry that is -inf has probability 0.
    labels : array_like of int
        From 0 to the number of classes less one, in the shape of `logits` without `axis`.
    axis : int
        The axis of the classes.
    beta : float
        As for `softmax`.
    ignore_index : int, optional
        A label whose loss is 0, such as -100 for padding.

    Returns
    -------
    array or scalar
        One loss per label, in nats.

    Examples
    --------
    >>> cykern.cross_entropy([[0.0, 0.0], [9.0, 1.0]], [1, -100], ignore_index=-100).round(4)
    array([0.6931, 0.    ])
    """
    if ignore_index is None:
        options = beta_options(beta)
    else:
        options = Options(check.number(beta, "beta"), ignored_label=check.integer(ignore_index, "ignore_index"))
    if (result := CROSS_ENTROPY.direct_with_labels(logits, labels, axis, options)) is not None:
        return result
    if is_lazy(logits, labels):
        return run_lazily("cross_entropy", logits, labels, axis=axis, beta=beta, ignore_index=ignore_index)
    array, chosen = check.unmasked(logits, "logits"), check.unmasked(labels, "labels")
    dtype = check.float_type(array, "logits", logits)
    axes = check.reduced_axes(check.integer(axis, "axis"), array.ndim)
    check_labels(chosen, reduced_shape(array.shape, axes))
    classes = math.prod(array.shape[axis] for axis in axes)
    if classes == 0:
        array = _nothing(array, axes)
    try:
        result = CROSS_ENTROPY.run(array, check.axis_bits(axes), dtype, options, None, (), None, chosen, classes)
    except LabelOutOfRange:
        raise label_error(chosen, classes, ignore_index) from None
    return like(result if result.ndim else result[()], logits)


def check_labels(labels: Any, slices: Shape) -> None:
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(f"labels must be integers, not {check.describe_type(labels.dtype)}")
    check_label_shape(shape_of(labels), slices)


def bad_labels(labels: Array, classes: int, ignore_index: int | None) -> Array:
    return np.argwhere(((labels < 0) | (labels >= classes)) & (labels != ignore_index))


def label_error(labels: Array, classes: int, ignore_index: int | None, origin: ArrayLike = 0) -> ValueError:
    """`origin` is the index at which these labels start, if they are a chunk."""
    index = bad_labels(labels, classes, ignore_index)[0]
    return ValueError(
        f"labels must be in [0, {classes}) or equal ignore_index, "
        f"but labels{np.add(index, origin).tolist()} is {labels[*index]}"
    )


def _nothing(array: Array, axes: tuple[int, ...]) -> Array:
    """Stands in for an empty array: each slice has one entry, which is left out."""
    return np.broadcast_to(-np.inf, reduced_shape(array.shape, axes, True))
