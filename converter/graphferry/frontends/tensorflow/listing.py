"""The weights, ops and nodes of a TensorFlow source, for `inspect`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from graphferry.frontends.contents import Contents, NodeInfo, TensorInfo, Weight
from graphferry.frontends.tensorflow.preparing.cuts import Cuts
from graphferry.frontends.tensorflow.preparing.interface import Input, needed_nodes
from graphferry.frontends.tensorflow.preparing.ports import Prepared
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.ir import Array, dtypes
from graphferry.support.errors import ConversionError, InputError

if TYPE_CHECKING:
    from graphferry.frontends.stablehlo.reading.module import Op

_SMALLEST_WEIGHT = 9  # elements; smaller integer constants are axes and shapes


def declared_input(port: Input) -> TensorInfo:
    return TensorInfo(port.name, dtypes.name(port.dtype), None if port.shape is None else list(port.shape))


def declared_output(source: Source, signature: str | None, name: str, tensor: Tensor) -> TensorInfo:
    """An output as the file states it, for a model whose shapes cannot be inferred."""
    stored = source.original.model.signature_def[signature].outputs if source.kind == "SavedModel" and signature else {}
    tensor = source.graph.producer(tensor)
    codes = source.graph.nodes[tensor.node].output_types()[tensor.output :] or [0]
    shape = tensors.shape_of(stored[name].tensor_shape) if name in stored else None
    try:
        dtype = dtypes.name(tensors.dtype_of(stored[name].dtype if name in stored else codes[0]))
    except (ConversionError, InputError):
        dtype = "unknown"
    return TensorInfo(name, dtype, None if shape is None else list(shape))


def ops_inside(node: SourceNode) -> list[Op]:
    """Those of its StableHLO module, if it has one that can be read."""
    if node.op != "XlaCallModule":
        return []
    from graphferry.frontends.stablehlo.reading.opening import open_module  # which few models need

    try:
        return list(open_module(node.attr("module").s).walk())
    except (ConversionError, InputError):
        return []


def _constants(nodes: Sequence[SourceNode]) -> Iterator[tuple[str, Array | None]]:
    for node in nodes:
        if node.op == "Const":
            with suppress(ConversionError):
                yield node.name.removesuffix("/saved"), node.constant()
        constants = (op for op in ops_inside(node) if op.kind == "stablehlo.constant")
        yield from ((op.origin_in(node.name), op.attributes["value"]) for op in constants)


def _weights(nodes: Sequence[SourceNode]) -> Iterator[Weight]:
    for name, array in _constants(nodes):
        if array is not None and (array.size >= _SMALLEST_WEIGHT or (array.ndim and array.dtype in dtypes.FLOATS)):
            size = sum(map(len, array.flat)) if array.dtype == dtypes.STRING else array.nbytes
            yield Weight(name, dtypes.name(array.dtype), list(array.shape), size)


def _listed(graph: SourceGraph, nodes: Sequence[SourceNode], main: Collection[SourceNode]) -> Iterator[NodeInfo]:
    cuts = Cuts(graph)
    for node in nodes:
        is_untyped = node in main and node.op in ("Identity", "Const")
        codes = [graph.type_code(Tensor(node.name))] if is_untyped else node.output_types()
        can_cut = node in main and bool(codes) and cuts.allows(Tensor(node.name))
        types = [schema.type_name(code) if code else "unknown" for code in codes]
        yield NodeInfo(node.name, node.op, list(map(str, node.inputs)), types, can_cut)


def _op_counts(source: Source, groups: Sequence[Sequence[SourceNode]]) -> Counter[str]:
    """Signatures that call one function each have a copy of its nodes, which share their attributes."""
    seen: dict[int, SourceNode] = {}
    counts: Counter[str] = Counter()
    for nodes in groups:
        own = [node for node in reachable(nodes, source.library) if _is_in_the_file(source, node)]
        new = [node for node in own if id(node.attrs) not in seen]
        counts.update([*(node.op for node in new), *(op.kind for node in new for op in ops_inside(node))])
        seen.update({id(node.attrs): node for node in own})
    return counts


def _is_in_the_file(source: Source, node: SourceNode) -> bool:
    """The readers add nodes for calls and their results, and for stored weights."""
    return not node.arguments and bool(node.attrs or not node.inlined or node.op not in ("Identity", "Const", "NoOp"))


def _as_saved(source: Source) -> Source:
    """With the file's own TensorFlow 1 control flow, and not the functions that it became."""
    return replace(source, graph=replace(source.graph, nodes=source.graph.nodes | source.graph.replaced))


def contents_of(source: Source, signatures: Sequence[Prepared], *, list_nodes: bool) -> Contents:
    groups = [needed_nodes(_as_saved(each.source), each.interface) for each in signatures]
    main = dict.fromkeys(node for group in groups for node in group)
    everything = list(reachable(main, source.library))
    weights = sorted(_weights(everything), key=lambda weight: -weight.bytes)
    counts = sorted(_op_counts(source, groups).items(), key=lambda pair: (-pair[1], pair[0]))
    graph = replace(source.graph, nodes=source.graph.nodes | {node.name: node for node in main})
    nodes = list(_listed(graph, everything, main)) if list_nodes else None
    return Contents(source.kind, source.tags, weights, dict(counts), nodes)
