"""Operators, and the table that holds them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from types import MappingProxyType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import numpy as np

from .._shapes import Shape

REQUIRED: Any = inspect.Parameter.empty
"""The default of an attribute that has none."""


class Attribute(NamedTuple):
    """A keyword argument of an operator. `type` is a class or a union of classes."""

    name: str
    type: Any
    default: Any = REQUIRED
    doc: str = ""

    @property
    def type_name(self) -> str:
        return str(getattr(self.type, "__name__", self.type))

    def accepts(self, value: object) -> bool:
        kinds = get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)
        return any(_is_a(value, get_origin(kind) or kind) for kind in kinds)


def _is_a(value: object, kind: type) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return kind in (bool, object)
    return isinstance(value, Integral if kind is int else Real if kind is float else kind)


class Samples(NamedTuple):
    """Typical calls, for tests and benchmarks. ``make(rng, shape, dtype)`` gives the inputs of one."""

    make: Callable[[np.random.Generator, tuple[int, ...], str], tuple[Any, ...]]
    dtypes: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    attrs: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Operator:
    """An operator's prototype and kernels. The last `optional_inputs` of its inputs may be left out."""

    name: str
    doc: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: Mapping[str, Attribute] = field(repr=False)
    optional_inputs: int = field(repr=False)
    shape_function: Callable[..., Sequence[Shape]] = field(repr=False)
    samples: Samples | None = field(repr=False)
    kernels: dict[str, Callable[..., Any]] = field(default_factory=dict, repr=False)

    @property
    def places(self) -> tuple[str, ...]:
        return tuple(self.kernels)

    def infer_shape(self, *shapes: Sequence[int | None], **attributes: Any) -> list[Shape]:
        """Return the shape of each output, given those of the inputs. None is an unknown size."""
        attributes = {name: value for name, value in attributes.items() if name not in self.inputs[len(shapes) :]}
        known = [self._check_shape(shape) for shape in shapes]
        attributes = self._check_attributes(attributes)
        if len(shapes) > len(self.inputs):
            raise self._input_count_error(len(shapes))
        try:
            inspect.signature(self.shape_function).bind(*known, **attributes)
        except TypeError as error:
            if len(shapes) < len(self.inputs) - self.optional_inputs:
                raise self._input_count_error(len(shapes)) from None
            raise TypeError(f"{self.name}: infer_shape must take each input and attribute: {error}") from None
        return [tuple(shape) for shape in self.shape_function(*known, **attributes)]

    def run(self, *inputs: Any, place: str = "cpu", **attributes: Any) -> Any:
        """Check the arguments, fill in the defaults and call the place's kernel."""
        if place not in self.kernels:
            advice = f"use one of {', '.join(self.places)}" if self.kernels else "give it one with register_kernel"
            raise ValueError(f"{self.name} has no place {place!r}: {advice}")
        later = self.inputs[len(inputs) :]
        missing = [name for name in later[: max(len(later) - self.optional_inputs, 0)] if name not in attributes]
        if missing or len(inputs) > len(self.inputs):
            raise self._input_count_error(len(inputs))
        while later and later[-1] not in attributes:
            later = later[:-1]
        inputs += tuple(attributes.pop(name, None) for name in later)
        return self.kernels[place](*inputs, **self._check_attributes(attributes))

    def _input_count_error(self, count: int) -> TypeError:
        most = len(self.inputs)
        wanted = f"{most - self.optional_inputs} to {most}" if self.optional_inputs else most
        return TypeError(f"{self.name} takes {wanted} input(s) ({', '.join(self.inputs)}), not {count}")

    def _check_shape(self, shape: Any) -> Shape:
        if not isinstance(shape, (tuple, list)) or not all(n is None or (_is_a(n, int) and n >= 0) for n in shape):
            raise TypeError(f"{self.name}: a shape is a tuple of sizes, with None for an unknown one, not {shape!r}")
        return tuple(None if n is None else int(n) for n in shape)

    def _check_attributes(self, given: Mapping[str, Any]) -> dict[str, Any]:
        for name, value in given.items():
            if name not in self.attrs:
                raise TypeError(f"{self.name} has no attribute {name!r}: it accepts {', '.join(self.attrs) or 'none'}")
            if not self.attrs[name].accepts(value):
                raise TypeError(f"{self.name}: attribute {name} must be {self.attrs[name].type_name}, not {value!r}")
        values = {name: given.get(name, attribute.default) for name, attribute in self.attrs.items()}
        for name, value in values.items():
            if value is REQUIRED:
                raise TypeError(f"{self.name} needs the attribute {name} ({self.attrs[name].type_name})")
        return values


_operators: dict[str, Operator] = {}


def names() -> list[str]:
    """Return the names of all operators, in the order of their registration."""
    return list(_operators)


def get(name: str) -> Operator:
    """Return the operator of this name."""
    if name not in _operators:
        raise ValueError(f"no operator is called {name!r}: use one of {', '.join(_operators)}")
    return _operators[name]


def run(name: str, /, *inputs: Any, place: str = "cpu", **attributes: Any) -> Any:
    """Run an operator's kernel for `place`, after checking the number of inputs and the attributes."""
    return get(name).run(*inputs, place=place, **attributes)


def register(
    name: str,
    *,
    inputs: Iterable[str],
    infer_shape: Callable[..., Sequence[Shape]],
    outputs: Iterable[str] = ("result",),
    attrs: Iterable[Attribute] = (),
    optional_inputs: int = 0,
    doc: str = "",
    samples: Samples | None = None,
) -> Operator:
    """Add an operator. It has no kernels until `register_kernel` gives it some.

    Parameters
    ----------
    name : str
    inputs, outputs : iterable of str
    infer_shape : callable
        Takes a shape per input and every attribute by keyword. Returns a shape per output.
    attrs : iterable of Attribute
    optional_inputs : int
        How many of the last inputs may be left out.
    doc : str
    samples : Samples, optional

    Examples
    --------
    >>> from cykern import ops
    >>> _ = ops.register("scale", inputs=["x"], attrs=[ops.Attribute("by", float, 2.0)], infer_shape=lambda x, by: [x])
    >>> ops.register_kernel("scale", "cpu", lambda x, by: x * by)
    >>> ops.run("scale", np.ones(2), by=3)
    array([3., 3.])
    """
    if not isinstance(name, str):
        raise TypeError(f"an operator's name must be str, not {name!r}")
    if name in _operators:
        raise ValueError(f"{name} is already registered: choose another name, or add a place with register_kernel")
    attributes = list(attrs)
    if isinstance(inputs, str) or isinstance(outputs, str) or not all(isinstance(a, Attribute) for a in attributes):
        raise TypeError(f"{name}: inputs and outputs must be lists of names, and attrs a list of ops.Attribute")
    by_name = MappingProxyType({attribute.name: attribute for attribute in attributes})
    _operators[name] = Operator(
        name, doc, tuple(inputs), tuple(outputs), by_name, optional_inputs, infer_shape, samples
    )
    return _operators[name]


def register_kernel(name: str, place: str, function: Callable[..., Any]) -> None:
    """Give an operator a kernel for a new place. It is called with the inputs, and every attribute by keyword."""
    operator = get(name)
    if place in operator.kernels:
        raise ValueError(f"{name} already has a kernel for {place!r}: its places are {', '.join(operator.places)}")
    if not callable(function):
        raise TypeError(f"{name}: the kernel for {place!r} must be callable, not {function!r}")
    operator.kernels[place] = function
