"""The reductions that checks are made of, on tensors that may be empty.

WebGPU and some releases of onnxruntime raise when they find the extreme of no elements, and others give 0.

Needed for: onnxruntime's WebGPU plug-in 0.5
Test: layer_tests/indexing/test_gather.py::test_empty
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, INT32, INT64
from graphferry.ir.primitives.reductions import Reduction, identity_of, is_never_empty
from graphferry.targets.common.workarounds import works_around


def may_be_empty(x: Value) -> bool:
    return x.shape is None or not all(is_never_empty(x, axis) for axis in range(x.rank))


def with_one_more(x: Value, fill: int) -> Value:
    """The elements of `x` in any shape, and `fill` too if there may be none."""
    return p.concat(p.flatten(x), p.constant([fill], x.dtype), axis=0) if may_be_empty(x) else x


@works_around(p.reduce)
def padded(x: Value, *, kind: Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value | None:
    whole = axes is None or (x.shape is not None and len(axes) == x.rank)
    if kind in ("sum", "prod") or x.dtype not in (BOOL, INT32, INT64) or keepdims or not whole or not may_be_empty(x):
        return None
    return p.reduce(with_one_more(x, identity_of(kind, x.dtype)), kind=kind)
