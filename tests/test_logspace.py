"""logsumexp, logaddexp and cross_entropy."""

import itertools
from functools import partial

import numpy as np
import pytest
import scipy.special
import support
from numpy.testing import assert_allclose, assert_array_equal
from support import FLOATS, assert_ulps

import cykern

f32, inf, nan = np.float32, np.inf, np.nan


def test_known_values(target):
    assert cykern.logsumexp(np.zeros(70000, np.float16)) == 11.15625
    assert_allclose(cykern.logsumexp([0, -45]), 2.86251858e-20, rtol=1e-8)
    assert cykern.logsumexp(f32([2, inf]), b=f32([1, 0])) == pytest.approx(2, rel=2e-7)
    assert_allclose(cykern.logsumexp(f32([1, 1, 2]), b=f32([3, 2, -1])), 1.82492874, rtol=3e-7)
    assert cykern.logsumexp([]) == cykern.logaddexp(-inf, -inf) == -inf


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("b_shape", [None, (3, 20, 5), (5,), (2, 1, 1, 1), ()])
def test_logsumexp_replaces_scipys(axis, keepdims, b_shape, rng, target):
    a = rng.normal(0, 5, (3, 20, 5))
    b = None if b_shape is None else rng.normal(0.5, 1, b_shape)
    for return_sign in (False, True):
        got = cykern.logsumexp(a, axis, b, keepdims, return_sign)
        expected = scipy.special.logsumexp(a, axis, b, keepdims, return_sign)
        assert type(got) is type(expected)
        assert_allclose(got, expected, rtol=1e-12, atol=1e-13, strict=True)


@pytest.mark.parametrize(
    ("a", "b", "result", "sign"),
    [
        ([0, -45], [1, 1], np.exp(-45), 1),
        ([0, -20], [1, -1], np.log1p(-np.exp(-20)), 1),
        ([0, 0], [1e308, 1e308], np.log(2) + np.log(1e308), 1),
        ([0, -800], [1e-300, 1e300], np.log(1e300) - 800, 1),
        ([0, 0], [5e-324, 5e-324], np.log(1e-323), 1),
        ([0, -50, 0], [1, 1, -1], -50, 1),
        ([9000, 9001], [-1, -1], np.logaddexp(9000, 9001), -1),
        ([1e300, 1e300], [1e200, -1e300], 1e300, -1),
        ([1, 1], [1, -1], -inf, 0),
        ([1, nan], [0, 0], -inf, 0),
        ([1, -inf], [1, nan], 1, 1),
        ([1, 2], [1, nan], nan, nan),
        ([1, 2], [1, -inf], inf, -1),
        ([inf, 2], [-1, 1], inf, -1),
        ([inf, inf], [3, -1], nan, nan),
        ([inf, nan], None, nan, nan),
        ([inf, 1], None, inf, 1),
        ([-inf, -inf], None, -inf, 0),
    ],
)
def test_weights_and_special_values(a, b, result, sign, target):
    assert_allclose(cykern.logsumexp(a, b=b, return_sign=True), (result, sign), rtol=1e-14)
    assert_allclose(cykern.logsumexp(a, b=b), nan if sign < 0 else result, rtol=1e-14)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((40, 6), 1), ((3, 200), 1), ((50, 40), 0), ((20_000,), 0)])
def test_weights_of_any_size(shape, axis, dtype, rng, target):
    info = np.finfo(dtype)
    b = np.exp2(rng.uniform(info.minexp - info.nmant, info.maxexp - 1, shape)).astype(dtype)
    a = (rng.normal(2000, 3, shape) - np.log(b)).astype(dtype)
    assert_ulps(
        cykern.logsumexp(a, axis, b), support.exact_logsumexp(support.widen(a) + np.log(support.widen(b)), axis)
    )


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((40, 6), 1), ((3, 200), 1), ((50, 40), 0), ((20_000,), 0)])
def test_ordinary_weights(shape, axis, dtype, rng, target):
    a, b = rng.normal(0, 20, shape).astype(dtype), np.exp2(rng.uniform(-60, 30, shape)).astype(dtype)
    exact = support.widen(a) + np.log(support.widen(b))
    a.flat[1::7], b.flat[1::7], exact.flat[1::7] = np.nan, 0, -np.inf
    assert_ulps(cykern.logsumexp(a, axis, b), support.exact_logsumexp(exact, axis), scale=np.nanmax(a, axis))


def test_logsumexp_types_and_masks():
    a = np.ones(2, f32)
    assert cykern.logsumexp(a, b=2.0).dtype == f32
    assert cykern.logsumexp(a, b=np.ones(2)).dtype == np.float64
    assert cykern.logsumexp(a, b=1e300) == pytest.approx(1 + np.log(2e300))
    hidden = np.ma.array([1.0, 1, 1, 1], mask=[0, 1, 0, 0])
    assert cykern.logsumexp(hidden, b=np.roll(hidden, 1), where=[True, True, True, False]) == pytest.approx(1)


