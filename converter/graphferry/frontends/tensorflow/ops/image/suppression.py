"""NonMaxSuppression in its five versions, with given overlaps, and combined over images and classes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64, DType
from graphferry.ir.primitives.detection import nms
from graphferry.ir.primitives.functions import abs_, exp
from graphferry.ir.primitives.ordering import top_k
from graphferry.oplib.arguments import checked_count, scalar
from graphferry.support.errors import InvalidGraphError


def _scalar(x: Value, what: str, dtype: DType = FLOAT32) -> Value:
    return p.cast(scalar(x, what, or_vector=False), dtype)


def _lowest(dtype: DType) -> Value:
    return p.constant(np.finfo(dtype).min, dtype)


def _overlap(iou_threshold: Value) -> tuple[Value, Value]:
    overlap = _scalar(iou_threshold, "iou_threshold")
    return overlap, p.check((overlap >= 0) & (overlap <= 1), "iou_threshold is not in [0, 1]")


def _check_finite(boxes: Value, is_candidate: Value) -> Value:
    """What NaN does to an overlap depends on the order of each comparison, which no two runtimes share."""
    is_finite = p.reduce(abs_(boxes) < np.inf, kind="all", axes=[-1])
    return p.check(is_finite | ~is_candidate, "a box that scores above the threshold has a corner that is not finite")


def _one_image(boxes: Value, scores: Value, floor: Value) -> tuple[Value, Value, Value]:
    """The boxes and scores as float32 of known rank, and the token of their checks."""
    count = p.size(scores)
    token = p.check_shape(p.shape_of(scores), [count], "the scores are not a vector")
    token += p.check_shape(p.shape_of(boxes), [count, 4], "there are not 4 coordinates for each score")
    boxes = p.reshape(p.cast(boxes, FLOAT32), [p.after(count, token), 4])
    scores = p.flatten(p.cast(scores, FLOAT32))
    return boxes, scores, token + _check_finite(boxes, scores > floor)


def _hard(boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value) -> Value:
    limit = p.minimum(limit, p.dim(scores, 0))
    rows = nms(p.unsqueeze(boxes, axes=[0]), p.unsqueeze(scores, axes=[0, 1]), limit, overlap, floor)
    return p.gather(rows, 2, axis=1)


def _greedy(scores: Value, limit: Value, floor: Value, lowered: Callable[[Value, Value], Value]) -> tuple[Value, Value]:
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


def _soft(boxes: Value, scores: Value, limit: Value, sigma: Value, floor: Value) -> tuple[Value, Value]:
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
        return scores * exp(scale * overlap * overlap)

    return _greedy(scores, limit, floor, lowered)


def _padded(x: Value, length: Value) -> Value:
    return p.reshape(p.concat(x, p.zeros([length - p.dim(x, 0)], x.dtype), axis=0), [length])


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
    taken, _, count = nms_v5(*inputs, p.zero(FLOAT32), pad_to_max_output_size=pad_to_max_output_size)
    return taken, count


@translates("NonMaxSuppressionV5")
def nms_v5(*inputs: Value, pad_to_max_output_size: bool) -> tuple[Value, Value, Value]:
    given_boxes, given_scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma = inputs
    floor, sigma = _scalar(score_threshold, "score_threshold"), _scalar(soft_nms_sigma, "soft_nms_sigma")
    (boxes, scores, token), (overlap, checked) = _one_image(given_boxes, given_scores, floor), _overlap(iou_threshold)
    limit = checked_count(max_output_size, "max_output_size")
    p.check(sigma >= 0, "soft_nms_sigma is negative")

    def hard() -> tuple[Value, Value]:
        taken = _hard(boxes, scores, p.after(limit, token + checked), overlap, floor)
        return taken, p.gather(scores, taken)

    taken, taken_scores = p.cond(sigma > 0, lambda: _soft(boxes, scores, limit, sigma, floor), hard)
    count = p.dim(taken, 0)
    if pad_to_max_output_size:
        taken, taken_scores = _padded(taken, limit), _padded(taken_scores, limit)
    return p.cast(taken, INT32), p.cast(taken_scores, given_scores.dtype), p.cast(count, INT32)


@translates("NonMaxSuppressionWithOverlaps")
def nms_with_overlaps(overlaps: Value, scores: Value, max_output_size: Value, threshold: Value, floor: Value) -> Value:
    count, threshold = p.size(scores), _scalar(threshold, "overlap_threshold")
    token = p.check_shape(p.shape_of(scores), [count], "the scores are not a vector")
    token += p.check_shape(p.shape_of(overlaps), [count, count], "the overlaps are not a square of the scores' length")
    p.enforce(abs_(overlaps) < np.inf, cause="an overlap is not finite, and no two runtimes treat that alike")
    overlaps = p.reshape(overlaps, [p.after(count, token), count])

    def lowered(scores: Value, position: Value) -> Value:
        return p.where(p.flatten(p.gather(overlaps, position, axis=1)) > threshold, -np.inf, scores)

    limit = p.after(checked_count(max_output_size, "max_output_size"), token)
    return p.cast(_greedy(p.flatten(scores), limit, _scalar(floor, "score_threshold"), lowered)[0], INT32)


def _kept_in_each_class(boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value) -> Value:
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


@translates("CombinedNonMaxSuppression")
def combined_nms(*inputs: Value, pad_per_class: bool, clip_boxes: bool) -> tuple[Value, Value, Value, Value]:
    """TensorFlow leaves the order of equal scores to its heap; here the lower class, then the earlier box, wins."""
    boxes, scores, max_output_size_per_class, max_total_size, iou_threshold, score_threshold = inputs
    if (boxes.rank, scores.rank) != (4, 3):
        raise InvalidGraphError(f"the boxes must have rank 4 and the scores rank 3, but they are {boxes} and {scores}.")
    (images, count, classes), sets = (p.dim(scores, axis) for axis in range(3)), p.dim(boxes, 2)
    each = _scalar(max_output_size_per_class, "max_output_size_per_class", INT64)
    total = _scalar(max_total_size, "max_total_size", INT64)
    (overlap, token), floor = _overlap(iou_threshold), _scalar(score_threshold, "score_threshold")
    token += p.check((each > 0) & (total > 0), "max_output_size_per_class and max_total_size must be positive")
    token += p.check_shape(p.shape_of(boxes), [images, count, sets, 4], "the shapes of boxes and scores do not fit")
    token += p.check(p.equal(sets, 1) | p.equal(sets, classes), "there must be one set of boxes, or one for each class")
    boxes = p.reshape(boxes, [p.after(images, token), count, sets, 4])
    token += _check_finite(boxes, scores > floor)
    each, total = (p.maximum(p.after(size, token), 1) for size in (each, total))
    total = p.minimum(total, p.minimum(each, total) * classes) if pad_per_class else total
    boxes, scores = p.transpose(boxes, perm=[0, 2, 1, 3]), p.transpose(scores, perm=[0, 2, 1])
    each = p.minimum(each, count)
    kept = _kept_in_each_class(boxes, scores, each, overlap, floor)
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
