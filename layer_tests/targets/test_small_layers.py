"""Dense layers in a row, of small and fixed sizes. OpenVINO makes one kernel of them and of the steps that follow."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

READERS = {
    "choice": lambda h, y: tf.where(y > 0, h, tf.abs(y)),
    "comparison": lambda h, y: h > tf.abs(y),
    "gate and rest": lambda h, y: [h * tf.sigmoid(y), h],
    "dueling": lambda h, y: tf.tanh(y) + h - tf.reduce_mean(h, 1, keepdims=True),
    "maximum": lambda h, y: tf.maximum(h, y * 2),
    "clip": lambda h, y: tf.clip_by_value(h, -tf.abs(y), tf.abs(y)),
    "masked softmax": lambda h, y: tf.where(y > 0, tf.nn.softmax(h), 0),
    "reshaped": lambda h, y: tf.where(y[:, None] > 0, tf.tanh(h[:, None]), 0),
    "asserted": lambda h, y: h + tf.gather([1.0, 2.0], tf.cast(y > 0, tf.int32)),
    "remainder": lambda h, y: h % (tf.abs(y) + 100),
    "half precision": lambda h, y: tf.cast(h, tf.float16) * tf.cast(y, tf.float16),
    "branch": lambda h, y: tf.cond(y[0, 0] > 0, lambda: h * y, lambda: h),
}
ALONE = [
    tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.gelu, tf.nn.silu, tf.nn.softplus, tf.nn.softsign, tf.sigmoid,
    tf.nn.leaky_relu, tf.nn.log_softmax, tf.math.log_sigmoid, tf.exp, tf.math.expm1, tf.math.erf, tf.sign,
    lambda h: tf.math.l2_normalize(h, 1), lambda h: tf.reduce_max(h, 1), lambda h: h * tf.tanh(tf.nn.softplus(h)),
]  # fmt: skip


def network_of(rng, count=2):
    layers = [(rng.tensor((8, 8), low=-0.5, high=0.5), rng.tensor((8,), low=-1, high=1)) for _ in range(count)]

    def network(x):
        for position, (weights, bias) in enumerate(layers):
            x = (tf.nn.relu(x) if position else x) @ weights + bias
        return x

    return network


@pytest.mark.grid(target="openvino", shapes="static")
@pytest.mark.parametrize("count", [2, nightly(7)])
@pytest.mark.parametrize("reader", ["gate and rest", *(nightly(name) for name in READERS if name != "gate and rest")])
def test_a_step_that_also_reads_another_step(check, rng, reader, count):
    network = network_of(rng, count)
    check(lambda x, y: READERS[reader](network(x), y), x=rng.tensor((4, 8), low=-1, high=1), y=rng.tensor((4, 8)))


@pytest.mark.nightly
@pytest.mark.grid(target="openvino", shapes="static")
def test_each_activation_behind_them(check, rng):
    """Their exact forms read the layers' result more than once."""
    networks = [network_of(rng) for _ in ALONE]
    check(lambda x: [step(network(x)) for step, network in zip(ALONE, networks, strict=True)], x=rng.tensor((1, 8)))


@pytest.mark.nightly
@pytest.mark.grid(target="openvino")
def test_in_a_loop_over_rows(check, rng):
    network = network_of(rng)

    def step(state, row):
        return tf.where(row > 0, network(state), tf.tanh(row))

    check.options(shapes={"rows": [None, 2, 8]})(lambda rows: tf.scan(step, rows), rows=rng.tensor((3, 2, 8)))


@pytest.mark.nightly
@pytest.mark.grid(target="openvino", shapes="static")
@pytest.mark.parametrize("check_output", [False, True])
def test_behind_a_checked_lookup(check, rng, check_output):
    network, table = network_of(rng), rng.tensor((5, 8))
    check.options(check_output=check_output)(lambda ids: network(tf.gather(table, ids)), ids=np.int32([4, 0]))
