"""NaN and infinities through ops in company, wherever TensorFlow's own kernels agree on them."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import with_known_channels

SPECIAL = np.float32([np.nan, np.inf, -np.inf, -1, 0, 2, 7])


@pytest.mark.nightly
@pytest.mark.parametrize("units", [2, 32])
def test_dense_layers(check, rng, units):
    # --fp16 leaves eighths as they are. A reciprocal would magnify the rounding of other weights.
    weights, bias = (np.round(rng.tensor(shape) * 8) / 8 for shape in [(2, units), (units,)])
    activations = [tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.tanh, lambda y: 1 / tf.nn.relu(y)]

    def build(x):
        return [activation(x @ (weights + i) + bias) for i, activation in enumerate(activations)]

    check(build, x=np.stack([SPECIAL, np.ones_like(SPECIAL)], 1))


@pytest.mark.nightly
@pytest.mark.parametrize("width", [3, 40])
def test_log_softmax(check, width):
    rows = np.ones((len(SPECIAL) + 1, width), "float32")
    rows[:-1, 1], rows[-1] = SPECIAL, -np.inf
    check(lambda x: tf.nn.log_softmax(x), x=rows)


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_constant_exponents(check):
    exponents = [0.5, -0.5, 1.5, -1, 0, 3, np.inf, -np.inf, np.nan]
    check(lambda x: [x**each * 3 for each in exponents], x=np.float32([*SPECIAL, -0.0, 1, 0.5]))


@pytest.mark.nightly
def test_gelu(check):
    check(lambda x: [tf.nn.gelu(x), tf.nn.gelu(x * 1.0001, True)], x=np.float32([*SPECIAL, 3e38, -3e38]))


@pytest.mark.nightly
@pytest.mark.parametrize("channels", [1, 16])
def test_max_pool(check, channels):
    n, i = np.nan, np.inf
    windows = np.float32([1, n, 0, n, 1, 0, 5, 0, n, n, n, n, -i, -i, -i, i, 1, 0])
    check(lambda x: tf.nn.max_pool1d(x, 3, 3, "VALID"), x=np.repeat(windows.reshape(1, -1, 1), channels, 2))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("stride", [2, 3])
def test_a_strided_convolution_of_single_pixels(check, rng, stride):
    weights, image = rng.tensor((1, 1, 4, 2), low=1, high=2), rng.tensor((2, 5, 6, 4))
    image[0, ::2, :, 1] = np.nan
    check = with_known_channels(check, x=image.shape)
    check(lambda x: [tf.nn.conv2d(each, weights, stride, "SAME") for each in (tf.abs(x), tf.tanh(x) + x)], x=image)


@pytest.mark.nightly(shapes="static")
@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(device="CPU")
@pytest.mark.parametrize("count", [64, nightly(4)])
def test_the_sign_of_a_float16_nan(check, count):
    check(lambda x: tf.raw_ops.Sign(x=x), x=np.resize(np.float16([np.nan, -2, 0, np.inf]), count))
