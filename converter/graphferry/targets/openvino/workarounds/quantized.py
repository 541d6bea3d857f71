"""OpenVINO's int8 kernels saturate their sums on CPUs without VNNI, and a file cannot know where it will run."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.quantized import integer_matmul
from graphferry.passes.rewriter import Rewriter


class _InFloats(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is not integer_matmul:
            return super().visit(node, inputs)
        levels, weights, zeros = inputs
        return matmul(levels, p.cast(weights, levels.dtype) - p.cast(zeros, levels.dtype))


def multiply_levels_as_floats(graph: Graph) -> Graph:
    return _InFloats().run(graph) if any(node.primitive is integer_matmul for node in graph.walk()) else graph
