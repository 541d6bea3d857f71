"""Random numbers."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.random import random_uniform
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(random_uniform)
def uniform(b: Builder, shape: Output, *, stream: int, seeded: bool) -> Output:
    ends = b.constant(0, FLOAT32), b.constant(1, FLOAT32)
    seed = stream + 1 if seeded else 0
    # With a constant shape, OpenVINO takes the draw for a constant, and replaces some of its readers by one sample.
    shape = b.op("BitwiseOr", shape, b.unfoldable_zero(), auto_broadcast="numpy")
    return b.op("RandomUniform", shape, *ends, output_type="f32", global_seed=seed, op_seed=seed)
