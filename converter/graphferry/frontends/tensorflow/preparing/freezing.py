"""`--freeze`: an input becomes a constant."""

from __future__ import annotations

from dataclasses import replace

from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array


def with_frozen_input(source: Source, tensor: Tensor, array: Array) -> Source:
    nodes = source.graph.nodes | {tensor.node: SourceNode(tensor.node, "Const", load=lambda: array)}
    signatures = {
        key: replace(signature, inputs={name: each for name, each in signature.inputs.items() if each != tensor})
        for key, signature in source.signatures.items()
    }
    graph, frozen = replace(source.graph, nodes=nodes), {**source.frozen, tensor: array}
    return replace(source, graph=graph, signatures=signatures, frozen=frozen)
