"""Gathers spelled as simpler gathers, for runtimes that lack or mishandle a form."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p


def gathered_shape(params: Value, indices: Value, axis: int, batch_dims: int) -> Value:
    later = [] if axis == -1 else [p.dims(params, axis + 1)]
    return p.vector([p.dims(params, 0, axis), p.dims(indices, batch_dims), *later])


def gather_rows(params: Value, indices: Value, axis: int, batch_dims: int) -> Value:
    """Any gather as one along the first axis, by adding each slice's offset to the indices."""
    batch, outer = p.product(p.dims(params, 0, batch_dims)), p.product(p.dims(params, batch_dims, axis))
    length = p.dim(params, axis)
    offsets = p.reshape(p.arange(batch * outer) * length, [batch, outer, 1])
    picks = p.unsqueeze(p.as_size(p.as_matrix(indices, batch_dims)), axes=[1])
    # The indices are reshaped and not the result, which would be copied.
    rows = p.reshape(offsets + picks, [p.dims(params, 0, axis), p.dims(indices, batch_dims)])
    return p.gather(p.merge_leading(params, p.rank(params) if axis == -1 else axis + 1), rows)
