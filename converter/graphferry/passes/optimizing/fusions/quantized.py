"""Multiply quantized activations by quantized weights in integers, which is quicker and loses nothing."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import UINT8
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.quantized import dequantized, integer_matmul
from graphferry.passes.rewriter import Rewriter

_LONGEST_SUM = 2**31 // 255**2  # of products of bytes that an int32 is sure to hold
_RESHAPING = (p.reshape, p.transpose, p.squeeze, p.unsqueeze)


class _Factors(NamedTuple):
    levels: Value
    step: Value  # a scalar, or as large as the levels
    lowest: int | None


def _in_integers(x: _Factors, weights: _Factors) -> Value | None:
    table, steps = weights.levels.const, weights.step.const
    if x.lowest is None or x.levels.shape is None or table is None or steps is None:
        return None
    if table.ndim != 2 or not table.size or len(table) > _LONGEST_SUM:
        return None
    steps, zeros = np.broadcast_to(steps, table.shape), -table.min(0, initial=0)
    fits = np.all((table + zeros <= 255) & (zeros <= 255))
    if not (fits and np.all(steps == steps[0]) and np.isfinite(steps).all()):
        return None
    sums = integer_matmul(x.levels, p.constant(table + zeros, UINT8), p.constant(zeros, UINT8), lowest=x.lowest)
    # The columns' steps are relative, since --fp16 would take the digits of such small numbers.
    scaled = sums * (x.step * float(steps.max()))
    return scaled if steps.min() == steps.max() else scaled * p.constant(steps[0] / steps.max())


class _IntegerProducts(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.factors: dict[Value, _Factors] = {}  # by old value

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, known = node.primitive, [self.factors.get(x) for x in node.inputs]
        if op is dequantized:
            levels, step = inputs
            whole = step if step.shape == () else p.constant(np.broadcast_to(step.const, levels.shape))
            self.factors[node.outputs[0]] = _Factors(levels, whole, node.attrs["lowest"])
        if op in _RESHAPING and (source := known[0]):
            levels = op(source.levels, *inputs[1:], **node.attrs)
            step = source.step if source.step.shape == () else op(source.step, *inputs[1:], **node.attrs)
            self.factors[node.outputs[0]] = _Factors(levels, step, source.lowest)
        if op is matmul and known[0] and known[1] and (product := _in_integers(known[0], known[1])) is not None:
            return product
        return super().visit(node, inputs)


def fuse_quantized_products(graph: Graph) -> Graph:
    return _IntegerProducts().run(graph) if any(node.primitive is dequantized for node in graph.walk()) else graph
