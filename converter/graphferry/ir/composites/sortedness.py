"""Sorting for vectors of ids, which mostly arrive in order."""

from __future__ import annotations

from graphferry.ir.composites.arrays import dim
from graphferry.ir.graph import Value
from graphferry.ir.primitives.control import cond
from graphferry.ir.primitives.layout import END, arange, reshape, slice_
from graphferry.ir.primitives.ordering import top_k
from graphferry.ir.primitives.reductions import all_


def is_sorted(x: Value) -> Value:
    return all_(slice_(x, [0], [-1]) <= slice_(x, [1], [END]))


def stable_order(keys: Value) -> Value:
    """The positions that sort a vector of signed integers."""
    count = dim(keys, 0)
    (order,) = cond(is_sorted(keys), lambda: [arange(count)], lambda: [top_k(keys ^ -1, count)[1]])
    return reshape(order, [count])
