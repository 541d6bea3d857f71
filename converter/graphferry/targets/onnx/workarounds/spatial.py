"""onnxruntime convolves no float64, does not check that a pooling's window fits, and shuffles pixels slowly.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_spatial.py::test_ort_pools_a_window_that_does_not_fit
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from graphferry.ir import Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT64, INTEGERS
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.layout import Vector
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.oplib.reordering import swap_blocks
from graphferry.passes.analyses.layers import follows_a_convolution
from graphferry.passes.matching import operands
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.onnx.legalize.kernels import FLOATS


@works_around(spatial.convolve)
def convolve_float64(
    x: Value, weights: Value, *, strides: Sizes, dilations: Sizes, pads: Pads, groups: int
) -> Value | None:
    """A matrix product for each position in the window."""
    if x.dtype != FLOAT64:
        return None
    outputs, inputs, *sizes = shapes.static(weights.dims) or ()
    window = tuple(sizes)
    x = spatial.padded(x, spatial.extents(window, dilations), strides, pads)
    matrices = p.reshape(weights, [groups, outputs // groups, inputs, -1])
    reads = [read for _, read in spatial.taps(x, window, strides, dilations)]
    batch, space = p.dim(x, 0), p.dims(reads[0], 2)
    products = (
        matmul(p.gather(matrices, position, axis=3), p.reshape(read, [batch, groups, inputs, p.product(space)]))
        for position, read in enumerate(reads)
    )
    return p.reshape(functools.reduce(operator.add, products), [batch, outputs, space])


@works_around(spatial.average_pool)
def average_float64(x: Value, *, window: Sizes, strides: Sizes, pads: Pads) -> Value | None:
    if x.dtype != FLOAT64:
        return None

    def sums(image: Value) -> Value:
        reads = spatial.taps(spatial.padded(image, window, strides, pads), window, strides, (1,) * len(window))
        return functools.reduce(p.add, (read for _, read in reads))

    return sums(x) / sums(p.full([1, 1, p.dims(x, 2)], 1, FLOAT64))


# A window that is larger than the image gives a made-up row, or divides by zero and ends the process.
UNCHECKED_WINDOWS = (spatial.max_pool, spatial.average_pool)


def hides_nan(node: Node) -> bool:
    """The poolings that stay in a convolution's layout."""
    return node.primitive is spatial.max_pool and follows_a_convolution(node.inputs[0])


@works_around(spatial.max_pool)
def pool_numbers(x: Value, **attrs: Any) -> Value | None:
    """TensorFlow starts from the least finite number and passes over NaN. MaxPool keeps it, or loses a number."""
    if x.dtype not in FLOATS or _is_cleaned(x) or follows_a_convolution(x):
        return None
    least = float(np.finfo(x.dtype).min)
    return spatial.max_pool(p.where(x > least, x, least), **attrs)


def _is_cleaned(x: Value) -> bool:
    if x.const is not None:
        return bool((x.const > -np.inf).all())
    if inner := operands(x, p.convert):
        return inner[0].dtype in INTEGERS
    choice = operands(x, p.where)
    return bool(choice) and choice[2].const is not None and operands(choice[0], p.less) == choice[:0:-1]


@works_around(spatial.shuffle_pixels)
def shuffle_whole_pixels(x: Value, *, block_size: int) -> Value:
    """With the channels last, runs of them move together. That is quicker than the kernel of DepthToSpace."""
    batch, channels, height, width = (p.dim(x, axis) for axis in range(4))
    blocked: Vector = [batch, height, width, block_size, channels // block_size]
    larger = [batch, height * block_size, width * block_size, channels // block_size**2]
    return spatial.channels_first(swap_blocks(spatial.channels_last(x), blocked, larger), 4)
