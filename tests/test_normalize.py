"""softmax, log_softmax and l2_normalize: known values, masks, special values and refusals."""

import numpy as np
import pytest
import scipy.special
import support
from numpy.testing import assert_allclose, assert_array_equal
from support import FLOATS, assert_ulps

import cykern

f32, inf, nan = np.float32, np.inf, np.nan
EXPONENTIALS = [cykern.softmax, cykern.log_softmax]
ALL = [*EXPONENTIALS, cykern.l2_normalize]


def test_known_values(target):
    assert_allclose(cykern.log_softmax(f32([25, 0, 1]))[0], -5.16392893e-11, rtol=5e-7)
    assert_allclose(cykern.log_softmax(f32([3e7] * 3)), -1.09861229, rtol=2e-7)
    masked = cykern.log_softmax(f32([1, 50, 2]), where=[True, False, True])
    assert_allclose(masked, [-1.3132617, -inf, -0.3132617], rtol=3e-7)
    assert_allclose(cykern.softmax(np.int8([127, -128, 0])), [1, np.exp(-255), np.exp(-127)], rtol=1e-15)
    assert_allclose(cykern.l2_normalize(f32([5e20, 12e20])), [5 / 13, 12 / 13], rtol=3e-7)


def test_agrees_with_scipy(rng):
    x = rng.normal(0, 3, (4, 5, 6))
    for axis in (0, 1, -1, (0, 2), (2, 1), None):
        assert_allclose(cykern.softmax(x, axis), scipy.special.softmax(x, axis), rtol=1e-14)
        assert_allclose(cykern.log_softmax(x, axis), scipy.special.log_softmax(x, axis), rtol=1e-13)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("beta", [1.0, 0.0, -2.0])
def test_nothing_left(beta, dtype, target):
    x = np.array([[-inf] * 4, [0, 0, -inf, -inf]], dtype)
    assert_array_equal(cykern.softmax(x, beta=beta), [[0] * 4, [0.5, 0.5, 0, 0]])
    assert_array_equal(cykern.log_softmax(x, beta=beta)[0], [-inf] * 4)
    assert_array_equal(cykern.softmax(np.ones(3, dtype), beta=beta, where=False), [0] * 3)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize("length", [3, 19, 70])
@pytest.mark.parametrize("poison", [nan, inf])
def test_poison_in_each_lane_spoils_only_its_slice(poison, length, dtype, target):
    x = np.full((2 * length, length), 0.5, dtype)
    x[1::4] = x[::4] = -inf
    x[::2][np.diag_indices(length)] = poison
    for function in EXPONENTIALS:
        for beta in (1.0, -0.5, 0.0):
            for y in (function(x, beta=beta), function(x.T.copy(), 0, beta=beta).T):
                assert np.isnan(y[::2]).all()
                assert not np.isnan(y[1::2]).any()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("epsilon", [1e-6, 0, 1e-200])
def test_l2_normalize_special_values(epsilon, dtype, target):
    x = np.array([[0, 0, 0], [1, nan, inf], [inf, 1, 0], [0, -2, 0]], dtype)
    expected = [[0, 0, 0], [nan] * 3, [nan, 0, 0], [0, -1, 0]]
    assert_array_equal(cykern.l2_normalize(x, epsilon=epsilon).astype(float), expected)
    assert_array_equal(cykern.l2_normalize(x[0], epsilon=epsilon), [0, 0, 0])


@pytest.mark.parametrize("function", EXPONENTIALS)
@pytest.mark.parametrize("mask_shape", [(6, 40, 9), (9,), (40, 1), (6, 1, 9), ()])
@pytest.mark.parametrize("axis", [0, 1, 2, None])
def test_masks_equal_minus_infinity(function, mask_shape, axis, rng, target):
    x = rng.normal(0, 3, (6, 40, 9)).astype(f32)
    where = rng.random(mask_shape) < 0.7
    expected = function(np.where(where, x, -inf), axis, beta=-2)
    x = np.where(where, x, f32(nan))
    assert_ulps(function(x, axis, beta=-2, where=where), support.widen(expected), 4)
    assert_ulps(function(np.ma.masked_invalid(x), axis, beta=-2), support.widen(expected), 4)


def test_no_mask_is_ignored():
    row = np.ma.array([1.0, 9.0, 1.0], mask=[0, 1, 0])
    assert_array_equal(cykern.softmax(row, where=[False, True, True]), [0, 0, 1])
    assert_array_equal(cykern.softmax([[row], [row]]), [[[0.5, 0, 0.5]]] * 2)
    assert_array_equal(cykern.softmax([1.0, np.ma.masked]), [1, 0])
    assert_array_equal(cykern.softmax(np.ones(3), where=row > 0), [0.5, 0, 0.5])
    for refused in (lambda: cykern.l2_normalize(row), lambda: cykern.softmax(np.ones(3), out=row)):
        with pytest.raises(ValueError, match="masked"):
            refused()
    assert_array_equal(cykern.l2_normalize(np.ma.array([2.0, 0.0], mask=False)), [1, 0])


