"""Gather by coordinates, from params whose leading dimensions are merged."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64


def flat_positions(indices: Value, sizes: Value) -> Value:
    """The row that each of [count, depth] indices names, once dimensions of these `sizes` are merged."""
    depth = indices.dims[1]
    if not isinstance(depth, int):
        return p.reduce(p.cast(indices, INT64) * p.strides(sizes), kind="sum", axes=[1])
    if depth == 0:
        return p.zeros([p.dim(indices, 0)], INT64)
    rows = p.as_size(0)
    for axis in range(depth):
        column = p.cast(p.gather(indices, axis, axis=1), INT64)
        rows = rows * p.gather(sizes, axis) + column if axis else column
    return rows


def inside(indices: Value, sizes: Value) -> Value:
    """For each of [count, depth] indices, whether it lies within `sizes`."""
    wide = p.cast(indices, INT64)
    return p.reduce((wide >= 0) & (wide < sizes), kind="all", axes=[1])


def checked_gather_nd(params: Value, indices: Value, *, zeros_for_bad: bool) -> Value:
    token = p.check((p.rank(params) > 0) & (p.rank(indices) > 0), "params and indices must be at least vectors")
    depth = p.dim(indices, -1)
    token += p.check(depth <= p.rank(params), "the last dimension of indices exceeds the rank of params")
    entries, sizes = p.reshape(indices, [p.product(p.dims(indices, 0, -1)), depth]), p.dims(params, 0, depth)
    # Padded, so that for too great a depth nothing else fails before its check does.
    sizes = (
        p.slice_(p.vector([sizes, p.full([depth], 1, INT64)]), [0], [depth])
        if sizes.dims != entries.dims[1:]
        else sizes
    )
    token += p.check((p.size(params) > 0) | p.equal(p.dim(entries, 0), 0), "entries are requested from empty params")
    table = p.as_matrix(params, depth)
    if params.shape is None:  # so that the table has the very sizes that the indices are checked against
        sizes = p.reshape(sizes, [depth])
        table = p.reshape(params, p.after(p.vector([p.product(sizes), p.product(p.dims(params, depth))]), token))
    valid = inside(entries, sizes)
    if zeros_for_bad:
        entries = p.where(p.unsqueeze(valid, axes=[1]), entries, 0)
        rows = p.gather(table, p.after(flat_positions(entries, sizes), token))
        rows = p.where(p.unsqueeze(valid, axes=[1]), rows, p.zero(params.dtype))
    else:
        token += p.check(valid, "an index is outside the shape of params")
        rows = p.gather(table, flat_positions(p.after(entries, token), sizes))
    return p.reshape(rows, [p.dims(indices, 0, -1), p.dims(params, depth)])
