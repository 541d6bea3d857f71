"""Bind a node's inputs and attributes to its translator's parameters, by the op's definition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from graphferry.frontends.registry import Effect, Translator
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Value, dtypes
from graphferry.support.errors import ConversionError, InputError, InvalidGraphError

SEEDS = frozenset({"seed", "key", "counter", "alg"})  # the inputs that a random op can do without
_MAY_BE_NO_TENSOR = SEEDS | {"flow_in"}
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "string": lambda text: text.decode(errors="surrogateescape"),
    "type": tensors.dtype_of,
    "shape": tensors.shape_of,
    "tensor": tensors.array_of,
}


class _Attribute(NamedTuple):
    """Its definition, as plain values: reading a message's fields for each node is slow."""

    name: str
    type: str
    field: str  # of an AttrValue
    minimum: int | None
    choices: tuple[int | bytes, ...]  # of a type or a string; none allows any


class _Argument(NamedTuple):
    definition: Message
    name: str
    is_list: bool


def _attribute(definition: Message) -> _Attribute:
    field = "list" if definition.type.startswith("list") else _FIELDS.get(definition.type, definition.type)
    minimum = definition.minimum if field == "i" and definition.has_minimum else None
    choices = getattr(definition.allowed_values.list, field) if field in ("type", "s") else ()
    return _Attribute(definition.name, definition.type, field, minimum, tuple(choices))


@cache
def _attribute_definitions(op: str) -> dict[str, _Attribute]:
    return {attr.name: _attribute(attr) for attr in schema.op_definitions()[op].attr}


@cache
def _input_definitions(op: str) -> list[_Argument]:
    return [
        _Argument(a, a.name, bool(a.number_attr or a.type_list_attr)) for a in schema.op_definitions()[op].input_arg
    ]


@cache
def _implied_by_inputs(op: str) -> frozenset[str]:
    arguments = schema.op_definitions()[op].input_arg
    return frozenset(name for a in arguments for name in (a.type_attr, a.number_attr, a.type_list_attr))


def _check_allowed(op: str, attribute: _Attribute, value: Message) -> None:
    name = attribute.name
    # An empty list may be saved as no value at all.
    if (value.WhichOneof("value") or "list") != attribute.field:
        raise InputError(f"the attribute '{name}' is no {attribute.type}.", advice="export the model again")
    if attribute.minimum is not None and value.i < attribute.minimum:
        raise InvalidGraphError(f"{op} needs {name} of at least {attribute.minimum}, not {value.i}.")
    if attribute.choices and (given := getattr(value, attribute.field)) not in attribute.choices:
        advice = f"use {', '.join(map(_spelled, attribute.choices))}"
        raise InvalidGraphError(f"{op} cannot have {name} {_spelled(given)}.", advice=advice)


def _spelled(choice: int | bytes) -> str:
    return schema.type_name(choice) if isinstance(choice, int) else choice.decode(errors="replace")


def positional_arguments(node: SourceNode, translator: Translator, inputs: Sequence[Any]) -> list[Any]:
    arguments: list[Any] = []
    position, takes_anything = 0, translator.is_partial or translator.effect is Effect.CALLS
    for argument in _input_definitions(node.op):
        # The nodes that stand for the results of a call have no attributes.
        codes = node.argument_types(argument.definition) if node.attrs or node.op != "Identity" else [0]
        taken = list(inputs[position : (position := position + len(codes))])
        if position > len(inputs):
            break
        for value, code in zip(taken, codes, strict=True):
            # The first table ops type their handle as a reference to a string.
            expected = None if argument.name == "table_handle" else tensors.tensor_type(code)
            if not isinstance(value, Value) and (takes_anything or argument.name in _MAY_BE_NO_TENSOR):
                continue
            if expected is not None and not (isinstance(value, Value) and value.dtype == expected):
                found = dtypes.name(value.dtype) if isinstance(value, Value) else "no tensor"
                raise InvalidGraphError(f"'{argument.name}' must be {dtypes.name(expected)}, but it is {found}.")
        arguments.append(taken if argument.is_list else taken[0])
    if position != len(inputs):
        raise InputError(f"{node.op} has {len(inputs)} inputs, which its definition does not allow.")
    return arguments


def keyword_arguments(node: SourceNode, translator: Translator, function: Callable[[Message], Any]) -> dict[str, Any]:
    """`function` turns a reference to a function into something that the translator can call."""
    definitions, defaults = _attribute_definitions(node.op), schema.attribute_defaults(node.op)
    attrs = node.attrs
    for name in sorted(attrs):
        if name in definitions:
            _check_allowed(node.op, definitions[name], attrs[name])
        if name.startswith("_") or name in translator.keywords or name in translator.ignores:
            continue
        if name not in _implied_by_inputs(node.op) and attrs[name] != defaults.get(name):
            raise ConversionError(
                f"this value of {node.op}'s attribute '{name}' is not supported.",
                advice="export the model with the attribute's default",
            )
    decoded = {}
    for name in filter(definitions.__contains__, translator.keywords):
        kind = definitions[name].type.removeprefix("list(").removesuffix(")")
        decode = function if kind == "func" else _DECODERS.get(kind, lambda plain: plain)
        attr, field = node.attr(name), _FIELDS.get(kind, kind)
        is_list = kind != definitions[name].type
        decoded[name] = (
            [decode(item) for item in getattr(attr.list, field)] if is_list else decode(getattr(attr, field))
        )
    return decoded
