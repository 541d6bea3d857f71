"""Random numbers."""

from __future__ import annotations

import numpy as np

from graphferry.ir.dtypes import BOOL, FLOAT32
from graphferry.ir.primitives.random import random_uniform
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


def _new_with_each_load(b: Builder) -> str:
    """A number in [0, 1). onnxruntime gives an unseeded RandomUniform one seed for each process, but not Dropout."""
    halved_bits = b.constant(2.0 ** np.arange(-25, -1), FLOAT32)
    return b.op("ReduceSum", b.op("Dropout", halved_bits, b.constant(0.5, FLOAT32), b.constant(True, BOOL)))


@lowers(random_uniform)
def uniform(b: Builder, shape: str, *, stream: int, seeded: bool) -> str:
    like = b.op("ConstantOfShape", shape)
    if seeded:
        # The seed is a float32. onnxruntime's generator is linear, so near seeds give related numbers.
        return b.op("RandomUniformLike", like, seed=float(pow(5, 7919 * stream, 2**24 - 3)))
    shifted = b.op("Add", b.op("RandomUniformLike", like), _new_with_each_load(b))
    return b.op("Sub", shifted, b.op("Floor", shifted))
