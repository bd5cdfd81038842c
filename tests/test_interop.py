"""torch, JAX, ONNX Runtime and the array protocols, with the real libraries."""

import array
import io

import numpy as np
import pytest
import support
from numpy.testing import assert_allclose, assert_array_equal

import cykern
from cykern import ctc

X = np.random.default_rng(0).normal(0, 3, (6, 5)).astype(np.float32)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_import_loads_no_other_library():
    code = "import sys, cykern, cykern.ops; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = set(support.run_python(code).stdout.split())
    assert not loaded & {"torch", "dask", "jax", "pandas", "pyarrow", "polars", "scipy", "ml_dtypes"}


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
def test_tensors_give_tensors(dtype, torch):
    x = torch.from_numpy(X).to(getattr(torch, dtype)).T
    labels = torch.arange(5)
    pairs = [
        (cykern.softmax(x, where=x > -99), x.double().softmax(1)),
        (cykern.log_softmax(x), x.double().log_softmax(1)),
        (cykern.l2_normalize(x), torch.nn.functional.normalize(x.double())),
        (cykern.logsumexp(x), x.double().logsumexp((0, 1))),
        (cykern.logaddexp(1.0, x), x.double().logaddexp(torch.tensor(1.0))),
        (cykern.cross_entropy(x, labels), torch.nn.functional.cross_entropy(x.double(), labels, reduction="none")),
    ]
    for got, expected in pairs:
        torch.testing.assert_close(got, expected.to(x.dtype))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_are_not_copied(dtype, torch):
    x = torch.zeros(1000, 1000, dtype=getattr(torch, dtype))
    assert cykern.softmax(x, out=x) is x
    assert support.peak_memory(lambda: cykern.log_softmax(x, out=x)) < 100_000
    assert float(x[3, 3]) == pytest.approx(-np.log(1000), rel=0.01)


def test_unusual_tensors(torch):
    negated = torch.complex(torch.zeros(5), torch.from_numpy(X[0])).conj().imag
    assert negated.is_neg()
    assert_array_equal(cykern.softmax(negated), cykern.softmax(-X[0]))
    with pytest.raises(ValueError, match=r"requires grad.*x\.detach\(\)"):
        cykern.softmax(torch.ones(2, requires_grad=True))
    with pytest.raises(ValueError, match="runs on the CPU"):
        cykern.softmax(torch.ones(2, device="meta"))
    assert cykern.quantized.softmax(torch.zeros(2, dtype=torch.int8), 0.1, 0).values.dtype == torch.int8


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_ctc_matches_torch(reduction, torch, rng):
    logits = torch.from_numpy(rng.normal(0, 2, (30, 3, 6))).requires_grad_()
    rest = torch.from_numpy(rng.integers(1, 6, (3, 8))), torch.tensor([30, 22, 9]), torch.tensor([8, 0, 3])
    expected = torch.nn.functional.ctc_loss(logits.log_softmax(2), *rest, reduction=reduction)
    expected.sum().backward()
    loss, grad = ctc.loss_and_grad(logits.detach(), *rest, time_major=True, reduction=reduction)
    torch.testing.assert_close((loss, grad), (expected.detach(), logits.grad))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax(dtype):
    x = pytest.importorskip("jax.numpy").asarray(X, dtype)
    assert_array_equal(cykern.softmax(x), cykern.softmax(np.array(x)), strict=True)


def test_onnx_runtime_outputs():
    runtime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx.parser")
    model = onnx.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[6,5] x) => (float[6,5] y) { y = Neg(x) }'
    )
    session = runtime.InferenceSession(model.SerializeToString())
    values = session.run_with_ort_values(["y"], {"x": runtime.OrtValue.ortvalue_from_numpy(X)})
    for output in (session.run(None, {"x": X})[0], values[0]):
        assert_array_equal(cykern.softmax(output), cykern.softmax(-X))


class OnlyDLPack:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return X


def test_protocols():
    for value in (OnlyDLPack(), OnlyArray(), memoryview(X)):
        assert_array_equal(cykern.softmax(value), cykern.softmax(X), strict=True)
    assert_allclose(cykern.l2_normalize(array.array("f", [3, 4])), np.float32([0.6, 0.8]), strict=True)


@pytest.mark.parametrize(("library", "column"), [("pandas", "Series"), ("polars", "Series"), ("pyarrow", "array")])
def test_ragged_targets_in_a_column(library, column, rng):
    logits, targets = rng.normal(0, 1, (2, 4, 3)), [[1], [1, 2]]
    held = getattr(pytest.importorskip(library), column)(targets)
    assert cykern.ctc.loss(logits, held).tolist() == cykern.ctc.loss(logits, targets).tolist()


def test_strings_in_tables_and_empty_columns():
    pandas, polars, xarray = map(pytest.importorskip, ("pandas", "polars", "xarray"))
    table = pandas.read_csv(io.StringIO("a,b\nx,\ny,\n"))
    assert cykern.strings.not_equal(table.a, table.b).tolist() == [True, True]
    assert cykern.strings.equal(xarray.DataArray(["x", "y"]), "x").tolist() == [True, False]
    assert cykern.strings.equal(polars.DataFrame({"a": ["x", "y"]}), "x").tolist() == [[True], [False]]


def test_nullable_frames_and_columns_of_vectors():
    pandas, pyarrow = map(pytest.importorskip, ("pandas", "pyarrow"))
    x = np.float32([[3, 4], [1, 0], [2, 2]])
    vectors = pyarrow.array(x.tolist(), pyarrow.list_(pyarrow.float32(), 2))
    frames = [pandas.DataFrame(x).astype(dtype) for dtype in ("Float32", "float32[pyarrow]")]
    for held in (*frames, vectors, pandas.Series(list(x))):
        assert_array_equal(cykern.l2_normalize(held), cykern.l2_normalize(x), strict=True)
    frames[0].iloc[1, 0] = None
    assert np.isnan(cykern.softmax(frames[0])).all(axis=1).tolist() == [False, True, False]
    with pytest.raises(TypeError, match="not object"):
        cykern.softmax(pyarrow.array([[1.0], [1.0, 2.0]]))
    with pytest.raises(TypeError, match="column with nulls"):
        cykern.cross_entropy(x, pyarrow.array([1, None, 0]))


def test_a_masked_out_is_refused():
    x = np.ma.array([1.0, 2, 3], mask=[0, 1, 0])
    with pytest.raises(ValueError, match=r"pass out\.data"):
        cykern.softmax(x, out=x)
    assert cykern.softmax(x, out=x.data)[1] == 0
