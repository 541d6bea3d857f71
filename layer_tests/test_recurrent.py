"""Keras's recurrent layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.trials import check_each
from keras import layers

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
UNITS, FEATURES = 5, 3


def frozen(layer, rng):
    """The layer as a function of tensors, with random constants for weights."""
    layer.build((None, None, FEATURES))
    weights = [rng.tensor(variable.shape, low=-0.7, high=0.7) for variable in layer.trainable_variables]

    def call(x, mask=None, **states):
        x = tf.ensure_shape(x, [None, None, FEATURES])
        first = [tf.ensure_shape(state, [None, UNITS]) for state in states.values()] or None
        pairs = zip(layer.trainable_variables, map(tf.constant, weights), strict=True)
        with keras.StatelessScope(list(pairs)):
            return layer.call(x, mask=mask, initial_state=first)

    return call


def sequences(rng, batch, steps, *, masked, states=0):
    feeds = {"x": rng.tensor((batch, steps, FEATURES), low=-2, high=2)}
    if masked:
        # Holes anywhere, one sequence that is whole and one that is all padding.
        feeds["mask"] = rng.random((batch, steps)) < 0.6
        feeds["mask"][:2] = np.array([[True], [False]])[:batch]
    return feeds | {f"state{i}": rng.tensor((batch, UNITS), low=-1, high=1) for i in range(states)}


def check_layer(check, rng, layer, **kind):
    sizes = [(4, 6)] * 2 if check.shapes == "static" else [(4, 6), (1, 1), (0, 3), (5, 9)]
    check_each(check, frozen(layer, rng), *(sequences(rng, *size, **kind) for size in sizes))


EVERYTHING = {"return_sequences": True, "return_state": True}
LAYERS = {
    "lstm-last": (lambda: layers.LSTM(UNITS), 0),
    "lstm-backwards": (lambda: layers.LSTM(UNITS, go_backwards=True, **EVERYTHING), 2),
    "gru": (lambda: layers.GRU(UNITS, **EVERYTHING), 1),
    "bidirectional": (lambda: layers.Bidirectional(layers.LSTM(UNITS, **EVERYTHING)), 0),
    "simple": (lambda: layers.SimpleRNN(UNITS, return_sequences=True), 0),
}
MORE_LAYERS = {
    "lstm-relu": (lambda: layers.LSTM(UNITS, activation="relu", **EVERYTHING), 0),
    "lstm-no-bias": (lambda: layers.LSTM(UNITS, use_bias=False, return_state=True), 2),
    "lstm-zero-outputs": (lambda: layers.LSTM(UNITS, zero_output_for_mask=True), 0),
    "gru-reset-before": (lambda: layers.GRU(UNITS, reset_after=False, **EVERYTHING), 0),
    "gru-backwards-no-bias": (lambda: layers.GRU(UNITS, go_backwards=True, use_bias=False), 0),
    "bidirectional-gru-sum": (lambda: layers.Bidirectional(layers.GRU(UNITS), merge_mode="sum"), 0),
    "simple-backwards": (lambda: layers.SimpleRNN(UNITS, go_backwards=True, return_state=True), 1),
    "stacked-cells": (lambda: layers.RNN([layers.LSTMCell(UNITS), layers.GRUCell(UNITS)], return_sequences=True), 0),
}


@pytest.mark.parametrize("masked", [False, True], ids=["whole", "masked"])
@pytest.mark.parametrize("name", [*LAYERS, *(pytest.param(name, marks=pytest.mark.nightly) for name in MORE_LAYERS)])
def test_layers(check, rng, name, masked):
    make, states = (LAYERS | MORE_LAYERS)[name]
    check_layer(check, rng, make(), masked=masked, states=states)
