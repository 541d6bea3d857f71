"""Find layer normalisation in the arithmetic that spells it out, so that it runs as one kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.ir import Array, Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.matching import either_order, number_of, operands, product_of
from graphferry.passes.rewriter import Rewriter


def _averaged(x: Value) -> Value | None:
    """What `x` is the mean of, along a last axis that it keeps."""
    if x.node is None or x.node.primitive is not reductions.mean or x.shape is None:
        return None
    return x.node.inputs[0] if x.node.attrs == {"axes": (x.rank - 1,), "keepdims": True} else None


@dataclass
class _Deviation:
    """The square root of the variance of `x`, plus epsilon."""

    x: Value
    mean: Value
    centred: Value
    epsilon: float


def _uncorrected(variance: Value) -> Value:
    """tf.nn.moments subtracts the squared mean of the centred values, which is zero but for rounding."""
    clamped = operands(variance, p.maximum)
    if clamped and number_of(clamped[1]) == 0 and (parts := operands(clamped[0], p.sub)):
        squares, residues = _averaged(parts[0]), operands(parts[1], p.mul)
        centred = _averaged(residues[0]) if residues and residues[0] is residues[1] else None
        if squares is not None and centred is not None and product_of(squares).is_(1, centred, centred):
            return parts[0]
    return variance


def _deviation(root: Value) -> _Deviation | None:
    for variance, epsilon in (pair for total in operands(root, f.sqrt) for pair in either_order(total, p.add)):
        squares, number = _averaged(_uncorrected(variance)), number_of(epsilon)
        if squares is None or number is None or number <= 0:
            continue
        square = product_of(squares)
        centred = next(iter(square.factors), squares)
        parts = operands(centred, p.sub)
        if parts and square.is_(1, centred, centred) and _averaged(parts[1]) is parts[0]:
            return _Deviation(parts[0], parts[1], centred, number)
    return None


def _row(x: Value, length: int) -> Array | None:
    """As a vector, if it is a constant that varies along the last axis only."""
    if x.const is None or x.const.shape[-1:] != (length,) or x.const.size != length:
        return None
    return x.const.ravel()


def _terms(x: Value, depth: int = 2) -> list[tuple[int, Value]]:
    if not depth or not (parts := operands(x, p.add, p.sub)):
        return [(1, x)]
    sign = -1 if operands(x, p.sub) else 1
    return [*_terms(parts[0], depth - 1), *((sign * inner, term) for inner, term in _terms(parts[1], depth - 1))]


class _LayerNorm(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        result = node.outputs[0]
        may_end_one = result.dtype == FLOAT32 and node.primitive in (p.mul, p.div, p.add, p.sub)
        fused = self._layer_norm(result) if may_end_one else None
        return super().visit(node, inputs) if fused is None else fused

    def _layer_norm(self, result: Value) -> Value | None:
        """Either (x - mean) * gain + bias or x * gain - mean * gain + bias, with gain = scale / deviation."""
        terms = _terms(result)
        roots = (divisor for _, term in terms for divisor in product_of(term).divisors)
        root, found = next(((root, found) for root in roots if (found := _deviation(root))), (None, None))
        if (
            found is None
            or not isinstance(length := found.x.dims[-1], int)
            or not length
            or result.shape != found.x.shape
        ):
            return None
        bias: Array = np.zeros(length)
        gains: dict[Value, Array] = {}
        for sign, term in terms:
            product = product_of(term, found.x)
            varying = [factor for factor in product.factors if _row(factor, length) is None]
            rows = [row for factor in product.factors if (row := _row(factor, length)) is not None]
            if (row := _row(term, length)) is not None:
                bias = bias + sign * row
            elif product.divisors == [root] and len(varying) == 1 and varying[0] not in gains:
                gains[varying[0]] = np.prod([np.full(length, sign * product.scale), *rows], axis=0)
            else:
                return None
        split = gains.keys() == {found.x, found.mean} and np.array_equal(gains[found.x], -gains[found.mean])
        if not split and gains.keys() != {found.centred}:
            return None
        scale = p.constant(gains[found.x if split else found.centred], FLOAT32)
        return reductions.layer_norm(self.plain(found.x), scale, p.constant(bias, FLOAT32), epsilon=found.epsilon)


def fuse_layer_norm(graph: Graph) -> Graph:
    roots = (node.outputs[0] for node in graph.walk() if node.primitive is f.sqrt)
    return _LayerNorm().run(graph) if any(map(_deviation, roots)) else graph
