"""What the user sees of the optimisations that leave work out."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from fixtures.models import save_function
from tests.graphs import verify_against

WEIGHTS = np.random.default_rng(0).standard_normal((3, 64, 64), np.float32) / 8


def last_position(weights):
    def model(x):
        hidden = tf.tanh(tf.matmul(x, weights[0], name="first"), name="bend")
        return tf.identity(tf.matmul(hidden, weights[1], name="second")[:, -1], name="out")

    return model


@pytest.mark.parametrize("skipped", ["rows", "copies"])
def test_convert_says_what_it_saved(cli, skipped):
    save_function("model", lambda x: {"out": last_position(WEIGHTS)(x)}, [], x=([None, None, 64], tf.float32))
    said = cli("convert", "model", "-o", "model.onnx", "--skip-pass", skipped).stdout
    assert ("saved work: only the rows that are read in 3 operations\n" in said) == (skipped != "rows")


@pytest.mark.nightly
def test_verify_names_a_wrong_node_that_runs_on_fewer_rows(tmp_path):
    report = verify_against(tmp_path, last_position(WEIGHTS), last_position(WEIGHTS[::2]), x=([2, 5, 64], tf.float32))
    found = report.to_dict()["models"][-1]["divergence"]
    assert "second" in [found["node"], *found["merged"]], found


def test_onnx_branches_on_how_many_rows_a_narrow_layer_needs():
    @tf.function(input_signature=[tf.TensorSpec([None, 64]), tf.TensorSpec([None], tf.int32)])
    def picked(x, ids):
        return tf.gather(x @ WEIGHTS[0, :, :8], ids)

    for skipped, operator in ((None, "If"), ("rows", "MatMul")):
        nodes = graphferry.convert(picked, skip_pass=skipped).to_onnx().graph.node
        assert {node.op_type for node in nodes} & {"If", "MatMul"} == {operator}
