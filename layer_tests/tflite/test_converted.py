"""Models as TensorFlow's Lite converter writes them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from keras import layers

MODES = ["float", "float16", "int8_weights", "int8", "int16"]


def seeded(*stack):
    keras.utils.set_random_seed(0)
    return keras.Sequential(stack)


@pytest.mark.nightly
@pytest.mark.parametrize("mode", MODES)
def test_a_convolutional_network(check, rng, mode):
    network = seeded(
        keras.Input((12, 12, 3)),
        layers.Conv2D(48, 3, 2, "same", activation="relu6"),
        layers.DepthwiseConv2D(5, padding="same", activation="relu"),
        layers.Conv2D(32, 1),
        layers.MaxPool2D(),
        layers.GlobalAveragePooling2D(),
        layers.Dense(40),
    )
    check.options(lite=mode, shapes={"x": (2, 12, 12, 3) if check.shapes == "static" else (None, 12, 12, 3)})(
        network, x=rng.tensor((2, 12, 12, 3))
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("block", [(1, 1), nightly((4, 1)), nightly((1, 4))])
def test_sparse_weights(check, rng, block):
    kept = np.kron(rng.random((64 // block[0], 32 // block[1])) < 0.1, np.ones(block, np.float32))
    weights = rng.tensor((64, 32)) * kept
    check.options(lite="sparse")(lambda x: x @ weights, x=rng.tensor((2, 64)))
    assert "DENSIFY" in check._setting.ops or block != (1, 1)


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_a_keras_lstm_is_a_loop(check, rng):
    layer = seeded(keras.Input((5, 3), 2), layers.LSTM(4, return_sequences=True), layers.GRU(3))
    frozen = tf.function(layer).get_concrete_function(tf.TensorSpec((2, 5, 3)))
    check.options(lite="float")(lambda x: frozen(x), x=rng.tensor((2, 5, 3)))
