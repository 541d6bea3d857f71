"""Graphs that are almost SpaceToBatch, a plain convolution and BatchToSpace."""

import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import with_known_channels

NONE = [[0, 0], [0, 0]]


def around(x, step, block=(2, 2), back=None, paddings=NONE, crops=NONE):
    return tf.batch_to_space(step(tf.space_to_batch(x, block, paddings)), back or block, crops)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batch", [2, nightly(1)])
def test_near_misses(check, rng, batch):
    weights, shape = rng.tensor((2, 2, 3, 3), low=-1, high=1), (batch, 12, 12, 3)

    def convolve(x, strides=1, padding="VALID", dilations=1):
        return tf.nn.conv2d(x, weights, strides, padding, dilations=dilations)

    def build(x):
        shared = convolve(tf.space_to_batch(x, [3, 3], NONE))
        return [
            around(x, convolve),
            around(x, convolve, block=(2, 3)),
            around(x, convolve, block=(2, 3), back=(3, 2)),
            around(x, convolve, block=(2, 2), back=(4, 1)),
            around(x, lambda y: convolve(y, strides=2)),
            around(x, lambda y: convolve(y, padding="SAME")),
            around(x, lambda y: convolve(y, dilations=2)),
            around(x, lambda y: convolve(convolve(y))),
            around(x, lambda y: convolve(y) + 1, paddings=[[1, 1], [2, 0]], crops=[[1, 0], [0, 1]]),
            around(x, convolve, paddings=[[1, 1], [2, 0]], crops=[[2, 0], [1, 1]]),
            around(x, convolve, paddings=[[2, 2], [2, 2]], crops=[[1, 2], [0, 1]]),
            around(x, lambda y: convolve(tf.transpose(y, [0, 2, 1, 3])), block=(2, 3)),
            around(x, lambda y: convolve(tf.transpose(y, [0, 2, 1, 3])), block=(2, 3), back=(3, 2)),
            around(x, lambda y: convolve(tf.transpose(y, [0, 2, 1, 3]))),
            around(x, lambda y: convolve(tf.transpose(y, [0, 2, 1, 3])), block=(2, 1), back=(1, 2)),
            around(x, lambda y: convolve(y[::-1])),
            tf.batch_to_space(convolve(tf.space_to_batch(x, [2, 1], NONE)), [2], [[0, 0]]),
            tf.batch_to_space(shared, [3, 3], NONE),
            shared,
        ]

    with_known_channels(check, x=shape)(build, x=rng.tensor(shape, low=-1, high=1))


def test_an_image_that_the_block_does_not_divide(check, rng):
    weights, shape = rng.tensor((2, 2, 3, 3)), (1, 7, 8, 3)
    with_known_channels(check, x=shape).raises(
        "divisible|multiple",
        lambda x: around(x, lambda y: tf.nn.conv2d(y, weights, 1, "VALID")),
        x=rng.tensor(shape),
    )
