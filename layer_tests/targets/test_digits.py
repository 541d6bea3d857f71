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
