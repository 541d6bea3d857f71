"""Matrix products, Einsum and BiasAdd."""

import tensorflow as tf


def test_dense_layer(check, rng):
    def layer(x, w):
        y = tf.nn.bias_add(tf.matmul(x, w, transpose_b=True), [1.0, 2.0, 3.0])
        z = tf.einsum("ab,cb->ca", x, w)
        return tf.nn.relu6(y), tf.nn.softmax(z), tf.nn.gelu(y), tf.reduce_mean(z, 1), tf.cast(y, tf.int32) % 3

    check(layer, x=rng.tensor((2, 4)), w=rng.tensor((3, 4)))
