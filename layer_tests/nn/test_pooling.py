"""Max and average pooling, and image patches."""

import itertools

import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import each
from common.trials import check_each

PADDINGS = ["SAME", "VALID"]


def pooled(x, window, strides, padding, data_format="NHWC"):
    attrs = {"ksize": each(window, data_format), "strides": each(strides, data_format), "padding": padding}
    results = [tf.raw_ops.MaxPool(input=x, data_format=data_format, **attrs)]
    if x.dtype.is_floating:
        results.append(tf.raw_ops.AvgPool(value=x, data_format=data_format, **attrs))
    return results


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(2, 8, 7, 3), (1, 6, 9, 16), (0, 8, 7, 16)], ids=str)
def test_pooling(check, rng, shape):
    """The input is mostly negative, so padding with zeros would show."""
    geometries = [((2, 2), (2, 2)), ((3, 3), (2, 1)), ((2, 3), (4, 2)), ((1, 1), (4, 2))]
    check(
        lambda x: [pooled(x, *geometry, padding) for geometry in geometries for padding in PADDINGS],
        x=rng.tensor(shape, high=1),
    )


@pytest.mark.nightly
@pytest.mark.parametrize("size", [5, 6, 7, 8])
@pytest.mark.parametrize("channels", [1, 16])
def test_geometry(check, rng, size, channels):
    cases = list(itertools.product([1, 2, 3, 4], [1, 2, 3, 5], PADDINGS))
    check(
        lambda x: [pooled(x, (window, 2), (stride, 1), padding) for window, stride, padding in cases],
        x=rng.tensor((2, size, 3, channels), high=1),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_other_forms(check, rng):
    check(
        lambda x: [
            pooled(x, (2, 3), (2, 1), "SAME", "NCHW"),
            pooled(x, (7, 9), (1, 2), "SAME"),
            tf.raw_ops.MaxPoolV2(input=x, ksize=each([3, 2]), strides=each([2, 2]), padding="SAME"),
            tf.raw_ops.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
            tf.nn.max_pool2d(x, 3, 2, [[0, 0], [2, 1], [0, 2], [0, 0]]),
        ],
        x=rng.tensor((2, 5, 6, 4), high=1),
    )


@pytest.mark.nightly
@pytest.mark.parametrize("batch", [2, 0])
def test_3d(check, rng, batch):
    def pooled_3d(x, **attrs):
        return [op(input=x, ksize=each([2, 3, 2]), **attrs) for op in (tf.raw_ops.MaxPool3D, tf.raw_ops.AvgPool3D)]

    check(
        lambda x: [pooled_3d(x, strides=each([1, 2, 2]), padding=padding) for padding in PADDINGS],
        x=rng.tensor((batch, 3, 6, 5, 2), high=1),
    )


NIGHTLY_TYPES = ["float16", "bfloat16", "int8", "int16", "uint16", "int64"]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["float64", "uint8", "int32", *map(nightly, NIGHTLY_TYPES)])
def test_types(check, rng, dtype):
    check(lambda x: [pooled(x, (3, 2), (2, 1), padding) for padding in PADDINGS], x=rng.tensor((2, 6, 4, 2), dtype))


@pytest.mark.parametrize("stride", [1, 2])
def test_window_larger_than_the_image(check, rng, stride):
    check.options(shapes={"x": [None, None, 4, 16]}).raises(
        "larger than", lambda x: pooled(x, (3, 3), (stride, stride), "VALID"), x=rng.tensor((1, 1, 4, 16))
    )


@pytest.mark.grid(shapes="static")
def test_window_given_at_run_time(check, rng):
    check.refuses(
        "have to be constants",
        lambda x, ksize: tf.raw_ops.MaxPoolV2(input=x, ksize=ksize, strides=each([1, 1]), padding="SAME"),
        x=rng.tensor((1, 4, 4, 1)),
        ksize=each([2, 2]),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize(("batch", "dtype"), [(2, "int32"), (0, "float32")])
def test_patches(check, rng, batch, dtype):
    def patches(x, window, strides, rates, padding):
        return tf.raw_ops.ExtractImagePatches(
            images=x, ksizes=each(window), strides=each(strides), rates=each(rates), padding=padding
        )

    geometries = [((2, 2), (2, 2), (1, 1)), ((3, 2), (2, 1), (2, 3))]
    check(
        lambda x: [patches(x, *geometry, padding) for geometry in geometries for padding in PADDINGS],
        x=rng.tensor((batch, 6, 7, 3), dtype),
    )


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("op", ["ExtractImagePatches", "Dilation2D"])
def test_a_window_past_the_image_by_less_than_two_strides(check, rng, op):
    def patches(x):
        steps = {"strides": [1, 2, 2, 1], "rates": [1] * 4, "padding": "VALID"}
        if op == "Dilation2D":
            return tf.raw_ops.Dilation2D(input=x, filter=tf.ones([1, 5, 1]), **steps)
        return tf.raw_ops.ExtractImagePatches(images=x, ksizes=[1, 1, 5, 1], **steps)

    check = check.options(shapes={"x": [None, None, None, 1]}, bad_data=True)
    check_each(check, patches, *({"x": rng.tensor((2, 2, columns, 1))} for columns in (5, 4, 2, 1)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_max_pool_of_a_constant(check, rng):
    image = rng.tensor((1, 4, 4, 2))
    check(lambda x: x + tf.nn.max_pool2d(image, 2, 2, "VALID"), x=rng.tensor((2,)))
