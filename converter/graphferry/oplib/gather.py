"""Gather along an axis, with batch dimensions."""

from __future__ import annotations

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import scalar


def checked_gather(params: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    """A bad axis, unequal batches and an index outside the axis all fail. No rank need be known."""
    axis, batch, token = _checked_axes(params, indices, p.as_size(scalar(axis, "axis", or_vector=False)), batch_dims)
    if batch_dims:
        cause = "params and indices differ in their batch dimensions"
        token += p.check_shape(p.dims(params, 0, batch), p.dims(indices, 0, batch), cause)
    indices = p.after(indices, token)
    ranked = params.shape is not None and (indices.shape is not None or not batch_dims)
    if ranked and axis.const is not None and batch.const is not None:
        at, count = int(axis.const), int(batch.const)
        length, others = p.dim(params, at), shapes.static(params.dims[count:at] + params.dims[at + 1 :])
        if (others is not None and 0 not in others) or p.proven_in_range(indices, length):
            return p.gather(params, p.checked_indices(indices, length), axis=at, batch_dims=count)
    return p.reshape(_gather_flattened(params, indices, axis, batch), _result_shape(params, indices, axis, batch))


def _checked_axes(params: Value, indices: Value, axis: Value, batch_dims: int) -> tuple[Value, Value, Value]:
    """The axis and the number of batch dimensions, counted from the start, and their checks' token."""
    rank, index_rank = p.rank(params), p.rank(indices)

    def shown(name: str, value: Value) -> str:
        return name if value.const is None else f"{name} ({value.const})"

    the_axis, the_rank = shown("axis", axis), shown("the rank of params", rank)
    token = p.check((axis >= -rank) & (axis < rank), f"{the_axis} is out of range for {the_rank}")
    axis, batch = p.wrap_negative(axis, rank), p.as_size(batch_dims)
    if batch_dims:
        cause = f"batch_dims ({batch_dims}) is out of range for {shown('the rank of indices', index_rank)}"
        token += p.check(abs(batch_dims) <= index_rank, cause)
        batch = p.wrap_negative(batch, index_rank)
        token += p.check(batch <= axis, f"batch_dims ({batch_dims}) lies past {the_axis}")
    # Clamped, so that for a bad axis nothing else fails before its check does.
    return p.maximum(p.minimum(axis, rank - 1), 0), batch, token


def _gather_flattened(params: Value, indices: Value, axis: Value, batch: Value) -> Value:
    """The result's elements, by a gather on [batch, outer, n, inner]. This needs no rank and no constant axis."""
    outer, inner = p.product(p.dims(params, batch, axis)), p.product(p.dims(params, axis + 1))
    # TensorFlow does not look at the indices when each slice is empty, so then they all become 0, of 1.
    is_read = (outer > 0) & (inner > 0)
    length = p.where(is_read, p.gather(p.shape_of(params), axis), 1)
    batched = batch.const is None or bool(batch.const)
    leading = [p.product(p.dims(params, 0, batch))] if batched else []
    table = p.reshape(params, [*leading, outer, length, inner])
    picks = p.where(is_read, p.as_matrix(indices, batch) if batched else p.flatten(indices), 0)
    return p.gather(table, p.checked_indices(picks, length), axis=len(leading) + 1, batch_dims=len(leading))


def _result_shape(params: Value, indices: Value, axis: Value, batch: Value) -> Value:
    """Picked from both shapes by position, so that its length is known even where the axis is not."""
    rank, picked = p.rank(params), p.rank(indices) - batch
    position = p.arange(rank + picked - 1)
    later = p.where(position < axis + picked, position - axis + rank + batch, position - picked + 1)
    return p.gather(p.vector([p.shape_of(params), p.shape_of(indices)]), p.where(position < axis, position, later))
