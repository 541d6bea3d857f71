"""Non-maximum suppression: hard, soft, and for each class of each image."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64, DType
from graphferry.ir.primitives.detection import nms
from graphferry.ir.primitives.functions import abs_, exp
from graphferry.ir.primitives.ordering import top_k
from graphferry.oplib.arguments import checked_count, scalar


def check_finite(boxes: Value, is_candidate: Value) -> Value:
    """What NaN does to an overlap depends on the order of each comparison, which no two runtimes share."""
    is_finite = p.reduce(abs_(boxes) < np.inf, kind="all", axes=[-1])
    return p.check(is_finite | ~is_candidate, "a box that scores above the threshold has a corner that is not finite")


def hard_suppression(boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value) -> Value:
    limit = p.minimum(limit, p.dim(scores, 0))
    rows = nms(p.unsqueeze(boxes, axes=[0]), p.unsqueeze(scores, axes=[0, 1]), limit, overlap, floor)
    return p.gather(rows, 2, axis=1)


def greedy_suppression(
    scores: Value, limit: Value, floor: Value, lowered: Callable[[Value, Value], Value]
) -> tuple[Value, Value]:
    """Take the best box and lower the scores of the others, until none is left above `floor`."""

    def goes_on(scores: Value, taken: Value) -> Value:
        return p.any_(scores > floor) & (p.dim(taken, 0) < limit)

    def step(scores: Value, taken: Value, taken_scores: Value) -> list[Value]:
        score, position = top_k(scores, 1)
        rest = lowered(scores, position)
        stays = p.not_equal(p.arange(p.dim(scores, 0)), position) & (scores > floor) & (rest > floor)
        scores, taken = p.where(stays, rest, -np.inf), p.concat(taken, position, axis=0)
        return [goes_on(scores, taken), scores, taken, p.concat(taken_scores, score, axis=0)]

    state = [p.where(scores > floor, scores, -np.inf), p.constant([], INT64), p.constant([], FLOAT32)]
    _, taken, taken_scores = p.loop(goes_on(*state[:2]), state, step)
    return taken, taken_scores


def soft_suppression(
    boxes: Value, scores: Value, limit: Value, sigma: Value, floor: Value, cutoff: Value | None
) -> tuple[Value, Value]:
    """A box that overlaps a taken one by more than `cutoff` is dropped."""
    cause = "soft suppression raises a negative score, and then TensorFlow's order depends on its queue"
    p.enforce((scores >= 0) | ~(scores > floor), cause=cause)
    first, second = (p.slice_(boxes, [start], [start + 2], axes=[1]) for start in (0, 2))
    low, high = p.minimum(first, second), p.maximum(first, second)

    def area(sides: Value) -> Value:
        return p.gather(sides, 0, axis=1) * p.gather(sides, 1, axis=1)

    areas, scale = area(high - low), -0.5 / sigma

    def lowered(scores: Value, position: Value) -> Value:
        sides = p.minimum(high, p.gather(high, position)) - p.maximum(low, p.gather(low, position))
        shared = area(p.maximum(sides, 0.0))
        overlap = p.where(shared > 0, shared / (areas + p.gather(areas, position) - shared), 0.0)
        lower = scores * exp(scale * overlap * overlap)
        return lower if cutoff is None else p.where(overlap > cutoff, -np.inf, lower)

    return greedy_suppression(scores, limit, floor, lowered)


def kept_in_each_class(boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value) -> Value:
    """[images, classes * limit]: 1 + each kept box's position in the flattened `scores`, or 0.

    `boxes` is [images, 1 or classes, n, 4] and `scores` [images, classes, n].
    """
    images, sets, count = (p.dim(boxes, axis) for axis in range(3))
    classes = p.dim(scores, 1)
    # Classes with boxes of their own are suppressed as if each were an image.
    sharing = p.where(p.equal(sets, 1), classes, 1)
    scores = p.reshape(scores, [images * sets, sharing, count])
    rows = nms(p.reshape(boxes, [images * sets, count, 4]), scores, limit, overlap, floor)
    image, label, box = (p.gather(rows, column, axis=1) for column in range(3))
    group, order = image * sharing + label, p.arange(p.dim(rows, 0))
    starts = p.scatter(p.full([images * classes], p.dim(rows, 0)), group, order, reduce="min")
    slots = group * limit + order - p.gather(starts, group)
    kept = p.scatter(p.zeros([images * classes * limit], INT64), slots, group * count + box + 1, reduce="max")
    return p.reshape(kept, [images, classes * limit])


def scalar_of(x: Value, what: str, dtype: DType = FLOAT32) -> Value:
    return p.cast(scalar(x, what, or_vector=False), dtype)


def checked_overlap(iou_threshold: Value) -> tuple[Value, Value]:
    overlap = scalar_of(iou_threshold, "iou_threshold")
    return overlap, p.check((overlap >= 0) & (overlap <= 1), "iou_threshold is not in [0, 1]")


def _one_image(boxes: Value, scores: Value, floor: Value) -> tuple[Value, Value, Value]:
    """The boxes and scores as float32 of known rank, and the token of their checks."""
    count = p.size(scores)
    token = p.check_shape(p.shape_of(scores), [count], "the scores are not a vector")
    token += p.check_shape(p.shape_of(boxes), [count, 4], "there are not 4 coordinates for each score")
    boxes = p.reshape(p.cast(boxes, FLOAT32), [p.after(count, token), 4])
    scores = p.flatten(p.cast(scores, FLOAT32))
    return boxes, scores, token + check_finite(boxes, scores > floor)


def padded_rows(x: Value, length: Value) -> Value:
    zeros = p.zeros([length - p.dim(x, 0), p.dims(x, 1)], x.dtype)
    return p.reshape(p.concat(x, zeros, axis=0), [length, p.dims(x, 1)])


def suppress_in_one_image(
    *inputs: Value, pad_to_max_output_size: bool, always_drops: bool = False
) -> tuple[Value, Value, Value]:
    """`always_drops` holds soft suppression to the threshold of overlap too."""
    given_boxes, given_scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma = inputs
    floor, sigma = scalar_of(score_threshold, "score_threshold"), scalar_of(soft_nms_sigma, "soft_nms_sigma")
    boxes, scores, token = _one_image(given_boxes, given_scores, floor)
    overlap, checked = checked_overlap(iou_threshold)
    limit = checked_count(max_output_size, "max_output_size")
    p.check(sigma >= 0, "soft_nms_sigma is negative")

    def hard() -> tuple[Value, Value]:
        taken = hard_suppression(boxes, scores, p.after(limit, token + checked), overlap, floor)
        return taken, p.gather(scores, taken)

    cutoff = overlap if always_drops else None
    taken, taken_scores = p.cond(sigma > 0, lambda: soft_suppression(boxes, scores, limit, sigma, floor, cutoff), hard)
    count = p.dim(taken, 0)
    if pad_to_max_output_size:
        taken, taken_scores = padded_rows(taken, limit), padded_rows(taken_scores, limit)
    return p.cast(taken, INT32), p.cast(taken_scores, given_scores.dtype), p.cast(count, INT32)
