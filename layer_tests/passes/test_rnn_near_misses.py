"""Loops that are almost a recurrent layer. Each family's first is a true one, and becomes the native operator."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

STEPS, BATCH, UNITS = 4, 3, 3  # as many rows as units and features, so that a wrong axis fits too
W, U = np.random.default_rng(0).uniform(-0.7, 0.7, (2, 4, UNITS, UNITS)).astype("float32")
B = np.random.default_rng(1).uniform(-0.7, 0.7, (4, UNITS)).astype("float32")


def gate(x, h, i):
    return x @ W[i] + h @ U[i] + B[i]


def plain(step):
    return lambda x, h, c: (step(x, h), c)


def lstm(squash=tf.tanh, forget=tf.sigmoid, peephole=False, kept=lambda old, new: new, shown=lambda old, new: new):
    def step(x, h, c):
        new = forget(gate(x, h, 0)) * c + tf.sigmoid(gate(x, h, 1)) * tf.tanh(gate(x, h, 2))
        return tf.sigmoid(gate(x, c if peephole else h, 3)) * squash(shown(c, new)), kept(c, new)

    return step


def gru(mix=lambda z, r, h, new: z * h + (1 - z) * new, fed=lambda r, x, h: (r * h) @ U[2]):
    def step(x, h):
        z, r = tf.sigmoid(gate(x, h, 0)), tf.sigmoid(gate(x, h, 1))
        return mix(z, r, h, tf.tanh(x @ W[2] + B[2] + fed(r, x, h)))

    return plain(step)


CELLS = {
    "RNN": [
        plain(lambda x, h: tf.tanh(gate(x, h, 0))),
        plain(lambda x, h: tf.tanh(x @ W[0] - h @ U[0])),
        plain(lambda x, h: tf.tanh(x @ W[0] + U[0] @ h)),
        plain(lambda x, h: tf.tanh(gate(x, h, 0) + h @ U[1])),
        plain(lambda x, h: tf.tanh(x @ W[0] + h @ U[0] + B[0][:, None])),
        plain(lambda x, h: tf.tanh(x @ W[0] + h @ U[0] + W[1])),
        plain(lambda x, h: tf.tanh(x @ W[0][:, :1] + h @ U[0])),
        plain(lambda x, h: tf.tanh((x @ W[0])[:, ::-1] + h @ U[0])),
        plain(lambda x, h: tf.tanh((x @ np.hstack(W))[:, -4:-1] + h @ U[0])),
        plain(lambda x, h: tf.tanh(tf.matmul(x, W[0], transpose_a=True) + h @ U[0])),
    ],
    "LSTM": [
        lstm(),
        lstm(squash=tf.sigmoid),
        lstm(forget=tf.tanh),
        lstm(peephole=True),
        lstm(kept=lambda old, new: tf.clip_by_value(new, -0.3, 0.3)),
        lstm(kept=lambda old, new: old),
        lstm(shown=lambda old, new: old),
    ],
    "GRU": [
        gru(),
        gru(mix=lambda z, r, h, new: (1 - z) * h + z * new),
        gru(mix=lambda z, r, h, new: z * h + (1 - r) * new),
        gru(mix=lambda z, r, h, new: z * h + (0.9 - z) * new),
        gru(fed=lambda r, x, h: (r * x) @ U[2]),
        gru(fed=lambda r, x, h: r * (h @ U[2] + x @ W[3])),
        gru(fed=lambda r, x, h: r * (h @ U[2] + B[3])),
    ],
}


def recurrence(cell, x, h, c, *, row=lambda x, i: x[i], first=0, stop=STEPS, stride=1):
    def body(i, h, c):
        return i + stride, *cell(row(x, i), h, c)

    return tf.while_loop(lambda i, h, c: i < stop, body, (first, h, c))[1:]


def scanned(cell, x, h, c):
    return tf.scan(lambda state, row: cell(row, *state), x, (h, c))


def feeds(rng):
    return {
        "x": rng.tensor((STEPS, BATCH, UNITS), low=-2, high=2),
        "state": rng.tensor((2, BATCH, UNITS), low=-1, high=1),
    }


def with_known_units(check):
    return check.options(
        shapes={"x": [None, BATCH, UNITS], "state": [2, BATCH, UNITS]} if check.shapes == "dynamic" else {}
    )


@pytest.mark.parametrize("kind", CELLS)
def test_the_true_cell_is_fused(kind):
    specs = tf.TensorSpec([STEPS, BATCH, UNITS]), tf.TensorSpec([2, BATCH, UNITS])
    function = tf.function(lambda x, state: scanned(CELLS[kind][0], x, state[0], state[1])[0], specs, autograph=False)
    assert kind in {node.op_type for node in graphferry.convert(function).to_onnx().graph.node}


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("kind", CELLS)
def test_other_cells(check, rng, kind):
    check(lambda x, state: [scanned(cell, x, state[0], state[1])[0] for cell in CELLS[kind]], **feeds(rng))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("kind", ["RNN", nightly("LSTM"), nightly("GRU")])
def test_other_walks_over_the_steps(check, rng, kind):
    walks = [
        {},
        {"first": 1},
        {"stop": STEPS - 1},
        {"stop": 0},
        {"stride": 2},
        {"row": lambda x, i: x[STEPS - 1 - i]},
        {"row": lambda x, i: tf.gather(x[:BATCH], i, axis=1), "stop": BATCH},
        {"row": lambda x, i: x[:, :1][i]},
    ]
    with_known_units(check)(
        lambda x, state: [recurrence(CELLS[kind][0], x, state[0], state[1], **walk)[0] for walk in walks], **feeds(rng)
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
def test_every_cell_state_and_other_masks(check, rng):
    def build(x, state, mask):
        def masked(choose):
            def step(h, rows):
                return choose(rows[1], tf.tanh(gate(rows[0], h, 0)), h)

            return step

        choices = [tf.where, lambda m, new, old: tf.where(m, old, new), lambda m, new, old: tf.where(m, new, -old)]
        return [
            *scanned(lstm(), x, state[0], state[1]),
            *(tf.scan(masked(choose), (x, mask[:, :, :1]), state[0]) for choose in choices),
            *(tf.scan(masked(tf.where), (x, other), state[0]) for other in (mask, mask[:, :1], mask[:, :, 0])),
        ]

    check(build, **feeds(rng), mask=rng.tensor((STEPS, BATCH, UNITS), "bool"))


def test_more_iterations_than_steps(check, rng):
    def build(x, state, iterations):
        return recurrence(CELLS["RNN"][0], x, state[0], state[1], row=tf.gather, stop=iterations)[0]

    with_known_units(check).raises("index is not in", build, **feeds(rng), iterations=STEPS + 1)
