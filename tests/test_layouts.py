"""Any strides, alignment and byte order give what a plain copy gives, with no large temporary."""

import numpy as np
import pytest
import support
from numpy.testing import assert_array_equal
from support import LAYOUTS, assert_ulps

import cykern

FUNCTIONS = [cykern.softmax, cykern.log_softmax, cykern.l2_normalize]
JOBS = [((40, 5), 1), ((3, 4, 70), 2), ((20, 3, 40), 0), ((30, 4, 3), 1), ((4, 5, 6), (0, 2)), ((2, 9000), None)]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_input_and_output_layouts(layout, dtype, rng, target):
    for shape, axis in JOBS:
        plain = rng.normal(0, 4, shape).astype(dtype)
        x = LAYOUTS[layout](plain)
        for function in FUNCTIONS:
            expected = support.widen(function(plain, axis))
            out, reused = LAYOUTS[layout](np.zeros_like(plain)), LAYOUTS[layout](plain.copy())
            assert_ulps(function(x, axis), expected)
            assert function(plain, axis, out=out) is out
            assert_ulps(out.astype(dtype), expected)
            assert_ulps(function(reused, axis, out=reused).astype(dtype), expected)
        assert_ulps(cykern.logsumexp(x, axis), support.widen(cykern.logsumexp(plain, axis)), scale=plain.max(axis))
        assert_array_equal(cykern.logaddexp(x, plain), cykern.logaddexp(plain, plain))
        assert_array_equal(x, plain)


def test_the_result_keeps_the_memory_order(rng):
    x = rng.normal(0, 1, (3, 4, 5)).transpose(1, 2, 0)
    assert cykern.softmax(x).strides == cykern.logaddexp(x, 1.0).strides == x.strides
    assert cykern.logsumexp(np.asfortranarray(x), 1).flags.f_contiguous
    assert cykern.softmax(np.broadcast_to(x[0, :, 0], (6, 5))).flags.c_contiguous


def test_zero_strides_and_read_only(rng):
    x = np.broadcast_to(rng.normal(0, 1, (50, 1)), (3, 50, 70))
    for axis in (0, 1, 2):
        assert_ulps(cykern.softmax(x, axis), support.exact_softmax(x, axis))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("pick", [lambda v: v[1:], lambda v: v[:-1][::-1], lambda v: v[:-1].T])
def test_out_may_overlap_the_input(function, pick, rng):
    holder = rng.normal(0, 3, (151, 150))
    expected = function(holder[:-1])
    assert_array_equal(function(holder[:-1], out=pick(holder)), expected)


def test_out_may_overlap_the_mask():
    out = np.zeros((3000, 4), np.float32)
    where = out.view(bool)[::-1, :4]
    where[...] = True
    assert (cykern.softmax(np.zeros_like(out), where=where, out=out) == 0.25).all()


def test_memory_maps(tmp_path, rng):
    x = rng.normal(0, 1, (9, 40))
    np.save(tmp_path / "x.npy", x)
    out = np.memmap(tmp_path / "out", float, "w+", shape=x.shape)
    cykern.softmax(np.load(tmp_path / "x.npy", mmap_mode="r"), out=out)
    assert_array_equal(out, cykern.softmax(x))


@pytest.mark.heavy
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_no_temporary_of_the_inputs_size(dtype):
    x = np.zeros((200, 100, 200), dtype)
    out = np.empty(x.shape, float if dtype == "int8" else dtype)
    labels = np.zeros((200, 100), int)
    for call in (
        lambda: cykern.softmax(x, (0, 2), out=out, where=np.ones(200, bool), beta=-2),
        lambda: cykern.log_softmax(x.T, None, out=out.T),
        lambda: cykern.logsumexp(x, 1, b=np.ones(200, dtype)),
        lambda: cykern.logaddexp(x, x[0, 0], out=out),
        lambda: cykern.cross_entropy(x, labels),
    ):
        assert support.peak_memory(call) < 1e6


@pytest.mark.heavy
def test_large_results_are_ordinary_arrays():
    x = np.zeros((9000, 1000), np.float32)
    first = cykern.softmax(x)
    second = cykern.log_softmax(x)
    del second
    third = cykern.l2_normalize(x)
    assert first.flags.owndata
    assert (first == first[0, 0]).all()
    assert not third.any()
    first.resize(10_000_000, refcheck=False)
    assert first[8_999_999] == pytest.approx(1e-3)
    assert first[9_000_000] == 0
