"""Keras's recurrent layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each
from keras import layers

import graphferry

pytestmark = [
    pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask"),
]
UNITS, FEATURES = 5, 3


def frozen(layer, rng, related=True):
    """The layer as a function of tensors, with random constants for weights."""
    layer.build((None, None, FEATURES))
    weights = [rng.tensor(variable.shape, low=-0.7, high=0.7) for variable in layer.trainable_variables]

    def call(x, mask=None, **states):
        x = tf.ensure_shape(x, [None, None, FEATURES])
        if related:
            # As after an Embedding, all are known to have the input's sizes. Otherwise the layer stays a loop.
            mask = None if mask is None else tf.reshape(mask, tf.shape(x)[:2])
            states = {name: tf.reshape(state, [tf.shape(x)[0], UNITS]) for name, state in states.items()}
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
    "lstm-relu": (lambda: layers.LSTM(UNITS, activation="relu", **EVERYTHING), 0),
    "lstm-no-bias": (lambda: layers.LSTM(UNITS, use_bias=False, return_state=True), 2),
    "lstm-zero-outputs": (lambda: layers.LSTM(UNITS, zero_output_for_mask=True), 0),
    "gru-zero-outputs": (lambda: layers.GRU(UNITS, zero_output_for_mask=True, **EVERYTHING), 1),
    "gru-reset-before": (lambda: layers.GRU(UNITS, reset_after=False, **EVERYTHING), 0),
    "gru-backwards-no-bias": (lambda: layers.GRU(UNITS, go_backwards=True, use_bias=False), 0),
    "bidirectional-gru-sum": (lambda: layers.Bidirectional(layers.GRU(UNITS), merge_mode="sum"), 0),
    "simple-backwards": (lambda: layers.SimpleRNN(UNITS, go_backwards=True, return_state=True), 1),
    "stacked-cells": (lambda: layers.RNN([layers.LSTMCell(UNITS), layers.GRUCell(UNITS)], return_sequences=True), 0),
}


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("masked", [False, True], ids=["whole", "masked"])
@pytest.mark.parametrize("name", [n if n in ("lstm-backwards", "gru") else nightly(n) for n in LAYERS])
def test_layers(check, rng, name, masked):
    make, states = LAYERS[name]
    check_layer(check, rng, make(), masked=masked, states=states)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_mask_and_states_of_unrelated_sizes(check, rng):
    call = frozen(layers.LSTM(UNITS, **EVERYTHING), rng, related=False)
    check_each(check, call, *(sequences(rng, *size, masked=True, states=2) for size in [(4, 6), (2, 1)]))


@pytest.mark.grid(shapes="dynamic")
def test_nan_spreads_from_unmasked_steps_only(check, rng):
    feeds = sequences(rng, 4, 5, masked=True)
    feeds["mask"][2] = True, False, True, True, False
    feeds["x"][0, 3, 0] = feeds["x"][1, 0, 0] = feeds["x"][2, 1, 0] = np.nan
    calls = [frozen(kind(UNITS, return_sequences=True), rng) for kind in (layers.LSTM, layers.GRU, layers.SimpleRNN)]
    check(lambda x, mask: [call(x, mask) for call in calls], **feeds)


@pytest.mark.parametrize(
    ("make", "operators"),
    [
        (lambda: [layers.Bidirectional(layers.LSTM(4, return_sequences=True)), layers.GRU(4)], {"LSTM", "GRU"}),
        nightly(lambda: [layers.GRU(4, reset_after=False, return_sequences=True), layers.SimpleRNN(4)], {"GRU", "RNN"}),
        nightly(lambda: [layers.LSTM(4, activation="relu")], {"Loop"}),
    ],
    ids=["lstm-gru", "gru-rnn", "other-cell"],
)
def test_usual_cells_become_the_native_operators(make, operators):
    def kinds(graph):
        inner = (kinds(attr.g) for node in graph.node for attr in node.attribute if attr.HasField("g"))
        return {node.op_type for node in graph.node}.union(*inner)

    model = keras.Sequential([keras.Input((None,), dtype="int32"), layers.Embedding(9, 3, mask_zero=True), *make()])
    assert kinds(graphferry.convert(model).to_onnx().graph) & {"LSTM", "GRU", "RNN", "Loop"} == operators