@pytest.mark.parametrize("function", ALL)
def test_types(function, target):
    for dtype in FLOATS:
        assert function(np.ones(3, dtype)).dtype == dtype
    expected = function(np.array([1.0, 0.0, 1.0] * 30))
    for dtype in "?bBhHiIlLqQ":
        assert_array_equal(function(np.array([1, 0, 1] * 30, dtype)), expected, strict=True)
    assert function([f32(1), f32(2)]).dtype == np.float64
    for refused in (np.ones(2, complex), np.ones(2, np.longdouble), ["a"], np.ones(2, object), None):
        with pytest.raises(TypeError, match="x must hold"):
            function(refused)


def test_a_float64_beta_does_not_widen():
    assert cykern.softmax(np.ones(3, f32), beta=np.float64(2)).dtype == f32


@pytest.mark.parametrize("function", ALL)
def test_zero_dimensional_and_empty(function):
    for axis in (0, -1, None, ()):
        assert function(f32(3), axis) == (0 if function is cykern.log_softmax else 1)
    for shape in [(0,), (0, 4), (4, 0), (2, 0, 3)]:
        assert function(np.empty(shape, f32)).shape == shape
    assert function(np.ones((1,) * 62 + (2, 3))).shape == (1,) * 62 + (2, 3)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"axis": -3}, np.exceptions.AxisError, "axis -3"),
        ({"axis": 10**30}, np.exceptions.AxisError, "axis 1000"),
        ({"axis": (0, -2)}, ValueError, "axis must name each axis once"),
        ({"axis": 1.0}, TypeError, "axis must be an integer"),
        ({"axis": True}, TypeError, "axis must be an integer"),
        ({"beta": nan}, ValueError, "beta must be a finite number"),
        ({"beta": inf}, ValueError, "beta must be a finite number"),
        ({"beta": "2"}, ValueError, "beta must be a finite number"),
        ({"beta": 1j}, ValueError, "beta must be a finite number"),
        ({"beta": np.ones(1)}, ValueError, "beta must be a finite number"),
        ({"where": np.ones(3)}, TypeError, "where must be boolean"),
        ({"where": np.ones(2, bool)}, ValueError, r"where must broadcast .* \(2, 3\)"),
        ({"where": np.ones((1, 2, 3), bool)}, ValueError, "where must broadcast"),
        ({"out": np.zeros((3, 2))}, ValueError, "out must have the result's shape"),
        ({"out": np.zeros((2, 3), f32)}, TypeError, "out must have the result's type float64"),
        ({"out": np.broadcast_to(0.0, (2, 3))}, ValueError, "out must be writable"),
        ({"out": [[0] * 3] * 2}, TypeError, "out must be a NumPy array"),
    ],
)
@pytest.mark.parametrize("function", EXPONENTIALS)
def test_refusals_leave_out_untouched(function, arguments, error, message):
    arguments = {"out": np.zeros((2, 3))} | arguments
    with pytest.raises(error, match=message):
        function(np.ones((2, 3)), **arguments)
    assert not np.any(arguments["out"])


@pytest.mark.parametrize("epsilon", [-1e-9, nan, inf, None])
def test_bad_epsilon(epsilon):
    with pytest.raises(ValueError, match="epsilon must be a finite number >= 0"):
        cykern.l2_normalize([1.0], epsilon=epsilon)


def test_properties(rng, target):
    for _ in range(25):
        shape = tuple(rng.integers(1, 12, rng.integers(1, 4)))
        axis = int(rng.integers(len(shape)))
        x = rng.integers(-400, 400, shape) / 16
        p = cykern.softmax(x, axis)
        order = rng.permutation(shape[axis])
        assert_allclose(p.sum(axis), 1, rtol=2e-15)
        assert_allclose(cykern.softmax(x + 4096, axis), p, rtol=2e-15)
        assert_allclose(cykern.softmax(-2 * x, axis, beta=-0.5), p, rtol=2e-15)
        assert_allclose(cykern.softmax(x.take(order, axis), axis), p.take(order, axis), rtol=2e-15)
        assert_allclose(np.exp(cykern.log_softmax(x, axis)), p, rtol=2e-14)
        assert_allclose(cykern.l2_normalize(x * 2.0**600, axis), cykern.l2_normalize(x, axis), rtol=1e-15)
