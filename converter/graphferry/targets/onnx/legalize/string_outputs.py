"""Strings from bytes, for an output. Only StringConcat makes a string, so neighbours are joined until one is left."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import STRING
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.strings import make_strings
from graphferry.oplib.strings import vectors as v
from graphferry.support.diagnostics import warn
from graphferry.support.errors import ConversionError
from graphferry.support.options import DEFAULT_OPSET
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers

_CONCAT_OPSET = 20


@primitive(elementwise=True)
def concat_strings(first: Value, second: Value) -> Value:
    return emit(concat_strings, [first, second], Spec(STRING, first.shape))


@lowers(concat_strings)
def string_concat(b: Builder, first: str, second: str) -> str:
    return b.op("StringConcat", first, second)


def opset_for_strings(graph: Graph, opset: int) -> int:
    """The default opset gives way to the first that can make a string. One that was chosen does not."""
    maker = next((node for node in graph.walk() if node.primitive is concat_strings), None)
    if maker is None or opset >= _CONCAT_OPSET:
        return opset
    cause = f"the model returns a string that it computes, which needs ONNX opset {_CONCAT_OPSET}"
    if opset != DEFAULT_OPSET:
        raise ConversionError(f"{cause}.", maker.origin, f"--opset {_CONCAT_OPSET}")
    warn(f"{cause}, so the file has that opset")
    return _CONCAT_OPSET


def _join_neighbours(splits: Value, pieces: Value) -> list[Value]:
    """Piece 0 is empty, and the splits count from piece 1."""
    counts = shift_right(v.differences(splits) + 1, 1)
    halved = p.row_splits(counts)
    rows, places = v.places(halved)
    first = p.gather(splits, rows) + places * 2 + 1
    second = p.where(first < p.gather(splits, rows + 1), first + 1, 0)
    joined = concat_strings(*(p.gather(pieces, v.prepend(0, each)) for each in (first, second)))
    return [p.any_(counts > 1), halved, joined]


@works_around(make_strings)
def join_bytes(splits: Value, data: Value) -> Value:
    single = p.constant(np.array([b"", *(bytes([byte]) for byte in range(256))], STRING))
    first = [splits, p.gather(single, v.prepend(0, data + 1))]
    splits, pieces = p.loop(p.any_(v.differences(splits) > 1), first, _join_neighbours)
    return p.gather(pieces, p.where(v.differences(splits) > 0, v.but_first(splits), 0))
