"""`size / 2` is a float64 in TensorFlow. Where such a number is rounded or compared, integers give the same result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT64, INT64, INTEGERS
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.sizes import comes_from_sizes
from graphferry.passes.rewriter import Rewriter

_LARGEST_TERM = 2**20  # of a constant's fraction


@dataclass(frozen=True)
class _Ratio:
    """A float64 holds it exactly if the denominator is a power of two. Otherwise it has been rounded once."""

    numerator: Value
    denominator: Value  # positive

    @property
    def is_exact(self) -> bool:
        low, high = self.denominator.bounds
        return low == high and low & (low - 1) == 0

    def floor(self) -> Value:
        return self.numerator // self.denominator

    def ceil(self) -> Value:
        return -(-self.numerator // self.denominator)

    def truncate(self) -> Value:
        return self.floor() if self.numerator.bounds[0] >= 0 else p.where(self.numerator < 0, self.ceil(), self.floor())

    def round(self) -> Value:
        """Halves go to the even neighbour."""
        lower, rest = self.floor(), self.numerator % self.denominator
        return lower + p.cast(rest + lower % 2 > self.denominator - rest, INT64)


def _whole(x: Value) -> _Ratio:
    return _Ratio(p.cast(x, INT64), p.constant(1, INT64))


def _of_constant(x: Value) -> _Ratio | None:
    if x.const is None or x.dtype != FLOAT64 or not x.const.size or not (np.abs(x.const) < _LARGEST_TERM).all():
        return None
    for denominator in (2**power for power in range(8)):
        if not (x.const * denominator % 1).any():
            return _Ratio(p.constant(x.const * denominator, INT64), p.constant(denominator, INT64))
    return None


def _quotient(a: _Ratio, b: _Ratio) -> _Ratio | None:
    denominator = a.denominator * b.numerator
    if denominator.const is not None and denominator.bounds[0] <= 0:
        return None
    return _Ratio(a.numerator * b.denominator, denominator)


def _combined(op: object, a: _Ratio, b: _Ratio) -> _Ratio | None:
    """Of exact operands."""
    if op is p.div:
        return _quotient(a, b)
    if op is p.mul:
        return _Ratio(a.numerator * b.numerator, a.denominator * b.denominator)
    for each in (p.add, p.sub, p.maximum, p.minimum):
        if op is each:
            return _Ratio(each(a.numerator * b.denominator, b.numerator * a.denominator), a.denominator * b.denominator)
    return None


def _defined(ratio: _Ratio) -> _Ratio:
    if ratio.denominator.bounds[0] > 0:
        return ratio
    p.enforce(ratio.denominator > 0, cause="a size is divided by a number that is not positive")
    return _Ratio(ratio.numerator, p.maximum(ratio.denominator, 1))


_ROUNDINGS: dict[object, Any] = {p.floor: _Ratio.floor, f.ceil: _Ratio.ceil, f.round_: _Ratio.round}


class _SizeRatios(Rewriter):
    """Each float is built as it was, and drops out if all its readers take its ratio."""

    def __init__(self) -> None:
        super().__init__()
        self.ratios: dict[Value, _Ratio] = {}

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, result = node.primitive, super().visit(node, inputs)
        if op is p.convert and result.dtype == FLOAT64 and inputs[0].dtype in INTEGERS:
            if comes_from_sizes(inputs[0]):
                self.ratios[result] = _whole(inputs[0])
            return result
        if not op.elementwise or self.ratios.keys().isdisjoint(inputs):
            return result
        ratios = [ratio for x in inputs if (ratio := self.ratios.get(x) or _of_constant(x))]
        if len(ratios) < len(inputs):
            return result
        if op is p.convert and result.dtype in INTEGERS:
            return p.cast(_defined(ratios[0]).truncate(), result.dtype)
        if op in _ROUNDINGS:
            whole = _ROUNDINGS[op](_defined(ratios[0]))
            self.ratios[result := p.cast(whole, FLOAT64)] = _whole(whole)
        elif op in (p.equal, p.less, p.less_equal) and any(ratio.is_exact for ratio in ratios):
            a, b = map(_defined, ratios)
            return op(a.numerator * b.denominator, b.numerator * a.denominator)
        elif len(ratios) == 2 and all(ratio.is_exact for ratio in ratios) and (ratio := _combined(op, *ratios)):
            self.ratios[result] = ratio
        return result


def divide_sizes_as_integers(graph: Graph) -> Graph:
    casts = (node for node in graph.walk() if node.primitive is p.convert and node.attrs["dtype"] == FLOAT64)
    return _SizeRatios().run(graph) if any(comes_from_sizes(node.inputs[0]) for node in casts) else graph
