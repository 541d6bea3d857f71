"""The check of an image's size goes ahead of the scaling and padding that a runtime merges into the first layer."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(precision="FP32", shapes="dynamic")
FILTER = np.linspace(-1, 1, 5 * 5 * 3 * 4, dtype="float32").reshape(5, 5, 3, 4)
MEAN = np.float32([0.5, -1, 2])
LAYERS = {
    "convolution": lambda x: tf.nn.conv2d(x, FILTER, 2, "VALID"),
    "max_pool": lambda x: tf.nn.max_pool2d(x, 5, 2, "VALID"),
    "average_pool": lambda x: tf.nn.avg_pool2d(x, 5, 2, "VALID"),
}
STEPS = {
    "scale_then_pad": lambda x: tf.pad((x - MEAN) / 4, [[0, 0], [1, 2], [0, 1], [0, 0]]),
    "pad_then_scale": lambda x: tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]) * MEAN + 1,
    "pad_with_ones": lambda x: tf.pad(x * 3, [[0, 0], [1, 2], [0, 1], [0, 0]], constant_values=1),
    "padding_alone_fits": lambda x: tf.pad(x * 3, [[0, 0], [3, 2], [0, 1], [0, 0]]),
}


@pytest.mark.parametrize("layer", ["convolution", *map(nightly, list(LAYERS)[1:])])
@pytest.mark.parametrize("steps", ["scale_then_pad", *map(nightly, list(STEPS)[1:])])
def test_prepared_images(check, rng, steps, layer):
    serve = tf.function(lambda x: LAYERS[layer](STEPS[steps](x)), [tf.TensorSpec([None, None, None, 3])])
    sizes = [(2, 9, 8), (1, 2, 4), (1, 9, 0), *([(1, 0, 4)] if steps == "padding_alone_fits" else [])]
    if layer != "convolution":  # TensorFlow's padded convolution returns an empty batch in its input's shape
        sizes.append((0, 5, 5))
    # The filter's halves cancel, so larger pixels would leave only the rounding of its partial sums.
    check.options(bad_data=True).model(serve, *({"x": rng.tensor((*size, 3), low=-1, high=0)} for size in sizes))


@pytest.mark.nightly(target="onnx")
def test_a_dense_layer_between_two_convolutions(check, rng):
    def block(x):
        pixels = tf.nn.conv2d(x, FILTER, 1, "SAME")
        dense = tf.tensordot(pixels, FILTER[0, 0].T, 1) + MEAN
        return tf.nn.conv2d(tf.nn.relu(dense * MEAN) + x, FILTER, 1, "SAME"), dense

    requests = [{"x": rng.tensor((*size, 3), low=-1, high=1)} for size in ((2, 4, 3), (1, 1, 1))]
    check.model(tf.function(block, [tf.TensorSpec([None, None, None, 3])]), *requests)
