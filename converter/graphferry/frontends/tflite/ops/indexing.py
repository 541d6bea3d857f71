"""Gathers, scatters, segments and rankings."""

from __future__ import annotations

from functools import partial

from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT8, INT32
from graphferry.ir.primitives import lookups
from graphferry.oplib import segments
from graphferry.oplib.arguments import as_vector, sizes
from graphferry.oplib.gather import checked_gather
from graphferry.oplib.gather_nd import checked_gather_nd
from graphferry.oplib.ranking import checked_top_k, unique_of_any_type
from graphferry.oplib.scatter_nd import combine_rows, replace_rows, scattered_rows


@translates("GATHER", form=Form.STORED)
def gather(params: Value, indices: Value, *, axis: int, batch_dims: int) -> Value:
    """Unlike TensorFlow, LiteRT checks an index whose slice is empty, and refuses a negative one in any case."""
    indices = indices if indices.dtype.itemsize >= 4 else p.cast(indices, INT32)
    result = checked_gather(params, indices, p.as_size(axis), batch_dims=batch_dims)
    others = [None] if params.shape is None else [*params.dims[:axis], *params.dims[axis:][1:]]
    if not all(isinstance(dim, int) and dim for dim in others):
        is_inside = (p.as_size(indices) < p.dim(params, axis)) | p.equal(p.product(p.dims(params, 0, axis)), 0)
        p.check(is_inside & (indices >= 0), "an index is not in [0, the size of the axis)")
    return result


@translates("EMBEDDING_LOOKUP", form=Form.STORED)
def embedding_lookup(ids: Value, table: Value, *, node: Operator) -> Value:
    """A quantized table may give floats. It is then symmetric, with one scale or one for each row."""
    ids = p.checked_indices(as_vector(ids, "the ids"), p.dim(table, 0))
    rows, stored = p.gather(table, ids), node.operands[1]
    if node.outputs[0].type != "float32" or table.dtype == FLOAT32:
        return rows
    scales = p.constant(stored.scale, FLOAT32)
    scales = p.gather(scales, ids) if scales.rank == table.rank else scales
    return p.cast(p.cast(rows, INT8), FLOAT32) * scales


@translates("GATHER_ND", form=Form.STORED)
def gather_nd(params: Value, indices: Value) -> Value:
    return checked_gather_nd(params, indices, zeros_for_bad=False)


@translates("SCATTER_ND", form=Form.STORED)
def scatter_nd(indices: Value, updates: Value, shape: Value) -> Value:
    blank = p.zeros(sizes(shape, "the shape"), updates.dtype)
    return p.reshape_like(combine_rows("sum", *scattered_rows(blank, indices, updates, drops_bad=False)), blank)


@translates("SPARSE_TO_DENSE", form=Form.STORED, ignores=["validate_indices"])
def sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    indices = indices if indices.rank == 2 else p.reshape(indices, [p.size(indices), 1])
    values = values if values.rank else p.full([p.dim(indices, 0)], values)
    blank = p.full(sizes(shape, "the shape"), p.reshape(default, []))
    return p.reshape_like(replace_rows(*scattered_rows(blank, indices, values, drops_bad=False)), blank)


@translates("SEGMENT_SUM")
def segment_sum(data: Value, segment_ids: Value) -> Value:
    ids, count = segments.sorted_ids(segment_ids, p.dim(data, 0), None)
    p.check(ids - p.slice_(p.concat(p.vector([-1]), ids, axis=0), [0], [-1]) <= 1, "a segment has no rows")
    sums = segments.combine_segments(segments.as_rows(data, 1), ids, count, "sum")
    return p.reshape(sums, [count, p.dims(data, 1)])


def _unsorted_segment(kind: segments.Kind, data: Value, segment_ids: Value, count: Value) -> Value:
    return segments.reduce_unsorted(data, segment_ids, p.reshape(count, []), kind)


translates("UNSORTED_SEGMENT_SUM")(partial(_unsorted_segment, "sum"))
translates("UNSORTED_SEGMENT_PROD")(partial(_unsorted_segment, "prod"))
translates("UNSORTED_SEGMENT_MAX")(partial(_unsorted_segment, "max"))
translates("UNSORTED_SEGMENT_MIN")(partial(_unsorted_segment, "min"))


@translates("TOPK_V2", form=Form.MOVED)
def top_k(x: Value, k: Value, *, node: Operator) -> list[Value]:
    return checked_top_k(x, k, index_type=node.outputs[1].dtype)


@translates("UNIQUE", form=Form.MOVED, ignores=["idx_out_type"])
def unique(x: Value, *, node: Operator) -> list[Value]:
    first, numbers, _ = unique_of_any_type(x := as_vector(x, "the input"))
    return [p.gather(x, first), p.cast(numbers, node.outputs[1].dtype)]


@translates("BUCKETIZE")
def bucketize(x: Value, *, boundaries: list[float]) -> Value:
    p.check(p.constant(boundaries == sorted(boundaries)), "the boundaries are not sorted")
    x = x if x.dtype.kind == "f" else p.cast(x, FLOAT32)
    return p.cast(lookups.bucketize(x, boundaries=tuple(boundaries)), INT32)
