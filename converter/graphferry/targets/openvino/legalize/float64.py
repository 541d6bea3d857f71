"""OpenVINO computes float64 in float32. Refuse a model in which that shows, unless --allow-float32 is given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from graphferry.formats.metadata import Metadata, Port
from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, FLOATS, INTEGERS
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.copying import Sources, copied_into, copy_sources
from graphferry.passes.analyses.sizes import comes_from_sizes
from graphferry.support.errors import ConversionError
from graphferry.targets.openvino.legalize.overflow import NARROW
from graphferry.targets.openvino.workarounds.integers import EXACT_IN_FLOAT

# Rounding their operands gives the same as rounding their results.
_COMMUTE_WITH_ROUNDING = (p.neg, p.maximum, p.minimum, f.abs_, f.relu)
_KEEP_EXACT = (p.floor, f.ceil, f.round_, f.sign)
_WAYS_ON = "convert to ONNX, which has float64, or pass --allow-float32 if seven digits are enough"


def _is_extreme(node: Node) -> bool:
    return node.primitive is p.reduce and node.attrs["kind"] in ("max", "min")


def _fits_float32(x: Value) -> bool:
    """For a constant, or a value that is computed from operands which fit."""
    if x.const is not None:
        with np.errstate(over="ignore", under="ignore"):
            return np.array_equal(x.const.astype(FLOAT32), x.const, equal_nan=True)
    if x.node is not None and x.node.primitive is p.convert:
        source = x.node.inputs[0]
        return source.dtype not in INTEGERS or source.within(-EXACT_IN_FLOAT, EXACT_IN_FLOAT)
    return x.node is not None and x.node.primitive in _KEEP_EXACT


def _copies_of(values: Iterable[Value], sources: Sources) -> dict[Value, None]:
    readers: Sources = defaultdict(list)
    for copy, originals in sources.items():
        for original in originals:
            readers[original].append(copy)
    return copied_into(values, readers)


def _loses_digits(node: Node, rounded: dict[Value, None], split: dict[Value, None]) -> bool:
    op, result = node.primitive, node.outputs[0]
    if op is p.convert and result.dtype in FLOATS:
        return False
    if op in (p.shape_of, f.is_nan) or any(x in split for x in node.inputs):
        return False  # arithmetic on split values has a refusal of its own
    if result.dtype == FLOAT64 and not op.elementwise:
        return True  # a sum of many terms is rounded at each
    if result.dtype == FLOAT64 and op not in _KEEP_EXACT and all(map(comes_from_sizes, node.inputs)):
        return False  # it is either cast to float32 in the end, or refused where its last digits would count
    return any(x in rounded for x in node.inputs)


def _refusal(graph: Graph, metadata: Metadata, sources: Sources, output: Port, value: Value) -> ConversionError:
    origins = copied_into([value], sources)
    advice = _WAYS_ON
    if all(x.node is None or x.node.primitive.moves is not None or x.node.subgraphs for x in origins):
        inputs = [port.name for port, x in zip(metadata.inputs, graph.parameters, strict=True) if x in origins]
        advice = f"--split64 {','.join(dict.fromkeys([*inputs, output.name]))} keeps every digit; or {advice}"
    return ConversionError(f"the float64 output '{output.name}' would lose digits: {NARROW}.", value.origin, advice)


def refuse_lost_digits(graph: Graph, metadata: Metadata) -> None:
    """A float64 may be rounded once, if it is then only moved and cast to a narrower float."""
    if not (wide := {x for x in graph.values() if x.dtype == FLOAT64}):
        return
    sources = copy_sources(graph)
    nodes = [node for node in graph.walk() if not wide.isdisjoint([*node.inputs, *node.outputs])]
    for node in nodes:
        if node.primitive in _COMMUTE_WITH_ROUNDING or _is_extreme(node):
            sources[node.outputs[0]] = list(node.inputs)
    split_inputs = [x for x, port in zip(graph.parameters, metadata.inputs, strict=True) if port.split64]
    split = _copies_of(split_inputs, sources)
    rounded = _copies_of((x for x in wide if x not in sources and x not in split and not _fits_float32(x)), sources)
    for node in nodes:
        if node.outputs[0] not in sources and _loses_digits(node, rounded, split):
            raise ConversionError(f"this float64 step would lose digits: {NARROW}.", node.origin, _WAYS_ON)
    for port, value in zip(metadata.outputs, graph.results, strict=True):
        if value in rounded and not port.split64 and value not in split:
            raise _refusal(graph, metadata, sources, port, value)
