"""Pooling, resizing and local response normalisation."""

from __future__ import annotations

from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.ir import Value
from graphferry.ir.primitives import functions as f
from graphferry.oplib import pooling, resize
from graphferry.oplib.local_response import local_response_normalization


def pool(
    x: Value, *, padding: int, stride_h: int, stride_w: int, filter_height: int, filter_width: int, node: Operator
) -> Value:
    apply = pooling.max_pool if node.op == "MAX_POOL_2D" else pooling.average_pool
    pooled = apply(
        x * x if node.op == "L2_POOL_2D" else x,
        ksize=[1, filter_height, filter_width, 1],
        strides=[1, stride_h, stride_w, 1],
        padding="VALID" if padding else "SAME",
        data_format="NHWC",
    )
    return f.sqrt(pooled) if node.op == "L2_POOL_2D" else pooled


translates("MAX_POOL_2D", form=Form.MOVED)(pool)
translates("AVERAGE_POOL_2D", form=Form.AVERAGED)(pool)
translates("L2_POOL_2D")(pool)


@translates("RESIZE_BILINEAR", form=Form.AVERAGED)
def resize_bilinear(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return resize.resize(images, size, resize.linear, align_corners, half_pixel_centers)


@translates("RESIZE_NEAREST_NEIGHBOR", form=Form.MOVED)
def resize_nearest(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return resize.resize(images, size, resize.nearest, align_corners, half_pixel_centers)


@translates("LOCAL_RESPONSE_NORMALIZATION")
def normalize_locally(x: Value, *, radius: int, bias: float, alpha: float, beta: float) -> Value:
    # Past the last channel, a wider band adds nothing.
    radius = min(radius, channels) if isinstance(channels := x.dims[-1], int) else radius
    return local_response_normalization(x, depth_radius=radius, bias=bias, alpha=alpha, beta=beta)
