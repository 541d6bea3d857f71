"""The maximum or minimum of 64-bit integers, from their int32 words."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives.reductions import Reduction, identity_of
from graphferry.passes.rewriter import Pair


def extreme_words(
    kind: Reduction, combine: Callable[..., Value], spread: Callable[[Value], list[Value]], *operands: Pair
) -> Pair:
    """The extreme high word first; then the extreme low word among the elements that have it.

    Both words must be ordered as signed numbers. `spread` puts a result beside the elements of each operand.
    """
    high = combine(*(x.second for x in operands))
    loser = identity_of(kind, INT32)
    rivals = [p.where(p.equal(x.second, best), x.first, loser) for x, best in zip(operands, spread(high), strict=True)]
    return Pair(combine(*rivals), high)


def reduce_words(x: Pair, *, kind: Reduction, axes: Sequence[int] | None, keepdims: bool) -> Pair:
    def spread(high: Value) -> list[Value]:
        return [high if keepdims or axes is None else p.unsqueeze(high, axes=axes)]

    return extreme_words(kind, lambda words: p.reduce(words, kind=kind, axes=axes, keepdims=keepdims), spread, x)
