"""onnxruntime 1.17 leaves a matrix product unwritten if its inner size is 0.

Needed for: onnxruntime 1.17
Test: layer_tests/targets/test_older_releases.py::test_an_empty_history_weighs_nothing
"""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import FLOAT16, FLOAT32, FLOAT64
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.reductions import is_never_empty
from graphferry.targets.common.workarounds import works_around


@works_around(matmul)
def zeros_for_no_terms(a: Value, b: Value) -> Value | None:
    if a.dtype not in (FLOAT16, FLOAT32, FLOAT64):
        return None
    operands = [(x, x.rank + axis) for x, axis in ((a, -1), (b, -2)) if x.shape is not None]
    for x, inner in operands:
        # In self-attention the inner size is an outer one too, so nothing is left to write.
        if is_never_empty(x, inner) or x.dims.count(x.dims[inner]) > 1:
            return None
    with as_written():
        product = matmul(a, b)
    # Up to 1.23, such a product also lacks the batch axes that only `b` has.
    has_own_batch = b.shape is None or (b.rank > 2 and (a.shape is None or a.dims[:-2] != b.dims[:-2]))
    return p.where(p.dim(a, -1) > 0, product, p.zeros([p.dims(b, 0, -2), 1, 1], a.dtype) if has_own_batch else 0)
