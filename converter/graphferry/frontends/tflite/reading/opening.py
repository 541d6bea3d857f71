"""Read a .tflite file, and check that its parts fit each other."""

from __future__ import annotations

import math
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from graphferry.frontends.tensorflow.reading import limits, messages
from graphferry.frontends.tflite.reading.flatbuffer import Damaged, Fields, decode_model, enum_name
from graphferry.frontends.tflite.reading.model import Model, Operator, Quantization, Signature, Subgraph, Tensor
from graphferry.frontends.tflite.reading.recognising import has_mark
from graphferry.ir import Array
from graphferry.support.errors import InputError

T = TypeVar("T")

_VERSION = 3
_LEFT_OUT = -1  # an optional input
_LONGEST_NAME = 1000


def damaged(path: Path, reason: object, node: str | None = None) -> InputError:
    return InputError(f"{path} is damaged or cut short: {reason}.", node, "copy or export it again")


def _at(items: Sequence[T], position: int, what: str) -> T:
    if not 0 <= position < len(items):
        raise Damaged(f"it has no {what} {position}")
    return items[position]


def _quantization(fields: Fields | None, shape: Sequence[int]) -> Quantization | None:
    """A scale of 0 marks a tensor that is not quantized."""
    if fields is None or not any(fields["scale"]):
        return None
    scales, zeros, axis = fields["scale"], fields["zero_point"], fields["quantized_dimension"]
    if len(zeros) not in (1, len(scales)) or not all(0 <= scale < math.inf for scale in scales):
        raise Damaged("a tensor's scales or zero points are not valid")
    # Old converters gave a bias the axis of its filter.
    axis = 0 if len(shape) == 1 or len(scales) == 1 else axis
    if len(scales) > 1 and _at(shape, axis, "quantized axis") != len(scales):
        raise Damaged("a tensor does not have one scale for each channel")
    return Quantization(tuple(scales), tuple(zeros), axis)


