"""The harness takes whatever `convert` takes, and functions that use variables or tables made outside them."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.graphs import TABLE

pytestmark = pytest.mark.grid(device="CPU", precision="FP32", shapes="dynamic")


def test_a_built_layer(check, rng):
    layer = keras.layers.Dense(3, "relu")
    layer.build((None, 4))
    check(layer, x=rng.tensor((2, 4)))
    check(lambda x: layer(x) + 1, x=rng.tensor((2, 4)))
    assert {"MatMul", "Relu"} <= check._setting.ops


def test_a_string_lookup(check):
    check(keras.layers.StringLookup(vocabulary=["a", "b"]), inputs=["b", "z", "a"])


@pytest.mark.nightly
def test_layers_with_several_inputs(check, rng):
    x, y = rng.tensor((2, 3, 4)), rng.tensor((2, 3, 4))
    check(keras.layers.Add(), First=x, second=y)
    check(keras.layers.MultiHeadAttention(2, 2), query=x, value=y)
    check(keras.layers.PReLU(), x=x)
    given = {name: keras.Input((3, 4), name=name) for name in "ba"}
    check(keras.Model(given, given["a"] - given["b"]), b=x, a=y)


def test_bad_data_for_a_variable(check):
    table = tf.Variable(TABLE)
    check.raises("not in", lambda ids: tf.gather(table, ids), ids=[4])


def test_a_keras_model(check, rng):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
    check.model(model, {"x": rng.tensor((2, 4))}, {"x": rng.tensor((1, 4))})


def test_functions(check, tmp_path):
    check._setting.failures = tmp_path
    table = tf.Variable(TABLE)
    specs = [tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.float32)]
    function = tf.function(lambda ids, scale: {"rows": tf.gather(table, ids) * scale}, specs)
    feeds = {"ids": np.int32([3, 0]), "scale": 2.0}
    check.model(function, feeds)
    check.model(function.get_concrete_function(), feeds)
    with pytest.raises(pytest.fail.Exception, match=r"the inputs are \['ids', 'scale'\], and it feeds \['ids'\]"):
        check.model(function, {"ids": [0]})
