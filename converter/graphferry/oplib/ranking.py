"""The greatest elements, and the distinct ones."""

from __future__ import annotations

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives.functions import is_nan
from graphferry.ir.primitives.ordering import has_nan, top_k, unique
from graphferry.oplib.arguments import once, scalar


def checked_top_k(x: Value, k: Value, *, index_type: DType) -> list[Value]:
    """The result is always sorted, which is one of the orders that `sorted=False` allows."""
    count = p.as_size(scalar(k, "k"))
    token = p.check((count >= 0) & (count <= p.dim(x, -1)), "k is negative or exceeds the last dimension")
    # TensorFlow's answer then depends on the steps of its sort, and is not the k greatest.
    p.check(~has_nan(x), "a NaN is among the values to rank, and has no place in their order")
    if x.shape is not None:
        values, positions = top_k(x, once(count, token))
    else:
        found = top_k(p.as_matrix(x, p.rank(x) - 1), once(count, token))
        values, positions = (p.reshape(each, [p.dims(x, 0, -1), count]) for each in found)
    return [values, p.cast(positions, index_type)]


def unique_of_any_type(x: Value) -> list[Value]:
    """`unique` for any type. A NaN differs from everything, itself included."""
    if x.dtype in dtypes.COMPLEXES:
        x = p.as_matrix(p.stack([p.real(x), p.imag(x)], -1), 1)
    if x.dtype not in dtypes.FLOATS:
        return unique(x)
    unequal = is_nan(x)
    # Both zeros become the positive one, for a runtime that compares bits.
    numbers = unique(p.where(unequal | p.equal(x, 0), 0, x))[1]
    alone = p.reduce(unequal, kind="any", axes=range(1, x.rank))
    return unique(p.where(alone, -1 - p.arange(p.dim(x, 0)), numbers))
