"""A constant for each channel behind a reduction, which OpenVINO would fuse along another axis."""

import pytest
import tensorflow as tf
from common.gates import nightly

WAYS = {
    "bias": lambda reduce, x, c: reduce(x, 2) + c,
    "kept": lambda reduce, x, c: reduce(x, 2, keepdims=True) * c[:, None],
    "first axis": lambda reduce, x, c: reduce(x, 0) - c[:, None],
    "chain": lambda reduce, x, c: tf.tanh(reduce(x, -1) * 0.1) / c,
    "reshaped": lambda reduce, x, c: reduce(x, -1)[:, :, None, None] + c[:, None, None],
    "four axes": lambda reduce, x, c: reduce(x[:, :, None], 3) + c[:, None],
    "leaky": lambda reduce, x, c: (lambda y: tf.nn.relu(y) - c * tf.nn.relu(-y))(reduce(x, 2)),
}


@pytest.mark.parametrize("reduce", [tf.reduce_sum, nightly(tf.reduce_mean), nightly(tf.reduce_max)])
@pytest.mark.parametrize("way", ["bias", *map(nightly, list(WAYS)[1:])])
def test_a_constant_for_each_channel(check, rng, way, reduce):
    channels = rng.tensor((3,), low=1, high=4)
    check(lambda x: WAYS[way](reduce, x, channels), x=rng.tensor((2, 3, 10)))
