"""The ReLU with a slope for each channel."""

from __future__ import annotations

import numpy as np

from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.graph import Value


@primitive(fold=lambda x, slopes: np.where(x < 0, x * slopes, x), elementwise=True)
def prelu(x: Value, slopes: Value) -> Value:
    """Of float32. The slopes are constant, have the rank of `x`, and do not make the result larger than it."""
    return emit(prelu, [x, slopes], Spec(x.dtype, x.shape))
