"""Ops that read a shape, or change it and keep the elements."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.errors import InvalidGraphError
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, DType
from graphferry.ir.primitives.layout import as_dims, leftover, squeeze_ones
from graphferry.translators.common.arguments import known_ints, once, scalar, sizes
from graphferry.translators.registry import translates


@translates("Shape")
def shape(x: Value, *, out_type: DType) -> Value:
    return p.cast(p.shape_of(x), out_type)


@translates("ShapeN")
def shape_n(tensors: list[Value], *, out_type: DType) -> list[Value]:
    return [shape(x, out_type=out_type) for x in tensors]


@translates("Size")
def size(x: Value, *, out_type: DType) -> Value:
    return p.cast(p.size(x), out_type)


@translates("Rank")
def rank(x: Value) -> Value:
    return p.cast(p.rank(x), INT32)


@translates("Reshape")
@p.counting()
def reshape(x: Value, shape: Value) -> Value:
    wanted = p.flatten(p.as_size(shape)) if shape.shape == () else p.as_size(shape)
    dims = as_dims(wanted)
    if dims is None:
        return p.reshape(x, _resolved(x, wanted))
    others = [dim for dim in dims if dim != -1]
    numbers = shapes.static(others)
    plain = None not in dims or wanted.bounds[0] >= 0
    if (plain and -1 not in dims) or (numbers is not None and 0 not in numbers) or dims.count(-1) > 1:
        return p.reshape(x, wanted)
    # The runtimes cannot work out -1 beside a size of 0, as in [batch, -1] for an empty batch.
    missing = leftover(x.shape, others) if plain and x.shape is not None else None
    if isinstance(missing, int):
        found = p.as_size(missing)
    elif missing is not None and missing in x.dims:
        found = p.dim(x, x.dims.index(missing))
    elif plain:
        found = _missing_size(x, wanted)
    else:
        resolved = _resolved(x, wanted)
        return p.reshape(x, [p.gather(resolved if d in (None, -1) else wanted, i) for i, d in enumerate(dims)])
    at = dims.index(-1)
    return p.reshape(x, [p.slice_(wanted, [0], [at]), found, p.slice_(wanted, [at + 1], [p.END])])


def _missing_size(x: Value, wanted: Value) -> Value:
    """What -1 stands for. Beside a size of 0, TensorFlow leaves the zeros out of both shapes."""
    have = p.shape_of(x)
    have = p.maximum(have, p.cast(p.any_(p.equal(wanted, 0)), INT64))
    # The bounds that these maxima prove make it a plain division.
    return p.maximum(p.product(have), 0) // p.maximum(p.product(p.maximum(wanted, 1)), 1)


def _resolved(x: Value, wanted: Value) -> Value:
    """Sizes of which any may turn out to be -1."""
    is_open = p.equal(wanted, -1)
    result = p.where(is_open, _missing_size(x, wanted), wanted)
    valid = p.all_(wanted >= -1) & (p.reduce(p.cast(is_open, INT32), kind="sum") <= 1)
    cause = "the tensor cannot be reshaped to the requested shape"
    return p.after(result, p.check(valid & p.equal(p.product(result), p.size(x)), cause))


@translates("ExpandDims")
@p.counting()
def expand_dims(x: Value, axis: Value) -> Value:
    axis = p.as_size(scalar(axis, "axis"))
    if axis.const is not None:
        return p.unsqueeze(x, axes=[int(axis.const)])
    count = p.rank(x) + 1
    axis, position = p.checked_indices(p.wrap_negative(axis, count), count, "the axis"), p.arange(count)
    picks = p.where(p.equal(position, axis), count - 1, position - p.cast(position > axis, INT64))
    return p.reshape(x, p.gather(p.vector([p.shape_of(x), 1]), picks))


@translates("Squeeze")
def squeeze(x: Value, *, squeeze_dims: list[int]) -> Value:
    return p.squeeze(x, axes=squeeze_dims) if squeeze_dims else squeeze_ones(x)


@translates("Transpose")
@p.counting()
def transpose(x: Value, perm: Value) -> Value:
    if perm.const is not None:
        order = known_ints(perm, "the permutation")
        return p.transpose(x, perm=[axis + len(order) if axis < 0 else axis for axis in order])
    # The runtimes need a constant order, so each element's position in `x` is worked out instead.
    count, cause = p.rank(x), "perm is not a permutation of the axes"
    axes = p.checked_indices(p.wrap_negative(p.as_size(perm), count), count, "an axis of perm")
    axes = p.after(axes, p.check(p.equal(p.dim(perm, 0), count) & p.all_(p.last_writer(axes, count) > 0), cause))
    axes = p.reshape(axes, [count])  # so that the result has a known rank wherever `x` has one
    shape = p.gather(p.shape_of(x), axes)
    nonzero = p.maximum(shape, 1)
    places = p.unsqueeze(p.arange(p.size(x)), axes=[1]) // _strides(nonzero) % nonzero
    positions = p.reduce(places * p.gather(_strides(p.shape_of(x)), axes), kind="sum", axes=[1])
    return p.reshape(p.gather(p.flatten(x), positions), shape)


def _strides(shape: Value) -> Value:
    axes = p.arange(p.dim(shape, 0))
    return p.reduce(p.where(p.unsqueeze(axes, axes=[1]) < axes, shape, 1), kind="prod", axes=[1])


@translates("EnsureShape")
def ensure_shape(x: Value, *, shape: Sequence[int | None] | None) -> Value:
    if shape is None:
        return x
    if not shapes.compatible(x.shape, shape):
        raise InvalidGraphError(f"{x} does not have the shape {shapes.describe(shape)}.")
    cause = f"the tensor does not have the shape {shapes.describe(shape)}"
    have = p.shape_of(x)
    if x.shape is None:
        have = p.reshape(p.after(have, p.check(p.equal(p.rank(x), len(shape)), cause)), [len(shape)])
    wanted = p.vector([p.gather(have, axis) if dim is None else dim for axis, dim in enumerate(shape)])
    return p.reshape(x, once(wanted, p.check_shape(have, wanted, cause)))


@translates("BroadcastTo")
@p.counting()
def broadcast_to(x: Value, shape: Value) -> Value:
    wanted, cause = sizes(shape, "shape"), "the tensor cannot be broadcast to the requested shape"
    extra = p.dim(wanted, 0) - p.rank(x)
    token = p.check(extra >= 0, cause)
    tail = p.slice_(wanted, [p.after(extra, token)], [p.END])
    if x.shape is None or not isinstance(tail.dims[0], int):
        token += p.check(p.equal(p.shape_of(x), 1) | p.equal(p.shape_of(x), tail), cause)
    else:
        for axis in range(x.rank):
            token += p.check(p.equal(p.dim(x, axis), 1) | p.equal(p.dim(x, axis), p.gather(tail, axis)), cause)
    return p.broadcast_to(x, once(wanted, token))


def _aligned(first: Value, second: Value) -> tuple[Value, Value]:
    """Two shapes, padded with ones to one length, once they are known to broadcast."""
    count = p.maximum(p.dim(first, 0), p.dim(second, 0))
    a, b = (p.concat(p.full([count - p.dim(s, 0)], 1, s.dtype), s, axis=0) for s in (first, second))
    token = p.check(p.equal(a, b) | p.equal(a, 1) | p.equal(b, 1), "the shapes do not broadcast")
    return p.after(a, token), b


@translates("BroadcastArgs")
@p.counting()
def broadcast_args(first: Value, second: Value) -> Value:
    a, b = _aligned(first, second)
    left, right = as_dims(a), as_dims(b)
    if left is None or right is None:
        return p.where(p.equal(a, 1), b, a)
    # Size by size, so that those which are known stay known.
    parts = []
    for axis, (mine, other) in enumerate(zip(left, right, strict=True)):
        x, y = p.gather(a, axis), p.gather(b, axis)
        if other == 1 or (mine is other and mine is not None):
            parts.append(x)
        else:
            parts.append(y if isinstance(other, int) else p.where(p.equal(x, 1), y, x))
    return p.stack(parts) if parts else a


@translates("BroadcastGradientArgs")
@p.counting()
def broadcast_gradient_args(first: Value, second: Value) -> list[Value]:
    """For each shape, its axes of size 1; but none at all when the shapes are the same."""
    a, b = _aligned(first, second)
    differ = ~(p.equal(p.dim(first, 0), p.dim(second, 0)) & p.all_(p.equal(a, b)))
    return [p.cast(p.nonzero(p.equal(padded, 1) & differ), first.dtype) for padded in (a, b)]
