"""Convolutions, poolings and resizing."""

from __future__ import annotations

from typing import Any

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


def padding(pads: Pads) -> dict[str, Any]:
    if pads == "same":
        return {"auto_pad": "SAME_UPPER"}
    return {"pads": [widths[side] for side in (0, 1) for widths in pads]}


@lowers(spatial.convolve)
def convolve(b: Builder, x: str, weights: str, *, pads: Pads, groups: int, **steps: Sizes) -> str:
    return b.op("Conv", x, weights, kernel_shape=b.node.inputs[1].dims[2:], group=groups, **steps, **padding(pads))


@lowers(spatial.convolve_transposed)
def convolve_transposed(
    b: Builder, x: str, weights: str, *, pads: Pads, extra: Sizes, groups: int, **steps: Sizes
) -> str:
    return b.op("ConvTranspose", x, weights, group=groups, output_padding=extra, **steps, **padding(pads))


@lowers(spatial.max_pool, spatial.average_pool)
def pool(b: Builder, x: str, *, window: Sizes, strides: Sizes, pads: Pads) -> str:
    kind = "MaxPool" if b.node.primitive is spatial.max_pool else "AveragePool"
    return b.op(kind, x, kernel_shape=window, strides=strides, **padding(pads))


@lowers(spatial.upsample)
def upsample(b: Builder, x: str, *, factors: Sizes, linear: bool, half_pixel: bool) -> str:
    # Dividing by a whole factor and rounding down is exact, and is the form that onnxruntime is quick at.
    mode = {"mode": "linear"} if linear else {"mode": "nearest", "nearest_mode": "floor"}
    coordinates = "half_pixel" if linear and half_pixel else "asymmetric"
    scales = b.constant([1, 1, *factors], FLOAT32)
    return b.op("Resize", x, "", scales, coordinate_transformation_mode=coordinates, **mode)
