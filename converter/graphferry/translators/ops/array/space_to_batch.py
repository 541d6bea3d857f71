"""SpaceToBatch and BatchToSpace. Around a convolution they are how tf.nn writes a dilated one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphferry.errors import ConversionError, InvalidGraphError
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.rearranging import pad
from graphferry.translators.registry import translates


@dataclass(frozen=True)
class _Batched:
    """What a SpaceToBatch was given."""

    x: Value
    block: list[int]  # for every dimension
    before: Value
    after: Value

    def padded(self, before: Value, after: Value) -> Value:
        rest = [0] * (self.x.rank - 1 - int(p.size(before).const or 0))
        return pad(self.x, [0, before, *rest, 0, after, *rest])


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


def _for_every_dimension(block: Sequence[int], rank: int) -> list[int]:
    return [1, *block, *[1] * (rank - 1 - len(block))]


@translates("SpaceToBatchND")
@p.counting()
def space_to_batch(x: Value, block_shape: Value, paddings: Value) -> Value:
    block = _block_of(x, block_shape)
    count = len(block)
    given = _Batched(x, _for_every_dimension(block, x.rank), *_sides(paddings, count, "paddings"))
    sizes, steps = p.dims(x, 1, 1 + count) + given.before + given.after, p.vector(block)
    token = p.check(p.equal(sizes % steps, 0), "a padded size is no multiple of the block's")
    outer, batch, rest = p.after(sizes // steps, token), p.dim(x, 0), p.dims(x, 1 + count)
    pairs = [part for axis, size in enumerate(block) for part in (p.gather(outer, axis), size)]
    split = p.reshape(given.padded(given.before, given.after), [batch, *pairs, rest])
    perm = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, split.rank)]
    result = p.reshape(p.transpose(split, perm=perm), [batch * p.product(steps), outer, rest])
    current_scope().made[_Batched, result] = given
    return result


def _as_dilated(x: Value, block: list[int]) -> tuple[_Batched, Callable[[Value], Value]] | None:
    """The SpaceToBatch that `x` is a convolution of, and the same convolution, dilated, for its padded input."""
    if isinstance(given := current_scope().find((_Batched, x)), _Batched) and given.block == block:
        return given, lambda image: image
    if x.node is None:
        return None
    op, attrs, inputs = x.node.primitive, dict(x.node.attrs), x.node.inputs
    if op is p.transpose and attrs["perm"][0] == 0:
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
    found = _as_dilated(inputs[0], block)
    return found and (found[0], lambda image: op(found[1](image), *inputs[1:], **attrs))


@translates("BatchToSpaceND")
@p.counting()
def batch_to_space(x: Value, block_shape: Value, crops: Value) -> Value:
    block = _block_of(x, block_shape)
    count, steps = len(block), p.vector(block)
    before, after = _sides(crops, count, "crops")
    found = _as_dilated(x, _for_every_dimension(block, x.rank))
    if found and found[0].before.shape == before.shape:
        given, dilated = found
        # What is padded only to be cropped again need not be computed.
        left = [given.before - before, given.after - after]
        if all(widths.const is not None and widths.bounds[0] >= 0 for widths in left):
            return dilated(given.padded(*left))
        whole = dilated(given.padded(given.before, given.after))
    else:
        token = p.check(p.equal(p.dim(x, 0) % p.product(steps), 0), "the batch is no multiple of the block's size")
        batch = p.after(p.dim(x, 0) // p.product(steps), token)
        split = p.reshape(x, [steps, batch, p.dims(x, 1)])
        pairs = [axis for i in range(count) for axis in (count + 1 + i, i)]
        moved = p.transpose(split, perm=[count, *pairs, *range(2 * count + 1, split.rank)])
        whole = p.reshape(moved, [batch, p.dims(x, 1, 1 + count) * steps, p.dims(x, 1 + count)])
    stops = p.dims(whole, 1, 1 + count) - after
    p.check(before <= stops, "the crops are larger than the image")
    return p.slice_(whole, before, stops, axes=range(1, 1 + count)) if count else whole


@translates("SpaceToBatch")
def space_to_batch_2d(x: Value, paddings: Value, *, block_size: int) -> Value:
    return space_to_batch(x, p.vector([block_size] * 2), paddings)


@translates("BatchToSpace")
def batch_to_space_2d(x: Value, crops: Value, *, block_size: int) -> Value:
    return batch_to_space(x, p.vector([block_size] * 2), crops)