def test_logsumexp_out_and_empty(rng):
    a = rng.normal(0, 1, (30, 4))
    expected = cykern.logsumexp(a, 1, keepdims=True)
    out = a[::-1, :1]
    assert cykern.logsumexp(a, 1, keepdims=True, out=out) is out
    assert_array_equal(out, expected)
    assert_array_equal(cykern.logsumexp(np.empty((2, 0)), 1, b=np.empty(0), return_sign=True), [[-inf] * 2, [0] * 2])
    assert cykern.logsumexp(np.empty((0, 3)), 1).shape == (0,)
    with pytest.raises(ValueError, match=r"shapes \(30, 4\) and \(3,\)"):
        cykern.logsumexp(a, b=np.ones(3))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_logaddexp_special_values(dtype, target):
    largest = float(support.finfo(dtype).max)
    values = np.array([-inf, -largest, -1, 0, 2, largest, inf, nan], dtype)
    with np.errstate(all="ignore"):
        exact = np.logaddexp(support.widen(values)[:, None], support.widen(values))
    assert_ulps(cykern.logaddexp(values[:, None], values), exact)


@pytest.mark.parametrize(
    "shapes", [((700, 5), (5,)), ((40, 1), (1, 300)), ((), (33,)), ((2, 1, 9), (7, 1)), ((0, 1), (3,))]
)
def test_logaddexp_broadcasts(shapes, rng, target):
    a, b = (rng.normal(0, 4, shape) for shape in shapes)
    assert_allclose(cykern.logaddexp(a, b), np.logaddexp(a, b), rtol=1e-14, atol=1e-15, strict=True)


def test_logaddexp_promotes_as_numpy_does():
    floats = [np.ones(2, dtype) for dtype in FLOATS]
    for a, b in itertools.product(floats, [*floats, np.int8([1]), np.int64([1]), 1, 1.0, f32(1), [1.0], True]):
        assert cykern.logaddexp(a, b).dtype == cykern.logaddexp(b, a).dtype == np.logaddexp(a, b).dtype
    assert type(cykern.logaddexp(np.int8(1), np.int8(2))) is np.float64


def test_logaddexp_out_may_overlap(rng):
    x = rng.normal(0, 1, (90, 90))
    for pick in (lambda v: v, lambda v: v[0], lambda v: v.T, lambda v: v[::-1]):
        expected = cykern.logaddexp(x, pick(x))
        assert cykern.logaddexp(x, pick(x), out=x) is x
        assert_array_equal(x, expected)


def test_logaddexp_refusals():
    out = np.zeros(2)
    with pytest.raises(ValueError, match=r"shapes \(2,\) and \(3,\)"):
        cykern.logaddexp(np.ones(2), np.ones(3), out=out)
    with pytest.raises(ValueError, match="b has masked entries"):
        cykern.logaddexp(1, np.ma.array([1.0, 2], mask=[0, 1]), out=out)
    with pytest.raises(TypeError, match="b must hold"):
        cykern.logaddexp(np.ones(2), 1j, out=out)
    assert not out.any()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("shape", "axis"), [((300, 3), 1), ((70, 99), 1), ((40, 5, 3), 1), ((9, 4, 50), 0), ((20_000,), 0)]
)
def test_cross_entropy(shape, axis, dtype, rng, target):
    logits = rng.normal(0, 9, shape).astype(dtype)
    labels = rng.integers(0, shape[axis], np.delete(shape, axis)).astype(">i2")
    exact = -np.take_along_axis(support.exact_log_softmax(logits, axis), np.expand_dims(labels, axis), axis).squeeze(
        axis
    )
    assert_ulps(cykern.cross_entropy(logits, labels, axis), exact)
    assert_ulps(cykern.cross_entropy(logits, labels, axis, ignore_index=1), np.where(labels == 1, 0, exact))


def test_cross_entropy_special_values(target):
    logits = f32([[0, -inf], [-inf, -inf], [nan, 0], [inf, 0], [nan, inf], [-inf, 5]])
    loss = cykern.cross_entropy(logits, [1, 0, 1, 1, -100, 1], ignore_index=-100)
    assert_array_equal(loss, [inf, inf, nan, nan, 0, 0])


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ([0, 3], ValueError, r"\[0, 3\).*labels\[1\] is 3"),
        ([-1, 0], ValueError, r"labels\[0\] is -1"),
        (np.uint64([2**63, 0]), ValueError, r"labels\[0\]"),
        ([0.0, 1.0], TypeError, "labels must be integers"),
        ([0], ValueError, r"labels must have the shape .* \(2,\)"),
    ],
)
def test_bad_labels(labels, error, message):
    with pytest.raises(error, match=message):
        cykern.cross_entropy(np.zeros((2, 3)), labels, ignore_index=7)


def test_no_label_fits_zero_classes():
    with pytest.raises(ValueError, match=r"\[0, 0\)"):
        cykern.cross_entropy(np.zeros((1, 0)), [0])


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("value", [5, -0.3, 70, 3000])
def test_weights_of_equal_values_cancel_exactly(value):
    x = np.full(3, value, np.float32)
    assert cykern.logsumexp(x, b=np.float32([1000001, -1000000, 0])) == x[0]
    assert cykern.logsumexp(x, b=np.float32([1, 6, -7])) == cykern.logsumexp(x, b=np.float32([1, 7, -8])) == -np.inf


def test_integers_beyond_64_bits():
    assert cykern.logsumexp(np.zeros(1, np.float32), b=10**40) == np.float32(40 * np.log(10))
    assert cykern.softmax([10**30, 1]).tolist() == [1, 0]


@pytest.mark.parametrize("function", [cykern.softmax, partial(cykern.logaddexp, 0)])
def test_a_broadcast_out_is_refused(function):
    with pytest.raises(ValueError, match="broadcast"):
        function(np.zeros((2, 3)), out=np.lib.stride_tricks.as_strided(np.zeros(3), (2, 3), (0, 8)))
