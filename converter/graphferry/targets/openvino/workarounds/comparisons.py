"""Up to 2026.5.0, OpenVINO compares integers in float32. That is exact if one side is small, as 0 is.

Needed for: OpenVINO up to 2026.5.0
Test: layer_tests/targets/test_wide_values.py::test_int32_is_exact_over_its_whole_range
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import INT32, INT64, UINT64
from graphferry.ir.graph import Primitive
from graphferry.targets.common.workarounds import works_around_each
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST
from graphferry.targets.openvino.workarounds.integers import EXACT_IN_FLOAT


def _negative_if_less(a: Value, b: Value) -> Value:
    difference = a - b
    if a.bounds[1] - b.bounds[0] <= GREATEST >= b.bounds[1] - a.bounds[0]:
        return difference
    # Where the signs differ the difference may wrap, and the sign of `a` is the answer.
    return difference ^ ((a ^ b) & (difference ^ a))


@works_around_each(p.equal, p.less, p.less_equal)
def with_zero(op: Primitive[..., Any], a: Value, b: Value) -> Value | None:
    if a.dtype not in (INT32, INT64, UINT64) or any(x.within(1 - EXACT_IN_FLOAT, EXACT_IN_FLOAT - 1) for x in (a, b)):
        return None
    a, b, zero = p.cast(a, INT32), p.cast(b, INT32), p.constant(0, INT32)
    with as_written():
        if op is p.equal:
            return p.equal(a - b, zero)
        return p.less(_negative_if_less(a, b), zero) if op is p.less else p.less_equal(zero, _negative_if_less(b, a))
