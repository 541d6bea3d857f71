"""Non-maximum suppression: hard, soft, and for each class of each image."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT64
from graphferry.ir.primitives.detection import nms
from graphferry.ir.primitives.functions import abs_, exp
from graphferry.ir.primitives.ordering import top_k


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


def soft_suppression(boxes: Value, scores: Value, limit: Value, sigma: Value, floor: Value) -> tuple[Value, Value]:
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
