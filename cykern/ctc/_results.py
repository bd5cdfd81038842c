"""What the decoders and the aligner return."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


def _same(a: Any, b: object) -> bool:
    return isinstance(b, type(a)) and all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


class Hypothesis(NamedTuple):
    """Decoded tokens, the frame where each starts, and their log-probability."""

    tokens: NDArray[np.int64]
    frames: NDArray[np.int64]
    score: float

    def __eq__(self, other: object) -> bool:
        return _same(self, other)

    def __ne__(self, other: object) -> bool:
        return not _same(self, other)


class Alignment(NamedTuple):
    """The best path's class in each frame, and its log-probability.

    For each target token, `spans` holds its [start, end) frames and `confidences` its mean probability there.
    """

    path: NDArray[np.int64]
    score: float
    spans: NDArray[np.int64]
    confidences: NDArray[np.float64]

    def __eq__(self, other: object) -> bool:
        return _same(self, other)

    def __ne__(self, other: object) -> bool:
        return not _same(self, other)


class Word(NamedTuple):
    """A word with its times in seconds. `confidence` is the mean of its tokens', if they were aligned."""

    text: str
    start: float
    end: float
    confidence: float | None
