"""Scatter by coordinates, into a tensor whose indexed dimensions are merged."""

from __future__ import annotations

from typing import Literal

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, INT32, STRING
from graphferry.ir.primitives.functions import is_nan
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.gather_nd import flat_positions, inside
from graphferry.support.errors import ConversionError


def scattered_rows(tensor: Value, indices: Value, updates: Value, drops_bad: bool) -> tuple[Value, Value, Value]:
    """`tensor` and `updates` as matrices, and the row of the one that each row of the other goes to."""
    ranked = (p.rank(tensor) > 0) & (p.rank(indices) > 1) & (p.rank(updates) > 0)
    token = p.check(ranked, "the tensor and the updates must be at least vectors, and the indices a matrix")
    depth = p.dim(indices, -1)
    token += p.check((depth > 0) & (depth <= p.rank(tensor)), "the last dimension of indices is no count of axes")
    cause = "the shape of updates is not that of the indices followed by that of a slice"
    token += p.check_shape(p.shape_of(updates), [p.dims(indices, 0, -1), p.dims(tensor, depth)], cause)
    count, lengths = p.product(p.dims(indices, 0, -1)), p.dims(tensor, 0, depth)
    if tensor.shape is None:  # so that there is one length for each entry of an index
        lengths = p.reshape(p.after(lengths, token), [depth])
    token += p.check((p.size(tensor) > 0) | p.equal(count, 0), "there are updates for an empty tensor")
    entries, rows = p.reshape(indices, [count, depth]), p.as_matrix(updates, p.rank(indices) - 1)
    valid = inside(entries, lengths)
    if drops_bad:
        kept = p.nonzero(valid)
        entries, rows = p.gather(p.where(p.unsqueeze(valid, axes=[1]), entries, 0), kept), p.gather(rows, kept)
    else:
        token += p.check(valid, "an index is outside the shape of the tensor")
    table = p.reshape(tensor, [p.product(lengths), p.product(p.dims(tensor, depth))])
    return table, flat_positions(p.after(entries, token), lengths), rows


def replace_rows(base: Value, slots: Value, rows: Value) -> Value:
    """Every write to a slot becomes the last one, so their order no longer matters."""
    return put(base, slots, p.gather(rows, p.gather(p.last_writer(slots, p.dim(base, 0)), slots) - 1))


def combine_rows(kind: Literal["sum", "max", "min"], base: Value, slots: Value, rows: Value) -> Value:
    if base.dtype == STRING:
        raise ConversionError("strings cannot be added or compared here.", advice="use tf.tensor_scatter_nd_update")
    if base.dtype == BOOL:
        return combine_rows("min" if kind == "min" else "max", p.cast(base, INT32), slots, p.cast(rows, INT32)) > 0
    if kind == "sum" or base.dtype not in dtypes.FLOATS:
        return p.scatter(base, slots, rows, reduce=kind)
    # TensorFlow keeps a NaN of the tensor, and passes over one among the updates.
    rows = p.where(is_nan(rows), p.identity_of(kind, rows.dtype), rows)
    return p.where(is_nan(base), base, p.scatter(base, slots, rows, reduce=kind))
