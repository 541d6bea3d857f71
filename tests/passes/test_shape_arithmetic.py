"""Shape arithmetic leaves as little as it can in a converted model."""

from collections import Counter

import numpy as np
import tensorflow as tf

import graphferry


def operators(layers, shape):
    weights = np.arange(36, dtype="float32").reshape(6, 6)

    def model(x):
        for _ in range(layers):
            batch, length = tf.unstack(tf.shape(x)[:2])
            heads = tf.reshape(tf.tensordot(x, weights, 1), [batch, -1, 2, 3])
            x = tf.reshape(tf.nn.softmax(heads), [batch, length, tf.shape(x)[-1]])
        return x

    converted = graphferry.convert(tf.function(model, input_signature=[tf.TensorSpec(shape)], autograph=False))
    return Counter(node.op_type for node in converted.to_onnx().graph.node)


def test_a_static_model_computes_no_shapes():
    assert set(operators(2, (2, 4, 6))) <= {"MatMul", "Reshape", "Softmax", "Identity"}


def test_a_dynamic_model_computes_each_shape_once():
    one, three = operators(1, (None, None, 6)), operators(3, (None, None, 6))
    assert three["Shape"] == 1
    assert three - one == {"MatMul": 2, "Softmax": 2, "Reshape": 4}
