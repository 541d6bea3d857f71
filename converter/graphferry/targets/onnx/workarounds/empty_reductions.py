"""Extremes of integers, such as checks are made of, on tensors that may be empty.

WebGPU and some releases of onnxruntime raise when they find the extreme of no elements, and others give 0.

Needed for: onnxruntime's WebGPU plug-in 0.5, and onnxruntime 1.23
Test: layer_tests/indexing/test_gather.py::test_empty
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, INT32, INT64, INTEGERS
from graphferry.ir.primitives.reductions import Reduction, identity_of, is_never_empty
from graphferry.passes.patterns import rebuilt, replace_nodes
from graphferry.targets.common.workarounds import works_around


def may_be_empty(x: Value) -> bool:
    return x.shape is None or not all(is_never_empty(x, axis) for axis in range(x.rank))


def with_one_more(x: Value, fill: int) -> Value:
    """The elements of `x` in any shape, and `fill` too if there may be none."""
    return p.concat(p.flatten(x), p.constant([fill], x.dtype), axis=0) if may_be_empty(x) else x


def _gets_one_more(x: Value, axes: Sequence[int] | None, keepdims: bool) -> bool:
    whole = axes is None or (x.shape is not None and len(axes) == x.rank)
    return x.dtype in (BOOL, INT32, INT64) and whole and not keepdims


@works_around(p.reduce)
def padded(x: Value, *, kind: Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value | None:
    if kind in ("sum", "prod") or not _gets_one_more(x, axes, keepdims) or not may_be_empty(x):
        return None
    return p.reduce(with_one_more(x, identity_of(kind, x.dtype)), kind=kind)


def _may_give_zero_for_nothing(node: Node) -> bool:
    if node.primitive is not p.reduce or node.attrs["kind"] not in ("max", "min"):
        return False
    x, axes = node.inputs[0], node.attrs["axes"]
    if x.dtype not in INTEGERS or _gets_one_more(x, axes, node.attrs["keepdims"]):
        return False
    return x.shape is None or not all(is_never_empty(x, axis) for axis in axes)


def _or_identity(node: Node, x: Value) -> Value:
    """If `x` is empty and the result is not, then it is the reduced axes that are."""
    return p.where(p.size(x) > 0, rebuilt(node, x), p.constant(identity_of(node.attrs["kind"], x.dtype), x.dtype))


def fill_extremes_of_nothing(graph: Graph) -> Graph:
    return replace_nodes(graph, _may_give_zero_for_nothing, _or_identity)
