"""Typical inputs of the built-in operators, shared by the tests, asv and `cykern bench`."""

from typing import Any

import numpy as np

from .._interop import Array
from ._registry import Samples

_FLOATS = ("float32", "float64", "float16")
# One small call, short rows, long rows, and one long slice.
_SHAPES = ((1, 20), (10_000, 12), (256, 1000), (1, 100_000))


def _logits(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    return np.asarray(rng.normal(-5, 4, shape), dtype)


def _with_labels(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> tuple[Any, ...]:
    return _logits(rng, shape, dtype), rng.integers(0, shape[-1], shape[:-1])


def _codes(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> tuple[Any, ...]:
    limits = np.iinfo(dtype)
    span, middle = limits.max - limits.min, (limits.min + limits.max + 1) // 2
    codes = np.clip(rng.normal(middle, span / 8, shape), limits.min, limits.max)
    return np.asarray(codes, dtype), 25.5 / span, middle + 3


def _words(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> tuple[Any, ...]:
    """Half of the pairs are equal."""
    words = np.array(["".join(map(chr, rng.integers(97, 123, rng.integers(3, 16)))) for _ in range(200)])
    left, other = rng.integers(0, len(words), (2, *shape))
    return np.asarray(words[left]).astype(dtype), np.asarray(words[np.where(other % 2, left, other)]).astype(dtype)


def _utterances(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> tuple[Any, ...]:
    return _logits(rng, shape, dtype), rng.integers(1, shape[-1], (*shape[:-2], shape[-2] // 4))


LOGITS = Samples(lambda *arguments: (_logits(*arguments),), _FLOATS, _SHAPES, {"axis": -1})
PAIRS = Samples(lambda *arguments: (_logits(*arguments), _logits(*arguments)), _FLOATS, ((20,), (256, 1000)))
LABELLED = Samples(_with_labels, _FLOATS, _SHAPES)
CODES = Samples(_codes, ("int8", "uint8"), _SHAPES[:3])
TO_QUANTIZE = Samples(lambda *arguments: (_logits(*arguments), 0.1, 3), _FLOATS, _SHAPES[2:3], {"dtype": "int8"})
WORDS = Samples(_words, ("U", "S", "T", "O"), ((100_000,),))
UTTERANCES = Samples(_utterances, _FLOATS[:2], ((32, 40, 97), (4, 500, 32), (4, 200, 1024)))
