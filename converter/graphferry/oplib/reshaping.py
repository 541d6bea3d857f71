"""Change a shape and keep the elements, with the checks that the primitives leave out."""

from __future__ import annotations

import math

from graphferry.ir import Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.primitives.layout import as_dims, leftover, squeeze_ones, surely_fits
from graphferry.oplib.arguments import known_ints, once, scalar, sizes
from graphferry.support.errors import InvalidGraphError

_DOES_NOT_FIT = "the tensor cannot be reshaped to the requested shape"


def reshape(x: Value, shape: Value) -> Value:
    wanted = p.flatten(p.as_size(shape)) if shape.shape == () else p.as_size(shape)
    dims = as_dims(wanted)
    if dims is None:
        return p.reshape(x, p.after(*_resolved(x, wanted)))
    if dims.count(-1) > 1 or any(isinstance(dim, int) and dim < -1 for dim in dims):
        raise InvalidGraphError(f"{shapes.describe(dims)} is not a valid shape.")
    if None in dims and wanted.bounds[0] < 0:
        resolved, token = _resolved(x, wanted)
        chosen = [p.gather(resolved if dim in (None, -1) else wanted, i) for i, dim in enumerate(dims)]
        return p.reshape(x, once(p.vector(chosen), token))
    numbers = shapes.static([dim for dim in dims if dim != -1])
    if -1 in dims and numbers is not None and 0 not in numbers:
        result = p.reshape(x, wanted)
        if not surely_fits(x, dims):
            p.check(p.equal(p.size(x) % math.prod(numbers), 0), _DOES_NOT_FIT)
        return result
    if -1 in dims:
        at = dims.index(-1)
        wanted = p.vector([p.slice_(wanted, [0], [at]), _open_size(x, wanted), p.slice_(wanted, [at + 1], [p.END])])
    result = p.reshape(x, wanted)
    if surely_fits(x, dims):
        return result
    return p.reshape(x, once(wanted, p.check(p.equal(p.product(wanted), p.size(x)), _DOES_NOT_FIT)))


def _open_size(x: Value, wanted: Value) -> Value:
    """What -1 stands for beside sizes that may be 0, which `p.reshape` cannot work out."""
    dims = as_dims(wanted) or []
    others = [dim for dim in dims if dim != -1]
    missing = None if x.shape is None or x.is_empty else leftover(x.shape, others)
    if missing is None or not (isinstance(missing, int) or missing in x.dims):
        return _missing_size(x, wanted)
    found = p.as_size(missing) if isinstance(missing, int) else p.dim(x, x.dims.index(missing))
    is_empty = p.any_(p.equal(p.vector([p.gather(wanted, i) for i, d in enumerate(dims) if isinstance(d, Symbol)]), 0))
    # Once a product of sizes is 0, its other factors go to the -1.
    has_product = any(isinstance(dim, Symbol) and dim.factors for dim in (*others, *x.dims))
    if not has_product and isinstance(missing, int):
        return found
    if all(isinstance(dim, Symbol) for dim in others):
        return _missing_size(x, wanted) if has_product else p.maximum(found, p.cast(is_empty, INT64))
    # Attention's [batch, -1, heads, width] is quick only while its sizes stay known, so there the corner is refused.
    cause = "a -1 beside a size of 0 stands for another size than otherwise; write that size in place of the -1"
    p.check(~is_empty if has_product else ~is_empty | (found > 0), cause)
    return found


def _missing_size(x: Value, wanted: Value) -> Value:
    """What -1 stands for. Beside a size of 0, TensorFlow leaves the zeros out of both shapes."""
    have = p.shape_of(x)
    have = p.maximum(have, p.cast(p.any_(p.equal(wanted, 0)), INT64))
    # The bounds that these maxima prove make it a plain division.
    return p.maximum(p.product(have), 0) // p.maximum(p.product(p.maximum(wanted, 1)), 1)


def _resolved(x: Value, wanted: Value) -> tuple[Value, Value]:
    """Sizes of which any may turn out to be -1, and the token of their check."""
    is_open = p.equal(wanted, -1)
    result = p.where(is_open, _missing_size(x, wanted), wanted)
    valid = p.all_(wanted >= -1) & (p.reduce(p.cast(is_open, INT32), kind="sum") <= 1)
    return result, p.check(valid & p.equal(p.product(result), p.size(x)), _DOES_NOT_FIT)


def expand_dims(x: Value, axis: Value) -> Value:
    axis = p.as_size(scalar(axis, "axis"))
    if axis.const is not None:
        return p.unsqueeze(x, axes=[int(axis.const)])
    count = p.rank(x) + 1
    axis, position = p.checked_indices(p.wrap_negative(axis, count), count, "the axis"), p.arange(count)
    picks = p.where(p.equal(position, axis), count - 1, position - p.cast(position > axis, INT64))
    return p.reshape(x, p.gather(p.vector([p.shape_of(x), 1]), picks))


def squeeze(x: Value, *, squeeze_dims: list[int]) -> Value:
    if not squeeze_dims:
        return squeeze_ones(x)
    result = p.squeeze(x, axes=squeeze_dims)
    p.check(p.equal(p.vector([p.dim(x, axis) for axis in squeeze_dims]), 1), "a dimension to be squeezed is not 1")
    return result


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
    places = p.unravel(p.arange(p.size(x)), shape)
    positions = p.reduce(places * p.gather(p.strides(p.shape_of(x)), axes), kind="sum", axes=[1])
    return p.reshape(p.gather(p.flatten(x), positions), shape)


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


def aligned_shapes(first: Value, second: Value) -> tuple[Value, Value]:
    """Two shapes, padded with ones to one length, once they are known to broadcast."""
    count = p.maximum(p.dim(first, 0), p.dim(second, 0))
    a, b = (p.concat(p.full([count - p.dim(s, 0)], 1, s.dtype), s, axis=0) for s in (first, second))
    token = p.check(p.equal(a, b) | p.equal(a, 1) | p.equal(b, 1), "the shapes do not broadcast")
    return p.after(a, token), b


def broadcast_args(first: Value, second: Value) -> Value:
    a, b = aligned_shapes(first, second)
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
