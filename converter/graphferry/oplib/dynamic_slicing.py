"""Slices whose start is moved so that they fit."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.arguments import entries, once
from graphferry.oplib.ranks import ranked


def _ranked_starts(x: Value, starts: Value) -> tuple[Value, list[Value]]:
    given = entries(starts, "the start", None if x.shape is None else x.rank)
    return ranked(x, len(given), "the input"), given


def _clamped(x: Value, starts: Sequence[Value], sizes: Sequence[Value]) -> tuple[list[Value], Value]:
    """The starts, and the token of the check that the slice fits."""
    wanted = p.vector(sizes)
    token = p.check((wanted >= 0) & (wanted <= p.shape_of(x)), "the slice is larger than the input, or negative")
    spare = (p.maximum(p.dim(x, axis) - size, 0) for axis, size in enumerate(sizes))
    return [p.maximum(p.minimum(start, most), 0) for start, most in zip(starts, spare, strict=True)], token


def dynamic_slice(x: Value, start_indices: Value, size_indices: Value) -> Value:
    x, starts = _ranked_starts(x, start_indices)
    if not starts:
        return x
    sizes = entries(size_indices, "the size", x.rank)
    starts, token = _clamped(x, starts, sizes)
    part = p.slice_(x, starts, p.after(p.vector(starts) + p.vector(sizes), token), axes=range(x.rank))
    return p.reshape(part, once(p.vector(sizes), token))


def dynamic_update_slice(x: Value, update: Value, indices: Value) -> Value:
    x, starts = _ranked_starts(x, indices)
    update = ranked(update, x.rank, "the update")
    return update_at(x, update, *_clamped(x, starts, [p.dim(update, axis) for axis in range(x.rank)]))


def update_at(x: Value, update: Value, starts: Sequence[Value], token: Value) -> Value:
    """One scatter of rows, which span the last axes that the update covers in full. It fits once `token` has passed."""
    outer = max((axis + 1 for axis in range(x.rank) if x.dims[axis] != update.dims[axis]), default=0)
    if not outer:
        return update
    rows = p.as_size(0)
    for axis in range(outer):
        rows = p.unsqueeze(rows * p.dim(x, axis), axes=[-1]) + (p.arange(p.dim(update, axis)) + starts[axis])
    updated = put(p.merge_leading(x, outer), p.after(p.flatten(rows), token), p.merge_leading(update, outer))
    return p.reshape_like(updated, x)
