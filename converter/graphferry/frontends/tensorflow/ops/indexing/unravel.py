"""UnravelIndex."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import as_vector


@translates("UnravelIndex", takes={"indices": Role.INDEX, "dims": Role.SIZE})
def unravel_index(indices: Value, dims: Value) -> Value:
    """A column of coordinates for each index."""
    is_listed = (p.rank(indices) <= 1) & (p.size(indices) > 0)
    p.check(is_listed, "the indices must be a scalar, or a vector that is not empty")
    sizes = p.as_size(as_vector(dims, "dims"))
    sizes = p.after(sizes, p.check(sizes > 0, "a size is not positive"))
    rows = p.unravel(p.checked_indices(p.as_size(p.flatten(indices)), p.product(sizes)), sizes)
    return p.cast(p.reshape(p.transpose(rows, perm=[1, 0]), [p.size(sizes), p.shape_of(indices)]), indices.dtype)
