"""Non-maximum suppression."""

from __future__ import annotations

from graphferry.ir.builder import EVERY, Spec, emit, primitive
from graphferry.ir.composites.arrays import zeros
from graphferry.ir.dtypes import INT64
from graphferry.ir.graph import Value
from graphferry.ir.sizes import largest


@primitive(indexes=slice(2, 3), finds=EVERY)
def nms(boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value) -> Value:
    """For each image and class, the best `limit` boxes that score above `floor` and overlap no better one.

    `boxes` is [images, n, 4], any two opposite corners, and `scores` [images, classes, n], both float32. Two boxes
    overlap if their intersection over union is above `overlap`. Each row of the result is an image, a class and
    a box. They are sorted by image, class and falling score; of equal scores the earlier box comes first.
    """
    if scores.is_empty or limit.bounds[1] <= 0:
        return zeros([0, 3], INT64)
    most = max(map(largest, scores.dims))
    return emit(nms, [boxes, scores, limit, overlap, floor], Spec(INT64, [None, 3], (0, most - 1)))
