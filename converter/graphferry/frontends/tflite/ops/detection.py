"""Non-maximum suppression, and the custom op with which SSD models end."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from graphferry.frontends.tflite.reading.flatbuffer import Damaged
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import translates
from graphferry.frontends.tflite.translating.foreign import custom_settings
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.functions import exp
from graphferry.ir.primitives.ordering import top_k
from graphferry.oplib import suppression
from graphferry.oplib.ranks import ranked, shaped

_JUST_BELOW = 1 - 2.0**-24


@translates("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def non_max_suppression(
    boxes: Value, scores: Value, limit: Value, overlap: Value, floor: Value, sigma: Value | None = None
) -> list[Value]:
    """Unlike TensorFlow, LiteRT drops a box whose overlap equals the threshold, and always pads its results."""
    p.enforce(p.not_equal(overlap, 0), cause="an overlap threshold of 0 is not supported")
    inputs = boxes, scores, limit, overlap * _JUST_BELOW, floor, p.zero(FLOAT32) if sigma is None else sigma
    taken, their_scores, count = suppression.suppress_in_one_image(
        *inputs, pad_to_max_output_size=True, always_drops=True
    )
    return [taken, count] if sigma is None else [taken, their_scores, count]


@dataclass(frozen=True)
class _Settings:
    max_detections: int
    max_classes_per_detection: int
    num_classes: int
    nms_score_threshold: float
    nms_iou_threshold: float
    y_scale: float
    x_scale: float
    h_scale: float
    w_scale: float
    detections_per_class: int = 100
    use_regular_nms: bool = False

    @classmethod
    def of(cls, node: Operator) -> _Settings:
        given = custom_settings(node) or {}
        try:
            return cls(**{each.name: given[each.name] for each in fields(cls) if given.get(each.name) is not None})
        except TypeError:
            raise Damaged(f"{node.op} lacks some of its options") from None

    def thresholds(self) -> tuple[Value, Value]:
        """Of overlap and of score. A score that equals its threshold counts."""
        p.check(p.constant(0 < self.nms_iou_threshold <= 1), "the threshold of overlap is not in (0, 1]")
        floor = np.nextafter(np.float32(self.nms_score_threshold), np.float32(-np.inf))
        return p.constant(self.nms_iou_threshold, FLOAT32), p.constant(floor, FLOAT32)


def _decoded(encodings: Value, anchors: Value, settings: _Settings) -> Value:
    """From a centre and a size that are relative to an anchor's, to two corners."""
    scales = [settings.y_scale, settings.x_scale, settings.h_scale, settings.w_scale]
    relative = p.slice_(encodings, [0], [4], axes=[1]) / p.constant(scales, FLOAT32)
    shift, growth, centre, size = (p.slice_(x, [at], [at + 2], axes=[1]) for x in (relative, anchors) for at in (0, 2))
    centre, half = shift * size + centre, 0.5 * exp(growth) * size
    p.check(centre - half <= centre + half, "a box has a negative size, or one that is NaN")
    return p.concat(centre - half, centre + half, axis=1)


def _in_each_class(boxes: Value, scores: Value, settings: _Settings) -> list[Value]:
    """The boxes, classes and scores of the best that their own class keeps; and their number."""
    count, by_class = p.dim(boxes, 0), p.transpose(scores, perm=[1, 0])
    limit = p.minimum(count, min(settings.detections_per_class, settings.max_detections))
    batched = p.unsqueeze(boxes, axes=[0, 1]), p.unsqueeze(by_class, axes=[0])
    kept = p.flatten(suppression.kept_in_each_class(*batched, limit, *settings.thresholds()))
    kept = p.checked_indices(p.gather(kept, p.nonzero(kept > 0)) - 1, p.size(scores), "a kept box")
    best, places = top_k(p.gather(p.flatten(by_class), kept), p.minimum(p.dim(kept, 0), settings.max_detections))
    kept, count = p.gather(kept, places), p.maximum(count, 1)
    return [p.gather(boxes, kept % count), kept // count, best, p.dim(best, 0)]


def _by_best_class(boxes: Value, scores: Value, settings: _Settings) -> list[Value]:
    """Boxes are suppressed by their best score. Each that is kept gives a row for each of its best classes."""
    rows, most = settings.max_classes_per_detection, p.as_size(settings.max_detections)
    taken = suppression.hard_suppression(boxes, p.reduce(scores, kind="max", axes=[1]), most, *settings.thresholds())
    best, classes = top_k(p.gather(scores, taken), found := min(rows, settings.num_classes))
    repeated = p.gather(boxes, p.broadcast_to(p.unsqueeze(taken, axes=[1]), [p.dim(taken, 0), found]))
    results = []
    for x in (repeated, classes, best):
        unused = p.zeros([p.dim(x, 0), rows - found, p.dims(x, 2)], x.dtype)
        results.append(p.merge_leading(p.concat(x, unused, axis=1), 2))
    return [*results, p.dim(taken, 0)]


@translates("TFLite_Detection_PostProcess")
def detection_post_process(encodings: Value, predictions: Value, anchors: Value, *, node: Operator) -> list[Value]:
    """The boxes, classes and scores of one image, and their number. Rows past that number are zeros."""
    settings, count = _Settings.of(node), p.dim(ranked(encodings, 3, "the boxes"), 1)
    encodings = p.squeeze(shaped(encodings, [1, count, p.dim(encodings, 2)], "the tensor of boxes"), axes=[0])
    predictions = p.squeeze(shaped(predictions, [1, count, p.dim(predictions, 2)], "the tensor of scores"), axes=[0])
    background = p.dim(predictions, 1) - settings.num_classes
    p.check((background >= 0) & (background <= 1), "there is not one score for each class")
    boxes = _decoded(encodings, shaped(anchors, [count, 4], "the tensor of anchors"), settings)
    scores = p.slice_(predictions, [background], [p.END], axes=[1])
    *rows, found = (_in_each_class if settings.use_regular_nms else _by_best_class)(boxes, scores, settings)
    length = p.as_size(settings.max_detections * settings.max_classes_per_detection)
    padded = [p.unsqueeze(suppression.padded_rows(p.cast(x, FLOAT32), length), axes=[0]) for x in rows]
    return [*padded, p.cast(p.flatten(found), FLOAT32)]
