"""Exact answers from the textbook formulas, error measures, and awkward layouts."""

import itertools
import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

try:
    from ml_dtypes import bfloat16, finfo
except ImportError:  # it has no wheel for 32-bit Arm
    bfloat16, finfo = None, np.finfo

ROOT = Path(__file__).parent.parent
DATA = ROOT / "examples" / "data"
HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > 52
FLOATS = [np.dtype(kind) for kind in (np.float32, np.float64, np.float16, bfloat16) if kind]


def widen(x):
    x = np.asarray(x)
    if x.dtype.itemsize == 8 and not HAS_LONG_DOUBLE:
        pytest.skip("checking float64 needs a wider long double")
    return x.astype(np.float64).astype(np.longdouble if x.dtype.itemsize == 8 else np.float64)


def exact_log_softmax(x, axis=-1, beta=1.0):
    scaled = np.sign(beta) * widen(x)
    below = (scaled - scaled.max(axis, keepdims=True)) * abs(beta)
    ties = (below == 0).sum(axis, keepdims=True)
    return below - np.log1p(np.where(below == 0, 0, np.exp(below)).sum(axis, keepdims=True) + (ties - 1))


def exact_softmax(x, axis=-1, beta=1.0):
    return np.exp(exact_log_softmax(x, axis, beta))


def exact_logsumexp(x, axis=-1):
    return widen(x).max(axis) - exact_log_softmax(x, axis).max(axis)


def exact_l2_normalize(x, axis=-1, epsilon=1e-6):
    x = widen(x)
    return x / np.maximum(np.sqrt((x * x).sum(axis, keepdims=True)), epsilon)


def all_paths(logits):
    """Every CTC path, with its log-probability."""
    logs = exact_log_softmax(logits).astype(float)
    for path in itertools.product(range(logs.shape[1]), repeat=len(logs)):
        yield path, logs[np.arange(len(logs)), path].sum()


def collapse(path, blank):
    return tuple(token for token, _ in itertools.groupby(path) if token != blank)


def ulps(got, exact, scale=None):
    """The largest error, in units in the last place of `scale` (by default, of the exact answer)."""
    got, exact = np.asarray(got), np.asarray(exact)
    assert got.shape == exact.shape
    info, value = finfo(got.dtype), widen(got)
    tiny = float(info.smallest_normal)
    size = np.abs(exact) if scale is None else np.maximum(np.abs(exact), np.abs(widen(scale)))
    with np.errstate(all="ignore"):
        unit = np.ldexp(np.ones_like(size), np.frexp(np.maximum(size, tiny))[1] - 1 - info.nmant)
        error = np.abs(value - exact) / unit
        same = (value == widen(exact.astype(np.float64).astype(got.dtype))) & ~np.isfinite(value)
    same |= np.isnan(value) & np.isnan(exact)
    if got.dtype != np.float16:
        same |= (np.abs(exact) <= 4 * tiny) & (np.abs(value) <= 4 * tiny)
    return float(np.max(np.where(same, 0, np.nan_to_num(error, nan=np.inf)), initial=0))


def assert_ulps(got, exact, limit=8, scale=None):
    error = ulps(got, exact, scale)
    assert error <= (1 if np.asarray(got).dtype.itemsize == 2 else limit), f"{error} ULP"


def misaligned(x):
    copy = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def spaced(x, steps):
    """The same values, every steps[d]-th along axis d of a larger array."""
    holder = np.zeros([n * abs(step) for n, step in zip(x.shape, steps, strict=True)], x.dtype)
    view = holder[(..., *(slice(None, None, step) for step in steps))]
    view[...] = x
    return view


def with_gaps(x):
    holder = np.zeros((*x.shape[:-1], x.shape[-1] + 3), x.dtype)
    holder[..., :-3] = x
    return holder[..., :-3]


LAYOUTS = {
    "c": np.array,
    "fortran": np.asfortranarray,
    "rolled": lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    "gaps": with_gaps,
    "reversed": lambda x: spaced(x, [-1] * x.ndim),
    "stepped": lambda x: spaced(x, [2] * x.ndim),
    "misaligned": misaligned,
    "swapped": lambda x: x.byteswap().view(x.dtype.newbyteorder()),
}


def peak_memory(call):
    """Bytes that Python and NumPy allocate during the call, at most."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(code, *arguments, check=True, **environment):
    """In a fresh interpreter that finds the same cykern as this one."""
    script = [code] if isinstance(code, Path) else ["-c", textwrap.dedent(code)]
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "CYKERN_NUM"))} | environment
    done = subprocess.run(
        [sys.executable, "-P", *script, *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        env=variables,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
