"""OpenVINO's Unique compares every row of a matrix with every other.

Only a vector of numbers is quick, so rows are told apart one column at a time.

Needed for: OpenVINO 2026.5
Test: layer_tests/passes/test_unique_near_misses.py
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import FLOATS, INT32
from graphferry.ir.primitives.ordering import unique
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST

_UNROLLED = 4  # columns up to which no loop is written


def _numbers(x: Value) -> Value:
    return p.cast(unique(x)[1], INT32)


def _refine(groups: Value, column: Value) -> Value:
    """Number the distinct pairs. A pair's key may outgrow 32 bits, so the column goes in a digit at a time."""
    count = p.size(column)
    base = p.constant(GREATEST, INT32) // p.maximum(p.cast(count, INT32), 1)

    def iteration(groups: Value, rest: Value) -> list[Value]:
        return [p.any_(rest >= base), _numbers(groups * base + rest % base), rest // base]

    if count.bounds[1] <= math.isqrt(GREATEST):
        return _numbers(groups * base + _numbers(column))
    return p.loop(count > 0, [groups, _numbers(column)], iteration)[0]


def _unique_if_any(x: Value) -> list[Value]:
    """For no elements Unique leaves its results without a shape, so it gets a zero, and that is cut off again."""
    count = p.size(x)
    filled = p.concat(x, p.zeros([p.cast(p.equal(count, 0), INT32)], x.dtype), axis=0)
    with as_written():
        results = unique(filled)
    return [p.slice_(each, [0], [count]) for each in results]


@works_around(unique)
def unique_rows(x: Value) -> list[Value] | None:
    if x.dtype not in FLOATS and x.dtype != INT32:
        return unique(p.cast(x, INT32))
    if x.rank == 1:
        return None if isinstance(x.dims[0], int) else _unique_if_any(x)
    width, groups = p.dim(x, 1), _numbers(p.gather(x, 0, axis=1))
    if width.bounds[1] <= _UNROLLED:
        for column in range(1, width.bounds[1]):
            groups = _refine(groups, p.gather(x, column, axis=1))
        return unique(groups)

    def iteration(column: Value, groups: Value) -> list[Value]:
        return [column + 1 < width, column + 1, _refine(groups, p.gather(x, column, axis=1))]

    return unique(p.loop((width > 1) & (p.dim(x, 0) > 0), [p.as_size(1), groups], iteration)[1])
