"""Find GELU and layer normalisation in the arithmetic that spells them out, so that each runs as one kernel.

Libraries order the factors as they like, so products and sums are compared as unordered lists.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphferry.ir import Array, Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Primitive
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.rewriter import Rewriter

_DEPTH = 4  # no spelling nests its products deeper


def _operands(x: Value, *ops: Primitive[..., Any]) -> tuple[Value, ...]:
    return x.node.inputs if x.node is not None and x.node.primitive in ops else ()


def _number(x: Value) -> float | None:
    return float(x.const) if x.const is not None and x.shape == () else None


def _close(have: float | None, want: float) -> bool:
    return have is not None and math.isclose(have, want, rel_tol=1e-6)


@dataclass
class _Product:
    scale: float = 1.0
    factors: list[Value] = field(default_factory=list)
    divisors: list[Value] = field(default_factory=list)

    def is_(self, scale: float, *factors: Value) -> bool:
        same = sorted(map(id, self.factors)) == sorted(map(id, factors))
        return same and not self.divisors and _close(self.scale, scale)


def _product(x: Value, whole: Value | None = None) -> _Product:
    """`x` taken apart into its factors, of which `whole` stays in one piece."""
    found = _Product()

    def take(x: Value, depth: int) -> None:
        op = x.node.primitive if x.node is not None and x is not whole and depth else None
        parts = x.node.inputs if x.node is not None else ()
        if (number := _number(x)) is not None:
            found.scale *= number
        elif op is p.mul or op is p.neg:
            found.scale *= -1 if op is p.neg else 1
            for part in parts:
                take(part, depth - 1)
        elif op is p.div:
            take(parts[0], depth - 1)
            if divisor := _number(parts[1]):
                found.scale /= divisor
            else:
                found.divisors.append(parts[1])
        elif op is f.power and (times := _number(parts[1])) in (2, 3):
            found.factors.extend([parts[0]] * int(times or 0))
        else:
            found.factors.append(x)

    take(x, _DEPTH)
    return found


def _either_order(x: Value) -> list[tuple[Value, ...]]:
    terms = _operands(x, p.add)
    return [terms, terms[::-1]] if terms else []


def _scaled(x: Value) -> list[Value]:
    """`x`, and what it is a multiple of."""
    found = [x]
    while len(found) <= _DEPTH and (parts := _operands(found[-1], p.mul, p.div, p.neg)):
        found.append(parts[-1] if _number(parts[0]) is not None else parts[0])
    return found


def _gelu_of(step: Value) -> tuple[Value, bool] | None:
    """If `step` is twice the factor that GELU applies to some x: that x, and whether it is the tanh form."""
    for argument in _operands(step, f.erfc):
        return next(((x, False) for x in _scaled(argument) if _product(argument, x).is_(-math.sqrt(0.5), x)), None)
    for curve in (curve for one, curve in _either_order(step) if _number(one) == 1):
        for argument in _operands(curve, f.erf):
            return next(((x, False) for x in _scaled(argument) if _product(argument, x).is_(math.sqrt(0.5), x)), None)
        for argument in _operands(curve, f.tanh):
            inner = _product(argument)
            for x, cubic in _either_order(inner.factors[0]) if len(inner.factors) == 1 else ():
                if inner.is_(f.GELU_SLOPE, *inner.factors) and _product(cubic, x).is_(f.GELU_CUBIC, x, x, x):
                    return x, True
    return None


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
    clamped = _operands(variance, p.maximum)
    if clamped and _number(clamped[1]) == 0 and (parts := _operands(clamped[0], p.sub)):
        squares, residues = _averaged(parts[0]), _operands(parts[1], p.mul)
        centred = _averaged(residues[0]) if residues and residues[0] is residues[1] else None
        if squares is not None and centred is not None and _product(squares).is_(1, centred, centred):
            return parts[0]
    return variance


def _deviation(root: Value) -> _Deviation | None:
    for variance, epsilon in (pair for total in _operands(root, f.sqrt) for pair in _either_order(total)):
        squares, number = _averaged(_uncorrected(variance)), _number(epsilon)
        if squares is None or number is None or number <= 0:
            continue
        square = _product(squares)
        centred = next(iter(square.factors), squares)
        parts = _operands(centred, p.sub)
        if parts and square.is_(1, centred, centred) and _averaged(parts[1]) is parts[0]:
            return _Deviation(parts[0], parts[1], centred, number)
    return None


def _row(x: Value, length: int) -> Array | None:
    """As a vector, if it is a constant that varies along the last axis only."""
    if x.const is None or x.const.shape[-1:] != (length,) or x.const.size != length:
        return None
    return x.const.ravel()


def _terms(x: Value, depth: int = 2) -> list[tuple[int, Value]]:
    if not depth or not (parts := _operands(x, p.add, p.sub)):
        return [(1, x)]
    sign = -1 if _operands(x, p.sub) else 1
    return [*_terms(parts[0], depth - 1), *((sign * inner, term) for inner, term in _terms(parts[1], depth - 1))]


class _Fusions(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        result, fused = node.outputs[0], None
        if result.dtype == FLOAT32 and node.primitive in (p.mul, p.div):
            fused = self._gelu(result)
        if fused is None and result.dtype == FLOAT32 and node.primitive in (p.mul, p.div, p.add, p.sub):
            fused = self._layer_norm(result)
        return super().visit(node, inputs) if fused is None else fused

    def _gelu(self, result: Value) -> Value | None:
        for x, approximate, step in ((*m, s) for s in _product(result).factors if (m := _gelu_of(s))):
            if _product(result, x).is_(0.5, x, step):
                return f.gelu(self.plain(x), approximate=approximate)
        return None

    def _layer_norm(self, result: Value) -> Value | None:
        """Either (x - mean) * gain + bias or x * gain - mean * gain + bias, with gain = scale / deviation."""
        terms = _terms(result)
        roots = (divisor for _, term in terms for divisor in _product(term).divisors)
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
            product = _product(term, found.x)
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


def fuse_patterns(graph: Graph) -> Graph:
    telling = (f.erf, f.erfc, f.tanh, reductions.mean)
    return _Fusions().run(graph) if any(node.primitive in telling for node in graph.walk()) else graph
