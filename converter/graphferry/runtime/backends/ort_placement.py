"""Where onnxruntime ran the operators that make a model's outputs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import onnx

from graphferry.formats.metadata import CHECK_OUTPUT

# These pass a result on; the operator that made it is the one before them.
_PLUMBING = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Cast")


def _makers(graph: onnx.GraphProto, name: str, outer: dict[str, onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Nothing, for an input or a constant."""
    producers = outer | {output: node for node in graph.node for output in node.output}
    while (node := producers.get(name)) and node.op_type in _PLUMBING:
        name = node.input[0]
    if node and node.op_type == "If":
        for branch in node.attribute:
            yield from _makers(branch.g, branch.g.output[list(node.output).index(name)].name, producers)
    elif node:
        yield node


def strays(model: Path, profile: Path, provider: str) -> list[str]:
    """The profile does not name a node that was fused, folded or in a branch not taken."""
    events = json.loads(profile.read_bytes())
    ran = {e["name"].removesuffix("_kernel_time"): e["args"].get("provider") for e in events if e["cat"] == "Node"}
    graph = onnx.load(model, load_external_data=False).graph
    nodes = (node for port in graph.output if port.name != CHECK_OUTPUT for node in _makers(graph, port.name, {}))
    found = (f"{node.op_type} ran on {ran[node.name]}" for node in nodes if ran.get(node.name, provider) != provider)
    return list(dict.fromkeys(found))
