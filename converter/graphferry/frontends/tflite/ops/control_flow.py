"""Branches, loops, variables and tables. Their quantized operands stay levels."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphferry.frontends.tensorflow.ops.control_flow import branches, loops
from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.reading.flatbuffer import enum_name
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating.callees import CalledSubgraph, Condition
from graphferry.frontends.tflite.translating.state import Variable
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.lookups import Keys
from graphferry.oplib import tables
from graphferry.oplib.arguments import scalar
from graphferry.support.errors import ConversionError

hands_on = partial(translates, form=Form.HANDED_ON)


@hands_on("IF")
def if_(condition: Value, *inputs: Any, then_subgraph_index: int, else_subgraph_index: int, walk: Walk) -> list[Any]:
    then, otherwise = CalledSubgraph(walk, then_subgraph_index), CalledSubgraph(walk, else_subgraph_index)
    return branches.if_(scalar(condition, "the condition"), list(inputs), then_branch=then, else_branch=otherwise)


@hands_on("WHILE")
def while_(*inputs: Any, cond_subgraph_index: int, body_subgraph_index: int, walk: Walk) -> list[Any]:
    cond, body = Condition(walk, cond_subgraph_index), CalledSubgraph(walk, body_subgraph_index)
    return loops.while_(list(inputs), cond=cond, body=body)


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
        raise ConversionError("a write inside a branch or loop is not supported.", advice=FROM_THE_SOURCE)


def _contents(handle: object, walk: Walk) -> Any:
    if handle not in walk.resources:
        raise ConversionError("nothing fills this variable or table before it is read.", advice=FROM_THE_SOURCE)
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
