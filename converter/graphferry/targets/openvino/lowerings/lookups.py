"""What is left of lookups once tables have become hashes."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives.lookups import bucketize
from graphferry.targets.openvino.builder import Builder, Output
from graphferry.targets.openvino.legalize import int64_emulation as emulation
from graphferry.targets.openvino.registry import lowers, works_around


@lowers(bucketize)
def bucketize_natively(b: Builder, x: Output, *, boundaries: tuple[float, ...]) -> Output:
    return b.op("Bucketize", x, b.constant(boundaries, FLOAT32), output_type="i32", with_right_bound=False)


@works_around(emulation.high_word)
def high_word(x: Value) -> Value:
    """A value that is no pair by now fits in its low word."""
    return emulation.sign_word(p.cast(x, INT32))
