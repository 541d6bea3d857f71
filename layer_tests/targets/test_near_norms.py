"""Graphs that almost are a layer, RMS or L2 norm, which both runtimes would fuse into one."""

import keras
import numpy as np
import onnx
import onnxruntime as ort
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

GAIN, BIAS = np.float32([1, 2, 3, 4]), np.float32([0.5, -1, 0, 2])


def mean(x, axis=-1, keepdims=True):
    return tf.reduce_mean(x, axis, keepdims=keepdims)


def layer_norm(
    x,
    centre=lambda x: x - mean(x),
    above=None,
    spread=lambda d: mean(d**2),
    root=lambda v: tf.sqrt(v + 1e-3),
    divide=tf.divide,
    finish=lambda y: y * GAIN + BIAS,
):
    centred = centre(x)
    return finish(divide(centred if above is None else above(x), root(spread(centred))))


def same(x):
    return x


CHANGES = [
    {"centre": lambda x: mean(x) - x},
    {"centre": lambda x: x - mean(x, -2)},
    {"centre": lambda x: x - mean(x, keepdims=False)},
    {"centre": lambda x: x - mean(x, keepdims=False), "spread": lambda d: mean(d**2, keepdims=False)},
    {"centre": lambda x: x - mean(x, -2), "spread": lambda d: mean(d**2, -2)},
    {"centre": lambda x: x - mean(x, [-2, -1]), "spread": lambda d: mean(d**2, [-2, -1])},
    {"centre": lambda x: x - mean(x, 0), "spread": lambda d: mean(d**2, 0)},
    {"centre": lambda x: x - mean(x * x)},
    {"centre": lambda x: x * x - mean(x)},
    {"above": lambda x: mean(x) - x},
    {"above": lambda x: x - mean(x, -2)},
    {"above": lambda x: x},
    {"above": lambda x: 2 * x - mean(x)},
    {"spread": lambda d: mean(d**4)},
    {"spread": lambda d: mean(d ** np.float32([2, 2, 4, 2]))},
    {"spread": lambda d: mean(d**2, -2)},
    {"spread": lambda d: mean(d**2, keepdims=False)},
    {"spread": lambda d: tf.reduce_sum(d**2, -1, keepdims=True)},
    {"root": lambda v: tf.sqrt(v + GAIN)},
    {"root": lambda v: tf.sqrt(v + GAIN[:, None])},
    {"root": lambda v: tf.sqrt(v) + 0.5},
    {"root": lambda v: (v + 1e-3) ** 0.4},
    {"root": lambda v: tf.sqrt(v + v)},
    {"divide": lambda a, b: b / (a + 20)},
    {"divide": lambda a, b: b / a},
    {"finish": lambda y: y * GAIN[:, None] + BIAS},
    {"finish": lambda y: y * GAIN + BIAS[:, None]},
    {"finish": lambda y: y * GAIN.reshape(4, 1, 1, 1) + BIAS},
    {"finish": lambda y: y * 2.0 + 3.0},
    {"finish": lambda y: y * y + y},
    {"finish": lambda y: BIAS - y * GAIN},
    {"finish": lambda y: y / GAIN + BIAS},
]


def rms(x, **changes):
    return layer_norm(x, **{"centre": same, "finish": lambda y: y * GAIN, **changes})


def l2(x, **changes):
    return rms(x, **{"spread": lambda d: tf.reduce_sum(d**2, -1, keepdims=True), "finish": same, **changes})


def by_reciprocal(x, **changes):
    return rms(x, **{"divide": lambda a, b: a * (1 / b), **changes})


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("rank", [2, nightly(3)])
@pytest.mark.parametrize("norm", [layer_norm, rms, l2, by_reciprocal])
def test_one_step_away(check, rng, norm, rank):
    """Every size is 4, so that what broadcasts along the wrong axis still does. Each norm has a tensor of its own."""
    rows = np.tile(np.float32([[-3, -1, 2, 6], [9, 1, -5, -3]]), (2, 1)) + rng.tensor((4,) * rank, low=0, high=0.2)
    shape = rows.shape if check.shapes == "static" else [None, *rows.shape[1:]]

    def build(x):
        return [norm(tf.abs(x + 20 + i) - 20.0 - i, **each) for i, each in enumerate(CHANGES)]

    check.options(shapes={"x": shape})(build, x=rows)


@pytest.mark.nightly
def test_l2_without_its_axis(check, rng):
    def build(x):
        return [x / tf.sqrt(op(tf.reduce_sum(x**2, axis), 0.1)) for op in (tf.add, tf.maximum) for axis in (0, 1)]

    check(build, x=rng.tensor((4, 4)))


def test_true_norms_are_still_fused(tmp_path):
    function = tf.function(lambda x: [rms(x), l2(x + 1)], autograph=False)
    model = graphferry.convert(function.get_concrete_function(tf.TensorSpec([None, 4])))
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    ort.InferenceSession(model.to_onnx().SerializeToString(), options)
    assert "SimplifiedLayerNormalization" in {node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node}
    assert "Maximum" not in {node.get_type_name() for node in model.to_openvino().get_ops()}


@pytest.mark.nightly
@pytest.mark.grid(target="onnx")
@pytest.mark.parametrize("skipped", [None, "all"])
@pytest.mark.parametrize("dtype", ["int32", "uint8", "bool", "float64", "float16"])
def test_norms_of_a_cast(check, rng, dtype, skipped):
    def build(x, y):
        x, y = tf.cast(x, tf.float32), tf.cast(y, tf.float32)
        return layer_norm(x), y / tf.sqrt(mean(y**2) + 1e-3) * GAIN

    data = rng.indices((3, 4), 3).astype(dtype)
    check.options(shapes={"x": [None, 4], "y": [None, 4]}, skip_pass=skipped)(build, x=data, y=data)


@pytest.mark.parametrize("width", [64, 30])
def test_a_norm_of_a_sum_whose_mean_is_far_from_0(check, rng, width):
    """A kernel that takes the variance as a difference of squares keeps two digits here."""
    norm = keras.layers.LayerNormalization()
    norm.build((None, 5, width))
    # Each row sums to 0 before its offset, so that the mean is exact in any order.
    halves = rng.integers(-16, 17, (2, 5, width // 2)) / 8
    x = np.float32(np.concatenate([halves, -halves], -1))
    check = check.options(shapes={"x": [None, 5, width], "offset": [None, 5, width]})
    check(lambda x, offset: norm(x + offset), x=x, offset=np.full_like(x, 64))
