"""Move blocks of an image to the batch, and back."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import blocks as composites
from graphferry.ir.primitives import blocks
from graphferry.support.errors import ConversionError, InvalidGraphError


def _block_of(x: Value, block: Value) -> list[int]:
    if block.const is None:
        raise ConversionError("the block shape has to be a constant.", advice="export it as a constant")
    if block.rank != 1 or block.const.size >= x.rank or block.bounds[0] < min(block.const.size, 1):
        raise InvalidGraphError(f"the block shape {block.const.tolist()} does not suit {x}.")
    sizes: list[int] = block.const.tolist()
    return sizes


def _sides(widths: Value, count: int, what: str) -> tuple[Value, Value]:
    p.check_shape(p.shape_of(widths), [count, 2], f"the {what} must be two for each dimension of the block")
    widths = p.reshape(p.as_size(widths), [count, 2])
    widths = p.after(widths, p.check(widths >= 0, f"the {what} must not be negative"))
    return p.gather(widths, 0, axis=1), p.gather(widths, 1, axis=1)


def space_to_batch(x: Value, block_shape: Value, paddings: Value) -> Value:
    block = _block_of(x, block_shape)
    sides = _sides(paddings, len(block), "paddings")
    composites.count_blocks(x, *sides, block)
    build = blocks.space_to_batch if x.const is None else composites.space_to_batch
    return build(x, *sides, block=tuple(block))


def batch_to_space(x: Value, block_shape: Value, crops: Value) -> Value:
    block = _block_of(x, block_shape)
    sides = _sides(crops, len(block), "crops")
    build = blocks.batch_to_space if x.const is None else composites.batch_to_space
    return build(x, *sides, block=tuple(block))
