"""Primitives that neither runtime has."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import checks
from graphferry.targets.common.workarounds import works_around


@works_around(checks.assume)
def drop_assumption(ok: Value) -> Value:
    return p.passed()


@works_around(p.ranges)
def ranges(starts: Value, splits: Value) -> Value:
    """The running sum of ones, with a jump where each row begins. A jump that wraps does no harm."""
    firsts = p.slice_(splits, [0], [-1])
    filled = p.nonzero(firsts < p.slice_(splits, [1], [p.END]))
    offsets = p.gather(starts - p.cast(firsts, starts.dtype), filled)
    jumps = offsets - p.slice_(p.concat(p.constant([1], starts.dtype), offsets, axis=0), [0], [-1])
    ones = p.full([p.last(splits)], 1, starts.dtype)
    return p.cumsum(p.scatter(ones, p.gather(firsts, filled), jumps, reduce="sum"))
