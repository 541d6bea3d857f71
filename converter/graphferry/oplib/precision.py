"""Compute an op on 16-bit floats in float32."""

from __future__ import annotations

from collections.abc import Callable

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32


def widened(x: Value) -> Value:
    """TensorFlow rounds to a 16-bit float once, at the end of an op."""
    return p.cast(x, FLOAT32) if x.dtype in (FLOAT16, BFLOAT16) else x


def in_steps(formula: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *inputs: p.cast(formula(*map(widened, inputs)), inputs[0].dtype)
