"""The first wrong op inside a StableHLO module. TensorFlow runs a copy of the module that returns every value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from graphferry.frontends.base import InnerValue
from graphferry.frontends.stablehlo.reading.opening import open_module, with_jaxlib
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array

if TYPE_CHECKING:
    from graphferry.frontends.stablehlo.reading import module


def result_origins(node: SourceNode) -> list[str]:
    """A file has a module's results under the names of the ops that make them."""
    if node.op != "XlaCallModule":
        return [node.name]
    return [x.op.origin_in(node.name) for x in open_module(node.attr("module").s).results if x.op]


def _calling(node: SourceNode, name: str, bytecode: bytes, further: Sequence[module.Tensor]) -> SourceNode:
    attrs = {key: schema.message_type("AttrValue")() for key in ("module", "Tout", "Sout")}
    attrs["module"].s = bytecode
    attrs["Tout"].list.type.extend([*node.output_types(), *(tensors.code_of(x.dtype) for x in further if x.dtype)])
    for _ in attrs["Tout"].list.type:
        attrs["Sout"].list.shape.add(unknown_rank=True)
    kept = {key: attr for key, attr in node.attrs.items() if not key.startswith("_")}
    return SourceNode(name, node.op, node.inputs, attrs={**kept, **attrs})


def values_in_module(
    source: Source, interface: Interface, node: SourceNode, feeds: Mapping[str, Array]
) -> list[InnerValue]:
    """A branch or a loop counts as one op."""
    bytecode, further = with_jaxlib("exposing", "with_inner_results", node.attr("module").s)
    copy = _calling(node, source.graph.unused_name("exposed"), bytecode, [tensor for _, tensor in further])
    extended = replace(source, graph=SourceGraph({**source.graph.nodes, copy.name: copy}, source.graph.aliases))
    asked = {str(i): Tensor(copy.name, len(node.output_types()) + i) for i in range(len(further))}
    answers = Reference(extended, {port.name: port.tensor for port in interface.inputs}, asked).run(feeds)
    values: dict[module.Place, list[Array]] = {}
    for (place, _), answer in zip(further, answers.values(), strict=True):
        values.setdefault(place, []).append(answer)

    found: list[InnerValue] = []
    stands_for: dict[module.Op, list[str]] = {}  # an op that has no value passes on those that it reads
    for op in open_module(node.attr("module").s).ops:
        reads = list(dict.fromkeys(name for x in op.reads() if x.op for name in stands_for.get(x.op, ())))
        origin, kind = op.origin_in(node.name), f"{op.kind}, traced at {op.location}" if op.location else op.kind
        stands_for[op] = [origin] if op.place in values else reads
        found += [InnerValue(origin, kind, reads, value) for value in values.get(op.place, ())]
    return found
