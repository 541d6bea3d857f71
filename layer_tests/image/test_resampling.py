"""Resizing by area and by kernels, projective transforms, and colour."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

ops = tf.raw_ops
KERNELS = [
    "lanczos3",
    nightly("box"),
    *map(nightly, ["lanczos1", "lanczos5", "gaussian", "triangle", "keyscubic", "mitchellcubic"]),
]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("batch", "dtype"), [(2, "float32"), nightly(0, "float32"), nightly(1, "uint8")])
def test_area(check, rng, batch, dtype):
    def resized(x, size):
        return [
            ops.ResizeArea(images=x, size=new, align_corners=align) for new, align in [(size, False), ([5, 7], True)]
        ]

    x = rng.tensor((batch, 9, 12, 2), dtype)
    if dtype == "float32":
        x[:1, 3, 4] = np.inf
    check(resized, x=x, size=[4, 31])


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("kernel", KERNELS)
def test_scale_and_translate(check, rng, kernel):
    def resized(x, scale, shift):
        attrs = {"images": x, "kernel_type": kernel}
        return [
            ops.ScaleAndTranslate(size=[5, 24], scale=[5 / 9, 2], translation=[0, 0], **attrs),
            ops.ScaleAndTranslate(size=[3, 7], scale=[1 / 3, 7 / 12], translation=[0, 0], antialias=False, **attrs),
            ops.ScaleAndTranslate(size=[8, 6], scale=scale, translation=shift, **attrs),
        ]

    check(resized, x=rng.tensor((2, 9, 12, 3), low=0, high=1), scale=[1.3, 0.25], shift=[2.5, -1.0])


def test_bad_resizing(check, rng):
    def resized(x, size, scale):
        return ops.ScaleAndTranslate(images=x, size=size, scale=scale, translation=[0, 0])

    check.raises("scale must be positive", resized, x=rng.tensor((1, 2, 2, 1)), size=[2, 2], scale=[1.0, 0.0])
    check.raises(
        "size must be positive",
        lambda x, size: tf.image.resize(x, size, "area"),
        x=rng.tensor((1, 2, 2, 1)),
        size=[0, 2],
    )


TRANSFORMS = [[0.8, -0.6, 3.0, 0.6, 0.8, -9.5, 0, 0], [2.5, 0.1, -14.0, 0.0, 3.0, 0.5, -0.25, 0.125]]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("mode", [nightly("CONSTANT"), "REFLECT", nightly("WRAP"), nightly("NEAREST")])
@pytest.mark.parametrize(
    ("batch", "dtype"), [(2, "float32"), *map(nightly, (2, 2, 0), ("uint8", "float64", "float32"))]
)
def test_projective_transform(check, rng, mode, batch, dtype):
    def transformed(x, transforms):
        attrs = {"images": x, "output_shape": [7, 9], "fill_mode": mode}
        return [
            ops.ImageProjectiveTransformV3(transforms=transforms, fill_value=7.0, interpolation="BILINEAR", **attrs),
            ops.ImageProjectiveTransformV3(transforms=transforms, fill_value=7.0, interpolation="NEAREST", **attrs),
            ops.ImageProjectiveTransformV2(transforms=TRANSFORMS[:1], interpolation="BILINEAR", **attrs),
        ]

    check(transformed, x=rng.tensor((batch, 5, 6, 2), dtype), transforms=np.float32(TRANSFORMS)[:batch])


def test_transforms_of_another_batch(check, rng):
    def transformed(x, transforms):
        return ops.ImageProjectiveTransformV2(
            images=x, transforms=transforms, output_shape=[2, 2], interpolation="NEAREST"
        )

    check.raises("8 numbers", transformed, x=rng.tensor((3, 2, 2, 1)), transforms=TRANSFORMS)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [1, nightly(0)])
def test_colour(check, rng, batch):
    """With every kind of tie among the channels, and with values outside [0, 1]."""

    def adjusted(x, amount):
        return [
            ops.RGBToHSV(images=x),
            ops.HSVToRGB(images=x),
            [ops.AdjustHue(images=x, delta=delta) for delta in (amount, -0.3)],
            [ops.AdjustSaturation(images=x, scale=scale) for scale in (amount, 0.4)],
            ops.AdjustContrastv2(images=x, contrast_factor=amount),
        ]

    grid = np.float32(list(itertools.product([-0.5, 0, 0.25, 1, 1.5], repeat=3)))
    x = np.stack([grid, rng.tensor(grid.shape, low=0, high=1)])
    check(adjusted, x=x[None][:batch], amount=1.7)


def test_four_channels(check, rng):
    check.raises("3 channels", lambda x: ops.AdjustHue(images=x, delta=0.1), x=rng.tensor((2, 2, 4)))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("mode", ["REFLECT", *map(nightly, ["CONSTANT", "WRAP", "NEAREST"])])
def test_a_transformed_empty_image_is_the_fill_value(check, mode):
    def transformed(x):
        attrs = {"images": x, "transforms": TRANSFORMS[:1], "output_shape": [5, 3], "fill_mode": mode, "fill_value": 7}
        return [ops.ImageProjectiveTransformV3(interpolation=each, **attrs) for each in ("BILINEAR", "NEAREST")]

    for shape in ((2, 0, 2, 2), (1, 3, 0, 1)):
        check(transformed, x=np.zeros(shape, np.float32))
