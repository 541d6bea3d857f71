"""Networks on images of open size, whose sizes are worked out and checked once."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(shapes="dynamic")


def on_images(function, *shape):
    return tf.function(lambda x: function(x), [tf.TensorSpec(shape)], autograph=False)


def requests(rng, *shapes):
    return [{"x": rng.tensor(shape, low=-1, high=1)} for shape in shapes]


@pytest.mark.parametrize("pool", [tf.nn.max_pool2d, nightly(tf.nn.avg_pool2d)])
def test_an_image_too_small_for_a_later_window(check, rng, pool):
    first, second = rng.tensor((3, 3, 3, 4)), rng.tensor((1, 2, 4, 4))

    def network(x):
        x = tf.nn.relu(tf.nn.conv2d(x / 255 - 0.5, first, 2, "VALID"))
        x = tf.nn.conv2d(tf.pad(x, [[0, 0], [1, 0], [0, 0], [0, 0]]), second, 1, "VALID")
        return pool(x, 7, 2, "VALID")

    # 13 by 17 is the least that gives a result.
    sizes = [(2, 13, 17, 3), (1, 3, 17, 3), (1, 16, 20, 3), (1, 13, 7, 3), (1, 13, 17, 3)]
    check.options(bad_data=True).model(on_images(network, None, None, None, 3), *requests(rng, *sizes))


def test_a_window_in_a_branch_asks_nothing_of_other_requests(check, rng):
    weights = rng.tensor((1, 1, 3, 2))

    def network(x):
        y = tf.nn.conv2d(x, weights, 1, "VALID")
        return tf.cond(tf.shape(x)[0] > 1, lambda: tf.nn.max_pool2d(y, 6, 1, "VALID"), lambda: y)

    sizes = [(1, 2, 2, 3), (2, 6, 7, 3), (2, 2, 2, 3), (1, 1, 1, 3)]
    check.options(bad_data=True).model(on_images(network, None, None, None, 3), *requests(rng, *sizes))


@pytest.mark.nightly
@pytest.mark.parametrize("padding", ["SAME", nightly("VALID")])
def test_a_transposed_convolution_whose_size_follows_its_input(check, rng, padding):
    geometries = [(2, 2, 0), (3, 2, -1), (4, 3, -2), (1, 2, 0), (3, 1, 0)]  # window, stride, and what is left off
    filters = [rng.tensor((window, window, 2, 3)) for window, _, _ in geometries]

    def spread(x, weights, window, stride, less):
        size = tf.shape(x)[1:3] * stride + less + (window - 1) * (padding == "VALID")
        return tf.nn.conv2d_transpose(x, weights, [tf.shape(x)[0], size[0], size[1], 2], stride, padding)

    def network(x):
        return [spread(x, weights, *each) for weights, each in zip(filters, geometries, strict=True)]

    check.model(on_images(network, None, None, None, 3), *requests(rng, (2, 3, 4, 3), (1, 1, 2, 3)))


@pytest.mark.parametrize("size", [lambda n: n * 2 + 1, lambda n: n * 3, lambda n: n * n], ids=["more", "3n", "square"])
def test_a_transposed_convolution_whose_size_does_not(check, rng, size):
    weights = rng.tensor((2, 2, 2, 3))
    check.options(shapes={"x": [1, None, 2, 3]}).raises(
        "does not fit",
        lambda x: tf.nn.conv2d_transpose(x, weights, [1, size(tf.shape(x)[1]), 4, 2], 2, "SAME"),
        x=rng.tensor((1, 3, 2, 3)),
    )


@pytest.mark.nightly(target="onnx")
def test_sequences_between_convolutions(check, rng):
    first, second = rng.tensor((3, 2, 4), low=-1, high=1), rng.tensor((2, 4, 4), low=-1, high=1)
    bias = rng.tensor((4,))

    def network(x):
        y = tf.nn.relu(tf.nn.conv1d(x, first, 1, "SAME") + bias)
        causal = tf.nn.convolution(tf.pad(y, [[0, 0], [3, 0], [0, 0]]), second, dilations=3)
        return [
            tf.nn.conv1d(tf.tanh(causal) * y, second, 2, "VALID"),
            tf.nn.convolution(y, second, padding="SAME", dilations=2),
            tf.nn.conv1d(tf.concat([y, causal], 1), second, 1, "VALID"),
            tf.concat([y, causal], 2),
            y + x[..., :1],
            y[:, None] * bias,
            tf.reduce_max(y, 1),
            tf.reduce_mean(causal, 1),
            tf.reduce_sum(y, 2),
            tf.shape(causal),
        ]

    check.model(on_images(network, None, None, 2), *requests(rng, (2, 7, 2), (1, 2, 2)))


@pytest.mark.nightly(target="openvino")
def test_swishes_and_what_is_nearly_one(check, rng):
    first, second = rng.tensor((1, 1, 3, 16)), rng.tensor((1, 1, 16, 2), low=-1, high=1)
    relu6 = tf.nn.relu6
    activations = [
        lambda x: x * relu6(x + 3) / 6,
        lambda x: relu6(3 + x) * (1 / 6) * x,
        lambda x: x * relu6(x + 2) / 6,
        lambda x: x * relu6(x + 3) / 5,
        lambda x: (x + 1) * relu6(x + 3) / 6,
        lambda x: x * tf.clip_by_value(x + 3, 0, 5) / 6,
        tf.nn.silu,
        lambda x: tf.nn.silu(x, beta=2.0),
    ]

    def network(x):
        hidden = tf.nn.conv2d(x, first, 1, "VALID")
        return [tf.nn.conv2d(activation(hidden), second, 1, "VALID") for activation in activations]

    check.model(on_images(network, None, None, None, 3), *requests(rng, (2, 3, 4, 3)))


@pytest.mark.grid(precision="FP32")
def test_a_hard_swish_that_is_a_result_keeps_its_digits(check):
    near_the_foot = np.float32([-2.99999, -2.9999, -2.999])
    check.options(tolerance=(1e-5, 0))(lambda x: x * tf.nn.relu6(x + 3) / 6, x=near_the_foot)


def test_no_rows_are_gathered_between_convolutions(check, rng):
    weights = rng.tensor((1, 1, 3, 3))

    def network(x, rows):
        return tf.nn.conv2d(tf.gather(tf.nn.conv2d(x, weights, 1, "SAME"), rows, axis=1), weights, 1, "SAME")

    check.options(shapes={"x": [1, 4, 4, 3]}).refuses(
        "has no rows", network, x=rng.tensor((1, 4, 4, 3)), rows=np.int32([])
    )
