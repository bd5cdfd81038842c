"""Comparisons of strings, with broadcasting, on the arrays that users already hold.

An operand is a NumPy ``U``, ``S``, ``StringDType`` or object array; a `str`, `bytes` or list; or a
pyarrow, polars or pandas column. Text orders by code point and bytes by unsigned byte. Spaces and
NULs count, except for the padding of a ``U`` or ``S`` array. A missing value (None, NaN,
`pandas.NA`, null, a masked entry) behaves like NaN: only `not_equal` is True for it.
"""

from contextlib import closing
from typing import Any

import numpy as np

from ._arguments import writable
from ._interop import Result, is_lazy, run_lazily
from ._kernels.text import EQUAL, GREATER, LESS, MISSING, NOT_A_STRING, TEXT_WITH_BYTES, compare, direct
from ._shapes import joint_shape
from ._text_operands import Strings, missing_markers

__all__ = ["equal", "greater", "greater_equal", "less", "less_equal", "not_equal"]


def equal(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a == b`` for each pair of strings.

    Parameters
    ----------
    a, b : strings
        Both text or both bytes, in any of the module's forms. They broadcast.
    out : array of bool, optional
        Of the broadcast shape.

    Returns
    -------
    array of bool

    Examples
    --------
    >>> cykern.strings.equal(np.array(["fig", "fig ", "oak"]), "fig")
    array([ True, False, False])
    """
    return _compare("equal", EQUAL, a, b, out)


def not_equal(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a != b`` for each pair of strings.

    The arguments are those of `equal`.

    Examples
    --------
    >>> cykern.strings.not_equal(["oak", None], "oak")
    array([False,  True])
    """
    return _compare("not_equal", LESS | GREATER | MISSING, a, b, out)


def less(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a < b`` for each pair of strings.

    The arguments are those of `equal`.

    Examples
    --------
    >>> cykern.strings.less([["ash"], ["oak"]], ["elm", "yew"])
    array([[ True,  True],
           [False,  True]])
    """
    return _compare("less", LESS, a, b, out)


def less_equal(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a <= b`` for each pair of strings.

    The arguments are those of `equal`.
    """
    return _compare("less_equal", LESS | EQUAL, a, b, out)


def greater(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a > b`` for each pair of strings.

    The arguments are those of `equal`.
    """
    return _compare("greater", GREATER, a, b, out)


def greater_equal(a: Any, b: Any, *, out: Any = None) -> Result:
    """Return ``a >= b`` for each pair of strings.

    The arguments are those of `equal`.
    """
    return _compare("greater_equal", GREATER | EQUAL, a, b, out)


def _compare(name: str, wanted: int, a: Any, b: Any, out: Any) -> Any:
    if out is None and (result := direct(a, b, wanted)) is not None:
        return result
    if is_lazy(a, b):
        return run_lazily(f"strings.{name}", a, b, out=out)
    with closing(Strings(a, "a")) as first, closing(Strings(b, "b")) as second:
        if first.kind is None or second.kind is None:
            raise _type_error(NOT_A_STRING, first, second)
        if {first.kind, second.kind} == {str, bytes}:
            raise _type_error(TEXT_WITH_BYTES, first, second)
        target = None
        if out is not None or first.array.size == 1:
            target = writable(out, joint_shape(first.array.shape, second.array.shape), np.dtype(bool))
        left, right = first, second
        if first.array.size == 1 and first.column is None:  # the kernels expect a single string on the right
            left, right = second, first
            wanted = wanted & (EQUAL | MISSING) | (GREATER if wanted & LESS else 0) | (LESS if wanted & GREATER else 0)
        safe = target is not None and all(_leaves_alone(strings, target) for strings in (first, second))
        result, seen = compare(
            left.operand(), right.operand_to_meet(left), wanted, missing_markers(), target if safe else None
        )
        if seen & (NOT_A_STRING | TEXT_WITH_BYTES):
            raise _type_error(seen, first, second)
    if target is None:
        return result if result.ndim else result[()]
    if not safe:
        target[...] = result
    return out


def _leaves_alone(strings: Strings, out: Any) -> bool:
    """Whether `out` can be written before all of the operand is read, and found to be sound."""
    return strings.kind is not object and not any(
        np.may_share_memory(out, part) for part in (strings.array, strings.mask)
    )


def _type_error(seen: int, a: Strings, b: Strings) -> TypeError:
    problem = (
        "every element must be str, bytes or missing" if seen & NOT_A_STRING else "text does not compare with bytes"
    )
    return TypeError(f"{problem}, but a is {a.describe()} and b is {b.describe()}")
