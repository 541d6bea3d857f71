"""Sums of many rows into segments, without onnxruntime's ScatterElements, which takes an element at a time.

The rows are sorted by segment and gathered into chunks of one length, and a matrix product sums each chunk.
Rows that come from a gather are read straight from its table.

Needed for: onnxruntime 1.32
Test: layer_tests/passes/test_segment_sums_near_misses.py
"""

from __future__ import annotations

from dataclasses import dataclass

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.composites.sortedness import stable_order
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT64
from graphferry.ir.primitives.products import matmul
from graphferry.targets.common.workarounds import works_around

# Below these the scatter is quicker than the sort and the nodes around it.
_LEAST_ELEMENTS, _LEAST_WIDTH = 2**15, 8


@dataclass
class _Rows:
    """`table[picks] * weights`. No picks stand for every row."""

    table: Value
    picks: Value | None = None
    weights: Value | None = None

    @classmethod
    def behind(cls, matrix: Value) -> _Rows:
        node = matrix.node
        if node is not None and node.primitive is p.mul:
            for rows, column in (node.inputs, node.inputs[::-1]):
                if rows.node is not None and rows.node.primitive is p.gather and (column.shape or ())[1:] == (1,):
                    inner = cls.behind(rows)
                    if inner.picks is not None and inner.weights is None:
                        return cls(inner.table, inner.picks, p.flatten(column))
        if node is not None and node.primitive is p.gather and node.attrs["axis"] == 0:
            table, picks = node.inputs
            if table.shape is not None and table.rank == 2 and picks.shape is not None and picks.rank == 1:
                inner = cls.behind(table)
                if inner.picks is None or inner.weights is not None:
                    return cls(table, picks)
                return cls(inner.table, p.gather(inner.picks, picks))
        return cls(matrix)

    def computed(self) -> Value:
        """Spelled unlike the original, whose reuse would have it computed ahead of both branches."""
        if self.picks is None:
            return self.table
        rows = p.squeeze(p.gather(self.table, p.unsqueeze(self.picks, axes=[0])), axes=[0])
        return rows if self.weights is None else rows * p.unsqueeze(self.weights, axes=[1])


def _plain_scatter(base: Value, ids: Value, rows: Value) -> Value:
    with as_written():
        return p.scatter(base, ids, rows, reduce="sum")


def _in_chunks(base: Value, ids: Value, rows: _Rows) -> Value:
    size, count = p.dim(ids, 0), p.dim(base, 0)
    order = stable_order(ids)

    def sorted_after_zero(x: Value) -> Value:
        return p.prepend_zero_row(p.gather(p.broadcast_to(x, [size]), order))

    picks = p.prepend_zero_row(order) if rows.picks is None else sorted_after_zero(rows.picks)
    lengths = p.scatter(p.zeros([count], INT64), ids, p.full([size], 1, INT64), reduce="sum")
    ends = p.cumsum(lengths)
    # A little over the mean length balances the padding against the further chunks of long segments.
    width = p.minimum(p.largest(lengths, 1), size * 5 // p.maximum(count * 4, 1) + 2)

    def sums(starts: Value, ends: Value) -> Value:
        """Padding reads the table's first row, with a weight of 0."""
        places = p.unsqueeze(starts, axes=[1, 2]) + (p.arange(width) + 1)
        is_real = places <= p.unsqueeze(ends, axes=[1, 2])
        places *= p.cast(is_real, INT64)
        weights = (
            p.cast(is_real, base.dtype) if rows.weights is None else p.gather(sorted_after_zero(rows.weights), places)
        )
        chunks = p.gather(rows.table, p.gather(picks, p.squeeze(places, axes=[1])))
        with as_written():  # the width is never 0
            totals = matmul(weights, chunks)
        return p.squeeze(totals, axes=[1])

    further = p.row_splits(p.maximum(lengths - 1, 0) // p.maximum(width, 1))
    owners = p.row_ids(further)
    starts = p.gather(ends - lengths, owners) + (p.arange(p.last(further)) - p.gather(further, owners) + 1) * width
    return _plain_scatter(base + sums(ends - lengths, ends), owners, sums(starts, p.gather(ends, owners)))


@works_around(p.scatter)
def scatter(base: Value, ids: Value, updates: Value, *, reduce: str) -> Value | None:
    if reduce != "sum" or base.dtype not in (FLOAT32, FLOAT64) or base.rank != 2 or updates.shape is None:
        return None
    size, width, count = p.dim(ids, 0), p.dim(base, 1), p.dim(base, 0)
    conditions = [width >= _LEAST_WIDTH, size * width >= _LEAST_ELEMENTS, size * 2 >= count]
    if any(each.const is not None and not each.const for each in conditions):
        return None
    rows = _Rows.behind(updates)
    padding = p.slice_(rows.table, [0], [1])
    pays = conditions[0] & conditions[1] & conditions[2] & p.all_(p.equal(padding * 0, 0))
    (result,) = p.cond(
        pays, lambda: [_in_chunks(base, ids, rows)], lambda: [_plain_scatter(base, ids, rows.computed())]
    )
    return result


@works_around(p.shape_of)
def shape_of(matrix: Value) -> Value | None:
    """Gathered rows that are only summed should not be computed for the sake of their number."""
    if matrix.dtype not in (FLOAT32, FLOAT64) or matrix.shape is None or matrix.rank != 2:
        return None
    rows = _Rows.behind(matrix)
    if rows.picks is None:
        return None
    count = p.dim(rows.picks, 0)
    if rows.weights is not None:
        count = p.where(p.equal(count, 1), p.dim(rows.weights, 0), count)
    return p.vector([count, p.dim(rows.table, 1)])
