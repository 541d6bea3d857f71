"""Count integers in bins, row by row."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.row_partitions import occurrences


def rows_of(matrix: Value) -> Value:
    """The row of each element."""
    return p.flatten(p.broadcast_to(p.unsqueeze(p.arange(p.dim(matrix, 0)), axes=[1]), p.shape_of(matrix)))


def slots_of(values: Value, size: Value, rows: Value | None, row_count: Value) -> Value:
    """The bin of each value among those of all rows. Values that have none get the one past the last."""
    values = p.as_size(p.flatten(values))
    slots = values if rows is None else values + rows * size
    return p.where((values >= 0) & (values < size), slots, row_count * size)


def filled_bins(slots: Value, size: Value, row_count: Value, weights: Value | None, dtype: DType) -> Value:
    """A matrix with a row of bins for each row. Without weights, a bin only says whether it was hit."""
    total = row_count * size
    if weights is None:
        bins = p.cast(occurrences(slots, total + 1) > 0, dtype)
    else:
        bins = p.scatter(p.zeros([total + 1], dtype), slots, weights, reduce="sum")
    return p.reshape(p.slice_(bins, [0], [total]), [row_count, size])


def partition_of(ids: Value, *partition: Value) -> tuple[Value, Value]:
    """For the operands of `count_ids`: the row of each id, and the number of rows."""
    return (partition[0], partition[1]) if partition else (rows_of(ids), p.dim(ids, 0))


def counted_ids(ids: Value, *partition: Value, depth: int, binary: bool, dtype: DType) -> Value:
    """`count_ids`, spelled out."""
    rows, row_count = partition_of(ids, *partition)
    size, ones = p.as_size(depth), None if binary else p.full([p.size(ids)], 1, dtype)
    return filled_bins(slots_of(ids, size, rows, row_count), size, row_count, ones, dtype)
