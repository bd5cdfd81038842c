"""Other libraries' arrays, to NumPy and back. A library is only looked at once its user has imported it."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Editors offer an array's members, and a tensor, a Dask array or a scalar still passes type checks.
Result: TypeAlias = Array | Any


def is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_lazy(*values: object) -> bool:
    lazy = getattr(sys.modules.get("dask.array"), "Array", None)
    return lazy is not None and any(isinstance(value, lazy) for value in values)


def run_lazily(operator: str, *inputs: object, **attributes: object) -> Any:
    from . import ops

    return ops.get(operator).kernels["dask"](*inputs, **attributes)


def view_tensor(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise ValueError(f"{name} requires grad, and cykern records no gradients: pass {name}.detach()")
    if not tensor.is_cpu:
        raise ValueError(f"{name} is on {tensor.device}, and cykern runs on the CPU: pass {name}.cpu()")
    if tensor.is_neg():
        tensor = tensor.resolve_neg()
    halves = tensor.dtype == torch.bfloat16
    array: Array = tensor.view(torch.int16).numpy().view(_bfloat16()) if halves else tensor.resolve_conj().numpy()
    return array


def _bfloat16() -> Any:
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise TypeError("NumPy holds bfloat16 through the ml_dtypes package: install it") from None
    return np.dtype(bfloat16)


def to_numpy(value: Any, name: str, dtype: type | None = None) -> Array:
    """Without a copy, where the value's library allows."""
    if is_instance(value, "torch", "Tensor"):
        return view_tensor(value, name)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    try:
        array = np.asarray(value, dtype)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    return _unboxed(value, array) if dtype is None and array.dtype.kind == "O" and array.size else array


def _unboxed(value: Any, array: Array) -> Array:
    """The numbers that NumPy could hold only as objects. Other objects stay as they are."""
    if isinstance(value, (int, list, tuple)):  # integers beyond 64 bits
        return array.astype(np.float64) if all(isinstance(item, (int, float)) for item in array.flat) else array
    if is_instance(value, "pandas", "DataFrame"):  # nullable columns
        numbers = np.stack([np.asarray(column) for _, column in value.items()], axis=1)
    elif array.ndim == 1 and all(type(row) in (np.ndarray, list) for row in array):  # a column of vectors
        numbers = np.stack(list(array)) if len({np.shape(row) for row in array}) == 1 else array
    else:
        return array
    return numbers if numbers.dtype.kind in "fiub" else array


def like(result: Any, *inputs: object) -> Any:
    """The result as a torch tensor if any input was one."""
    torch = sys.modules.get("torch")
    if torch is not None:
        for value in inputs:
            if isinstance(value, torch.Tensor):
                array = np.asarray(result)
                if array.dtype.kind == "V":
                    return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
                return torch.from_numpy(array)
    return result
