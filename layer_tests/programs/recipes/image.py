"""Resizing, cropping and non-maximum suppression."""

import tensorflow as tf

from .table import FLOAT32, IMAGE, VECTOR, Recipe

# No ratio of small areas is this, so no overlap ties with it.
OVERLAP = 0.3719


def resize(g, x):
    size = g.pick(g.several(2, 1, 9), [g.dim(x, 1) * 2, g.dim(x, 2) * 2])
    return g.op(x, size, **g.pick({}, {"align_corners": True}, {"half_pixel_centers": True}))


def crop_and_resize(g, x):
    # No sample falls on the image's edge, where rounding decides between a pixel and the fill.
    boxes = g.literal([[0.13, 0.21, 0.83, 0.91], [0.77, -0.29, 0.19, 1.23]], tf.float32)
    return g.op(x, boxes, g.indices(x, 0, [2], tf.int32), g.several(2, 1, 3), g.pick("bilinear", "nearest"), 0.5)


def nms(g, scores):
    count, op = scores.shape[0], g.op_name
    if op.endswith("Overlaps"):
        return g.op(g.tensor("float32", (count, count)), scores, g.size(), OVERLAP, -0.6)
    arguments = [g.tensor("float32", (count, 4)), scores, g.size(), OVERLAP]
    if op.endswith("V5"):
        return g.op(*arguments, 0.1, 0.0, g.flip())
    if op.endswith("V4"):
        return g.op(*arguments, -0.6, g.flip())
    return g.op(*arguments, -0.6) if op.endswith("V3") else g.op(*arguments)


def combined_nms(g, x):
    boxes = g.tensor("float32", (1, 3, g.pick(1, 2), 4))
    scores = g.literal([[[0.9, 0.2], [0.5, 0.7], [0.3, 0.8]]], tf.float32) * g.Exp(g.tensor("float32", ()))
    return g.op(boxes, scores, 2, g.between(2, 5), OVERLAP, 0.1, g.flip(), g.flip())


def scale_and_translate(g, x):
    return g.op(
        x, g.several(2, 1, 9), [0.61, 1.37], [0.23, -0.41], g.pick("lanczos3", "triangle", "keyscubic"), g.flip()
    )


def projection(g, x):
    transforms = [[0.75, -0.625, 1.0625, 0.625, 0.75, -2.03125, 0.0, 0.0]]
    options = {"interpolation": g.pick("NEAREST", "BILINEAR"), "fill_mode": g.pick("CONSTANT", "REFLECT", "WRAP")}
    return g.op(x, transforms, g.several(2, 1, 6), *[0.5] * g.op_name.endswith("V3"), **options)


def colour(g, x):
    rgb = g.Sigmoid(g.GatherV2(x, g.indices(x, 3, [3]), 3))
    return g.op(rgb, g.pick(0.3, 0.8)) if g.op_name.startswith("Adjust") else g.op(rgb)


RECIPES = [
    Recipe("ResizeBilinear ResizeNearestNeighbor", FLOAT32 * 6 + ["uint8", "int32"], IMAGE, resize),
    Recipe("ResizeBicubic", FLOAT32, IMAGE, resize, 0.4),
    Recipe("CropAndResize", FLOAT32, IMAGE, crop_and_resize, 0.4),
    Recipe("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3", FLOAT32, VECTOR, nms, 0.3),
    Recipe("NonMaxSuppressionV4 NonMaxSuppressionV5 NonMaxSuppressionWithOverlaps", FLOAT32, VECTOR, nms, 0.3),
    Recipe("CombinedNonMaxSuppression", FLOAT32, VECTOR, combined_nms, 0.3),
    Recipe("ResizeArea", FLOAT32, IMAGE, lambda g, x: g.op(x, g.several(2, 1, 9)), 0.3),
    Recipe("ScaleAndTranslate", FLOAT32, IMAGE, scale_and_translate, 0.3),
    Recipe("ImageProjectiveTransformV2 ImageProjectiveTransformV3", FLOAT32, IMAGE, projection, 0.2),
    Recipe("AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV", FLOAT32, IMAGE, colour, 0.2),
]
