"""Non-maximum suppression."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")


def random_boxes(rng, *shape):
    """Overlapping boxes that reach past the unit square, some given by their other corners."""
    corner = rng.uniform(-0.1, 0.6, (*shape, 2))
    boxes = np.concatenate([corner, corner + rng.uniform(0.2, 0.6, (*shape, 2))], -1)
    return np.where(rng.random((*shape, 1)) < 0.3, boxes[..., [2, 1, 0, 3]], boxes).astype(np.float32)


def distinct_scores(rng, *shape):
    size = int(np.prod(shape))
    return ((rng.permutation(size) + 0.5) / max(size, 1)).astype(np.float32).reshape(shape)


def image(rng, count):
    return {"boxes": random_boxes(rng, count), "scores": distinct_scores(rng, count)}


def every_version(boxes, scores, limit=6, iou=0.4, floor=0.3):
    given = {"boxes": boxes, "scores": scores, "max_output_size": limit}
    iou, floor = tf.cast(iou, boxes.dtype), tf.cast(floor, boxes.dtype)
    both = {**given, "iou_threshold": iou, "score_threshold": floor}
    return [
        tf.raw_ops.NonMaxSuppressionV2(**given, iou_threshold=iou),
        tf.raw_ops.NonMaxSuppressionV3(**both),
        tuple(tf.raw_ops.NonMaxSuppressionV4(**both)),
        tuple(tf.raw_ops.NonMaxSuppressionV4(**both, pad_to_max_output_size=True)),
        tuple(tf.raw_ops.NonMaxSuppressionV5(**both, soft_nms_sigma=0.0, pad_to_max_output_size=True)),
    ]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("count", [40, 0])
def test_versions(check, rng, count):
    check(every_version, **image(rng, count))


@pytest.mark.nightly(target="openvino")
@dynamic
def test_version_1(check, rng):
    check(partial(tf.raw_ops.NonMaxSuppression, max_output_size=2**31 - 1, iou_threshold=0.3), **image(rng, 300))


@pytest.mark.nightly
def test_limits_and_thresholds_at_run_time(check, rng):
    settings = [(5, 0.5, 0.2), (0, 0.5, 0.0), (50, 1.0, -np.inf), (50, 0.0, 0.0), (3, 0.3, 2.0)]
    check_each(check, every_version, *({**image(rng, 30), "limit": a, "iou": b, "floor": c} for a, b, c in settings))


@pytest.mark.nightly
def test_ties_and_values_on_the_thresholds(check, rng):
    # Corners on a coarse grid give overlaps of exactly 0, 1/4, 1/2 and 1, and boxes without area.
    boxes, scores = rng.integers(0, 4, (200, 4)).astype(np.float32), rng.integers(0, 5, 200).astype(np.float32)
    scores[:3] = np.nan, np.inf, -np.inf
    feeds = {"boxes": boxes, "scores": scores, "limit": 200, "floor": 1.0}
    check_each(check, every_version, *({**feeds, "iou": iou} for iou in (0.0, 0.25, 1 / 3, 0.5, 1.0)))
    check(partial(every_version, limit=200, iou=0.5, floor=1.0), boxes=boxes, scores=scores)


@pytest.mark.nightly
@dynamic
def test_float16(check, rng):
    check(every_version, **{name: data.astype(np.float16) for name, data in image(rng, 200).items()}, limit=200)


@pytest.mark.nightly
def test_soft(check, rng):
    def build(boxes, scores, sigma):
        soft = partial(tf.raw_ops.NonMaxSuppressionV5, boxes=boxes, scores=scores, iou_threshold=0.3)
        return [
            tuple(soft(max_output_size=8, score_threshold=0.1, soft_nms_sigma=0.5)),
            tuple(soft(max_output_size=30, score_threshold=0.4, soft_nms_sigma=sigma, pad_to_max_output_size=True)),
        ]

    check_each(check, build, *({**image(rng, 20), "sigma": sigma} for sigma in (0.25, 0.0, 2.0)))
    check(build, **image(rng, 0), sigma=0.5)


@dynamic
def test_soft_refuses_negative_scores(check, rng):
    def build(boxes, scores):
        return tf.image.non_max_suppression_with_scores(boxes, scores, 3, soft_nms_sigma=0.5)

    check.refuses("negative score", build, boxes=random_boxes(rng, 3), scores=[0.5, -1.0, 0.2])


@pytest.mark.nightly(shapes="static")
def test_given_overlaps(check, rng):
    build = partial(
        tf.raw_ops.NonMaxSuppressionWithOverlaps, max_output_size=9, overlap_threshold=0.75, score_threshold=1
    )
    for count in (20, 0):
        overlaps, scores = rng.integers(0, 5, (count, count)) / 4, rng.integers(0, 6, count)
        check(build, overlaps=overlaps.astype(np.float32), scores=scores.astype(np.float32))


@dynamic
@pytest.mark.parametrize(
    ("message", "change"),
    [("iou_threshold", {"iou": 1.5}), ("negative", {"limit": -1}), ("4 coord", {"scores": [1.0]})],
)
def test_bad_arguments(check, rng, message, change):
    check.raises(message, tf.function(every_version), **{**image(rng, 5), **change})


@dynamic
def test_boxes_that_are_not_finite(check):
    boxes = np.float32([[0, 0, 1, 1], [np.nan, 0, 1, np.inf]])
    build = partial(tf.image.non_max_suppression, max_output_size=2, score_threshold=0.5)
    check(build, boxes=boxes, scores=[0.9, 0.1])
    check.refuses("not finite", build, boxes=boxes, scores=[0.9, 0.8])


def combined(boxes, scores, each=3, total=7, floor=0.4):
    given = {"boxes": boxes, "scores": scores, "iou_threshold": 0.4, "score_threshold": floor}
    op = partial(tf.raw_ops.CombinedNonMaxSuppression, **given, max_output_size_per_class=each)
    return tuple(op(max_total_size=total)), tuple(op(max_total_size=total * 4, pad_per_class=True, clip_boxes=False))


def batch(rng, images, count, classes, sets):
    return {"boxes": random_boxes(rng, images, count, sets), "scores": distinct_scores(rng, images, count, classes)}


@pytest.mark.nightly
@pytest.mark.parametrize("sets", [nightly(1), 3], ids=["shared-boxes", "boxes-per-class"])
def test_combined(check, rng, sets):
    check(combined, **batch(rng, 2, 20, 3, sets))
    settings = [(2, 3, 0.0), (30, 9, 0.9), (1, 1, 2.0)]
    trials = [{**batch(rng, 2, 20, 3, sets), "each": a, "total": b, "floor": c} for a, b, c in settings]
    check_each(check, combined, *trials)


@pytest.mark.nightly
def test_combined_of_little_or_nothing(check, rng):
    sizes = [(0, 5, 2, 1), (2, 0, 2, 2), (2, 1, 1, 1), (1, 2, 0, 1), (3, 2, 4, 4)]
    check_each(check, combined, *(batch(rng, *each) for each in sizes))
    check(combined, **batch(rng, 2, 0, 2, 1))


@dynamic
def test_combined_sorts_unused_places_among_low_scores(check, rng):
    feeds = batch(rng, 2, 4, 2, 1)
    check(partial(combined, each=4, floor=-3.0), boxes=feeds["boxes"], scores=feeds["scores"] * 6 - 5)


@dynamic
@pytest.mark.parametrize(("message", "sets", "each"), [("one for each class", 2, 1), ("positive", 1, 0)])
def test_combined_bad_arguments(check, rng, message, sets, each):
    check.raises(message, combined, **batch(rng, 1, 4, 3, sets), each=each)
