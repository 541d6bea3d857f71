"""The matrix product."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import dtypes, shapes
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.graph import Array, Value
from graphferry.support.errors import InvalidGraphError


def _fold_matmul(a: Array, b: Array) -> Any:
    if a.dtype in (dtypes.FLOAT16, dtypes.BFLOAT16):
        a, b = a.astype(np.float32), b.astype(np.float32)
    return np.matmul(a, b)


@primitive(fold=_fold_matmul)
def matmul(a: Value, b: Value) -> Value:
    """Both have a rank of 2 or more. The leading dimensions broadcast."""
    shape = None
    if a.shape is not None and b.shape is not None:
        if min(a.rank, b.rank) < 2 or shapes.conflict(a.shape[-1], b.shape[-2]):
            raise InvalidGraphError(f"{a} and {b} cannot be multiplied as matrices.")
        shape = [*(shapes.broadcast(a.shape[:-2], b.shape[:-2]) or ()), a.shape[-2], b.shape[-1]]
    return emit(matmul, [a, b], Spec(a.dtype, shape))
