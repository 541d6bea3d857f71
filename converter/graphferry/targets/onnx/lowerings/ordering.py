"""Primitives that sort elements, or tell them apart."""

from __future__ import annotations

from graphferry.ir.primitives import ordering
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(ordering.top_k)
def top_k(b: Builder, x: str, k: str) -> list[str]:
    known = b.node.inputs[1].const
    return b.ops("TopK", 2, x, b.op("Unsqueeze", k, b.constant([0])) if known is None else b.constant([known]))


@lowers(ordering.unique)
def unique(b: Builder, x: str) -> list[str]:
    return b.ops("Unique", 4, x, sorted=0, axis=0 if b.node.inputs[0].rank > 1 else None)[1:]


@lowers(ordering.has_nan)
def has_nan(b: Builder, x: str) -> str:
    """A sum of magnitudes is NaN only if a term is, and needs no temporary."""
    return b.op("IsNaN", b.op("ReduceL1", x, keepdims=0))
