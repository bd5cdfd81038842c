"""The accuracy table, on every target and in every loop shape."""

import mpmath
import numpy as np
import pytest
import support
from support import DATA, FLOATS, assert_ulps

import cykern

pytestmark = pytest.mark.usefixtures("target")


def check_exponentials(x, axis=-1):
    logs = support.exact_log_softmax(x, axis)
    assert_ulps(cykern.softmax(x, axis), np.exp(logs))
    assert_ulps(cykern.log_softmax(x, axis), logs)
    peak = x.max(axis)
    assert_ulps(cykern.logsumexp(x, axis), support.widen(peak) - logs.max(axis), scale=peak)


def check_all(x, axis=-1):
    check_exponentials(x, axis)
    assert_ulps(cykern.l2_normalize(x, axis), support.exact_l2_normalize(x, axis), 4)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_every_row_length(dtype, rng):
    for length in range(1, 140):
        check_all(rng.normal(-3, 5, (18 if length < 48 else 2, length)).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_every_column_count(dtype, rng):
    for inner in range(2, 36):
        check_all(rng.normal(2, 5, (1 + inner % 9, inner)).astype(dtype), 0)


LOOP_SHAPES = {
    "short rows": ((700, 5), -1),
    "pairs": ((600, 2), -1),
    "triples": ((600, 3), -1),
    "pipelined rows": ((110, 77), -1),
    "one slice in chunks": ((33_001,), -1),
    "columns in bands": ((70, 300), 0),
    "columns a page apart": ((37, 1024), 0),
    "columns in chunks": ((300, 83), 0),
    "small blocks": ((70, 5, 3), 1),
    "narrow columns": ((6000, 3), 0),
    "split slices": ((9, 20, 7), (0, 2)),
    "split columns": ((5, 3, 4, 33), (0, 2)),
}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", LOOP_SHAPES)
def test_loop_shapes(name, dtype, rng):
    shape, axis = LOOP_SHAPES[name]
    check_all(rng.normal(-8, 6, shape).astype(dtype), axis)


@pytest.mark.parametrize("length", [27, 1100])
def test_a_pipeline_with_gaps_and_far_rows(length, rng):
    x = rng.normal(0, 5, (2, 30_000 // length + 1, length + 3)).astype("f4")[:, 1:, :length]
    x[1, x.shape[1] // 2] *= 1e20
    check_all(x)
    for function in (cykern.softmax, cykern.log_softmax, cykern.l2_normalize):
        copy = x.copy()
        np.testing.assert_array_equal(function(copy), function(copy, out=copy))


@pytest.mark.heavy
@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((30_000, 7), -1), ((2000, 129), -1), ((7, 40_000), -1), ((400, 600), 0)])
@pytest.mark.parametrize("spread", [0.5, 12])
def test_many_slices(shape, axis, spread, dtype, rng):
    check_all((rng.normal(0, spread, shape) + rng.uniform(-1, 1)).astype(dtype), axis)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
@pytest.mark.parametrize("offset", [-1e30, -3e7, -8300, -1100, -1000, -90, 88, 700, 1023, 1030, 8190, 1e5, 3e37])
def test_offsets(offset, dtype, rng):
    x = (offset + rng.normal(0, 30, (20, 50))).astype(dtype)
    x[3] = rng.normal(0, 1, 50)
    check_exponentials(x)
    check_exponentials(x, 0)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("beta", [0.0, -1.0, 0.3, -7.7, 5, 1 / 3, 1e-3, 1e9, -1e-12, 1e25, 1e-30, 1e300, 1e-305])
def test_beta(beta, dtype, rng):
    largest = float(support.finfo(dtype).max)
    for centre in (0, 900, 1e5):
        with np.errstate(over="ignore"):
            x = np.clip((centre + rng.normal(0, 25, (9, 45))) / (abs(beta) or 1), -largest, largest).astype(dtype)
            logs = support.exact_log_softmax(x, -1, beta)
        assert_ulps(cykern.log_softmax(x, beta=beta), logs)
        assert_ulps(cykern.softmax(x, beta=beta), np.exp(logs))
        assert_ulps(cykern.cross_entropy(x, np.arange(9), beta=beta), -logs.diagonal())


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_difference_overflows_but_the_answer_does_not(dtype):
    x = np.array([1, -1], dtype) * np.finfo(dtype).max
    assert_ulps(cykern.log_softmax(x, beta=0.1), support.exact_log_softmax(x, -1, 0.1))


def test_subnormal_differences_count_under_a_huge_beta():
    x = np.array([1e-305, 1e-305 - 2e-308, 1e-305 - 5e-309])
    for shifted in (x, x - 1e-305, x + 1e-303):
        assert_ulps(cykern.softmax(shifted, beta=1e308), support.exact_softmax(shifted, -1, 1e308))


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_equal_small_terms_are_not_lost_beside_a_dominant_one(dtype):
    gaps = np.r_[np.linspace(1, 40, 40), 90, 95, 712]
    x = np.repeat(-gaps[:, None], 300, 1).astype(dtype)
    x[:, 0] = 0
    check_exponentials(x)
    check_exponentials(x.T.copy(), 0)


@pytest.mark.heavy
@pytest.mark.parametrize("shape", [(1_000_000,), (1_000_000, 2), (100_000, 20), (60_000, 1, 1)])
@pytest.mark.parametrize("gap", [17, 13.3, 0.1])
def test_long_sums_do_not_drift(shape, gap):
    x = np.full(shape, -gap, np.float32)
    x[0] = 0
    check_all(x, 0)
    np.testing.assert_allclose(cykern.softmax(x, 0).sum(0, np.float64), 1, rtol=3e-7)


@pytest.mark.parametrize("dtype", FLOATS[:2] + FLOATS[3:], ids=str)
@pytest.mark.parametrize("epsilon", [0, 1e-6, 1e-25, 1e-300, 1e30])
def test_l2_normalize_over_the_whole_range(epsilon, dtype, rng):
    info = support.finfo(dtype)
    scales = np.exp2(np.linspace(info.minexp - info.nmant + 3, info.maxexp - 1, 60))
    x = (rng.uniform(0.3, 1.9, (60, 21)) * scales[:, None]).astype(dtype)
    exact = support.exact_l2_normalize(x, -1, epsilon)
    assert_ulps(cykern.l2_normalize(x, epsilon=epsilon), exact, 4)
    assert_ulps(cykern.l2_normalize(x.T.copy(), 0, epsilon=epsilon), exact.T, 4)
    assert_ulps(np.stack([cykern.l2_normalize(row, epsilon=epsilon) for row in x]), exact, 4)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_logaddexp(dtype, rng):
    a = (rng.normal(0, 1, 3000) * 10.0 ** rng.integers(-38, 4, 3000)).astype(dtype)
    b = (rng.normal(-1, 1, 3000) * 10.0 ** rng.uniform(-1, 2.2, 3000)).astype(dtype)
    exact = np.logaddexp(support.widen(a), support.widen(b))
    assert_ulps(cykern.logaddexp(a, b), exact, scale=np.maximum(a, b))
    assert_ulps(cykern.logsumexp(np.stack([a, b], 1), 1), exact, scale=np.maximum(a, b))


def test_against_mpmath(rng):
    x = rng.normal(100, 20, 37)
    with mpmath.workdps(80):
        total = mpmath.fsum(mpmath.exp(v) for v in x)
        norm = mpmath.norm(x.tolist())
        pairs = [
            (cykern.logsumexp(x), mpmath.log(total)),
            (cykern.logaddexp(x[0], x[1]), mpmath.log(mpmath.exp(x[0]) + mpmath.exp(x[1]))),
        ]
        pairs += zip(cykern.softmax(x), (mpmath.exp(v) / total for v in x), strict=True)
        pairs += zip(cykern.log_softmax(x), (mpmath.mpf(v) - mpmath.log(total) for v in x), strict=True)
        pairs += zip(cykern.l2_normalize(x), (mpmath.mpf(v) / norm for v in x), strict=True)
        assert max(abs(mpmath.mpf(got) - exact) / np.spacing(abs(got)) for got, exact in pairs) <= 4


def test_real_logits():
    check_exponentials(np.load(DATA / "speech.npz")["logits"][0, :217])
    language = np.load(DATA / "lm.npz")["logits"][0]
    assert_ulps(cykern.softmax(language, beta=5.0), support.exact_softmax(language, -1, 5))
    check_exponentials(language * 5)


@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
def test_every_half_survives_loading_and_storing(dtype):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        exact = support.widen(x)
    assert support.ulps(cykern.logaddexp(x, np.array(-np.inf, dtype)), exact) == 0
