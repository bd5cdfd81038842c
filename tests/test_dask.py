import numpy as np
import pytest
import support
from fuzz import assert_agrees, make_case, outputs_of
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_ulps

import cykern
from cykern import ctc, ops
from cykern.quantized import Quantized

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
pytestmark = pytest.mark.heavy


def computed(result):
    assert all(isinstance(output, da.Array) for output in outputs_of(result))
    values = dask.compute(*outputs_of(result), scheduler="sync")
    assert [(v.shape, v.dtype) for v in values] == [(output.shape, output.dtype) for output in outputs_of(result)]
    return result._replace(values=values[0]) if isinstance(result, Quantized) else values


def chunked(rng, value):
    if not isinstance(value, np.ndarray):
        return value
    return da.from_array(value, [max(1, -(-size // int(rng.integers(1, 6)))) for size in value.shape], name=False)


@pytest.mark.parametrize("name", ops.names())
def test_random_chunks_against_the_reference(name):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        inputs, attributes = make_case(name, rng)
        if any(isinstance(x, np.ndarray) for x in inputs):
            reference = ops.run(name, *inputs, place="reference", **attributes)
            lazy = [
                chunked(rng, x) if i == 0 or seed % 2 or np.isscalar(inputs[0]) else x for i, x in enumerate(inputs)
            ]
            result = ops.run(name, *lazy, **{key: chunked(rng, value) for key, value in attributes.items()})
            assert_agrees(name, computed(result), reference, inputs, attributes)


@pytest.mark.parametrize("dtype", support.FLOATS, ids=str)
@pytest.mark.parametrize("beta", [1, -0.3])
def test_accuracy_across_chunks(beta, dtype, rng):
    x = (rng.normal(0, 1, (300, 200)) * rng.uniform(0.1, 30, (300, 1)) + 500).astype(dtype)
    lazy, logs = da.from_array(x, (300, 17)), support.exact_log_softmax(x, 1, beta)
    assert_ulps(cykern.log_softmax(lazy, beta=beta).compute(), logs)
    assert_ulps(cykern.softmax(lazy, beta=beta).compute(), np.exp(logs))
    assert_ulps(cykern.l2_normalize(lazy).compute(), support.exact_l2_normalize(x), 4)


def test_masked_chunks():
    x = da.ma.masked_greater(da.from_array(np.array([0.0, 9, 9, 9, 0]), 2), 1)
    assert_array_equal(cykern.softmax(x).compute(), [0.5, 0, 0, 0, 0.5])
    with pytest.raises(ValueError, match="masked"):
        cykern.l2_normalize(x).compute()


def test_nothing_is_computed_until_asked():
    x = da.from_delayed(dask.delayed(pytest.fail)("computed"), (4, 6, 5), np.float32).rechunk(2)
    results = [cykern.softmax(x), cykern.logsumexp(x, 1), cykern.logaddexp(x, 1), ctc.loss(x, [[1]] * 4)]
    assert [(r.shape, r.dtype) for r in results] == [(shape, np.float32) for shape in [x.shape, (4, 5), x.shape, (4,)]]
    with pytest.raises(np.exceptions.AxisError):
        cykern.softmax(x, 3)
    with pytest.raises(ValueError, match="beta"):
        cykern.softmax(x, beta=np.nan)
    with pytest.raises(TypeError, match="lazy"):
        cykern.softmax(x, out=np.empty(x.shape))


def test_bad_labels_are_found_in_any_chunk():
    with pytest.raises(ValueError, match="labels must be in"):
        cykern.cross_entropy(da.zeros((2, 6), chunks=2), [0, 6]).compute()


def test_xarray(rng):
    xr = pytest.importorskip("xarray")
    scores = xr.DataArray(rng.normal(0, 1, (8, 5)), dims=["label", "sample"])
    for data, mode in [
        (scores, "forbidden"),
        (scores.chunk(label=3), "allowed"),
        (scores.chunk(sample=2), "parallelized"),
    ]:
        result = xr.apply_ufunc(
            cykern.softmax, data, input_core_dims=[["label"]], output_core_dims=[["label"]], dask=mode
        )
        assert_allclose(result.T, cykern.softmax(scores.values, 0), rtol=1e-14)


def test_a_cluster_with_less_memory_than_the_data(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "cluster.py").write_text("""
import sys
import dask, dask.array as da, numpy as np
from distributed import Client, LocalCluster
import cykern

if __name__ == "__main__":
    options = dict(host="127.0.0.1", dashboard_address=None, local_directory=sys.argv[1])
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="400MB", **options) as cluster, Client(cluster):
        x = da.random.default_rng(0).standard_normal((4, 60_000_000), dtype=np.float32, chunks=(4, 500_000))  # 960 MB
        totals, logs = dask.compute(cykern.softmax(x).sum(1, float), cykern.logsumexp(x, 1))
    assert np.allclose(totals, 1, rtol=1e-7), totals
    assert np.allclose(logs, np.log(60e6) + 0.5, atol=1e-3), logs
""")
    assert support.run_python(tmp_path / "cluster.py", str(tmp_path)).returncode == 0


def test_masks_survive_broadcasting_against_weights():
    masked = np.ma.array([1.0, 50, 2], mask=[0, 1, 0])
    for a, b in [(masked, np.ones((2, 3))), (np.ones((2, 3)), masked)]:
        assert_allclose(cykern.logsumexp(da.from_array(a, 2), 1, b).compute(), cykern.logsumexp(a, 1, b), rtol=1e-15)


@pytest.mark.parametrize(("value", "weights"), [(1e17, [2.0, -1]), (1e6, [1 + 1e-9, -1]), (-1e300, [1e300, 1e308])])
def test_weights_keep_their_digits_beside_large_values(value, weights):
    lazy = cykern.logsumexp(da.from_array(np.full(2, value), 1), b=np.array(weights))
    assert_allclose(lazy.compute(), value + np.log(sum(weights)), rtol=1e-12)


def test_errors_tell_the_place_in_the_whole_array():
    logits = da.zeros((4, 2, 3), chunks=(2, 2, 3))
    with pytest.raises(ValueError, match="each of the 4 items"):
        ctc.loss(logits, da.from_array(np.array([[1, 2, 1, 2]])))
    with pytest.raises(ValueError, match="item 3 has 7"):
        ctc.loss(logits, da.from_array(np.array([[1], [1], [1], [7]]), 2)).compute()
    with pytest.raises(ValueError, match=r"labels\[2\] is 9"):
        cykern.cross_entropy(logits[:, 0], da.from_array(np.array([0, 0, 9, 0]), 2)).compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ctc.loss(x[:, None], [[1]], time_major=np.True_),
        lambda x: ctc.loss(x[None][:0], [], reduction="mean"),
        lambda x: cykern.logsumexp(x, np.array(1), keepdims=1),
        lambda x: cykern.logaddexp(x, [np.float32(1)] * 3),
        lambda x: cykern.cross_entropy(x[0, 0], 0),
        lambda x: cykern.softmax(rows := x[x[:, 0] > 1], where=rows > 4),
        lambda x: cykern.logsumexp(x[x[:, 0] > 1], 1, 0.5),
        lambda x: cykern.cross_entropy(rows := x[x[:, 0] > 1], (rows[:, 0] > 4).astype(int)),
    ],
)
def test_it_takes_what_the_eager_call_takes(call):
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert_allclose(call(da.from_array(x, 2)).compute(), call(x), rtol=1e-6, strict=True)
