"""Bind a node's inputs and attributes to its translator's parameters, by the op's definition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from graphferry.frontends.registry import Effect, Translator
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.registry import has_effect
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


@cache
def _attribute_definitions(op: str) -> dict[str, Message]:
    return {attr.name: attr for attr in schema.op_definitions()[op].attr}


@cache
def _implied_by_inputs(op: str) -> frozenset[str]:
    arguments = schema.op_definitions()[op].input_arg
    return frozenset(name for a in arguments for name in (a.type_attr, a.number_attr, a.type_list_attr))


def _check_allowed(node: SourceNode, definition: Message) -> None:
    allowed, value = definition.allowed_values.list, node.attr(definition.name)
    kind = "list" if definition.type.startswith("list") else _FIELDS.get(definition.type, definition.type)
    # An empty list may be saved as no value at all.
    if (value.WhichOneof("value") or "list") != kind:
        raise InputError(f"the attribute '{definition.name}' is no {definition.type}.", advice="export the model again")
    if kind == "i" and definition.has_minimum and value.i < definition.minimum:
        raise InvalidGraphError(f"{node.op} needs {definition.name} of at least {definition.minimum}, not {value.i}.")
    if definition.type == "type" and allowed.type and value.type not in allowed.type:
        given, choices = schema.type_name(value.type), [schema.type_name(code) for code in allowed.type]
    elif definition.type == "string" and allowed.s and value.s not in allowed.s:
        given, choices = value.s.decode(errors="replace"), [choice.decode() for choice in allowed.s]
    else:
        return
    raise InvalidGraphError(f"{node.op} cannot have {definition.name} {given}.", advice=f"use {', '.join(choices)}")


def positional_arguments(node: SourceNode, inputs: Sequence[Any]) -> list[Any]:
    arguments: list[Any] = []
    position = 0
    for argument in schema.op_definitions()[node.op].input_arg:
        # The nodes that stand for the results of a call have no attributes.
        codes = node.argument_types(argument) if node.attrs or node.op != "Identity" else [0]
        taken = list(inputs[position : (position := position + len(codes))])
        if position > len(inputs):
            break
        for value, code in zip(taken, codes, strict=True):
            # The first table ops type their handle as a reference to a string.
            expected = None if argument.name == "table_handle" else tensors.tensor_type(code)
            if not isinstance(value, Value) and (
                has_effect(node.op, Effect.CALLS) or argument.name in _MAY_BE_NO_TENSOR
            ):
                continue
            if expected is not None and not (isinstance(value, Value) and value.dtype == expected):
                found = dtypes.name(value.dtype) if isinstance(value, Value) else "no tensor"
                raise InvalidGraphError(f"'{argument.name}' must be {dtypes.name(expected)}, but it is {found}.")
        arguments.append(taken if argument.number_attr or argument.type_list_attr else taken[0])
    if position != len(inputs):
        raise InputError(f"{node.op} has {len(inputs)} inputs, which its definition does not allow.")
    return arguments


def keyword_arguments(node: SourceNode, translator: Translator, function: Callable[[Message], Any]) -> dict[str, Any]:
    """`function` turns a reference to a function into something that the translator can call."""
    definitions, defaults = _attribute_definitions(node.op), schema.attribute_defaults(node.op)
    for name in sorted(node.attrs):
        if name in definitions:
            _check_allowed(node, definitions[name])
        if name.startswith("_") or name in translator.keywords or name in translator.ignores:
            continue
        if name not in _implied_by_inputs(node.op) and node.attrs[name] != defaults.get(name):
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
