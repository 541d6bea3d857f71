"""Find the outputs of a graph that has no signature."""

from __future__ import annotations

from graphferry.frontends.tensorflow.preparing import v1_frames
from graphferry.frontends.tensorflow.reading import schema, state
from graphferry.frontends.tensorflow.reading.graph import PLACEHOLDERS, SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.reading.training import OPTIMIZER, trains
from graphferry.support.errors import InputError

_NEVER_OUTPUTS = {*PLACEHOLDERS, *state.VARIABLES, *state.ASSIGNMENTS, "VarIsInitializedOp", "IsVariableInitialized"}
_SUMMARIES = {
    f"{kind}Summary{version}"
    for kind in ("Scalar", "Histogram", "Image", "Audio", "Tensor", "Merge")
    for version in ("", "V2")
}
_LISTED = 12


def _without_lists(graph: SourceGraph, last: list[SourceNode]) -> list[SourceNode]:
    """tf.map_fn and its like leave lists unread, and the counters of the loop that carries them."""
    lists = {node for node in last if schema.type_name(graph.type_code(Tensor(node.name))) == "variant"}
    loops = {node: node.inputs[0].node for node in last if node.op == "Identity" and node.inputs}
    loops = {node: loop for node, loop in loops.items() if node.name.startswith(f"{loop}/Identity")}
    spare = {loop for node, loop in loops.items() if node in lists}
    return [node for node in last if node not in lists and loops.get(node) not in spare]


def _unread(source: Source, nodes: list[SourceNode]) -> list[str]:
    """The tensors of the nodes that no other reads, apart from the machinery around variables and tables."""
    graph = source.graph
    called = {inner: outer for outer, inner in graph.aliases.items()}
    read = {called.get(tensor, tensor).node for node in nodes for tensor in (*node.inputs, *node.arguments)}
    read.update(name for node in nodes for name in node.controls)

    def incidental(node: SourceNode) -> bool:
        first = graph.nodes[node.inputs[0].node].op if node.inputs else None
        reads_variable = first in state.VARIABLES and node.name.endswith(("/read", "/Read/ReadVariableOp"))
        is_predicate = node.op == "Identity" and node.name.endswith("/pred_id")  # tf.cond makes one, used or not
        return reads_variable or is_predicate or node.op in _NEVER_OUTPUTS or node.name in source.saver_nodes

    def results(node: SourceNode) -> list[str]:
        count = 1 if node.op in v1_frames.MERGES else len(node.output_types())
        while Tensor(node.name, count) in graph.aliases:
            count += 1
        return [f"{node.name}:{output}" for output in range(count)]

    read.update(v1_frames.machinery(graph, read))
    last = [node for node in nodes if node.name not in read and not incidental(node) and results(node)]
    last = _without_lists(graph, last) or last
    # A stray constant is an output only where there is nothing else.
    computed = [node for node in last if node.inputs or Tensor(node.name) in graph.aliases]
    return [name for node in computed or last for name in results(node)]


def final_tensors(source: Source) -> dict[str, Tensor]:
    nodes = [node for node in source.graph.nodes.values() if not node.inlined and node.op not in _SUMMARIES]
    if step := next((node for node in nodes if OPTIMIZER.fullmatch(node.op)), None):
        training = source.graph.downstream(nodes, trains)
        choices = _unread(source, [node for node in nodes if node.name not in training])
        raise InputError(
            "this graph trains a model, and does not say which tensors are its predictions.",
            step.name,
            "name them with --outputs",
            [f"its forward pass ends in {', '.join(choices[:_LISTED])}"] if choices else [],
        )
    return {name: source.graph.tensor(name) for name in _unread(source, nodes)}
