"""The registry, and the conformance of every operator in it."""

from collections import deque

import numpy as np
import pytest
from fuzz import assert_agrees, outputs_of

from cykern import ops
from cykern.ops import _registry

BUILT_IN = ops.names()


@pytest.fixture
def _own_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_operators", dict(_registry._operators))


@pytest.mark.parametrize("name", BUILT_IN)
def test_conformance(name, rng, target):
    op = ops.get(name)
    for dtype in op.samples.dtypes:
        inputs = op.samples.make(rng, (3, 21, 11), dtype)
        result = ops.run(name, *inputs, **op.samples.attrs)
        assert_agrees(
            name, result, ops.run(name, *inputs, place="reference", **op.samples.attrs), inputs, op.samples.attrs
        )
        shapes = [np.shape(value) for value in inputs]
        assert op.infer_shape(*shapes, **op.samples.attrs) == [np.shape(value) for value in outputs_of(result)]


@pytest.mark.parametrize("name", BUILT_IN)
def test_prototypes_are_documented(name):
    op = ops.get(name)
    assert op.name == name
    assert op.doc
    assert {"cpu", "reference"} <= set(op.places)
    for attribute in op.attrs.values():
        assert attribute.doc
        assert attribute.default is ops.REQUIRED or attribute.accepts(attribute.default)


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "expected"),
    [
        ("softmax", [(None, 10)], {}, [(None, 10)]),
        ("logsumexp", [(None, 4, 5)], {"axis": (0, 2), "keepdims": True}, [(1, 4, 1)]),
        ("logsumexp", [(None, 1)], {"axis": 0, "b": np.ones(3), "return_sign": True}, [(3,), (3,)]),
        ("logaddexp", [(None, None, 1), (5, 1, 1)], {}, [(5, None, 1)]),
        ("cross_entropy", [(None, 7, 3), (2, None)], {"axis": 1}, [(2, 3)]),
        ("quantized.softmax", [(None, 3)], {}, [(None, 3)]),
    ],
)
def test_shape_inference(name, shapes, attributes, expected):
    assert ops.get(name).infer_shape(*shapes, **attributes) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.get("softmin"), ValueError, "'softmin'.*softmax, log_softmax"),
        (lambda: ops.run("softmax"), TypeError, r"softmax takes 1 input\(s\) \(x\), not 0"),
        (lambda: ops.run("softmax", [1], [2]), TypeError, "softmax takes 1 input"),
        (lambda: ops.run("softmax", [1], dim=0), TypeError, "softmax has no attribute 'dim'.*axis, beta"),
        (lambda: ops.run("softmax", [1], beta="hot"), TypeError, "softmax: attribute beta must be float"),
        (lambda: ops.run("softmax", [1], axis=True), TypeError, "softmax: attribute axis must be int"),
        (lambda: ops.run("softmax", [1], place="gpu"), ValueError, "softmax has no place 'gpu'.*cpu, reference"),
        (lambda: ops.run("quantized.quantize", [1], 1, 0), TypeError, "needs the attribute dtype"),
        (lambda: ops.get("logaddexp").infer_shape((2,)), TypeError, "logaddexp takes 2 input"),
        (lambda: ops.get("logaddexp").infer_shape((2,), (3,)), ValueError, "broadcast"),
        (lambda: ops.get("softmax").infer_shape((2,), axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: ops.get("softmax").infer_shape((-1,)), TypeError, "softmax: a shape is"),
        (lambda: ops.get("cross_entropy").infer_shape((2, 3), (3,)), ValueError, "labels must have"),
        (lambda: ops.register("softmax", inputs=["x"], infer_shape=list), ValueError, "softmax is already"),
        (lambda: ops.register_kernel("softmax", "cpu", print), ValueError, "softmax already has a kernel"),
    ],
)
def test_errors_name_the_operator(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_inputs_by_keyword():
    assert ops.run("quantized.softmax", np.int8([0, 0]), scale=0.1, zero_point=0, dtype="f4").tolist() == [0.5, 0.5]


@pytest.mark.usefixtures("_own_registry")
def test_own_operator_and_place():
    op = ops.register("head", inputs=["x"], attrs=[ops.Attribute("n", int, 2)], infer_shape=lambda x, n: [(n, *x[1:])])
    ops.register_kernel("head", "lists", lambda x, n: x[:n])
    assert "head" in ops.names()
    assert op.places == ("lists",)
    assert op.infer_shape((None, 4), n=3) == [(3, 4)]
    assert ops.run("head", [5, 6, 7], place="lists") == [5, 6]


@pytest.mark.parametrize("place", ["cpu", "reference"])
def test_places_treat_masks_and_mistakes_alike(place):
    masked = np.ma.array([1.0, 50, 1], mask=[0, 1, 0])
    for x in ([masked], deque([masked])):
        assert ops.run("softmax", x, place=place).tolist() == [[0.5, 0, 0.5]]
    for name, inputs, attributes, problem in [
        ("l2_normalize", [masked], {}, "masked"),
        ("logaddexp", [1, masked], {}, "masked"),
        ("quantized.quantize", [masked, 1, 0], {"dtype": "int8"}, "masked"),
        ("quantized.quantize", [[np.nan], 1, 0], {"dtype": "int8"}, "NaN"),
        ("cross_entropy", [[0, 1], -1], {}, "labels"),
        ("softmax", [[0, 1]], {"beta": np.nan}, "beta"),
        ("softmax", [[0, 1]], {"out": np.zeros(3)}, "out"),
    ]:
        with pytest.raises(ValueError, match=problem):
            ops.run(name, *inputs, place=place, **attributes)


def test_inference_reads_weights_and_batch_sizes():
    assert ops.get("logsumexp").infer_shape((3,), b=[(1, 2, 3)] * 2, axis=-1) == [(2,)]
    assert ops.get("ctc.loss").infer_shape((None, 5, 3), (7, 2)) == [(7,)]
    with pytest.raises(ValueError, match="input_lengths"):
        ops.get("ctc.loss").infer_shape((2, 5, 3), (2, 2), (9,))
