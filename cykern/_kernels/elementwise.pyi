from typing import Any

import numpy as np

from .._interop import Array

class Kernel:
    def __init__(self, name: str) -> None: ...
    def direct(self, a: object, b: object) -> Array | None: ...
    def run(
        self,
        a: Array,
        b: Array,
        dtype: np.dtype[Any],
        wide: bool,
        out: Array | None = None,
        zero: int = 0,
        out_zero: int = 0,
    ) -> Array: ...
