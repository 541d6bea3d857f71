"""What segment, sparse and ragged ops share: the vectors that divide values into rows."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.ir.dtypes import INT32
from graphferry.oplib.arguments import as_vector


def occurrences(ids: Value, count: Value | int) -> Value:
    """How often each number below `count` is in the vector `ids`."""
    return p.scatter(p.zeros([count], INT32), ids, p.full(p.shape_of(ids), 1, INT32), reduce="sum")


def checked_splits(splits: Value, total: Value, *, may_start_late: bool = False, may_stop_short: bool = False) -> Value:
    """Row splits as int64, once they are known to ascend from 0 to `total`."""
    splits = p.as_size(as_vector(splits, "row splits"))
    start, end = p.slice_(splits, [0], [1]), p.slice_(splits, [-1], [p.END])
    token = p.check(p.dim(splits, 0) > 0, "row splits are empty")
    if may_start_late:
        token += p.check(start >= 0, "row splits are negative")
    else:
        token += p.check(p.equal(start, 0), "row splits do not start at 0")
    token += p.check(is_sorted(splits), "row splits are not sorted")
    cause = "row splits point past the values" if may_start_late else "row splits do not end with the values"
    token += p.check(end <= total if may_stop_short else p.equal(end, total), cause)
    return p.after(splits, token)


def row_lengths(splits: Value) -> Value:
    return p.slice_(splits, [1], [p.END]) - p.slice_(splits, [0], [-1])


def rows_and_places(splits: Value) -> tuple[Value, Value]:
    """For each value: its row, and its place in that row."""
    rows = p.row_ids(splits)
    return rows, p.arange(p.last(splits)) - p.gather(splits, rows)
