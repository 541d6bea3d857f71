"""Put a tensor's elements in another order."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT64
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.layout import Vector
from graphferry.oplib.arguments import entries, is_number, once
from graphferry.support.errors import InvalidGraphError


def reversed_along(x: Value, axes: Sequence[int]) -> Value:
    return p.slice_(x, [-1] * len(axes), [-p.END] * len(axes), axes=axes, steps=[-1] * len(axes)) if axes else x


def flip(x: Value, flags: list[Value]) -> Value:
    """Reverse each axis whose flag is true."""
    x = reversed_along(x, [axis for axis, flag in enumerate(flags) if is_number(flag, 1)])
    for axis, flag in enumerate(flags):
        if flag.const is None:
            forwards = p.arange(p.dim(x, axis))
            x = p.gather(x, p.where(flag, p.dim(x, axis) - 1 - forwards, forwards), axis=axis)
    return x


def checked_axes(x: Value, axes: Value) -> Value:
    return p.checked_indices(p.wrap_negative(p.as_size(axes), x.rank), x.rank, "an axis")


def reverse_axes(x: Value, axis: Value) -> Value:
    named = checked_axes(x, axis)
    counts = [p.reduce(p.cast(p.equal(named, each), INT64), kind="sum") for each in range(x.rank)]
    p.check(p.vector(counts) <= 1, "an axis is named twice")
    return flip(x, [count > 0 for count in counts])


def reverse_sequence(x: Value, seq_lengths: Value, *, seq_dim: int, batch_dim: int) -> Value:
    if seq_dim == batch_dim or min(seq_dim, batch_dim) < 0:
        raise InvalidGraphError(f"seq_dim ({seq_dim}) and batch_dim ({batch_dim}) must differ and not be negative.")
    length = p.dim(x, seq_dim)
    token = p.check_shape(p.shape_of(seq_lengths), [p.dim(x, batch_dim)], "there is not one length for each sequence")
    lengths = p.as_size(seq_lengths)
    token += p.check((lengths >= 0) & (lengths <= length), "a length is negative or exceeds the sequence axis")
    lengths, steps = p.unsqueeze(p.after(lengths, token), axes=[1]), p.arange(length)
    order = [batch_dim, *(axis for axis in range(x.rank) if axis != batch_dim)]
    picks = p.where(steps < lengths, lengths - 1 - steps, steps)
    result = p.gather(p.transpose(x, perm=order), picks, axis=order.index(seq_dim), batch_dims=1)
    return p.transpose(result, perm=[order.index(axis) for axis in range(x.rank)])


def _image_sizes(x: Value) -> list[Value]:
    if not shapes.compatible(x.shape, [None] * 4):
        raise InvalidGraphError(f"the input must have four dimensions, but it is {x}.")
    return entries(p.shape_of(x), "the shape of the input", 4)


def swap_blocks(x: Value, blocked: Vector, result: Vector) -> Value:
    """Seen in the five sizes `blocked`, the third and fourth axes change places."""
    return p.reshape(p.transpose(p.reshape(x, blocked), perm=[0, 1, 3, 2, 4]), result)


def space_to_depth(x: Value, *, block_size: int) -> Value:
    batch, height, width, depth = _image_sizes(x)
    rows, columns = height // block_size, width // block_size
    whole = p.equal(rows * block_size, height) & p.equal(columns * block_size, width)
    token = p.check(whole, f"the height or the width is not a multiple of {block_size}")
    blocked: list[Value | int] = [batch, rows, block_size, columns, depth * block_size]
    return swap_blocks(x, once(p.vector(blocked), token), [batch, rows, columns, depth * block_size**2])


def _ends_a_convolution(x: Value) -> bool:
    while x.node is not None and (x.node.primitive.elementwise or x.node.primitive is p.transpose):
        x = next((operand for operand in x.node.inputs if operand.const is None), x.node.inputs[0])
    return x.node is not None and x.node.primitive in (spatial.convolve, spatial.convolve_transposed)


def depth_to_space(x: Value, *, block_size: int) -> Value:
    batch, height, width, depth = _image_sizes(x)
    fits = x.shape is not None and isinstance(channels := x.dims[3], int) and channels and not channels % block_size**2
    if fits and x.dtype == FLOAT32 and _ends_a_convolution(x):  # the runtime's own operator keeps the channels first
        return spatial.channels_last(spatial.shuffle_pixels(spatial.channels_first(x, 4), block_size=block_size))
    left = depth // block_size**2
    token = p.check(p.equal(left * block_size**2, depth), f"the depth is not a multiple of {block_size**2}")
    blocked: list[Value | int] = [batch, height, width, block_size, left * block_size]
    return swap_blocks(x, once(p.vector(blocked), token), [batch, height * block_size, width * block_size, left])
