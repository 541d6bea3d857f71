"""The activations that an op may have fused into it."""

from __future__ import annotations

import math
from typing import TypeAlias

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.support.errors import ConversionError

Limits: TypeAlias = tuple[float, float]

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
NO_LIMITS = (-math.inf, math.inf)
_LIMITS = {NONE: NO_LIMITS, RELU: (0.0, math.inf), RELU_N1_TO_1: (-1.0, 1.0), RELU6: (0.0, 6.0)}


def limits_of(activation: int) -> Limits:
    """Only recurrent ops have an activation that does more than clip."""
    if activation not in _LIMITS:
        cause = f"the fused activation {activation} is not supported here."
        raise ConversionError(cause, advice="export the model again")
    return _LIMITS[activation]


def clipped(x: Value, limits: Limits) -> Value:
    low, high = limits
    if limits == NO_LIMITS:
        return x
    if high == math.inf:
        return f.relu(x)
    return (
        p.minimum(p.maximum(x, int(low)), int(high)) if x.dtype in dtypes.INTEGERS else f.clamp(x, low=low, high=high)
    )


def activated(x: Value, activation: int) -> Value:
    return f.tanh(x) if activation == TANH else clipped(x, limits_of(activation))
