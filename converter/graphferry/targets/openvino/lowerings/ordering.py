"""Primitives that sort elements, or tell them apart."""

from __future__ import annotations

from graphferry.ir.primitives import ordering
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers
from graphferry.targets.openvino.workarounds.sorting import unstable_top_k


@lowers(ordering.top_k, unstable_top_k)
def top_k(b: Builder, x: Output, k: Output) -> list[Output]:
    stable = b.node.primitive is ordering.top_k
    return b.ops("TopK", x, k, axis=-1, mode="max", sort="value", index_element_type="i32", stable=stable)


@lowers(ordering.unique)
def unique(b: Builder, x: Output) -> list[Output]:
    """Unique fills in its other results only if the numbers are read. They take the first number, which is 0."""
    _, first, numbers, counts = b.ops("Unique", x, sorted=False, index_element_type="i32", count_element_type="i32")
    zero = b.op("Gather", numbers, b.constant(0), b.constant(0), batch_dims=0)
    return [
        b.op("Add", first, zero, auto_broadcast="numpy"),
        numbers,
        b.op("Add", counts, zero, auto_broadcast="numpy"),
    ]


@lowers(ordering.has_nan)
def has_nan(b: Builder, x: Output) -> Output:
    """A sum of magnitudes is NaN only if a term is, and needs no temporary."""
    flat = b.op("Reshape", x, b.constant([-1]), special_zero=False)
    return b.op("IsNaN", b.op("ReduceL1", flat, b.constant([0]), keep_dims=False))
