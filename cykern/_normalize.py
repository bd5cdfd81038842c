"""Operations that rescale each slice of an array."""

from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from . import _arguments as check
from ._arguments import Axis
from ._interop import Result, is_lazy, like, run_lazily
from ._kernels.axis import Kernel, Options

SOFTMAX, LOG_SOFTMAX, L2_NORMALIZE = Kernel("softmax"), Kernel("log_softmax"), Kernel("l2_normalize")
PLAIN = Options()
# The defaults are recognised by identity, which is quicker than any check.
_ONE, _EPSILON = 1.0, 1e-6
_USUAL_EPSILON = Options(epsilon=_EPSILON)
_options = lru_cache(64)(Options)


def beta_options(beta: float) -> Options:
    return _options(check.number(beta, "beta"))


def softmax(
    x: ArrayLike, axis: Axis = -1, *, beta: float = _ONE, where: ArrayLike | None = None, out: Any = None
) -> Result:
    """Turn each slice into probabilities: ``exp(beta * x) / sum(exp(beta * x))``.

    Parameters
    ----------
    x : array_like
        Logits. Entries that are -inf, or masked in a `numpy.ma` array, are left out.
    axis : int, tuple of int or None
        The axes of a slice. None means all.
    beta : float
        Any finite number: the inverse of a temperature.
    where : array_like of bool, optional
        Broadcasts to `x`. False leaves an entry out.
    out : array, optional
        Of the result's shape and type. It may be `x`, or overlap it.

    Returns
    -------
    array
        In the shape, memory order and float type of `x`; float64 for integers and lists.
        An entry that is left out gives 0. A kept NaN or +inf makes its slice NaN.

    Examples
    --------
    >>> cykern.softmax([1.0, 2.0, 3.0]).round(3)
    array([0.09 , 0.245, 0.665])
    >>> cykern.softmax([1.0, 2.0, 1.0], where=[True, False, True])
    array([0.5, 0. , 0.5])
    """
    options = PLAIN if beta is _ONE else beta_options(beta)
    if where is None and (result := SOFTMAX.direct(x, axis, options, out)) is not None:
        return result
    if is_lazy(x, where):
        return run_lazily("softmax", x, axis=axis, beta=beta, where=where, out=out)
    return _normalize(SOFTMAX, x, *check.split_mask(x, "x"), axis, options, where, out)


def log_softmax(
    x: ArrayLike, axis: Axis = -1, *, beta: float = _ONE, where: ArrayLike | None = None, out: Any = None
) -> Result:
    """Turn each slice into log-probabilities, with all the digits of the dominant entry.

    Parameters
    ----------
    x, axis, beta, where, out
        As for `softmax`.

    Returns
    -------
    array
        The logarithm of `softmax`. An entry that is left out gives -inf.

    Examples
    --------
    >>> cykern.log_softmax(np.float32([25, 0, 1]))[1:]
    array([-25., -24.], dtype=float32)
    >>> print(f"{cykern.log_softmax(np.float32([25, 0, 1]))[0]:.4e}")
    -5.1639e-11
    """
    options = PLAIN if beta is _ONE else beta_options(beta)
    if where is None and (result := LOG_SOFTMAX.direct(x, axis, options, out)) is not None:
        return result
    if is_lazy(x, where):
        return run_lazily("log_softmax", x, axis=axis, beta=beta, where=where, out=out)
    return _normalize(LOG_SOFTMAX, x, *check.split_mask(x, "x"), axis, options, where, out)


def l2_normalize(x: ArrayLike, axis: Axis = -1, *, epsilon: float = _EPSILON, out: Any = None) -> Result:
    """Scale each slice to unit length: ``x / max(norm, epsilon)``.

    Parameters
    ----------
    x, axis, out
        As for `softmax`, but masked entries are refused.
    epsilon : float
        Finite and not negative.

    Returns
    -------
    array
        Right even if the squares overflow or underflow. A slice of zeros gives zeros.

    Examples
    --------
    >>> cykern.l2_normalize(np.float32([[3, 4], [3e30, 4e30]])).round(4)
    array([[0.6, 0.8],
           [0.6, 0.8]], dtype=float32)
    """
    options = _USUAL_EPSILON if epsilon is _EPSILON else _options(1.0, check.number(epsilon, "epsilon", least=0))
    if (result := L2_NORMALIZE.direct(x, axis, options, out)) is not None:
        return result
    if is_lazy(x):
        return run_lazily("l2_normalize", x, axis=axis, epsilon=epsilon, out=out)
    return _normalize(L2_NORMALIZE, x, check.unmasked(x, "x"), None, axis, options, None, out)


def _normalize(
    kernel: Kernel, x: object, array: Any, mask: Any, axis: Axis, options: Options, where: object, out: Any
) -> Any:
    dtype = check.float_type(array, "x", x)
    bits = check.axis_bits(check.reduced_axes(axis, array.ndim))
    masks = check.masks_for(array.shape, where, mask)
    result = kernel.run(array, bits, dtype, options, check.writable(out, array.shape, dtype), masks)
    return like(result, x) if out is None else out
