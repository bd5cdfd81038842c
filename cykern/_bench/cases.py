"""The benchmark cases, which come from the registry's samples."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import ops


class Case(NamedTuple):
    operator: str
    shape: tuple[int, ...]
    dtype: str
    columns: bool = False  # along the first axis, not the last

    @property
    def label(self) -> str:
        dtype = {"T": "StringDType", "O": "object"}.get(self.dtype, self.dtype)
        return f"{dtype} {'x'.join(map(str, self.shape))}{' axis=0' * self.columns}"

    def arguments(self, seed: int = 0) -> tuple[tuple[Any, ...], dict[str, Any]]:
        samples = _samples(self.operator)
        attributes = dict(samples.attrs) | ({"axis": 0} if self.columns else {})
        return samples.make(np.random.default_rng(seed), self.shape, self.dtype), attributes

    def call(self, inputs: tuple[Any, ...], attributes: dict[str, Any]) -> Callable[[], Any]:
        """The public function itself, as users call it."""
        return partial(ops.get(self.operator).kernels["cpu"], *inputs, **attributes)


def _samples(name: str) -> ops.Samples:
    samples = ops.get(name).samples
    if samples is None:
        raise ValueError(f"{name} has no samples to time")
    return samples


def cases(name: str, every: bool = True) -> Iterator[Case]:
    """Each shape in the first type. With `every`, also the largest in the other types, and by columns."""
    samples = _samples(name)
    largest = max(samples.shapes, key=np.prod)
    for shape in samples.shapes:
        yield Case(name, shape, samples.dtypes[0])
    if every:
        yield from (Case(name, largest, dtype) for dtype in samples.dtypes[1:])
        if "axis" in samples.attrs:
            yield Case(name, largest, samples.dtypes[0], columns=True)


def exact_answer(case: Case, inputs: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    """The reference's result for the same values as float64. For CTC with a gradient, the loss."""
    widened = [x.astype(np.float64) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x for x in inputs]
    return first_output(ops.run(case.operator, *widened, place="reference", **attributes))


def first_output(result: Any) -> Any:
    return np.asarray(result[0] if isinstance(result, tuple) else result)


def error_of(case: Case, result: Any, exact: Any, inputs: tuple[Any, ...], attributes: dict[str, Any]) -> float:
    """The largest error: in ULP for floats, as docs/accuracy.md defines it, and otherwise in codes."""
    got = first_output(result)
    if got.dtype.kind != "f":
        return float(np.abs(got.astype(int) - exact).max())
    size = np.abs(exact)
    if case.operator in ("logsumexp", "logaddexp"):
        largest = np.maximum(*inputs) if case.operator == "logaddexp" else inputs[0].max(attributes["axis"])
        size = np.maximum(size, np.abs(largest))
    return float(np.max(np.abs(got - exact) / np.spacing(size.astype(got.dtype))))
