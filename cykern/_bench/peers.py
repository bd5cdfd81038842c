"""How other libraries do the same jobs. Sessions, compilation and conversion of the inputs are not timed.

Each function gives a call with no arguments, or None if its library has no such operation.
"""

import importlib
import importlib.metadata
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._config import get_num_threads

Call: TypeAlias = Callable[[], Any] | None


def _formulas(xp: Any, axis: int) -> dict[str, Callable[..., Any]]:
    """What people write by hand."""

    def log_softmax(x: Any) -> Any:
        shifted = x - x.max(axis, keepdims=True)
        return shifted - xp.log(xp.exp(shifted).sum(axis, keepdims=True))

    def softmax(x: Any) -> Any:
        terms = xp.exp(x - x.max(axis, keepdims=True))
        return terms / terms.sum(axis, keepdims=True)

    def logsumexp(x: Any) -> Any:
        peak = x.max(axis, keepdims=True)
        return xp.log(xp.exp(x - peak).sum(axis)) + peak.squeeze(axis)

    return {
        "softmax": softmax,
        "log_softmax": log_softmax,
        "logsumexp": logsumexp,
        "logaddexp": xp.logaddexp,
        "l2_normalize": lambda x: x / xp.maximum(xp.linalg.norm(x, axis=axis, keepdims=True), 1e-6),
        "cross_entropy": lambda x, labels: logsumexp(x) - xp.take_along_axis(x, labels[..., None], -1)[..., 0],
    }


# Scale and zero point of each quantized operation's int8 result.
_INT8_OUTPUTS = {"softmax": (1 / 256, -128), "log_softmax": (1 / 16, 127), "l2_normalize": (1 / 128, 0)}


def _numpy(name: str, inputs: tuple[Any, ...], axis: int) -> Call:
    family, _, member = name.rpartition(".")
    formula = getattr(np, member) if family == "strings" else _formulas(np, axis).get(member)
    if family != "quantized":
        return partial(formula, *inputs) if formula else None
    x, scale, zero = inputs
    dtype = x.dtype if formula else np.dtype(np.int8)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max

    def encode(values: Any, scale: float, zero: int) -> Any:
        return np.clip(np.rint(values / scale) + zero, low, high).astype(dtype)

    if formula is None:
        return partial(encode, x, scale, zero)
    out_scale, out_zero = _INT8_OUTPUTS[member]
    return lambda: encode(formula((x.astype(np.float32) - zero) * scale), out_scale, out_zero + low + 128)


def _torch(name: str, inputs: tuple[Any, ...], axis: int) -> Call:
    torch = importlib.import_module("torch")
    functional = torch.nn.functional
    torch.set_num_threads(get_num_threads())
    if name.startswith(("strings.", "quantized.")):
        return None
    x, *rest = map(torch.from_numpy, inputs)
    if name.startswith("ctc."):
        lengths = [torch.full((len(x),), tensor.shape[1]) for tensor in (x, rest[0])]
        frames = x.transpose(0, 1).contiguous()

        def loss() -> Any:
            logits = frames.detach().requires_grad_(name == "ctc.loss_and_grad")
            losses = functional.ctc_loss(logits.log_softmax(2), rest[0], *lengths, reduction="none")
            if logits.requires_grad:
                losses.sum().backward()
            return losses.detach()

        return loss
    if name == "l2_normalize":
        return partial(functional.normalize, x, dim=axis, eps=1e-6)
    if name == "cross_entropy":
        return partial(functional.cross_entropy, x, *rest, reduction="none")
    return partial(getattr(torch, name), x, *(rest or [axis])) if hasattr(torch, name) else None


def _jax(name: str, inputs: tuple[Any, ...], axis: int) -> Call:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    if name not in _formulas(np, axis):
        return None
    own = name in ("softmax", "log_softmax", "logsumexp")
    compiled = jax.jit(partial(getattr(jax.nn, name), axis=axis) if own else _formulas(jax.numpy, axis)[name])
    arrays = [jax.numpy.asarray(x) for x in inputs]
    return lambda: compiled(*arrays).block_until_ready()


