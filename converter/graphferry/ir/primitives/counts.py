"""Multi-hot matrices. They last only until their products have become lookups."""

from __future__ import annotations

from graphferry.ir import dtypes, sizes
from graphferry.ir.builder import EVERY, Spec, emit, largest_size, primitive
from graphferry.ir.dtypes import DType
from graphferry.ir.graph import Value
from graphferry.ir.primitives.layout import as_dims, vector


@primitive(finds=EVERY)
def count_ids(ids: Value, *partition: Value, depth: int, binary: bool, dtype: DType) -> Value:
    """For each row of the matrix `ids`, how often it holds each number below `depth`, or whether it does.

    For a vector of ids, `partition` is the row of each and the number of rows.
    """
    rows = as_dims(vector(partition[1:])) if partition else ids.dims[:1]
    bounds = sizes.fitting((0, 1 if binary else largest_size()), dtype) if dtype in dtypes.INTEGERS else None
    spec = Spec(dtype, [*(rows or [None]), depth], bounds)
    return emit(count_ids, [ids, *partition], spec, depth=depth, binary=binary, dtype=dtype)
