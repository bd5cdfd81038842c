"""Registers cykern's own operators. A prototype is read from the public function's signature."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import cykern

from .. import ctc, quantized, strings
from . import _inference, _reference, _reference_ctc, _reference_strings, _samples
from ._registry import Attribute, Samples, get, register, register_kernel

# Every other parameter is an input.
_ATTRIBUTES: dict[str, tuple[Any, str]] = {
    "axis": (int | tuple | None, "The axes of a slice. None means all."),
    "beta": (float, "Multiplies the logits."),
    "epsilon": (float, "The least norm to divide by."),
    "where": (object, "A boolean array. False leaves an entry out."),
    "out": (object, "An array to hold the result."),
    "keepdims": (bool, "Keep the summed axes, with size 1."),
    "return_sign": (bool, "Give the sum's sign as a second output."),
    "ignore_index": (int | None, "A label whose loss is 0."),
    "dtype": (str | type | np.dtype | None, "The result's type."),
    "out_scale": (float | None, "The result's scale. The default is TFLite's."),
    "out_zero_point": (int | None, "The result's zero point. The default is TFLite's."),
    "blank": (int, "The blank's class."),
    "time_major": (bool, "A batch is (frames, batch, classes)."),
    "reduction": (str, '"none", "sum" or "mean".'),
    "zero_infinity": (bool, "Give 0 for an impossible target."),
    "progress": (object, "A function that gets the fraction done."),
}


def _run_on_dask(name: str, *inputs: Any, **attributes: Any) -> Any:
    from ._dask import run  # Dask is optional, and slow to import

    return run(get(name), *inputs, **attributes)


def _add(
    name: str,
    function: Callable[..., Any],
    reference: Callable[..., Any],
    shapes: Callable[..., Any],
    samples: Samples,
    outputs: tuple[str, ...] = ("result",),
    **own_attributes: tuple[Any, str],
) -> None:
    known = _ATTRIBUTES | own_attributes
    parameters = inspect.signature(function).parameters.values()
    inputs = [p for p in parameters if p.name not in known]
    register(
        name,
        inputs=[p.name for p in inputs],
        optional_inputs=sum(p.default is not p.empty for p in inputs),
        attrs=[Attribute(p.name, known[p.name][0], p.default, known[p.name][1]) for p in parameters if p.name in known],
        outputs=outputs,
        infer_shape=shapes,
        doc=(function.__doc__ or "").partition("\n")[0],
        samples=samples,
    )
    register_kernel(name, "cpu", function)
    register_kernel(name, "reference", _reference.kernel(reference))
    register_kernel(name, "dask", partial(_run_on_dask, name))


_add("softmax", cykern.softmax, _reference.softmax, _inference.same, _samples.LOGITS)
_add("log_softmax", cykern.log_softmax, _reference.log_softmax, _inference.same, _samples.LOGITS)
_add("l2_normalize", cykern.l2_normalize, _reference.l2_normalize, _inference.same, _samples.LOGITS)
_add(
    "logsumexp",
    cykern.logsumexp,
    _reference.logsumexp,
    _inference.logsumexp,
    _samples.LOGITS,
    ("result", "sign"),
    b=(object, "Weights, which broadcast with a."),
)
_add("logaddexp", cykern.logaddexp, _reference.logaddexp, _inference.broadcast, _samples.PAIRS)
_add(
    "cross_entropy",
    cykern.cross_entropy,
    _reference.cross_entropy,
    _inference.cross_entropy,
    _samples.LABELLED,
    axis=(int, "The axis of the classes."),
)

for _name in ("softmax", "log_softmax", "l2_normalize"):
    _definition = _reference.quantized(getattr(_reference, _name))
    _add(f"quantized.{_name}", getattr(quantized, _name), _definition, _inference.quantized, _samples.CODES)
_add("quantized.quantize", quantized.quantize, _reference.quantize, _inference.quantized, _samples.TO_QUANTIZE)

for _name, _operator in [
    ("equal", operator.eq),
    ("not_equal", operator.ne),
    ("less", operator.lt),
    ("less_equal", operator.le),
    ("greater", operator.gt),
    ("greater_equal", operator.ge),
]:
    _definition = _reference_strings.comparison(_operator)
    _add(f"strings.{_name}", getattr(strings, _name), _definition, _inference.broadcast, _samples.WORDS)

_add("ctc.loss", ctc.loss, _reference_ctc.loss, _inference.ctc_loss, _samples.UTTERANCES, ("loss",))
_add(
    "ctc.loss_and_grad",
    ctc.loss_and_grad,
    _reference_ctc.loss_and_grad,
    _inference.ctc_loss_and_grad,
    _samples.UTTERANCES,
    ("loss", "grad"),
)
