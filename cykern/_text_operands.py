"""Recognises each way that users hold strings, and prepares it for the comparison kernels."""

import sys
from typing import Any

import numpy as np

from ._arguments import split_mask
from ._interop import Array, is_instance
from ._kernels import arrow, text

_PANDAS_TYPES = [
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("pandas", "DataFrame"),
    ("pandas.api.extensions", "ExtensionArray"),
]
_PLACEHOLDER = bytes(1)
_ARROW_TABLE = "+s"


def missing_markers() -> tuple[object, ...]:
    """The objects besides NaN that stand for a missing value."""
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    return None, getattr(pandas, "NA", None), getattr(pandas, "NaT", None), getattr(masked, "masked", None)


def unwrap(value: Any) -> Any:
    """pandas exports to Arrow by copying, through pyarrow, unless the column is an Arrow one already."""
    if is_instance(value, "pyarrow", "Scalar"):
        return value.as_py()
    if not any(is_instance(value, *kind) for kind in _PANDAS_TYPES):
        return value
    column = getattr(value, "array", value) if value.ndim == 1 else value
    return (
        column.__arrow_array__() if is_instance(column, "pandas.arrays", "ArrowExtensionArray") else np.asarray(value)
    )


class Strings:
    """An operand. `kind` is str or bytes if its type tells, object if each element does, and None for no strings."""

    kind: type | None

    def __init__(self, value: Any, name: str) -> None:
        self.column: arrow.Column | None = None
        self.mask: Array | None = None
        if type(value) not in (np.ndarray, str, bytes, list):
            value = unwrap(value)
        if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
            column = arrow.Column(value)
            # Data frames and xarray's arrays export a table, with their coordinates in it.
            if column.format != _ARROW_TABLE or not hasattr(value, "__array__"):
                self.column, self.kind = column, column.kind
                self.array: Array = np.ndarray(column.length, np.uint8, _PLACEHOLDER, strides=0)
                return
        # NumPy would drop the trailing NULs of Python's strings, and turn numbers among them into text.
        as_objects = isinstance(value, (str, bytes, list, tuple, float, np.floating)) or value is missing_markers()[-1]
        self.array, self.mask = split_mask(value, name, object if as_objects else None)
        if self.array.dtype.kind == "f" and np.isnan(self.array).all():  # as pandas reads an empty column
            self.array = np.broadcast_to(np.array(None), self.array.shape)
        self.kind = {"U": str, "T": str, "S": bytes, "O": object}.get(self.array.dtype.kind)
        if isinstance(value, (str, bytes)):
            self.kind = str if isinstance(value, str) else bytes

    def close(self) -> None:
        if self.column is not None:
            self.column.close()

    def describe(self) -> str:
        if self.column is not None:
            return f"Arrow {self.column.type_name}"
        if self.array.dtype.kind != "O":
            return f"an array of {self.array.dtype}"
        held = self.array if self.mask is None else self.array[~self.mask]
        names = ", ".join(sorted({type(element).__name__ for element in held.flat}))
        return f"objects of type {names}" if self.array.ndim else names

    def operand(self) -> text.Operand:
        return text.Operand(self.array, self.mask, self.column)

    def operand_to_meet(self, other: "Strings") -> text.Operand:
        """A single string is converted once to the other operand's form, which makes for the fastest loop."""
        value = self.array.item() if self.column is None and self.array.size == 1 else None
        if not isinstance(value, (str, bytes)) or other.kind is (bytes if isinstance(value, str) else str):
            return self.operand()
        value = str.__str__(value) if isinstance(value, str) else bytes.__bytes__(value)  # no subclasses
        dtype = other.array.dtype
        if dtype.kind in "US" and value[-1:] not in ("\0", b"\0"):
            width = max(len(value), dtype.itemsize // (4 if dtype.kind == "U" else 1), 1)
            return text.Operand(np.full(self.array.shape, value, f"{dtype.byteorder}{dtype.kind}{width}"), self.mask)
        if isinstance(value, str) and dtype.kind != "O":
            return text.Operand(self.array, self.mask, value.encode("utf-8", "surrogatepass"), True)
        return text.Operand(self.array, self.mask, value)
