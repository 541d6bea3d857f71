"""Segment reductions: unsorted, sorted, and sorted over gathered rows."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32
from graphferry.ir.primitives.functions import sqrt
from graphferry.oplib.arguments import as_vector, checked_count
from graphferry.oplib.row_partitions import occurrences

Kind: TypeAlias = Literal["sum", "prod", "max", "min"]

_KINDS: dict[str, Kind] = {"Sum": "sum", "Mean": "sum", "SqrtN": "sum", "Prod": "prod", "Max": "max", "Min": "min"}


def _reduction(node: SourceNode) -> str:
    return next(name for name in _KINDS if f"Segment{name}" in node.op)


def _as_rows(data: Value, leading: Value | int) -> Value:
    """A matrix, or a vector where that is enough: both runtimes are quickest with those."""
    return p.flatten(data) if p.dims(data, leading).is_empty else p.as_matrix(data, leading)


def _per_row(x: Value, rows: Value) -> Value:
    return p.unsqueeze(x, axes=range(1, rows.rank))


def _combine(rows: Value, ids: Value, count: Value, kind: Kind, *, finite_start: bool = True) -> Value:
    """The unsorted ops begin a maximum at the least finite number, and the sorted ones below it."""
    start = p.identity_of(kind, rows.dtype)
    is_float_extreme = kind in ("max", "min") and rows.dtype in dtypes.FLOATS
    if is_float_extreme and finite_start:
        start = np.nextafter(np.array(start, rows.dtype), np.zeros((), rows.dtype))
    result = p.scatter(p.full([count, p.dims(rows, 1)], start, rows.dtype), ids, rows, reduce=kind)
    if not is_float_extreme:
        return result
    # The runtimes' extremes pass over NaN, so it is added afterwards; adding -0.0 changes nothing.
    spoilt = p.nonzero(p.reduce(p.not_equal(rows, rows), kind="any", axes=range(1, rows.rank)))
    rows = p.gather(rows, spoilt)
    return p.scatter(result, p.gather(ids, spoilt), p.where(p.equal(rows, rows), -0.0, rows), reduce="sum")


@translates(
    "UnsortedSegmentSum",
    "UnsortedSegmentProd",
    "UnsortedSegmentMax",
    "UnsortedSegmentMin",
    takes={"segment_ids": Role.INDEX, "num_segments": Role.SIZE},
)
def unsorted_segment(data: Value, segment_ids: Value, num_segments: Value, *, node: SourceNode) -> Value:
    """Rows with a negative id are dropped."""
    rank, count = p.rank(segment_ids), checked_count(num_segments, "num_segments")
    cause = "the shape of data does not start with the shape of segment_ids"
    token = p.check_shape(p.dims(data, 0, rank), p.shape_of(segment_ids), cause)
    rows, ids = _as_rows(data, rank), p.as_size(p.flatten(segment_ids))
    if not p.proven_in_range(ids, count):
        # TensorFlow does not look at the ids of empty rows.
        ids = p.where(p.product(p.dims(rows, 1)) > 0, ids, -1)
        token += p.check(ids < count, "a segment id is not below num_segments")
    ids = p.after(ids, token)
    spare = ids.bounds[0] < 0
    slots = count + int(spare)
    ids = p.where(ids < 0, count, ids) if spare else ids
    result = _combine(rows, ids, slots, _KINDS[_reduction(node)])
    if rows is data and not spare:
        return result
    return p.reshape(p.slice_(result, [0], [count]) if spare else result, [count, p.dims(data, rank)])


def _sorted_ids(segment_ids: Value, length: Value, num_segments: Value | None) -> tuple[Value, Value]:
    """The checked ids, and the number of segments."""
    ids = p.as_size(as_vector(segment_ids, "segment_ids"))
    token = p.check(p.equal(p.dim(ids, 0), length), "there must be one segment id for each row")
    token += p.check(is_sorted(ids), "segment ids are not increasing")
    token += p.check(p.slice_(ids, [0], [1]) >= 0, "a segment id is negative")
    final = p.slice_(ids, [-1], [p.END])
    if num_segments is None:
        count = p.last(p.concat(p.vector([-1]), final, axis=0)) + 1
    else:
        count = checked_count(num_segments, "num_segments")
        token += p.check(final < count, "a segment id is not below num_segments")
    return p.after(ids, token), p.after(count, token)


def _divided(sums: Value, divisors: Value) -> Value:
    if sums.dtype not in dtypes.INTEGERS:
        return sums / p.cast(divisors, sums.dtype)
    # Integers round towards zero.
    divisors = p.maximum(p.cast(divisors, sums.dtype), 1)
    quotient = sums // divisors
    return quotient + p.cast((sums < 0) & p.not_equal(sums % divisors, 0), sums.dtype)


def _reduce_sorted(rows: Value, ids: Value, count: Value, reduction: str) -> Value:
    """Segments without rows are 0, or 1 for a product."""
    result = _combine(rows, ids, count, _KINDS[reduction], finite_start=False)
    lengths = _per_row(occurrences(ids, count), rows)
    if reduction in ("Max", "Min"):
        return p.where(lengths > 0, result, 0)
    if reduction == "Mean":
        return _divided(result, p.maximum(lengths, 1))
    if reduction == "SqrtN":
        return result / sqrt(p.cast(p.maximum(lengths, 1), rows.dtype))
    return result


@translates("SegmentSum", "SegmentMean", "SegmentProd", "SegmentMax", "SegmentMin", takes={"segment_ids": Role.SORTED})
def segment(data: Value, segment_ids: Value, *, node: SourceNode) -> Value:
    ids, count = _sorted_ids(segment_ids, p.dim(data, 0), None)
    return p.reshape(_reduce_sorted(_as_rows(data, 1), ids, count, _reduction(node)), [count, p.dims(data, 1)])


@translates(
    "SegmentSumV2",
    "SegmentProdV2",
    "SegmentMaxV2",
    "SegmentMinV2",
    takes={"segment_ids": Role.SORTED, "num_segments": Role.SIZE},
)
def segment_v2(data: Value, segment_ids: Value, num_segments: Value, *, node: SourceNode) -> Value:
    """On a CPU only XLA has these. Its empty segments are those of the unsorted ops."""
    ids, count = _sorted_ids(segment_ids, p.dim(data, 0), num_segments)
    return p.reshape(_combine(_as_rows(data, 1), ids, count, _KINDS[_reduction(node)]), [count, p.dims(data, 1)])


@translates(
    "SparseSegmentSum", "SparseSegmentSumWithNumSegments", "SparseSegmentMean", "SparseSegmentMeanWithNumSegments",
    "SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments", ignores=["sparse_gradient"],
    takes={"indices": Role.INDEX, "segment_ids": Role.SORTED, "num_segments": Role.SIZE},
)  # fmt: skip
def sparse_segment(
    data: Value, indices: Value, segment_ids: Value, num_segments: Value | None = None, *, node: SourceNode
) -> Value:
    picks = p.checked_indices(as_vector(indices, "indices"), p.dim(data, 0))
    ids, count = _sorted_ids(segment_ids, p.dim(picks, 0), num_segments)
    rows = p.gather(_as_rows(data, 1), picks)
    rows = p.cast(rows, FLOAT32) if rows.dtype in (FLOAT16, BFLOAT16) else rows
    return p.reshape(p.cast(_reduce_sorted(rows, ids, count, _reduction(node)), data.dtype), [count, p.dims(data, 1)])
