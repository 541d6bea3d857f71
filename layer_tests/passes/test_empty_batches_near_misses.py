"""Ops between two poolings that almost treat each image by itself. The image that OpenVINO is lent must not show."""

import pytest
import tensorflow as tf
from common.trials import check_each

pytestmark = pytest.mark.grid(target="openvino", shapes="dynamic")


def pool(x):
    return tf.nn.max_pool2d(x, 2, 1, "SAME")


BETWEEN = {
    "padded": lambda y, other: tf.pad(y, [[1, 0], [0, 0], [0, 0], [0, 0]], constant_values=2),
    "padded_at_the_end": lambda y, other: tf.pad(y, [[0, 1], [1, 0], [0, 0], [0, 0]], constant_values=2),
    "sliced": lambda y, other: y[1:],
    "reversed": lambda y, other: y[::-1, 1:],
    "joined": lambda y, other: tf.concat([y, other], 0),
    "broadcast": lambda y, other: y + pool(other),
    "scaled_by_the_batch": lambda y, other: y * tf.cast(tf.shape(y)[0], tf.float32) + tf.reduce_sum(y + 1),
    "summed": lambda y, other: tf.reduce_sum(y + 1, 0, keepdims=True),
    "summed_and_spread": lambda y, other: tf.reduce_sum(y + 1, 0)[None] + other,
    "turned": lambda y, other: tf.reshape(tf.transpose(y, [1, 0, 2, 3]), [-1, 3, 3, 2]),
    "through_integers": lambda y, other: tf.cast(7 // tf.cast(y, tf.int32), tf.float32),
}


def test_near_misses(check, rng):
    def build(x, other):
        x, other = (tf.ensure_shape(each, [None, 3, 3, 2]) for each in (x, other))
        return [pool(between(pool(x), other)) for between in BETWEEN.values()]

    def images(batch):
        return rng.tensor((batch, 3, 3, 2), low=1, high=4)

    check_each(
        check, build, *({"x": images(a), "other": images(b)} for a, b in [(2, 2), (0, 1), (1, 0), (0, 0), (1, 2)])
    )


@pytest.mark.nightly
@pytest.mark.parametrize(("window", "stride"), [(1, 1), (1, 2), (2, 2)])
def test_only_a_strided_window_of_one_pools(check, rng, window, stride):
    first, second = rng.tensor((2, 2, 2, 2), low=-1, high=1), rng.tensor((window, window, 2, 2), low=-1, high=1)

    def build(x):
        x = tf.ensure_shape(x, [None, 4, 4, 2])
        # Flat, since TensorFlow gives an empty result the shape of the input.
        return tf.reshape(tf.nn.conv2d(tf.nn.conv2d(x, first, 1, "SAME") + x, second, stride, "SAME"), [-1])

    check_each(check, build, *({"x": rng.tensor((batch, 4, 4, 2))} for batch in (2, 0, 1)))
