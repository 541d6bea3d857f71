"""What is left of lookups once tables have become hashes."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.lookups import bucketize
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(bucketize)
def bucketize_natively(b: Builder, x: Output, *, boundaries: tuple[float, ...]) -> Output:
    return b.op("Bucketize", x, b.constant(boundaries, FLOAT32), output_type="i32", with_right_bound=False)
