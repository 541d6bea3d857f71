"""A layer whose input is a constant, and whose result decides a size. OpenVINO folds only some of them."""

import numpy as np
import pytest
import tensorflow as tf

pytestmark = [pytest.mark.nightly, pytest.mark.grid(precision="FP32", shapes="static")]
IMAGE = np.arange(-36, 36, dtype="float32").reshape(1, 6, 6, 2) / 8
FILTER = np.arange(-5, 11, dtype="float32").reshape(2, 2, 2, 2) / 8
LAYERS = {
    "convolution": lambda x: tf.nn.conv2d(x, FILTER, 1, "VALID"),
    "depthwise": lambda x: tf.nn.depthwise_conv2d(x, FILTER, [1] * 4, "VALID"),
    "transposed": lambda x: tf.nn.conv2d_transpose(x, FILTER, [1, 12, 12, 2], 2),
    "average_pool": lambda x: tf.nn.avg_pool2d(x, 2, 2, "VALID"),
    "max_pool": lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"),
    "lrn": tf.nn.local_response_normalization,
    "resize": lambda x: tf.image.resize(x, [12, 12]),
    "fourier": lambda x: tf.abs(tf.signal.rfft(tf.reshape(x, [1, -1]), [256])),
    "activations": lambda x: tf.nn.elu(x) + tf.nn.gelu(x) + tf.nn.softplus(x) + tf.nn.log_softmax(x) + tf.nn.softmax(x),
    "top_k": lambda x: tf.math.top_k(tf.reshape(x, [-1]), 40)[0],
}


@pytest.mark.parametrize("layer", LAYERS)
def test_it_decides_a_size(check, rng, layer):
    def build(x, ids):
        y = LAYERS[layer](tf.constant(IMAGE))
        chosen = tf.cond(tf.reduce_max(y) > 0.3, lambda: tf.gather(x, ids), lambda: -x)
        return chosen, tf.boolean_mask(y, y > 0.3) + x[0]

    check(build, x=rng.tensor((4,)), ids=[3, 1])
