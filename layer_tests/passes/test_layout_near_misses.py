"""Transposes that are almost those of a convolution. All sizes are equal, so that a wrong axis fits too."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly


def conv(x):
    shape = (*[2] * (x.shape.rank - 2), x.shape[-1], x.shape[-1])
    return tf.nn.convolution(x, np.random.default_rng(0).uniform(-0.3, 0.3, shape).astype("float32"), padding="SAME")


def check_images(check, build, x):
    check.options(shapes={"x": [None, *x.shape[1:]]} if check.shapes == "dynamic" else {})(build, x=x)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("rank", [3, nightly(4), nightly(5)])
def test_the_models_own_transposes(check, rng, rank):
    def build(x):
        y = conv(x)
        turned = [tf.transpose(y, [0, *order]) for order in itertools.permutations(range(1, rank))]
        return [conv(tf.nn.relu(each) + y) for each in turned[:: 1 if rank < 5 else 3]] + [tf.transpose(y) - y]

    check_images(check, build, rng.tensor((3,) * rank, low=-1, high=1))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(3, 3, 3, 3), (3, 1, 1, 3), (3, 3, 3, 1), nightly((3, 1, 3, 3))], ids=str)
def test_ops_that_name_an_axis(check, rng, shape):
    """With one pixel or one channel, both layouts have the elements in the same order."""

    def build(x):
        y = conv(x)
        return [
            *(y * rng.tensor(size) for size in [(3,), (3, 1), (3, 1, 1), (3, 3), (2, 1, 1, 1, 3)]),
            *(y + tf.reduce_max(y, axis) for axis in (0, 1)),
            *(tf.reduce_mean(y, axes) for axes in ([1], [0, 2], [2, 3], [1, 2, 3])),
            *(tf.gather(y, 0, axis=axis) for axis in (0, 1, 3)),
            tf.gather(y, tf.zeros([tf.shape(y)[0], 2], tf.int32), axis=3, batch_dims=1),
            tf.expand_dims(tf.reduce_sum(y, [1, 2]), 1),
            tf.expand_dims(y, 3),
            tf.broadcast_to(y, [2, 3, 3, 3, 3]),
            tf.broadcast_to(y, [3, 3, 3, 3]),
            tf.tile(y, [1, 2, 1, 3]),
            tf.pad(y, [[0, 1], [1, 0], [0, 0], [0, 1]], "SYMMETRIC"),
            tf.cumsum(y, axis=1),
            tf.concat([y, x], 2),
            tf.reshape(y, [3, -1]),
        ]

    check_images(check, build, rng.tensor(shape, low=-1, high=1))
