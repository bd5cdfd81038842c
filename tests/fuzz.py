"""Differential fuzzing of every registered operator against the "reference" place.

    python tests/fuzz.py [FIRST_SEED] [CASES]

Each case follows from its seed alone, so `python tests/fuzz.py SEED 1` repeats a failure.
"""

import sys

import numpy as np
import support
from numpy.testing import assert_allclose, assert_array_equal

import cykern
from cykern import ops
from cykern._kernels import targets
from cykern.quantized import Quantized

NAMES = ops.names()
SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 47, 64, 70, 130, 600, 5000, 20_000]
LAYOUTS = list(support.LAYOUTS.values())


def one_of(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, ndim, most):
    shape = []
    for _ in range(ndim):
        shape.append(one_of(rng, *(size for size in SIZES[rng.random() > 0.1 :] if size <= most)))
        most //= max(shape[-1], 1)
    return tuple(rng.permutation(shape).tolist())


def broadcastable(rng, shape):
    return tuple(1 if rng.random() < 0.3 else size for size in shape)[one_of(rng, 0, 0, 1, 2) :]


def disguise(rng, array):
    """The same values in another layout, or a few of them repeated with stride 0."""
    if array.ndim == 0 or array.size == 0:
        return array
    if rng.random() < 0.05:
        return np.broadcast_to(array[:1], array.shape)
    plain = array.dtype.kind in "OT"
    return one_of(rng, *LAYOUTS[: 6 if plain else None], np.array, np.array)(array)


def floats(rng, shape, dtype, wild=True):
    largest = float(support.finfo(dtype).max)
    offset = one_of(rng, 0, 0, 0, -20, 900, -9000, *([1e7, -1e30] if wild else []))
    spread = one_of(rng, 1, 1, 5, 40, 1e-3, *([1e4, 1e-25, 1e-42, 1e25] if wild else []))
    values = np.asarray(rng.normal(offset, spread, shape))
    if rng.random() < 0.15:
        values = np.asarray(values.round())
    for special in (-np.inf, np.inf, np.nan, 0.0, *([largest, -largest] if wild else [])):
        if rng.random() < (0.25 if special == -np.inf else 0.04):
            values = np.where(rng.random(shape) < one_of(rng, 0.02, 0.3, 0.9), special, values)
    with np.errstate(over="ignore"):
        return disguise(rng, values.astype(dtype))


def numbers(rng, shape):
    if rng.random() < 0.1:
        return disguise(rng, np.asarray(rng.integers(-100, 100, shape)).astype(one_of(rng, *"?bBhHiIqQ")))
    return floats(rng, shape, one_of(rng, *support.FLOATS, *support.FLOATS[:2]))


def words(rng, shape, binary):
    letters = [b"a", b"b", b"\0", b"\xfe"] if binary else list("ab\0\xe9\u20ac\U0001f600")[: rng.integers(2, 7)]
    stem = letters[0] * one_of(rng, 0, 0, 3, 14, 30, 62, 100)
    pool = [stem + stem[:0].join(one_of(rng, *letters) for _ in range(rng.integers(4))) for _ in range(6)]
    dtype = one_of(rng, "S", "O") if binary else one_of(rng, "U", "T", "O")
    pool += [None] * (dtype == "O")
    return (
        pool[0]
        if rng.random() < 0.15
        else disguise(rng, np.array(pool, object)[rng.integers(len(pool), size=shape), ...].astype(dtype))
    )


