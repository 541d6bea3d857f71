"""Digits that a runtime would lose: of small results, long sums, 16-bit steps and the sign of zero."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import with_known_channels
from common.trials import check_each

TAIL = np.float32([[-30, -23, -21, -19, -18.5, -12, -9, -1e-20, 1e-20, 3]])
ACTIVATIONS = [tf.sigmoid, tf.nn.swish, tf.nn.softplus, tf.math.log_sigmoid, tf.tanh, tf.nn.softsign, tf.nn.softmax]


@pytest.mark.nightly
@pytest.mark.grid(device="CPU")
def test_small_activations_keep_their_relative_digits(check):
    def model(x):
        return [[activation(x), activation(x @ tf.eye(10) + 0.5 * x)] for activation in ACTIVATIONS]

    check.options(tolerance=(1e-4, 0), shapes={"x": [None, 10]})(model, x=TAIL)


@pytest.mark.nightly
def test_rare_clicks_are_normalised_and_ranked(check):
    def model(logits):
        chance = tf.sigmoid(logits)
        return chance / tf.reduce_sum(chance, 1, keepdims=True), tf.argsort(chance)

    check(model, logits=TAIL[:, :5])


@pytest.mark.nightly
@pytest.mark.parametrize(
    "total",
    [
        lambda x: [tf.reduce_sum(x), tf.reduce_mean(x), tf.norm(x), tf.nn.l2_loss(x)],
        lambda x: [tf.reduce_sum(tf.reshape(x, [2, -1]), 1), tf.reduce_mean(tf.reshape(x, [2, 1000, -1]), [1, 2])],
        nightly(lambda x: [tf.nn.log_softmax(x)[:2], tf.nn.softmax(x)[:2] * 1e6]),
    ],
)
def test_long_sums_do_not_drift(check, total):
    trials = [np.full(count, 0.1, "float32") for count in (2_000_000, 2000 if check.shapes == "dynamic" else 2_000_000)]
    check_each(check, total, *({"x": x} for x in trials))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
def test_a_scanned_page_is_standardised(check):
    page = np.full((1, 512, 512, 3), 240, "uint8")
    page[:, ::16] = 20
    check(tf.image.per_image_standardization, image=page)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("dtype", "large"), [("float16", 2048), ("bfloat16", 256)])
def test_each_16_bit_step_is_rounded(check, dtype, large):
    def model(x):
        return (x + large) - large, x * 60_000 * 4 / 60_000, tf.cast(x * 3 + large, tf.float32)

    check.options(exact=True)(model, x=tf.constant([0.75, 2.5, -1.25], dtype).numpy())


@pytest.mark.nightly
@pytest.mark.grid(device="CPU")
def test_a_choice_keeps_the_sign_of_zero(check):
    def model(mask, a, b):
        return 1 / tf.where(mask, a, b), tf.atan2(tf.where(mask, a, 1.0), -1.0), tf.where(mask, a, b)

    check(model, mask=[True, True, False, False], a=[-0.0, 0.0, 1.0, -0.0], b=[1.0, -0.0, -0.0, 0.0])


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("activation", [tf.nn.relu, tf.nn.relu6])
@pytest.mark.grid(device="CPU")
def test_a_pixel_that_is_not_finite_gives_no_plausible_score(check, rng, special, activation):
    weights, image = rng.tensor((3, 3, 3, 8)), rng.tensor((1, 8, 8, 3))

    def model(x):
        return tf.reduce_mean(tf.nn.max_pool2d(activation(tf.nn.conv2d(x / 2, weights, 1, "SAME")), 2, 2, "SAME"))

    check = with_known_channels(check, x=image.shape)
    check(model, x=image)
    image[0, 4, 4, 1] = special
    check.refuses("NaN, infinity or a number past", model, x=image)


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_ratios_of_sizes_are_exact(check):
    def model(x):
        n = tf.shape(x)[0]
        whole = [tf.cast(n / 2, tf.int32), tf.cast(tf.math.ceil(n / 3), tf.int32), tf.cast(tf.round(n / 2), tf.int32)]
        return whole, n / 3 < 2, tf.cast((1 - n) / 2, tf.int32), x[: whole[0]]

    check_each(check, model, *({"x": np.ones(count, "float32")} for count in (0, 1, 3, 5, 6, 7)))


READERS_OF_HALVES = [
    lambda h, y: h > y,
    lambda h, y: tf.equal(h, y),
    lambda h, y: tf.floor(h),
    lambda h, y: tf.math.ceil(h),
    lambda h, y: tf.abs(h) <= y,
    lambda h, y: -h < -y,
    lambda h, y: tf.nn.relu(h) > y,
    lambda h, y: tf.maximum(h, y) > y,
    lambda h, y: tf.where(y > 0, h, y) > y,
    lambda h, y: tf.tile(h, [2])[:4] > y,
    lambda h, y: tf.pad(h, [[1, 0]])[1:] > y,
    lambda h, y: tf.nn.max_pool1d(h[None, :, None], 1, 2, "SAME")[0, :, 0] > y[::2],
    lambda h, y: tf.cast(h, tf.int32),
    lambda h, y: tf.math.is_inf(h * 30000),
]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("rounding", ["cast", nightly("product")])
def test_each_reader_sees_a_rounded_half(check, rounding):
    """Each value rounds to the whole number that it is compared with."""

    def build(y, **inputs):
        halves = [tf.cast(x, tf.float16) if rounding == "cast" else x * np.float16(1 / 3) for x in inputs.values()]
        return [read(h, y) for read, h in zip(READERS_OF_HALVES, halves, strict=True)]

    y = np.float16([1, 2, 4, 5])
    x = y + np.float32([1e-4, -1e-4, 1e-4, -1e-4]) if rounding == "cast" else y * 3
    check(build, y=y, **{f"x{n}": x for n in range(len(READERS_OF_HALVES))})
