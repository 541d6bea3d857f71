"""Read a binary GraphDef and leave its large constants in the file, since protobuf would copy each twice."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading import limits, messages, schema, tensors
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError
from graphferry.support.wire_format import field_start, read_varint

_LARGE_BYTES = 1 << 16
_NODE = 1
_TO_CONTENT = (5, 2, 8, 4)  # NodeDef.attr, the map entry's value, AttrValue.tensor, TensorProto.tensor_content
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type


def _large_fields(data: Any, number: int, span: range) -> Iterator[tuple[int, range]]:
    """Where each large field of this number starts, and the span of its content."""
    position = span.start
    while (start := position) < span.stop:
        tag, position = read_varint(data, position)
        if tag & 7 in _FIXED_BYTES:
            position += _FIXED_BYTES[tag & 7]
            continue
        length, position = read_varint(data, position)
        if tag & 7:
            content = range(position, position := position + length)
            if tag & 7 != 2 or position > span.stop:
                raise DecodeError
            if tag >> 3 == number and length >= _LARGE_BYTES:
                yield start, content


def _field(number: int, content: bytes) -> bytes:
    return field_start(number, len(content)) + content


def _without(data: Any, numbers: Sequence[int], span: range, left_out: list[range]) -> bytes:
    """A message without the large fields that `numbers` lead to."""
    parts, kept = [], span.start
    for start, content in _large_fields(data, numbers[0], span):
        parts.append(data[kept:start])
        if numbers[1:]:
            parts.append(_field(numbers[0], _without(data, numbers[1:], content, left_out)))
        else:
            left_out.append(content)
        kept = content.stop
    return b"".join([*parts, data[kept : span.stop]])


def _load(path: Path, tensor: Message, content: range) -> Array:
    dtype, shape = tensors.dtype_of(tensor.dtype), tensors.full_shape(tensor.tensor_shape)
    with messages.opened(path) as file:
        array = np.fromfile(file, dtype, len(content) // dtype.itemsize, offset=content.start)
    if array.nbytes != len(content) or array.size != math.prod(shape):
        raise InputError(f"a constant of {math.prod(shape)} {dtype} elements holds {len(content)} bytes.")
    return array.reshape(shape)


def _holds_numbers(node: Message) -> bool:
    """Whether it is a Const of numbers, with no other tensor that the content could belong to."""
    if node.op != "Const" or [name for name, attr in node.attr.items() if attr.HasField("tensor")] != ["value"]:
        return False
    dtype = tensors.tensor_type(node.attr["value"].tensor.dtype)
    return dtype is not None and dtype != dtypes.STRING


def _read(path: Path, data: mmap.mmap) -> tuple[Message, dict[str, Callable[[], Array]]]:
    proto, kept = schema.message_type("GraphDef")(), 0
    loaders: dict[str, Callable[[], Array]] = {}
    for start, span in _large_fields(data, _NODE, range(len(data))):
        left_out: list[range] = []
        node = schema.message_type("NodeDef").FromString(_without(data, _TO_CONTENT, span, left_out))
        if len(left_out) == 1 and _holds_numbers(node):
            proto.MergeFromString(data[kept:start])
            proto.node.append(node)
            loaders[node.name], kept = partial(_load, path, node.attr["value"].tensor, left_out[0]), span.stop
    proto.MergeFromString(data[kept:])
    return proto, loaders


def read_frozen_graph(path: Path) -> tuple[Message, dict[str, Callable[[], Array]]]:
    """The graph, and for each Const whose value it lacks, a function that reads the value."""
    with messages.opened(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            if _LARGE_BYTES < len(data) <= limits.MESSAGE_BYTES:
                return _read(path, data)
        except (DecodeError, InputError):
            pass  # protobuf decides below whether the file is damaged
    return messages.read_message(path, "GraphDef", text=False), {}
