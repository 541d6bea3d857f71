"""XLA's scatter: a window of updates for each vector of starts. A window that does not fit in full is dropped."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.general_gather import as_signed, clamped_start, flat_windows, index_columns, is_same_size

# It takes the tables, the row of theirs that each update goes to, and the updates as rows. It returns the new tables.
Combine: TypeAlias = Callable[[list[Value], Value, list[Value]], list[Value]]


@dataclass(frozen=True)
class ScatterDimensions:
    """As jaxlib's bindings name them."""

    update_window_dims: Sequence[int]  # the axes of the updates that lie within a window
    inserted_window_dims: Sequence[int]  # the axes of a window, of length 1, that the updates do not have
    scattered_dims_to_operand_dims: Sequence[int]  # the axis of the operand for each element of a vector of starts
    index_vector_dim: int
    input_batching_dims: Sequence[int] = ()
    scatter_indices_batching_dims: Sequence[int] = ()


def _with_spare_row(tables: Sequence[Value], slots: Value, rows: list[Value], combine: Combine) -> list[Value]:
    """The updates that are dropped go to one more row."""
    longer = [p.concat(table, p.zeros([1, p.dims(table, 1)], table.dtype), axis=0) for table in tables]
    return [p.slice_(result, [0], [-1]) for result in combine(longer, slots, rows)]


def general_scatter(
    operands: Sequence[Value], indices: Value, updates: Sequence[Value], dimensions: ScatterDimensions, combine: Combine
) -> list[Value]:
    """One scatter of rows, which span the axes that every window covers in full."""
    x, update, mapped = operands[0], updates[0], dimensions.scattered_dims_to_operand_dims
    if x.is_empty or update.is_empty:
        return list(operands)
    columns, index_axes = index_columns(indices, dimensions.index_vector_dim, len(mapped))
    kept = [a for a in range(x.rank) if a not in (*dimensions.inserted_window_dims, *dimensions.input_batching_dims)]
    update_axes = dict(zip(kept, dimensions.update_window_dims, strict=True))
    sizes = [p.dim(update, update_axes[axis]) if axis in kept else p.as_size(1) for axis in range(x.rank)]
    spanned = [axis for axis in kept if is_same_size(sizes[axis], p.dim(x, axis))]
    partial = [axis for axis in range(x.rank) if axis not in spanned]

    batch = p.vector([p.dim(indices, axis) for axis in index_axes])
    starts, fits = dict.fromkeys(partial, p.as_size(0)), [p.constant(True)]
    for axis, column in zip(mapped, map(as_signed, columns), strict=True):
        starts[axis] = clamped_start(column, p.dim(x, axis), sizes[axis])
        fits.append(p.constant(True) if starts[axis] is column else p.equal(p.cast(starts[axis], column.dtype), column))
    for axis, paired in zip(dimensions.input_batching_dims, dimensions.scatter_indices_batching_dims, strict=True):
        later = len(index_axes) - 1 - index_axes.index(paired)
        starts[axis] = p.unsqueeze(p.arange(p.dim(x, axis)), axes=range(1, 1 + later))
    windows = [sizes[axis] if axis in kept else None for axis in partial]
    slots = flat_windows([starts[axis] for axis in partial], windows, [p.dim(x, axis) for axis in partial])

    tables = [p.merge_leading(p.transpose(each, perm=[*partial, *spanned]), len(partial)) for each in operands]
    reach, is_kept = [size for size in windows if size is not None], functools.reduce(p.logical_and, fits)
    drops = is_kept.const is None or not is_kept.const.all()
    if drops:
        slots = p.where(p.unsqueeze(is_kept, axes=range(-len(reach), 0)), p.as_size(slots), p.dim(tables[0], 0))
    slots = p.flatten(p.broadcast_to(slots, [batch, *reach]))
    order = [axis for axis in range(update.rank) if axis not in dimensions.update_window_dims]
    order += [update_axes[axis] for axis in (*partial, *spanned) if axis in kept]
    rows = [p.merge_leading(p.transpose(each, perm=order), update.rank - len(spanned)) for each in updates]
    results = _with_spare_row(tables, slots, rows, combine) if drops else combine(tables, slots, rows)

    moved = [*partial, *spanned]
    moved_sizes, back = [p.dim(x, axis) for axis in moved], [moved.index(axis) for axis in range(x.rank)]
    return [p.transpose(p.reshape(result, moved_sizes), perm=back) for result in results]
