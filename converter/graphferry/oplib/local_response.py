"""Local response normalisation."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions, spatial
from graphferry.oplib.windows import Format


def band_sums(x: Value, radius: int, factor: float) -> Value:
    """Over each channel and its neighbours."""
    rows = p.reshape(x, [p.dim(x, 0), 1, p.dim(x, 1), p.product(p.dims(x, 2))])
    band, pads = p.constant(np.full((1, 1, 2 * radius + 1, 1), factor, FLOAT32)), ((radius, radius), (0, 0))
    return p.reshape_like(spatial.convolve(rows, band, strides=(1, 1), dilations=(1, 1), pads=pads, groups=1), x)


def local_response_normalization(x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    """Not the runtimes' LRN: its running sum loses small channels that follow a large one."""
    form, dtype = Format.named("NHWC"), x.dtype
    x = p.cast(form.enter(x), FLOAT32)
    return form.leave(p.cast(x * functions.power(band_sums(x * x, depth_radius, alpha) + bias, -beta), dtype))
