"""Tensors of seven and eight dimensions, in a model that does the same to a vector."""

import numpy as np
import pytest
import tensorflow as tf

SHAPE = (2, 3, 2, 1, 3, 2, 3)
STEPS = {
    "floor": tf.floor,
    "sum": lambda x: x + x * x,
    "broadcast": lambda x: x - tf.reduce_sum(x, -1, keepdims=True),
    "choice": lambda x: tf.where(x > 0.25, x, -1.0),
    "integers": lambda x: tf.cast(x * 100, tf.int32) % 7,
    "flattened": lambda x: tf.floor(tf.reshape(x, [-1])),
    "picked": lambda x: tf.floor(x[0]),
    "log_softmax": tf.nn.log_softmax,  # the oneDNN kernel of Softmax stops at five dimensions
}


def beside_a_vector(step):
    return lambda vector, x: [step(vector), step(x)]


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("step", STEPS)
def test_steps(check, rng, step):
    check(beside_a_vector(STEPS[step]), vector=rng.tensor((5,)), x=rng.tensor(SHAPE))


@pytest.mark.nightly
@pytest.mark.parametrize("step", ["sum", "broadcast"])
def test_empty(check, rng, step):
    check(beside_a_vector(STEPS[step]), vector=rng.tensor((5,)), x=rng.tensor((2, 0, *SHAPE[2:])))


@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    check = check.options(shapes={"x": None})
    check(beside_a_vector(tf.floor), vector=rng.tensor((5,)), x=rng.tensor((2, *SHAPE)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["int8", "int32", "float32"])
def test_checked_gather(check, rng, dtype):
    check = check.options(shapes={"params": [None, None, 5, 2, None, None], "indices": [None, 3]})
    feeds = {"params": rng.tensor((5, 3, 5, 2, 1, 3), dtype), "indices": np.zeros((5, 3), "int64")}
    check(lambda params, indices: tf.gather(params, indices, axis=4), **feeds)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("other", [(3,), (2, 1), (4, 1, 1, 1)], ids=str)
def test_both_operands_are_broadcast(check, rng, other):
    check(lambda x, y: [y - y * y, x - y], x=rng.tensor(SHAPE), y=rng.tensor(other))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("other", [(2,), (6,)], ids=str)
def test_operands_that_do_not_broadcast(check, rng, other):
    check.raises("(?i)broadcast", tf.subtract, x=rng.tensor(SHAPE), y=rng.tensor(other))
