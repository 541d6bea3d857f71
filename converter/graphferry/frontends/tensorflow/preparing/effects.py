"""The writes that a request makes, though a cut may leave them out: the next request sees them all the same."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from graphferry.frontends.tensorflow.preparing.v1_control_flow import rebuild_control_flow
from graphferry.frontends.tensorflow.preparing.v1_frames import V1_OPS, inner_nodes
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Signature, Source
from graphferry.frontends.tensorflow.reading.training import trains
from graphferry.frontends.tensorflow.registry import is_writer


def writes(source: Source, node: SourceNode) -> bool:
    return any(map(is_writer, [node.op, *source.library.ops_inside(node)]))


def _ends_below(source: Source, outputs: Iterable[Tensor]) -> list[str]:
    """Without a signature, a request is what a user would fetch at or below the outputs, unless the graph trains."""
    nodes, starts = source.graph.nodes.values(), {tensor.node for tensor in outputs}
    if any(map(trains, nodes)):
        return []
    serving = [node for node in nodes if not is_writer(node.op) and node.op != "NoOp"]
    # A training step or an update of its own is fetched by itself, so what only follows a write is not among them.
    data_only = [SourceNode(node.name, node.op, node.inputs) for node in serving]
    below = source.graph.downstream(data_only, lambda node: node.name in starts)
    return sorted(below - source.saver_nodes - inner_nodes(source.graph))


def request_writes(source: Source, signature: Signature | None, outputs: Collection[Tensor]) -> list[str]:
    """The nodes of the uncut request that write, or hold a write. Its TensorFlow 1 control flow is rebuilt first."""
    graph = source.graph
    if signature is None and not any(writes(source, node) for node in graph.nodes.values()):
        return []
    ends = _ends_below(source, outputs) if signature is None else [t.node for t in signature.outputs.values()]
    roots = [*ends, *(tensor.node for tensor in outputs)]
    nodes = graph.needed(roots)
    if any(node.op in V1_OPS for node in nodes) and any(writes(source, node) for node in nodes):
        rebuild_control_flow(graph, source.library, roots, ())
        nodes = graph.needed(roots)
    return [node.name for node in nodes if writes(source, node)]
