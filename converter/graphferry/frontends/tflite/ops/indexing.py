"""Gathers, scatters, segments and rankings.

LiteRT checks where an index leads in the whole tensor, and not along its own axis. One that is too large may therefore
reach into the next row, and it does here too.
"""

from __future__ import annotations

from functools import partial

from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT8, INT32
from graphferry.ir.primitives import lookups
from graphferry.oplib import segments
from graphferry.oplib.arguments import as_vector, once, sizes
from graphferry.oplib.gather import checked_gather
from graphferry.oplib.gather_nd import flat_positions
from graphferry.oplib.ranking import checked_top_k, unique_of_any_type
from graphferry.oplib.scatter_nd import combine_rows, replace_rows, scattered_rows


def _batched_gather(params: Value, indices: Value, axis: int, batch_dims: int) -> Value:
    """An index may reach past its own example, so the whole batch is one table."""
    cause = "params and indices differ in their batch dimensions"
    token = p.check_shape(p.dims(params, 0, batch_dims), p.dims(indices, 0, batch_dims), cause)
    token += p.check(indices >= 0, "an index is negative")
    outer, length = p.dims(params, 0, axis), p.dim(params, axis)
    starts = p.reshape(p.arange(p.product(outer)) * length, outer)
    starts = p.unsqueeze(starts, axes=range(axis, axis + indices.rank - batch_dims))
    offsets = p.unsqueeze(p.as_size(p.after(indices, token)), axes=range(batch_dims, axis))
    table = p.merge_leading(params, axis + 1)
    return p.gather(table, p.checked_indices(starts + offsets, p.dim(table, 0), "the position of an index"))


@translates("GATHER", form=Form.STORED)
def gather(params: Value, indices: Value, *, axis: int, batch_dims: int) -> Value:
    indices = indices if indices.dtype.itemsize >= 4 else p.cast(indices, INT32)
    batch_dims += indices.rank if batch_dims < 0 else 0
    if batch_dims and batch_dims <= min(indices.rank, at := shapes.normalize_axis(axis, params.rank)):
        return _batched_gather(params, indices, at, batch_dims)
    return checked_gather(params, indices, p.as_size(axis), batch_dims=batch_dims)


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


def _rows_at(shape: Value, indices: Value) -> Value:
    """For each index, its row among those of the dimensions that it spans."""
    depth = p.dim(indices, -1)
    token = p.check(depth <= p.dim(shape, 0), "the last dimension of indices exceeds the rank of the tensor")
    entries = p.reshape(indices, [p.product(p.dims(indices, 0, -1)), depth])
    spanned = p.slice_(shape, [0], [depth])
    rows = flat_positions(p.after(entries, token), spanned)
    return p.checked_indices(rows, p.product(spanned), "the position of an index")


@translates("GATHER_ND", form=Form.STORED)
def gather_nd(params: Value, indices: Value) -> Value:
    indices, depth = p.after(indices, p.check(indices >= 0, "an index is negative")), p.dim(indices, -1)
    rows = p.gather(p.as_matrix(params, depth), _rows_at(p.shape_of(params), indices))
    return p.reshape(rows, [p.dims(indices, 0, -1), p.dims(params, depth)])


@translates("SCATTER_ND", form=Form.STORED)
def scatter_nd(indices: Value, updates: Value, shape: Value) -> Value:
    shape, depth = sizes(shape, "the shape"), p.dim(indices, -1)
    cause = "the shape of updates is not that of the indices followed by that of a slice"
    token = p.check_shape(p.shape_of(updates), [p.dims(indices, 0, -1), p.slice_(shape, [depth], [p.END])], cause)
    blank, slots = p.as_matrix(p.zeros(shape, updates.dtype), depth), _rows_at(shape, indices)
    rows = p.reshape(updates, once(p.vector([p.dim(slots, 0), p.dim(blank, 1)]), token))
    return p.reshape(combine_rows("sum", blank, slots, rows), shape)


@translates("SPARSE_TO_DENSE", form=Form.STORED, ignores=["validate_indices"])
def sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    indices = indices if indices.rank == 2 else p.reshape(indices, [p.size(indices), 1])
    values = values if values.rank else p.full([p.dim(indices, 0)], values)
    blank = p.full(sizes(shape, "the shape"), p.reshape(default, []))
    return p.reshape_like(replace_rows(*scattered_rows(blank, indices, values, drops_bad=False)), blank)


@translates("SEGMENT_SUM")
def segment_sum(data: Value, segment_ids: Value) -> Value:
    ids, count = segments.sorted_ids(segment_ids, p.dim(data, 0), None)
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
