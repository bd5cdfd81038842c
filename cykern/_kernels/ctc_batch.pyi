from collections.abc import Callable

from .._interop import Array

def find_bad_label(labels: Array, starts: Array, counts: Array, classes: int, blank: int) -> tuple[int, int] | None: ...
def run(
    logits: Array,
    wide: bool,
    lengths: Array,
    labels: Array,
    starts: Array,
    counts: Array,
    blank: int,
    losses: Array,
    out: Array | None,
    progress: Callable[[float], object] | None,
) -> None: ...
