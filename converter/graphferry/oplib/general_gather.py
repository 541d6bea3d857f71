"""XLA's gather: a slice for each vector of starts, each start moved so that its slice fits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of
from graphferry.ir.linear import known_numbers
from graphferry.oplib.arguments import is_number


@dataclass(frozen=True)
class GatherDimensions:
    """As StableHLO names them."""

    offset_dims: Sequence[int]  # the axes of the result that lie within a slice
    collapsed_slice_dims: Sequence[int]  # the axes of a slice, of length 1, that the result does not have
    start_index_map: Sequence[int]  # the axis of the operand for each element of a vector of starts
    index_vector_dim: int
    operand_batching_dims: Sequence[int] = ()
    start_indices_batching_dims: Sequence[int] = ()


def index_columns(indices: Value, index_vector_dim: int, count: int) -> tuple[list[Value], list[int]]:
    """Each element of the index vectors as a tensor of its own, and the axes of `indices` that those have."""
    axes = [axis for axis in range(indices.rank) if axis != index_vector_dim]
    if index_vector_dim == indices.rank:
        return [indices] * count, axes
    node = indices.node
    if node is not None and node.primitive is p.unsqueeze and node.attrs["axes"] == (index_vector_dim,):
        return [node.inputs[0]], axes
    if count == 1:
        return [p.squeeze(indices, axes=[index_vector_dim])], axes
    return [p.gather(indices, position, axis=index_vector_dim) for position in range(count)], axes


def as_signed(index: Value) -> Value:
    """As int32 or int64. An unsigned index past the greatest of those becomes that."""
    if index.dtype.itemsize < 4:
        return p.cast(index, dtypes.INT32)
    if index.dtype.kind == "i":
        return index
    signed = p.cast(index, dtypes.INT32 if index.dtype.itemsize == 4 else dtypes.INT64)
    return p.where(signed < 0, dtypes.limits(signed.dtype)[1], signed)


def is_same_size(first: Value, second: Value) -> bool:
    return known_numbers(first - second) == [0]


def clamped_start(start: Value, length: Value, size: Value) -> Value:
    if is_same_size(length, size):
        return p.zeros(p.shape_of(start), dtypes.INT32)
    start = as_signed(start)
    if start.const is not None and not start.const.any():
        return start
    if is_number(size, 1) and p.proven_in_range(start, length):
        return start
    return p.maximum(p.minimum(start, p.cast(length - size, start.dtype)), 0)


def _with_sizes(x: Value, sizes: Sequence[Value]) -> Value:
    """The same tensor, whose shape then shows what is known of these sizes."""
    known = [elements_of(size) for size in sizes]
    is_lost = any(each is not None and each.item() not in (None, dim) for each, dim in zip(known, x.dims, strict=True))
    return p.reshape(x, sizes) if is_lost else x


def clamped_slice(x: Value, starts: Mapping[int, Value], sizes: Sequence[Value]) -> Value:
    """One slice. `starts` has a scalar for some of the axes, and the others start at 0."""
    for axis, size in enumerate(sizes):
        if is_same_size(size, p.dim(x, axis)):
            continue
        start = p.as_size(clamped_start(starts[axis], p.dim(x, axis), size) if axis in starts else 0)
        if start.const is None and is_number(size, 1):
            x = p.unsqueeze(p.gather(x, start, axis=axis), axes=[axis])
        else:
            part = p.slice_(x, [start], [start + size], axes=[axis])
            x = _with_sizes(part, [size if each == axis else p.dim(x, each) for each in range(x.rank)])
    return x


def flat_windows(starts: Sequence[Value], windows: Sequence[Value | None], lengths: Sequence[Value]) -> Value:
    """Row-major positions among axes of these lengths: for each start, and then along each window that is not None."""
    positions, added = p.as_size(0), 0
    for number, (start, window, length) in enumerate(zip(starts, windows, lengths, strict=True)):
        # One axis alone keeps its type, which spares a lookup a cast.
        along = start if len(starts) == 1 else p.as_size(start)
        along = p.unsqueeze(along, axes=range(-added, 0)) if along.rank else along
        if window is not None:
            along = p.unsqueeze(along, axes=[-1]) + p.cast(p.arange(window), along.dtype)
            positions, added = p.unsqueeze(positions, axes=[-1]) if number else positions, added + 1
        positions = positions * length + along if number else along
    return positions


def general_gather(x: Value, indices: Value, sizes: Sequence[Value], dimensions: GatherDimensions) -> Value:
    """One `gather`, from the operand with its batch axes first and its indexed axes merged."""
    columns, index_axes = index_columns(indices, dimensions.index_vector_dim, len(dimensions.start_index_map))
    batching = list(dimensions.operand_batching_dims)
    kept = [axis for axis in range(x.rank) if axis not in (*batching, *dimensions.collapsed_slice_dims)]
    # Each axis of the result is labelled by the axis of the indices, or of the operand, that it comes from.
    wanted = [("indices", axis) for axis in index_axes]
    for position, axis in zip(dimensions.offset_dims, kept, strict=True):
        wanted.insert(position, ("operand", axis))
    result_sizes = [sizes[axis] if source == "operand" else p.dim(indices, axis) for source, axis in wanted]
    if x.is_empty or any(is_number(size, 0) for size in result_sizes):
        return p.zeros(result_sizes, x.dtype)
    starts = dict(zip(dimensions.start_index_map, columns, strict=True))
    if not index_axes:
        return p.squeeze(clamped_slice(x, starts, sizes), axes=dimensions.collapsed_slice_dims)

    # A slice that is as long as its axis has only one place to start.
    indexed = sorted(axis for axis in starts if not is_same_size(sizes[axis], p.dim(x, axis)))
    x = clamped_slice(x, {}, [p.dim(x, a) if a in (*indexed, *batching) else sizes[a] for a in range(x.rank)])
    others = [axis for axis in kept if axis not in indexed]
    before = [axis for axis in others if indexed and axis < indexed[0]]
    after = [axis for axis in others if axis not in before]
    dropped = [axis for axis in dimensions.collapsed_slice_dims if axis not in indexed]
    table = p.transpose(x, perm=[*batching, *before, *indexed, *dropped, *after])
    first, stop = len(batching) + len(before), x.rank - len(after)
    if stop - first != 1:
        table = p.reshape(table, [p.dims(table, 0, first), p.product(p.dims(table, first, stop)), p.dims(table, stop)])

    paired = dimensions.start_indices_batching_dims
    order = [*paired, *(axis for axis in index_axes if axis not in paired)]
    clamped = [clamped_start(starts[axis], p.dim(x, axis), sizes[axis]) for axis in indexed]
    clamped = [p.transpose(start, perm=[index_axes.index(axis) for axis in order]) for start in clamped]
    if indexed:
        windows = [sizes[axis] if axis in kept else None for axis in indexed]
        positions = flat_windows(clamped, windows, [p.dim(x, axis) for axis in indexed])
    else:
        positions = p.zeros([p.dim(indices, axis) for axis in order], dtypes.INT32)
    result = p.gather(table, positions, axis=first, batch_dims=len(batching))

    found = [("indices", axis) for axis in order] + [("operand", a) for a in (*indexed, *after) if a in kept]
    found[len(batching) : len(batching)] = [("operand", axis) for axis in before]
    return p.transpose(result, perm=[found.index(label) for label in wanted])
