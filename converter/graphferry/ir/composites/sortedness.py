"""Sorting for vectors of ids, which mostly arrive in order."""

from __future__ import annotations

from graphferry.ir.composites.arrays import dim
from graphferry.ir.dtypes import INT64
from graphferry.ir.graph import Value
from graphferry.ir.primitives.control import cond
from graphferry.ir.primitives.elementwise import cast, equal, maximum, not_equal
from graphferry.ir.primitives.indexing import gather, nonzero
from graphferry.ir.primitives.layout import END, arange, reshape, slice_
from graphferry.ir.primitives.ordering import top_k
from graphferry.ir.primitives.reductions import all_, cumsum


def is_sorted(x: Value) -> Value:
    return all_(slice_(x, [0], [-1]) <= slice_(x, [1], [END]))


def stable_order(keys: Value) -> Value:
    """The positions that sort a vector of signed integers."""
    count = dim(keys, 0)
    (order,) = cond(is_sorted(keys), lambda: [arange(count)], lambda: [top_k(-1 - keys, count)[1]])
    return reshape(order, [count])


def runs(*keys: Value) -> tuple[Value, Value]:
    """Where each run of equal neighbours starts, and each element's run. The vectors of `keys` count together."""
    steps = arange(dim(keys[0], 0))
    starts = equal(steps, 0)
    for key in keys:
        starts |= not_equal(key, gather(key, maximum(steps - 1, 0)))
    return nonzero(starts), maximum(cumsum(cast(starts, INT64)) - 1, 0)
