"""SpaceToBatch and BatchToSpace, as reshapes around a transpose."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.linear import known_numbers
from graphferry.ir.primitives.rearranging import pad


def pad_space(x: Value, before: Value, after: Value, count: int) -> Value:
    rest = [0] * (x.rank - 1 - count)
    return pad(x, [0, before, *rest, 0, after, *rest])


def count_blocks(x: Value, before: Value, after: Value, block: Sequence[int]) -> Value:
    """Along each padded dimension, once they are known to be whole."""
    sizes, steps = p.dims(x, 1, 1 + len(block)) + before + after, p.vector(block)
    if all(known_numbers(p.gather(sizes, axis), step) == [0] for axis, step in enumerate(block)):
        return sizes // steps  # as tf.nn pads them
    return p.after(sizes // steps, p.check(p.equal(sizes % steps, 0), "a padded size is no multiple of the block's"))


def crop_space(x: Value, before: Value, after: Value, count: int) -> Value:
    stops = p.dims(x, 1, 1 + count) - after
    p.check(before <= stops, "the crops are larger than the image")
    return p.slice_(x, before, stops, axes=range(1, 1 + count)) if count else x


def space_to_batch(x: Value, before: Value, after: Value, *, block: Sequence[int]) -> Value:
    count, outer = len(block), count_blocks(x, before, after, block)
    batch, rest = p.dim(x, 0), p.dims(x, 1 + count)
    pairs = [part for axis, size in enumerate(block) for part in (p.gather(outer, axis), size)]
    split = p.reshape(pad_space(x, before, after, count), [batch, *pairs, rest])
    perm = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, split.rank)]
    return p.reshape(p.transpose(split, perm=perm), [batch * p.product(p.vector(block)), outer, rest])


def batch_to_space(x: Value, before: Value, after: Value, *, block: Sequence[int]) -> Value:
    count, steps = len(block), p.vector(block)
    token = p.check(p.equal(p.dim(x, 0) % p.product(steps), 0), "the batch is no multiple of the block's size")
    batch = p.after(p.dim(x, 0) // p.product(steps), token)
    split = p.reshape(x, [steps, batch, p.dims(x, 1)])
    pairs = [axis for i in range(count) for axis in (count + 1 + i, i)]
    moved = p.transpose(split, perm=[count, *pairs, *range(2 * count + 1, split.rank)])
    whole = p.reshape(moved, [batch, p.dims(x, 1, 1 + count) * steps, p.dims(x, 1 + count)])
    return crop_space(whole, before, after, count)
