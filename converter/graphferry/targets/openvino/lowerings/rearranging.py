"""Primitives that repeat, pad or locate elements."""

from __future__ import annotations

from graphferry.ir.primitives import rearranging
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.lowerings.indexing import true_positions
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(rearranging.tile)
def tile(b: Builder, x: Output, counts: Output) -> Output:
    return b.op("Tile", x, counts)


@lowers(rearranging.pad)
def pad(b: Builder, x: Output, widths: Output, fill: Output) -> Output:
    known = b.node.inputs[1].const
    if known is None:
        before, after = b.ops("Split", widths, b.constant(0), num_splits=2)
    else:
        before, after = map(b.constant, known.reshape(2, -1))
    return b.op("Pad", x, before, after, fill, pad_mode="constant")


@lowers(rearranging.argwhere)
def argwhere(b: Builder, mask: Output) -> Output:
    return b.op("Transpose", true_positions(b, mask), b.constant([1, 0]))
