"""ONNX has no search in a sorted vector.

Needed for: ONNX, every opset
Test: layer_tests/math/test_counting.py::test_bucketize
"""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.ir.primitives.lookups import bucketize
from graphferry.targets.common.workarounds import works_around


@works_around(bucketize)
def binary_search(x: Value, *, boundaries: tuple[float, ...]) -> Value:
    """Each step appends a bit to the answer. The last boundary is repeated to fill the tree."""
    depth = len(boundaries).bit_length()
    tree = np.pad(np.array(boundaries, x.dtype), (0, 2**depth - len(boundaries)), "edge")
    found = p.as_size(0)
    for level in reversed(range(depth)):
        middles = p.constant(tree[2**level - 1 :: 2 ** (level + 1)])
        found = found * 2 + p.cast(~(x < p.gather(middles, found)), INT64)
    return p.minimum(found, len(boundaries))