def _onnxruntime(name: str, inputs: tuple[Any, ...], axis: int) -> Call:
    runtime, parser = importlib.import_module("onnxruntime"), importlib.import_module("onnx.parser")
    node = {
        "softmax": f"Softmax<axis={axis}>",
        "log_softmax": f"LogSoftmax<axis={axis}>",
        "logsumexp": f"ReduceLogSumExp<axes=[{axis}], keepdims=0>",
        "l2_normalize": f"LpNormalization<axis={axis}>",
    }.get(name)
    if node is None:
        return None
    x = inputs[0]
    kind = {"float32": "float", "float64": "double", "float16": "float16"}[x.dtype.name]
    graph = f"({kind}{list(x.shape)} x) => ({kind}[] y) {{ y = {node}(x) }}"
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> job {graph}')
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = get_num_threads(), 4
    try:
        session = runtime.InferenceSession(model.SerializeToString(), options)
    except runtime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    return lambda: session.run(None, {"x": x})[0]


def _filled(table: Any, **fields: Any) -> Any:
    vars(table).update(fields)
    return table


def _litert(name: str, inputs: tuple[Any, ...], axis: int) -> Call:
    schema, runtime = (
        importlib.import_module(f"ai_edge_litert.{part}") for part in ("schema_py_generated", "interpreter")
    )
    member, x = name.removeprefix("quantized."), inputs[0]
    if member not in _INT8_OUTPUTS or axis != -1 or x.dtype.name not in ("float32", "int8"):
        return None
    tensors = [
        _filled(schema.TensorT(), shape=list(x.shape), type=getattr(schema.TensorType, x.dtype.name.upper()))
        for _ in "xy"
    ]
    for tensor, (scale, zero) in zip(tensors, [inputs[1:], _INT8_OUTPUTS[member]] if inputs[1:] else [], strict=False):
        tensor.quantization = _filled(schema.QuantizationParametersT(), scale=[scale], zeroPoint=[zero])
    operator = _filled(schema.OperatorT(), inputs=[0], outputs=[1])
    if member == "softmax":
        _filled(
            operator,
            builtinOptionsType=schema.BuiltinOptions.SoftmaxOptions,
            builtinOptions=_filled(schema.SoftmaxOptionsT(), beta=1.0),
        )
    if member == "l2_normalize":
        _filled(
            operator, builtinOptionsType=schema.BuiltinOptions.L2NormOptions, builtinOptions=schema.L2NormOptionsT()
        )
    code = getattr(schema.BuiltinOperator, member.upper().replace("NORMALIZE", "NORMALIZATION"))
    model = _filled(
        schema.ModelT(),
        version=3,
        buffers=[schema.BufferT()],
        operatorCodes=[_filled(schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=code)],
        subgraphs=[_filled(schema.SubGraphT(), tensors=tensors, inputs=[0], outputs=[1], operators=[operator])],
    )
    builder = importlib.import_module("flatbuffers").Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = runtime.Interpreter(model_content=bytes(builder.Output()), num_threads=get_num_threads())
    interpreter.allocate_tensors()
    return lambda: (interpreter.set_tensor(0, x), interpreter.invoke(), interpreter.get_tensor(1))[2]


# Each peer's function, and the distributions that it needs.
PEERS: dict[str, tuple[Callable[[str, tuple[Any, ...], int], Call], list[str]]] = {
    "NumPy": (_numpy, ["numpy"]),
    "torch": (_torch, ["torch"]),
    "JAX": (_jax, ["jax"]),
    "ONNX Runtime": (_onnxruntime, ["onnxruntime", "onnx"]),
    "LiteRT": (_litert, ["ai-edge-litert"]),
}


def installed() -> dict[str, str]:
    """The version of each peer that is there."""
    versions = {}
    for name, (_, distributions) in PEERS.items():
        found = [next(iter(importlib.metadata.distributions(name=one)), None) for one in distributions]
        if found[0] is not None and None not in found:
            versions[name] = found[0].version
    return versions
