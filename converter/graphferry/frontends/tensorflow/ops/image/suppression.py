"""NonMaxSuppression in its five versions, with given overlaps, and combined over images and classes."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64, DType
from graphferry.ir.primitives.functions import abs_
from graphferry.ir.primitives.ordering import top_k
from graphferry.oplib.arguments import checked_count
from graphferry.oplib.suppression import (
    check_finite,
    checked_overlap,
    greedy_suppression,
    kept_in_each_class,
    scalar_of,
    suppress_in_one_image,
)
from graphferry.support.errors import InvalidGraphError


def _lowest(dtype: DType) -> Value:
    return p.constant(np.finfo(dtype).min, dtype)


@translates("NonMaxSuppression")
def nms_v1(boxes: Value, scores: Value, max_output_size: Value, *, iou_threshold: float) -> Value:
    return nms_v2(boxes, scores, max_output_size, p.constant(iou_threshold, FLOAT32))


@translates("NonMaxSuppressionV2")
def nms_v2(boxes: Value, scores: Value, max_output_size: Value, iou_threshold: Value) -> Value:
    return nms_v3(boxes, scores, max_output_size, iou_threshold, _lowest(scores.dtype))


@translates("NonMaxSuppressionV3")
def nms_v3(boxes: Value, scores: Value, max_output_size: Value, iou_threshold: Value, threshold: Value) -> Value:
    return nms_v4(boxes, scores, max_output_size, iou_threshold, threshold, pad_to_max_output_size=False)[0]


@translates("NonMaxSuppressionV4")
def nms_v4(*inputs: Value, pad_to_max_output_size: bool) -> tuple[Value, Value]:
    taken, _, count = suppress_in_one_image(*inputs, p.zero(FLOAT32), pad_to_max_output_size=pad_to_max_output_size)
    return taken, count


translates("NonMaxSuppressionV5")(suppress_in_one_image)


@translates("NonMaxSuppressionWithOverlaps")
def nms_with_overlaps(overlaps: Value, scores: Value, max_output_size: Value, threshold: Value, floor: Value) -> Value:
    count, threshold = p.size(scores), scalar_of(threshold, "overlap_threshold")
    token = p.check_shape(p.shape_of(scores), [count], "the scores are not a vector")
    token += p.check_shape(p.shape_of(overlaps), [count, count], "the overlaps are not a square of the scores' length")
    p.enforce(abs_(overlaps) < np.inf, cause="an overlap is not finite, and no two runtimes treat that alike")
    overlaps = p.reshape(overlaps, [p.after(count, token), count])

    def lowered(scores: Value, position: Value) -> Value:
        return p.where(p.flatten(p.gather(overlaps, position, axis=1)) > threshold, -np.inf, scores)

    limit = p.after(checked_count(max_output_size, "max_output_size"), token)
    return p.cast(greedy_suppression(p.flatten(scores), limit, scalar_of(floor, "score_threshold"), lowered)[0], INT32)


@translates("CombinedNonMaxSuppression")
def combined_nms(*inputs: Value, pad_per_class: bool, clip_boxes: bool) -> tuple[Value, Value, Value, Value]:
    """TensorFlow leaves the order of equal scores to its heap; here the lower class, then the earlier box, wins."""
    boxes, scores, max_output_size_per_class, max_total_size, iou_threshold, score_threshold = inputs
    if (boxes.rank, scores.rank) != (4, 3):
        raise InvalidGraphError(f"the boxes must have rank 4 and the scores rank 3, but they are {boxes} and {scores}.")
    (images, count, classes), sets = (p.dim(scores, axis) for axis in range(3)), p.dim(boxes, 2)
    each = scalar_of(max_output_size_per_class, "max_output_size_per_class", INT64)
    total = scalar_of(max_total_size, "max_total_size", INT64)
    (overlap, token), floor = checked_overlap(iou_threshold), scalar_of(score_threshold, "score_threshold")
    token += p.check((each > 0) & (total > 0), "max_output_size_per_class and max_total_size must be positive")
    token += p.check_shape(p.shape_of(boxes), [images, count, sets, 4], "the shapes of boxes and scores do not fit")
    token += p.check(p.equal(sets, 1) | p.equal(sets, classes), "there must be one set of boxes, or one for each class")
    boxes = p.reshape(boxes, [p.after(images, token), count, sets, 4])
    token += check_finite(boxes, scores > floor)
    each, total = (p.maximum(p.after(size, token), 1) for size in (each, total))
    total = p.minimum(total, p.minimum(each, total) * classes) if pad_per_class else total
    boxes, scores = p.transpose(boxes, perm=[0, 2, 1, 3]), p.transpose(scores, perm=[0, 2, 1])
    each = p.minimum(each, count)
    kept = kept_in_each_class(boxes, scores, each, overlap, floor)
    found = p.minimum(p.reduce(p.cast(kept > 0, INT32), kind="sum", axes=[1]), p.cast(total, INT32))

    # TensorFlow sorts a class's unused places too, as boxes of class -1 that score -1.
    kept = p.concat(kept, p.zeros([images, total], INT64), axis=1)
    candidates = p.gather(p.concat(p.constant([-1], FLOAT32), p.flatten(scores), axis=0), kept)
    is_place = p.arange(p.dim(kept, 1)) < p.dim(kept, 1) - total
    best, places = top_k(p.where(is_place, candidates, -np.inf), total)
    is_found = p.cast(p.arange(total), INT32) < p.unsqueeze(found, axes=[1])
    picks = p.where(is_found, p.gather(kept, places, axis=1, batch_dims=1), 0)
    label = places // p.maximum(each, 1)
    # A position among the scores is one among the boxes, but for the classes that share them.
    first_class = p.unsqueeze(p.arange(images), axes=[1]) * (classes - 1)
    rows = p.where(p.equal(sets, 1) & (picks > 0), picks - (first_class + label) * count, picks)
    corners = p.gather(p.prepend_zero_row(p.reshape(boxes, [images * sets * count, 4])), rows)
    labels = p.where(is_found, p.where(picks > 0, p.cast(label, FLOAT32), -1.0), 0.0)
    corners = p.maximum(p.minimum(corners, 1.0), 0.0) if clip_boxes else corners
    return corners, p.where(is_found, best, 0.0), labels, found
