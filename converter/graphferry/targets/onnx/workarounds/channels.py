"""onnxruntime convolves in a blocked layout of its own, and leaves it at each operator that has no blocked kernel.

These patterns have one under another name.

Needed for: onnxruntime 1.32
Test: layer_tests/passes/test_channels_near_misses.py
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.prelu import prelu
from graphferry.ir.primitives.spatial import scale_channels
from graphferry.ir.primitives.weights import stored
from graphferry.passes.analyses.layers import follows_a_convolution
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@primitive()
def average_planes(x: Value) -> Value:
    return emit(average_planes, [x], Spec(x.dtype, [*x.dims[:2], 1, 1]))


@lowers(average_planes)
def global_average_pool(b: Builder, x: str) -> str:
    return b.op("GlobalAveragePool", x)


@lowers(scale_channels)
def batch_normalization(b: Builder, x: str, scale: str, offset: str) -> str:
    (channels,) = shapes.static(b.node.inputs[1].dims) or ()
    mean, variance = (b.constant([number] * channels, FLOAT32) for number in (0, 1))
    return b.op("BatchNormalization", x, scale, offset, mean, variance, epsilon=0.0)


def _is_image(x: Value) -> bool:
    return x.dtype == FLOAT32 and len(x.shape or ()) == 4 and isinstance(x.dims[1], int)


def _is_for_channels(weights: Value, x: Value) -> bool:
    return stored(weights) is not None and _is_image(x) and x.dims[1] != 1 and weights.shape == (1, x.dims[1], 1, 1)


@works_around(reductions.mean)
def mean(x: Value, *, axes: Sequence[int], keepdims: bool) -> Value | None:
    if not _is_image(x) or tuple(axes) != (2, 3) or not all(shapes.static(x.dims[1:]) or [0]):
        return None
    return average_planes(x) if keepdims else p.squeeze(average_planes(x), axes=axes)


@works_around(p.add)
def scale_then_add(product: Value, offset: Value) -> Value | None:
    if product.node is None or product.node.primitive is not p.mul:
        return None
    x, scale = product.node.inputs
    if not (_is_for_channels(scale, x) and _is_for_channels(offset, x)):
        return None
    return scale_channels(x, p.flatten(scale), p.flatten(offset))


@works_around(prelu)
def slopes_by_scaling(x: Value, slopes: Value) -> Value | None:
    if not (_is_for_channels(slopes, x) and follows_a_convolution(x)):
        return None
    zeros = p.zeros([p.dim(x, 1)], FLOAT32)
    below_zero = f.relu(scale_channels(x, zeros - 1, zeros))
    return f.relu(x) + scale_channels(below_zero, -p.flatten(slopes), zeros)
