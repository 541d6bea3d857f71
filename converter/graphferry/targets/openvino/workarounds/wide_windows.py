"""OpenVINO chooses a convolution's kernel by trying it on a size of 64, in place of an open one.

A window that reaches further, as dilated and causal ones do, then gets a kernel that is a hundred times slower, or
does not load. So such a convolution is padded at its end, and the results that this adds are dropped.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_spatial.py::test_openvino_has_no_quick_kernel_for_a_window_past_64
"""

from __future__ import annotations

import math

from graphferry.ir import Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.targets.common.workarounds import works_around

_TRIED_SIZE = 64


@works_around(spatial.convolve)
def pad_then_crop(
    x: Value, weights: Value, *, strides: Sizes, dilations: Sizes, pads: Pads, groups: int
) -> Value | None:
    window = shapes.static(weights.dims[2:])
    if pads == "same" or window is None:
        return None
    least = [reach - sum(widths) for reach, widths in zip(spatial.extents(window, dilations), pads, strict=True)]
    axes = [axis for axis in range(2, x.rank) if isinstance(x.dims[axis], Symbol) and least[axis - 2] > _TRIED_SIZE]
    if not axes:
        return None
    wider, added = list(pads), []
    for axis in axes:
        (before, after), stride = pads[axis - 2], strides[axis - 2]
        p.check(p.dim(x, axis) >= least[axis - 2], "the convolution's window is larger than its input")
        added.append(math.ceil((least[axis - 2] - _TRIED_SIZE) / stride))
        wider[axis - 2] = before, after + added[-1] * stride
    with as_written():
        longer = spatial.convolve(x, weights, strides=strides, dilations=dilations, pads=tuple(wider), groups=groups)
    return p.slice_(longer, [0] * len(axes), [-count for count in added], axes=axes)
