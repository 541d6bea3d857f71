"""A table and something that is almost its transpose, around the 4,096 elements from which it is stored once."""

import pytest
import tensorflow as tf
from common.gates import nightly


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "shape", [(65, 63), (128, 32), (64, 64), nightly((241, 17)), nightly((4096, 1)), nightly((1, 4096))], ids=str
)
def test_near_misses(check, rng, shape):
    weights = rng.tensor(shape, low=-0.1, high=0.1)
    changed = weights.copy()
    changed[-1, -1] += 1

    def build(ids, x):
        table = tf.constant(weights)
        rows, turned = tf.gather(table, ids), tf.transpose(table)
        logits = x @ turned
        return [
            rows,
            logits,
            logits @ table,
            x @ tf.reshape(table, shape[::-1]),
            tf.matmul(x, changed, transpose_b=True),
            x @ turned[::-1],
            x @ turned[:, 1:],
            x @ tf.transpose(table[::-1]),
            turned @ tf.transpose(logits),
            tf.stack([x, -x]) @ turned,
            tf.gather(turned, ids, axis=1),
        ]

    check(build, ids=rng.indices((3,), shape[0]), x=rng.tensor((3, shape[1]), low=-1, high=1))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_the_transpose_inside_a_loop(check, rng):
    weights = rng.tensor((128, 32), low=-0.1, high=0.1)

    def build(x, iterations):
        table = tf.constant(weights)

        def body(i, x):
            return i + 1, tf.tanh(tf.matmul(x, table, transpose_b=True)) @ table

        return tf.while_loop(lambda i, x: i < iterations, body, (0, tf.ensure_shape(x, [None, 32])))[1]

    check(build, x=rng.tensor((3, 32)), iterations=2)
