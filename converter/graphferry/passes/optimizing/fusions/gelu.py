"""Find GELU in the arithmetic that spells it out, so that it runs as one kernel."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import DEEPEST_PRODUCT, either_order, number_of, operands, product_of
from graphferry.passes.patterns import Bindings, find_matches, replace_matches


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


def _match(result: Value, hidden: Callable[[], set[Value]]) -> Bindings | None:
    if result.dtype != FLOAT32 or not operands(result, p.mul, p.div):
        return None
    for step in product_of(result).factors:
        x, approximate = _gelu_of(step) or (None, False)
        if x is None or not product_of(result, x).is_(0.5, x, step):
            continue
        # Written with erfc, it keeps the digits of its tail. The kernels do not.
        if not operands(step, f.erfc) or result in hidden():
            return {"x": x, "approximate": approximate}
    return None


def fuse_gelu(graph: Graph) -> Graph:
    if not any(_gelu_of(node.outputs[0]) for node in graph.walk() if node.primitive in (p.add, f.erfc)):
        return graph
    hidden = cache(partial(hidden_activations, graph))
    return replace_matches(graph, find_matches(graph, partial(_match, hidden=hidden)), f.gelu)
