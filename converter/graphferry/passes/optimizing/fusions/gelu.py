"""Find GELU in the arithmetic that spells it out, so that it runs as one kernel."""

from __future__ import annotations

import math
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import DEEPEST_PRODUCT, either_order, number_of, operands, product_of
from graphferry.passes.rewriter import Rewriter


def _scaled(x: Value) -> list[Value]:
    """`x`, and what it is a multiple of."""
    found = [x]
    while len(found) <= DEEPEST_PRODUCT and (parts := operands(found[-1], p.mul, p.div, p.neg)):
        found.append(parts[-1] if number_of(parts[0]) is not None else parts[0])
    return found


def _gelu_of(step: Value) -> tuple[Value, bool] | None:
    """If `step` is twice the factor that GELU applies to some x: that x, and whether it is the tanh form."""
    for argument in operands(step, f.erfc):
        return next(((x, False) for x in _scaled(argument) if product_of(argument, x).is_(-math.sqrt(0.5), x)), None)
    for curve in (curve for one, curve in either_order(step, p.add) if number_of(one) == 1):
        for argument in operands(curve, f.erf):
            return next(((x, False) for x in _scaled(argument) if product_of(argument, x).is_(math.sqrt(0.5), x)), None)
        for argument in operands(curve, f.tanh):
            inner = product_of(argument)
            for x, cubic in either_order(inner.factors[0], p.add) if len(inner.factors) == 1 else ():
                if inner.is_(f.GELU_SLOPE, *inner.factors) and product_of(cubic, x).is_(f.GELU_CUBIC, x, x, x):
                    return x, True
    return None


class _Gelu(Rewriter):
    def __init__(self, hidden: set[Value]) -> None:
        super().__init__()
        self.hidden = hidden

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        result = node.outputs[0]
        if result.dtype == FLOAT32 and node.primitive in (p.mul, p.div):
            for x, approximate, step in ((*m, s) for s in product_of(result).factors if (m := _gelu_of(s))):
                # Written with erfc, it keeps the digits of its tail. The kernels do not.
                keeps_tail = bool(operands(step, f.erfc)) and result not in self.hidden
                if product_of(result, x).is_(0.5, x, step) and not keeps_tail:
                    return f.gelu(self.plain(x), approximate=approximate)
        return super().visit(node, inputs)


def fuse_gelu(graph: Graph) -> Graph:
    steps = (x for node in graph.walk() if node.primitive in (p.add, f.erfc) for x in node.outputs)
    return _Gelu(hidden_activations(graph)).run(graph) if any(map(_gelu_of, steps)) else graph
