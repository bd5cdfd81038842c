"""The "dask" place: each operator as a lazy graph of calls to the "cpu" one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import cykern

from .. import _arguments as check
from .._arguments import as_lazy
from .._interop import Array, is_lazy
from .._logspace import bad_labels, check_labels, label_error
from .._shapes import joint_shape, reduced_shape, shape_of
from .._text_operands import unwrap
from ..quantized import Quantized, make_plan, quantize
from . import _partials
from ._dask_ctc import lazy_ctc
from ._partials import Axes
from ._registry import Operator

_MERGED_AT_ONCE = 4


def run(operator: Operator, *inputs: Any, **attributes: Any) -> Any:
    if attributes.pop("out", None) is not None or attributes.pop("progress", None) is not None:
        raise TypeError(f"{operator.name} on a Dask array is lazy, so it takes neither out nor progress")
    family = operator.name.rpartition(".")[0]
    return _BUILDERS.get(operator.name, _BUILDERS[family])(operator, *inputs, **attributes)


def _sample(value: Any) -> Any:
    """One element of a Dask array's type. The "cpu" kernel checks the arguments on it, and gives the result's type."""
    return np.full((1,) * value.ndim, None if value.dtype == object else 0, value.dtype) if is_lazy(value) else value


def _blocks(function: Callable[..., Any], *arrays: Any, result_type: Any, **options: Any) -> Any:
    return da.map_blocks(
        function, *arrays, meta=np.empty((0,) * arrays[0].ndim, result_type), dtype=result_type, **options
    )


def _chunked_like(x: Any, value: Any) -> Any:
    lazy = as_lazy(value, "where")
    lazy = lazy[(None,) * (x.ndim - lazy.ndim)] if lazy.ndim < x.ndim else lazy
    return lazy.rechunk({axis: x.chunks[axis] for axis, size in enumerate(shape_of(lazy)) if size not in (1, None)})


def _masks(x: Any, where: Any) -> list[Any]:
    if where is None:
        return []
    check.check_where(as_lazy(where, "where"), shape_of(x))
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
    x, kernel = as_lazy(x, "x"), partial(operator.kernels["cpu"], axis=axis, **scalars)
    dtype, axes, masks = kernel(_sample(x)).dtype, check.reduced_axes(axis, x.ndim), _masks(x, where)
    if _spans_chunks(x, axes):
        return _across_chunks(
            operator.name, x, masks, axes, dtype, **{name: float(value) for name, value in scalars.items()}
        )
    return _blocks(partial(_call_with_mask, kernel), x, *masks, result_type=dtype, chunks=x.chunks)


def _logsumexp(
    operator: Operator, a: Any, *, axis: check.Axis, b: Any, keepdims: bool, return_sign: bool, where: Any
) -> Any:
    weak = b is None or type(b) in (int, float)
    a, b = as_lazy(a, "a"), b if weak else as_lazy(b, "b")
    dtype = cykern.logsumexp(_sample(a), b=_sample(b)).dtype
    if b is None:
        axes = check.reduced_axes(axis, a.ndim)
        result = _blocks(_partials.logsumexp_of, _summary(a, _masks(a, where), axes, 1.0), result_type=np.float64)
        sign = da.where(da.isnan(result), np.nan, result > -np.inf)
    else:
        b = as_lazy(b, "b")
        axes = check.reduced_axes(axis, len(joint_shape(shape_of(a), shape_of(b))))
        # This only gives the chunks. The blocks broadcast in the kernel, since Dask would drop their masks.
        joint = da.map_blocks(np.add, a, b, dtype=dtype) if b.size == 1 else da.broadcast_arrays(a, b)[0]
        operands = _chunked_like(joint, a), _chunked_like(joint, b), *_masks(joint, where)
        add_up = partial(_partials.signed_sum, axes=axes)
        pieces = _blocks(add_up, *operands, result_type=_partials.SIGNED_SUM, chunks=_one_per_chunk(joint, axes))
        whole = _merged(pieces, _partials.merge_signed_sums, axes, _partials.SIGNED_SUM)
        result, sign = whole["offset"] + whole["log"], whole["sign"]
        result = result if return_sign else da.where(sign < 0, np.nan, result)
    outputs = [(output if keepdims else output.squeeze(axes)).astype(dtype) for output in (result, sign)]
    return tuple(outputs) if return_sign else outputs[0]


def _checked_labels(labels: Any, *, classes: int | None, ignore_index: int | None, block_info: Any) -> Array:
    """Here an error can tell where a label is in the whole array."""
    array = check.unmasked(labels, "labels")
    if classes is not None and len(bad_labels(array, classes, ignore_index)):
        raise label_error(array, classes, ignore_index, [start for start, _ in block_info[0]["array-location"]])
    return array


def _loss_in_piece(logs: Array, classes: Array, labels: Array, *, axis: int, ignore_index: int | None) -> Array:
    picked: Array = logs.sum(axis, keepdims=True, where=(labels != ignore_index) & (labels == classes))
    return 0 - picked


def _cross_entropy(
    operator: Operator, logits: Any, labels: Any, *, axis: int, beta: float, ignore_index: int | None
) -> Any:
    logits, labels = as_lazy(logits, "logits"), as_lazy(labels, "labels")
    check_labels(labels, reduced_shape(shape_of(logits), check.reduced_axes(check.integer(axis, "axis"), logits.ndim)))
    logits = logits if logits.ndim else logits[None]
    kernel = partial(cykern.cross_entropy, axis=axis, beta=beta, ignore_index=ignore_index)
    dtype, axis = kernel(_sample(logits), _sample(labels)).dtype, int(axis) % logits.ndim
    count = shape_of(logits)[axis]
    labels = _blocks(_checked_labels, labels, result_type=labels.dtype, classes=count, ignore_index=ignore_index)
    labels = _chunked_like(logits, labels[(slice(None),) * axis + (None,)])
    if not _spans_chunks(logits, (axis,)):
        return _blocks(
            partial(_whole_loss, kernel, axis), logits, labels, result_type=dtype, chunks=labels.chunks
        ).squeeze(axis)
    logits = _blocks(partial(check.unmasked, name="logits"), logits, result_type=logits.dtype)
    logs = _across_chunks("log_softmax", logits, [], (axis,), np.float64, float(beta))
    classes = da.arange(count, chunks=(logits.chunks[axis],))[(..., *(None,) * (logits.ndim - 1 - axis))]
    pick = partial(_loss_in_piece, axis=axis, ignore_index=ignore_index)
    pieces = _blocks(pick, logs, classes, labels, result_type=np.float64, chunks=_one_per_chunk(logits, (axis,)))
    return pieces.sum(axis, split_every=_MERGED_AT_ONCE).astype(dtype)


def _whole_loss(kernel: Callable[..., Any], axis: int, logits: Array, labels: Array) -> Array:
    return np.expand_dims(kernel(logits, labels.squeeze(axis)), axis)


def _call_with_scalars(kernel: Callable[..., Any], scalars: dict[int, Any], *blocks: Any) -> Any:
    rest = iter(blocks)
    return np.asarray(kernel(*(scalars[i] if i in scalars else next(rest) for i in range(2))))


def _elementwise(operator: Operator, a: Any, b: Any) -> Any:
    """Scalars stay out of the graph, where text would be taken for a key, and keep their weak type."""
    a, b = (x if is_lazy(x) else unwrap(x) for x in (a, b))
    kernel, operands = operator.kernels["cpu"], [a, b]
    scalars = {1: b} if b is None or np.isscalar(b) else {0: a} if a is None or np.isscalar(a) else {}
    for i in {0, 1} - scalars.keys():
        as_objects = operator.name != "logaddexp" and not isinstance(operands[i], np.ndarray)
        operands[i] = as_lazy(operands[i], "ab"[i], object if as_objects else None)
    ndim = len(joint_shape(*(() if i in scalars else shape_of(x) for i, x in enumerate(operands))))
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


def _quantize(x: Any, scale: float, zero_point: int, dtype: Any) -> Quantized:
    x, kernel = as_lazy(x, "x"), partial(quantize, scale=scale, zero_point=zero_point, dtype=dtype)
    sample = kernel(_sample(x))
    return sample._replace(values=_blocks(partial(_values_of, kernel), x, result_type=sample.values.dtype))


def _quantized(operator: Operator, q: Any, scale: Any, zero_point: Any, *, axis: check.Axis, **attributes: Any) -> Any:
    q, name = as_lazy(q, "q"), operator.name.removeprefix("quantized.")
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
            else _quantize(values, plan.scale, plan.zero_point, plan.dtype).values
        )
    else:
        kernel = partial(operator.kernels["cpu"], scale=scale, zero_point=zero_point, axis=axis, **attributes)
        values = _blocks(partial(_values_of, kernel), q, result_type=plan.dtype)
    return values if plan.dtype.kind == "f" else Quantized(values, plan.scale, plan.zero_point)


# By name, or else by family.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "": _normalize,
    "logsumexp": _logsumexp,
    "logaddexp": _elementwise,
    "cross_entropy": _cross_entropy,
    "quantized": _quantized,
    "quantized.quantize": lambda _, x, scale, zero_point, dtype: _quantize(x, scale, zero_point, dtype),
    "strings": _elementwise,
    "ctc": lazy_ctc,
}
