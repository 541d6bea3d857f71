"""The pass that sinks transposes: its results, and how many transposes it leaves."""

import functools
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import graphferry

SHAPE = (2, 6, 5, 4)


def conv(x, channels=4, window=3, **attrs):
    shape = (*[window] * (x.shape.rank - 2), x.shape[-1], channels)
    filters = np.random.default_rng(0).uniform(-0.2, 0.2, shape).astype(np.float32)
    return tf.nn.convolution(x, filters, **{"padding": "SAME"} | attrs)


def residual(x):
    y = tf.nn.relu(tf.nn.bias_add(conv(x), [1.0, 2, 3, 4])) + x
    return tf.tanh(conv(y * [[0.5], [1], [2], [3], [-1]]) - y)


def branches(x):
    y = conv(x)
    joined = tf.concat([tf.nn.max_pool2d(y, 2, 1, "SAME"), y[..., 1:3], *tf.split(y, 2, axis=3)[::-1]], axis=-1)
    taller = tf.concat([joined, tf.tile(joined[:, :1], [1, 2, 1, 1])], axis=1)
    return conv(tf.pad(taller, [[0, 0], [1, 2], [0, 1], [1, 0]], constant_values=2))


def gated(x):
    y = conv(x)
    kept, dropped = tf.reduce_max(y, [1, 2], keepdims=True), tf.reduce_mean(y, [1, 2])
    y *= tf.sigmoid(conv(kept, window=1) + conv(tf.reshape(dropped, [-1, 1, 1, 4]), window=1))
    return conv(tf.where(y > tf.reduce_mean(y, -1, keepdims=True), y, 0))


def sequence(x):
    y = tf.nn.relu(conv(tf.reduce_sum(conv(x), 1)))
    return conv(tf.gather(tf.nn.avg_pool1d(y, 2, 1, "VALID"), [3, 0, 1], axis=2), dilations=[2])


def upsampled(x):
    y = tf.image.resize(conv(x, dilations=[2, 2]), [12, 10])
    return conv(tf.nn.local_response_normalization(y) + tf.cast(tf.shape(y)[0], tf.float32))


TRUNKS = [residual, branches, gated, sequence, upsampled]


def batch_known_or_not(check):
    return check.options(shapes={"x": [None, *SHAPE[1:]]}) if check.shapes == "dynamic" else check


@pytest.mark.nightly(shapes="static")
def test_trunks(check, rng):
    batch_known_or_not(check)(lambda x: [trunk(x) for trunk in TRUNKS], x=rng.tensor(SHAPE, low=-1, high=1))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("batch", [0, 2])
def test_poolings_in_a_row(check, rng, batch):
    """An image is added to an empty batch for OpenVINO's sake. It must not show."""

    def pooled(x):
        y = tf.nn.relu(conv(x)) + x
        z = tf.nn.avg_pool2d(conv(tf.nn.max_pool2d(y, 2, 2, "SAME")), 2, 1, "SAME")
        centred = tf.nn.max_pool2d(z - tf.reduce_sum(z, 0, keepdims=True), 2, 1, "VALID")
        return y, z, centred, tf.shape(z), tf.reduce_sum(z), tf.nn.max_pool2d(tf.concat([z, z], 0), 2, 1, "SAME")

    batch_known_or_not(check)(pooled, x=rng.tensor((batch, *SHAPE[1:]), low=-1, high=1))


@pytest.mark.nightly
def test_ops_that_end_a_trunk(check, rng):
    def ends(x, other):
        y = conv(x)
        return [
            *(tf.reduce_sum(y, axes) for axes in ([0], [3], [0, 1], [1, 3], [0, 1, 2], [2])),
            *(tf.expand_dims(y, axis) for axis in (0, 2, 4)),
            tf.squeeze(y[:1], 0),
            tf.squeeze(y[..., :1], 3),
            tf.transpose(y, [0, 2, 3, 1]) + 1,
            tf.gather(y, [[1, 0]], axis=3),
            tf.nn.softmax(y),
            tf.shape(y),
            y + other,
            y + tf.stack([other, other]),
            y + tf.reduce_mean(y, [0]),
            conv(y + other[0]),
        ]

    batch_known_or_not(check)(ends, x=rng.tensor(SHAPE), other=rng.tensor(SHAPE))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_trunk_through_a_loop(check, rng):
    def refined(x, iterations):
        y = conv(x)
        _, last = tf.while_loop(lambda i, _: i < iterations, lambda i, z: (i + 1, tf.tanh(conv(z + y) + x)), (0, x))
        return last + y + x

    check(refined, x=rng.tensor(SHAPE, low=-1, high=1), iterations=3)


def normalized(x):
    scale, offset, mean, variance = np.random.default_rng(0).uniform(0.5, 1.5, (4, x.shape[-1])).astype(np.float32)
    return tf.compat.v1.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0]