def ctc_case(rng):
    batch, frames, classes = one_of(rng, 1, 2, 3), one_of(rng, 0, 1, 2, 3, 5, 9, 18, 35), one_of(rng, 2, 3, 8, 17, 50)
    longest, time_major, blank = rng.integers(frames // 2 + 2), bool(rng.integers(2)), one_of(rng, 0, -1)
    shape = (frames, batch, classes) if time_major else (batch, frames, classes)
    inputs = [
        floats(rng, shape, one_of(rng, *support.FLOATS), wild=False),
        rng.integers(1, classes, (batch, longest)) + blank,
        rng.integers(frames // 2, frames + 1, batch),
        rng.integers(0, longest + 1, batch),
    ]
    return inputs, {
        "blank": blank,
        "time_major": time_major,
        "reduction": one_of(rng, "none", "sum", "mean"),
        "zero_infinity": bool(rng.integers(2)),
    }


def make_case(name, rng):
    operator, ndim = ops.get(name), one_of(rng, 0, 1, 1, 2, 2, 2, 3, 3, 4)
    if name.startswith("ctc."):
        return ctc_case(rng)
    shape = random_shape(rng, max(ndim, int(name == "cross_entropy")), 40_000 if rng.random() < 0.01 else 400)
    axes = tuple(np.flatnonzero(rng.random(len(shape)) < 0.5).tolist())
    choices = {
        "axis": one_of(rng, None, axes, -1, -1, int(rng.integers(max(len(shape), 1)))) if shape else None,
        "beta": one_of(rng, 1.0, 1.0, 1.0, 0.0, -1.0, rng.normal(0, 3), 10.0 ** rng.uniform(-40, 40)),
        "epsilon": one_of(rng, 1e-6, 0.0, 1.0, 10.0 ** rng.uniform(-50, 10)),
        "where": disguise(rng, np.asarray(rng.random(broadcastable(rng, shape)) < 0.7)) if rng.random() < 0.3 else None,
        "keepdims": bool(rng.integers(2)),
        "return_sign": bool(rng.integers(2)),
    }
    attributes = {key: value for key, value in choices.items() if key in operator.attrs}
    if name.startswith("strings."):
        binary = rng.random() < 0.3
        inputs = [words(rng, shape, binary), words(rng, broadcastable(rng, shape), binary)][:: one_of(rng, 1, -1)]
    elif name.startswith("quantized."):
        stored, attributes["dtype"] = one_of(rng, *"bBh"), one_of(rng, *"bBh", *"f" * (name != "quantized.quantize"))
        codes = np.asarray(rng.integers(-(2**15), 2**15, shape) >> one_of(rng, 0, 8, 13)).astype(stored)
        inputs = [disguise(rng, codes), 2.0 ** rng.integers(-12, 2), int(rng.integers(100))]
        if name == "quantized.quantize":
            inputs[0] = rng.normal(0, 300 * inputs[1], shape).astype(one_of(rng, *support.FLOATS))
        elif attributes["dtype"] != "f":
            attributes |= {"out_scale": 10.0 ** rng.uniform(-5, 0), "out_zero_point": int(rng.integers(100))}
    elif name == "cross_entropy":
        attributes |= {"axis": int(rng.integers(len(shape))), "ignore_index": one_of(rng, None, 0)}
        shape = tuple(max(size, int(axis == attributes["axis"])) for axis, size in enumerate(shape))
        labels = np.asarray(
            rng.integers(shape[attributes["axis"]], size=np.delete(shape, attributes["axis"]).astype(int))
        )
        inputs = [numbers(rng, shape), disguise(rng, labels.astype(one_of(rng, *"hiqQ")))]
    else:
        inputs = [numbers(rng, shape), *(numbers(rng, broadcastable(rng, shape)) for _ in operator.inputs[1:])]
        if name == "logsumexp" and rng.random() < 0.4:
            attributes["b"] = numbers(rng, broadcastable(rng, shape))
    return inputs, attributes


def outputs_of(result):
    return [result.values] if isinstance(result, Quantized) else list(result) if isinstance(result, tuple) else [result]


def assert_weighted_sum_agrees(got, expected, inputs, attributes):
    """Terms may cancel, so the error is measured against the sum of their magnitudes."""
    with np.errstate(all="ignore"):
        a, b = support.widen(inputs[0]).astype(float), np.abs(support.widen(attributes["b"]).astype(float))
        size = ops.run("logsumexp", a, place="reference", **attributes | {"b": b, "return_sign": False, "out": None})
        reach = np.abs(size) + np.max(np.abs(np.log(b)), where=(b > 0) & (b < np.inf), initial=1)
        tolerance = 16 * float(support.finfo(got[0].dtype).eps) * reach
        ours, theirs = (
            (np.exp(support.widen(r[0]) - size) * (support.widen(r[1]) if r[1:] else 1)) for r in (got, expected)
        )
        near = np.abs(np.nan_to_num(ours) - np.nan_to_num(theirs)) <= 2 * tolerance
    same = (got[0] == expected[0]) | (np.isnan(got[0]) & np.isnan(expected[0]))
    assert np.all(np.where(np.isfinite(size), near | same | (tolerance > 0.1), same))


def assert_agrees(name, result, reference, inputs, attributes=()):
    """The limits are the promised ones, plus half a unit for the reference's own rounding."""
    got, expected = ([np.asarray(output) for output in outputs_of(r)] for r in (result, reference))
    assert [(x.shape, x.dtype.type) for x in got] == [(x.shape, x.dtype.type) for x in expected]
    got = [x.astype(x.dtype.type) for x in got]
    if name.startswith("ctc."):
        assert_allclose(got[0], expected[0], rtol=1e-6, atol=1e-7 * max(inputs[0].shape))
        assert_allclose(got[1:], expected[1:], rtol=0, atol=1e-5)
    elif got[0].dtype.kind == "b":
        assert_array_equal(got[0], expected[0])
    elif got[0].dtype.kind in "iu":
        assert np.abs(got[0].astype(int) - expected[0]).max(initial=0) <= 1
    elif "b" in attributes:
        assert_weighted_sum_agrees(got, expected, inputs, attributes)
    else:
        scale = None
        if name == "logaddexp":
            scale = np.maximum(*(support.widen(x) for x in inputs))
        if name == "logsumexp":
            kept = dict(attributes).get("where")
            scale = np.max(
                support.widen(inputs[0]),
                dict(attributes).get("axis"),
                initial=-np.inf,
                where=True if kept is None else kept,
            )
            scale = scale.reshape(got[0].shape)
            assert_array_equal(got[1:], expected[1:])
        support.assert_ulps(got[0], support.widen(expected[0]), 4 if "l2" in name else 8, scale)


def choose_out(rng, first, like):
    if (
        isinstance(first, np.ndarray)
        and (first.shape, first.dtype) == (like.shape, like.dtype)
        and first.flags.writeable
    ):
        return one_of(rng, first, first[::-1] if first.ndim else first, np.zeros_like(first))
    return one_of(rng, *LAYOUTS[: None if like.ndim else 1])(np.zeros_like(like))


def run_case(seed):
    rng = np.random.default_rng(seed)
    name = NAMES[seed % len(NAMES)]
    inputs, attributes = make_case(name, rng)
    targets.use(one_of(rng, *cykern.simd_targets()))
    originals = [x.copy() if isinstance(x, np.ndarray) else x for x in inputs]
    try:
        reference = ops.run(name, *originals, place="reference", **attributes)
        if "out" in ops.get(name).attrs and rng.random() < 0.4:
            attributes["out"] = choose_out(rng, inputs[0], np.asarray(outputs_of(reference)[0]))
        assert_agrees(name, ops.run(name, *inputs, **attributes), reference, originals, attributes)
    except Exception as error:
        error.add_note(f"seed {seed}: {name} on {cykern.simd_target()}")
        raise


if __name__ == "__main__":
    first, count = (int(word) for word in [*sys.argv[1:], *["0", "10000"][len(sys.argv) - 1 :]])
    failures = 0
    for seed in range(first, first + count):
        try:
            run_case(seed)
        except Exception as error:
            failures += 1
            print(error.__notes__[-1], repr(error)[:160], flush=True)
    print(f"{count - failures} passed, {failures} failed")
    sys.exit(failures > 0)
