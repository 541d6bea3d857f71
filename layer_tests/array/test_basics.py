"""Constants, placeholders, ops that pass values on, and control edges."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly

static = pytest.mark.grid(shapes="static")


@static
@pytest.mark.parametrize(
    "dtype", [t if t in ("bool", "int64", "float16", "complex64", "string") else nightly(t) for t in ALL_TYPES]
)
def test_const(check, rng, dtype):
    """A Const is stored as raw bytes, as one repeated value, or as a list whose last value repeats."""
    table = rng.tensor((4, 2), dtype)

    def build(indices):
        short = tf.constant(table.flatten()[:3].tolist(), dtype, shape=(3,))
        repeated = tf.constant(table[0, 0], dtype, shape=(4, 2))
        constants = [tf.constant(table), repeated, tf.constant(table[:, :0]), short]
        return [constants, tf.constant(table[1, 1], dtype), [tf.gather(each, indices) for each in constants]]

    check(build, indices=rng.indices((5,), below=3))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", [t if t in ("float32", "string") else nightly(t) for t in ALL_TYPES])
def test_passing_on(check, rng, dtype):
    ops = tf.raw_ops

    def build(x, y):
        single = [op(input=x) for op in (ops.Identity, ops.StopGradient, ops.PreventGradient)]
        return [single, ops.IdentityN(input=[y, x]), ops.Snapshot(input=y)]

    check(build, x=rng.tensor((2, 3), dtype), y=rng.tensor((0, 2), "int32"))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_control_edges_and_printing(check, rng):
    def build(params, indices):
        printed = tf.raw_ops.PrintV2(input=tf.constant("gathering"), output_stream="log(info)")
        with tf.control_dependencies([tf.raw_ops.NoOp(), printed, indices]):
            return tf.raw_ops.Print(input=tf.gather(params, indices), data=[indices], first_n=0)

    check(build, params=rng.tensor((4, 2)), indices=rng.indices((3,), below=4))


def test_a_control_edge_keeps_a_check(check, rng):
    def build(params, indices):
        with tf.control_dependencies([tf.gather(params, indices)]):
            return tf.identity(params)

    check.raises("index", build, params=rng.tensor((4, 2)), indices=[4])


def test_assert(check, rng):
    def build(x):
        with tf.control_dependencies([tf.raw_ops.Assert(condition=x[0] > 0, data=[x])]):
            return -x

    check(build, x=[1, -2])
    check.raises("assertion", build, x=[-1, 2])


@static
def test_kinds_of_placeholder(check, rng):
    with tf.Graph().as_default() as graph:
        params = tf.raw_ops.Placeholder(dtype=tf.float32, shape=[None, 2], name="params")
        indices = tf.raw_ops.Placeholder(dtype=tf.int32, shape=[3], name="indices")
        axis = tf.raw_ops.PlaceholderWithDefault(input=0, shape=[], name="axis")
        tf.gather(params, indices, axis=axis, name="rows")
    graph_def = graph.as_graph_def()
    # TensorFlow reads PlaceholderV2 only in graphs from before version 23.
    graph_def.node[1].op, graph_def.versions.producer = "PlaceholderV2", 22
    check.model(graph_def, {"params": rng.tensor((4, 2)), "indices": np.int32([3, 0, 3])})
