"""The "dask" place: each operator as a lazy graph of calls to the "cpu" one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import cykern

from .. import _arguments as check
from .._interop import Array, is_lazy
from .._logspace import check_labels, label_error
from ..ctc._inputs import Frames, read_targets
from ..quantized import Quantized, make_plan, quantize
from . import _partials
from ._partials import Axes
from ._registry import Operator

_MERGED_AT_ONCE = 4


def run(operator: Operator, *inputs: Any, **attributes: Any) -> Any:
    if attributes.pop("out", None) is not None or attributes.pop("progress", None) is not None:
        raise TypeError(f"{operator.name} on a Dask array is lazy, so it takes neither out nor progress")
    family, _, member = operator.name.rpartition(".")
    build = {"strings": _elementwise, "ctc": _ctc, "quantized": _quantize if member == "quantize" else _quantized}.get(
        family
    )
    build = build or {"logaddexp": _elementwise, "logsumexp": _logsumexp, "cross_entropy": _cross_entropy}.get(member)
    return (build or _normalize)(operator, *inputs, **attributes)  # type: ignore[operator]


def _lazy(value: Any, name: str, dtype: type | None = None) -> Any:
    if is_lazy(value):
        return value
    array, mask = check.split_mask(value, name, dtype)
    return da.from_array(array if mask is None else np.ma.array(array, mask=mask), chunks=-1, asarray=False)


def _shape(value: Any) -> tuple[int | None, ...]:
    return tuple(None if math.isnan(size) else size for size in getattr(value, "shape", ()))


def _sample(value: Any) -> Any:
    """One element of a Dask array's type. The "cpu" kernel checks the arguments on it, and gives the result's type."""
    return np.full((1,) * value.ndim, None if value.dtype == object else 0, value.dtype) if is_lazy(value) else value


def _blocks(function: Callable[..., Any], *arrays: Any, result_type: Any, **options: Any) -> Any:
    return da.map_blocks(
        function, *arrays, meta=np.empty((0,) * arrays[0].ndim, result_type), dtype=result_type, **options
    )


def _chunked_like(x: Any, value: Any) -> Any:
    lazy = _lazy(value, "where")[(None,) * (x.ndim - np.ndim(value))]
    chunks = [(1,) if size == 1 else own for size, own in zip(lazy.shape, x.chunks, strict=True)]
    return lazy.rechunk(chunks)


def _masks(x: Any, where: Any) -> list[Any]:
    if where is None:
        return []
    check.check_where(_lazy(where, "where"), x.shape)
    return [_chunked_like(x, where)]


def _spans_chunks(x: Any, axes: Axes) -> bool:
    return any(x.numblocks[axis] > 1 for axis in axes)


def _one_per_chunk(x: Any, axes: Axes) -> tuple[Any, ...]:
    return tuple((1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(x.chunks))


def _merged(pieces: Any, merge: Callable[..., Array], axes: Axes, dtype: Any) -> Any:
    meta = np.empty((0,) * pieces.ndim, dtype)
    return da.reduction(pieces, merge, merge, axes, keepdims=True, dtype=dtype, split_every=_MERGED_AT_ONCE, meta=meta)


def _summary(x: Any, masks: list[Any], axes: Axes, beta: float) -> Any:
    summarize = partial(_partials.summarize, axes=axes, beta=beta)
    pieces = _blocks(summarize, x, *masks, result_type=_partials.SUMMARY, chunks=_one_per_chunk(x, axes))
    return _merged(pieces, partial(_partials.merge_summaries, beta=beta), axes, _partials.SUMMARY)


def _across_chunks(
    name: str, x: Any, masks: list[Any], axes: Axes, dtype: Any, beta: float = 1, epsilon: float = 0
) -> Any:
    if name == "l2_normalize":
        divide = partial(_partials.divide_by_norm, epsilon=epsilon, result_type=dtype)
        return _blocks(divide, x, _merged(x, _partials.norm, axes, np.longdouble), result_type=dtype, chunks=x.chunks)
    finish = partial(_partials.finish, axes=axes, beta=beta, logs=name == "log_softmax", result_type=dtype)
    return _blocks(finish, x, _summary(x, masks, axes, beta), *masks, result_type=dtype, chunks=x.chunks)


def _call_with_mask(function: Callable[..., Any], x: Any, *where: Any) -> Any:
    return function(x, where=where[0]) if where else function(x)


def _normalize(operator: Operator, x: Any, *, axis: check.Axis, where: Any = None, **scalars: Any) -> Any:
    x, kernel = _lazy(x, "x"), partial(operator.kernels["cpu"], axis=axis, **scalars)
    dtype, axes, masks = kernel(_sample(x)).dtype, check.reduced_axes(axis, x.ndim), _masks(x, where)
    if _spans_chunks(x, axes):
        return _across_chunks(
            operator.name, x, masks, axes, dtype, **{name: float(value) for name, value in scalars.items()}
        )
    return _blocks(partial(_call_with_mask, kernel), x, *masks, result_type=dtype, chunks=x.chunks)


def _signed_piece(a: Any, b: Any, where: Any = None, *, axes: Axes) -> Array:
    """The logarithm and the sign, as one complex number."""
    result, sign = cykern.logsumexp(a.astype(np.float64), axes, b, True, True, where=where)
    return np.stack([result, sign], -1).view(complex)[..., 0]


def _merge_signed(pieces: Array, axis: Axes, keepdims: bool) -> Array:
    merged = _signed_piece(pieces.real, pieces.imag, axes=axis)
    return merged if keepdims else merged.squeeze(axis)


def _logsumexp(
    operator: Operator, a: Any, *, axis: check.Axis, b: Any, keepdims: bool, return_sign: bool, where: Any
) -> Any:
    weak = b is None or type(b) in (int, float)
    a, b = _lazy(a, "a"), b if weak else _lazy(b, "b")
    dtype = cykern.logsumexp(_sample(a), b=_sample(b)).dtype
    shape = operator.infer_shape(_shape(a), axis=axis, b=_shape(b), keepdims=keepdims)[0]
    if b is not None:
        a, b = da.broadcast_arrays(a, _lazy(b, "b"))
    axes, masks = check.reduced_axes(axis, a.ndim), _masks(a, where)
    if b is None:
        result = _blocks(_partials.logsumexp_of, _summary(a, masks, axes, 1.0), result_type=np.float64)
        sign = da.where(da.isnan(result), np.nan, result > -np.inf)
    else:
        pieces = _blocks(
            partial(_signed_piece, axes=axes), a, b, *masks, result_type=complex, chunks=_one_per_chunk(a, axes)
        )
        whole = _merged(pieces, _merge_signed, axes, complex)
        result, sign = whole.real if return_sign else da.where(whole.imag < 0, np.nan, whole.real), whole.imag
    outputs = [
        (output if output.ndim == len(shape) else output.squeeze(axes)).astype(dtype) for output in (result, sign)
    ]
    return tuple(outputs) if return_sign else outputs[0]


def _loss_in_piece(
    logs: Array, classes: Array, labels: Any, *, axis: int, count: int, ignore_index: int | None
) -> Array:
    labels = check.unmasked(labels, "labels")
    counted = labels != ignore_index
    if np.any(counted & ((labels < 0) | (labels >= count))):
        raise label_error(labels.squeeze(axis), count, ignore_index)
    picked: Array = logs.sum(axis, keepdims=True, where=counted & (labels == classes))
    return 0 - picked


def _cross_entropy(
    operator: Operator, logits: Any, labels: Any, *, axis: int, beta: float, ignore_index: int | None
) -> Any:
    logits, labels = _lazy(logits, "logits"), _lazy(labels, "labels")
    operator.infer_shape(_shape(logits), _shape(labels), axis=axis, ignore_index=ignore_index)
    check_labels(labels, labels.shape)
    kernel = partial(cykern.cross_entropy, axis=axis, beta=beta, ignore_index=ignore_index)
    dtype, axis = kernel(_sample(logits), _sample(labels)).dtype, axis % logits.ndim
    labels = _chunked_like(logits, da.expand_dims(labels, axis))
    if not _spans_chunks(logits, (axis,)):
        return _blocks(
            partial(_whole_loss, kernel, axis), logits, labels, result_type=dtype, chunks=labels.chunks
        ).squeeze(axis)
    logits = _blocks(partial(check.unmasked, name="logits"), logits, result_type=logits.dtype)
    logs, count = _across_chunks("log_softmax", logits, [], (axis,), np.float64, float(beta)), logits.shape[axis]
    classes = da.arange(count, chunks=(logits.chunks[axis],))[(..., *(None,) * (logits.ndim - 1 - axis))]
    pick = partial(_loss_in_piece, axis=axis, count=count, ignore_index=ignore_index)
    pieces = _blocks(pick, logs, classes, labels, result_type=np.float64, chunks=_one_per_chunk(logits, (axis,)))
    return pieces.sum(axis, split_every=_MERGED_AT_ONCE).astype(dtype)


def _whole_loss(kernel: Callable[..., Any], axis: int, logits: Array, labels: Array) -> Array:
    return np.expand_dims(kernel(logits, labels.squeeze(axis)), axis)


def _call_with_scalars(kernel: Callable[..., Any], scalars: dict[int, Any], *blocks: Any) -> Any:
    rest = iter(blocks)
    return np.asarray(kernel(*(scalars[i] if i in scalars else next(rest) for i in range(2))))


def _elementwise(operator: Operator, a: Any, b: Any) -> Any:
    """Scalars stay out of the graph, where text would be taken for a key, and keep their weak type."""
    kernel, operands = operator.kernels["cpu"], [a, b]
    scalars = {1: b} if b is None or np.isscalar(b) else {0: a} if a is None or np.isscalar(a) else {}
    for i in {0, 1} - scalars.keys():
        as_objects = operator.name != "logaddexp" and not isinstance(operands[i], np.ndarray)
        operands[i] = _lazy(operands[i], "ab"[i], object if as_objects else None)
    ndim = len(operator.infer_shape(*map(_shape, operands))[0])
    dtype = np.asarray(kernel(*map(_sample, operands))).dtype
    indexed = [
        part for i, x in enumerate(operands) if i not in scalars for part in (x, tuple(range(ndim - x.ndim, ndim)))
    ]
    meta = np.empty((0,) * ndim, dtype)
    return da.blockwise(
        partial(_call_with_scalars, kernel, scalars), tuple(range(ndim)), *indexed, dtype=dtype, meta=meta
    )


def _values_of(kernel: Callable[..., Any], block: Any) -> Any:
    result = kernel(block)
    return result.values if isinstance(result, Quantized) else result


def _quantize(operator: Operator | None, x: Any, scale: float, zero_point: int, *, dtype: Any) -> Quantized:
    x, kernel = _lazy(x, "x"), partial(quantize, scale=scale, zero_point=zero_point, dtype=dtype)
    sample = kernel(_sample(x))
    return sample._replace(values=_blocks(partial(_values_of, kernel), x, result_type=sample.values.dtype))


def _quantized(operator: Operator, q: Any, scale: Any, zero_point: Any, *, axis: check.Axis, **attributes: Any) -> Any:
    q, name = _lazy(q, "q"), operator.name.removeprefix("quantized.")
    parameter, *output = (
        attributes.get("beta", attributes.get("epsilon")),
        *(attributes[k] for k in ("dtype", "out_scale", "out_zero_point")),
    )
    plan, axes = make_plan(name, q.dtype, scale, zero_point, parameter, *output), check.reduced_axes(axis, q.ndim)
    if _spans_chunks(q, axes):
        q = _blocks(partial(check.unmasked, name="q"), q, result_type=q.dtype).astype(np.float32) - plan.in_zero_point
        values = _across_chunks(name, q, [], axes, np.float64, plan.beta, plan.epsilon)
        values = (
            values.astype(plan.dtype)
            if plan.dtype.kind == "f"
            else _quantize(None, values, plan.scale, plan.zero_point, dtype=plan.dtype).values
        )
    else:
        kernel = partial(operator.kernels["cpu"], scale=scale, zero_point=zero_point, axis=axis, **attributes)
        values = _blocks(partial(_values_of, kernel), q, result_type=plan.dtype)
    return values if plan.dtype.kind == "f" else Quantized(values, plan.scale, plan.zero_point)


def _ctc_block(logits: Any, targets: Any, *lengths: Any, gradient: bool, **options: Any) -> Any:
    return (
        cykern.ctc.loss_and_grad(logits, targets, *lengths, **options)[1]
        if gradient
        else cykern.ctc.loss(logits, targets, *lengths, **options)
    )


def _padded_targets(targets: Any, target_lengths: Any, frames: Frames) -> tuple[Any, Any]:
    if is_lazy(targets) and targets.ndim == 1 + frames.batched:
        padded = targets.reshape(frames.count, -1)
        return padded, np.full(frames.count, padded.shape[1]) if target_lengths is None else target_lengths
    labels = read_targets(targets, target_lengths, frames)
    padded = np.zeros((frames.count, labels.counts.max(initial=1)), np.int64)
    for item in range(frames.count):
        padded[item, : labels.counts[item]] = labels.of(item)
    return padded, labels.counts


def _ctc(
    operator: Operator,
    logits: Any,
    targets: Any,
    input_lengths: Any = None,
    target_lengths: Any = None,
    *,
    time_major: bool,
    reduction: str,
    **options: Any,
) -> Any:
    """Each task takes whole items, so the frames and classes are gathered into one chunk."""
    logits = _lazy(logits, "logits")
    operator.infer_shape(_shape(logits), (), time_major=time_major, reduction=reduction)
    stand_in = np.broadcast_to(np.zeros((), logits.dtype), logits.shape)
    frames = Frames(stand_in, None if is_lazy(input_lengths) else input_lengths, options["blank"], time_major)
    batch = frames.batch_first(logits)
    batch = batch.rechunk({0: "auto" if batch.size and _spans_chunks(batch, (1, 2)) else batch.chunks[0], 1: -1, 2: -1})
    padded, counts = _padded_targets(targets, target_lengths, frames)
    lengths, counts = (
        da.asarray(v).reshape(-1).rechunk(batch.chunks[:1])
        for v in (input_lengths if is_lazy(input_lengths) else frames.lengths, counts)
    )
    indexed = (batch, "btc", da.asarray(padded).rechunk((batch.chunks[0], -1)), "bl", lengths, "b", counts, "b")

    def output(index: str) -> Any:
        block = partial(_ctc_block, gradient=len(index) == 3, **options)
        return da.blockwise(
            block, index, *indexed, concatenate=True, dtype=frames.dtype, meta=np.empty((0,) * len(index), frames.dtype)
        )

    loss, grad = output("b"), output("btc")
    if reduction == "mean":
        weights = (1 / (da.maximum(counts, 1) * frames.count)).astype(frames.dtype)
        loss, grad = loss * weights, grad * weights[:, None, None]
    loss = loss if frames.batched and reduction == "none" else loss.sum(dtype=np.float64).astype(frames.dtype)
    return loss if operator.name == "ctc.loss" else (loss, frames.batch_first(grad) if frames.batched else grad[0])
