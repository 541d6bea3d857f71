"""Resizing and cropping images."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

OPS = ["ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic"]
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def resized(op, x, size):
    return [getattr(tf.raw_ops, op)(images=x, size=size, **mode) for mode in MODES]


@pytest.mark.nightly
@pytest.mark.parametrize("size", [(18, 7), nightly((12, 20)), nightly((1, 5))], ids=str)
@pytest.mark.parametrize("op", OPS)
def test_resize(check, rng, op, size):
    check(lambda x: resized(op, x, size), x=rng.tensor((2, 6, 5, 3)))


@pytest.mark.nightly
@pytest.mark.parametrize("op", OPS)
def test_fed_size_and_an_empty_batch(check, rng, op):
    check(
        lambda x, none, size: [resized(op, x, size), resized(op, none, size), resized(op, none, (8, 8))],
        x=rng.tensor((1, 1, 14, 2)),
        none=rng.tensor((0, 4, 4, 2)),
        size=[3, 46],
    )


@pytest.mark.nightly
@pytest.mark.parametrize("op", [OPS[0], *map(nightly, OPS[1:])])
def test_coordinates_round_as_in_tensorflow(check, rng, op):
    """At these widths the last bit of a coordinate changes the pixel, or its weight by more than the tolerance."""
    check(lambda x: [resized(op, x, (1, width)) for width in (82, 141, 1927)], x=rng.tensor((1, 1, 1222, 1)))


@pytest.mark.nightly
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("width", [2, 3, 7, 14, 26, 100])
def test_many_sizes(check, rng, op, width):
    check(
        lambda x: [resized(op, x, (2, new)) for new in (1, 4, 6, 22, 46, 82, 8 * width)],
        x=rng.tensor((1, 1, width, 16)),
    )


NIGHTLY_TYPES = ["int8", "int32", "int64", "float16", "float64"]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["uint8", *map(nightly, NIGHTLY_TYPES)])
def test_types(check, rng, dtype):
    check(
        lambda x: [getattr(tf.raw_ops, op)(images=x, size=size) for op in OPS for size in ((8, 6), (5, 2))],
        x=rng.tensor((1, 4, 3, 2), dtype, 0, 100),
    )


def test_bad_sizes(check, rng):
    def resize(x, size):
        return tf.raw_ops.ResizeBilinear(images=x, size=size)

    check.raises("must be positive", resize, x=rng.tensor((1, 2, 2, 1)), size=[0, 2])
    check.raises("is empty", resize, x=rng.tensor((1, 0, 2, 1)), size=[2, 2])


def crops(images, boxes, owners, sizes=((4, 7), (1, 3))):
    return [
        tf.raw_ops.CropAndResize(
            image=images, boxes=boxes, box_ind=owners, crop_size=size, method=method, extrapolation_value=-9
        )
        for size in sizes
        for method in ("bilinear", "nearest")
    ]


@pytest.mark.nightly
@pytest.mark.parametrize("count", [40, nightly(0)])
def test_crop_and_resize(check, rng, count):
    """Boxes may be flipped or reach outside. One that ends at the edge is inside or not by its last bit."""
    boxes = rng.tensor((count, 4), low=-0.2, high=1.2)
    boxes[::2, 2:] = 1
    check(crops, images=rng.tensor((3, 8, 6, 2)), boxes=boxes, owners=rng.indices((count,), below=3))


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
def test_crops_of_no_channels(check, rng):
    check(crops, images=rng.tensor((3, 8, 6, 0)), boxes=rng.tensor((2, 4), low=0, high=1), owners=np.int32([2, 0]))


def test_bad_boxes(check, rng):
    def crop(**inputs):
        return crops(**inputs, sizes=[(2, 2)])[0]

    images, box = rng.tensor((2, 4, 4, 1), "uint8"), [0, 0, 1, 0.5]
    check.raises("box_ind is not in", crop, images=images, boxes=[box], owners=[-1])
    check.raises("not finite", crop, images=images, boxes=[[0, 0, np.nan, 1]], owners=[0])
