"""The audit of indices that the prover leaves open."""

import numpy as np
import tensorflow as tf

import graphferry
from tests.graphs import graph_of


def test_a_size_that_is_defined_by_itself(monkeypatch, tmp_path):
    def solved(x):
        def step(count, rows):
            matrix = tf.matmul(tf.tanh(rows), tf.tanh(rows), adjoint_b=True)
            return count + 1, tf.linalg.solve(matrix + tf.linalg.diag(tf.fill([tf.shape(rows)[0]], 1.0)), rows)

        invariants = tf.TensorShape([]), tf.TensorShape([None, None])
        return {"y": tf.while_loop(lambda count, _: count < 3, step, (0, x), invariants)[1]}

    monkeypatch.setenv("GRAPHFERRY_AUDIT_INDICES", "1")
    graph = graph_of(solved, x=([None, None], tf.float32))
    graphferry.convert(graph, outputs="y", skip_pass="all").save(file := tmp_path / "m.onnx")
    x = np.float32([[0, 1], [3.5, 2]])
    np.testing.assert_allclose(graphferry.load(file)({"x": x})["y:0"], solved(tf.constant(x))["y"], rtol=1e-4)
