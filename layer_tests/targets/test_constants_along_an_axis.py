"""A constant along one axis. Runtimes fuse it into the op before it, and may take another axis for its own."""

import numpy as np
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
def test_behind_a_reduction(check, rng, way, reduce):
    channels = rng.tensor((3,), low=1, high=4)
    check(lambda x: WAYS[way](reduce, x, channels), x=rng.tensor((2, 3, 10)))


@pytest.mark.grid(shapes="dynamic")
def test_behind_a_dense_layer_of_four_axes(check, rng):
    kernel, vector = rng.tensor((4, 4)), rng.tensor((4, 1, 1))
    check(lambda x: x @ kernel + vector, x=rng.tensor((2, 4, 3, 4)))


def weights(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def reduction(reduce, axes, *, keepdims=False):
    return lambda x: reduce(x, axes, keepdims=keepdims)


def convolution(x, window=2):
    return tf.nn.convolution(x, weights(*[window] * (x.shape.rank - 2), 4, 4), padding="SAME")


def transposed_convolution(x):
    return tf.nn.conv_transpose(x, weights(*[2] * (x.shape.rank - 2), 4, 4), tf.shape(x), 1)


def layer_norm(x, axes=-1):
    mean = tf.reduce_mean(x, axes, keepdims=True)
    return (x - mean) / tf.sqrt(tf.reduce_mean(tf.square(x - mean), axes, keepdims=True) + 1e-3)


def product_with_itself(x):
    return tf.matmul(x, tf.tanh(x), transpose_b=True)


# Each with the ranks that it is tried on. The last size of `x` is 4.
PRODUCERS = {
    "sum of the last axis": (reduction(tf.reduce_sum, -1), [2, 3, 4, 5, 6]),
    "mean of the first axis": (reduction(tf.reduce_mean, 0), [2, 3, 4]),
    "kept minimum": (reduction(tf.reduce_min, -1, keepdims=True), [2, 3, 4]),
    "kept product": (reduction(tf.reduce_prod, 1, keepdims=True), [3, 5]),
    "maximum of two axes": (reduction(tf.reduce_max, [1, 2]), [3, 4, 5]),
    "length": (lambda x: tf.sqrt(tf.reduce_sum(x**2, -1)), [3, 4]),
    "sum of sizes": (lambda x: tf.reduce_sum(tf.abs(x), -1), [3]),
    "layer norm": (layer_norm, [1, 2, 3, 4, 5]),
    "instance norm": (lambda x: layer_norm(x, list(range(1, x.shape.rank - 1))), [3, 4]),
    "unit length": (lambda x: tf.math.l2_normalize(x, -1), [2, 3, 4]),
    "unit length of axis 1": (lambda x: tf.math.l2_normalize(x, 1), [3, 4]),
    "dense": (lambda x: tf.tensordot(x, weights(4, 4), 1), [1, 3]),
    "product with weights": (lambda x: x @ weights(4, 4), [2, 3, 4, 5]),
    "product, transposed": (lambda x: tf.transpose(x @ weights(4, 4), [0, 3, 1, 2]), [4]),
    "product, reshaped": (lambda x: (x @ weights(4, 4))[:, :, None], [3, 4]),
    "product from the left": (lambda x: tf.matmul(weights(4, 4), x, transpose_b=True), [2, 3]),
    "product of two": (product_with_itself, [2, 3, 4, 5]),
    "convolution": (convolution, [3, 4, 5]),
    "pointwise convolution": (lambda x: convolution(x, 1), [3, 4]),
    "depthwise convolution": (lambda x: tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), [1] * 4, "SAME"), [4]),
    "transposed convolution": (transposed_convolution, [3, 4, 5]),
    "max pool": (lambda x: tf.nn.max_pool(x, 2, 1, "SAME"), [3, 4, 5]),
    "average pool": (lambda x: tf.nn.avg_pool(x, 2, 1, "SAME"), [3, 4, 5]),
    "bilinear": (lambda x: tf.image.resize(x, [8, 8]), [3, 4]),
    "nearest": (lambda x: tf.image.resize(x, tf.shape(x)[-3:-1] * 2, "nearest"), [3, 4]),
    "gather": (lambda x: tf.gather(x, [1, 0, 1, 1], axis=-1), [1, 3, 4]),
    "embedding": (lambda x: tf.gather(weights(2, 4), tf.cast(x > 0, tf.int32)), [1, 2]),
    "softmax": (tf.nn.softmax, [2, 3, 4]),
    "transpose": (lambda x: tf.transpose(tf.tanh(x)), [2, 3, 4]),
    "chain": (lambda x: tf.tanh(x * 0.5 + 1), [1, 3, 6]),
}
STEPS = {
    "add": lambda y, c: y + c,
    "from": lambda y, c: c - y,
    "divide": lambda y, c: y / c,
    "maximum": lambda y, c: tf.maximum(y, c - 1),
    "prelu": lambda y, c: tf.nn.relu(y) - c * tf.nn.relu(-y),
    "affine": lambda y, c: tf.nn.relu(y * c + c[::-1]),
    "gelu": lambda y, c: tf.nn.gelu(y + c),
}


@pytest.mark.nightly
@pytest.mark.parametrize("sizes", ["equal", "unequal"])
@pytest.mark.parametrize(("producer", "rank"), [(name, n) for name, (_, ranks) in PRODUCERS.items() for n in ranks])
def test_each_axis_behind_each_producer(check, rng, producer, rank, sizes):
    """Each result has an input of its own, since only an op with one reader is fused."""
    produce = PRODUCERS[producer][0]
    x = rng.tensor((4,) * rank if sizes == "equal" else (*(2, 3, 5, 2, 3)[: rank - 1], 4), low=-1, high=1)
    shape = produce(tf.constant(x)).shape
    shapes = {axis: (size, *[1] * len(shape[axis + 1 :])) for axis, size in enumerate(shape) if size > 1}
    constants = {axis: rng.tensor(each, low=0.5, high=2) for axis, each in shapes.items()}
    cases = {f"{step}_along_{axis}": (STEPS[step], c) for step in STEPS for axis, c in constants.items()}

    def model(**inputs):
        return {name: step(produce(inputs[name]), c) for name, (step, c) in cases.items()}

    check(model, **dict.fromkeys(cases, x))