class _Reader:
    def __init__(self, data: mmap.mmap, fields: Fields) -> None:
        self._data, self._fields, self._names = data, fields, set[str]()
        # Old files have shapes but lack `has_rank`. In them, an empty shape is a scalar's.
        tensors = [tensor for each in fields["subgraphs"] for tensor in each["tensors"]]
        self._states_ranks = any(each["has_rank"] for each in tensors) or not any(each["shape"] for each in tensors)

    def _unused(self, name: str) -> str:
        name = name[:_LONGEST_NAME]
        while name in self._names:
            name = f"{name}_{len(self._names)}"
        self._names.add(name)
        return name

    def _bytes(self, inside: Array, offset: int, size: int) -> Array:
        """A flatbuffer ends at 2 GB, so a large model keeps its buffers behind it."""
        if offset <= 1:
            return np.asarray(inside, np.uint8)
        if offset + size > len(self._data):
            raise Damaged("a buffer lies outside the file")
        return np.frombuffer(self._data, np.uint8, size, offset)

    def _tensor(self, position: int, fields: Fields) -> Tensor:
        sizes, open_sizes = fields["shape"], fields["shape_signature"]
        if len(sizes) > limits.RANK or min(sizes, default=0) < 0 or len(open_sizes) not in (0, len(sizes)):
            raise Damaged("the shape of a tensor is not valid")
        name, kind = self._unused(fields["name"] or f"tensor_{position}"), enum_name("TensorType", fields["type"])
        tensor = Tensor(name, position, kind.lower(), tuple(sizes), is_variable=fields["is_variable"])
        if fields["buffer"] or self._fields["buffers"]:
            buffer = _at(self._fields["buffers"], fields["buffer"], "buffer")
            data = self._bytes(buffer["data"], buffer["offset"], buffer["size"])
            tensor.data = data if data.size else None
        if tensor.data is None and open_sizes and not tensor.is_variable:
            tensor.shape = tuple(None if mark < 0 else size for size, mark in zip(sizes, open_sizes, strict=True))
        elif tensor.data is None and not sizes and self._states_ranks and not fields["has_rank"]:
            tensor.shape = None
        tensor.quantization, tensor.sparsity = _quantization(fields["quantization"], sizes), fields["sparsity"]
        if fields["external_buffer"]:
            tensor.unreadable = "weights in another file"
        elif fields["quantization"] and fields["quantization"]["details"]:
            tensor.unreadable = fields["quantization"]["details"][0]
        return tensor

    def _operator(self, position: int, fields: Fields, tensors: Sequence[Tensor]) -> Operator:
        code = _at(self._fields["operator_codes"], fields["opcode_index"], "operator code")
        # The first field for it is one byte, which the ops have outgrown.
        builtin = enum_name("BuiltinOperator", max(code["builtin_code"], code["deprecated_builtin_code"]))
        op = (builtin == "CUSTOM" and code["custom_code"]) or builtin
        inputs = [None if each == _LEFT_OUT else _at(tensors, each, "tensor") for each in fields["inputs"]]
        outputs = [_at(tensors, each, "tensor") for each in fields["outputs"]]
        operator = Operator(outputs[0].name if outputs else self._unused(op), position, op, inputs, outputs)
        operator.intermediates = [_at(tensors, each, "tensor") for each in fields["intermediates"]]
        if builtin == "CUSTOM":
            where = fields["large_custom_options_offset"], fields["large_custom_options_size"]
            operator.custom_options = self._bytes(fields["custom_options"], *where).tobytes()
        elif options := fields["builtin_options"] or fields["builtin_options2"]:
            operator.options_table, operator.options = options
        for name, called in operator.options.items():
            if name.endswith("subgraph_index"):
                _at(self._fields["subgraphs"], called, "subgraph")
        return operator

    def subgraph(self, position: int, fields: Fields) -> Subgraph:
        tensors = [self._tensor(*each) for each in enumerate(fields["tensors"])]
        inputs, outputs = ([_at(tensors, each, "tensor") for each in fields[role]] for role in ("inputs", "outputs"))
        operators = [self._operator(*each, tensors) for each in enumerate(fields["operators"])]
        return Subgraph(position, tensors, inputs, outputs, operators)


def _signature(fields: Fields, subgraphs: Sequence[Subgraph]) -> Signature:
    subgraph = _at(subgraphs, fields["subgraph_index"], "subgraph")

    def ports(entries: list[Fields], own: list[Tensor]) -> dict[str, Tensor]:
        """In the order in which the interpreter lists them."""
        named = {entry["name"]: _at(subgraph.tensors, entry["tensor_index"], "tensor") for entry in entries}
        if not all(named) or not set(own).issuperset(named.values()):
            raise Damaged("a signature does not fit its subgraph")
        return dict(sorted(named.items(), key=lambda port: own.index(port[1])))

    return Signature(subgraph, ports(fields["inputs"], subgraph.inputs), ports(fields["outputs"], subgraph.outputs))


def read_model(path: Path) -> Model:
    """Weights stay in the file, which is mapped."""
    with messages.opened(path) as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if not has_mark(data[:8]):
        is_archive = data[:2] == b"PK"
        advice = "unpack it, and give the .tflite file that it holds" if is_archive else "copy or export it again"
        raise InputError(f"{path} is no TensorFlow Lite model: it lacks the mark TFL3.", advice=advice)
    try:
        fields = decode_model(data)
        if fields["version"] != _VERSION:
            cause = f"{path} has schema version {fields['version']}; like LiteRT, graphferry reads version {_VERSION}."
            raise InputError(cause, advice="export it again")
        reader = _Reader(data, fields)
        subgraphs = [reader.subgraph(*each) for each in enumerate(fields["subgraphs"])]
        _at(subgraphs, 0, "subgraph")
        signatures = {each["signature_key"] or "": _signature(each, subgraphs) for each in fields["signature_defs"]}
    except Damaged as reason:
        raise damaged(path, reason) from None
    return Model(path.absolute(), subgraphs, signatures)