def padded(x):
    return tf.pad(x, [[0, 0], [1, 1], [0, 1], [0, 0]])


def spread(x, strides=2):
    filters = np.random.default_rng(0).uniform(-0.2, 0.2, (3, 3, x.shape[-1], x.shape[-1])).astype(np.float32)
    sizes = [tf.shape(x)[0], *((x.shape[axis] or tf.shape(x)[axis]) * strides for axis in (1, 2)), x.shape[-1]]
    return tf.ensure_shape(tf.nn.conv2d_transpose(x, filters, sizes, strides), [None, None, None, x.shape[-1]])


@pytest.mark.nightly
@pytest.mark.parametrize("batch", [2, 0])
def test_what_runtimes_fuse(check, rng, batch):
    """Zeros around a negative image count in a maximum and in an average, unlike a pooling's own padding.

    The convolutions, plain and transposed, have equal filters, as in an autoencoder with tied weights.
    """

    def fused(x):
        y = tf.nn.relu6(normalized(conv(x))) - 7
        poolings = (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        return [
            *(pool(padded(y * i), 3, 2, "VALID") for i, pool in enumerate(poolings, 1)),
            *(pool(padded(y + i), 3, 2, "SAME") for i, pool in enumerate(poolings, 1)),
            spread(padded(y + 3)),
            *(
                tf.reshape(conv(z, window=1, strides=2), [-1])
                for z in (padded(y + 4), conv(padded(y + 5), window=1), conv(y, window=1, padding="VALID") + x)
            ),
            conv(normalized(y)),
            tf.reduce_mean(tf.nn.relu(normalized(y + x + 5)), [1, 2]),
        ]

    batch_known_or_not(check)(fused, x=rng.tensor((batch, *SHAPE[1:]), low=-1, high=1))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_padding_before_same_padding(check, rng):
    check.options(shapes={"x": [None, None, None, SHAPE[-1]]})(
        lambda x: [conv(padded(x), strides=2), tf.nn.avg_pool2d(padded(-x), 3, 2, "SAME"), depthwise(padded(x + 1))],
        x=rng.tensor(SHAPE),
    )


def depthwise(x):
    filters = np.random.default_rng(0).uniform(-0.4, 0.4, (3, 2, x.shape[-1], 1)).astype(np.float32)
    return tf.nn.depthwise_conv2d(x, filters, [1, 2, 2, 1], "SAME")


STEPS = [
    lambda x: conv(x, 16) / 2,
    lambda x: conv(x, 8, window=1, strides=2),
    lambda x: conv(padded(x), 16, window=2, padding="VALID"),
    lambda x: conv(padded(x), 4, strides=2),
    lambda x: tf.nn.conv2d(x, tf.eye(x.shape[-1])[None, None], 2, [[0, 0], [1, 2], [1, 0], [0, 0]]),
    lambda x: conv(x, x.shape[-1], window=1) + x,
    lambda x: conv(x, 4, dilations=2),
    lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"),
    lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME"),
    lambda x: tf.nn.avg_pool2d(x, 2, 1, "SAME"),
    lambda x: x * tf.sigmoid(conv(tf.reduce_mean(x, [1, 2], keepdims=True), x.shape[-1], window=1)),
    lambda x: tf.concat([x, conv(x, 8, window=1)], -1),
    lambda x: x[:, ::-1, :, 1:] - 1,
    lambda x: tf.image.resize(x, [8, 8]),
    *(normalized, padded, spread, depthwise, tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.silu, tf.tanh),
]


@pytest.mark.nightly
@pytest.mark.parametrize("known", [[None, 8, 8, 16], [None, None, None, 16]], ids=["batch", "size"])
@pytest.mark.parametrize("network", range(8))
def test_random_trunks(check, rng, network, known):
    chains = rng.integers(len(STEPS), size=(4, 6))
    (check.options(shapes={"x": known}) if check.shapes == "dynamic" else check)(
        lambda x: [functools.reduce(lambda y, step: STEPS[step](y), chain, x) for chain in chains],
        x=rng.tensor((2, 8, 8, 16), low=-1, high=1),
    )


def operators(trunk):
    function = tf.function(trunk, input_signature=[tf.TensorSpec([None, *SHAPE[1:]])], autograph=False)
    model = graphferry.convert(function)
    return (
        Counter(node.op_type for node in model.to_onnx().graph.node),
        Counter(node.get_type_name() for node in model.to_openvino().get_ops()),
    )


@pytest.mark.parametrize("trunk", TRUNKS)
def test_one_transpose_at_each_end(trunk):
    assert [counts["Transpose"] for counts in operators(trunk)] == [2, 2]


def test_no_transpose_after_global_pooling():
    assert [counts["Transpose"] for counts in operators(lambda x: tf.reduce_mean(residual(x), [1, 2]))] == [1, 1]
