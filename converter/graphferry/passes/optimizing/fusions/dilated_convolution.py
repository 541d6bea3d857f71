"""tf.nn writes a dilated convolution as SpaceToBatch, a plain one and BatchToSpace. Make it one again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import blocks as composites
from graphferry.ir.linear import known_numbers
from graphferry.ir.primitives import blocks, spatial
from graphferry.passes.rewriter import Rewriter

_Step = tuple[Node, dict[str, Any]]  # a node, and its attributes once the image stays whole


def _for_every_dimension(block: Sequence[int], rank: int) -> list[int]:
    return [1, *block, *[1] * (rank - 1 - len(block))]


def _dilated_steps(x: Value, block: list[int]) -> tuple[Node, list[_Step]] | None:
    """The SpaceToBatch of this block that `x` is a convolution of, and the steps from there."""
    if x.node is None:
        return None
    if x.node.primitive is blocks.space_to_batch:
        return (x.node, []) if _for_every_dimension(x.node.attrs["block"], x.rank) == block else None
    op, attrs, inputs = x.node.primitive, dict(x.node.attrs), x.node.inputs
    if op is p.transpose and attrs["perm"][0] == 0:
        # The batch holds the blocks in the order of their axes.
        blocked = [source for source, size in zip(attrs["perm"], block, strict=True) if size != 1]
        if blocked != sorted(blocked):
            return None
        block = [block[attrs["perm"].index(axis)] for axis in range(x.rank)]
    elif op is p.squeeze and 0 not in attrs["axes"] and inputs[0].shape is not None:
        rest = iter(block)
        block = [1 if axis in attrs["axes"] else next(rest) for axis in range(inputs[0].rank)]
    elif op is p.unsqueeze and all(axis and block[axis] == 1 for axis in attrs["axes"]):
        block = [size for axis, size in enumerate(block) if axis not in attrs["axes"]]
    elif op is spatial.convolve and attrs["pads"] == spatial.no_pads(x.rank - 2):
        if {block[1], *attrs["strides"], *attrs["dilations"]} != {1}:
            return None
        attrs["dilations"] = tuple(block[2:])
    else:
        return None
    found = _dilated_steps(inputs[0], block)
    return found and (found[0], [*found[1], (x.node, attrs)])


class _Blocks(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is not blocks.batch_to_space:
            return super().visit(node, inputs)
        block = node.attrs["block"]
        found = _dilated_steps(node.inputs[0], _for_every_dimension(block, node.inputs[0].rank))
        if found is None or len(found[0].attrs["block"]) != len(block):
            return super().visit(node, inputs)
        (x, *paddings), crops = map(self.plain, found[0].inputs), inputs[1:]
        # What is padded only to be cropped again need not be computed.
        left = known_numbers(p.vector(paddings) - p.vector(crops))
        cancels = left is not None and min(left, default=0) >= 0
        before, after = map(p.vector, (left[: len(block)], left[len(block) :])) if left and cancels else paddings
        x = composites.pad_space(x, before, after, len(block))
        for step, attrs in found[1]:
            x = step.primitive(x, *map(self.plain, step.inputs[1:]), **attrs)
        return x if cancels else composites.crop_space(x, crops[0], crops[1], len(block))


def fuse_dilated_convolutions(graph: Graph) -> Graph:
    has_blocks = any(node.primitive is blocks.batch_to_space for node in graph.walk())
    return _Blocks().run(graph) if has_blocks else graph
