"""Random numbers."""

from __future__ import annotations

from graphferry.ir.primitives.random import random_uniform
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(random_uniform)
def uniform(b: Builder, shape: str, *, stream: int, seeded: bool) -> str:
    # The seed is a float32. onnxruntime's generator is linear, so seeds that are near each other give related numbers.
    seed = {"seed": float(pow(5, 7919 * stream, 2**24 - 3))} if seeded else {}
    return b.op("RandomUniformLike", b.op("ConstantOfShape", shape), **seed)
