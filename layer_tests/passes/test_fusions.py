"""GELU and layer normalisation, as libraries spell them."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

SCALE, BIAS = np.linspace(0.5, 2, 8, dtype="float32"), np.linspace(-1, 1, 8, dtype="float32")


def gelus(x):
    y = x - 1
    cubic = math.sqrt(2 / math.pi) * (y + 0.044715 * y * y * y)
    exact = [keras.activations.gelu(x), (x + 1) * (0.5 * (1 + tf.math.erf((x + 1) / math.sqrt(2)))), tf.nn.gelu(x * x)]
    return [*exact, tf.nn.gelu(x * 3, approximate=True), 0.5 * y * (1 + tf.tanh(cubic))]


def moments(x, axis=-1):
    return tf.nn.moments(x, [axis], keepdims=True)


def layer_norms(x):
    def by_hand(x):
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        return centred / tf.sqrt(tf.reduce_mean(centred**2, -1, keepdims=True) + 1e-5) * SCALE + BIAS

    def as_keras(x):
        mean, variance = moments(x)
        gain = tf.math.rsqrt(variance + 1e-3) * SCALE
        return x * gain + (-mean * gain + BIAS)

    return [as_keras(x), by_hand(x * x), tf.nn.batch_normalization(x + 1, *moments(x + 1), BIAS, None, 1e-12) + x]


def near_misses(x):
    (mean, variance), (column_mean, column_variance) = moments(x), moments(x, 1)
    gain = tf.math.rsqrt(variance + 1e-3)
    return [
        0.4 * x * (1 + tf.math.erf(x / math.sqrt(2))),
        0.5 * x * (1 + tf.math.erf(x / 1.4)),
        0.5 * (x + 1) * tf.math.erfc(-x / math.sqrt(2)),
        0.5 * x * (1 + tf.tanh(0.7978846 * (x + 0.04 * x**3))),
        (x - column_mean) * tf.math.rsqrt(column_variance + 1e-3),
        x * gain + mean * gain,
        x * gain * SCALE - mean * gain,
        (x - mean) * gain * gain,
    ]


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(2, 3, 8), nightly((0, 3, 8))], ids=str)
def test_results(check, rng, shape):
    known = {"x": shape if check.shapes == "static" else [None, None, 8]}
    check.options(shapes=known)(lambda x: [*gelus(x), *layer_norms(x), *near_misses(x)], x=rng.tensor(shape))


def converted(function):
    return graphferry.convert(tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([None, 3, 8])))


def kinds_in_openvino(model):
    return [node.get_type_name() for node in model.to_openvino().get_ops()]


def kinds_after_onnxruntime_fuses(model, folder):
    import onnx
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    ort.InferenceSession(model.to_onnx().SerializeToString(), options)
    return [node.op_type for node in onnx.load(folder / "fused.onnx").graph.node]


def test_each_gelu_is_one_kernel(tmp_path):
    # The kernels lose the tail's digits, which only a wide layer hides.
    model = converted(lambda x: [tf.concat([y, x], -1) @ tf.ones([16, 2]) for y in gelus(x)])
    assert kinds_in_openvino(model).count("Gelu") == 5
    assert sum(kind.endswith("Gelu") for kind in kinds_after_onnxruntime_fuses(model, tmp_path)) == 5


def test_each_layer_norm_is_one_kernel(tmp_path):
    layer = keras.layers.LayerNormalization()
    layer.build((None, 3, 8))
    model = converted(lambda x: [*layer_norms(x), layer(x * 2)])
    assert kinds_in_openvino(model).count("MVN") == 4
    kinds = kinds_after_onnxruntime_fuses(model, tmp_path)
    assert sum(kind.endswith("LayerNormalization") for kind in kinds) == 4
    assert "ReduceMean" not in kinds


def test_a_dense_layer_with_its_relu_is_one_kernel():
    import openvino as ov

    model = converted(lambda x: tf.nn.relu(x @ np.ones((8, 8), "float32") + BIAS)).to_openvino()
    nodes = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}).get_runtime_model().get_ops()
    kinds = {node.get_rt_info()["layerType"].astype(str) for node in nodes}
    assert kinds - {"Input", "Output", "Const", "Transpose"} == {"FullyConnected"}  # it transposes the weights once
