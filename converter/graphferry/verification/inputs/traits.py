"""What a graph says of each of its inputs, from which valid values follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Input, Interface, needed_nodes
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating.translation import Translation, survey
from graphferry.ir import Array, Graph
from graphferry.ir.dtypes import DType
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError
from graphferry.support.options import DeclaredShape
from graphferry.verification.inputs.encoded import encoded_kinds
from graphferry.verification.inputs.generators import Values
from graphferry.verification.inputs.ir_uses import uses_in_ir
from graphferry.verification.inputs.uses import UseFinder, Uses

_MOST_GUESSED = 2**22  # elements in a shape that is taken from the graph for an input of unknown rank


@dataclass(frozen=True)
class Traits:
    name: str
    dtype: DType
    shape: DeclaredShape
    uses: Uses
    likely_shapes: list[list[int | None]] = field(default_factory=list)  # where its rank is unknown
    encodings: list[Values] = field(default_factory=list)  # where the host decodes it


def _keys_of(source: Source, handle: Tensor) -> Array | None:
    """TensorFlow fills the table and lists it, so this holds for every way of filling one."""
    attrs = source.graph.nodes[handle.node].attrs
    if "key_dtype" not in attrs:
        return None
    types = {"Tkeys": attrs["key_dtype"], "Tvalues": attrs["value_dtype"]}
    node = SourceNode(source.graph.unused_name("keys"), "LookupTableExportV2", [handle], attrs=types)
    extended = replace(source, graph=SourceGraph({**source.graph.nodes, node.name: node}, source.graph.aliases))
    try:
        return np.sort(Reference(extended, {}, {"keys": Tensor(node.name)}).run({})["keys"].ravel())
    except Rejected:
        return None


def _table_keys(source: Source, port: Input, uses: Uses) -> Array:
    listed = [_keys_of(source, handle) for handle in dict.fromkeys(uses.tables)]
    usable = [keys for keys in listed if keys is not None and (keys.dtype == object) == (port.dtype == object)]
    keys = np.concatenate(usable) if usable else np.array([], port.dtype)
    return np.asarray(keys[keys.astype(port.dtype) == keys], port.dtype)


def _reshaped_to(graph: SourceGraph, nodes: Sequence[SourceNode], port: Input) -> list[list[int | None]]:
    """The shape that the model first gives an input, if any. Old graphs state its size nowhere else."""

    def sizes_in(node: SourceNode) -> list[int]:
        return node.constant().ravel().tolist() if node.op == "Const" else [-1]

    for node in nodes:
        if node.op == "Reshape" and len(node.inputs) == 2 and graph.producer(node.inputs[0]) == port.tensor:
            shape = graph.nodes[graph.producer(node.inputs[1]).node]
            parts = [graph.nodes[each.node] for each in shape.inputs] if shape.op == "Pack" else [shape]
            sizes = [size for part in parts for size in sizes_in(part)]
            if 1 < math.prod(map(abs, sizes)) <= _MOST_GUESSED:
                return [[None if size < 0 else size for size in sizes]]
    return []


def translated_for_verifying(source: Source, interface: Interface) -> Translation:
    """With whatever flags that takes. It has no graph if it is refused: another converter may have made the file."""
    try:
        with collecting():
            return survey(source, replace(interface, carries_state=True, allows_random=True))
    except GraphferryError:
        return Translation()


def traits_in_tensorflow(source: Source, interface: Interface, graph: Graph | None) -> list[Traits]:
    """`graph` is its IR, if it can be translated."""
    finder = UseFinder(source, nodes := needed_nodes(source, interface))
    in_ir, found = uses_in_ir(graph) if graph else None, []
    encodings = encoded_kinds(graph, [port.name for port in interface.inputs]) if graph else {}
    for position, port in enumerate(interface.inputs):
        uses = finder.uses_of(port.tensor)
        uses.keys = _table_keys(source, port, uses)
        uses.rows = in_ir[position].rows if in_ir else []
        if in_ir and uses.reaches_xla:  # whose insides only the IR shows
            uses.roles |= in_ir[position].roles
        likely_shapes = _reshaped_to(source.graph, nodes, port) if port.shape is None else []
        found.append(Traits(port.name, port.dtype, port.shape, uses, likely_shapes, encodings.get(port.name, [])))
    return found


def with_fixed_sizes(inputs: Sequence[Traits], files: Sequence[Metadata]) -> list[Traits]:
    """A file may have been converted for fewer shapes than the source takes."""
    named = {port.name.removesuffix(":0"): port for port in inputs}
    for stored in (port for metadata in files for port in metadata.inputs if port.shape is not None):
        port, fixed = named.get(name := stored.name.removesuffix(":0")), stored.shape or []
        if port is not None and len(dims := [None] * len(fixed) if port.shape is None else port.shape) == len(fixed):
            pairs = zip(dims, fixed, strict=True)
            shape = [size if isinstance(size, int) and not isinstance(dim, int) else dim for dim, size in pairs]
            named[name] = replace(port, shape=shape)
    return list(named.values())
