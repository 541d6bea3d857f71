"""Optionals, in which a branch hands its intermediate values to its gradient. The other branches return none."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphferry.frontends.tensorflow.ops.array.shapes import ensure_shape
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError, InvalidGraphError

_EMPTY = "the value of an empty optional is read"


@dataclass(frozen=True, eq=False)
class Optional:
    is_set: Value
    parts: Sequence[Value | Optional] = ()  # zeros, or none at all, unless it is set


class _TensorForm(NamedTuple):
    dtype: DType
    dims: tuple[int, ...]  # of the zeros that stand for it


@dataclass(frozen=True)
class OptionalForm:
    """The tensors that carry an optional out of a branch."""

    parts: tuple[_TensorForm | OptionalForm, ...]

    @classmethod
    def of(cls, optional: Optional) -> OptionalForm:
        def form(x: Value | Optional) -> _TensorForm | OptionalForm:
            if isinstance(x, Optional):
                return cls.of(x)
            return _TensorForm(x.dtype, tuple(dim if isinstance(dim, int) else 0 for dim in x.dims))

        return cls(tuple(map(form, optional.parts)))

    def __or__(self, other: OptionalForm) -> OptionalForm:
        if not (self.parts and other.parts) or self == other:
            return self if self.parts else other
        cause = "the branches return optionals of different types or shapes."
        raise ConversionError(cause, advice="return the tensors themselves")

    @property
    def width(self) -> int:
        return 1 + sum(part.width if isinstance(part, OptionalForm) else 1 for part in self.parts)

    def flatten(self, optional: Optional) -> list[Value]:
        flat = [optional.is_set]
        for form, x in itertools.zip_longest(self.parts, optional.parts):
            if isinstance(form, OptionalForm):
                flat += form.flatten(x if isinstance(x, Optional) else none())
            else:
                flat.append(x if isinstance(x, Value) else p.zeros(form.dims, form.dtype))
        return flat

    def restore(self, flat: Sequence[Value]) -> Optional:
        rest = iter(flat[1:])
        parts = [
            form.restore(list(itertools.islice(rest, form.width))) if isinstance(form, OptionalForm) else next(rest)
            for form in self.parts
        ]
        return Optional(flat[0], parts)


def _optional(handle: object) -> Optional:
    if not isinstance(handle, Optional):
        raise ConversionError("this op needs an optional that the model has made.", advice="pass a tensor instead")
    return handle


@translates("OptionalNone")
def none() -> Optional:
    return Optional(p.constant(False))


@translates("OptionalFromValue")
def from_value(components: list[Any]) -> Optional:
    if not all(isinstance(x, Value | Optional) for x in components):
        cause = "an optional of a list, as in the gradient of a loop inside a branch, is not supported."
        raise ConversionError(cause, advice="move the loop out of the branch")
    return Optional(p.constant(True), components)


@translates("OptionalHasValue")
def has_value(handle: object) -> Value:
    return _optional(handle).is_set


@translates("OptionalGetValue", ignores=["output_types"])
def get_value(handle: object, *, output_shapes: list[Any], node: SourceNode) -> list[Value | Optional]:
    optional = _optional(handle)
    if not optional.parts:
        raise InvalidGraphError(f"{_EMPTY}.")
    types = [x.dtype if isinstance(x, Value) else None for x in optional.parts]
    if types != list(map(tensors.tensor_type, node.output_types())) or len(types) != len(output_shapes):
        raise InvalidGraphError("the optional holds other types than are read from it.")
    p.check(optional.is_set, _EMPTY)
    return [
        ensure_shape(x, shape=shape) if isinstance(x, Value) else x
        for x, shape in zip(optional.parts, output_shapes, strict=True)
    ]
