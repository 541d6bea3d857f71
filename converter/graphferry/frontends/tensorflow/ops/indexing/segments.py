"""Segment reductions: unsorted, sorted, and sorted over gathered rows."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32
from graphferry.ir.primitives.functions import sqrt
from graphferry.oplib.arguments import as_vector
from graphferry.oplib.row_partitions import occurrences
from graphferry.oplib.segments import Kind, as_rows, combine_segments, reduce_unsorted, sorted_ids

_KINDS: dict[str, Kind] = {"Sum": "sum", "Mean": "sum", "SqrtN": "sum", "Prod": "prod", "Max": "max", "Min": "min"}


def _reduction(node: SourceNode) -> str:
    return next(name for name in _KINDS if f"Segment{name}" in node.op)


def _per_row(x: Value, rows: Value) -> Value:
    return p.unsqueeze(x, axes=range(1, rows.rank))


@translates(
    "UnsortedSegmentSum",
    "UnsortedSegmentProd",
    "UnsortedSegmentMax",
    "UnsortedSegmentMin",
    takes={"segment_ids": Role.INDEX, "num_segments": Role.SIZE},
)
def unsorted_segment(data: Value, segment_ids: Value, num_segments: Value, *, node: SourceNode) -> Value:
    return reduce_unsorted(data, segment_ids, num_segments, _KINDS[_reduction(node)])


def _divided(sums: Value, divisors: Value) -> Value:
    if sums.dtype not in dtypes.INTEGERS:
        return sums / p.cast(divisors, sums.dtype)
    # Integers round towards zero.
    divisors = p.maximum(p.cast(divisors, sums.dtype), 1)
    quotient = sums // divisors
    return quotient + p.cast((sums < 0) & p.not_equal(sums % divisors, 0), sums.dtype)


def _reduce_sorted(rows: Value, ids: Value, count: Value, reduction: str) -> Value:
    """Segments without rows are 0, or 1 for a product."""
    result = combine_segments(rows, ids, count, _KINDS[reduction], finite_start=False)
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
    ids, count = sorted_ids(segment_ids, p.dim(data, 0), None)
    return p.reshape(_reduce_sorted(as_rows(data, 1), ids, count, _reduction(node)), [count, p.dims(data, 1)])


@translates(
    "SegmentSumV2",
    "SegmentProdV2",
    "SegmentMaxV2",
    "SegmentMinV2",
    takes={"segment_ids": Role.SORTED, "num_segments": Role.SIZE},
)
def segment_v2(data: Value, segment_ids: Value, num_segments: Value, *, node: SourceNode) -> Value:
    """On a CPU only XLA has these. Its empty segments are those of the unsorted ops."""
    ids, count = sorted_ids(segment_ids, p.dim(data, 0), num_segments)
    return p.reshape(combine_segments(as_rows(data, 1), ids, count, _KINDS[_reduction(node)]), [count, p.dims(data, 1)])


@translates(
    "SparseSegmentSum", "SparseSegmentSumWithNumSegments", "SparseSegmentMean", "SparseSegmentMeanWithNumSegments",
    "SparseSegmentSqrtN", "SparseSegmentSqrtNWithNumSegments", ignores=["sparse_gradient"],
    takes={"indices": Role.INDEX, "segment_ids": Role.SORTED, "num_segments": Role.SIZE},
)  # fmt: skip
def sparse_segment(
    data: Value, indices: Value, segment_ids: Value, num_segments: Value | None = None, *, node: SourceNode
) -> Value:
    p.check(p.rank(data) > 0, "the data is a scalar")
    table = as_rows(data, 1)
    picks = p.checked_indices(as_vector(indices, "indices"), p.dim(table, 0))
    ids, count = sorted_ids(segment_ids, p.dim(picks, 0), num_segments)
    rows = p.gather(table, picks)
    rows = p.cast(rows, FLOAT32) if rows.dtype in (FLOAT16, BFLOAT16) else rows
    return p.reshape(p.cast(_reduce_sorted(rows, ids, count, _reduction(node)), data.dtype), [count, p.dims(data, 1)])
