"""Branches, loops, variables and tables. Their quantized operands stay levels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphferry.frontends.tflite.reading.flatbuffer import enum_name
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating.state import Variable
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.lookups import Keys
from graphferry.oplib import tables
from graphferry.oplib.arguments import scalar
from graphferry.support.errors import ConversionError

hands_on = partial(translates, form=Form.HANDED_ON)
_FROM_THE_SOURCE = "convert the model that this file was made from"


def _tensors(results: Sequence[Any]) -> Sequence[Value]:
    if not all(isinstance(x, Value) for x in results):
        cause = "a branch or loop gives a list, table or variable, which is not supported in a TensorFlow Lite model."
        raise ConversionError(cause, advice=_FROM_THE_SOURCE)
    return results


@hands_on("IF")
def if_(condition: Value, *inputs: Any, then_subgraph_index: int, else_subgraph_index: int, walk: Walk) -> list[Value]:
    return p.cond(
        scalar(condition, "the condition"),
        lambda: _tensors(walk.call(then_subgraph_index, inputs)),
        lambda: _tensors(walk.call(else_subgraph_index, inputs)),
    )


@hands_on("WHILE")
def while_(*inputs: Any, cond_subgraph_index: int, body_subgraph_index: int, walk: Walk) -> list[Any]:
    """What the body hands on unchanged is no state, so weights stay constants."""
    body = walk.model.subgraphs[body_subgraph_index]
    changing = [i for i, pair in enumerate(zip(body.inputs, body.outputs, strict=True)) if pair[0] is not pair[1]]

    def with_state(state: Sequence[Value]) -> list[Any]:
        changed = dict(zip(changing, state, strict=True))
        return [changed.get(position, x) for position, x in enumerate(inputs)]

    def goes_on(state: Sequence[Value]) -> Value:
        return scalar(walk.call(cond_subgraph_index, with_state(state))[0], "the condition")

    def step(*state: Value) -> list[Value]:
        results = walk.call(body_subgraph_index, with_state(state))
        following = _tensors([results[position] for position in changing])
        return [goes_on(following), *following]

    first = _tensors([inputs[position] for position in changing])
    return with_state(p.loop(goes_on(first), first, step))


@hands_on("STABLEHLO_COMPOSITE", ignores=["name", "composite_attributes", "composite_attributes_format", "version"])
def composite(*inputs: Any, decomposition_subgraph_index: int, walk: Walk) -> list[Any]:
    """A name for a subgraph, which some kernels know as a whole."""
    return walk.call(decomposition_subgraph_index, inputs)


@hands_on("CALL_ONCE")
def call_once(*, init_subgraph_index: int, walk: Walk) -> None:
    _refuse_inner_write(walk)
    walk.is_initializing = True
    walk.call(init_subgraph_index, [])
    walk.is_initializing = False


def _refuse_inner_write(walk: Walk) -> None:
    if walk.depth > walk.is_initializing:
        raise ConversionError("a write inside a branch or loop is not supported.", advice=_FROM_THE_SOURCE)


def _contents(handle: object, walk: Walk) -> Any:
    if handle not in walk.resources:
        raise ConversionError("nothing fills this variable or table before it is read.", advice=_FROM_THE_SOURCE)
    return walk.resources[handle]


@hands_on("VAR_HANDLE", ignores=["container", "shared_name"])
def variable(*, node: Operator) -> Any:
    return [Variable.of(node)]


@hands_on("READ_VARIABLE")
def read_variable(handle: Variable, *, walk: Walk) -> Any:
    return _contents(handle, walk)


@hands_on("ASSIGN_VARIABLE")
def assign_variable(handle: Variable, value: Value, *, walk: Walk) -> None:
    _refuse_inner_write(walk)
    walk.resources[handle] = value


class _TableHandle(NamedTuple):
    number: int
    types: tuple[str, str]  # of the keys and the values


@hands_on("HASHTABLE")
def table(*, table_id: int, key_dtype: int, value_dtype: int) -> Any:
    return [_TableHandle(table_id, (enum_name("TensorType", key_dtype), enum_name("TensorType", value_dtype)))]


@hands_on("HASHTABLE_IMPORT")
def fill_table(handle: _TableHandle, keys: Value, values: Value, *, walk: Walk) -> None:
    """LiteRT fills a table once, and passes over what comes later."""
    _refuse_inner_write(walk)
    no_keys, no_values = (np.zeros(0, dtypes.named(name.lower())) for name in handle.types)
    if handle not in walk.resources:
        walk.resources[handle] = tables.fill_table(tables.Table(Keys(no_keys), no_values, mutable=False), keys, values)


@hands_on("HASHTABLE_FIND")
def find(handle: _TableHandle, keys: Value, default: Value, *, walk: Walk) -> Value:
    return tables.look_up(_contents(handle, walk), keys, scalar(default, "the default"))


@hands_on("HASHTABLE_SIZE")
def table_size(handle: _TableHandle, *, walk: Walk) -> Value:
    return p.flatten(tables.table_size(_contents(handle, walk)))
