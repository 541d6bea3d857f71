"""Save one node, with its real inputs, as a case that the layer-test harness runs."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.oracle.flat_graph import FlatGraph
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.support.staging import staged
from graphferry.verification.localize.search import Locator
from graphferry.verification.recording import cases
from graphferry.verification.recording.cases import Case, Trial

FAILURES = Path(".graphferry", "failures")
_LARGEST_GRAPH = 2**30


def _nearest_values(locator: Locator, node: SourceNode) -> list[Tensor]:
    """Where to cut: weights, tables and lists stay in the graph, and all else is fed."""
    pending, cut = list(dict.fromkeys(node.inputs)), []
    for tensor in pending:
        if tensor in locator.values:
            cut.append(tensor)
        else:
            pending.extend(t for t in dict.fromkeys(locator.source.graph.nodes[tensor.node].inputs) if t not in pending)
    return cut


def save_excerpt(locator: Locator, node: SourceNode, parent: Path) -> Path | None:
    """None if the node's weights do not fit in a GraphDef, or it has no result to compare."""
    tf = import_tensorflow("saving a case")
    inputs, outputs = _nearest_values(locator, node), [t for t in locator.values if t.node == node.name]
    flat = FlatGraph(locator.source, inputs, outputs)
    if not outputs or sum(getattr(weight, "nbytes", 0) for weight in flat.weights.values()) > _LARGEST_GRAPH:
        return None
    feeds = {flat.name_of(tensor): locator.values[tensor] for tensor in inputs}
    for node_def in flat.proto.node:
        if (name := f"{node_def.name}:0") in flat.weights:
            node_def.op = "Const"
            node_def.attr["value"].tensor.ParseFromString(tf.make_tensor_proto(flat.weights[name]).SerializeToString())
        elif name in feeds:
            node_def.attr["shape"].shape.ParseFromString(
                tf.TensorShape(feeds[name].shape).as_proto().SerializeToString()
            )
        elif node_def.name in flat.setup:
            # A GraphDef's reader knows a variable's initializer by this name.
            node_def.name = f"{node_def.input[0].partition(':')[0]}/Assign"
    graph = flat.proto.SerializeToString(deterministic=True)
    folder = parent / f"{re.sub(r'[^A-Za-z0-9_]+', '-', node.name)[-60:]}-{hashlib.sha256(graph).hexdigest()[:8]}"
    trial = Trial(feeds, {flat.name_of(tensor): locator.values[tensor] for tensor in outputs})
    with staged() as place:
        place(folder / cases.GRAPH).write_bytes(graph)
        cases.write_case(Case(node.name, {}, [trial]), place(folder / cases.MANIFEST).parent)
    return folder
