from typing import Any

import numpy as np

from .._interop import Array

class LabelOutOfRange(ValueError): ...

class Options:
    def __init__(
        self,
        beta: float = 1,
        epsilon: float = 0,
        *,
        wide: bool = False,
        zero: int = 0,
        out_zero: int = 0,
        gain: float = 1,
        ignored_label: float = ...,
    ) -> None: ...

class Kernel:
    def __init__(self, name: str) -> None: ...
    def direct(self, x: object, axis: object, options: Options, out: object) -> Any: ...
    def direct_with_labels(self, x: object, labels: object, axis: object, options: Options) -> Any: ...
    def run(
        self,
        x: Array,
        reduced: int,
        dtype: np.dtype[Any],
        options: Options,
        out: Array | None = None,
        masks: tuple[tuple[Array, bool], ...] = (),
        weights: Array | None = None,
        labels: Array | None = None,
        classes: int = 0,
        sign: Array | None = None,
    ) -> Array: ...
