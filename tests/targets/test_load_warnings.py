"""Plain onnxruntime loads our files in silence."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of


def _both(n, real):
    return real * 0.5 + tf.cast(n * 3, tf.float32)


def _loop(n, real):
    return tf.while_loop(lambda i, _: i < n, lambda i, total: (i + 1, total + _both(n + i, real + total)), (0, 0.0))[1]


PLACES = {
    "one arm": lambda n, real: tf.cond(n > 0, lambda: _both(n, real), lambda: 0.0),
    "an arm each": lambda n, real: tf.cond(n > 0, lambda: real, lambda: tf.cast(n * 3, tf.float32)),
    "read afterwards": lambda n, real: tf.cond(n > 0, lambda: _both(n, real), lambda: 0.0) - real,
    "a loop": _loop,
    "nested": lambda n, real: tf.cond(n > 0, lambda: tf.cond(n > 2, lambda: _both(n, real), lambda: 1.0), lambda: 0.0),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_cast_and_its_operand_in_a_subgraph(capfd, place):
    def build(n):
        return {"out": PLACES[place](n, tf.cast(n, tf.float32))}

    model = graphferry.convert(graph_of(build, n=([], tf.int32)), outputs="out").to_onnx()
    onnx.checker.check_model(model, full_check=True)
    options = ort.SessionOptions()
    options.log_severity_level = 2
    session = ort.InferenceSession(model.SerializeToString(), options)
    assert "onnxruntime" not in capfd.readouterr().err
    for n in (-1, 1, 4):
        assert session.run(None, {"n:0": np.array(n, np.int32)})[0] == build(tf.constant(n))["out"]
