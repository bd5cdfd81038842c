"""The string comparisons, by Python's own operators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._text_operands import missing_markers


def _objects(value: Any) -> Any:
    if hasattr(value, "to_pylist"):
        value = value.to_pylist()
    return np.where(np.ma.getmask(value), np.array(None), np.array(value, dtype=object))


def _is_missing(element: object) -> bool:
    return any(element is marker for marker in missing_markers()) or (
        isinstance(element, (float, np.floating)) and math.isnan(element)
    )


def comparison(operator: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def one(a: Any, b: Any) -> bool:
        if _is_missing(a) or _is_missing(b):
            return bool(operator(math.nan, math.nan))
        if not any(isinstance(a, kind) and isinstance(b, kind) for kind in (str, bytes)):
            raise TypeError(f"cannot compare {type(a).__name__} with {type(b).__name__}")
        return bool(operator(a, b))

    return lambda a, b: np.array(np.frompyfunc(one, 2, 1)(_objects(a), _objects(b)), bool)[()]
