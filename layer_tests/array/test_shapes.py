"""Ops that read or change shapes."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(2, 1, 3), nightly((0, 1, 3))], ids=str)
def test_reading_shapes(check, rng, shape):
    def read(x, y):
        return [
            tf.raw_ops.Shape(input=x),
            tf.raw_ops.Shape(input=x, out_type=tf.int64),
            tf.raw_ops.ShapeN(input=[x, y]),
            tf.raw_ops.Size(input=x),
            tf.raw_ops.Size(input=y, out_type=tf.int64),
            tf.raw_ops.Rank(input=x),
            tf.raw_ops.BroadcastArgs(s0=tf.shape(x), s1=tf.shape(y)),
            tf.raw_ops.BroadcastArgs(s0=[5, 1, 1, 3], s1=tf.shape(x)),
            tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(x), s1=tf.shape(y)),
            tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(x), s1=tf.shape(x)),
            tf.raw_ops.ConcatOffset(concat_dim=-1, shape=[tf.shape(x)] * 3),
        ]

    check(read, x=rng.tensor(shape), y=rng.tensor((4, 1)))


def changed_shapes(x):
    return [
        tf.raw_ops.Reshape(tensor=x, shape=[-1, 2]),
        tf.reshape(x, [tf.shape(x)[0], -1]),
        tf.reshape(x, [tf.shape(x)[0], -1, 2]),
        tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], tf.shape(x)[2]]),
        tf.raw_ops.ExpandDims(input=x, axis=-1),
        tf.expand_dims(x, 1),
        tf.raw_ops.Squeeze(input=x, axis=[-2]),
        tf.raw_ops.Transpose(x=x, perm=[2, 0, -2]),
        tf.raw_ops.EnsureShape(input=x, shape=[None, 1, 4]),
        tf.raw_ops.BroadcastTo(input=x, shape=[2, tf.shape(x)[0], 3, 4]),
    ]


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", [t if t == "float32" else nightly(t) for t in ALL_TYPES])
def test_changing_shapes(check, rng, dtype):
    check(changed_shapes, x=rng.tensor((3, 1, 4), dtype))


@pytest.mark.parametrize("known", [(None, 1, 4), nightly((None, None, None)), nightly((0, 1, 4))], ids=str)
@pytest.mark.grid(shapes="dynamic")
def test_empty_batch(check, rng, known):
    check.options(shapes={"x": known})(changed_shapes, x=rng.tensor((0, 1, 4)))


@pytest.mark.parametrize(
    "known", [(None, 0, 1), nightly((2, None, 1)), nightly((None, 0, None)), nightly((None, None, 1))], ids=str
)
@pytest.mark.grid(shapes="dynamic")
def test_sizes_beside_a_size_of_zero(check, rng, known):
    def change(x):
        rows, columns = tf.shape(x)[0], tf.shape(x)[1]
        reshaped = [tf.reshape(x, [rows, 1, 0]), tf.reshape(x, [columns, rows]), tf.reshape(x, [rows, columns, 5])]
        return [*reshaped, x[..., None], x[None], tf.squeeze(x, 2), x[:, :, 0], tf.stack([x, x], 1), tf.transpose(x)]

    check.options(shapes={"x": known})(change, x=rng.tensor((2, 0, 1)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    check.options(shapes={"x": None})(changed_shapes, x=rng.tensor((3, 1, 4)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "case", [((2, 3, 4), [4, -1]), nightly(((0, 4, 6), [0, 5, -1])), nightly(((0, 4), [-1, 2]))], ids=str
)
def test_arguments_given_at_run_time(check, rng, case):
    def change(x, shape, axis, perm):
        return tf.reshape(x, shape), tf.expand_dims(x, axis), tf.transpose(x, perm)

    shape, wanted = case
    check(change, x=rng.tensor(shape), shape=np.int64(wanted), axis=-2, perm=np.roll(np.arange(len(shape)), 1))


@pytest.mark.nightly
def test_squeeze_without_axis(check, rng):
    options = {"shapes": {"x": (None, 1, 3)}} if check.shapes == "dynamic" else {}
    check.options(**options)(lambda x: tf.squeeze(x) * 2, x=rng.tensor((2, 1, 3)))


@pytest.mark.grid(shapes="dynamic")
def test_squeeze_without_axis_on_a_batch_of_one(check, rng):
    check, x = check.options(shapes={"x": (None, 1, 3)}), rng.tensor((1, 1, 3))
    if check.target == "onnx":
        check(lambda x: tf.squeeze(x), x=x)
    else:
        check.refuses("changes the rank", lambda x: tf.squeeze(x), x=x)


BAD = {
    "reshape": lambda x, n: tf.reshape(x, [5, -1]),
    "reshape_to_a_given_size": lambda x, n: tf.reshape(x, [n, 2]),
    "reshape_to_a_negative_size": lambda x, n: tf.reshape(x, [-n, 2]),
    "reshape_with_two_open_sizes": lambda x, n: tf.reshape(x, [n - 5, -1]),
    "squeeze": lambda x, n: tf.squeeze(x, 1) + 1,
    "expand_dims": lambda x, n: tf.expand_dims(x, n),
    "transpose": lambda x, n: tf.transpose(x, [n - 4, 0]),
    "ensure_shape": lambda x, n: tf.ensure_shape(x, [3, 2]),
    "broadcast_to": lambda x, n: tf.broadcast_to(x, [1, 3]),
    "broadcast_args": lambda x, n: tf.broadcast_dynamic_shape(tf.shape(x), [n]),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_shapes(check, rng, case):
    check.raises("(?i)shape|squeeze|axis|perm|broadcast", BAD[case], x=rng.tensor((2, 3)), n=4)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("batches", [(2, 1), nightly((2, 2)), nightly((0, 0)), nightly((1, 2))], ids=str)
def test_sizes_through_the_layers_of_a_model(check, rng, batches):
    weights = rng.tensor((6, 6), low=-0.5, high=0.5)

    def build(x, bias):
        for _ in range(2):
            batch = tf.shape(x)[0]
            heads = tf.reshape(tf.tensordot(x, weights, 1), [batch, -1, 2, 3]) + bias[:, :, None, None]
            x = tf.tensordot(tf.reshape(heads, [batch, -1, 6]), weights, 1)
        return x, tf.shape(x), tf.size(x)

    feeds = {"x": rng.tensor((batches[0], 4, 6)), "bias": rng.tensor((batches[1], 1))}
    check.options(shapes={"x": (None, None, 6)} if check.shapes == "dynamic" else {})(build, **feeds)
