"""WebGPU takes an Expand of uint8, and then has no shader for it."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, UINT8
from graphferry.passes.rewriter import Rewriter


def _expands_bytes(node: Node) -> bool:
    return node.primitive is p.broadcast_to and node.outputs[0].dtype == UINT8


class _InInt32(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if _expands_bytes(node):
            return p.cast(p.broadcast_to(p.cast(inputs[0], INT32), inputs[1]), UINT8)
        return super().visit(node, inputs)


def expand_bytes_as_int32(graph: Graph) -> Graph:
    return _InInt32().run(graph) if any(map(_expands_bytes, graph.walk())) else graph
