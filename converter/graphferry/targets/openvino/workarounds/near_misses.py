"""OpenVINO rewrites arithmetic by the rules of real numbers, and takes constants that are close for equal.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fusions.py::test_openvino_cancels_constants
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.weights import stored
from graphferry.passes.analyses.layers import layer_behind
from graphferry.passes.matching import either_order, looked_through, number_of, operands, product_of
from graphferry.targets.common.opaque import hide

_DEEPEST = 8
_MOVED_PAST = (p.neg, p.reshape, p.squeeze, p.unsqueeze, p.transpose, p.gather, p.broadcast_to)
# Moving a constant of this size costs the absolute tolerance. A layer's own sums are rounded more coarsely than that.
_HARMLESS_OFFSET, _HARMLESS_AFTER_A_LAYER = 32, 1024
_HARMLESS_FACTOR = 2.0**40


def _with_a_constant(x: Value) -> tuple[Value, float, bool] | None:
    """The other operand, the constant's greatest magnitude, and whether it is a factor."""
    for other, constant in either_order(x, p.add, p.sub, p.mul, p.div):
        if (array := stored(constant)) is not None and array.size:
            with np.errstate(all="ignore"):
                size = np.abs(1 / array if operands(x, p.div)[1:] == (constant,) else array).max()
            return other, float(size), bool(operands(x, p.mul, p.div))
    return None


def _merged_constants(result: Value) -> Iterator[Value]:
    """(x + a) * b becomes x * b + a * b and (x + a) - a becomes x, which differ where the sum rounds or cancels."""
    if (step := _with_a_constant(result)) is None:
        return
    x, gain = looked_through(step[0], *_MOVED_PAST), step[1] if step[2] else 1.0
    for _ in range(_DEEPEST):
        if (step := _with_a_constant(x)) is None:
            return
        inner, size, is_factor = step
        harmless = _HARMLESS_AFTER_A_LAYER if layer_behind(inner) else _HARMLESS_OFFSET
        if not (max(size, 1 / (gain or 1)) <= _HARMLESS_FACTOR if is_factor else size * gain <= harmless):
            yield x
            return
        x, gain = looked_through(inner, *_MOVED_PAST), gain * size if is_factor else gain


def _near_activations(node: Node) -> Iterator[Value]:
    """A true GELU is one primitive by now, so what is left of its form is something else."""
    result = node.outputs[0]
    for curve, one in either_order(result, p.add):
        if operands(curve, f.tanh, f.erf) and math.isclose(number_of(one) or 0, 1, rel_tol=0.1):
            yield curve
    if node.primitive in (p.mul, p.div) and 3e-5 < abs((product := product_of(result)).scale * 6 - 1) < 0.1:
        yield from (factor for factor in product.factors if operands(factor, f.clamp))  # nearly a hard sigmoid


def _has_tensor_beta(x: Value, scaled: Value) -> bool:
    return any(factor is x and beta.shape != () for factor, beta in either_order(scaled, p.mul))


def _near_swishes(result: Value) -> Iterator[Value]:
    """Swish takes a scalar beta. With any other, the fused operator does not load, or loses the broadcast."""
    for x, curve in either_order(result, p.mul):
        if (inner := operands(curve, f.sigmoid)) and _has_tensor_beta(x, inner[0]):
            yield curve
    if quotient := operands(result, p.div):
        for power, one in either_order(quotient[1], p.add):
            negated = [x for exponent in operands(power, f.exp) for x in operands(exponent, p.neg)]
            if negated and (one.shape != () or _has_tensor_beta(quotient[0], negated[0])):
                yield power


def hide_near_misses(graph: Graph) -> Graph:
    hidden: set[Value] = set()
    for node in graph.walk():
        if node.primitive in (p.add, p.sub, p.mul, p.div) and node.outputs[0].dtype in (FLOAT32, FLOAT64):
            hidden.update(_merged_constants(node.outputs[0]), _near_activations(node), _near_swishes(node.outputs[0]))
    return hide(graph, hidden)
