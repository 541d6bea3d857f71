"""--skip-pass leaves an optimisation out, and the results stay."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.passes.pipeline import OPTIMIZATIONS


@tf.function(input_signature=[tf.TensorSpec([None, 8])])
def normalised(x):
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, tf.fill([8], 0.5), tf.fill([8], 2.0), 1e-3)


@pytest.mark.parametrize(("skipped", "is_fused"), [(None, True), ("gelu", True), ("layer_norm", False), ("all", False)])
def test_a_fusion_is_left_out(skipped, is_fused, tmp_path):
    model = graphferry.convert(normalised, skip_pass=skipped)
    assert any(node.op_type == "LayerNormalization" for node in model.to_onnx().graph.node) == is_fused
    model.save(tmp_path / "model.onnx")
    x = np.random.default_rng(0).normal(size=(3, 8)).astype("float32")
    (got,) = graphferry.load(tmp_path / "model.onnx")({"x": x}).values()
    np.testing.assert_allclose(got, normalised(x), rtol=1e-4, atol=1e-5)


def test_a_wrong_name_lists_the_right_ones(cli, example):
    error = cli("convert", example, "--skip-pass", "layer_nrom", status=2).stderr
    assert all(name in error for name in OPTIMIZATIONS)
    cli("convert", example, "--skip-pass", ",".join(OPTIMIZATIONS))
