"""Non-maximum suppression."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.detection import nms
from graphferry.passes.analyses.sizes import comes_from_sizes
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers

# Just over half the spacing of float32 at 1: adding this share of a number rounds up to the next one.
_HALF_A_STEP = 2.0**-24 * (1 + 2.0**-23)


def _next_above(b: Builder, x: Output) -> Output:
    step = b.op("Multiply", x, b.constant(_HALF_A_STEP, FLOAT32), auto_broadcast="numpy")
    larger = b.op("Add", x, step, auto_broadcast="numpy")
    return b.op("Maximum", larger, b.constant(np.finfo(FLOAT32).tiny, FLOAT32), auto_broadcast="numpy")


@lowers(nms)
def non_max_suppression(
    b: Builder, boxes: Output, scores: Output, limit: Output, overlap: Output, floor: Output
) -> Output:
    """OpenVINO also drops a box whose overlap equals the threshold, and a plug-in may pad the result."""
    # The plug-in has to see the 4, and OpenVINO's own inference may have lost it.
    boxes = b.op("Reshape", boxes, b.constant([0, 0, 4]), special_zero=True)
    if all(map(comes_from_sizes, b.node.inputs)):
        # What OpenVINO takes for a constant has to have a static shape.
        limit = b.varying(limit)
    attrs: dict[str, Any] = {"box_encoding": "corner", "sort_result_descending": False, "output_type": "i32"}
    rows, _, count = b.ops("NonMaxSuppression", boxes, scores, limit, _next_above(b, overlap), floor, **attrs)
    return b.op("Slice", rows, b.constant([0]), count, b.constant([1]), b.constant([0]))
