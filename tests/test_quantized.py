import numpy as np
import pytest
import support
from numpy.testing import assert_array_equal

from cykern import quantized

CODES = ["int8", "uint8", "int16"]
DEFAULTS = {
    "softmax": [(1 / 256, -128), (1 / 256, 0), (1 / 32768, 0)],
    "log_softmax": [(16 / 256, 127), (16 / 256, 255), (1 / 1024, 0)],
    "l2_normalize": [(1 / 128, 0), (1 / 128, 128), (1 / 32768, 0)],
}


def assert_codes(result, exact):
    limits = np.iinfo(result.values.dtype)
    unrounded = np.clip(exact / result.scale + result.zero_point, limits.min, limits.max)
    assert np.abs(result.values - unrounded).max() <= 0.51


def test_known_values(target):
    assert_array_equal(quantized.softmax(np.int8([-90, 110, -90]), 0.25, 0).values, [-128, 127, -128])
    assert_array_equal(quantized.softmax(np.zeros(600, np.int8), 0.25, 0).values, [-128] * 600)
    assert_array_equal(quantized.l2_normalize(np.full(4, 7, np.uint8), 0.1, 7, epsilon=0).values, [128] * 4)


@pytest.mark.parametrize("name", DEFAULTS)
@pytest.mark.parametrize("stored", CODES)
@pytest.mark.parametrize(("shape", "axis"), [((40, 7), -1), ((5, 131), -1), ((9, 37), 0), ((3, 4, 5), (0, 2))])
def test_any_type_to_any_type(name, stored, shape, axis, rng, target):
    limits = np.iinfo(stored)
    q = rng.integers(limits.min, limits.max + 1, shape).astype(stored)
    scale, zero = 20 / (limits.max - limits.min), 11
    exact = getattr(support, f"exact_{name}")((q.astype(float) - zero) * scale, axis)
    function = getattr(quantized, name)
    assert function(q, scale, zero, axis, out_scale=0.01).values.dtype == stored
    support.assert_ulps(function(q, scale, zero, axis, dtype="float32"), exact)
    for dtype, default in zip(CODES, DEFAULTS[name], strict=True):
        needed = {"out_scale": 1 / 1024} if (name, dtype) == ("log_softmax", "int16") else {}
        result = function(q, scale, zero, axis, dtype=dtype, **needed)
        assert (result.values.dtype, result.scale, result.zero_point) == (dtype, *default)
        assert_codes(result, exact)
        assert_codes(function(q, scale, zero, axis, dtype=dtype, out_scale=3e-5, out_zero_point=100), exact)


@pytest.mark.parametrize("beta", [0, -0.7, 40, 1e300])
def test_beta(beta, rng, target):
    q = rng.integers(-128, 128, (6, 50)).astype(np.int8)
    assert_codes(quantized.softmax(q, 0.1, 0, beta=beta), support.exact_softmax(q.astype(float), -1, beta * 0.1))


def test_epsilon_is_in_real_units():
    assert_array_equal(quantized.l2_normalize(np.int8([3, 4]), 0.5, 0, epsilon=4, dtype="f4"), [0.375, 0.5])


@pytest.mark.parametrize("dtype", CODES)
def test_quantize_rounds_to_even_and_saturates(dtype, target):
    limits = np.iinfo(dtype)
    x = np.tile(np.float32([0.25, 0.75, -0.25, 1.3, 1e30, -np.inf]), 9)
    result = quantized.quantize(x, 0.5, 5, dtype)
    assert_array_equal(result.values, np.tile(np.array([5, 7, 5, 8, limits.max, limits.min], dtype), 9), strict=True)
    assert_array_equal(result.dequantize(), (result.values.astype(np.float32) - 5) / 2, strict=True)


def test_takes_litert_tensor_details():
    q = np.int8([1, 2, 3])
    assert_array_equal(
        quantized.softmax(q, np.float32([0.5]), np.int32([3])).values, quantized.softmax(q, 0.5, 3).values
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"q": np.ones(3, np.int32)}, TypeError, "q must be int8, uint8 or int16"),
        ({"scale": 0.0}, ValueError, "scale must be a finite number > 0"),
        ({"scale": np.ones(3)}, ValueError, "scale must be one number"),
        ({"zero_point": 128}, ValueError, r"zero_point must be in \[-128, 127\]"),
        ({"zero_point": 0.5}, TypeError, "zero_point must be an integer"),
        ({"dtype": "float64"}, TypeError, "dtype must be int8, uint8, int16 or float32"),
        ({"dtype": "int16"}, ValueError, "out_scale must be given"),
        ({"dtype": "float32", "out_scale": 1.0}, ValueError, "must not be float32"),
        ({"out_zero_point": 255}, ValueError, "out_zero_point must be in"),
        ({"axis": 1}, np.exceptions.AxisError, "axis 1"),
        ({"q": np.ma.array(np.int8([1, 2]), mask=[0, 1])}, ValueError, "masked"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        quantized.log_softmax(**{"q": np.int8([1, 2]), "scale": 0.1, "zero_point": 0} | arguments)


def test_nan_has_no_code():
    with pytest.raises(ValueError, match="NaN"):
        quantized.quantize([1, np.nan], 1, 0, "int8")
